"""Builds formulas, folding constants as it goes.

Every simplification here keeps the three-valued meaning, so `x or not x` stays.
"""

from collections.abc import Hashable, Iterable
from functools import lru_cache

from .formula import (
    FALSE,
    RUNNING_CLOCKS,
    TRUE,
    UNKNOWN,
    And,
    Apply,
    AtLeast,
    Compare,
    Const,
    Formula,
    Held,
    IfElse,
    Known,
    Not,
    Or,
    Relation,
)
from .functions import FUNCTIONS, RELATIONS, call

# Each of Python's comparisons as (relation, sides swapped, negated).
_COMPARISONS: dict[str, tuple[Relation, bool, bool]] = {
    "==": ("==", False, False),
    "!=": ("==", False, True),
    "<": ("<", False, False),
    "<=": ("<=", False, False),
    ">": ("<", True, False),
    ">=": ("<=", True, False),
    "in": ("in", False, False),
    "not in": ("in", False, True),
}


def negate(formula: Formula) -> Formula:
    """Return the opposite of a test."""
    if type(formula) is Const:
        return UNKNOWN if formula.value is None else FALSE if formula.value else TRUE
    return formula.operand if type(formula) is Not else Not(formula)


def all_of(formulas: Iterable[Formula]) -> Formula:
    """Return the conjunction of some tests."""
    return _connect(And, formulas, neutral=TRUE, decisive=FALSE)


def any_of(formulas: Iterable[Formula]) -> Formula:
    """Return the disjunction of some tests."""
    return _connect(Or, formulas, neutral=FALSE, decisive=TRUE)


def _connect(
    connective: type[And | Or],
    formulas: Iterable[Formula],
    neutral: Formula,
    decisive: Formula,
) -> Formula:
    operands: dict[Formula, None] = {}
    for formula in formulas:
        if type(formula) is connective:
            for operand in formula.operands:
                operands[operand] = None
        else:
            operands[formula] = None
    if decisive in operands:
        return decisive
    operands.pop(neutral, None)
    if len(operands) > 1:
        return connective(tuple(operands))
    return next(iter(operands), neutral)


def implies(premise: Formula, conclusion: Formula) -> Formula:
    """Return "if `premise` then `conclusion`"."""
    return any_of([negate(premise), conclusion])


@lru_cache(maxsize=1 << 12)
def compare(operator: str, left: Formula, right: Formula) -> Formula:
    """Return `left operator right`, for any of Python's comparison operators.

    An equality has its constant on the right. A running clock is past an instant as
    soon as it reaches it, so for one, `>` means `>=` and `<=` means `<`.
    """
    relation, swapped, negated = _COMPARISONS[operator]
    if swapped or (relation == "==" and isinstance(left, Const)):
        left, right = right, left
    if relation in ("<", "<=") and (left in RUNNING_CLOCKS) != (
        right in RUNNING_CLOCKS
    ):
        relation = "<" if left in RUNNING_CLOCKS else "<="
    result: Formula
    if UNKNOWN in (left, right):
        result = UNKNOWN
    elif isinstance(left, Const) and isinstance(right, Const):
        result = Const(call(RELATIONS[relation], left.value, right.value))
    else:
        result = Compare(relation, left, right)
    return negate(result) if negated else result


def apply(function: str, *arguments: Formula) -> Formula:
    """Return a call of one of `FUNCTIONS`."""
    if UNKNOWN in arguments:
        return UNKNOWN
    values = [argument.value for argument in arguments if isinstance(argument, Const)]
    if len(values) == len(arguments):
        return Const(call(FUNCTIONS[function], *values))
    return Apply(function, arguments)


def known(formula: Formula) -> Formula:
    """Return the test that a formula has a value."""
    if type(formula) is Const:
        return FALSE if formula.value is None else TRUE
    if type(formula) is Not:
        return known(formula.operand)
    return TRUE if type(formula) is Known else Known(formula)


def definitely(formula: Formula) -> Formula:
    """Return the two-valued test that a test is true."""
    return all_of([known(formula), formula])


def if_else(test: Formula, then: Formula, otherwise: Formula) -> Formula:
    """Return `then if test else otherwise`."""
    if isinstance(test, Const):
        return UNKNOWN if test is UNKNOWN else then if test.value else otherwise
    if then is TRUE and otherwise is FALSE:
        return test
    if then is FALSE and otherwise is TRUE:
        return negate(test)
    return IfElse(test, then, otherwise)


def default(formula: Formula, fallback: Formula) -> Formula:
    """Return a formula's value, or `fallback` where that is unknown."""
    return if_else(known(formula), formula, fallback)


def at_least(count: int, variable: str, over: Hashable, body: Formula) -> Formula:
    """Return the test that `body` holds for `count` members of a set, or more."""
    return AtLeast(count, variable, over, body) if count > 0 else TRUE


def at_most(count: int, variable: str, over: Hashable, body: Formula) -> Formula:
    """Return the test that `body` holds for no more than `count` members."""
    return negate(at_least(count + 1, variable, over, body))


def exists(variable: str, over: Hashable, body: Formula) -> Formula:
    """Return the test that `body` holds for some member of a set."""
    return at_least(1, variable, over, body)


def forall(variable: str, over: Hashable, body: Formula) -> Formula:
    """Return the test that `body` holds for every member of a set."""
    return at_most(0, variable, over, negate(body))


def held(body: Formula, seconds: float) -> Formula:
    """Return the test that `body` was true throughout the last `seconds`."""
    if seconds <= 0:
        return body
    # One window for each conjunct avoids keeping a history for pairs of elements.
    match body:
        case And(operands):
            return all_of(held(operand, seconds) for operand in operands)
        case Not(Or(operands)):
            return all_of(held(negate(operand), seconds) for operand in operands)
    return Held(body, float(seconds))


def was(body: Formula, seconds: float) -> Formula:
    """Return the test that `body` was true at some moment of the last `seconds`."""
    return negate(held(negate(body), seconds))
