"""The two sentences with blanks: one of conditions, and one of kinds of device."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from homeassistant.util import slugify

from ...const import DOMAIN
from ...model.inventory import Entity, Inventory
from ...model.yaml_values import as_list
from ..ws_command import Json
from . import parts
from .parts import Body, Control, field, require, select, words

_MODES = select({"never": "Never", "always": "Always"}, mode="box", box_max_columns=2)
_TESTS = {"is": "Has a state", ">": "Is above", "<": "Is below"}
_SIDES = ("first", "second")
_BLANKS = ("kind", "areas", "except", "test", "states", "limit")
_ANY = "any"
_NUMERIC = ("counter", "input_number", "number", "sensor", "zone")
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
        label = f"{str(values['mode']).capitalize()} all of these at once"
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
        kind, test = values[f"{side}_kind"], values[f"{side}_test"]
        kinds = select(
            {each: each for each in sorted(self._members)}, custom_value=True
        )
        clears = [f"{side}_states", f"{side}_except"]
        fields = [field(f"{side}_kind", label, kinds, clears=clears, **more)]
        if not kind:
            return fields
        members = self._members.get(kind, [])
        if test != "is" or any(each.domain in _NUMERIC for each in members):
            fields.append(field(f"{side}_test", "Test", select(_TESTS), required=True))
        ids = [each.id for each in members]
        if test == "is":
            states = {"state": {"entity_id": ids[:_MOST_EXAMPLES], "multiple": True}}
            fields.append(field(f"{side}_states", "Is", states, blank="a state"))
        else:
            limit = parts.number().selector
            fields.append(field(f"{side}_limit", "Limit", limit, blank="a limit"))
        among = {"entity": {"multiple": True, "include_entities": ids}}
        narrower = [
            field(f"{side}_areas", "Only in these areas", {"area": {"multiple": True}}),
            field(f"{side}_except", "Except", among),
        ]
        folded = {"type": "expandable", "title": "Only some of them", "flatten": True}
        return [*fields, {"name": f"{side}_some", "schema": narrower} | folded]

    @cached_property
    def _members(self) -> dict[str, list[Entity]]:
        """The entities of each kind."""
        members = defaultdict[str, list[Entity]](list)
        for entity in self.inventory.entities.values():
            if entity.integration != DOMAIN:
                for device_class in {"", entity.device_class or ""}:
                    members[_kind(entity.domain, device_class)].append(entity)
        return members


def _kind(domain: str, device_class: str) -> str:
    """Return a kind as its picker shows it: "Light", or "Window (binary sensor)"."""
    text = f"{device_class} ({domain or _ANY})" if device_class else domain
    return text.replace("_", " ").capitalize()


def _keys_of(kind: str) -> dict[str, str]:
    """Return the keys of the set that a kind stands for."""
    first, second = map(slugify, kind.partition(" (")[::2])
    if not second:
        return {"domain": first}
    return ({} if second == _ANY else {"domain": second}) | {"device_class": first}


def _same_area(names: list[Any]) -> str | None:
    return "{}.area == {}.area".format(*names) if names[1:] else None


def _read_set(raw: Any) -> Json:
    require(isinstance(raw, dict))
    kind = _kind(str(raw.get("domain", "")), str(raw.get("device_class", "")))
    others = {key: raw[key] for key in raw.keys() - {"area", "exclude"}}
    require(_keys_of(kind) == others)
    excluded = parts.ENTITIES.decode(raw.get("exclude"))
    return {"kind": kind, "areas": words(raw.get("area")), "except": excluded}


def _set(blanks: Json) -> Json:
    narrower = {"area": blanks["areas"], "exclude": blanks["except"]}
    return _keys_of(blanks["kind"]) | {k: v for k, v in narrower.items() if v}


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
