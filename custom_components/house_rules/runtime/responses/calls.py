"""An action call with its templates rendered, and the entities that it is for."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from homeassistant.const import ATTR_ENTITY_ID, STATE_UNAVAILABLE
from homeassistant.core import HomeAssistant, valid_entity_id
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.service import async_prepare_call_from_config

from ...bridge.predicted_writes import (
    PredictedWrite,
    async_all_writes,
    async_targets,
    is_understood,
)
from ...compiler.effects.action_effects import device_action
from ...model.inventory import Inventory
from ...model.yaml_values import EXCLUDE, TARGET_KEYS, as_list


class Call(NamedTuple):
    """A call of an action, with its rendered data and target in one mapping."""

    action: str
    data: Mapping[str, Any]

    def only(self, entity_ids: Iterable[str]) -> Call:
        """Return the same call with these entities as its whole target."""
        data = {k: v for k, v in self.data.items() if k not in (*TARGET_KEYS, EXCLUDE)}
        return Call(self.action, data | {ATTR_ENTITY_ID: [*entity_ids]})

    def settings(self, hass: HomeAssistant) -> list[PredictedWrite]:
        """Return what it is known to set, through scenes and groups too."""
        return [*async_all_writes(hass, *self)] if is_understood(self.action) else []

    def entities(self, hass: HomeAssistant) -> list[str]:
        """Return the entities of its own domain or integration that it targets.

        `homeassistant.turn_off` has none: it calls each domain's own action.
        """
        domain, registry = self.action.partition(".")[0], er.async_get(hass)
        if domain == "homeassistant" or self.data.keys().isdisjoint(TARGET_KEYS):
            return []
        named = [
            *filter(valid_entity_id, map(str, as_list(self.data.get(ATTR_ENTITY_ID))))
        ]
        found = [
            entity_id
            for entity_id in async_targets(hass, *self)
            if hass.states.get(entity_id) or entity_id in named
        ]
        found += (
            entry.entity_id
            for entry in map(registry.async_get, named)
            if entry and entry.platform == domain != entry.domain
        )
        return found


#: Stands for a step of which nothing is known until Home Assistant runs it.
UNKNOWN = Call("", {})


def call_of(
    hass: HomeAssistant, step: dict[str, Any], variables: Mapping[str, Any]
) -> Call:
    """Return the call that a validated step makes."""
    if "scene" in step:
        return Call("scene.turn_on", {ATTR_ENTITY_ID: step["scene"]})
    if "action" in step or "service_template" in step:
        with suppress(HomeAssistantError):  # It is raised again when the step runs.
            call = async_prepare_call_from_config(hass, step, variables)
            data = {**call["service_data"], **(call["target"] or {})}
            return Call(f"{call['domain']}.{call['service']}", data)
    elif "device_id" in step and ATTR_ENTITY_ID in step:
        entity = er.async_resolve_entity_id(er.async_get(hass), step[ATTR_ENTITY_ID])
        if plain := device_action(step | {ATTR_ENTITY_ID: entity}, Inventory()):
            return Call(plain[0], {**plain[2], ATTR_ENTITY_ID: plain[1]})
    return UNKNOWN


def is_away(hass: HomeAssistant, entity_id: str) -> bool:
    """Return whether an entity is missing or unavailable, so that calls skip it."""
    state = hass.states.get(entity_id)
    return state is None or state.state == STATE_UNAVAILABLE
