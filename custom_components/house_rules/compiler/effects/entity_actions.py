"""The table of what each action does to an entity of its own domain."""

from collections.abc import Callable

from ...logic import build
from ...logic.formula import TRUE, Clock, Const, Formula
from ...model.yaml_values import time_of_day
from ..jinja.operators import as_number
from .terms import (
    LAST_MODE,
    NOTHING,
    Effect,
    EntityCall,
    Term,
    amount,
    attribute,
    both,
    first,
    flag,
    given,
    incidentally,
    is_in,
    is_zero,
    per_case,
    percent_of,
    state,
    unforeseeable,
    when,
    word,
)

type Actions = dict[str, Effect]

ON = state("on")
OFF = state("off")


def _switched(
    on: Effect = ON, off: Effect = OFF, is_off: Term | None = None
) -> Actions:
    toggle = when(is_off, on, off) if is_off else when(is_in("on"), off, on)
    return {"turn_on": on, "turn_off": off, "toggle": toggle}


def _copies(term: Callable[[str], Term], *keys: str) -> Effect:
    """Set each attribute to the value that the data has under the same name."""
    return both(*(attribute(key, term(key)) for key in keys))


def _setters(term: Callable[[str], Term], *keys: str) -> Actions:
    return {f"set_{key}": _copies(term, key) for key in keys}


def _changes(*names: str) -> Effect:
    """Set attributes to something that only the device knows."""
    return incidentally(*(attribute(name, unforeseeable(name)) for name in names))


def _stepped(
    current: Callable[[EntityCall], Formula], step: Term, sign: str, *limits: float
) -> Term:
    """Return a number moved one step, and kept within the entity's limits."""

    def moved(call: EntityCall) -> Formula | None:
        if (size := step(call)) is None:
            return None
        value = build.apply(sign, current(call), size)
        low, high = map(Const, limits) if limits else (None, None)
        for name, limit in (
            ("max", low or call.limit("min", "minimum")),
            ("min", high or call.limit("max", "maximum")),
        ):
            value = build.apply(name, value, limit) if limit else value
        return value

    return moved


def _level(name: str) -> Callable[[EntityCall], Formula]:
    return lambda call: build.default(call.attribute(name), Const(0))


def _percentage(call: EntityCall) -> Formula:
    return build.apply(
        "round", build.apply("/", _level("brightness")(call), Const(2.55))
    )


def _counting(sign: str) -> Effect:
    def step(call: EntityCall) -> Formula:
        return call.limit("step") or Const(1)

    return state(_stepped(lambda call: as_number(call.state), step, sign))


def _option(pick: Callable[[list[str], EntityCall], Formula]) -> Effect:
    """Set the state to one of the entity's options."""

    def value(call: EntityCall) -> Formula:
        options = [*map(str, call.entity.capabilities.get("options") or ())]
        return pick(options, call) if options else call.unforeseeable("next option")

    return state(value)


def _neighbour(offset: int) -> Effect:
    def pick(options: list[str], call: EntityCall) -> Formula:
        cycles = (flag("cycle")(call) or TRUE) is TRUE
        result: Formula = Const(options[0 if offset > 0 else -1])
        for index, option in enumerate(options):
            moved = index + offset
            moved = (
                moved % len(options) if cycles else min(max(moved, 0), len(options) - 1)
            )
            current = build.compare("==", call.state, Const(option))
            result = build.if_else(current, Const(options[moved]), result)
        return result

    return _option(pick)


def _mode_when_on(call: EntityCall) -> Formula:
    """Return the mode that a climate entity chooses: any that it has, but `off`."""
    known = call.entity.capabilities.get("hvac_modes") or ("heat", "cool", "auto")
    modes = [Const(str(mode)) for mode in known if mode != "off"] or [Const("off")]
    result: Formula = modes.pop()
    for mode in modes:
        chosen = build.compare("==", call.unforeseeable(LAST_MODE), mode)
        result = build.if_else(build.definitely(chosen), mode, result)
    return result


def _date_and_time(call: EntityCall) -> Formula:
    """Return the state that `set_datetime` gives."""

    def padded(value: Formula) -> Formula:
        seconds = time_of_day(value.value) if isinstance(value, Const) else None
        if seconds is None:
            return value
        return Const(f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}")

    parts = [term(call) for term in map(word, ("datetime", "date", "time"))]
    if len(found := [part for part in parts if part]) == 1:
        return per_case(padded, found[0])
    return amount("timestamp")(call) or call.unforeseeable("date and time")


