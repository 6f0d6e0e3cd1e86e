"""Looks up what an action or a device action writes to an entity."""

from collections.abc import Mapping

from ...analysis.rules import Write
from ...logic.formula import Formula
from ...model.configuration import Yaml
from ...model.inventory import Entity, Inventory
from ...model.yaml_values import resolve_entity
from .entity_actions import EFFECTS
from .integration_actions import (
    CROSS_DOMAIN_EFFECTS,
    INERT_ACTIONS,
    INERT_DOMAINS,
    SETTINGS,
)
from .terms import EntityCall

_GENERIC = {"homeassistant.turn_on", "homeassistant.turn_off", "homeassistant.toggle"}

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
