"""Jinja's operators, on symbols."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain

from ...logic import build, fields
from ...logic.formula import FALSE, TRUE, UNKNOWN, Apply, Const, Field, Formula, Var
from ...logic.functions import number, parsed
from ..mistakes import Mistake
from . import datetimes
from .kinds import can_fail, is_opaque, kind_of, needs
from .scope import Scope
from .symbols import (
    MAX_SIZE,
    NONE,
    UNDEFINED,
    Choice,
    ClockText,
    Element,
    Fields,
    Instant,
    Nothing,
    Record,
    Selection,
    Span,
    StateOf,
    Symbol,
    Untranslatable,
    across,
    branch,
    choose,
    constant,
    is_constant,
    leaves,
    scalar,
)
from .thresholds import MIRRORED, compare_numbers


def unless_failed(scope: Scope, value: Symbol, result: Symbol) -> Symbol:
    """Return a result that does not use a value, yet fails if that value does."""
    if scope.policy or not isinstance(value, Formula) or not can_fail(value):
        return result
    if isinstance(result, Formula) and needs(result, value):
        return result
    return choose(build.known(value), result, UNKNOWN)


def truth(value: Symbol) -> Formula:
    """Return whether Python takes a value for true."""
    return scalar(across(_truth, value))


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
        case Selection(items):
            return build.any_of(test for test, _ in items)
        case StateOf() | Element() | Instant() | Record() | ClockText():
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
        case ClockText():
            return datetimes.clock_number(value)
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
        case ClockText(layout):
            return datetimes.format_instant(datetimes.PRESENT, layout)
    return Const(str(constant(value)))


def as_piece(value: Symbol) -> Symbol:
    """Return a value that is to be a part of some text, with as few cases as is useful.

    Constants are kept apart, since they may make up a name.
    """
    try:
        if isinstance(value, Choice) and not all(map(is_constant, leaves(value))):
            return scalar(across(as_text, value))
    except Untranslatable:
        pass
    return value


def concatenate(*values: Symbol) -> Formula:
    """Return the text of some values, one after another."""
    parts = [text for text in map(as_text, values) if text is not Const("")]
    return parts[0] if len(parts) == 1 else build.apply("concat", *parts)


def fill(layout: str, gap: str, values: Sequence[Symbol]) -> Formula:
    """Return a format with values in its gaps, which must all be plain."""
    first, *rest = layout.split(gap)
    if len(rest) != len(values) or gap[0] in "".join([first, *rest]):
        raise Untranslatable
    pairs = zip(values, map(Const, rest), strict=True)
    return scalar(across(concatenate, Const(first), *chain(*pairs)))


def _is_state(value: Symbol) -> bool:
    return isinstance(value, Field) and value.name == fields.STATE


def is_parsed(value: Symbol) -> bool:
    """Return whether a value is text that Home Assistant reads as what it spells."""
    return isinstance(value, Apply) and value.function == "parsed"


def operand(symbol: Symbol) -> Formula:
    """Return a value that is used as a number. A policy reads a state as one."""
    value = scalar(symbol)
    counted = kind_of(value) == "test"
    return (
        as_number(value) if _is_state(value) or is_parsed(value) or counted else value
    )


def arithmetic(scope: Scope, operator: str, left: Symbol, right: Symbol) -> Symbol:
    """Return `left operator right`."""
    if not (is_constant(left) or is_constant(right)):
        # A sum of sensors with defaults is one sum, not one for each that may fail.
        left, right = _flatten(left), _flatten(right)
    return across(partial(_arithmetic, scope, operator), left, right)


def _flatten(value: Symbol) -> Symbol:
    if isinstance(value, Choice):
        try:
            formula = scalar(value)
        except Untranslatable:
            return value
        if kind_of(formula) == "number":
            return formula
    return value


def _arithmetic(scope: Scope, operator: str, left: Symbol, right: Symbol) -> Symbol:
    match left, right:
        case Const(str(layout)), _ if operator == "%":
            return fill(layout, "%s", right if isinstance(right, tuple) else (right,))
        case (Nothing(), _) | (_, Nothing()):
            return UNKNOWN
        case (Instant() | Span(), _) | (_, Instant() | Span()):
            return _time_arithmetic(operator, left, right)
        case tuple(), tuple() if operator == "+":
            return (*left, *right)
        case (tuple() | Selection(), tuple() | Selection()) if operator == "+":
            return Selection((*entries(left), *entries(right)))
        case Formula(), Formula():
            texts = [kind_of(v) == "text" and not _is_state(v) for v in (left, right)]
            if operator == "+" and any(texts):
                if "number" in (kind_of(left), kind_of(right)):
                    return UNKNOWN
                return concatenate(left, right)
            if any(texts) and operator in ("*", "%"):
                raise Untranslatable
            a, b = operand(left), operand(right)
            # Two values of unknown kind may be texts or lists, but a policy adds up.
            if operator != "+" or scope.policy or "number" in (kind_of(a), kind_of(b)):
                return build.apply(operator, a, b)
    raise Untranslatable


def _time_arithmetic(operator: str, left: Symbol, right: Symbol) -> Symbol:
    match left, operator, right:
        case Span(a), "+" | "-", Span(b):
            return Span(build.apply(operator, a, b))
        case Span(a), "/" | "//", Span(b):
            return build.apply(operator, a, b)
        case (Span(a), "*" | "/", Formula() as b) | (Formula() as b, "*", Span(a)):
            return Span(build.apply(operator, a, b))
        case (moment, "+" | "-", Span(b)) | (Span(b), "+", moment):
            start = datetimes.instant(moment)
            return Instant(build.apply(operator, start.seconds, b), start.local)
        case _, "-", _:
            later, earlier = datetimes.instant(left), datetimes.instant(right)
            return Span(build.apply("-", later.seconds, earlier.seconds))
    raise Untranslatable


def entries(value: Symbol) -> tuple[tuple[Formula, Symbol], ...]:
    """Return what iterating over a value may give, each with the test that it does."""
    match value:
        case Selection(items):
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


def compare(scope: Scope, operator: str, left: Symbol, right: Symbol) -> Formula:
    """Return `left operator right`, for any of Python's comparisons."""
    if operator in ("!=", "not in"):
        positive = "==" if operator == "!=" else "in"
        return build.negate(compare(scope, positive, left, right))
    if operator == "in":
        return scalar(across(partial(_contains, scope), left, right))
    return scalar(across(partial(_compare, scope, operator), left, right))