_BRIGHTNESS = first(amount("brightness"), percent_of(255, amount("brightness_pct")))
_NEW_BRIGHTNESS = first(
    _BRIGHTNESS,
    _stepped(_level("brightness"), amount("brightness_step"), "+", 0, 255),
    percent_of(255, _stepped(_percentage, amount("brightness_step_pct"), "+", 0, 100)),
)
_LIGHT_OFF = both(OFF, incidentally(attribute("brightness", None)))
_LIGHT_ON = when(
    is_zero(_BRIGHTNESS),
    _LIGHT_OFF,
    both(
        ON,
        when(
            lambda call: Const(_NEW_BRIGHTNESS(call) is None),
            when(is_in("off"), _changes("brightness")),
            attribute("brightness", _NEW_BRIGHTNESS),
        ),
        attribute(
            "color_temp_kelvin", first(*map(amount, ("color_temp_kelvin", "kelvin")))
        ),
        _copies(
            given, "rgb_color", "rgbw_color", "rgbww_color", "hs_color", "xy_color"
        ),
        _copies(word, "effect", "color_name"),
    ),
)

_FAN_OFF = both(OFF, incidentally(attribute("percentage", 0)))
_FAN_ON = when(
    is_zero(amount("percentage")),
    _FAN_OFF,
    both(
        ON,
        when(
            lambda call: Const("percentage" in call.data),
            _copies(amount, "percentage"),
            when(is_in("off"), _changes("percentage")),
        ),
        _copies(word, "preset_mode"),
    ),
)


def _opening(noun: str) -> Actions:
    opens = both(state("open"), attribute("current_position", 100))
    closes = both(state("closed"), attribute("current_position", 0))
    moves = both(state("open"), attribute("current_position", amount("position")))
    return {
        f"open_{noun}": opens,
        f"close_{noun}": closes,
        f"set_{noun}_position": when(is_zero(amount("position")), closes, moves),
        f"stop_{noun}": when(is_in("opening", "closing"), incidentally(state("open"))),
        "toggle": when(is_in("closed", "closing"), opens, closes),
    }


def _timer(status: str, transition: str) -> Effect:
    return both(state(status), incidentally(attribute("last_transition", transition)))


_TILT = "current_tilt_position"
_IDLE = ("off", "standby")
_PLAY, _PAUSE = state("playing"), when(is_in("playing", "buffering"), state("paused"))
_SELECT = {
    "select_option": state(word("option")),
    "select_first": _option(lambda options, _: Const(options[0])),
    "select_last": _option(lambda options, _: Const(options[-1])),
    "select_next": _neighbour(1),
    "select_previous": _neighbour(-1),
}
_PRESS = {"press": state(lambda _: Clock("timestamp"))}
_ALARM_MODES = ("home", "away", "night", "vacation", "custom_bypass")

