"""The solver's cache of results, which is bounded and does not change their cost."""

from collections.abc import Callable, Hashable
from typing import Any

from ...logic.formula import Formula
from .budget import current_share, share_of, spend
from .shapes import Shapes
from .sorts import Domains

#: Each part of the cache is emptied when its keys add up to this many nodes.
MOST_NODES = 200_000
#: The most work for one result, which bounds the memory of its circuit and clauses.
MOST_WORK = 1_500_000


class ResultCache:
    """A cache of work on formulas, shared by all that have the same shape.

    A share of work pays once for each result that it uses, cached or not. Otherwise
    what is undecided would depend on what had been asked before.
    """

    def __init__(self, domains: Domains) -> None:
        self._shapes = Shapes(domains)
        #: Each result is kept with the work that it took.
        self._by_formulas: dict[Hashable, tuple[Any, int]] = {}
        self._by_shape: dict[Hashable, tuple[Any, int]] = {}
        #: How many nodes the keys of each of those add up to.
        self._formula_nodes = self._shape_nodes = 0

    def use(self, domains: Domains) -> None:
        """Change to other domains. What is kept by shape holds for any."""
        self._shapes.use(domains)
        self._by_formulas, self._formula_nodes = {}, 0

    def get[T](self, work: Callable[..., T], *formulas: Formula) -> T:
        """Return `work(*formulas)`, which must not depend on their entities' names."""
        key, share = (work.__name__, formulas), current_share()
        before = share.spent
        if (kept := self._by_formulas.get(key)) is None:
            kept = self._by_formulas[key] = self._of_shape(work, formulas)
        result: T = kept[0]
        share.spent = before
        if key not in share.paid:
            share.paid.add(key)
            spend(kept[1])
        return result

    def is_new(self, work: Callable[..., object], *formulas: Formula) -> bool:
        """Return whether the present share has yet to pay for a result."""
        return (work.__name__, formulas) not in current_share().paid

    def _of_shape(
        self, work: Callable[..., object], formulas: tuple[Formula, ...]
    ) -> tuple[Any, int]:
        if self._formula_nodes > MOST_NODES:
            self._by_formulas, self._formula_nodes = {}, 0
        if self._shape_nodes > MOST_NODES:
            self._by_shape, self._shape_nodes = {}, 0
        shape, nodes = self._shapes.of(formulas)
        self._formula_nodes += nodes
        if (kept := self._by_shape.get(key := (work.__name__, shape))) is None:
            with share_of(min(current_share().left, MOST_WORK)) as share:
                result = work(*formulas)
            kept = self._by_shape[key] = result, share.spent
            self._shape_nodes += nodes
        return kept
