"""Symbols: the values that expressions have while a template is being translated.

Every formula is a symbol. The others are what Jinja has and formulas lack: lists,
mappings, state objects, datetimes, and a `none` that is not an error.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from math import prod
from typing import Any, Literal

from ...analysis.rules import REVISION, pin, unpinned
from ...logic import build
from ...logic.formula import (
    FALSE,
    TRUE,
    UNKNOWN,
    And,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Opaque,
    Or,
    Value,
)
from .value_kinds import can_fail, is_strict_in, kind_of

#: The most alternatives that one value may have.
MAX_CASES = 128
#: The most items, or characters, that one value may hold.
MAX_SIZE = 4000


class Untranslatable(Exception):
    """The error raised when something has no formula, and so must be left opaque."""


class Nothing(Enum):
    """Jinja's two empty values, `none` and undefined. Neither is an error."""

    NONE = "none"
    UNDEFINED = "undefined"
    #: Counts as both, since a field that is null cannot be told from a missing one.
    ABSENT = "absent"


ZERO = Const(0)
EMPTY = Const("")
NONE = Nothing.NONE
UNDEFINED = Nothing.UNDEFINED


@dataclass(frozen=True, slots=True)
class ConditionalSymbol:
    """The symbol for `then if test else otherwise`.

    Operations apply to each side separately, so that constants stay constants.
    """

    test: Formula
    then: Symbol
    otherwise: Symbol
    cases: int = field(compare=False)


@dataclass(frozen=True, slots=True)
class StateOf:
    """An entity's state object, as it is now or as it was at a named moment."""

    entity: Formula
    moment: str | None = None

    def read(self, name: str) -> Formula:
        """Return one of its fields."""
        reading = Field(self.entity, name)
        return pin(self.moment, reading) if self.moment else reading


@dataclass(frozen=True, slots=True)
class Element:
    """A policy's bound variable, which stands for an entity or an area."""

    id: Formula
    is_area: bool


@dataclass(frozen=True, slots=True)
class Fields:
    """A mapping with unknown keys: an entity's attributes, or an event's data."""

    owner: StateOf
    #: What comes before a key in the name of its field.
    prefix: str


@dataclass(frozen=True, slots=True)
class PartialObject:
    """An object, such as `trigger` or `loop`, of which only some keys are modelled."""

    known: Mapping[str, Symbol]
    #: Stands for the whole object, and tells it from others.
    rest: Formula


@dataclass(frozen=True, slots=True)
class States:
    """Home Assistant's `states` object, or `states.DOMAIN`."""

    domain: str | None = None


@dataclass(frozen=True, slots=True)
class Instant:
    """A datetime, as a formula for its timestamp. A date has that of its start."""

    seconds: Formula
    local: bool = False
    #: Python neither orders nor subtracts two of different kinds.
    kind: Literal["aware", "naive", "date"] = "aware"


@dataclass(frozen=True, slots=True)
class Span:
    """A timedelta, as a formula for its seconds."""

    seconds: Formula


@dataclass(frozen=True, slots=True)
class ClockText:
    """The text of `now().strftime(format)`, for a format that sorts in time order."""

    format: str


@dataclass(frozen=True, slots=True)
class ConditionalList:
    """A list that holds each item only if its test is true."""

    items: tuple[tuple[Formula, Symbol], ...]


@dataclass(frozen=True, slots=True)
class Groups:
    """The result of `groupby`: the items of a list, and the key of each."""

    items: ConditionalList
    keys: tuple[Symbol, ...]


@dataclass(frozen=True, slots=True)
class Output:
    """The pieces that a block of a template has written, in order."""

    pieces: tuple[Symbol, ...]


type Symbol = (
    Formula
    | Nothing
    | ConditionalSymbol
    | StateOf
    | Element
    | Fields
    | PartialObject
    | States
    | Instant
    | Span
    | ClockText
    | ConditionalList
    | Groups
    | Output
    | tuple[Symbol, ...]
    | Mapping[Any, Symbol]
)


