"""Rewrites device conditions as the plain conditions that they stand for."""

from typing import Any

from ...model.configuration import Yaml

#: The X of binary sensors' `is_X`, by whether its opposite is `is_no_X` or `is_not_X`.
_BINARY_WORDS = {
    "no": "co gas glass_break light motion problem smoke sound update vibration",
    "not": "bat_low charging cold connected hot moist moving occupied open plugged_in "
    "powered present running tampered unsafe",
}
#: The state that each condition of a binary sensor means.
BINARY_STATES = {
    **{"is_on": "on", "is_off": "off", "is_locked": "off", "is_not_locked": "on"},  # noqa: PIE800
    **{
        kind: state
        for negation, words in _BINARY_WORDS.items()
        for word in words.split()
        for kind, state in ((f"is_{word}", "on"), (f"is_{negation}_{word}", "off"))
    },
}

#: The domains in which `is_X` means that the state is X.
_NAMED_STATES = {
    *("alarm_control_panel", "cover", "fan", "humidifier", "light", "lock"),
    *("media_player", "remote", "switch"),
}
#: The other conditions: the attribute that each tests, and the key that has the value.
_WITH_VALUE = {
    ("climate", "is_hvac_mode"): (None, "hvac_mode"),
    ("climate", "is_preset_mode"): ("preset_mode", "preset_mode"),
    ("humidifier", "is_mode"): ("mode", "mode"),
    ("select", "selected_option"): (None, "option"),
}
_POSITIONS = {
    "is_position": "current_position",
    "is_tilt_position": "current_tilt_position",
}
_STATES: dict[tuple[str, str], Any] = {
    ("vacuum", "is_docked"): "docked",
    ("vacuum", "is_cleaning"): ["cleaning", "returning"],
    ("device_tracker", "is_home"): "home",
}


def plain_condition(raw: Yaml) -> Yaml | None:
    """Return what a device condition stands for; None for an integration's own."""
    domain, kind = key = str(raw.get("domain")), str(raw.get("type"))
    shared = {name: raw[name] for name in ("entity_id", "for") if name in raw}
    state = {"condition": "state", **shared}
    if domain == "sensor" or (domain == "cover" and kind in _POSITIONS):
        limits = {name: raw[name] for name in ("above", "below") if name in raw}
        position = {"attribute": _POSITIONS[kind]} if domain == "cover" else {}
        return {"condition": "numeric_state", **shared, **limits, **position}
    if domain == "binary_sensor" and kind in BINARY_STATES:
        return {**state, "state": BINARY_STATES[kind]}
    if key in _WITH_VALUE:
        attribute, option = _WITH_VALUE[key]
        tested = {"attribute": attribute} if attribute else {}
        return {**state, **tested, "state": raw.get(option)}
    if key in _STATES:
        return {**state, "state": _STATES[key]}
    if key == ("device_tracker", "is_not_home"):
        return {"not": [{**state, "state": "home"}]}
    if domain in _NAMED_STATES and kind.startswith("is_"):
        return {**state, "state": kind.removeprefix("is_")}
    return None