def _compare(scope: Scope, operator: str, left: Symbol, right: Symbol) -> Symbol:
    if is_constant(left) or left is UNDEFINED or isinstance(right, ClockText):
        operator, left, right = MIRRORED[operator], right, left
    match left, right:
        case ClockText() as shown, Const(str(text)):
            return datetimes.compare_clock_text(operator, shown, text)
        case ClockText(), _:
            return _compare(scope, operator, as_text(left), right)
        case (Nothing(), _) | (_, Nothing()) if operator != "==":
            return UNKNOWN
        case Nothing(), Nothing.ABSENT:
            return TRUE
        case (other, Nothing() as nothing) | (Nothing() as nothing, other):
            return is_nothing(scope, other, nothing)
        case Span(a), Span(b):
            return compare_numbers(operator, a, b, policy=scope.policy)
        case (Instant(), _) | (_, Instant()):
            a, b = datetimes.instant(left).seconds, datetimes.instant(right).seconds
            return compare_numbers(operator, a, b, policy=scope.policy)
        case Selection(), () if operator == "==":
            return build.negate(truth(left))
        case (Mapping() | tuple(), _) if operator == "==" and is_constant(left):
            return Const(constant(left) == constant(right))
    return _compare_formulas(scope, operator, scalar(left), scalar(right))


