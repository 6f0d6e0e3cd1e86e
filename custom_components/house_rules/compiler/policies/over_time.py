"""Reads the parts of the formulas over time, and refuses those that cannot work."""

from functools import lru_cache
from typing import Any

from probatio import Invalid

from ...logic import build, fields
from ...logic.formula import (
    PERIOD_DAYS,
    UNKNOWN,
    And,
    Apply,
    AtLeast,
    Bounded,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Opaque,
    Span,
    Sum,
    Temporal,
    Var,
    contains,
    free_variables,
    longest,
    walk,
)
from ...logic.functions import number
from ...logic.rewrite import rebuild
from ...model.errors import ConfigError
from .typed_values import duration

LONGEST_WINDOW_DAYS = 366


def span(raw: Any) -> Span:
    """Return the length of a window: a duration, or the name of a period."""
    name = "_".join(str(raw).lower().split())
    if period := next((each for each in PERIOD_DAYS if each == name), None):
        return period
    try:
        seconds = duration(raw)
    except Invalid, ConfigError:
        raise Invalid(
            "expected a duration ('15 minutes'), today, this_week or this_month"
        ) from None
    if not 1 <= seconds <= LONGEST_WINDOW_DAYS * 86_400:
        raise Invalid(f"a window lasts from a second to {LONGEST_WINDOW_DAYS} days")
    return float(seconds)


def in_seconds(amount: Formula) -> Formula:
    """Return an amount of time in seconds. Its constants may be durations."""
    match amount:
        case Const(str(text)):
            return Const(duration(text))
        case IfElse(test, then, otherwise):
            return build.if_else(test, in_seconds(then), in_seconds(otherwise))
    return build.apply("seconds", amount)


def checked(node: Bounded) -> Bounded:
    """Return a statistic with its limit, unless that could never work."""
    form, limit = node.statistic, node.limit
    match node.body:
        case Apply("number", (Var(name),)):
            raise ConfigError(f"'{form}' needs a number: write {name}.value")
        case Const():
            raise ConfigError(f"What '{form}' is given never changes")
    if limit is UNKNOWN:
        raise ConfigError(f"The '{node.side}' of '{form}' is not a number")
    seconds = number(limit.value) if isinstance(limit, Const) else None
    if form == "total_time" and seconds and seconds > longest(node.span):
        raise ConfigError(f"'{node.side}' is longer than the time in 'within'")
    return node


def check_one_moment(form: str, body: Formula) -> None:
    """Refuse a `was` or `held` that is meant to compare the past with the present."""
    if any(map(_compares_with_itself, walk(body))):
        raise ConfigError(
            f"'{form}' reads all of its test at one moment, so this compares a value "
            "with itself. To compare the present with the past, write "
            "{change: VALUE, within: TIME, at_most: LIMIT}"
        )


def _compares_with_itself(node: Formula) -> bool:
    match node:
        case Apply("-" | "/", (left, right)):
            return left is right and contains(Field | Opaque, left)
        case Compare("<" | "<=" | "==", left, right):
            shared = {_unscaled(left)} & {_unscaled(right)}
            shared |= {term for _, term in _terms(left, 1) & _terms(right, 1)}
            return contains(Field | Opaque, *shared)
    return False


def _terms(node: Formula, sign: int) -> set[tuple[int, Formula]]:
    """Return what is added up in an expression, each with its sign."""
    match node:
        case Apply("+" | "-" as function, (left, right)):
            return _terms(left, sign) | _terms(
                right, sign if function == "+" else -sign
            )
    return {(sign, node)}


def _unscaled(node: Formula) -> Formula:
    match node:
        case Apply("*" | "/", (scaled, Const())) | Apply("*", (Const(), scaled)):
            return scaled
    return node


@lru_cache(maxsize=4096)
def without_defaults(node: Formula) -> Formula:
    """Return a window's formula, unknown where a default would hide a dropout.

    Otherwise `| float(0)` would turn each dropout into a fall to zero, and `is_state`
    into a start. A test for a dropout stays, unless it only guards another reading.
    """
    parts = [*map(without_defaults, node.children)]
    match node:
        case _ if isinstance(node, Temporal) or _tests_for_a_dropout(node):
            return node
        case Field(element, fields.RAW_STATE):
            return Field(element, fields.STATE)
        case Known(operand) if not contains(AtLeast | Sum | Temporal, operand):
            have_states = build.all_of(map(_has_a_state, _elements(operand)))
            return build.if_else(have_states, build.known(parts[0]), UNKNOWN)
        case And() | IfElse():
            guards = [
                part for part in parts if _tests_for_a_dropout(build.negate(part))
            ]
            read = _elements(*(part for part in parts if part not in guards))
            guarded = [element for element in _elements(*guards) if element in read]
            have_states = build.all_of(map(_has_a_state, guarded))
            return build.if_else(have_states, rebuild(node, parts), UNKNOWN)
    return rebuild(node, parts)


def _tests_for_a_dropout(node: Formula) -> bool:
    match node:
        case Compare("==", _, Const(state)):
            return state in fields.NO_VALUE
        case Compare("in", _, Const(tuple() as states)):
            return any(state in fields.NO_VALUE for state in states)
    return False


def _elements(*formulas: Formula) -> list[Formula]:
    """Return the elements whose states or attributes are read, and are bound here."""
    bound = set[str]().union(*map(free_variables, formulas))
    return [
        node.element
        for node in walk(*formulas)
        if isinstance(node, Field)
        and node.name not in fields.REGISTRY_FIELDS
        and free_variables(node) <= bound
    ]


def _has_a_state(element: Formula) -> Formula:
    return Known(Field(element, fields.STATE))
