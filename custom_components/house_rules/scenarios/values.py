"""Validates the values in a scenario, fills in their templates, and compares them."""

from collections.abc import Mapping
from datetime import date, datetime, time
from functools import cache
from typing import Any

from homeassistant.helpers import config_validation as cv
from homeassistant.util import dt as dt_util
from jinja2 import StrictUndefined, Template
from jinja2.sandbox import ImmutableSandboxedEnvironment
from probatio import Invalid

from ..compiler.policies.template_checks import check_expression, check_template
from ..compiler.policies.validation import shown, within
from ..logic.fields import NO_VALUE
from ..logic.functions import number, parsed
from ..model.domain_states import domain_of
from ..model.errors import ConfigError, closest
from ..model.inventory import Entity, Inventory
from ..model.yaml_nodes import leaves, replace_leaves
from ..model.yaml_values import is_template
from ..sandbox.options import NOON
from ..sandbox.timeline_recorder import plain
from .scenario import Fields

_JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined)


def mapping(raw: Any) -> dict[str, Any]:
    """Accept any mapping whose templates are valid."""
    if not isinstance(raw, Mapping):
        raise Invalid("expected a mapping")
    for _, leaf in leaves(raw):
        if is_template(leaf):
            with within(leaf):
                check_template(leaf)
    result: dict[str, Any] = plain(raw)
    return result


def expression(raw: Any) -> str:
    """Accept Jinja with or without `{{ }}`, and return it with them."""
    if not isinstance(raw, str):
        raise Invalid("expected a template, in quotes")
    with within(raw):
        check_expression(raw)
    return str(raw) if is_template(raw) else f"{{{{ {raw} }}}}"


def finite(raw: Any) -> float:
    """Accept a number."""
    if isinstance(raw, bool) or (value := number(raw)) is None:
        raise Invalid("expected a number")
    return value


def states(raw: Any, inventory: Inventory) -> dict[str, Fields]:
    """Accept states as in a scene: for each entity, a state or a mapping."""
    if not isinstance(raw, Mapping):
        raise Invalid("expected entities, each with its state, as in a scene")
    found = {}
    for key, value in raw.items():
        with within(key, raw):
            try:
                entity_id = cv.entity_id(key)
            except Invalid:
                raise ConfigError(f"'{key}' is not an entity id") from None
            found[entity_id] = fields(entity_id, value, inventory)
    return found


def fields(entity_id: str, raw: Any, inventory: Inventory) -> Fields:
    """Accept a state that an entity can have, or a mapping that may hold one."""
    found = mapping(raw if isinstance(raw, Mapping) else {"state": raw})
    if isinstance(found.get("attributes"), dict):
        found |= found.pop("attributes")
    if odd := [key for key in found if not isinstance(key, str)]:
        raise ConfigError(f"{shown(odd[0])} cannot be the name of an attribute")
    if not found:
        raise ConfigError(f"{entity_id} needs a state or an attribute")
    if "state" in found:
        found["state"] = _state(entity_id, found["state"], inventory)
    return found


def _state(entity_id: str, raw: Any, inventory: Inventory) -> str:
    if raw is None or isinstance(raw, dict | list):
        raise ConfigError(f"The state of {entity_id} cannot be {shown(raw)}")
    state = ("off", "on")[raw] if isinstance(raw, bool) else str(raw)
    if state in NO_VALUE or is_template(state):
        return state
    entity = inventory.entities.get(entity_id) or Entity(id=entity_id, name=entity_id)
    domain, value = domain_of(entity), number(state)
    if domain.states and state not in domain.states:
        cause = f"{entity_id} is never '{state}', only {', '.join(domain.states)}"
        raise ConfigError(cause, suggestion=closest(state, domain.states))
    if value is None:
        if domain.numeric:
            raise ConfigError(f"{entity_id} is a number, not '{state}'")
    elif entity.domain == "input_datetime":
        raise ConfigError(f'Put the time for {entity_id} in quotes, as in "07:30:00"')
    elif domain.minimum is not None and value < domain.minimum:
        raise ConfigError(f"{entity_id} is at least {domain.minimum:g}, not {state}")
    elif domain.maximum is not None and value > domain.maximum:
        raise ConfigError(f"{entity_id} is at most {domain.maximum:g}, not {state}")
    return state


def time_of_day(raw: Any) -> time:
    """Accept "22:30" or "22:30:15"."""
    if not isinstance(raw, str) or (found := dt_util.parse_time(raw)) is None:
        raise Invalid('expected a time of day in quotes, such as "22:30"')
    return found


def date_and_time(raw: Any) -> datetime:
    """Accept a time of day, a date, or both. `NOON` supplies what is left out."""
    if isinstance(raw, str):
        try:
            raw = dt_util.parse_date(raw) or dt_util.parse_datetime(raw) or raw
        except ValueError as error:
            raise Invalid(str(error)) from None
    if isinstance(raw, date):
        if not 1971 <= raw.year <= 2999:
            raise Invalid("expected a year from 1971 to 2999")
        return raw if isinstance(raw, datetime) else datetime.combine(raw, NOON.time())
    return datetime.combine(NOON, time_of_day(raw))


def filled(tree: Any, variables: Fields) -> Any:
    """Return YAML with its templates rendered. They can read only the variables."""

    def fill(leaf: Any) -> Any:
        if not is_template(leaf):
            return leaf
        try:
            return parsed(_compiled(leaf).render(variables).strip())
        except Exception as error:  # noqa: BLE001 - a template can raise anything
            cause = f"{shown(leaf)} can use only the scenario's variables: {error}"
            raise ConfigError(cause) from None

    return replace_leaves(tree, fill)


@cache
def _compiled(source: str) -> Template:
    return _JINJA.from_string(source)


def alike(one: Any, other: Any, tolerance: float = 0) -> bool:
    """Return whether two values are equal, or are numbers that are near enough."""
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return all(alike(a, b, tolerance) for a, b in zip(one, other, strict=True))
    first, second = number(one), number(other)
    if first is None or second is None:
        return bool(one == other)
    return round(abs(first - second), 9) <= tolerance
