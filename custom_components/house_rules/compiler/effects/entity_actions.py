"""The table of what each action does to an entity of its own domain."""

from ...logic import build
from ...logic.formula import Clock, Const, Formula
from . import level_actions, value_actions
from .terms import (
    LAST_MODE,
    NOTHING,
    OFF,
    ON,
    Actions,
    Effect,
    EntityCall,
    amount,
    attribute,
    both,
    changes,
    copies,
    flag,
    if_within,
    incidentally,
    is_in,
    setters,
    state,
    switched,
    unforeseeable,
    when,
    whole,
    word,
)


def _mode_when_on(call: EntityCall) -> Formula:
    """Return the mode that a climate entity chooses: any that it has, but `off`."""
    known = call.entity.capabilities.get("hvac_modes") or ("heat", "cool", "auto")
    modes = [Const(str(mode)) for mode in known if mode != "off"] or [Const("off")]
    result: Formula = modes.pop()
    for mode in modes:
        chosen = build.compare("==", call.unforeseeable(LAST_MODE), mode)
        result = build.if_else(build.definitely(chosen), mode, result)
    return result


def _has_skipped(call: EntityCall) -> Formula:
    return build.known(call.attribute("skipped_version"))


def _timer(status: str, transition: str) -> Effect:
    return both(state(status), incidentally(attribute("last_transition", transition)))


IS_PLAYER_OFF = is_in("off", "standby")
_PLAY, _PAUSE = state("playing"), when(is_in("playing", "buffering"), state("paused"))
_PRESS = {"press": state(lambda _: Clock("timestamp"))}
ALARM_MODES = ("home", "away", "night", "vacation", "custom_bypass")

#: By domain, and then by the action's name.
EFFECTS: dict[str, Actions] = {
    "alarm_control_panel": {
        **{f"alarm_arm_{mode}": state(f"armed_{mode}") for mode in ALARM_MODES},
        "alarm_disarm": state("disarmed"),
        "alarm_trigger": state("triggered"),
    },
    "automation": switched(),
    "button": _PRESS,
    "camera": dict.fromkeys(("turn_on", "turn_off"), NOTHING)
    | {
        "enable_motion_detection": attribute("motion_detection", True),
        "disable_motion_detection": attribute("motion_detection", None),
    },
    "climate": {
        **switched(when(is_in("off"), state(_mode_when_on)), is_off=is_in("off")),
        **setters(
            word, "preset_mode", "fan_mode", "swing_mode", "swing_horizontal_mode"
        ),
        **setters(whole, "humidity"),
        "set_hvac_mode": state(word("hvac_mode")),
        "set_temperature": both(
            copies(amount, "temperature", "target_temp_low", "target_temp_high"),
            state(word("hvac_mode")),
        ),
    },
    "counter": value_actions.COUNTER,
    "cover": level_actions.COVER,
    "date": {"set_value": state(word("date"))},
    "datetime": {"set_value": state(unforeseeable("time in UTC"))},
    "fan": level_actions.FAN,
    "humidifier": {
        **switched(),
        **setters(whole, "humidity"),
        **setters(word, "mode"),
    },
    "input_boolean": switched(),
    "input_button": _PRESS,
    "input_datetime": value_actions.INPUT_DATETIME,
    "input_number": value_actions.INPUT_NUMBER,
    "input_select": value_actions.INPUT_SELECT,
    "input_text": {"set_value": state(word("value"))},
    "lawn_mower": {
        "start_mowing": state("mowing"),
        "pause": state("paused"),
        "dock": when(is_in("docked"), NOTHING, state("returning")),
    },
    "light": level_actions.LIGHT,
    "lock": {
        "lock": state("locked"),
        "unlock": state("unlocked"),
        "open": state("open"),
    },
    "media_player": {
        **switched(when(IS_PLAYER_OFF, ON), is_off=IS_PLAYER_OFF),
        "media_play": _PLAY,
        "media_pause": _PAUSE,
        "media_play_pause": when(is_in("playing"), state("paused"), _PLAY),
        "media_stop": when(IS_PLAYER_OFF, NOTHING, state("idle")),
        "play_media": when(flag("announce"), NOTHING, incidentally(_PLAY)),
        "volume_set": if_within(
            amount("volume_level"), (0, 1), copies(amount, "volume_level")
        ),
        "volume_mute": copies(flag, "is_volume_muted"),
        "select_source": copies(word, "source"),
        "select_sound_mode": copies(word, "sound_mode"),
        "shuffle_set": copies(flag, "shuffle"),
        "repeat_set": copies(word, "repeat"),
        **dict.fromkeys(("volume_up", "volume_down"), changes("volume_level")),
        **dict.fromkeys(("join", "unjoin"), changes("group_members")),
        **dict.fromkeys(("media_next_track", "media_previous_track"), NOTHING),
        **dict.fromkeys(("media_seek", "clear_playlist"), NOTHING),
    },
    "number": {"set_value": state(amount("value"))},
    "remote": {
        **switched(both(ON, attribute("current_activity", word("activity")))),
        **dict.fromkeys(("send_command", "learn_command", "delete_command"), NOTHING),
    },
    "select": value_actions.SELECT,
    "siren": switched(),
    "switch": switched(),
    "text": {"set_value": state(word("value"))},
    "time": value_actions.TIME,
    "timer": {
        "start": when(
            is_in("idle"), _timer("active", "started"), _timer("active", "restarted")
        ),
        "pause": when(is_in("active"), _timer("paused", "paused")),
        "cancel": when(is_in("idle"), state("idle"), _timer("idle", "cancelled")),
        "finish": when(is_in("idle"), state("idle"), _timer("idle", "finished")),
        "change": NOTHING,
    },
    "update": {"install": OFF, "skip": OFF, "clear_skipped": when(_has_skipped, ON)},
    "vacuum": {
        **dict.fromkeys(("start", "clean_spot", "clean_area"), state("cleaning")),
        **setters(word, "fan_speed"),
        "pause": when(is_in("cleaning", "returning"), state("paused")),
        "stop": when(is_in("cleaning", "returning", "paused"), state("idle")),
        "return_to_base": when(is_in("docked"), NOTHING, state("returning")),
        **dict.fromkeys(("locate", "send_command"), NOTHING),
    },
    "valve": level_actions.VALVE,
    "water_heater": {
        "turn_on": when(is_in("off"), state(unforeseeable("operation mode"))),
        "turn_off": OFF,
        "set_operation_mode": state(word("operation_mode")),
        "set_temperature": both(
            copies(amount, "temperature"), state(word("operation_mode"))
        ),
        "set_away_mode": when(
            flag("away_mode"),
            attribute("away_mode", "on"),
            attribute("away_mode", "off"),
        ),
    },
}
