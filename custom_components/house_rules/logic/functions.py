"""The pure functions and relations that formulas use. A new one is a new row."""

import math
import operator
from collections.abc import Callable
from typing import Any

from .formula import Relation, Value


def number(value: Any) -> float | None:
    """Read a value as a finite number, if it is one."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return result if math.isfinite(result) else None


def _numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    """Restrict a function to numbers: Python would join or repeat strings."""

    def checked(*arguments: Any) -> Any:
        if all(isinstance(argument, int | float) for argument in arguments):
            return function(*arguments)
        return None

    return checked


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": _numeric(operator.add),
    "-": _numeric(operator.sub),
    "*": _numeric(operator.mul),
    "/": _numeric(operator.truediv),
    "//": _numeric(operator.floordiv),
    "%": _numeric(operator.mod),
    "**": _numeric(math.pow),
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