def cases(symbol: Symbol) -> int:
    """Return how many alternatives a symbol has."""
    return symbol.cases if isinstance(symbol, ConditionalSymbol) else 1


def leaves(symbol: Symbol) -> list[Symbol]:
    """Return the alternatives that a symbol has."""
    if isinstance(symbol, ConditionalSymbol):
        return [*leaves(symbol.then), *leaves(symbol.otherwise)]
    return [symbol]


def size(symbol: Symbol) -> int:
    """Return a symbol's rough size, to compare with `MAX_SIZE`."""
    match symbol:
        case Const(str(text)):
            return 1 + len(text) // 8
        case Const(int(whole)):
            return 1 + whole.bit_length() ** 2 // 100
        case ConditionalSymbol(_, then, otherwise):
            return size(then) + size(otherwise)
        case tuple():
            return 1 + sum(map(size, symbol))
        case Mapping():
            return 1 + sum(map(size, symbol.values()))
        case ConditionalList(items):
            return 1 + sum(size(item) for _, item in items)
    return 1


def branch(test: Formula, then: Formula, otherwise: Formula) -> Formula:
    """Return `then if test else otherwise` of tests, as `and` or `or` if possible."""
    if not can_fail(test):
        if then is TRUE or otherwise is TRUE:
            chosen = (test, otherwise) if then is TRUE else (build.negate(test), then)
            return build.any_of(chosen)
        if then is FALSE or otherwise is FALSE:
            chosen = (build.negate(test), otherwise) if then is FALSE else (test, then)
            return build.all_of(chosen)
    return build.if_else(test, then, otherwise)


def passes(test: Formula) -> Formula:
    """Return a formula that is true if a test is, and false if that raises an error."""
    match test:
        case _ if not can_fail(test):
            return test
        case And(operands):
            return build.all_of(map(passes, operands))
        case Or(operands):
            return build.any_of(map(passes, operands))
        case Compare(_, left, right) if kind_of(left) == kind_of(right) != "any":
            fallible = filter(can_fail, (left, right))
            return build.all_of([*map(build.known, fallible), test])
    return build.definitely(test)


def choose(test: Formula, then: Symbol, otherwise: Symbol) -> Symbol:
    """Return `then if test else otherwise`."""
    if isinstance(test, Const):
        return UNKNOWN if test is UNKNOWN else then if test.value else otherwise
    if isinstance(then, ConditionalSymbol) and then.test is test:
        then = then.then
    if isinstance(otherwise, ConditionalSymbol) and otherwise.test is test:
        otherwise = otherwise.otherwise
    if then == otherwise and not can_fail(test):
        return then
    if isinstance(then, Formula) and isinstance(otherwise, Formula):
        guarded = otherwise is UNKNOWN and isinstance(test, Known) and test.operand
        if guarded and can_fail(then) and is_strict_in(then, guarded):
            return then
        if kind_of(IfElse(test, then, otherwise)) == "test":
            return branch(test, then, otherwise)
    count = cases(then) + cases(otherwise)
    if count > MAX_CASES:
        raise Untranslatable
    return ConditionalSymbol(test, then, otherwise, count)


def map_cases(operation: Callable[..., Symbol], *operands: Symbol) -> Symbol:
    """Apply an operation to every combination of its operands' alternatives."""
    choices = [operand for operand in operands if type(operand) is ConditionalSymbol]
    if not choices:
        return UNKNOWN if UNKNOWN in operands else operation(*operands)
    if prod(choice.cases for choice in choices) > MAX_CASES * 4:
        raise Untranslatable
    test = choices[0].test

    def given(outcome: bool) -> Symbol:
        decided = (
            (o.then if outcome else o.otherwise)
            if isinstance(o, ConditionalSymbol) and o.test is test
            else o
            for o in operands
        )
        return map_cases(operation, *decided)

    return choose(test, given(True), given(False))


