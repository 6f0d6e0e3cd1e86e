"""Estimates what some changes would cost each engine, before any has paid it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import prod
from operator import itemgetter
from typing import Literal, NamedTuple

from ..contexts import Change
from ..links import Loop, inner_loop, reach
from ..plan import Plan

type Indexes = Literal["none", "equalities", "equalities and bands"]


class Prices(NamedTuple):
    """An engine's costs in seconds on an ordinary machine, and the indexes it has."""

    #: To import it and to load a plan's kernels.
    start: float
    check: float
    change: float
    #: To try one row against those that are bound.
    row: float
    indexes: Indexes


PRICES = {
    "python": Prices(0, 1e-6, 2e-6, 150e-9, "equalities and bands"),
    "numpy": Prices(0.15, 150e-6, 3e-6, 6e-9, "none"),
    "numba": Prices(0.5, 80e-6, 3e-6, 0.3e-9, "equalities"),
    "cuda": Prices(2.0, 400e-6, 3e-6, 0.003e-9, "equalities"),
}


class Load(NamedTuple):
    """Some work for a checker: changes and rows by context, and a number of checks."""

    changes: Counter[int]
    sizes: Sequence[int]
    checks: int

    @classmethod
    def of(cls, changes: Iterable[Change], sizes: Iterable[int], checks: int) -> "Load":
        """Return the load of some changes, which may themselves add the rows."""
        counts = Counter(map(itemgetter(0), changes))
        sizes = [size or counts[context] for context, size in enumerate(sizes)]
        return cls(counts, sizes, checks)


class CostModel:
    """An estimator of one engine's time on one plan, which learns from measurements."""

    def __init__(self, plan: Plan, prices: Prices) -> None:
        self.prices = prices
        self._plan = plan
        #: By context: those that a change there has to scan, to reach its bindings.
        self._reaches = [
            [
                loop.context.number
                for loop in reach(plan, context)[1:]
                if self._scans(loop)
            ]
            for context in plan.contexts
        ]
        #: For each quantifier: the contexts that testing one binding has to scan.
        inner = plan.contexts[len(plan.top) :]
        self._quantifiers = [
            [
                c.number
                for c in (*each.outer, each)
                if c in inner and self._scans(inner_loop(plan, c))
            ]
            for each in inner
        ]
        self._top = [context.number for context in plan.top]
        # They start as if the prices had been right for a few milliseconds.
        self._estimated = self._measured = 0.005

    def seconds(self, load: Load) -> float:
        """Return the time that a load would take."""
        return self._at_list_price(load) * self._measured / self._estimated

    def learn(self, load: Load, seconds: float) -> None:
        """Note the time that a load did take. Earlier measurements fade."""
        self._estimated = 0.9 * self._estimated + self._at_list_price(load)
        self._measured = 0.9 * self._measured + seconds

    def _at_list_price(self, load: Load) -> float:
        def rows(contexts: Iterable[int]) -> int:
            return prod(load.sizes[context] for context in contexts)

        reached = sum(n * rows(self._reaches[c]) for c, n in load.changes.items())
        tested = min(reached, load.checks * rows(self._top))
        tried = reached + tested * sum(map(rows, self._quantifiers))
        _, check, change, row, _ = self.prices
        return load.checks * check + load.changes.total() * change + tried * row

    def _scans(self, loop: Loop) -> bool:
        if loop.link:
            return self.prices.indexes == "none"
        return not loop.bands or self.prices.indexes != "equalities and bands"
