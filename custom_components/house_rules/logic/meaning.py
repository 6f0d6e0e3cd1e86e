"""The reference evaluator, which defines what a formula means.

The faster evaluators are tested against it.
"""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, Protocol

from .formula import (
    And,
    Apply,
    AtLeast,
    Clock,
    ClockUnit,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Not,
    Opaque,
    Or,
    Sum,
    Temporal,
    Value,
    Var,
)
from .functions import FUNCTIONS, RELATIONS, call, number

type Binding = Mapping[str, str]
"""Variables, each with the id of its element."""


class World(Protocol):
    """The source of everything that a formula can read, at one moment."""

    def field(self, element: str, name: str) -> Value:
        """Return a field of an element."""

    def members(self, over: Hashable) -> Collection[str]:
        """Return the ids of a set's elements."""

    def clock(self, unit: ClockUnit) -> Value:
        """Read the clock."""

    def recall(self, node: Temporal | Opaque, binding: Binding) -> Value:
        """Return the value of a node that the fields do not give."""


def evaluate(formula: Formula, world: World, binding: Binding) -> Value:
    """Return a formula's value, or None if it is unknown."""

    def value(node: Formula) -> Value:
        return evaluate(node, world, binding)

    def each(variable: str, over: Hashable, body: Formula) -> list[Value]:
        members = world.members(over)
        return [evaluate(body, world, {**binding, variable: m}) for m in members]

    match formula:
        case Const(constant):
            return constant
        case Var(name):
            return binding[name]
        case Field(element, name):
            return world.field(str(value(element)), name)
        case Clock(unit):
            return world.clock(unit)
        case Apply(function, arguments):
            return call(FUNCTIONS[function], *map(value, arguments))
        case Compare(relation, left, right):
            return call(RELATIONS[relation], value(left), value(right))
        case Known(operand):
            return value(operand) is not None
        case IfElse(test, then, otherwise):
            outcome = value(test)
            return None if outcome is None else value(then if outcome else otherwise)
        case Not(operand):
            outcome = value(operand)
            return None if outcome is None else not outcome
        case And(operands):
            return reaches(len(operands), map(value, operands))
        case Or(operands):
            return reaches(1, map(value, operands))
        case AtLeast(count, variable, over, body):
            return reaches(count, each(variable, over, body))
        case Sum(variable, over, body):
            return total(each(variable, over, body))
    assert isinstance(formula, Temporal | Opaque)
    return world.recall(formula, binding)


def reaches(count: int, outcomes: Iterable[Value]) -> bool | None:
    """Return whether `count` outcomes are true; None if the unknown ones decide."""
    true = unknown = 0
    for outcome in outcomes:
        if outcome is None:
            unknown += 1
        elif outcome:
            true += 1
    if true >= count:
        return True
    return None if true + unknown >= count else False


def total(values: Collection[Any]) -> Value:
    """Return the exact sum, whatever the order; None if any is not a number."""
    try:
        return number(math.fsum(values))
    except (TypeError, ValueError, OverflowError):  # text may still spell a number
        return call(lambda *numbers: math.fsum(numbers), *map(number, values))