#: By domain, and then by the action's name.
EFFECTS: dict[str, Actions] = {
    "alarm_control_panel": {
        **{f"alarm_arm_{mode}": state(f"armed_{mode}") for mode in _ALARM_MODES},
        "alarm_disarm": state("disarmed"),
        "alarm_trigger": state("triggered"),
    },
    "automation": _switched(),
    "button": _PRESS,
    "camera": dict.fromkeys(("turn_on", "turn_off"), NOTHING)
    | {
        "enable_motion_detection": attribute("motion_detection", True),
        "disable_motion_detection": attribute("motion_detection", None),
    },
    "climate": {
        **_switched(when(is_in("off"), state(_mode_when_on)), is_off=is_in("off")),
        **_setters(
            word, "preset_mode", "fan_mode", "swing_mode", "swing_horizontal_mode"
        ),
        **_setters(amount, "humidity"),
        "set_hvac_mode": state(word("hvac_mode")),
        "set_temperature": both(
            _copies(amount, "temperature", "target_temp_low", "target_temp_high"),
            state(word("hvac_mode")),
        ),
    },
    "counter": {
        "increment": _counting("+"),
        "decrement": _counting("-"),
        "reset": state(lambda call: call.limit("initial") or Const(0)),
        "set_value": state(amount("value")),
    },
    "cover": {
        **_opening("cover"),
        "open_cover_tilt": attribute(_TILT, 100),
        "close_cover_tilt": attribute(_TILT, 0),
        "set_cover_tilt_position": attribute(_TILT, amount("tilt_position")),
        "stop_cover_tilt": NOTHING,
        "toggle_cover_tilt": when(
            is_zero(_level(_TILT)), attribute(_TILT, 100), attribute(_TILT, 0)
        ),
    },
    "date": {"set_value": state(word("date"))},
    "datetime": {"set_value": state(word("datetime"))},
    "fan": {
        **_switched(_FAN_ON, _FAN_OFF),
        **_setters(word, "direction"),
        "set_percentage": _FAN_ON,
        "set_preset_mode": both(_copies(word, "preset_mode"), incidentally(ON)),
        "oscillate": _copies(flag, "oscillating"),
        "increase_speed": both(ON, _changes("percentage")),
        "decrease_speed": _changes("percentage"),
    },
    "humidifier": {
        **_switched(),
        **_setters(amount, "humidity"),
        **_setters(word, "mode"),
    },
    "input_boolean": _switched(),
    "input_button": _PRESS,
    "input_datetime": {
        "set_datetime": both(state(_date_and_time), _changes("timestamp"))
    },
    "input_number": {
        "set_value": state(amount("value")),
        "increment": _counting("+"),
        "decrement": _counting("-"),
    },
    "input_select": {**_SELECT, "set_options": _copies(given, "options")},
    "input_text": {"set_value": state(word("value"))},
    "lawn_mower": {
        "start_mowing": state("mowing"),
        "pause": state("paused"),
        "dock": when(is_in("docked"), NOTHING, state("returning")),
    },
    "light": _switched(_LIGHT_ON, _LIGHT_OFF),
    "lock": {
        "lock": state("locked"),
        "unlock": state("unlocked"),
        "open": state("open"),
    },
    "media_player": {
        **_switched(when(is_in(*_IDLE), ON), is_off=is_in(*_IDLE)),
        "media_play": _PLAY,
        "media_pause": _PAUSE,
        "media_play_pause": when(is_in("playing"), state("paused"), _PLAY),
        "media_stop": when(is_in("playing", "paused", "buffering"), state("idle")),
        "play_media": when(flag("announce"), NOTHING, incidentally(_PLAY)),
        "volume_set": _copies(amount, "volume_level"),
        "volume_mute": _copies(flag, "is_volume_muted"),
        "select_source": _copies(word, "source"),
        "select_sound_mode": _copies(word, "sound_mode"),
        "shuffle_set": _copies(flag, "shuffle"),
        "repeat_set": _copies(word, "repeat"),
        **dict.fromkeys(("volume_up", "volume_down"), _changes("volume_level")),
        **dict.fromkeys(("join", "unjoin"), _changes("group_members")),
        **dict.fromkeys(("media_next_track", "media_previous_track"), NOTHING),
        **dict.fromkeys(("media_seek", "clear_playlist"), NOTHING),
    },
    "number": {"set_value": state(amount("value"))},
    "remote": {
        **_switched(both(ON, attribute("current_activity", word("activity")))),
        **dict.fromkeys(("send_command", "learn_command", "delete_command"), NOTHING),
    },
    "select": _SELECT,
    "siren": _switched(),
    "switch": _switched(),
    "text": {"set_value": state(word("value"))},
    "time": {"set_value": state(_date_and_time)},
    "timer": {
        "start": when(
            is_in("idle"), _timer("active", "started"), _timer("active", "restarted")
        ),
        "pause": when(is_in("active"), _timer("paused", "paused")),
        "cancel": when(is_in("idle"), state("idle"), _timer("idle", "cancelled")),
        "finish": when(is_in("idle"), state("idle"), _timer("idle", "finished")),
        "change": NOTHING,
    },
    "update": {"install": OFF, "skip": OFF, "clear_skipped": NOTHING},
    "vacuum": {
        **dict.fromkeys(("start", "clean_spot", "clean_area"), state("cleaning")),
        **_setters(word, "fan_speed"),
        "pause": when(is_in("cleaning", "returning"), state("paused")),
        "stop": when(is_in("cleaning", "returning", "paused"), state("idle")),
        "return_to_base": when(is_in("docked"), NOTHING, state("returning")),
        **dict.fromkeys(("locate", "send_command"), NOTHING),
    },
    "valve": _opening("valve"),
    "water_heater": {
        "turn_on": when(is_in("off"), state(unforeseeable("operation mode"))),
        "turn_off": OFF,
        "set_operation_mode": state(word("operation_mode")),
        "set_temperature": both(
            _copies(amount, "temperature"), state(word("operation_mode"))
        ),
        "set_away_mode": when(
            flag("away_mode"),
            attribute("away_mode", "on"),
            attribute("away_mode", "off"),
        ),
    },
}
