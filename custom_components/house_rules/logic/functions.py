"""The pure functions and relations that formulas use, in two tables by name."""

import math
import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from .formula import Relation, Value

_BOOLEANS = {
    **dict.fromkeys(("1", "true", "yes", "on", "enable"), True),
    **dict.fromkeys(("0", "false", "no", "off", "disable"), False),
}
_NUMERAL = re.compile(r"[+-]?(?!0\d)(\d{1,99}(\.\d*)?|\.\d+)")
_TIME_OF_DAY = re.compile(r"(?:[\d-]+ )?([01]?\d|2[0-3]):([0-5]?\d)(?::([0-5]?\d))?")
_LONGEST_TEXT = 1 << 18


def number(value: Any) -> float | None:
    """Read a value as a finite number, if it is one."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return result if math.isfinite(result) else None


def boolean(value: Any) -> bool | None:
    """Read a number, or a word such as "on" or "no", as true or false."""
    if isinstance(value, str):
        return _BOOLEANS.get(value.strip().lower())
    return value != 0 if isinstance(value, int | float) else None


def parsed(text: str) -> Value:
    """Read text as the number or truth value that it spells, if it spells one."""
    if _NUMERAL.fullmatch(text):
        return float(text) if "." in text else int(text)
    return {"True": True, "False": False}.get(text, text)


def _timestamp(value: Any) -> float | None:
    """Read a datetime with a time zone. One from an attribute is a number already."""
    if not isinstance(value, str):
        return number(value)
    moment = datetime.fromisoformat(value)
    return moment.timestamp() if moment.tzinfo else None


def _time_of_day(text: str) -> int | None:
    if not (match := _TIME_OF_DAY.fullmatch(text)):
        return None
    return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0)


def _seconds(value: Any) -> float | None:
    """Read a number of seconds, or a length of time such as "02:00:00"."""
    seconds = number(value)
    return _time_of_day(value) if seconds is None else seconds


def _strftime(layout: str, year: int, month: int, day: int, seconds: float) -> str:
    """Format the wall clock as it is some seconds after the start of a day."""
    start = datetime(year, month, day, tzinfo=UTC)
    return (start + timedelta(seconds=seconds)).strftime(layout)


def _strptime(text: str, layout: str, year: int, month: int, day: int) -> float | None:
    """Return the seconds on the wall clock from a day's start to a written time."""
    try:
        moment = datetime.strptime(text, layout).replace(tzinfo=UTC)
    except re.error:  # The layout has a directive twice.
        return None
    return (moment - datetime(year, month, day, tzinfo=UTC)).total_seconds()


def _replace(text: str, old: str, new: str, count: int = -1) -> str | None:
    fits = str.count(text, old) * len(new) < _LONGEST_TEXT
    return text.replace(old, new, count) if fits else None


def _power(base: float, exponent: float) -> float:
    """Raise to a power. Squares and roots round as they do in every backend."""
    if exponent == 2:
        return 1.0 * base * base
    return math.sqrt(base) if exponent == 0.5 else math.pow(base, exponent)


def _numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    """Restrict a function to numbers: Python would join or repeat strings."""

    def checked(*arguments: Any) -> Any:
        for argument in arguments:
            if not isinstance(argument, (int, float)):
                return None
        return function(*arguments)

    return checked


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": _numeric(operator.add),
    "-": _numeric(operator.sub),
    "*": _numeric(operator.mul),
    "/": _numeric(operator.truediv),
    "//": _numeric(operator.floordiv),
    "%": _numeric(operator.mod),
    "**": _numeric(_power),
    "abs": _numeric(abs),
    "min": _numeric(min),
    "max": _numeric(max),
    "round": _numeric(round),
    "truncate": _numeric(math.trunc),
    "number": number,
    "truthy": bool,
    "text": str,
    "lower": str.lower,
    "upper": str.upper,
    "title": str.title,
    "capitalize": str.capitalize,
    "strip": str.strip,
    "startswith": str.startswith,
    "endswith": str.endswith,
    "replace": _replace,
    "split": lambda *arguments: tuple(str.split(*arguments)),
    "concat": lambda *texts: "".join(texts),
    "length": len,
    "item": lambda items, i: items[i] if -len(items) <= i < len(items) else None,
    "slice": lambda items, start, stop: items[start:stop],
    "boolean": boolean,
    "parsed": parsed,
    "timestamp": _timestamp,
    "time_of_day": _time_of_day,
    "seconds": _seconds,
    "strftime": _strftime,
    "strptime": _strptime,
    "list": lambda *items: items,
}

RELATIONS: dict[Relation, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    "in": lambda item, collection: item in collection,
}


def call(function: Callable[..., Any], *arguments: Value) -> Value:
    """Apply a function or relation; unknown if an argument is, or if it fails."""
    if None in arguments:
        return None
    try:
        result: Value = function(*arguments)
    except (TypeError, ValueError, ArithmeticError):
        return None
    return result
