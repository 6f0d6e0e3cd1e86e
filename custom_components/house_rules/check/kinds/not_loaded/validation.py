"""Asks Home Assistant's own schemas and platforms whether they accept a routine."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from types import ModuleType
from typing import Any

import probatio
from homeassistant.core import HomeAssistant
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.automation import (
    get_relative_description_key,
    move_options_fields_to_top_level,
)

from ....model.configuration import Routine
from ....model.yaml_values import is_template
from ..complaints import Complaint, complaints
from ..core_stand_in import at_once, core_module, is_core, stand_in
from ..outline import Part, parts_of

_OWN_TRIGGERS = (
    *("event", "homeassistant", "numeric_state", "state", "time", "time_pattern"),
)
#: The kinds that a misspelt one is compared with. Any other may be a custom one.
_COMMON = {
    "trigger": (
        *_OWN_TRIGGERS,
        "calendar",
        "device",
        "mqtt",
        "sun",
        "template",
        "zone",
    ),
    "condition": (*map(str, cv.BUILT_IN_CONDITIONS), "sun", "zone"),
}
#: For each domain of routines, its module with the schema, and the schema's name.
_SCHEMAS = {
    "automation": ("automation.config", "PLATFORM_SCHEMA"),
    "script": ("script.config", "SCRIPT_ENTITY_SCHEMA"),
    "intent_script": ("intent_script", "CONFIG_SCHEMA"),
}


class UnknownKind(probatio.Invalid):
    """Raised for a kind of trigger or condition that does not exist."""

    def __init__(self, key: str, kind: str, known: list[str]) -> None:
        super().__init__("there is no such kind", [key])
        self.candidates = get_close_matches(kind.lower(), known)


def rejections(routine: Routine) -> list[tuple[Part, Complaint]]:
    """Return why a routine does not load, for the innermost parts that are at fault.

    Home Assistant validates disabled parts too.
    """
    with stand_in() as hass:
        root = parts_of(routine.config, disabled_too=True)
        is_sound = not complaints(partial(_validate_whole, routine.domain), root.node)
        return [*_innermost(hass, root, routine.domain, is_sound=is_sound)]


def _innermost(
    hass: HomeAssistant, part: Part, domain: str, *, is_sound: bool
) -> Iterator[tuple[Part, Complaint]]:
    inner = [
        found
        for child in part.children
        for found in _innermost(hass, child, domain, is_sound=is_sound)
    ]
    if inner:
        yield from inner
        return
    own = [] if is_sound else complaints(partial(_validate, part, domain), part.node)
    if not own and part.role in _COMMON and isinstance(part.node, Mapping):
        own = complaints(partial(_validate_by_platform, hass, part), part.node)
    yield from ((part, complaint) for complaint in own)


def _validate_whole(domain: str, config: Any) -> None:
    module, name = _SCHEMAS[domain]
    schema = getattr(core_module(module), name)
    if domain == "intent_script":
        schema = probatio.Schema(next(iter(schema.schema[domain].values())), extra=1)
    schema(config)


def _validate(part: Part, domain: str, node: Any) -> None:
    match part.role:
        case "routine":
            _validate_whole(domain, node)
        case "trigger":
            cv.TRIGGER_SCHEMA(node)
        case "step":
            cv.script_action(node)
        case "condition" if part.kind in cv.BUILT_IN_CONDITIONS and (
            isinstance(node, Mapping) and node.get("condition") == part.kind
        ):
            cv.BUILT_IN_CONDITIONS[part.kind](node)  # This says best what is wrong.
        case "condition" if isinstance(node, str):
            cv.dynamic_template(node)
        case "condition" if part.parent and part.parent.node is part.node:
            cv.CONDITION_ACTION_SCHEMA(node)
        case "condition":
            if not node.keys() & {"condition", "and", "or", "not"}:
                raise probatio.RequiredFieldInvalid("it is needed", ["condition"])
            cv.CONDITION_SCHEMA(node)


def _validate_by_platform(hass: HomeAssistant, part: Part, node: Any) -> None:
    role, kind = part.role, part.kind
    is_step = part.parent is not None and part.parent.node is part.node
    if is_template(node.get(role)):
        if not is_step:
            raise probatio.Invalid("only a step may have a template there", [role])
        cv.dynamic_template_condition_action(node)
    if kind == "device" or (role == "condition" and kind in cv.BUILT_IN_CONDITIONS):
        return
    key = role if role in node else "platform"
    config = cv.TRIGGER_SCHEMA(node)[0] if role == "trigger" else node
    integration = kind.partition(".")[0]
    if role == "trigger" and kind in _OWN_TRIGGERS:
        platform = core_module(f"homeassistant.triggers.{kind}")
    elif is_core(integration, f"{role}.py"):
        platform = core_module(f"{integration}.{role}")
    else:
        is_misspelt = get_close_matches(kind.lower(), _COMMON[role], cutoff=0.8)
        if is_misspelt or is_core(integration) or not integration.isidentifier():
            raise UnknownKind(key, kind, [*_COMMON[role]])
        return
    if platform is not None:
        _ask(hass, platform, part, key, config)


def _ask(
    hass: HomeAssistant, platform: ModuleType, part: Part, key: str, config: Any
) -> None:
    """Validate a trigger or condition in the way that its platform provides."""
    integration = part.kind.partition(".")[0]
    if listing := getattr(platform, f"async_get_{part.role}s", None):
        kinds = at_once(listing(hass))
        own = kinds.get(get_relative_description_key(integration, part.kind))
        if own is None:
            raise UnknownKind(key, part.kind, [f"{integration}.{k}" for k in kinds])
        at_once(own.async_validate_complete_config(hass, config))
        return
    config = move_options_fields_to_top_level(config, cv.TRIGGER_BASE_SCHEMA)
    if hasattr(platform, "async_validate_trigger_config"):
        at_once(platform.async_validate_trigger_config(hass, config))
    else:
        platform.TRIGGER_SCHEMA(config)
