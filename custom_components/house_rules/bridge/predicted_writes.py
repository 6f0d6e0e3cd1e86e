"""Predicts what an action would set in a running home, from the table of effects."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from math import isclose
from typing import Any, NamedTuple

from homeassistant.const import ATTR_ENTITY_ID, ENTITY_MATCH_ALL
from homeassistant.core import HomeAssistant, State, callback
from homeassistant.helpers import target
from probatio import Invalid

from ..analysis.rules import Write
from ..compiler.effects import action_effects
from ..compiler.effects.entity_actions import EFFECTS
from ..compiler.effects.scene_effects import scene_writes
from ..compiler.jinja.symbols import lift, lower
from ..loaders.live import internals
from ..loaders.live.registries import read_entity
from ..logic import fields
from ..logic.formula import ClockUnit, Opaque, Temporal, Value, walk
from ..logic.functions import number
from ..logic.meaning import Binding, evaluate
from ..model.entity_record import as_value
from ..model.yaml_values import TARGET_KEYS, as_list, split_ids
from .refused_calls import async_is_refused

_SCENE = "scene.turn_on"
_SCRIPT_SWITCHES = ("script.turn_on", "script.turn_off", "script.toggle")
#: When turned on, these domains go to any state of their choice other than off.
_CHOOSE_A_MODE = ("climate", "media_player", "water_heater")
#: For each state that takes time to reach, the state in between.
_ON_THE_WAY = {
    "open": "opening",
    "closed": "closing",
    "locked": "locking",
    "unlocked": "unlocking",
    **{
        name.replace("alarm_arm", "armed"): "arming"
        for name in EFFECTS["alarm_control_panel"]
        if name.startswith("alarm_arm")
    },
}


class PredictedWrite(NamedTuple):
    """A value that an action is expected to give to an entity's state or attribute."""

    entity: str
    #: `fields.RAW_STATE`, or `fields.ATTRIBUTE` and a name.
    field: str
    value: Value
    #: Whether it is only a side effect: see `Write.incidental`.
    incidental: bool = False

    def is_met_by(self, state: State) -> bool:
        """Return whether a state has the predicted value."""
        return self.accepts(value_in(state, self.field))

    def accepts(self, value: Value) -> bool:
        """Return whether a value is the one that was asked for."""
        if (self.field, self.value) == (fields.RAW_STATE, "on") and (
            self.entity.startswith(_CHOOSE_A_MODE)
        ):
            return value not in ("off", "standby", *fields.NO_VALUE)
        return is_same(self.value, value)

    def is_begun_by(self, state: State) -> bool:
        """Return whether a state leads to the value, as `opening` does to `open`."""
        on_the_way = _ON_THE_WAY.get(str(self.value))
        return self.field == fields.RAW_STATE and state.state == on_the_way

    def applied_to(self, state: State) -> State:
        """Return the state after this write, if the device obeys."""
        if number(self.value) is None and self.is_met_by(state):
            return state
        if self.field == fields.RAW_STATE:
            return State(self.entity, str(self.value)[:255], state.attributes)
        changed = {self.field.removeprefix(fields.ATTRIBUTE): self.value}
        attributes = {**state.attributes, **changed}
        return State(self.entity, state.state, attributes, state.last_changed)


def value_in(state: State, field: str) -> Value:
    """Return a state, or one of its attributes."""
    if field == fields.RAW_STATE:
        return state.state
    return as_value(state.attributes.get(field.removeprefix(fields.ATTRIBUTE)))


def is_same(one: Value, other: Value) -> bool:
    """Return whether two values are equal, allowing for a device's rounding."""
    if (a := number(one)) is None or (b := number(other)) is None:
        return one == other
    return isclose(a, b, rel_tol=0.005)


def has_known_effect(action: str) -> bool:
    """Return whether the table of effects has an action, under its own domain."""
    domain, _, name = action.partition(".")
    return name in EFFECTS.get(domain, ())


@callback
def async_targets(
    hass: HomeAssistant, action: str, data: Mapping[str, Any]
) -> list[str]:
    """Return the entities that Home Assistant would perform an action on."""
    domain = action.partition(".")[0]
    named = [
        e.lower() for raw in as_list(data.get(ATTR_ENTITY_ID)) for e in split_ids(raw)
    ]
    if ENTITY_MATCH_ALL in named:  # The target may still exclude some.
        named = hass.states.async_entity_ids(domain)
    selection = target.TargetSelection({**data, ATTR_ENTITY_ID: named})
    found = target.async_extract_referenced_entity_ids(hass, selection)
    return sorted(
        entity_id
        for entity_id in found.referenced | found.indirectly_referenced
        if domain in ("homeassistant", entity_id.partition(".")[0])
    )


@callback
def async_writes(
    hass: HomeAssistant, action: str, data: Mapping[str, Any], state: State
) -> list[PredictedWrite]:
    """Return what an action would set on one entity, given the entity's state."""
    return [*_evaluated(_writes(hass, action, data, state), state)]


