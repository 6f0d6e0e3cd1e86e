"""A solver's answer: a value for every unknown."""

from collections.abc import Iterable, Mapping

from ...logic.formula import And, Const, Formula, IfElse, Or, Value
from ...logic.rewrite import rebuild
from ..iteration import reachable
from .candidates import is_reading


class Model:
    """An assignment of values to unknowns that makes some formulas true."""

    def __init__(self, values: Mapping[Formula, Value], *, certain: bool) -> None:
        self.unknowns = values
        self._values = dict(values)
        #: Whether they are true whatever their opaque parts come to.
        self.certain = certain

    def value(self, formula: Formula) -> Value:
        """Return a formula's value. A reading that was not assigned is unknown."""
        if isinstance(formula, Const):
            return formula.value
        if formula not in self._values:
            result: Formula = Const(None)
            if not is_reading(formula):
                parts = [Const(self.value(child)) for child in formula.children]
                result = rebuild(formula, parts)
            assert isinstance(result, Const)
            self._values[formula] = result.value
        return self._values[formula]

    def reasons(self, formulas: Iterable[Formula]) -> list[Formula]:
        """Return readings that are enough to determine the values of some formulas."""
        nodes = reachable(formulas, self._grounds)
        return [node for node in nodes if is_reading(node) and node in self.unknowns]

    def _grounds(self, node: Formula) -> tuple[Formula, ...]:
        match node:
            case And(operands) | Or(operands):
                decisive = isinstance(node, Or)
                found = [each for each in operands if self.value(each) is decisive]
                return tuple(found[:1]) or operands
            case IfElse(test, then, otherwise):
                return test, then if self.value(test) else otherwise
        return () if is_reading(node) else node.children
