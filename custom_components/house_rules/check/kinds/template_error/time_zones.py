"""Infers whether a date and time, or the text of one, has a time zone."""

from collections import Counter

from homeassistant.util.dt import parse_datetime
from jinja2 import nodes

from ....compiler.jinja.static_types import Type, TypeInference
from .parsed import called, entity_of, path_of
from .places import Place, Variable, Zone

_AWARE = ("now", "utcnow", "today_at", "as_local")
_STAMPS = ("last_changed", "last_updated", "last_reported")
#: The entities whose states are local dates and times, with no offset.
_LOCAL_DOMAINS = ("input_datetime.", "date.")
_LOCAL_SENSORS = ("sensor.date", "sensor.date_time_iso")


class ZoneInference:
    """The time zones of one template's expressions. None is for all that is unsure."""

    def __init__(self, place: Place, types: TypeInference) -> None:
        self._place, self._types = place, types
        template = place.template
        names = (use.node for use in template.having(nodes.Name))
        stored = Counter(path_of(n) for n in names if getattr(n, "ctx", "") != "load")
        #: For each name that is set just once, what it is as a value and as text.
        self._own: dict[str, tuple[Zone | None, Zone | None]] = {}
        for use in template.having(nodes.Assign):
            match use.node:
                case nodes.Assign(target=nodes.Name(name=name), node=value) if (
                    stored[name,] == 1
                ):
                    self._own[name] = self.of(value), self.of_text(value)

    def of(self, node: nodes.Node) -> Zone | None:
        """Return the zone of an expression that is a date and time."""
        match node:
            case nodes.Name(name=name) if name in self._own:
                return self._own[name][0]
            case nodes.Getattr(attr=name) if name in (*_STAMPS, "now"):
                return Zone.AWARE if self._types.of(node) is Type.DATETIME else None
            case nodes.Add() | nodes.Sub() if (
                self._types.of(node.right) is Type.DURATION
            ):
                return self.of(node.left)
            case nodes.Call(node=nodes.Getattr(attr="astimezone")):
                return Zone.AWARE
            case nodes.Call(node=nodes.Getattr(node=owner, attr="replace")):
                zones = [each.value for each in node.kwargs if each.key == "tzinfo"]
                if zones:
                    return Zone.NAIVE if zones == [nodes.Const(None)] else None
                return self.of(owner)
        match called(node):
            case name, _ if name in _AWARE:
                return Zone.AWARE
            case "strptime", [_, nodes.Const(value=str(pattern)), *_]:
                return _of_pattern(pattern)
            case "as_datetime", [value, *_]:
                return self.of_text(value)
        return None

    def of_text(self, node: nodes.Node) -> Zone | None:
        """Return the zone that an expression has once `as_datetime` has read it."""
        match node:
            case nodes.Name(name=name) if name in self._place.template.own:
                return self._own.get(name, (None, None))[1]
            case nodes.Name(name=name):
                return self._place.context.variables.get(name, Variable()).zone
            case nodes.Const(value=str(text)) if "-" in text:
                return _of_literal(text)
            case (
                nodes.Call(
                    node=nodes.Getattr(attr="strftime"),
                    args=[nodes.Const(value=str(pattern))],
                )
                | nodes.Filter(
                    name="timestamp_custom", args=[nodes.Const(value=str(pattern))]
                )
            ):
                is_plain = pattern.startswith("%Y-%m-%d") and not {*pattern} & {*"Zz+"}
                return Zone.NAIVE if is_plain else None
        if entity := entity_of(node):
            is_local = entity.startswith(_LOCAL_DOMAINS) or entity in _LOCAL_SENSORS
            return Zone.LOCAL if is_local else None
        return self.of(node)


def _of_pattern(pattern: str) -> Zone:
    if "%z" in pattern or "%:z" in pattern:
        return Zone.AWARE
    is_elsewhere = any(mark in pattern for mark in ("Z", "UTC", "GMT", "+"))
    return Zone.LOCAL if "%y" in pattern.lower() and not is_elsewhere else Zone.NAIVE


def _of_literal(text: str) -> Zone | None:
    try:
        moment = parse_datetime(text)
    except ValueError:
        return None
    if moment is None:
        return None
    return Zone.AWARE if moment.tzinfo else Zone.LOCAL
