"""Translates a condition, in any form that Home Assistant accepts, into a formula."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from homeassistant.helpers.config_validation import INPUT_ENTITY_ID

from ...logic import build
from ...logic.formula import FALSE, Const, Formula, Opaque, walk
from ...model.configuration import Yaml
from ...model.errors import ConfigError, closest, locate
from ...model.yaml_values import (
    as_list,
    is_template,
    lift_options,
    resolve_entity,
    split_ids,
)
from ..jinja.comparisons import compare
from ..jinja.members import member, state_of
from ..jinja.scope import Scope
from ..jinja.symbols import (
    Element,
    StateOf,
    Symbol,
    Untranslatable,
    lift,
    lower,
    map_cases,
)
from ..jinja.templates import (
    translate_data,
    translate_test,
    translate_value,
    variables_in,
)
from .device_conditions import plain_condition
from .enabled import enabled
from .entity_tests import duration, in_range, in_zone, unchanged_for, watched
from .purpose_conditions import purpose_condition
from .purposes_table import CONDITIONS, PARTLY_KNOWN
from .sun_conditions import SUN_CONDITIONS, sun_position
from .time_conditions import sun_condition, time_condition

MAX_DEPTH = 60

_COMMON_KEYS = ("condition", "alias", "note", "enabled", "continue_on_error")
_CONNECTIVES: dict[str, Callable[[list[Formula]], Formula]] = {
    "and": build.all_of,
    "or": build.any_of,
    "not": lambda tests: build.negate(build.any_of(tests)),
}


def translate_condition(raw: Any, scope: Scope) -> Formula:
    """Return the meaning of a condition, or of a list that must all pass."""
    return _connect("and", raw, scope, 0)


def _connect(connective: str, raw: Any, scope: Scope, depth: int) -> Formula:
    if depth > MAX_DEPTH:
        raise ConfigError("These conditions are nested too deeply", at=raw)
    tests = []
    for item in as_list(raw):
        try:
            # A disabled condition is left out, which is not the same as being true.
            if (present := enabled(item, scope)) is not FALSE:
                absent = Const(connective == "and")
                tests.append(
                    build.if_else(present, _condition(item, scope, depth), absent)
                )
        except ConfigError as error:
            error.location = error.location or locate(item, raw)
            raise
    return _CONNECTIVES[connective](tests)


def _condition(raw: Any, scope: Scope, depth: int) -> Formula:
    if is_template(raw) or (scope.policy and isinstance(raw, str)):
        return translate_test(raw, scope)
    if isinstance(raw, list):
        return _connect("and", raw, scope, depth + 1)
    if not isinstance(raw, Mapping):
        raise ConfigError(f"'{raw}' is not a condition")
    kind = raw.get("condition")
    if isinstance(kind, list) or is_template(kind):
        return _connect("and", kind, scope, depth + 1)
    if kind is None and (key := next((k for k in _CONNECTIVES if k in raw), None)):
        _check_keys(raw, scope, (key,))
        return _connect(key, raw[key], scope, depth + 1)
    if not isinstance(kind, str):
        raise ConfigError("A condition must say which kind it is, with 'condition:'")
    if kind in _CONNECTIVES:
        _check_keys(raw, scope, ("conditions",))
        _require(raw, "conditions")
        return _connect(kind, raw["conditions"], scope, depth + 1)
    try:
        return _leaf(kind, raw, scope)
    except Untranslatable:
        return _opaque(raw, scope)


def _leaf(name: str, raw: Yaml, scope: Scope) -> Formula:
    if name == "device":
        plain = plain_condition(raw)
        if not plain or not resolve_entity(raw.get("entity_id"), scope.inventory):
            raise Untranslatable
        return translate_condition(plain, scope)
    if name in scope.conditions:
        return scope.conditions[name](lift_options(raw), scope)
    if name in CONDITIONS:
        purpose, raw = CONDITIONS[name], lift_options(raw)
        own = ["threshold"] if purpose.measured else [purpose.option or "zone"]
        _check_keys(raw, scope, ("target", "behavior", "for", *own))
        return purpose_condition(purpose, raw, scope)
    if name in SUN_CONDITIONS:
        return sun_position(name, lift_options(raw), scope)
    if (kind := _BUILT_IN.get(name)) is None:
        _check_kind(name, scope)
        raise Untranslatable
    raw = lift_options(raw) if name in ("sun", "zone") else raw
    _check_keys(raw, scope, kind.keys)
    for choices in kind.required:
        _require(raw, *choices)
    return kind.translate(raw, scope)


def _check_kind(name: str, scope: Scope) -> None:
    """Refuse a policy's condition unless some integration may supply it."""
    known = [*_BUILT_IN, *_CONNECTIVES, "device", *CONDITIONS]
    domain, dot, _ = name.partition(".")
    wholly_known = domain not in PARTLY_KNOWN and any(
        other.startswith(f"{domain}.") for other in CONDITIONS
    )
    if scope.policy and (not dot or wholly_known):
        raise ConfigError(
            f"There is no '{name}' condition", suggestion=closest(name, known)
        )


def _check_keys(raw: Yaml, scope: Scope, keys: tuple[str, ...]) -> None:
    for key in raw if scope.policy else ():
        if key not in keys and key not in _COMMON_KEYS:
            raise ConfigError(
                f"This condition has no option '{key}'",
                at=key,
                suggestion=closest(key, keys),
            )


def _require(raw: Yaml, *choices: str) -> None:
    if not any(key in raw for key in choices):
        needed = " or ".join(f"'{key}'" for key in choices)
        raise ConfigError(f"This condition needs {needed}")


