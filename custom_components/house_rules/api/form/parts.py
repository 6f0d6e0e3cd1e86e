"""The parts of a form, each of which shows some keys of a policy as fields."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from probatio import Invalid

from ...compiler.policies.typed_values import duration
from ...model.errors import ConfigError
from ...model.yaml_values import as_list
from ..ws_command import Json

type Body = dict[Any, Any]
"""A policy's keys, or a starter's settings."""


class Unshowable(Exception):
    """The sign that no field can show a value faithfully, so it stays as written."""


class Part(Protocol):
    """Some fields of a form, and the keys that they stand for."""

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys that it reads and writes."""

    def read(self, body: Body) -> Json:
        """Return the value of each field, or raise `Unshowable`."""

    def write(self, body: Body, values: Json) -> None:
        """Set its keys from the values of its fields."""

    def fields(self, values: Json) -> list[Json]:
        """Return its fields, as a schema of Home Assistant's `ha-form`."""


@dataclass(frozen=True, slots=True)
class Control:
    """One of Home Assistant's selectors, with the translation to and from YAML."""

    selector: Json
    #: Raises `Unshowable` for what the selector cannot hold.
    decode: Callable[[Any], Any]
    encode: Callable[[Any], Any] = lambda value: value


@dataclass(frozen=True, slots=True)
class Key:
    """A part with one field for one key. The key is left out for an empty field."""

    key: str
    label: str
    control: Control
    helper: str = ""
    #: What holds without the key, as YAML.
    default: Any = None

    @property
    def keys(self) -> tuple[str, ...]:
        """Its one key."""
        return (self.key,)

    def read(self, body: Body) -> Json:
        """Return the field's value."""
        raw = body.get(self.key, self.default)
        return {self.key: None if raw is None else self.control.decode(raw)}

    def write(self, body: Body, values: Json) -> None:
        """Set the key, or remove it."""
        if is_empty(value := values[self.key]) or value == self.read({})[self.key]:
            body.pop(self.key, None)
        else:
            body[self.key] = self.control.encode(value)

    def fields(self, _values: Json) -> list[Json]:
        """Return the field."""
        return [field(self.key, self.label, self.control.selector, self.helper)]


def field(
    name: str, label: str, selector: Json, helper: str = "", **more: object
) -> Json:
    """Return a field of `ha-form`.

    One with a `blank` must be filled in. A change empties those that it `clears`.
    """
    return {"name": name, "label": label, "helper": helper, "selector": selector} | more


def is_empty(value: Any) -> bool:
    """Return whether a field has nothing in it. Zero and false are something."""
    return value is None or value in ("", [], {})


def select(options: Mapping[str, str], **config: object) -> Json:
    """Return a selector of some values, each with its label."""
    listed = [{"value": value, "label": label} for value, label in options.items()]
    return {"select": {"options": listed, "mode": "dropdown", **config}}


def require(is_showable: object) -> None:
    """Raise `Unshowable` unless something is true."""
    if not is_showable:
        raise Unshowable


def of_type(*types: type) -> Callable[[Any], Any]:
    """Return a decoder that accepts the values of some types as they are."""

    def decode(raw: Any) -> Any:
        require(isinstance(raw, types) and isinstance(raw, bool) == (bool in types))
        return _as_json(raw)

    return decode


def words(raw: Any) -> list[str]:
    """Decode a word or a list of words."""
    items = as_list(raw)
    require(all(isinstance(each, str) and "," not in each for each in items))
    return [*map(str, items)]


def _entity_ids(raw: Any) -> list[str]:
    require(all("." in each and "*" not in each for each in words(raw)))
    return words(raw)


def _conditions(raw: Any) -> list[Any]:
    for each in (items := as_list(raw)):
        require(isinstance(each, dict) and isinstance(each.get("condition"), str))
        _conditions(each.get("conditions"))
    return list(_as_json(items))


def _actions(raw: Any) -> list[Any]:
    require(all(isinstance(each, dict) for each in as_list(raw)))
    return list(_as_json(as_list(raw)))


def _as_json(raw: Any) -> Any:
    """Return a value as the browser gets it, unless that would change it."""
    try:
        copy = json.loads(json.dumps(raw, allow_nan=False))
    except TypeError, ValueError:
        raise Unshowable from None
    require(copy == raw)
    return copy


def _clock(raw: Any) -> Json:
    try:
        seconds = float(duration(raw))
    except Invalid, ConfigError:
        raise Unshowable from None
    require(seconds.is_integer())
    minutes, seconds = divmod(int(seconds), 60)
    return {"hours": minutes // 60, "minutes": minutes % 60, "seconds": seconds}


def _duration(clock: Json) -> Json:
    return {unit: amount for unit, amount in clock.items() if amount} or {"seconds": 0}


TEXT = Control({"text": {}}, of_type(str))
LONG_TEXT = Control({"text": {"multiline": True}}, of_type(str))
BOOLEAN = Control({"boolean": {}}, of_type(bool))
DURATION = Control({"duration": {}}, _clock, _duration)
ENTITIES = Control({"entity": {"multiple": True}}, _entity_ids)
CONDITIONS = Control({"condition": {}}, _conditions)
ACTIONS = Control({"action": {}}, _actions)


def number(unit: str = "") -> Control:
    """Return the control of a number."""
    config = {"mode": "box", "step": "any", "unit_of_measurement": unit}
    return Control({"number": config}, of_type(int, float))


def formula(raw: Any) -> Control:
    """Return the control of a formula: text for an expression, or else conditions."""
    return LONG_TEXT if isinstance(raw, str) else CONDITIONS