def is_nothing(scope: Scope, value: Symbol, nothing: Nothing) -> Symbol:
    """Return whether a value is `none`, or whether it is undefined."""
    if is_opaque(value):
        raise Untranslatable
    if scope.policy and isinstance(value, StateOf):
        raise Untranslatable
    if scope.policy and isinstance(value, Formula | Instant | Span):
        inner = value if isinstance(value, Formula) else value.seconds
        return build.negate(build.known(inner))
    if is_parsed(value) and nothing is NONE:
        return build.compare("==", as_text(value), Const("None"))
    return unless_failed(scope, value, Const(value in (nothing, Nothing.ABSENT)))


def _compare_formulas(
    scope: Scope, operator: str, left: Formula, right: Formula
) -> Symbol:
    wanted = right.value if isinstance(right, Const) else None
    if is_parsed(left) and isinstance(wanted, str) and parsed(wanted) == wanted:
        left = as_text(left)
    if _is_state(left) and isinstance(wanted, bool):
        word = "on" if wanted else "off"
        raise Mistake(f"A state is text, never {str(wanted).lower()}: write '{word}'")
    if operator == "==" and wanted in fields.NO_VALUE:
        left = explicit(left)
    if operator == "==" and isinstance(wanted, bool) and kind_of(left) == "test":
        return left if wanted else build.negate(left)
    ordered_states = operator != "==" and _is_state(left) and _is_state(right)
    if scope.policy and operator != "==" and _is_state(left) and number(wanted):
        right = as_number(right)
    if "number" in (kind_of(left), kind_of(right)) or ordered_states:
        if operator == "==" and is_parsed(left):
            equal = _compare_formulas(scope, operator, as_number(left), right)
            return branch(build.known(as_number(left)), scalar(equal), FALSE)
        left, right = operand(left), operand(right)
    kinds = {kind_of(left), kind_of(right)}
    if "text" in kinds and kinds & {"number", "test", "list"}:
        if operator != "==":
            return UNKNOWN
        return unless_failed(scope, left, unless_failed(scope, right, FALSE))
    if "number" in kinds and kinds <= {"number", "any"}:
        return compare_numbers(operator, left, right, policy=scope.policy)
    return build.compare(operator, left, right)


def explicit(value: Formula) -> Formula:
    """Return what a test for `unavailable` reads, which no grace hides."""
    match value:
        case Field(element, fields.STATE):
            return Field(element, fields.RAW_STATE)
        case Apply("lower" | "strip" as function, (inner,)):
            return build.apply(function, explicit(inner))
    return value


def _contains(scope: Scope, item: Symbol, collection: Symbol) -> Symbol:
    match collection:
        case Nothing.NONE:
            return UNKNOWN
        case Fields(owner, prefix):
            return build.known(owner.read(prefix + str(constant(item))))
        case Record(known, _) if isinstance(item, Const) and item.value in known:
            return Const(known[str(item.value)] is not UNDEFINED)
        case Formula():
            if isinstance(item, Nothing):
                if kind_of(collection) == "text":
                    return UNKNOWN
                raise Untranslatable
            whole = as_text(collection) if is_parsed(collection) else collection
            return build.compare("in", scalar(item), whole)
    options = entries(collection)
    words = [o.value for _, o in options if isinstance(o, Const)]
    if isinstance(item, Formula) and any(word in fields.NO_VALUE for word in words):
        item = explicit(item)
        if scope.policy and kind_of(item) == "text":
            options = tuple(option for option in options if option[1] is not NONE)
    if (
        isinstance(item, Formula)
        and kind_of(item) == "text"
        and len(words) == len(options) > 1
        and all(isinstance(word, str) for word in words)
        and not isinstance(collection, Selection)
    ):
        return build.compare("in", item, Const(tuple(words)))
    found = build.any_of(
        build.all_of([test, compare(scope, "==", item, option)])
        for test, option in options
    )
    return unless_failed(scope, item, found)
