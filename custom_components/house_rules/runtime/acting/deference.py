"""Leaves out the steps of a response that would overrule a person."""

from collections.abc import Collection, Mapping
from typing import Any

from homeassistant.const import ATTR_ENTITY_ID, CONF_ENABLED
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.service import async_prepare_call_from_config

from ...home.inventory import Inventory
from ...home.rules.effects import device_action
from ...home.settings import async_all_settings, is_understood

_BLOCKS = ("sequence", "then", "else", "choose", "default", "parallel", "repeat")


def deferring(
    hass: HomeAssistant,
    steps: Any,
    variables: Mapping[str, Any],
    theirs: Collection[str],
) -> Any:
    """Return validated steps, with those disabled that would change some entities."""

    def overrules(step: dict[str, Any]) -> bool:
        if isinstance(action := step.get("action"), str) and not is_understood(action):
            return False
        try:
            call = _call(hass, step, variables)
        except HomeAssistantError:  # Its target is worked out later, so it may.
            return True
        return call is not None and any(
            setting.entity in theirs and not (state and setting.is_met_by(state))
            for setting in async_all_settings(hass, *call)
            for state in [hass.states.get(setting.entity)]
        )

    def copy(node: Any) -> Any:
        if isinstance(node, list):
            return [*map(copy, node)]
        if overrules(node):
            return node | {CONF_ENABLED: False}
        return node | {key: copy(node[key]) for key in _BLOCKS if key in node}

    return copy(steps) if theirs else steps


def _call(
    hass: HomeAssistant, step: dict[str, Any], variables: Mapping[str, Any]
) -> tuple[str, Mapping[str, Any]] | None:
    """Return the action that a step calls, and its data with its target."""
    if "scene" in step:
        return "scene.turn_on", {ATTR_ENTITY_ID: step["scene"]}
    if "action" in step or "service_template" in step:
        call = async_prepare_call_from_config(hass, step, variables)
        data = {**call["service_data"], **(call["target"] or {})}
        return f"{call['domain']}.{call['service']}", data
    if "device_id" in step and "condition" not in step:
        entity = er.async_resolve_entity_id(
            er.async_get(hass), step.get(ATTR_ENTITY_ID, "")
        )
        if plain := device_action(step | {ATTR_ENTITY_ID: entity}, Inventory()):
            return plain[0], {**plain[2], ATTR_ENTITY_ID: plain[1]}
    return None
