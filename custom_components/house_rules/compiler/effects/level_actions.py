"""What actions do to lights, fans, covers and valves, which are off at level 0."""

from homeassistant.util.color import color_name_to_rgb

from ...analysis.rules import unpinned
from ...logic import build, fields
from ...logic.formula import FALSE, TRUE, Apply, Const, Field, Formula
from .terms import (
    NOTHING,
    OFF,
    ON,
    Actions,
    Effect,
    EntityCall,
    Term,
    amount,
    attribute,
    both,
    changes,
    clamped,
    copies,
    first,
    flag,
    given,
    has,
    if_within,
    incidentally,
    is_in,
    is_zero,
    per_case,
    percent_of,
    setters,
    state,
    stepped,
    switched,
    unforeseeable,
    when,
    whole,
    word,
)

COLOURS = (
    *("hs_color", "color_temp_kelvin", "rgb_color"),
    *("rgbw_color", "rgbww_color", "xy_color"),
)
_TILT = "current_tilt_position"


def _level(name: str) -> Term:
    """Return an attribute of a light or fan that is on, and otherwise 0."""

    def level(call: EntityCall) -> Formula:
        is_on = build.compare("==", call.state, Const("on"))
        value = call.attribute(name)
        return build.if_else(build.all_of([is_on, build.known(value)]), value, Const(0))

    return level


def _brightness_pct(call: EntityCall) -> Formula | None:
    level = _level("brightness")(call)
    return level and build.apply("round", build.apply("/", level, Const(2.55)))


def _as_brightness(value: Formula) -> Formula:
    is_read = isinstance(value, Apply) and value.function == "number"
    source = unpinned(value.children[0] if is_read else value)
    if isinstance(source, Field) and source.name == fields.ATTRIBUTE + "brightness":
        return value
    return clamped(build.apply("truncate", value), Const(0), Const(255))


def _brightness(key: str) -> Term:
    return lambda call: (value := amount(key)(call)) and per_case(_as_brightness, value)


def _white(call: EntityCall) -> Formula | None:
    return None if call.data.get("white") is TRUE else _brightness("white")(call)


def _named_colour(call: EntityCall) -> Formula | None:
    def rgb(name: Formula) -> Formula:
        if not isinstance(name, Const):
            return call.unforeseeable("colour")
        try:
            return Const(tuple(color_name_to_rgb(str(name.value))))
        except ValueError:
            return Const((255, 255, 255))

    return given("color_name", rgb)(call)


_STEP = first(whole("brightness_step"), amount("brightness_step_pct"))
#: The brightness that `brightness_step` or `brightness_step_pct` leads to.
STEPPED_BRIGHTNESS = first(
    stepped(_level("brightness"), "+", whole("brightness_step"), 0, 255),
    percent_of(
        255, stepped(_brightness_pct, "+", amount("brightness_step_pct"), 0, 100)
    ),
)
_BRIGHTNESS = first(
    _brightness("brightness"), percent_of(255, amount("brightness_pct")), _white
)


def _dims(call: EntityCall) -> Formula:
    if (step := _STEP(call)) is None:
        return FALSE
    return per_case(lambda size: build.compare("<=", size, Const(0)), step)


_NEW_BRIGHTNESS = first(_BRIGHTNESS, STEPPED_BRIGHTNESS)
_LIGHT_OFF = both(OFF, incidentally(attribute("brightness", None)))
_LIGHT_SETTINGS = both(
    when(
        lambda call: Const(_NEW_BRIGHTNESS(call) is None),
        when(is_in("on"), NOTHING, changes("brightness")),
        attribute("brightness", _NEW_BRIGHTNESS),
    ),
    attribute("color_temp_kelvin", first(*map(whole, ("color_temp_kelvin", "kelvin")))),
    copies(given, *(colour for colour in COLOURS if colour != "color_temp_kelvin")),
    attribute("rgb_color", _named_colour),
    copies(word, "effect"),
)
_DIMMED = when(is_zero(STEPPED_BRIGHTNESS), incidentally(_LIGHT_OFF), _LIGHT_SETTINGS)
_LIGHT_ON = when(
    _dims,
    when(is_in("off"), NOTHING, _DIMMED),
    when(is_zero(_BRIGHTNESS), _LIGHT_OFF, both(ON, _LIGHT_SETTINGS)),
)
LIGHT: Actions = {
    name: if_within(amount("brightness_pct"), (0, 100), effect)
    for name, effect in switched(_LIGHT_ON, _LIGHT_OFF).items()
}

