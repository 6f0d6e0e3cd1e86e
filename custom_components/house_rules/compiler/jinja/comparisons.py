"""Translates Jinja's comparisons and `in` into formulas."""

from collections.abc import Mapping
from functools import partial

from ...logic import build, fields
from ...logic.formula import FALSE, TRUE, UNKNOWN, Apply, Const, Field, Formula
from ...logic.functions import number, parsed
from ...model.errors import ConfigError
from . import datetimes
from .number_comparisons import MIRRORED, compare_numbers
from .operators import (
    as_number,
    as_text,
    entries,
    in_seconds,
    is_parsed,
    is_state,
    operand,
    truth,
    unless_failed,
)
from .scope import Scope
from .symbols import (
    NONE,
    UNDEFINED,
    ClockText,
    ConditionalList,
    Fields,
    Instant,
    Nothing,
    PartialObject,
    Span,
    StateOf,
    Symbol,
    Untranslatable,
    branch,
    constant,
    is_constant,
    map_cases,
    scalar,
)
from .value_kinds import is_opaque, kind_of


def compare(scope: Scope, operator: str, left: Symbol, right: Symbol) -> Formula:
    """Return `left operator right`, for any of Python's comparisons."""
    if operator in ("!=", "not in"):
        positive = "==" if operator == "!=" else "in"
        return build.negate(compare(scope, positive, left, right))
    if operator == "in":
        return scalar(map_cases(partial(_contains, scope), left, right))
    return scalar(map_cases(partial(_compare, scope, operator), left, right))


def _compare(scope: Scope, operator: str, left: Symbol, right: Symbol) -> Symbol:
    left, right = in_seconds(scope, left, right)
    if is_constant(left) or left is UNDEFINED or isinstance(right, ClockText):
        operator, left, right = MIRRORED[operator], right, left
    match left, right:
        case ClockText() as clock_text, Const(str(text)):
            return datetimes.compare_clock_text(operator, clock_text, text)
        case ClockText(), _:
            return _compare(scope, operator, as_text(left), right)
        case (Nothing(), _) | (_, Nothing()) if operator != "==":
            return UNKNOWN
        case Nothing(), Nothing.ABSENT:
            return TRUE
        case (value, Nothing() as nothing) | (Nothing() as nothing, value):
            return is_nothing(scope, value, nothing)
        case Span(a), Span(b):
            return compare_numbers(operator, a, b, policy=scope.policy)
        case (Instant(), _) | (_, Instant()):
            one, other = datetimes.instant(left), datetimes.instant(right)
            if one.kind != other.kind:
                datetimes.require_known_kinds(one, other)
                if not (isinstance(left, Instant) and isinstance(right, Instant)):
                    raise Untranslatable
                return FALSE if operator == "==" else UNKNOWN
            a, b = one.seconds, other.seconds
            return compare_numbers(operator, a, b, policy=scope.policy)
        case StateOf() | Fields(_, fields.ATTRIBUTE), Const() if not scope.policy:
            return FALSE if operator == "==" else UNKNOWN
        case ConditionalList(), () if operator == "==":
            return build.negate(truth(left))
        case (Mapping() | tuple(), _) if operator == "==" and is_constant(left):
            return Const(constant(left) == constant(right))
    return _compare_formulas(scope, operator, scalar(left), scalar(right))


def is_nothing(scope: Scope, value: Symbol, nothing: Nothing) -> Symbol:
    """Return whether a value is the given one of `none` and undefined."""
    if is_opaque(value) or (scope.policy and isinstance(value, StateOf)):
        raise Untranslatable
    if scope.policy and isinstance(value, Formula | Instant | Span):
        inner = value if isinstance(value, Formula) else value.seconds
        return build.negate(build.known(inner))
    if is_parsed(value) and nothing is NONE:
        return build.compare("==", as_text(value), Const("None"))
    return unless_failed(scope, value, Const(value in (nothing, Nothing.ABSENT)))


def _may_be_number(value: Formula) -> bool:
    return is_state(value) or kind_of(value) == "any"


def _compare_formulas(
    scope: Scope, operator: str, left: Formula, right: Formula
) -> Symbol:
    wanted = right.value if isinstance(right, Const) else None
    if is_parsed(left) and isinstance(wanted, str) and parsed(wanted) == wanted:
        left = as_text(left)
    if is_state(left) and isinstance(wanted, bool):
        word = "on" if wanted else "off"
        raise ConfigError(
            f"A state is text, never {str(wanted).lower()}: write '{word}'"
        )
    if operator == "==" and wanted in fields.NO_VALUE:
        left = _with_raw_state(left)
    if operator == "==" and isinstance(wanted, bool) and kind_of(left) == "test":
        return left if wanted else build.negate(left)
    if is_state(left) or is_state(right):
        other = right if is_state(left) else left
        if operator != "==" and (_may_be_number(other) or number(wanted) is not None):
            return compare_numbers(
                operator, as_number(left), as_number(right), policy=True
            )
        if operator == "==" and kind_of(other) == "any":
            is_number = build.known(build.apply("abs", other))
            numbers = build.compare("==", operand(left), operand(right))
            return build.if_else(is_number, numbers, build.compare("==", left, right))
    if "number" in (kind_of(left), kind_of(right)):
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


def _with_raw_state(value: Formula) -> Formula:
    """Return a value that reads the raw state, which shows `unavailable` at once."""
    match value:
        case Field(element, fields.STATE):
            return Field(element, fields.RAW_STATE)
        case Apply("lower" | "strip" as function, (inner,)):
            return build.apply(function, _with_raw_state(inner))
    return value


def _contains(scope: Scope, item: Symbol, collection: Symbol) -> Symbol:
    match collection:
        case Nothing.NONE:
            return UNKNOWN
        case Fields(owner, prefix):
            return build.known(owner.read(prefix + str(constant(item))))
        case PartialObject(known, _) if isinstance(item, Const) and item.value in known:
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
        item = _with_raw_state(item)
        if scope.policy and kind_of(item) == "text":
            options = tuple(option for option in options if option[1] is not NONE)
    if (
        isinstance(item, Formula)
        and kind_of(item) == "text"
        and len(words) == len(options) > 1
        and all(isinstance(word, str) for word in words)
        and not isinstance(collection, ConditionalList)
    ):
        return build.compare("in", item, Const(tuple(words)))
    found = build.any_of(
        build.all_of([test, compare(scope, "==", item, option)])
        for test, option in options
    )
    return unless_failed(scope, item, found)
