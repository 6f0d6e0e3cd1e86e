"""Splits a test into parts about one element each, and a test that joins them.

The parts about one element are evaluated when that element changes, and kept as a row
in a *context*. Checkers see only rows, and only when one changes.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field

from ..logic.build import all_of, any_of, compare, known, negate
from ..logic.formula import (
    TRUE,
    And,
    Apply,
    AtLeast,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Not,
    Opaque,
    Or,
    Sum,
    Value,
    Var,
    contains,
    free_variables,
)
from ..logic.formula_kinds import kind_of
from ..logic.polarity import certainly, conjuncts, possibly
from ..logic.policy import Policy
from ..logic.rewrite import rebuild, rewriter
from .lookups import HOME, Variables

type Row = tuple[Value, ...]
"""An element's id, and then its value in each column."""

#: A part's polarity: making it true makes the whole truer, or falser, or either.
FOR, AGAINST, EITHER = 1, -1, 0


@dataclass(eq=False, slots=True)
class Context:
    """The members of a set that pass a guard, such as the windows that are open."""

    number: int
    #: The variable of `guard` and `columns`, or `HOME` for the parts that have none.
    variable: str
    over: Hashable
    polarity: int
    #: The contexts whose variables are bound around this one's.
    outer: tuple[Context, ...] = ()
    guard: Formula = TRUE
    #: Each column's formula and polarity.
    columns: dict[Formula, int] = field(default_factory=dict)
    #: The formulas that `guard` makes sure are known.
    known: set[Formula] = field(default_factory=set)
    #: Tests on rows that a row of this context must pass to affect the result.
    joins: list[Formula] = field(default_factory=list)
    #: Whether a lookup can change the result even though the row stays the same.
    volatile: bool = False

    @property
    def name(self) -> str:
        """The variable by which a plan's test refers to a row of this context."""
        return str(self.number)

    def column(self, formula: Formula, polarity: int) -> Field:
        """Return the field of a row that holds a formula's value."""
        if self.columns.setdefault(formula, polarity) != polarity:
            self.columns[formula] = EITHER
        return Field(Var(self.name), str(1 + list(self.columns).index(formula)))


type _Scope = Mapping[str, Context]


