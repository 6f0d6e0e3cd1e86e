"""Turns three-valued tests into two-valued ones in negation normal form.

In a result, only quantifiers and atoms such as comparisons are negated. So each part
has a polarity: making it true makes the whole either truer or falser.
"""

from .build import all_of, any_of, default, negate
from .formula import FALSE, And, AtLeast, Formula, IfElse, Known, Not, Or


def certainly(test: Formula, outcome: bool = True) -> Formula:
    """Return the two-valued test that `test` is known and equals `outcome`."""
    match test:
        case Not(operand):
            return certainly(operand, not outcome)
        case And(operands) | Or(operands):
            connect = all_of if isinstance(test, And) == outcome else any_of
            return connect(certainly(operand, outcome) for operand in operands)
        case AtLeast(count, variable, over, body) if outcome:
            return AtLeast(count, variable, over, certainly(body))
        case AtLeast(count, variable, over, body):
            return Not(AtLeast(count, variable, over, possibly(body)))
        case IfElse(choice, then, otherwise):
            return any_of(
                all_of([certainly(choice, chosen), certainly(branch, outcome)])
                for chosen, branch in ((True, then), (False, otherwise))
            )
        case Known():
            return test if outcome else Not(test)
    return default(test if outcome else negate(test), FALSE)


def possibly(test: Formula, outcome: bool = True) -> Formula:
    """Return the two-valued test that `test` is unknown or equals `outcome`."""
    return _opposite(certainly(test, not outcome))


def _opposite(test: Formula) -> Formula:
    match test:
        case And(operands):
            return any_of(map(_opposite, operands))
        case Or(operands):
            return all_of(map(_opposite, operands))
    return negate(test)


def conjuncts(test: Formula) -> tuple[Formula, ...]:
    """Return tests that are all true exactly when `test` is."""
    return test.operands if isinstance(test, And) else (test,)
