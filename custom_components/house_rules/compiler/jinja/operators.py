"""Translates Jinja's arithmetic and its conversions between types."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from ...logic import build, fields
from ...logic.formula import FALSE, TRUE, UNKNOWN, Apply, Const, Field, Formula, Var
from . import datetimes
from .number_comparisons import HOUR, HOUR_AND_MINUTE, compare_numbers
from .scope import Scope
from .symbols import (
    MAX_SIZE,
    NONE,
    ClockText,
    ConditionalList,
    ConditionalSymbol,
    Element,
    Instant,
    Nothing,
    PartialObject,
    Span,
    StateOf,
    Symbol,
    Untranslatable,
    choose,
    constant,
    is_constant,
    leaves,
    map_cases,
    scalar,
)
from .value_kinds import can_fail, is_strict_in, kind_of


def unless_failed(scope: Scope, value: Symbol, result: Symbol) -> Symbol:
    """Return `result`, made unknown whenever evaluating `value` raises an error."""
    if scope.policy or not isinstance(value, Formula) or not can_fail(value):
        return result
    if isinstance(result, Formula) and is_strict_in(result, value):
        return result
    return choose(build.known(value), result, UNKNOWN)


def truth(value: Symbol) -> Formula:
    """Return whether Python takes a value for true."""
    return scalar(map_cases(_truth, value))


def _truth(value: Symbol) -> Formula:
    match value:
        case Nothing():
            return FALSE
        case Formula() if kind_of(value) == "test":
            return value
        case Formula() if kind_of(value) == "text":
            return build.compare("!=", value, Const(""))
        case Formula() if kind_of(value) == "number":
            return build.negate(compare_numbers("==", value, Const(0), policy=False))
        case Formula():
            return build.apply("truthy", value)
        case tuple() | Mapping():
            return Const(bool(value))
        case ConditionalList(items):
            return build.any_of(test for test, _ in items)
        case StateOf() | Element() | Instant() | PartialObject() | ClockText():
            return TRUE
    raise Untranslatable


def as_number(value: Symbol) -> Formula:
    """Return `float(value)`; unknown if it is not a number."""
    match value:
        case Field(Var() as element, fields.STATE):
            return Field(element, fields.VALUE)
        case Apply("parsed" | "text" | "strip", (inner,)) if kind_of(inner) != "test":
            return as_number(inner)
        case Const():
            return build.apply("number", value)
        case Formula() if kind_of(value) == "test":
            return build.if_else(value, Const(1), Const(0))
        case Formula():
            return value if kind_of(value) == "number" else build.apply("number", value)
        case ClockText("%H"):
            return HOUR
        case ClockText("%H%M"):
            return HOUR_AND_MINUTE
        case Nothing() | tuple() | Mapping():
            return UNKNOWN
    raise Untranslatable


def as_text(value: Symbol) -> Formula:
    """Return `str(value)`."""
    match value:
        case Nothing():
            return Const("None" if value is NONE else "")
        case Apply("parsed", (inner,)):
            return inner
        case Formula():
            return value if kind_of(value) == "text" else build.apply("text", value)
        case Element(element, _):
            return element
        case ClockText(pattern):
            return datetimes.format_instant(datetimes.PRESENT, pattern)
        case Instant(kind="date"):
            return datetimes.format_instant(value, "%Y-%m-%d", far=True)
    return Const(str(constant(value)))


def as_piece(value: Symbol) -> Symbol:
    """Return a value that is to be part of some text, with its cases merged into one.

    Cases that are all constants are kept apart, since they may make up a name.
    """
    if type(value) is ConditionalSymbol and not all(map(is_constant, leaves(value))):
        with suppress(Untranslatable):
            return scalar(map_cases(as_text, value))
    return value


def concatenate(*values: Symbol) -> Formula:
    """Return the text of some values, one after another."""
    parts = [text for text in map(as_text, values) if text is not Const("")]
    return parts[0] if len(parts) == 1 else build.apply("concat", *parts)


def joined(pieces: Sequence[Symbol]) -> Symbol:
    """Return the text of some pieces, with their cases apart unless they are many."""
    try:
        return map_cases(concatenate, *pieces)
    except Untranslatable:
        return concatenate(*(scalar(map_cases(as_text, piece)) for piece in pieces))


def format_text(pattern: str, placeholder: str, values: Sequence[Symbol]) -> Formula:
    """Return a format string with values in its placeholders, which must be plain."""
    first, *rest = pattern.split(placeholder)
    if len(rest) != len(values) or placeholder[0] in "".join([first, *rest]):
        raise Untranslatable
    pairs = zip(values, map(Const, rest), strict=True)
    return scalar(map_cases(concatenate, Const(first), *chain(*pairs)))


def is_state(value: Symbol) -> bool:
    """Return whether a value is a state as a policy reads it."""
    return isinstance(value, Field) and value.name == fields.STATE


def in_seconds(scope: Scope, left: Symbol, right: Symbol) -> tuple[Symbol, Symbol]:
    """Let a policy use a datetime or timedelta as seconds, next to a number."""
    match left, right:
        case Instant(seconds) | Span(seconds), Formula() as n if (
            scope.policy and kind_of(n) == "number"
        ):
            return seconds, n
        case Formula(), Instant() | Span():
            return in_seconds(scope, right, left)[::-1]
    return left, right


def is_parsed(value: Symbol) -> bool:
    """Return whether a value is rendered text, which Home Assistant then parses."""
    return isinstance(value, Apply) and value.function == "parsed"


def operand(symbol: Symbol) -> Formula:
    """Return a value that is used as a number. A policy reads a state as one."""
    value = scalar(symbol)
    counted = kind_of(value) == "test"
    return as_number(value) if is_state(value) or is_parsed(value) or counted else value


def arithmetic(scope: Scope, operator: str, left: Symbol, right: Symbol) -> Symbol:
    """Return `left operator right`."""
    if not (is_constant(left) or is_constant(right)):
        # Otherwise each sensor with a default would double the cases of a sum.
        left, right = _merge_numbers(left), _merge_numbers(right)
    return map_cases(partial(_arithmetic, scope, operator), left, right)


def _merge_numbers(value: Symbol) -> Symbol:
    if isinstance(value, ConditionalSymbol):
        with suppress(Untranslatable):
            if kind_of(formula := scalar(value)) == "number":
                return formula
    return value


def _arithmetic(scope: Scope, operator: str, left: Symbol, right: Symbol) -> Symbol:
    if operator in ("+", "-"):
        left, right = in_seconds(scope, left, right)
    match left, right:
        case Const(str(pattern)), _ if operator == "%":
            values = right if isinstance(right, tuple) else (right,)
            return format_text(pattern, "%s", values)
        case (Nothing(), _) | (_, Nothing()):
            return UNKNOWN
        case (Instant() | Span(), _) | (_, Instant() | Span()):
            return _time_arithmetic(operator, left, right)
        case tuple(), tuple() if operator == "+":
            return (*left, *right)
        case (tuple() | ConditionalList(), tuple() | ConditionalList()) if (
            operator == "+"
        ):
            return ConditionalList((*entries(left), *entries(right)))
        case Formula(), Formula():
            texts = [kind_of(v) == "text" and not is_state(v) for v in (left, right)]
            if operator == "+" and any(texts):
                if "number" in (kind_of(left), kind_of(right)):
                    return UNKNOWN
                return concatenate(left, right)
            if any(texts) and operator in ("*", "%"):
                raise Untranslatable
            a, b = operand(left), operand(right)
            # Values of unknown kind may be texts or lists. A policy assumes numbers.
            if operator != "+" or scope.policy or "number" in (kind_of(a), kind_of(b)):
                return build.apply(operator, a, b)
    raise Untranslatable


def _time_arithmetic(operator: str, left: Symbol, right: Symbol) -> Symbol:
    match left, operator, right:
        case Instant(kind="date"), _, Span(b) if not datetimes.is_whole_days(b):
            raise Untranslatable
        case Span(a), "+" | "-", Span(b):
            return Span(build.apply(operator, a, b))
        case Span(a), "/" | "//", Span(b):
            return build.apply(operator, a, b)
        case (Span(a), "*" | "/", Formula() as b) | (Formula() as b, "*", Span(a)):
            return Span(build.apply(operator, a, b))
        case (moment, "+" | "-", Span(b)) | (Span(b), "+", moment):
            start = datetimes.instant(moment)
            return replace(start, seconds=build.apply(operator, start.seconds, b))
        case _, "-", _:
            later, earlier = datetimes.instant(left), datetimes.instant(right)
            if later.kind != earlier.kind:
                datetimes.require_known_kinds(later, earlier)
                return UNKNOWN
            return Span(build.apply("-", later.seconds, earlier.seconds))
    raise Untranslatable


def entries(value: Symbol) -> tuple[tuple[Formula, Symbol], ...]:
    """Return the items of a value, each with the test that it is present."""
    match value:
        case ConditionalList(items):
            return items
        case tuple():
            return tuple((TRUE, item) for item in value)
        case Mapping():
            return tuple((TRUE, Const(key)) for key in value)
        case Nothing.UNDEFINED | Nothing.ABSENT:
            return ()
        case Const(str(text)) if len(text) < MAX_SIZE:
            return tuple((TRUE, Const(character)) for character in text)
    raise Untranslatable
