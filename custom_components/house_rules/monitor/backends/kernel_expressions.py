"""Writes a plan's tests as arithmetic on cells, in any of the kernels' languages."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import reduce

from ...logic.build import known
from ...logic.formula import (
    And,
    Apply,
    AtLeast,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Not,
    Or,
    Sum,
)
from ...logic.formula_kinds import kind_of
from ..plan import Plan
from .kernel_layout import Cell, Layout, Role, Unsupported, searches

# NaN fails every comparison, so "known and false" is the opposite relation.
_OPPOSITES = {"<": ">=", "<=": ">"}
_SQUARE, _ROOT = (Const(2), Const(2.0)), Const(0.5)


class Expressions(ABC):
    """A generator of kernel expressions. No user's text ever enters the source."""

    #: The target language's format string for each operation.
    syntax: Mapping[str, str]

    def __init__(self, plan: Plan) -> None:
        """Raise `Unsupported` if the plan cannot be run on numbers."""
        self.plan = plan
        self.layout = Layout(plan)
        self.searches, self.leftovers = searches(plan, self._supports)

    @abstractmethod
    def read(self, cell: Cell) -> str:
        """Return a cell's value for the present row of its context."""

    @abstractmethod
    def count(self, node: AtLeast, test: str) -> str:
        """Return whether enough rows of a quantifier's context pass a test."""

    @abstractmethod
    def total(self, node: Sum, term: str) -> str:
        """Return the sum of a term over a quantifier's context."""

    def emit(self, word: str, *operands: str) -> str:
        """Return the source of an operation on some operands."""
        return self.syntax[word].format(*operands)

    def constant(self, value: float) -> str:
        """Return the name of a constant."""
        return f"k{self.layout.constant(value)}"

    def all_of(self, tests: list[str]) -> str:
        """Return the conjunction of some tests."""
        return self._fold("and", tests or [self.emit("true")])

    def test(self, node: Formula, outcome: bool = True) -> str:
        """Return an expression for whether a test is known and equals `outcome`."""
        match node:
            case Const(value):
                certain = value is not None and bool(value) == outcome
                return self._unless(not certain, self.emit("true"))
            case Field():
                return f"({self._column('truth', node)} == {int(outcome)})"
            case Not(operand):
                return self.test(operand, not outcome)
            case And(operands) | Or(operands):
                word = "and" if isinstance(node, And) == outcome else "or"
                return self._fold(word, [self.test(part, outcome) for part in operands])
            case Known(operand):
                return self._unless(not outcome, self._known(operand))
            case IfElse(choice, then, Const(False)) if choice is known(then):
                return self._unless(not outcome, self.test(then))
            case IfElse(choice, then, otherwise):
                either = [
                    self.all_of([self.test(choice, chosen), self.test(branch, outcome)])
                    for chosen, branch in ((True, then), (False, otherwise))
                ]
                return self._fold("or", either)
            case AtLeast(body=body):
                passes = self._unless(not outcome, self.test(body, outcome))
                return self._unless(not outcome, self.count(node, passes))
            case Compare():
                return self._comparison(node, outcome)
        raise Unsupported

    def number(self, node: Formula) -> str:
        """Return an expression for a value, which is NaN unless that is a number."""
        match node:
            case Const(int() | float() as value):
                return self.constant(value)
            case Const():
                return self.emit("nan")
            case Field():
                return self._column("number", node)
            case IfElse(choice, then, otherwise):
                true, false = self.test(choice), self.test(choice, False)
                rest = self.emit("if", false, self.number(otherwise), self.emit("nan"))
                return self.emit("if", true, self.number(then), rest)
            case Sum(body=body) if self.plan.is_numeric(body):
                return self.total(node, self.number(body))
            case Apply():
                return self._application(node)
        raise Unsupported

    def _application(self, node: Apply) -> str:
        match node.function, node.arguments:
            case "number", (operand,) if self.plan.is_numeric(operand):
                return self.emit("finite", self.number(operand))
            case "**", (base, exponent) if exponent in (*_SQUARE, _ROOT):
                word = "root" if exponent is _ROOT else "square"
                return self.emit(word, self.number(base))
            case "abs", (operand,):
                return self.emit("abs", self.number(operand))
            case "+" | "-" | "*" as sign, (left, right):
                return f"({self.number(left)} {sign} {self.number(right)})"
            case "/" | "min" | "max" as word, (_, _, *_):
                return self._fold(word, [*map(self.number, node.arguments)])
        raise Unsupported

    def _comparison(self, node: Compare, outcome: bool) -> str:
        sides = node.children
        numeric = [*map(self.plan.is_numeric, sides)]
        if node.relation in _OPPOSITES and any(numeric):
            left, right = map(self.number, sides)
            relation = node.relation if outcome else _OPPOSITES[node.relation]
            return f"({left} {relation} {right})"
        match node:
            case Compare("==", Field() as first, Field() as second):
                left, right = self._column("code", first), self._column("code", second)
            case Compare("==") if all(numeric):
                left, right = map(self.number, sides)
            case _:
                raise Unsupported
        if outcome:
            return f"({left} == {right})"
        return self.emit("or", f"({left} < {right})", f"({left} > {right})")

    def _known(self, node: Formula) -> str:
        if isinstance(node, Field):
            value = self._column("truth", node)
        elif self.plan.is_numeric(node):
            value = self.number(node)
        elif kind_of(self.plan.unfold(node)) == "test":
            return self.emit("or", self.test(node), self.test(node, False))
        else:
            raise Unsupported
        return f"({value} == {value})"

    def _column(self, role: Role, column: Field) -> str:
        return self.read(self.layout.cell(role, column))

    def _fold(self, word: str, operands: list[str]) -> str:
        return reduce(lambda left, right: self.emit(word, left, right), operands)

    def _unless(self, negated: bool, test: str) -> str:
        return self.emit("not", test) if negated else test

    def _supports(self, test: Formula) -> bool:
        try:
            self.test(test)
        except Unsupported:
            return False
        return True
