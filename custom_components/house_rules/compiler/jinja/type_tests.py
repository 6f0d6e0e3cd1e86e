"""Jinja's tests of a value's type, such as `is number` and `is defined`."""

from functools import partial

from ...logic import build
from ...logic.formula import FALSE, Const, Formula
from ...logic.formula_kinds import Kind
from .comparisons import compare, is_nothing
from .operators import unless_failed
from .scalar_functions import Function
from .scope import Scope
from .symbols import (
    NONE,
    UNDEFINED,
    ConditionalList,
    Fields,
    Instant,
    Nothing,
    Symbol,
    Untranslatable,
    scalar,
)
from .value_kinds import kind_of


def _of_kind(*kinds: Kind | type) -> Function:
    """Return the test that a value has one of these formula kinds or symbol types."""

    def test(scope: Scope, value: Symbol) -> Symbol:
        if isinstance(value, Instant) and value.kind == "date":
            return FALSE
        if isinstance(value, tuple | dict | Fields | ConditionalList | Instant):
            return Const(type(value) in kinds)
        if isinstance(value, Nothing):
            # What is undefined has a length, of 0, and can be iterated over.
            return Const(value is UNDEFINED and Nothing in kinds)
        if not isinstance(value, Formula) or kind_of(value) == "any":
            raise Untranslatable
        if scope.policy and kind_of(value) in kinds:
            return build.known(value)
        return unless_failed(scope, value, Const(kind_of(value) in kinds))

    return test


def _is_exactly(wanted: bool, scope: Scope, value: Symbol) -> Symbol:
    if isinstance(value, Formula) and kind_of(value) in ("test", "any"):
        return compare(scope, "==", value, Const(wanted))
    return unless_failed(scope, value, FALSE)


def _is_defined(scope: Scope, value: Symbol) -> Symbol:
    return build.negate(scalar(is_nothing(scope, value, UNDEFINED)))


_SIZED = _of_kind("text", "list", tuple, dict, Fields, ConditionalList, Nothing)

TESTS: dict[str, Function] = {
    "none": lambda scope, value: is_nothing(scope, value, NONE),
    "undefined": lambda scope, value: is_nothing(scope, value, UNDEFINED),
    "defined": _is_defined,
    "true": partial(_is_exactly, True),
    "false": partial(_is_exactly, False),
    "boolean": _of_kind("test"),
    "number": _of_kind("number", "test"),
    "string": _of_kind("text"),
    "string_like": _of_kind("text"),
    "mapping": _of_kind(dict, Fields),
    "list": _of_kind("list", tuple, ConditionalList),
    "sequence": _SIZED,
    "iterable": _SIZED,
    "datetime": _of_kind(Instant),
}