class Plan:
    """A two-valued test, split into contexts and a test on their rows.

    In `test`, a quantifier's `over` is a context's number, and a field's name is a
    position in a row.
    """

    def __init__(self, variables: Variables, test: Formula) -> None:
        self.arity = len(variables)
        #: Replaces each column in a part of `test` with the formula that it holds.
        self.unfold = rewriter(
            lambda node: self.formula_of(node) if isinstance(node, Field) else node
        )
        self.contexts: list[Context] = []
        scope = {
            name: self._context(name, over, FOR, {})
            for name, over in (*variables, (HOME, None))
        }
        #: The top-level contexts. A binding has a row of each; the last is `HOME`'s.
        self.top = tuple(scope.values())
        rest = self._take_guards(test, self.top)
        self.test = all_of(self._split(part, FOR, scope) for part in rest)
        self.joins = [part for part in conjuncts(self.test) if _is_join(part)]

    def context_of(self, column: Field) -> Context:
        """Return the context whose rows a field of `test` reads."""
        assert isinstance(column.element, Var)
        return self.contexts[int(column.element.name)]

    def formula_of(self, column: Field) -> Formula:
        """Return what a field of `test` holds."""
        return list(self.context_of(column).columns)[int(column.name) - 1]

    def is_numeric(self, node: Formula) -> bool:
        """Return whether a part of `test` is always a number, if it is known."""
        return kind_of(self.unfold(node)) == "number"

    def _context(
        self, variable: str, over: Hashable, polarity: int, scope: _Scope
    ) -> Context:
        outer = tuple(scope.values())
        context = Context(len(self.contexts), variable, over, polarity, outer)
        self.contexts.append(context)
        return context

    @staticmethod
    def _take_guards(test: Formula, contexts: tuple[Context, ...]) -> list[Formula]:
        """Move the conjuncts about one context into its guard. Return the rest."""
        rest = []
        owners = {context.variable: context for context in contexts}
        for part in conjuncts(test):
            if (name := _sole_variable(part)) in owners:
                owners[name].guard = all_of([owners[name].guard, part])
            else:
                rest.append(part)
        for name, term in (pair for part in rest for pair in _must_be_known(part)):
            if name in owners:
                owners[name].guard = all_of([owners[name].guard, known(term)])
                owners[name].known.add(term)
        return rest

    def _split(self, node: Formula, polarity: int, scope: _Scope) -> Formula:
        """Return a formula over rows. With a polarity, `node` is two-valued."""
        if isinstance(node, Const):
            return node
        if (name := _sole_variable(node)) is not None:
            return scope[name].column(node, polarity)
        match node:
            case Not(operand):
                return negate(self._split(operand, -polarity, scope))
            case And(operands) | Or(operands):
                connect = all_of if isinstance(node, And) else any_of
                return connect(self._split(part, polarity, scope) for part in operands)
            case AtLeast() | Sum():
                return self._quantifier(node, polarity, scope)
            case Opaque():
                is_homes = isinstance(node.inputs[0], Const)
                for name in free_variables(node).union([HOME] * is_homes):
                    scope[name].volatile = True
        return rebuild(node, [self._split(c, EITHER, scope) for c in node.children])

    def _quantifier(self, node: AtLeast | Sum, polarity: int, scope: _Scope) -> Formula:
        context = self._context(node.variable, node.over, polarity, scope)
        scope = {**scope, node.variable: context}
        if polarity is EITHER:
            rest = self._take_guards(contributes(node), (context,))
            plain = (part for part in rest if not contains(AtLeast | Sum, part))
            joins = [self._split(part, EITHER, scope) for part in plain]
            body = self._split(node.body, EITHER, scope)
        else:
            rest = self._take_guards(node.body, (context,))
            joins = [self._split(part, polarity, scope) for part in rest]
            body = all_of(joins)
        context.joins = [join for join in joins if _is_join(join)]
        if isinstance(node, Sum):
            return Sum(context.name, context.number, body)
        return AtLeast(node.count, context.name, context.number, body)


def violation_test(policy: Policy, when: Formula, holds: Formula) -> Formula:
    """Return the two-valued test for a violation, from two formulas with lookups."""
    fails = possibly if policy.violate_if_unknown else certainly
    variables = [Var(name) for name, _ in policy.variables]
    distinct = (
        compare("<", variables[i], variables[j]) for i, j in policy.ordered_pairs
    )
    return all_of([certainly(when), fails(holds, False), *map(certainly, distinct)])


def contributes(node: AtLeast | Sum) -> Formula:
    """Return a two-valued test that each member which affects the value passes."""
    match node:
        case AtLeast(body=test) | Sum(body=IfElse(test, _, Const(0))):
            return possibly(test)
    return TRUE


def _must_be_known(test: Formula) -> Iterator[tuple[str, Formula]]:
    """Yield the columns, with their variables, without which a test cannot be true."""

    def operands(node: Formula) -> Iterator[tuple[str, Formula]]:
        if (name := _sole_variable(node)) is not None:
            yield name, node
        elif isinstance(node, Apply | Compare | Not):
            for child in node.children:
                yield from operands(child)

    match test:
        case IfElse(choice, then, Const(False)) if choice is known(then):
            yield from operands(then)


def _sole_variable(node: Formula) -> str | None:
    """Return the one variable whose element decides a formula, if there is one."""
    names = free_variables(node)
    if len(names) > 1 or contains(AtLeast | Sum, node):
        return None
    return next(iter(names), HOME)


def _is_join(test: Formula) -> bool:
    """Return whether a test reads only bound rows: no quantifier and no lookup."""
    return not contains(AtLeast | Sum | Opaque, test)