_FAN_OFF = both(OFF, incidentally(attribute("percentage", 0)))
_FAN_RUNS = both(
    ON,
    when(
        has("percentage"),
        copies(whole, "percentage"),
        when(is_in("off"), changes("percentage")),
    ),
    copies(word, "preset_mode"),
)
_FAN_ON = if_within(
    whole("percentage"),
    (0, 100),
    when(is_zero(whole("percentage")), _FAN_OFF, _FAN_RUNS),
)


def _speed(sign: str) -> Term:
    """Return a fan's next speed. Only the device knows how large its own step is."""
    step = whole("percentage_step")
    return first(
        stepped(_level("percentage"), sign, step, 0, 100), unforeseeable("percentage")
    )


_FAN_SLOWS = incidentally(
    attribute("percentage", _speed("-")), when(is_zero(_speed("-")), OFF)
)
FAN: Actions = {
    **switched(_FAN_ON, _FAN_OFF),
    **setters(word, "direction"),
    "set_percentage": _FAN_ON,
    "set_preset_mode": both(
        copies(word, "preset_mode"),
        incidentally(ON),
        when(is_in("off"), changes("percentage")),
    ),
    "oscillate": copies(flag, "oscillating"),
    "increase_speed": both(ON, incidentally(attribute("percentage", _speed("+")))),
    "decrease_speed": when(is_in("off"), NOTHING, _FAN_SLOWS),
}

IS_MOVING = is_in("opening", "closing")


def opens_on_toggle(call: EntityCall) -> Formula:
    """Return whether `toggle` opens a cover or valve that is at rest.

    One that was stopped part of the way goes back the way that it came.
    """
    is_partly_open = build.definitely(
        build.compare("<", call.attribute("current_position"), Const(100))
    )
    was_closing = call.unforeseeable("last direction", "test")
    is_closed = build.compare("==", call.state, Const("closed"))
    return build.any_of([is_closed, build.all_of([is_partly_open, was_closing])])


def _opening(noun: str) -> Actions:
    position = whole("position")
    opens = both(state("open"), attribute("current_position", 100))
    closes = both(state("closed"), attribute("current_position", 0))
    moves = both(state("open"), attribute("current_position", position))
    stops = incidentally(state("open"))
    return {
        f"open_{noun}": opens,
        f"close_{noun}": closes,
        f"set_{noun}_position": if_within(
            position, (0, 100), when(is_zero(position), closes, moves)
        ),
        f"stop_{noun}": when(IS_MOVING, stops),
        "toggle": when(IS_MOVING, stops, when(opens_on_toggle, opens, closes)),
    }


def _is_tilted_shut(call: EntityCall) -> Formula:
    return build.definitely(build.compare("==", call.attribute(_TILT), Const(0)))


def _tilts(position: Term | int) -> Effect:
    return attribute(_TILT, position)


VALVE = _opening("valve")
COVER: Actions = {
    **_opening("cover"),
    "open_cover_tilt": _tilts(100),
    "close_cover_tilt": _tilts(0),
    "set_cover_tilt_position": if_within(
        whole("tilt_position"), (0, 100), _tilts(whole("tilt_position"))
    ),
    "stop_cover_tilt": NOTHING,
    "toggle_cover_tilt": when(_is_tilted_shut, _tilts(100), _tilts(0)),
}
