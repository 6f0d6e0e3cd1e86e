"""Finds the rows that take part in a binding which may be broken or unchecked."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...logic.build import all_of
from ...logic.formula import (
    AtLeast,
    Clock,
    Formula,
    Not,
    Opaque,
    Sum,
    Temporal,
    Var,
    contains,
    field_names,
    free_variables,
)
from ...logic.polarity import conjuncts, possibly
from ...logic.policy import Policy
from ...logic.rewrite import named_as_variables, rewriter
from ..backends import BackendChoice
from ..budget import Budget, OutOfSteps
from ..plan import contributes, violation_test
from .bindings import Bindings
from .completeness import registered_rows
from .evaluator import is_quick_on_pairs
from .kernel_join import NoKernel
from .search import Search
from .table import Mask, Table

#: With more bindings than this for each row, the monitor is left to sort them out.
BINDINGS_PER_ROW = 30
#: The name for any quantifier's variable. No user's variable has a space.
_INNER = "inner member"


class Involved(NamedTuple):
    """The rows of a table that one policy's watch cannot do without."""

    #: The rows for which it must check bindings. All other bindings certainly hold.
    bound: Mask
    #: Those, and the rows that its quantifiers may count for such bindings.
    read: Mask


class Involvement:
    """A finder of the `Involved` rows of one policy, which must be `is_searchable`.

    A binding of complete rows is involved if it passes the test for a violation, less
    any conjunct that arrays cannot decide. One that reads an incomplete row is involved
    unless the *steady* fields rule it out, which no row of an element changes.
    """

    def __init__(
        self, policy: Policy, steady: Collection[str], backend: BackendChoice
    ) -> None:
        self._policy = policy
        named, rewrite = named_as_variables(policy.named_elements)
        variables = (*policy.variables, *named)

        def steady_parts(test: Formula, names: Collection[str]) -> list[Formula]:
            return [
                part
                for part in conjuncts(rewrite(test))
                if not contains(Clock | AtLeast | Sum, part)
                and field_names(part) <= {*steady}
                and free_variables(part) <= {*names}
            ]

        may_join = steady_parts(possibly(policy.broken), dict(variables))
        broken = rewrite(violation_test(policy, policy.when, policy.holds))
        self._broken = Search(variables, all_of(_decidable(broken)), backend)
        self._joined = Search(variables, all_of(may_join), backend)
        #: For each quantifier, a search for the members that a binding may count.
        self._counted = [
            Search(
                (*variables, (_INNER, over)),
                all_of([*may_join, *steady_parts(test, {*names, _INNER})]),
                backend,
            )
            for over, test, names in _quantifiers(policy.broken, {*dict(variables)})
        ]

    def find(self, table: Table, is_complete: Mask) -> Involved:
        """Return the involved rows, given those that are complete."""
        is_complete = is_complete & registered_rows(self._policy, table)
        budget = Budget(BINDINGS_PER_ROW * max(len(table), 1000))

        def mark(
            search: Search, only: Mapping[str, Mask], names: Collection[str], mask: Mask
        ) -> None:
            members = {}
            for context in search.contexts:
                rows, begin, end = table.members(context.over)
                own = Bindings({context.variable: rows}, begin, end)
                wanted = only.get(context.variable)
                members[context] = own if wanted is None else own.where(wanted[rows])
            for found in search.run(table, members, budget):
                for name in names:
                    mask[found.rows[name]] = True

        bound, names = np.zeros(len(table), bool), dict(self._policy.variables)
        try:
            complete = {c.variable: is_complete for c in self._broken.contexts}
            mark(self._broken, complete, names, bound)
            if not is_complete.all():
                for context in self._joined.contexts:
                    mark(self._joined, {context.variable: ~is_complete}, names, bound)
                for search in self._counted:
                    mark(search, {_INNER: ~is_complete}, names, bound)
            read = bound.copy()
            for search in self._counted:
                mark(search, dict.fromkeys(names, bound), [_INNER], read)
        except (OutOfSteps, NoKernel):
            bound = read = np.ones(len(table), bool)
        return Involved(bound, read)


def is_searchable(policy: Policy) -> bool:
    """Return whether a policy has bindings, which only present fields can break."""
    return (
        bool(policy.variables)
        and not (policy.clear_when or policy.reads_stamps)
        and not contains(Temporal | Opaque, *policy.formulas)
    )


def _decidable(test: Formula) -> Iterator[Formula]:
    """Yield the conjuncts of a test that a `Search` can make."""
    for part in conjuncts(test):
        node = part.operand if isinstance(part, Not) else part
        inside = node.body if isinstance(node, AtLeast) else node
        if is_quick_on_pairs(inside) and not contains(Clock | AtLeast | Sum, inside):
            yield part


def _quantifiers(
    node: Formula, names: set[str]
) -> Iterator[tuple[Hashable, Formula, set[str]]]:
    """Yield each quantifier's set, what a member must pass, and the names in scope."""
    if isinstance(node, AtLeast | Sum):
        own, names = Var(node.variable), names - {node.variable}
        renamed = rewriter(lambda part: Var(_INNER) if part is own else part)
        yield node.over, renamed(contributes(node)), names
    for child in node.children:
        yield from _quantifiers(child, names)
