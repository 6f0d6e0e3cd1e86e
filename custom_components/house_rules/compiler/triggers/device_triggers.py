"""Rewrites a device trigger as the state, numeric state or zone trigger it means."""

from typing import Any

from ...model.configuration import Yaml

_HVAC_MODES = ("off", "heat", "cool", "heat_cool", "auto", "dry", "fan_only")
_TOGGLES = {"fan", "humidifier", "light", "media_player", "remote", "switch", "update"}
#: The domains where a trigger's type is the state it waits for, except as `_RENAMED`.
_NAMED_STATES = {"alarm_control_panel", "cover", "lock", "vacuum", *_TOGGLES}
_RENAMED = {"turned_on": "on", "turned_off": "off", "opened": "open"}
#: A binary sensor's trigger means `off` if it starts with "no", except for these.
_BINARY_EXCEPTIONS = {"turned_off": "off", "locked": "off", "not_locked": "on"}
_NUMERIC_ATTRIBUTES = {
    "current_temperature_changed": "current_temperature",
    "current_humidity_changed": "current_humidity",
    "target_humidity_changed": "humidity",
    "position": "current_position",
    "tilt_position": "current_tilt_position",
}

ENTITY_DOMAINS = frozenset(
    {"binary_sensor", "button", "climate", "device_tracker", "select", "sensor"}
    | _NAMED_STATES
)


def plain_trigger(raw: Yaml) -> tuple[str, Yaml]:
    """Return the kind and options that a trigger of one of `ENTITY_DOMAINS` means."""
    domain, kind = raw["domain"], str(raw.get("type"))
    keys = ("entity_id", "for", "from", "to", "above", "below", "zone")
    options: dict[str, Any] = {key: raw[key] for key in keys if key in raw}
    if domain == "sensor":
        return "numeric_state", options
    if kind in _NUMERIC_ATTRIBUTES:
        widest = {"above": -1, "below": 101} if domain == "cover" else {}
        attribute = _NUMERIC_ATTRIBUTES[kind]
        return "numeric_state", {**widest, **options, "attribute": attribute}
    if domain == "device_tracker":
        return "zone", {**options, "event": "enter" if kind == "enters" else "leave"}
    if domain == "climate":
        options["from"] = [mode for mode in _HVAC_MODES if mode != raw.get("to")]
    elif domain == "binary_sensor":
        usual = "off" if kind.startswith(("no_", "not_")) else "on"
        options["to"] = _BINARY_EXCEPTIONS.get(kind, usual)
    elif kind == "changed_states":
        options["to"] = None
    elif domain in _NAMED_STATES:
        options["to"] = _RENAMED.get(kind, kind)
    return "state", options