def _writes(
    hass: HomeAssistant, action: str, data: Mapping[str, Any], state: State
) -> tuple[Write, ...]:
    if async_is_refused(hass, action, data, state):
        return ()
    if (entity := read_entity(hass, state.entity_id, state)) is None:
        return ()
    values = {
        key: lower(lift(value))
        for key, value in data.items()
        if key not in TARGET_KEYS and isinstance(value, str | int | float)
    }
    return action_effects.writes_of(action, entity, values) or ()


@callback
def async_all_writes(
    hass: HomeAssistant, action: str, data: Mapping[str, Any]
) -> Iterator[PredictedWrite]:
    """Yield all that an action would set now, also through scenes and groups."""
    for state in _with_members(hass, async_targets(hass, action, data)):
        if state.domain == "scene" and action in (_SCENE, "homeassistant.turn_on"):
            yield from _scene_writes(hass, state.entity_id)
        else:
            yield from async_writes(hass, action, data, state)


def is_understood(action: str) -> bool:
    """Return whether `async_all_settings` knows what an action does."""
    if action.startswith("homeassistant.turn_"):
        return True
    return action in ("homeassistant.toggle", _SCENE) or has_known_effect(action)


def lacks_target(action: str, step: Mapping[str, Any]) -> bool:
    """Return whether a step's action needs a target, and surely has none."""
    parts = step.get("target") or {}, step.get("data") or {}
    return is_understood(action) and all(
        isinstance(part, Mapping) and part.keys().isdisjoint(TARGET_KEYS)
        for part in parts
    )


@callback
def async_is_missing(hass: HomeAssistant, action: str) -> bool:
    """Return whether an action is unknown to Home Assistant and to House Rules."""
    domain, _, name = action.partition(".")
    is_known = is_understood(action) or action in _SCRIPT_SWITCHES
    return not is_known and not hass.services.has_service(domain, name)


@callback
def async_fault_in_data(
    hass: HomeAssistant, action: str, step: Mapping[str, Any]
) -> str | None:
    """Return why Home Assistant would reject the data of a step with no templates."""
    domain, _, name = action.partition(".")
    service = hass.services.async_services_for_domain(domain).get(name)
    if service and service.schema and is_understood(action):
        try:
            service.schema({**(step.get("data") or {}), **(step.get("target") or {})})
        except Invalid as error:
            return str(error)
    return None


def likely_action(action: str) -> str | None:
    """Return the known action that a misspelt one probably stands for."""
    known = [f"{domain}.{name}" for domain, names in EFFECTS.items() for name in names]
    return next(iter(get_close_matches(action, [*known, _SCENE], 1, 0.8)), None)


@callback
def async_unpredictable(
    hass: HomeAssistant, action: str, data: Mapping[str, Any]
) -> Iterator[tuple[State, str | None]]:
    """Yield each target and field that an action sets to an unpredictable value.

    The field is None for a scene whose contents cannot be read.
    """
    for state in _with_members(hass, async_targets(hass, action, data)):
        if state.domain == "scene":
            if state.entity_id not in dict(internals.scenes(hass)):
                yield state, None
            continue
        writes = _writes(hass, action, data, state)
        known = {predicted.field for predicted in _evaluated(writes, state)}
        for write in writes:
            happens = evaluate(write.when, _SingleEntityHome(state), {}) is not False
            if happens and write.field not in known:
                yield state, write.field


def _scene_writes(hass: HomeAssistant, scene: str) -> Iterator[PredictedWrite]:
    for entity_id, wanted in dict(internals.scenes(hass)).get(scene, {}).items():
        written = {**wanted.attributes, "state": wanted.state}
        for state in _with_members(hass, [entity_id]):
            if entity := read_entity(hass, state.entity_id, state):
                yield from _evaluated(scene_writes(entity, written), state)


def _with_members(hass: HomeAssistant, entity_ids: Iterable[str]) -> Iterator[State]:
    found, seen = list(entity_ids), set[str]()
    for entity_id in found:  # It grows as members are found.
        if entity_id not in seen and (state := hass.states.get(entity_id)):
            seen.add(entity_id)
            yield state
            if state.domain != "scene":
                found += map(str, as_list(state.attributes.get(ATTR_ENTITY_ID)))


def _evaluated(writes: Iterable[Write], state: State) -> Iterator[PredictedWrite]:
    world = _SingleEntityHome(state)
    for write in writes:
        value = evaluate(write.value, world, {})
        if (
            state.domain in _CHOOSE_A_MODE
            and (write.field, state.state) == (fields.RAW_STATE, "off")
            and any(isinstance(node, Opaque) for node in walk(write.value))
        ):
            value = "on"
        if value is not None and evaluate(write.when, world, {}):
            yield PredictedWrite(write.entity, write.field, value, write.incidental)


@dataclass(frozen=True, slots=True)
class _SingleEntityHome:
    """A `World` that holds just one entity's state, which is all an effect reads."""

    state: State

    def field(self, _element: str, name: str, /) -> Value:
        return value_in(self.state, name)

    def members(self, _over: Hashable, /) -> Collection[str]:
        return ()

    def clock(self, _unit: ClockUnit, /) -> Value:
        return None

    def recall(self, _node: Temporal | Opaque, _binding: Binding, /) -> Value:
        return None
