"""Translates datetimes, timedeltas and readings of the clock in templates."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from homeassistant.util import dt as dt_util

from ...logic import build, fields
from ...logic.formula import TRUE, UNKNOWN, Apply, Clock, Const, Field, Formula
from ...model.yaml_values import DAY, SECONDS_IN, time_of_day
from .number_comparisons import TIME, terms, total
from .symbols import (
    EMPTY,
    ZERO,
    ClockText,
    Instant,
    Nothing,
    Span,
    StateOf,
    Symbol,
    Untranslatable,
    choose,
    scalar,
)
from .value_kinds import is_whole, kind_of

NOW = Clock("timestamp")
MIDNIGHT = Apply("-", (NOW, TIME))
PRESENT = Instant(NOW, local=True)
WEEKDAY = Clock("weekday")
MONTH = Clock("month")

_UNITS = {**SECONDS_IN, "weeks": 7 * DAY, "microseconds": 1e-6}
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_MONTHS = (  # noqa: SIM905
    "January February March April May June July August September October November "
    "December"
).split()

#: The formats with few enough results to list. Each has the part of the clock that it
#: shows, the lowest value of that part, and the text for each value in turn.
_ENUMERATED: dict[str, tuple[Formula, int, Sequence[str]]] = {
    "%A": (WEEKDAY, 0, _DAYS),
    "%a": (WEEKDAY, 0, [day[:3] for day in _DAYS]),
    "%u": (WEEKDAY, 0, "1234567"),
    "%w": (WEEKDAY, 0, "1234560"),
    "%B": (MONTH, 1, _MONTHS),
    "%b": (MONTH, 1, [month[:3] for month in _MONTHS]),
    "%m": (MONTH, 1, [f"{month:02}" for month in range(1, 13)]),
    "%-m": (MONTH, 1, [str(month) for month in range(1, 13)]),
    "%d": (Clock("day"), 1, [f"{day:02}" for day in range(1, 32)]),
    "%-d": (Clock("day"), 1, [str(day) for day in range(1, 32)]),
    "%M": (Clock("minute"), 0, [f"{minute:02}" for minute in range(60)]),
}
_TIME_FORMATS = {"%H", "%H:%M", "%H%M", "%H.%M", "%H:%M:%S", "%H%M%S", "%R", "%T"}
_DATE_FORMATS = {"%m-%d", "%m%d", "%m/%d"}
#: The directives that need a time zone or have a width, which are not translated.
_UNSUPPORTED = re.compile(r"%[-_^#:]*[zZs\d]")
_DATE_ONLY = re.compile(r"([^%]|%-?[AaBbDdeFjmUuVWwYy])*")
_LEAP_YEAR = datetime.fromisoformat("2024-01-01")


def require_known_kinds(one: Instant, other: Instant) -> None:
    """Give up on a naive and an aware datetime: one read from text may be either."""
    is_present = any(m.kind == "aware" and m.seconds is NOW for m in (one, other))
    if {one.kind, other.kind} == {"aware", "naive"} and not is_present:
        raise Untranslatable


def instant(value: Symbol) -> Instant:
    """Return a value as a datetime. An attribute is read as a timestamp."""
    if isinstance(value, Instant):
        return value
    if isinstance(value, Formula) and kind_of(value) == "any":
        return Instant(value)
    raise Untranslatable


def timestamp(value: Symbol) -> Formula:
    """Return the timestamp of a datetime or of its text; unknown if it is neither."""
    match value:
        case Instant(seconds):
            return seconds
        case Nothing() | StateOf():
            return UNKNOWN
        case Const(written) if not _is_datetime(str(written)):
            return UNKNOWN
        case Field(Const(str(entity)) as element, fields.STATE | fields.RAW_STATE) if (
            entity.startswith("input_datetime.")
        ):
            # Its text has no time zone, and a formula cannot know the local one.
            return build.apply("number", Field(element, fields.ATTRIBUTE + "timestamp"))
        case Formula() if kind_of(value) != "number":
            result = build.apply("timestamp", value)
            if result is not UNKNOWN:
                return result
    raise Untranslatable


def _is_datetime(text: str) -> bool:
    try:
        return dt_util.parse_datetime(text) is not None
    except ValueError:
        return False


def today_at(time_str: Symbol = EMPTY) -> Symbol:
    """Return today's datetime at the time of day that text such as "07:30" gives."""
    seconds: Formula
    match time_str:
        case Const(text):
            seconds = Const(time_of_day(text) if text else 0)
        case Formula():
            seconds = build.apply("time_of_day", time_str)
        case _:
            raise Untranslatable
    return Instant(build.apply("+", MIDNIGHT, seconds), local=True)


