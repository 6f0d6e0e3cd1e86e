"""Reads the parts of the formulas over time, and refuses those that cannot work."""

from typing import Any

from probatio import Invalid

from ...logic import build, fields
from ...logic.formula import (
    PERIOD_DAYS,
    UNKNOWN,
    AtLeast,
    Const,
    Field,
    Formula,
    Known,
    Span,
    Sum,
    Temporal,
    contains,
    walk,
)
from ...logic.rewrite import rebuild
from .typed_values import duration

LONGEST_WINDOW_DAYS = 366


def span(raw: Any) -> Span:
    """Return the length of a window: a duration, or the name of a period."""
    name = "_".join(str(raw).lower().split())
    if period := next((each for each in PERIOD_DAYS if each == name), None):
        return period
    try:
        seconds = duration(raw)
    except Invalid:
        raise Invalid(
            "expected a duration ('15 minutes'), today, this_week or this_month"
        ) from None
    if not 1 <= seconds <= LONGEST_WINDOW_DAYS * 86_400:
        raise Invalid(f"a window lasts from a second to {LONGEST_WINDOW_DAYS} days")
    return float(seconds)


def without_defaults(body: Formula) -> Formula:
    """Return a window's formula, unknown where a default would hide a dropout.

    Otherwise `| float(0)` would turn each dropout into a fall to zero, and `is_state`
    into a start. A formula that asks whether an entity has a value is left as it is.
    """
    return body if any(map(_names_a_dropout, walk(body))) else _strict(body)


def _names_a_dropout(node: Formula) -> bool:
    if not isinstance(node, Const):
        return False
    values = node.value if isinstance(node.value, tuple) else (node.value,)
    return any(value in fields.NO_VALUE for value in values)


def _strict(node: Formula) -> Formula:
    match node:
        case _ if isinstance(node, Temporal):
            return node
        case Field(element, fields.RAW_STATE):
            return Field(element, fields.STATE)
        case Known(operand) if not contains(AtLeast | Sum | Temporal, operand):
            operand = _strict(operand)
            have_states = build.all_of(
                Known(Field(part.element, fields.STATE))
                for part in walk(operand)
                if isinstance(part, Field) and part.name not in fields.REGISTRY_FIELDS
            )
            return build.if_else(have_states, build.known(operand), UNKNOWN)
    return rebuild(node, [*map(_strict, node.children)])
