"""Evaluates a formula for many bindings at once.

Logic, arithmetic and comparisons of numbers are array operations. Anything else is
evaluated in Python, once for each distinct combination of the values that it reads.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...logic.formula import (
    And,
    Apply,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Not,
    Or,
    Value,
    Var,
    free_variables,
    walk,
)
from ...logic.formula_kinds import kind_of
from ...logic.rewrite import rebuild
from ..codegen import Module
from .table import Coded, Floats, Ints, Mask, Table, distinct

#: Truth values in an order in which `and` is the least and `or` the greatest.
FALSE, UNKNOWN, TRUE = np.arange(3, dtype=np.int8)
type Truths = NDArray[np.int8]

#: Floats stand exactly for the whole numbers below this.
LARGEST_EXACT = 2.0**53
_ORDERS = {"<": np.less, "<=": np.less_equal, "==": np.equal}
_EXPONENTS = Const(2), Const(2.0), Const(0.5)
_ARITHMETIC: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda left, right: np.where(right != 0, left / right, np.nan),
    "min": np.minimum,
    "max": np.maximum,
}


class ColumnEvaluator:
    """An evaluator of formulas that read only the fields of their variables."""

    def __init__(self, table: Table, rows: Mapping[str, Ints]) -> None:
        """`rows` has, for each variable, its row of the table in each binding."""
        self._table, self._rows = table, rows
        self._size = len(next(iter(rows.values())))
        self._numbers: dict[Formula, Floats] = {}

    def __len__(self) -> int:
        return self._size

    def is_true(self, test: Formula) -> Mask:
        """Return where a test is known to be true."""
        return np.equal(self.truths(test), TRUE)

    def truths(self, node: Formula) -> Truths:
        """Return where a test is `FALSE`, `UNKNOWN` and `TRUE`."""
        match node:
            case Not(operand):
                return TRUE - self.truths(operand)
            case And(operands):
                return reduce(np.minimum, map(self.truths, operands))
            case Or(operands):
                return reduce(np.maximum, map(self.truths, operands))
            case Known(operand):
                return TRUE * self.is_known(operand)
            case IfElse(test, then, otherwise):
                branches = self.truths(otherwise), UNKNOWN, self.truths(then)
                return _chosen(self.truths(test), *branches)
            case Compare(relation, left, right) if self._compares_numbers(node):
                first, second = self.numbers(left), self.numbers(right)
                is_unknown = np.isnan(first) | np.isnan(second)
                return TRUE * _ORDERS[relation](first, second) + is_unknown  # type: ignore[no-any-return]
        return self._values(node).map(_truth, np.int8)

    def is_known(self, node: Formula) -> Mask:
        """Return where a formula has a value."""
        if kind_of(node) == "test":
            return np.not_equal(self.truths(node), UNKNOWN)
        if self.is_numeric(node):
            return ~np.isnan(self.numbers(node))
        return self.coded(node).map(lambda value: value is not None, bool)

    def is_numeric(self, node: Formula) -> bool:
        """Return whether a formula is a number wherever it is known."""
        match node:
            case Field(Var(name), field) if kind_of(node) == "any":
                rest = self._rows[name][np.isnan(self.numbers(node))]
                return all(v is None for v in self._table.coded(field, rest).values)
        return kind_of(node) == "number"

    def numbers(self, node: Formula) -> Floats:
        """Return a formula's values, with NaN for those that are not numbers."""
        if node not in self._numbers:
            with np.errstate(all="ignore"):
                self._numbers[node] = self._calculate(node)
        return self._numbers[node]

    def coded(self, node: Formula) -> Coded:
        """Return a formula's values."""
        if isinstance(node, Not | And | Or | Known | Compare):
            return Coded([False, None, True], self.truths(node).astype(np.int64))
        return self._values(node)

    def _values(self, node: Formula) -> Coded:
        match node:
            case Const(value):
                return Coded([value], np.zeros(self._size, np.int64))
            case Var(name):
                return self._table.ids(self._rows[name])
            case Field(Var(name), field):
                return self._table.coded(field, self._rows[name])
        leaves, function = _function_of_leaves(node)
        first, *others = columns = [self.coded(each).merged() for each in leaves]
        if not others:
            return Coded([*map(function, first.values)], first.codes)
        rows, codes = distinct(column.codes for column in columns)
        inputs = (map(c.values.__getitem__, c.codes[rows].tolist()) for c in columns)
        return Coded([*map(function, *inputs)], codes)

    def _compares_numbers(self, node: Compare) -> bool:
        # A number has no order with anything else, but it is unequal to it.
        sides = map(self.is_numeric, node.children)
        is_exact = not any(map(_is_huge, node.children))
        needed = all if node.relation == "==" else any
        return node.relation in _ORDERS and is_exact and needed(sides)

    def _calculate(self, node: Formula) -> Floats:
        match node:
            case Field(Var(name), field):
                return self._table.numbers(field, self._rows[name])
            case Apply("number", (Field(Var(name), field),)):
                return self._table.numbers(field, self._rows[name], parsed=True)
            case Apply("number", (operand,)) if kind_of(operand) == "number":
                values = self.numbers(operand)
                return np.where(np.isfinite(values), values, np.nan)
            case Apply("abs", (operand,)):
                return np.abs(self.numbers(operand))
            case Apply("**", (base, Const(2))):
                return np.square(self.numbers(base))
            case Apply("**", (base, Const(0.5))):
                return np.sqrt(self.numbers(base))
            case Apply(name, (_, _, *more) as operands) if (
                name in _ARITHMETIC
                and (not more or name in ("min", "max"))
                and not any(map(_is_huge, operands))
            ):
                return reduce(_ARITHMETIC[name], map(self.numbers, operands))
            case IfElse(test, then, otherwise):
                branches = self.numbers(otherwise), np.nan, self.numbers(then)
                return _chosen(self.truths(test), *branches)
        return self.coded(node).numbers()


def is_quick_on_pairs(test: Formula) -> bool:
    """Return whether all that a test calculates from several variables is on arrays."""
    return all(
        node.function in (*_ARITHMETIC, "abs", "number")
        or (node.function == "**" and node.arguments[1] in _EXPONENTS)
        for node in walk(test)
        if isinstance(node, Apply) and len(free_variables(node)) > 1
    )


def _truth(value: Value) -> np.int8:
    return UNKNOWN if value is None else TRUE if value else FALSE


def _chosen(test: Truths, false: Any, unknown: Any, true: Any) -> NDArray[Any]:
    return np.where(test == TRUE, true, np.where(test == FALSE, false, unknown))


def _is_huge(node: Formula) -> bool:
    match node:
        case Const(int() as value):
            return abs(value) >= LARGEST_EXACT
    return False


@lru_cache(maxsize=4096)
def _function_of_leaves(node: Formula) -> tuple[list[Formula], Callable[..., Value]]:
    """Return the parts that a formula is evaluated from, and it as a function of those.

    They are its fields, or if it has several variables, what it makes of each.
    """
    leaves: dict[Formula, Var] = {}
    has_several = len(free_variables(node)) > 1

    def abstract(part: Formula) -> Formula:
        if isinstance(part, Field | Var) or (
            has_several and len(free_variables(part)) == 1
        ):
            return leaves.setdefault(part, Var(str(len(leaves))))
        return rebuild(part, [*map(abstract, part.children)])

    module = Module()
    expression = module.value(abstract(node))
    parameters = [module.variable(each.name) for each in leaves.values()]
    function = module.define(parameters or ["_"], f"return {expression}")
    return [*leaves] or [Const(None)], function
