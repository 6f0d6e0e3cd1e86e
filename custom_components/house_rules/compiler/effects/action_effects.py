"""Looks up what an action, a scene or a device action writes to an entity."""

from collections.abc import Mapping

from ...analysis.rules import Write
from ...logic import fields
from ...logic.formula import Const, Formula
from ...model.configuration import Yaml
from ...model.inventory import Entity, Inventory
from ...model.yaml_values import resolve_entity
from ..jinja.symbols import lift, lower
from .entity_actions import EFFECTS
from .integration_actions import (
    CROSS_DOMAIN_EFFECTS,
    INERT_ACTIONS,
    INERT_DOMAINS,
    SETTINGS,
)
from .terms import EntityCall

_GENERIC = {"homeassistant.turn_on", "homeassistant.turn_off", "homeassistant.toggle"}

#: For each state that a scene can ask for, the action that brings it about.
_REACHED_BY: dict[str, dict[str, str]] = {
    "alarm_control_panel": {
        **{
            name.replace("alarm_arm", "armed"): name
            for name in EFFECTS["alarm_control_panel"]
            if name.startswith("alarm_arm")
        },
        "disarmed": "alarm_disarm",
        "triggered": "alarm_trigger",
    },
    "cover": {
        **dict.fromkeys(("open", "opening"), "open_cover"),
        **dict.fromkeys(("closed", "closing"), "close_cover"),
    },
    "lock": {
        **dict.fromkeys(("locked", "locking"), "lock"),
        **dict.fromkeys(("unlocked", "unlocking"), "unlock"),
        **dict.fromkeys(("open", "opening"), "open"),
    },
    "media_player": {
        "playing": "media_play",
        "paused": "media_pause",
        "idle": "media_stop",
    },
    "timer": {"active": "start", "paused": "pause", "idle": "cancel"},
    "vacuum": {
        **dict.fromkeys(("docked", "returning"), "return_to_base"),
        "cleaning": "start",
        "idle": "stop",
        "paused": "pause",
    },
}
#: The domains whose state is a value: the action that sets it, and its key.
_SET_BY = {
    **dict.fromkeys(("input_select", "select"), ("select_option", "option")),
    **dict.fromkeys(
        ("counter", "input_number", "input_text", "number", "text"),
        ("set_value", "value"),
    ),
    "climate": ("set_hvac_mode", "hvac_mode"),
    "input_datetime": ("set_datetime", "datetime"),
    "water_heater": ("set_operation_mode", "operation_mode"),
}
#: The actions that restore an entity's attributes from a scene, after its state.
_RESTORED_BY = {
    "climate": ("set_temperature", "set_preset_mode", "set_fan_mode", "set_swing_mode"),
    "cover": ("set_cover_position", "set_cover_tilt_position"),
    "fan": ("oscillate", "set_direction"),
    "humidifier": ("set_mode", "set_humidity"),
    "media_player": ("select_source", "select_sound_mode", "volume_set", "volume_mute"),
    "water_heater": ("set_temperature",),
}
_SCENE_KEYS = {"current_position": "position", "current_tilt_position": "tilt_position"}

#: The device actions whose name differs from their action, with any implied data.
_DEVICE_ACTIONS: dict[tuple[str, str], tuple[str, Yaml]] = {
    **{
        ("alarm_control_panel", name.removeprefix("alarm_")): (name, {})
        for name in EFFECTS["alarm_control_panel"]
    },
    **{("cover", verb): (f"{verb}_cover", {}) for verb in ("open", "close", "stop")},
    ("cover", "open_tilt"): ("open_cover_tilt", {}),
    ("cover", "close_tilt"): ("close_cover_tilt", {}),
    ("cover", "set_position"): ("set_cover_position", {}),
    ("cover", "set_tilt_position"): ("set_cover_tilt_position", {}),
    ("light", "brightness_increase"): ("turn_on", {"brightness_step_pct": 10}),
    ("light", "brightness_decrease"): ("turn_on", {"brightness_step_pct": -10}),
    ("light", "flash"): ("turn_on", {}),
    ("vacuum", "clean"): ("start", {}),
    ("vacuum", "dock"): ("return_to_base", {}),
}
_NOT_DATA = {
    *("device_id", "domain", "entity_id", "type", "metadata"),
    *("alias", "note", "enabled", "continue_on_error"),
}


def writes_of(
    action: str, entity: Entity, data: Mapping[str, Formula]
) -> tuple[Write, ...] | None:
    """Return what an action does to one entity; None if that is not known."""
    domain, _, name = action.partition(".")
    generic = action in _GENERIC
    domain = entity.domain if generic else domain
    domain, effect = CROSS_DOMAIN_EFFECTS.get(action) or (
        domain,
        EFFECTS.get(domain, {}).get(name),
    )
    if effect is None:
        return () if generic or is_inert(action) else None
    return tuple(effect(EntityCall(entity, data))) if domain == entity.domain else ()


def is_inert(action: str) -> bool:
    """Return whether an action sets no entity, whatever its data."""
    domain, _, name = action.partition(".")
    asks = name.startswith(("reload", "get_"))
    return asks or domain in INERT_DOMAINS or action in INERT_ACTIONS


def is_setting(action: str, data: object) -> bool:
    """Return whether an action's data shows that it only configures a device."""
    key, values = SETTINGS.get(action, ("", ()))
    return isinstance(data, Mapping) and str(data.get(key)) in values


def scene_writes(entity: Entity, wanted: Yaml) -> tuple[Write, ...] | None:
    """Return what a scene does to an entity; None if that is not known."""
    if (actions := EFFECTS.get(entity.domain)) is None:
        return ()
    written = wanted.get("state")
    state = ("off", "on")[written] if isinstance(written, bool) else str(written)
    data = {
        _SCENE_KEYS.get(key, key): lower(lift(value))
        for key, value in wanted.items()
        if value is not None and key != "state"
    }
    name = _REACHED_BY.get(entity.domain, {}).get(state, f"turn_{state}")
    if entity.domain in _SET_BY:
        name, key = _SET_BY[entity.domain]
        data[key] = Const(state)
    if name not in actions or written is None or state in fields.NO_VALUE:
        return ()
    steps = [name]
    if state != "off" or entity.domain == "climate":
        steps += _RESTORED_BY.get(entity.domain, ())
    if "position" not in data and "set_cover_position" in steps:
        steps.remove("set_cover_position")
    call = EntityCall(entity, data)
    return tuple({w.field: w for step in steps for w in actions[step](call)}.values())


def device_action(config: Yaml, inventory: Inventory) -> tuple[str, str, Yaml] | None:
    """Return the action, entity id and data that a device action stands for."""
    domain, kind = str(config.get("domain")), str(config.get("type"))
    if domain == "mobile_app":
        return "notify.mobile_app", "notify.mobile_app", {}
    name, implied = _DEVICE_ACTIONS.get((domain, kind), (kind, {}))
    entity_id = resolve_entity(config.get("entity_id"), inventory)
    if entity_id is None or name not in EFFECTS.get(domain, {}):
        return None
    data = {key: value for key, value in config.items() if key not in _NOT_DATA}
    if kind == "set_tilt_position":
        data["tilt_position"] = data.pop("position", 0)
    return f"{domain}.{name}", entity_id, {**implied, **data}
