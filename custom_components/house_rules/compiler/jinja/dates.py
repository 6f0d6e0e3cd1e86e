"""Translates dates, and the local time of a datetime that is far from the present.

These take every day to have 24 hours. Around a change of the clocks that is an hour
out, which analysis can bear. A policy cannot, so it leaves them to Home Assistant.
"""

from dataclasses import replace

from ...logic import build
from ...logic.formula import TRUE, UNKNOWN, Apply, Clock, Const, Formula
from ...model.yaml_values import DAY
from . import datetimes
from .datetimes import MIDNIGHT, NOW, WEEKDAY, format_instant
from .number_comparisons import TIME, numeral, terms, total
from .operators import as_text, is_parsed, unless_failed
from .scope import Scope
from .symbols import (
    NONE,
    Instant,
    Nothing,
    PartialObject,
    Symbol,
    Untranslatable,
    choose,
    constant,
    lower,
)
from .value_kinds import is_opaque, kind_of

_SECONDS = {"hour": (3600, 24), "minute": (60, 60), "second": (1, 60)}
_FORMATS = {"day": "%d", "month": "%m", "year": "%Y"}


def attribute(scope: Scope, moment: Instant, name: str) -> Symbol:
    """Return an attribute of a date or a local datetime."""
    _require_local(scope, moment)
    if name in _SECONDS and moment.kind != "date":
        length, count = _SECONDS[name]
        return build.apply("%", _whole(moment, length), Const(count))
    if name in _FORMATS:
        return _part(moment, _FORMATS[name])
    raise Untranslatable


def call_method(
    scope: Scope, moment: Instant, name: str, *arguments: Symbol, **named: Symbol
) -> Symbol:
    """Return the result of a method of a date or a local datetime."""
    _require_local(scope, moment)
    match name, arguments:
        case "replace", () if named == {"tzinfo": NONE} and moment.kind != "date":
            return replace(moment, kind="naive")
        case _ if named:
            raise Untranslatable
        case "date", () if moment.kind != "date":
            start = build.apply("*", _whole(moment, DAY), Const(DAY))
            return Instant(build.apply("+", MIDNIGHT, start), local=True, kind="date")
        case "weekday" | "isoweekday", ():
            days = build.apply("+", WEEKDAY, _whole(moment, DAY))
            day = build.apply("%", days, Const(7))
            return day if name == "weekday" else build.apply("+", day, Const(1))
        case "strftime", (Const(str(pattern)),):
            return format_instant(moment, pattern, far=True)
        case "isocalendar", ():
            parts = [_part(moment, layout) for layout in ("%G", "%V", "%u")]
            keys: tuple[str | int, ...] = ("year", "week", "weekday", 0, 1, 2)
            return dict(zip(keys, parts * 2, strict=True))
        case "timetuple", ():
            return PartialObject({"tm_yday": _part(moment, "%j")}, lower(moment))
    raise Untranslatable


def timestamp_custom(
    scope: Scope,
    value: Symbol,
    date_format: Symbol,
    local: Symbol = TRUE,
    default: Symbol | None = None,
) -> Symbol:
    """Return a timestamp as text."""
    pattern = str(constant(date_format))
    if value is NOW and constant(local):
        return datetimes.format_now(pattern)
    if value is NONE:
        return UNKNOWN if default is None else default
    if not isinstance(value, Formula) or kind_of(value) != "number":
        raise Untranslatable
    if constant(local):
        return call_method(
            scope, Instant(value, local=True), "strftime", Const(pattern)
        )
    if scope.policy:
        raise Untranslatable
    return datetimes.format_utc(value, pattern)


def strptime(
    scope: Scope, string: Symbol, fmt: Symbol, default: Symbol | None = None
) -> Symbol:
    """Return the datetime that some text spells, in a format with no time zone."""
    pattern = str(constant(fmt))
    if scope.policy or "%z" in pattern.lower():
        raise Untranslatable
    if isinstance(string, Nothing):
        return UNKNOWN if default is None else default
    if not isinstance(string, Formula) or is_opaque(string):
        raise Untranslatable
    text = as_text(string) if is_parsed(string) else string
    today = Clock("year"), Clock("month"), Clock("day")
    since = build.apply("strptime", text, Const(pattern), *today)
    moment = Instant(build.apply("+", MIDNIGHT, since), local=True, kind="naive")
    result = choose(build.known(since), moment, UNKNOWN if default is None else default)
    return unless_failed(scope, string, result)


def _require_local(scope: Scope, moment: Instant) -> None:
    if scope.policy or not moment.local:
        raise Untranslatable


def _whole(moment: Instant, length: int) -> Formula:
    """Return how many whole periods lie between the start of today and a datetime."""
    since = Apply("-", (moment.seconds, MIDNIGHT))
    parts = dict(terms(since))
    offset = parts.pop(TRUE, 0)
    if not parts or (parts == {TIME: 1} and length == DAY and not offset % DAY):
        return numeral(offset // length)
    seconds = (
        since if NOW in parts else total({**parts, TRUE: offset} if offset else parts)
    )
    return build.apply("truncate", build.apply("//", seconds, Const(length)))


def _part(moment: Instant, pattern: str) -> Formula:
    text = format_instant(moment, pattern, far=True)
    return build.apply("truncate", build.apply("number", text))
