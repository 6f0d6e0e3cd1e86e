"""Predicts which action calls Home Assistant will reject or skip for an entity.

It fires `call_service` before it checks any entity, and tells only the caller of a
refusal.
"""

import re
from collections.abc import Mapping
from typing import Any

from homeassistant.components.climate import ClimateEntityFeature as Climate
from homeassistant.components.cover import CoverEntityFeature as Cover
from homeassistant.components.fan import FanEntityFeature as Fan
from homeassistant.components.lock import LockEntityFeature as Lock
from homeassistant.components.valve import ValveEntityFeature as Valve
from homeassistant.components.water_heater import WaterHeaterEntityFeature as Heater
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
    "climate.set_temperature": (
        Climate.TARGET_TEMPERATURE,
        Climate.TARGET_TEMPERATURE_RANGE,
    ),
    "climate.toggle": (Climate.TURN_OFF, Climate.TURN_ON),
    "climate.turn_off": (Climate.TURN_OFF,),
    "climate.turn_on": (Climate.TURN_ON,),
    "cover.close_cover": (Cover.CLOSE,),
    "cover.open_cover": (Cover.OPEN,),
    "cover.set_cover_position": (Cover.SET_POSITION,),
    "cover.toggle": (Cover.OPEN | Cover.CLOSE,),
    "fan.decrease_speed": (Fan.SET_SPEED,),
    "fan.increase_speed": (Fan.SET_SPEED,),
    "fan.set_percentage": (Fan.SET_SPEED,),
    "fan.set_preset_mode": (Fan.SET_SPEED, Fan.PRESET_MODE),
    "fan.toggle": (Fan.TURN_OFF, Fan.TURN_ON),
    "fan.turn_off": (Fan.TURN_OFF,),
    "fan.turn_on": (Fan.TURN_ON,),
    "lock.open": (Lock.OPEN,),
    "valve.close_valve": (Valve.CLOSE,),
    "valve.open_valve": (Valve.OPEN,),
    "valve.set_valve_position": (Valve.SET_POSITION,),
    "valve.toggle": (Valve.OPEN | Valve.CLOSE,),
    "water_heater.set_operation_mode": (Heater.OPERATION_MODE,),
    "water_heater.set_temperature": (Heater.TARGET_TEMPERATURE,),
    "water_heater.turn_off": (Heater.ON_OFF,),
    "water_heater.turn_on": (Heater.ON_OFF,),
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
    """Return whether an action would never reach the device of an entity."""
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
