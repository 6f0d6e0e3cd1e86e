"""Skips the steps of a response that would overrule a person."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from homeassistant.const import ATTR_ENTITY_ID, CONF_ENABLED
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.service import async_prepare_call_from_config
from homeassistant.helpers.template import Template

from ...home.inventory import Inventory
from ...home.rules.effects import device_action
from ...home.settings import async_all_settings, is_understood
from ..conduct.blame import Blame
from ..conduct.commands import Commands

_BLOCKS = ("sequence", "then", "else", "choose", "default", "parallel", "repeat")
_CALLS = {"action", "device_id", "scene", "service_template"}


@dataclass(frozen=True, slots=True)
class _Later:
    """A step's `enabled`, which is decided only when the script gets that far."""

    decide: Callable[[], bool]

    def __bool__(self) -> bool:
        return self.decide()


class Deference:
    """Spares the entities that are blamed on a person, and what one has asked since."""

    def __init__(
        self,
        hass: HomeAssistant,
        commands: Commands,
        blames: Collection[Blame],
        start: float,
    ) -> None:
        """`start` is when the episode did."""
        self._hass, self._commands, self._start = hass, commands, start
        self._theirs = {b.entity for b in blames if b.actor and b.actor.person}
        # What is blamed on nobody may be a device on its way, as a person has asked.
        self._set_at = {
            (b.entity, b.field): b.time - (0 if b.actor else commands.patience)
            for b in blames
        }

    def applied_to(self, node: Any, variables: Mapping[str, Any]) -> Any:
        """Return a copy of validated steps in which each gives way, if it must."""
        if isinstance(node, list):
            return [self.applied_to(each, variables) for each in node]
        if _CALLS.isdisjoint(node):
            blocks = (key for key in _BLOCKS if key in node)
            return node | {key: self.applied_to(node[key], variables) for key in blocks}

        def may_run() -> bool:
            if isinstance(enabled := node.get(CONF_ENABLED, True), Template):
                enabled = enabled.async_render(limited=True)
            return bool(enabled) and not self._overrules(node, variables)

        return node | {CONF_ENABLED: _Later(may_run)}

    def _overrules(self, step: dict[str, Any], variables: Mapping[str, Any]) -> bool:
        if isinstance(action := step.get("action"), str) and not is_understood(action):
            return False
        asked = {
            command.setting[:2]
            for command in self._commands.by_people()
            if command.time >= self._set_at.get(command.setting[:2], self._start)
        }
        if not (asked or self._theirs):
            return False
        try:
            call = _call(self._hass, step, variables)
        except HomeAssistantError:  # Its target is worked out later, so it may.
            return bool(self._theirs)
        return call is not None and any(
            setting.entity in self._theirs or setting[:2] in asked
            for setting in async_all_settings(self._hass, *call)
        )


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
