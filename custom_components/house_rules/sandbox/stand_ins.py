"""Keeps an automation from loading integrations that are not on the allow-list.

Their triggers are replaced by stand-ins: triggers that only a job can fire. Their
conditions never pass, and their device actions are only recorded. Our conditions work.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from homeassistant import loader
from homeassistant.components.homeassistant.triggers.homeassistant import (
    async_attach_trigger as attach_core_trigger,
)
from homeassistant.core import CALLBACK_TYPE, Context, HassJob, HomeAssistant
from homeassistant.helpers.trigger import TriggerActionType, TriggerInfo

from ..compiler.automation_syntax import trigger_kind
from ..const import DOMAIN
from ..model.configuration import Yaml
from ..model.yaml_values import as_list
from . import own_conditions
from .device_kinds import KINDS
from .timeline import SandboxGap

STAND_IN = "stand_in"

#: The triggers and conditions, or their integrations, that only read states and time.
ALLOWED = frozenset(
    {"and", "event", "homeassistant", "not", "numeric_state", "or", "state", "sun"}
    | {"template", "time", "time_pattern", "trigger", "zone"}
    | {"air_quality", "battery", "counter", "door", "doorbell", "garage_door", "gate"}
    | {"humidity", "illuminance", "moisture", "moon", "motion", "occupancy", "power"}
    | {"scene", "schedule", "temperature", "timer", "update", "vibration", "window"}
    | KINDS.keys()
)
#: The domains whose device triggers, conditions and actions only use an entity.
ENTITY_DOMAINS = frozenset(
    {"binary_sensor", "device_tracker", "sensor", "update", *KINDS}
)

_TRIGGER_LISTS = frozenset({"trigger", "triggers", "wait_for_trigger"})
#: Keys under which there is only data, whatever it looks like.
_DATA = frozenset(
    {"data", "data_template", "event_data", "event_data_template", "fields"}
    | {"for_each", "trigger_variables", "variables"}
)
_COMMON_TRIGGER_KEYS = ("id", "alias", "enabled", "variables")


def with_stand_ins(tree: Any, on_gap: Callable[[SandboxGap], None]) -> Any:
    """Return an automation or script that is safe to load. Report what is replaced."""
    if isinstance(tree, list):
        return [with_stand_ins(item, on_gap) for item in tree]
    if not isinstance(tree, Mapping):
        return tree
    if isinstance(kind := tree.get("condition"), str) and "{" not in kind:
        is_test = not _TRIGGER_LISTS & tree.keys()
        if (own := kind.removeprefix(f"{DOMAIN}.")) in own_conditions.CONDITIONS:
            return {**tree, "condition": f"{STAND_IN}.{own}"}
        if is_test and (name := _disallowed(kind, tree)):
            on_gap(SandboxGap("condition", name, of_device=kind == "device"))
            never = {"condition": "template", "value_template": "{{ false }}"}
            return never | {"enabled": tree.get("enabled", True)}
    elif {"device_id", "domain"} <= tree.keys() and _disallowed("device", tree):
        data = {key: tree[key] for key in ("device_id", "type") if key in tree}
        action = {"action": f"{tree['domain']}.device_action", "data": data}
        return action | {"enabled": tree.get("enabled", True)}
    return {
        key: value
        if key in _DATA
        else [_trigger(each, on_gap) for each in as_list(value)]
        if key in _TRIGGER_LISTS
        else with_stand_ins(value, on_gap)
        for key, value in tree.items()
    }


def _trigger(config: Any, on_gap: Callable[[SandboxGap], None]) -> Any:
    if not isinstance(config, Mapping):
        return config
    if "triggers" in config:
        return with_stand_ins(config, on_gap)
    kind = trigger_kind(config)
    if not (name := "shutdown" if _is_shutdown(config) else _disallowed(kind, config)):
        return config
    on_gap(SandboxGap("trigger", name, of_device=kind == "device"))
    common = {key: config[key] for key in _COMMON_TRIGGER_KEYS if key in config}
    return {"trigger": STAND_IN, "for": {**config, "trigger": kind}, **common}


def _is_shutdown(trigger: Yaml) -> bool:
    is_core = trigger_kind(trigger) == "homeassistant"
    return is_core and trigger.get("event") == "shutdown"


def _disallowed(kind: str, config: Yaml) -> str | None:
    """Return the name of a trigger or condition, or None if it is allowed."""
    if kind == "device":
        domain = config.get("domain")
        return None if domain in ENTITY_DOMAINS else str(domain)
    return None if kind.partition(".")[0] in ALLOWED else kind


type Match = Callable[[Yaml], Yaml | None]
"""Takes a trigger's YAML, and returns its `trigger` variable if it should fire."""


class StandIns:
    """The trigger platform for stand-ins: triggers that only a job can fire."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._attached: list[tuple[Yaml, HassJob[..., Any], TriggerInfo]] = []
        manifest = cast("loader.Manifest", {"domain": STAND_IN, "name": "Stand-in"})
        hass.data[loader.DATA_INTEGRATIONS][STAND_IN] = loader.Integration(
            hass, __name__, Path(__file__).parent, manifest
        )
        platform: Any = SimpleNamespace(
            TRIGGER_SCHEMA=dict, async_attach_trigger=self._attach
        )
        modules = hass.data[loader.DATA_COMPONENTS]
        modules[f"{STAND_IN}.trigger"] = platform
        modules[f"{STAND_IN}.condition"] = own_conditions

    def fire(self, match: Match, context: Context, more: Yaml | None = None) -> int:
        """Fire the stand-ins that match, in the order attached. Return how many.

        Their runs get the variables in `more`, as well as `trigger`.
        """
        fired = 0
        for written, job, info in self._attached:
            if (found := match(written)) is not None:
                kind = written["trigger"]
                about = {"platform": kind, "description": f"{kind} trigger"}
                trigger = {**info["trigger_data"], **about, **found}
                variables = {**(more or {}), "trigger": trigger}
                run = self._hass.async_run_hass_job
                self._hass.loop.call_soon(run, job, variables, context)
                fired += 1
        return fired

    async def _attach(
        self,
        hass: HomeAssistant,
        config: Yaml,
        action: TriggerActionType,
        info: TriggerInfo,
    ) -> CALLBACK_TYPE:
        written, undo = config["for"], ExitStack()
        self._attached.append(entry := (written, HassJob(action), info))
        undo.callback(self._attached.remove, entry)
        if _is_shutdown(written):  # It also fires when the core really stops.
            undo.callback(await attach_core_trigger(hass, {**written}, action, info))
        return undo.close
