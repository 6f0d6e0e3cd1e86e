"""The calls that Home Assistant announces, and then refuses or leaves undone.

It fires `call_service` before it looks at any entity, and tells only the caller.
"""

import re
from collections.abc import Mapping
from typing import Any

from homeassistant.const import (
    ATTR_CODE,
    ATTR_CODE_FORMAT,
    ATTR_SUPPORTED_FEATURES,
    ATTR_TEMPERATURE,
    STATE_UNAVAILABLE,
)
from homeassistant.core import HomeAssistant, State, callback
from homeassistant.helpers import entity_registry as er

from ..logic.functions import number

#: For each action, the sets of `supported_features` of which an entity needs one.
FEATURES: dict[str, tuple[int, ...]] = {
    **{
        f"{domain}.{action.format(domain)}": (feature,)
        for domain in ("cover", "valve")
        for action, feature in {
            "open_{}": 1,
            "close_{}": 2,
            "toggle": 1 | 2,
            "set_{}_position": 4,
        }.items()
    },
    "climate.set_temperature": (1, 2),
    "climate.toggle": (128, 256),
    "climate.turn_off": (128,),
    "climate.turn_on": (256,),
    "fan.decrease_speed": (1,),
    "fan.increase_speed": (1,),
    "fan.set_percentage": (1,),
    "fan.set_preset_mode": (1, 8),
    "fan.toggle": (16, 32),
    "fan.turn_off": (16,),
    "fan.turn_on": (32,),
    "lock.open": (1,),
    "water_heater.set_operation_mode": (2,),
    "water_heater.set_temperature": (1,),
    "water_heater.turn_off": (8,),
    "water_heater.turn_on": (8,),
}
#: For each action that takes a choice, its key and the attribute that lists them all.
_CHOICES = {
    "climate.set_hvac_mode": ("hvac_mode", "hvac_modes"),
    "climate.set_preset_mode": ("preset_mode", "preset_modes"),
    "fan.set_preset_mode": ("preset_mode", "preset_modes"),
    "fan.turn_on": ("preset_mode", "preset_modes"),
    "water_heater.set_operation_mode": ("operation_mode", "operation_list"),
}


@callback
def async_is_refused(
    hass: HomeAssistant, action: str, data: Mapping[str, Any], state: State
) -> bool:
    """Return whether an action would never reach the device behind a state."""
    return (
        state.state == STATE_UNAVAILABLE
        or _lacks_feature(action, state)
        or _lacks_choice(action, data, state)
        or (action == "climate.set_temperature" and _is_out_of_range(data, state))
        or (action.startswith("lock.") and _has_bad_code(hass, data, state))
    )


def _lacks_feature(action: str, state: State) -> bool:
    needs, has = FEATURES.get(action), state.attributes.get(ATTR_SUPPORTED_FEATURES)
    return bool(needs and isinstance(has, int) and all(has & n != n for n in needs))


def _lacks_choice(action: str, data: Mapping[str, Any], state: State) -> bool:
    key, attribute = _CHOICES.get(action, ("", ""))
    choices = state.attributes.get(attribute)
    return key in data and isinstance(choices, list) and data[key] not in choices


def _is_out_of_range(data: Mapping[str, Any], state: State) -> bool:
    least, most = (number(state.attributes.get(k)) for k in ("min_temp", "max_temp"))
    if (wanted := number(data.get(ATTR_TEMPERATURE))) is None:
        return False
    return least is not None and most is not None and not least <= wanted <= most


def _has_bad_code(hass: HomeAssistant, data: Mapping[str, Any], state: State) -> bool:
    if not (pattern := state.attributes.get(ATTR_CODE_FORMAT)):
        return False
    entry = er.async_get(hass).async_get(state.entity_id)
    options = entry.options.get("lock") if entry else None
    default = options.get("default_code", "") if options else ""
    try:
        return not re.match(str(pattern), str(data.get(ATTR_CODE) or default))
    except re.error:
        return True
