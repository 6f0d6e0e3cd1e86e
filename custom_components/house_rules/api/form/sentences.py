"""The two sentences with blanks: one of conditions, and one of kinds of device."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...const import DOMAIN
from ...model.inventory import Inventory
from ...model.yaml_values import as_list
from ..ws_command import Json
from . import parts
from .parts import Body, Control, field, require, select, words

_MODES = select({"never": "Never", "always": "Always"}, mode="box", box_max_columns=2)
_TESTS = {"is": "is", ">": "is above", "<": "is below"}
_SIDES = ("first", "second")
_BLANKS = ("kind", "areas", "except", "test", "states", "limit")
_KIND = ("domain", "device_class")
_QUOTED = r"'[^'\\]*'"
_TEST = re.compile(
    rf"(?P<name>\w+)\.(?:value (?P<test>[<>]) (?P<limit>-?\d{{1,12}}(?:\.\d+)?)"
    rf"|state (?:== {_QUOTED}|in \[(?:{_QUOTED}(?:, {_QUOTED})*)?\]))"
)
#: How many of a kind's entities the picker of states is told about.
_MOST_EXAMPLES = 20


@dataclass(frozen=True, slots=True)
class Claim:
    """The part for `never` or `always`, with its formula."""

    control: Control
    keys = ("never", "always")

    def read(self, body: Body) -> Json:
        """Return which of the two it is, and the formula."""
        require(not all(key in body for key in self.keys))
        mode = "always" if "always" in body else "never"
        return {"mode": mode, "claim": self.control.decode(body.get(mode))}

    def write(self, body: Body, values: Json) -> None:
        """Set one of the two keys."""
        for key in self.keys:
            body.pop(key, None)
        body[values["mode"] or "never"] = values["claim"] or []

    def fields(self, values: Json) -> list[Json]:
        """Return the fields."""
        label = f"This must {values['mode']} be so"
        return [
            field("mode", "", _MODES, required=True),
            field("claim", label, self.control.selector, blank="a condition"),
        ]


@dataclass(frozen=True)
class Kinds:
    """The part that says "never any of these in this state while any of those…"."""

    inventory: Inventory
    keys = ("forall", "never", "when")

    def read(self, body: Body) -> Json:
        """Return the blanks, if the policy has just the shape that `write` gives."""
        sets, never = body.get("forall"), body.get("never", "")
        require(isinstance(sets, dict) and isinstance(never, str))
        require("always" not in body and len(names := list(sets or ())) <= len(_SIDES))
        tests = never.strip().split(" and ") if never else []
        require(len(tests) == len(names))
        values: Json = {f"{side}_{key}": None for side in _SIDES for key in _BLANKS}
        values |= {f"{side}_test": "is" for side in _SIDES}
        for side, name, test in zip(_SIDES, names, tests, strict=False):
            blanks = _read_set(body["forall"][name]) | _read_test(name, test)
            values |= {f"{side}_{key}": value for key, value in blanks.items()}
        when = as_list(body.get("when"))
        others = [each for each in when if each != _same_area(names)]
        values["same_area"] = others != when
        return values | {"when": parts.CONDITIONS.decode(others)}

    def write(self, body: Body, values: Json) -> None:
        """Set the keys. Variables keep their names, which a message may use."""
        written = [*body["forall"]]
        names = [*written, *(side for side in _SIDES if side not in written)]
        sides = {
            name: {key: values[f"{side}_{key}"] for key in _BLANKS}
            for side, name in zip(_SIDES, names, strict=False)
            if values[f"{side}_kind"]
        }
        body["forall"] = {name: _set(blanks) for name, blanks in sides.items()}
        body["never"] = " and ".join(_test(*each) for each in sides.items())
        tie = values["same_area"] and _same_area([*sides])
        when = [*filter(None, [tie]), *(values["when"] or ())]
        body["when"] = tie if when == [tie] else when
        if not when:
            del body["when"]

    def fields(self, values: Json) -> list[Json]:
        """Return the fields, each once those that it depends on are filled in."""
        fields = self._side("first", "Never any", values, blank="a kind of device")
        if values["first_kind"]:
            fields += self._side("second", "While any (optional)", values)
        if values["first_kind"] and values["second_kind"]:
            label = "Only if both are in the same area"
            fields.append(field("same_area", label, parts.BOOLEAN.selector))
        return [*fields, field("when", "Only while", parts.CONDITIONS.selector)]

    def _side(self, side: str, label: str, values: Json, **more: str) -> list[Json]:
        kind = values[f"{side}_kind"]
        kinds = {each: _label(each) for each in filter(None, [*self._members, kind])}
        ordered = dict(sorted(kinds.items(), key=lambda pair: pair[1]))
        clears = [f"{side}_states", f"{side}_except"]
        searchable = select(ordered, custom_value=True)
        picker = field(f"{side}_kind", label, searchable, clears=clears, **more)
        if not kind:
            return [picker]
        members = self._members.get(kind, [])
        value = field(
            f"{side}_limit", "Limit", parts.number().selector, blank="a limit"
        )
        if values[f"{side}_test"] == "is":
            states = {"entity_id": members[:_MOST_EXAMPLES], "multiple": True}
            value = field(f"{side}_states", "State", {"state": states}, blank="a state")
        among = {"entity": {"multiple": True, "include_entities": members}}
        narrower = [
            field(f"{side}_areas", "Only in these areas", {"area": {"multiple": True}}),
            field(f"{side}_except", "Except", among),
        ]
        title = {"type": "expandable", "title": "Only some of them"}
        return [
            picker,
            field(f"{side}_test", "", select(_TESTS, mode="box"), required=True),
            value,
            {"name": f"{side}_some", "flatten": True, "schema": narrower} | title,
        ]

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        """The entities of each kind, such as `light.` or `binary_sensor.window`."""
        members = defaultdict[str, list[str]](list)
        for entity in self.inventory.entities.values():
            if entity.integration != DOMAIN:
                for device_class in {"", entity.device_class or ""}:
                    members[f"{entity.domain}.{device_class}"].append(entity.id)
        return members


def _label(kind: str) -> str:
    domain, _, device_class = kind.replace("_", " ").partition(".")
    both = f"{device_class} ({domain})" if domain and device_class else ""
    return (both or domain or device_class).capitalize()


def _same_area(names: list[Any]) -> str | None:
    return "{}.area == {}.area".format(*names) if names[1:] else None


def _read_set(raw: Any) -> Json:
    require(isinstance(raw, dict) and not raw.keys().isdisjoint(_KIND))
    require(raw.keys() <= {*_KIND, "area", "exclude"})
    return {
        "kind": ".".join(parts.TEXT.decode(raw.get(key, "")) for key in _KIND),
        "areas": words(raw.get("area")),
        "except": parts.ENTITIES.decode(raw.get("exclude")),
    }


def _set(blanks: Json) -> Json:
    keys = dict(zip(_KIND, blanks["kind"].partition(".")[::2], strict=True))
    keys |= {"area": blanks["areas"], "exclude": blanks["except"]}
    return {key: value for key, value in keys.items() if value}


def _read_test(name: str, text: str) -> Json:
    if (found := _TEST.fullmatch(text)) is None or found["name"] != name:
        raise parts.Unshowable
    if found["test"]:
        return {"test": found["test"], "limit": float(found["limit"])}
    return {"states": [each[1:-1] for each in re.findall(_QUOTED, text)]}


def _test(name: str, blanks: Json) -> str:
    if blanks["test"] != "is" and not parts.is_empty(blanks["limit"]):
        limit = str(float(blanks["limit"])).removesuffix(".0")
        return f"{name}.value {blanks['test']} {limit}"
    states = [*map(str, blanks["states"] or ())] if blanks["test"] == "is" else []
    test = f"== {states[0]!r}" if len(states) == 1 else f"in {states!r}"
    return f"{name}.state {test}"