def _opaque(raw: Yaml, scope: Scope) -> Formula:
    if names := scope.definitions.used_by(raw):
        cause = f"This condition cannot use '{names[0]}'. Write it as an expression"
        raise ConfigError(cause, at=raw)
    meant = {key: value for key, value in raw.items() if key not in _COMMON_KEYS[1:]}
    # Keys can be sorted only once JSON has made them all text.
    plain = json.loads(json.dumps(meant, default=str, skipkeys=True))
    source = json.dumps(plain, sort_keys=True)
    used = variables_in(source, scope) if is_template(source) else {}
    return Opaque("condition", source, tuple(used), tuple(map(lower, used.values())))


def _entities(raw: Yaml, scope: Scope) -> list[StateOf]:
    """Return a condition's entities. A policy may name its variables among them."""
    written = raw["entity_id"]
    states = []
    for name in [written] if is_template(written) else split_ids(written):
        variable = scope.variables.get(name.removesuffix(".entity_id"))
        if scope.policy and is_template(name):
            states.append(state_of(lower(translate_value(name, scope))))
        elif isinstance(variable, Element):
            states.append(state_of(variable))
        elif entity_id := resolve_entity(name, scope.inventory):
            states.append(StateOf(Const(entity_id)))
        elif re.fullmatch("[0-9a-f]{32}", name):
            raise Untranslatable
        else:
            raise ConfigError(
                f"'{name}' is not an entity id",
                at=written,
                suggestion=closest(name, scope.inventory.entities),
            )
    return states


def _wanted_state(raw: Any, scope: Scope, *, attribute: bool) -> Symbol:
    if isinstance(raw, str) and INPUT_ENTITY_ID.match(raw):
        return scope.state(StateOf(Const(str(raw))))
    if attribute or isinstance(raw, str):
        return lift(raw)
    word = ("off", "on")[raw] if isinstance(raw, bool) else str(raw)
    if scope.policy and isinstance(raw, int | float):
        return Const(word) if isinstance(raw, bool) else lift(raw)
    raise ConfigError(f"The state {word} needs quotes: write '{word}'")


def _state(raw: Yaml, scope: Scope) -> Formula:
    attribute = raw.get("attribute")
    options = raw["state"] if isinstance(raw["state"], list) else [raw["state"]]
    wanted = tuple(_wanted_state(o, scope, attribute=bool(attribute)) for o in options)
    seconds = duration(raw.get("for") or 0, scope)
    tests = [
        build.all_of(
            [
                compare(scope, "in", watched(scope, state, attribute), wanted),
                unchanged_for(scope, state, seconds),
            ]
        )
        for state in _entities(raw, scope)
    ]
    match str(raw.get("match", "all")).lower():
        case "all":
            return build.all_of(tests)
        case "any":
            return build.any_of(tests)
    raise ConfigError("'match' must be 'all' or 'any'", at=raw["match"])


def numeric_value(raw: Yaml, scope: Scope, state: StateOf) -> Symbol:
    """Return what a `numeric_state` condition or trigger compares with its limits."""
    if "value_template" not in raw:
        return watched(scope, state, raw.get("attribute"))
    inner = scope.with_variables({"state": state})
    value = translate_data(raw["value_template"], inner)
    if scope.policy and any(isinstance(node, Opaque) for node in walk(lower(value))):
        raise Untranslatable
    return value


def _numeric_state(raw: Yaml, scope: Scope) -> Formula:
    limits = raw.get("above"), raw.get("below")
    return build.all_of(
        in_range(scope, numeric_value(raw, scope, state), *limits)
        for state in _entities(raw, scope)
    )


def _zone(raw: Yaml, scope: Scope) -> Formula:
    return build.all_of(
        build.any_of(in_zone(scope, state, zone) for zone in split_ids(raw["zone"]))
        for state in _entities(raw, scope)
    )


def _template(raw: Yaml, scope: Scope) -> Formula:
    source = raw["value_template"]
    return translate_test(source if isinstance(source, str) else str(source), scope)


def _trigger(raw: Yaml, scope: Scope) -> Formula:
    if scope.policy:
        raise ConfigError(
            "A policy has no triggers, so it cannot have a trigger condition"
        )
    if (trigger := scope.lookup("trigger")) is None:
        raise Untranslatable
    fired = map_cases(partial(member, scope, key="id"), trigger)
    return compare(scope, "in", fired, tuple(Const(str(i)) for i in as_list(raw["id"])))


@dataclass(frozen=True, slots=True)
class _BuiltIn:
    """One of Home Assistant's built-in conditions: its translator and its YAML keys."""

    translate: Callable[[Yaml, Scope], Formula]
    #: It needs at least one key from each of these groups.
    required: tuple[tuple[str, ...], ...]
    optional: tuple[str, ...] = ()

    @property
    def keys(self) -> tuple[str, ...]:
        return *(key for keys in self.required for key in keys), *self.optional


_BUILT_IN = {
    "state": _BuiltIn(
        _state, (("entity_id",), ("state",)), ("attribute", "for", "match")
    ),
    "numeric_state": _BuiltIn(
        _numeric_state,
        (("entity_id",), ("above", "below")),
        ("attribute", "value_template"),
    ),
    "time": _BuiltIn(time_condition, (("after", "before", "weekday"),)),
    "sun": _BuiltIn(
        sun_condition, (("after", "before"),), ("after_offset", "before_offset")
    ),
    "zone": _BuiltIn(_zone, (("entity_id",), ("zone",))),
    "template": _BuiltIn(_template, (("value_template",),)),
    "trigger": _BuiltIn(_trigger, (("id",),)),
}