def span(days: Symbol = ZERO, seconds: Symbol = ZERO, **more: Symbol) -> Span:
    """Return a `timedelta`."""
    length: Formula = ZERO
    for unit, amount in {"days": days, "seconds": seconds, **more}.items():
        if unit not in _UNITS:
            raise Untranslatable
        part = build.apply("*", scalar(amount), Const(_UNITS[unit]))
        length = part if length is ZERO else build.apply("+", length, part)
    return Span(length)


def is_whole_days(seconds: Formula) -> bool:
    """Return whether a duration is plainly a whole number of days."""
    return all(
        not factor % DAY and (term is TRUE or is_whole(term))
        for term, factor in terms(seconds).items()
    )


def _time_on_clock(value: Instant) -> Formula:
    """Return the time of day of a datetime that is made from today's date."""
    if value == PRESENT:
        return TIME
    parts = dict(terms(Apply("-", (value.seconds, MIDNIGHT))))
    offset = parts.pop(TRUE, 0)
    if value.local and not parts:
        return Const(offset % DAY)
    if value.local and not offset and [*parts.values()] == [1] and TIME not in parts:
        return next(iter(parts))
    raise Untranslatable


def attribute(value: Instant | Span, name: str) -> Symbol:
    """Return an attribute of a datetime or timedelta."""
    match value, name:
        case Span(seconds), "days":
            return build.apply("//", seconds, Const(DAY))
        case Span(seconds), "seconds":
            return build.apply("//", build.apply("%", seconds, Const(DAY)), Const(1))
        case Span(Clock("time")), "hour" | "minute":  # It is `now().time()`.
            return Clock(name)
        case _, "hour" | "minute" | "day" | "month" | "year" if value == PRESENT:
            return Clock(name)
    raise Untranslatable


def call_method(
    value: Instant | Span, name: str, *arguments: Symbol, **named: Symbol
) -> Symbol:
    """Return the result of a method of a datetime or timedelta."""
    match value, name, arguments:
        case (Span(seconds), "total_seconds", ()) | (Instant(seconds), "timestamp", ()):
            return seconds
        case Instant(seconds), "astimezone", () if not named:
            return Instant(seconds, local=True)
        case Instant() as moment, "time", ():
            return Span(_time_on_clock(moment))  # Only ever compared with another.
        case Span(Clock("time")), "strftime", (Const(str(pattern)),) if (
            pattern in _TIME_FORMATS
        ):
            return format_now(pattern)
        case _, "weekday", () if value == PRESENT:
            return WEEKDAY
        case _, "isoweekday", () if value == PRESENT:
            return _by_index(WEEKDAY, 0, range(1, 8))
        case Instant(kind="date") as day, "isoformat", ():
            return format_instant(day, "%Y-%m-%d", far=True)
        case Instant() as moment, "strftime", (Const(str(pattern)),):
            is_now = moment == PRESENT
            return format_now(pattern) if is_now else format_instant(moment, pattern)
        case _, "replace", () if value == PRESENT:
            return _replaced(named)
    raise Untranslatable


