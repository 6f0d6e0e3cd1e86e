"""Finds every binding that passes a test at some step of a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress

import numpy as np

from ...logic.formula import AtLeast, Formula, Not, free_variables
from ...logic.polarity import conjuncts
from ..backends import BackendChoice
from ..budget import Budget
from ..links import Loop, links, loop_over, loops
from ..lookups import Variables
from ..plan import Context, Plan
from .bindings import Bindings
from .evaluator import ColumnEvaluator
from .join_keys import join_keys
from .kernel_join import KernelJoin, NoKernel
from .overlaps import Overlaps, Pairs
from .table import Ints, Table

#: With more pairs than this for each row, a kernel is quicker than listing them,
PAIRS_PER_ROW = 20
#: unless an index has left less than this share of all the pairs.
_LEAST_SHARE = 0.1


class Search:
    """A search for the bindings that pass a two-valued test.

    The test reads only the fields of variables. Any quantifier is one of its conjuncts
    or the negation of one, and has no other inside it.
    """

    def __init__(
        self, variables: Variables, test: Formula, backend: BackendChoice
    ) -> None:
        self.plan = plan = Plan(variables, test)
        self._backend = backend
        top = plan.top[: plan.arity]
        #: The contexts for which `run` needs rows.
        self.contexts = [*top, *plan.contexts[len(plan.top) :]]
        self._loops = {start: loops(plan, start, top, plan.joins) for start in top}
        self._counts = [each for each in conjuncts(plan.test) if each not in plan.joins]
        self._kernel_joins: dict[Loop, KernelJoin] = {}

    def run(
        self, table: Table, members: Mapping[Context, Bindings], budget: Budget
    ) -> Iterator[Bindings]:
        """Yield the bindings, each for some steps in which it passes."""
        rows = {
            context: own[own.passing(conjuncts(context.guard), table)]
            for context, own in members.items()
        }
        run = _Run(self, table, rows, budget)
        start, *rest = self._loops[min(self._loops, key=lambda c: len(rows[c]))]
        for found in run.extended(rows[start.context], rest):
            yield reduce(run.counted, self._counts, found)

    def kernel_join(self, loop: Loop) -> KernelJoin:
        """Return the kernels for a loop's tests. They take one bound variable only."""
        if loop not in self._kernel_joins:
            own = loop.context.variable
            # Equalities are left out, since their indexes are not built for kernels.
            plain = (
                test for test in loop.tests if not any(links([test], loop.context))
            )
            tests = [*map(self.plan.unfold, plain)]
            others = [free_variables(test) - {own} for test in tests]
            if not (partners := [min(each) for each in others if len(each) == 1]):
                raise NoKernel
            tests = [*compress(tests, (each == {partners[0]} for each in others))]
            self._kernel_joins[loop] = KernelJoin(
                partners[0], own, tests, self._backend
            )
        return self._kernel_joins[loop]


@dataclass(frozen=True, slots=True)
class _Run:
    """A search of one table."""

    search: Search
    table: Table
    #: The rows that pass each context's guard.
    rows: Mapping[Context, Bindings]
    budget: Budget

    def extended(self, bound: Bindings, rest: Sequence[Loop]) -> Iterator[Bindings]:
        """Yield the bindings that some more loops make of these."""
        if not rest:
            yield bound
            return
        for _, longer in self._joined(bound, rest[0]):
            yield from self.extended(longer, rest[1:])

    def counted(self, bound: Bindings, test: Formula) -> Bindings:
        """Return the parts of some bindings in which a quantifier's test is true."""
        plan, node = self.search.plan, test.operand if isinstance(test, Not) else test
        assert isinstance(node, AtLeast)
        context = plan.contexts[int(node.variable)]
        loop = loop_over(plan, context, context.joins, free_variables(node))
        loop = replace(loop, tests=tuple(context.joins))
        found = [(np.empty(0, int),) * 3]
        found += ((at, each.begin, each.end) for at, each in self._joined(bound, loop))
        owners, begin, end = map(np.concatenate, zip(*found, strict=True))
        return bound.while_counted(
            owners, begin, end, node.count, is_reached=node is test
        )

    def _joined(self, bound: Bindings, loop: Loop) -> Iterator[tuple[Ints, Bindings]]:
        """Yield longer bindings, with the positions of those that they are made of."""
        own = self.rows[loop.context]
        tests = [*map(self.search.plan.unfold, loop.tests)]
        for left, right in self._pairs(bound, own, loop) if bound and own else ():
            pairs = bound.joined(left, own, right)
            if len(passed := pairs.passing(tests, self.table)):
                self.budget.spend(len(passed))
                yield left[passed], pairs[passed]

    def _pairs(self, bound: Bindings, own: Bindings, loop: Loop) -> Iterator[Pairs]:
        """Yield at least the pairs that overlap in time and pass a loop's tests."""
        values = (ColumnEvaluator(self.table, side.rows) for side in (bound, own))
        left, right = join_keys(self.search.plan, loop, *values)
        overlaps = Overlaps(bound, left, own, right)
        if loop.tests and len(overlaps) > PAIRS_PER_ROW * (len(bound) + len(own)):
            is_indexed = loop.link or loop.bands
            count = len(Overlaps.in_time(bound, own) if is_indexed else overlaps)
            if len(overlaps) > _LEAST_SHARE * count:
                kernels = self.search.kernel_join(loop)
                return kernels.pairs(bound, own, self.table, count)
        return iter(overlaps)