def optional(value: Formula, absent: Symbol = NONE) -> Symbol:
    """Return a value that is `absent`, and not an error, when it is unknown."""
    return choose(build.known(value), value, absent)


def lift(value: Any) -> Symbol:
    """Return the symbol for plain data, or for data with formulas in it."""
    match value:
        case Const(str() | int() | float()):
            return value
        case None:
            return NONE
        case str():
            return Const(str(value))  # Not the subclasses that YAML is loaded as.
        case Const(constant):
            return lift(constant)
        case bool():
            return Const(value)
        case int() | float():
            return Const(int(value) if isinstance(value, int) else float(value))
        case list() | tuple():
            return tuple(map(lift, value))
        case Formula():
            return _lift_formula(value)
        case Mapping():
            return {key: lift(item) for key, item in value.items()}
    if type(value).__module__ == __name__:
        symbol: Symbol = value
        return symbol
    return Const(str(value))


def _lift_formula(formula: Formula) -> Symbol:
    if isinstance(formula, IfElse):
        try:
            guarded = formula.test is Known(formula.then)
            then = formula.then if guarded else lift(formula.then)
            return choose(formula.test, then, lift(formula.otherwise))
        except Untranslatable:
            return formula
    is_optional = isinstance(unpinned(formula), Field) and kind_of(formula) == "any"
    return optional(formula) if is_optional else formula


def constant(symbol: Symbol) -> Any:
    """Return the plain data that a symbol stands for. It must be a constant."""
    match symbol:
        case Const(value) if symbol is not UNKNOWN:
            return value
        case Nothing.NONE:
            return None
        case tuple():
            return [constant(item) for item in symbol]
        case Mapping():
            return {key: constant(item) for key, item in symbol.items()}
    raise Untranslatable


def is_constant(symbol: Symbol) -> bool:
    """Return whether a symbol is plain data."""
    try:
        constant(symbol)
    except Untranslatable:
        return False
    return True


def scalar(symbol: Symbol) -> Formula:
    """Return the formula for a symbol that has one. `none` becomes unknown."""
    match symbol:
        case Formula():
            return symbol
        case Nothing():
            return UNKNOWN
        case ConditionalSymbol(Known(guarded), then, Nothing()) if then is guarded:
            return guarded
        case ConditionalSymbol(test, then, otherwise):
            return build.if_else(test, scalar(then), scalar(otherwise))
        case Element(element, _):
            return element
        case tuple():
            items = [*map(scalar, symbol)]
            values: list[Value] = [i.value for i in items if isinstance(i, Const)]
            if len(values) == len(items):
                return Const(tuple(values))
            return build.apply("list", *items)
    raise Untranslatable


def lower(symbol: Symbol) -> Formula:
    """Return the formula for a symbol, opaque wherever it has none."""
    try:
        return scalar(symbol)
    except Untranslatable:
        pass
    parts: tuple[Symbol, ...]
    match symbol:
        case ConditionalSymbol(test, then, otherwise):
            return build.if_else(test, lower(then), lower(otherwise))
        case PartialObject(_, rest):
            return rest
        case tuple():
            label, parts = "list", symbol
        case Mapping():
            label, parts = f"mapping of {[*symbol]}", (*symbol.values(),)
        case ConditionalList(items):
            label, parts = "selection", tuple(part for pair in items for part in pair)
        case Instant(seconds) | Span(seconds):
            return seconds
        case StateOf():
            label, parts = "state object", (symbol.read(REVISION),)
        case Fields(owner, prefix):
            label, parts = prefix, (owner.read(REVISION),)
        case _:
            label, parts = repr(symbol), ()
    names = tuple(f"v{index}" for index in range(len(parts)))
    return Opaque("value", f"{{# {label} #}}", names, tuple(map(lower, parts)))