def _replaced(parts: dict[str, Symbol]) -> Instant:
    """Return `now().replace(...)` of the hour, and perhaps of smaller units."""
    order = ("hour", "minute", "second")
    given = order[: len(parts.keys() - {"microsecond"})]
    if not given or not parts.keys() >= {*given}:
        raise Untranslatable
    since = span(**{f"{unit}s": amount for unit, amount in parts.items()})
    start: Formula = MIDNIGHT
    if "second" not in given:  # The units that are not given keep their values.
        unit = Const(SECONDS_IN[f"{given[-1]}s"])
        start = Apply("-", (NOW, Apply("*", (Apply("//", (TIME, unit)), unit))))
    return Instant(build.apply("+", start, since.seconds), local=True)


def format_now(pattern: str) -> Symbol:
    """Return `now().strftime(pattern)`."""
    if pattern in _ENUMERATED:
        return _by_index(*_ENUMERATED[pattern])
    if pattern in _TIME_FORMATS | _DATE_FORMATS:
        return ClockText(pattern)
    if pattern in ("%Y", "%-H"):
        return build.apply("text", Clock("year" if pattern == "%Y" else "hour"))
    return format_instant(PRESENT, pattern)


def format_instant(moment: Instant, pattern: str, *, far: bool = False) -> Formula:
    """Return `strftime` of a local datetime that is an offset from now or today.

    With `far` it may be any other, and every day is taken to have 24 hours.
    """
    since_midnight = Apply("-", (moment.seconds, MIDNIGHT))
    parts = terms(since_midnight)
    if not moment.local or (NOW in parts and not far) or _UNSUPPORTED.search(pattern):
        raise Untranslatable
    seconds = since_midnight if NOW in parts else total(parts)
    if parts.keys() <= {TIME, TRUE} and not parts.get(TRUE, 0) % DAY:
        only_date = _DATE_ONLY.fullmatch(pattern)
        seconds = Const(parts.get(TRUE, 0)) if only_date else seconds
    today = Clock("year"), MONTH, Clock("day")
    return build.apply("strftime", Const(pattern), *today, seconds)


def format_utc(seconds: Formula, pattern: str) -> Formula:
    """Return `strftime` of a timestamp, in UTC."""
    if _UNSUPPORTED.search(pattern):
        raise Untranslatable
    return build.apply("strftime", Const(pattern), *map(Const, (1970, 1, 1)), seconds)


def _by_index(reading: Formula, first: int, values: Sequence[str | int]) -> Symbol:
    """Return the item of `values` that a reading selects, counting from `first`."""
    result: Symbol = Const(values[-1])
    for index in reversed(range(len(values) - 1)):
        test = build.compare("==", reading, Const(first + index))
        result = choose(test, Const(values[index]), result)
    return result


def compare_clock_text(operator: str, text: ClockText, other: str) -> Formula:
    """Compare `now().strftime(...)` with text, as a test of the clock."""
    reaches: Callable[[int], Formula]
    if text.format in _TIME_FORMATS:
        moments, reaches = range(DAY), _second_reached
    else:
        moments, reaches = range(0, 366 * DAY, DAY), _day_reached

    def shown(seconds: int) -> str:
        return (_LEAP_YEAR + timedelta(seconds=seconds)).strftime(text.format)

    def from_index(index: int) -> Formula:
        return reaches(moments[index]) if 0 < index < len(moments) else Const(not index)

    at_least = from_index(bisect_left(moments, other, key=shown))
    above = from_index(bisect_right(moments, other, key=shown))
    return {
        ">=": at_least,
        ">": above,
        "<": build.negate(at_least),
        "<=": build.negate(above),
        "==": build.all_of([at_least, build.negate(above)]),
    }[operator]


def _second_reached(seconds: int) -> Formula:
    return build.compare(">=", TIME, Const(seconds))


def _day_reached(seconds: int) -> Formula:
    date = _LEAP_YEAR + timedelta(seconds=seconds)
    month = Const(date.month)
    late_enough = build.compare(">=", Clock("day"), Const(date.day))
    within = build.all_of([build.compare("==", MONTH, month), late_enough])
    return build.any_of([build.compare(">", MONTH, month), within])
