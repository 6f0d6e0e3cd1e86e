"""Decides whether a change makes a violation worse, better or neither."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from math import fsum

from ..logic.formula import (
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
    free_variables,
    walk,
)
from ..logic.meaning import Binding
from ..logic.policy import Policy
from .backends import Ids
from .codegen import View, compiled
from .episodes import MOST_FACTS

#: A smaller change in a number is only a rounding error.
TOLERANCE = 1e-9


class Difference:
    """A comparison of formulas' values in two views that have the same sets.

    It looks only at those members of a quantifier that the change affects.
    """

    def __init__(
        self,
        before: View,
        after: View,
        changed: Collection[str],
        changed_lookups: Collection[str] = (),
        drift: Callable[[Opaque, Binding], float] = lambda _lookup, _binding: 0,
    ) -> None:
        """The views differ only in `changed` elements and `changed_lookups` keys.

        `drift` says how much further within its limit a lookup's statistic gets.
        """
        self.before, self.after, self._drift = before, after, drift
        self._changed = frozenset(changed)
        self._changed_lookups = frozenset(changed_lookups)
        self._members: dict[Hashable, list[str]] = {}
        self._always_concerned: dict[Formula, bool] = {}

    def begun_or_worse(
        self,
        policy: Policy,
        holds: Formula,
        violations: Collection[Ids],
        flipped: Collection[Ids],
    ) -> list[Ids]:
        """Return the first few violations that have begun or have got worse."""
        begun = {ids for ids in flipped if ids in violations}
        older = (ids for ids in violations if ids not in begun)
        if not self.concerns(holds, {}):
            older = (ids for ids in older if not self._changed.isdisjoint(ids))
        worse = (i for i in sorted(older) if self.worsens(holds, policy.binding(i)))
        return [*islice(chain(sorted(begun), worse), MOST_FACTS)]

    def worsens(self, holds: Formula, binding: Binding) -> bool:
        """Return whether a test that should be true moves further from being true."""
        return self._trend(holds, False, binding) > 0

    def concerns(self, node: Formula, binding: Binding) -> bool:
        """Return whether a formula reads what has changed. Variables may be unbound."""
        if (always := self._always_concerned.get(node)) is None:
            always = any(map(self._is_changed, walk(node)))
            self._always_concerned[node] = always
        return always or any(binding.get(v) in self._changed for v in _variables(node))

    def changed_members(self, over: Hashable) -> list[str]:
        """Return the members of a set that have changed."""
        if over not in self._members:
            members = self.after.members(over)
            self._members[over] = sorted(e for e in self._changed if e in members)
        return self._members[over]

    def cases(self, node: AtLeast | Sum, binding: Binding) -> Iterator[Binding]:
        """Yield the bindings of a quantifier's body that the change concerns."""
        members: Iterable[str] = self.changed_members(node.over)
        if self.concerns(node.body, binding):
            members = self.after.members(node.over)
        return ({**binding, node.variable: member} for member in members)

    def values(self, node: Formula, binding: Binding) -> tuple[Value, Value]:
        """Return a formula's value before and after."""
        value = compiled(node)
        return value(self.before, binding), value(self.after, binding)

    def direction(self, node: Compare, outcome: bool, binding: Binding) -> int | None:
        """Return 1 if an inequality moves towards an outcome, -1 if away, else 0.

        Return None if a side that changes is not a number.
        """
        left, right = (self._shift(side, binding) for side in node.children)
        if left is None or right is None:
            return None
        gain = right - left if outcome else left - right
        return (gain > TOLERANCE) - (gain < -TOLERANCE)

    def _is_changed(self, node: Formula) -> bool:
        match node:
            case Field(Const(element)):
                return element in self._changed
            case AtLeast() | Sum():
                return bool(self.changed_members(node.over))
        return isinstance(node, Opaque) and node.source in self._changed_lookups

    def _shift(self, node: Formula, binding: Binding) -> float | None:
        """Return by how much a number grows. Unchanged terms may be unknown."""
        if not self.concerns(node, binding):
            return 0
        match node:
            case Sum(body=body):
                terms = [self._shift(body, each) for each in self.cases(node, binding)]
                return None if None in terms else fsum(filter(None, terms))
            case Apply("+" | "-" as sign, (first, second)):
                left, right = self._shift(first, binding), self._shift(second, binding)
                if left is None or right is None:
                    return None
                return left + right if sign == "+" else left - right
        old, new = self.values(node, binding)
        if old is not None and old == new:
            return 0
        if isinstance(old, int | float) and isinstance(new, int | float):
            return new - old
        return None

    def _trend(self, test: Formula, outcome: bool, binding: Binding) -> int:
        """Return 1 if a test moves towards or further into an outcome, -1 if away."""
        if not self.concerns(test, binding):
            return 0
        trend = 0
        match test:
            case Not(operand):
                return self._trend(operand, not outcome, binding)
            case And(operands) | Or(operands):
                parts = {self._trend(part, outcome, binding) for part in operands}
                if not any(parts):
                    return 0
                trend = _joined(parts, needs_all=isinstance(test, And) == outcome)
            case AtLeast(count, body=body):
                cases = [*self.cases(test, binding)]
                parts = {self._trend(body, outcome, each) for each in cases}
                if not any(parts):
                    return 0
                trend = _joined(parts, needs_all=not outcome)
                if count > 1:
                    net = sum(self._flip(body, outcome, each) for each in cases)
                    trend = (net > 0) - (net < 0)
            case IfElse(choice, then, otherwise):
                chosen, chosen_after = self.values(choice, binding)
                if chosen == chosen_after:
                    trend = self._trend(then if chosen else otherwise, outcome, binding)
            case Compare("<" | "<="):
                trend = self.direction(test, outcome, binding) or 0
            case Opaque():
                gain = self._drift(test, binding) * (1 if outcome else -1)
                trend = (gain > TOLERANCE) - (gain < -TOLERANCE)
        had, has = (_is(value, outcome) for value in self.values(test, binding))
        return trend if had and has else has - had

    def _flip(self, test: Formula, outcome: bool, binding: Binding) -> int:
        old, new = self.values(test, binding)
        return _is(new, outcome) - _is(old, outcome)


def _is(value: Value, outcome: bool) -> bool:
    return value is not None and bool(value) == outcome


def _joined(trends: set[int], *, needs_all: bool) -> int:
    """Return the trend of a whole that needs all of its parts, or any.

    Where all are needed, opposite trends cancel, as within a forbidden range.
    """
    return sum(trends) if needs_all else 1 if 1 in trends else min(trends)


_variables = lru_cache(maxsize=4096)(free_variables)
