"""What actions do to entities whose state is a number, an option, a date or a time."""

from collections.abc import Callable

from homeassistant.util import dt as dt_util

from ...logic import build
from ...logic.formula import TRUE, UNKNOWN, Const, Formula
from ...model.yaml_values import time_of_day
from ..jinja.operators import as_number, as_text
from .terms import (
    Actions,
    Effect,
    EntityCall,
    Term,
    amount,
    both,
    changes,
    clamped,
    copies,
    flag,
    given,
    if_within,
    incidentally,
    per_case,
    state,
    stepped,
    when,
    whole,
    word,
)


def _counting(sign: str) -> Effect:
    def step(call: EntityCall) -> Formula:
        return call.limit("step") or Const(1)

    return state(stepped(lambda call: as_number(call.state), sign, step))


def _initial_count(call: EntityCall) -> Formula:
    return clamped(call.limit("initial") or Const(0), *call.limits)


def _is_on_a_step(call: EntityCall) -> Formula:
    value, step = whole("value")(call), call.limit("step")
    if not (isinstance(value, Const) and step):
        return TRUE
    return build.compare("==", build.apply("%", value, step), Const(0))


COUNTER: Actions = {
    "increment": _counting("+"),
    "decrement": _counting("-"),
    "reset": state(_initial_count),
    "set_value": when(
        _is_on_a_step, if_within(whole("value"), None, state(whole("value")))
    ),
}
INPUT_NUMBER: Actions = {
    "increment": _counting("+"),
    "decrement": _counting("-"),
    "set_value": if_within(amount("value"), None, state(amount("value"))),
}


def _options(call: EntityCall) -> tuple[str, ...]:
    return tuple(map(str, call.entity.capabilities.get("options") or ()))


def _option(pick: Callable[[tuple[str, ...], EntityCall], Formula]) -> Effect:
    """Set the state to one of the entity's options."""

    def value(call: EntityCall) -> Formula:
        options = _options(call)
        return pick(options, call) if options else call.unforeseeable("next option")

    return state(value)


def _neighbour(offset: int) -> Effect:
    def pick(options: tuple[str, ...], call: EntityCall) -> Formula:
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


def _is_offered(call: EntityCall) -> Formula:
    option, options = word("option")(call), _options(call)
    if not (option and options):
        return TRUE
    return per_case(lambda each: build.compare("in", each, Const(options)), option)


def _new_options(call: EntityCall) -> tuple[str, ...] | None:
    """Return what `set_options` is given, unless that is computed."""
    match call.data.get("options"):
        case Const(tuple(options)):
            return tuple(map(str, options))
        case Const(option):
            return (str(option),)
    return None


def _loses_its_option(call: EntityCall) -> Formula:
    if (options := _new_options(call)) is None:
        return call.unforeseeable("loss of the option", "test")
    return build.compare("not in", call.state, Const(options))


def _first_new_option(call: EntityCall) -> Formula:
    options = _new_options(call)
    return Const(options[0]) if options else call.unforeseeable("first option")


SELECT: Actions = {
    "select_option": state(word("option")),
    "select_first": _option(lambda options, _: Const(options[0])),
    "select_last": _option(lambda options, _: Const(options[-1])),
    "select_next": _neighbour(1),
    "select_previous": _neighbour(-1),
}
INPUT_SELECT: Actions = {
    **SELECT,
    "select_option": when(_is_offered, SELECT["select_option"]),
    "set_options": both(
        copies(given, "options"),
        incidentally(when(_loses_its_option, state(_first_new_option))),
    ),
}


def _padded(value: Formula) -> Formula:
    """Return a time of day as HH:MM:SS."""
    seconds = time_of_day(value.value) if isinstance(value, Const) else None
    if seconds is None:
        return value
    return Const(f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}")


def _parts(call: EntityCall) -> list[str]:
    """Return which of `date` and `time` a helper holds; none if that is not known."""
    return [p for p in ("date", "time") if call.entity.capabilities.get(f"has_{p}")]


def _date_and_time(call: EntityCall) -> Formula:
    """Return the state that `set_datetime` gives."""
    given = {key: v for key in ("date", "time", "datetime") if (v := word(key)(call))}
    held = _parts(call)
    if isinstance(moment := given.get("datetime"), Const):
        if (parsed := dt_util.parse_datetime(str(moment.value))) is None:
            return UNKNOWN
        given = {"date": Const(f"{parsed:%F}"), "time": Const(f"{parsed:%T}")}
    elif moment and len(held) != 1:
        return moment
    held = held or [*given]
    if given and "datetime" not in given and given.keys().isdisjoint(held):
        return UNKNOWN
    if not held or not given.keys() >= {*held}:
        return call.unforeseeable("date and time")
    one, *other = (per_case(_padded, given[part]) for part in held)
    return build.apply("concat", one, Const(" "), *other) if other else one


def _holds(part: str) -> Term:
    return lambda call: Const(part in _parts(call))


INPUT_DATETIME: Actions = {
    "set_datetime": both(
        state(_date_and_time),
        changes("timestamp"),
        when(_holds("date"), changes("year", "month", "day")),
        when(_holds("time"), changes("hour", "minute", "second")),
    )
}
TIME: Actions = {"set_value": state(given("time", lambda v: _padded(as_text(v))))}
