"""Finds the modes that are nearly standard ones, where an entity's own are unknown."""

from collections.abc import Iterator
from functools import cache

from ....analysis.node_edits import setting
from ....model.yaml_values import as_list, is_template, split_ids
from ..action_calls import Call, calls_in
from ..core_stand_in import core_module
from ..home import Home
from ..near_misses import near_miss
from ..outline import Outline
from ..slip import Slip

#: For each action: its key, the capability that lists what that may be, and the start
#: of the names of Home Assistant's constants for the standard values.
_MODES = {
    "climate.set_preset_mode": ("preset_mode", "preset_modes", "PRESET_"),
    "climate.set_fan_mode": ("fan_mode", "fan_modes", "FAN_"),
    "climate.set_swing_mode": ("swing_mode", "swing_modes", "SWING_"),
    "humidifier.set_mode": ("mode", "available_modes", "MODE_"),
    "water_heater.set_operation_mode": ("operation_mode", "operation_list", "STATE_"),
}


def misspelt_modes(call: Call, home: Home) -> Iterator[Slip]:
    """Yield a mode that is nearly a standard one.

    A device may have any spelling, so this is a risk, unless the home uses the standard
    one for that entity at least as often.
    """
    if not (value := _mode_of(call)):
        return
    key, capability, prefix = _MODES[call.action]
    if not (meant := near_miss(value, _standard(call.domain, prefix))):
        return
    for entity_id in call.entities:
        entity = home.inventory.entities.get(entity_id)
        if entity and entity.capabilities.get(capability):
            continue
        used = home.gathered(_modes, (entity_id, key))
        is_sure = used.count(meant) >= max(1, used.count(value))
        known = "it is elsewhere in this home" if is_sure else "Home Assistant has it"
        yield Slip(
            kind="bad_action",
            signature=f"{entity_id} {key} {value}",
            problem=f"the `{key}` of {entity_id} is set to '{value}', and not "
            f"'{meant}' as {known}. The step fails unless the spelling is exact",
            at=(value, call.holders[key]),
            advice=f"Spell it as the entity's attribute `{capability}` does.",
            edits=(
                setting(call.holders[key], {key: meant}, f"write `{key}` like this"),
            ),
            entities=(entity_id,),
            on_request=not is_sure,
            cause=(entity_id, str(value)),
        )


def _mode_of(call: Call) -> str | None:
    value = call.data.get(_MODES[call.action][0]) if call.action in _MODES else None
    return value if isinstance(value, str) and not is_template(value) else None


@cache
def _standard(domain: str, prefix: str) -> frozenset[str]:
    constants = vars(core_module(f"{domain}.const")).items()
    return frozenset(
        value
        for name, value in constants
        if name.startswith(prefix) and isinstance(value, str)
    )


def _modes(outline: Outline) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield the modes that a routine sets or tests for, by entity and key."""
    for call in calls_in(outline):
        if mode := _mode_of(call):
            key = _MODES[call.action][0]
            yield from (((entity, key), str(mode)) for entity in call.entities)
    for part in (*outline.triggers, *outline.conditions):
        if part.kind == "state" and (name := part.node.get("attribute")):
            for entity in split_ids(part.node.get("entity_id")) or ():
                for state in as_list(part.node.get("state", part.node.get("to"))):
                    yield (entity, str(name)), str(state)
