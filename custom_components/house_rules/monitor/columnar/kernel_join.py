"""Runs a join that no index helps through the kernels, some steps at a time."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ...logic.build import all_of
from ...logic.formula import Formula, Value
from ..backends import BackendChoice
from ..backends.columns import Array, Slots
from ..backends.costs import PRICES
from ..backends.kernel_checker import Engine
from ..backends.kernel_layout import CONSTANTS, SIZES, Layout
from ..plan import Plan
from .bindings import Bindings
from .evaluator import ColumnEvaluator
from .overlaps import Pairs
from .table import Ints, Table

_LOGGER = logging.getLogger(__name__)
#: A stretch of steps has this many new rows, or a quarter of those that last.
FEWEST_SEEDS = 256
#: The most rows of each side in one call of a kernel. They fit in the cache.
MOST_ROWS = 16_384
#: The seeds in the first call. Each has twice as many, so a flood is noticed early.
FIRST_SEEDS = 32


type _Tile = tuple[int, Ints, Ints]
"""Which side a search starts from, and the positions of left and right bindings."""


class NoKernel(Exception):
    """The error for a join that needs a kernel, but cannot have one."""


@dataclass(slots=True)
class _Array:
    """The kernels' input, which is written once."""

    array: Array
    written: list[Slots] = field(default_factory=list)
    version: int = 0


class KernelJoin:
    """A join of two variables by some tests, on the cheapest of a backend's engines."""

    def __init__(
        self, left: str, right: str, tests: Sequence[Formula], backend: BackendChoice
    ) -> None:
        self._plan = Plan(((left, left), (right, right)), all_of(tests))
        self._builder = backend.kernel_builder
        #: The engines that have not failed. None is for one that has not been built.
        self._engines: dict[str, Engine | None] = dict.fromkeys(backend.engines)
        self._tried = 0

    def pairs(
        self, left: Bindings, right: Bindings, table: Table, count: int
    ) -> Iterator[Pairs]:
        """Yield at least those of `count` overlapping pairs that pass the tests."""
        self._tried += count
        name, engine = self._cheapest()
        layout, shared = engine.kernels.layout, dict[Value, int]()
        cells = [
            _cells(layout, context, ColumnEvaluator(table, side.rows), shared)
            for context, side in enumerate((left, right))
        ]
        for start, lefts, rights in _tiles(_stretches(left, right, count)):
            seeds = np.arange(len((lefts, rights)[start]))
            array = _filled(layout, cells, (lefts, rights))
            try:
                slots = engine.search(start, seeds, array).reshape(-1, 3)
            except Exception as error:  # Drivers raise what they like.
                _LOGGER.warning("%s failed on a history", name, exc_info=error)
                del self._engines[name]
                raise NoKernel from error
            own, theirs = lefts[slots[:, 0]], rights[slots[:, 1]]
            begin = np.maximum(left.begin[own], right.begin[theirs])
            overlap = begin < np.minimum(left.end[own], right.end[theirs])
            yield own[overlap], theirs[overlap]

    def _cheapest(self) -> tuple[str, Engine]:
        """Return the engine that would have been quickest on all the pairs so far."""

        def seconds(name: str) -> float:
            start = 0 if self._engines[name] else PRICES[name].start
            return start + self._tried * PRICES[name].row

        for name in sorted(self._engines, key=seconds):
            engine = self._engines[name] or self._builder.engine(self._plan, name)
            if engine and len(engine.kernels.leftovers) < len(self._plan.joins):
                self._engines[name] = engine
                return name, engine
            del self._engines[name]
        raise NoKernel


def _stretches(left: Bindings, right: Bindings, pairs: int) -> Iterator[_Tile]:
    """Yield, for a few steps at a time, the bindings that begin and those they meet.

    Every pair that overlaps is yielded once, and few others are.
    """
    begins = np.sort(np.concatenate([left.begin, right.begin]))
    edges = np.unique(begins[:: max(FEWEST_SEEDS, pairs // len(begins) // 4)])
    for first, last in pairwise([*edges, begins[-1] + 1]):
        lefts, rights = (
            np.flatnonzero((side.begin < last) & (side.end > first))
            for side in (left, right)
        )
        is_new = left.begin[lefts] >= first
        yield 0, lefts[is_new], rights
        yield 1, lefts[~is_new], rights[right.begin[rights] >= first]


def _tiles(stretches: Iterable[_Tile]) -> Iterator[_Tile]:
    """Cut some stretches into pieces for one call of a kernel each."""
    size = FIRST_SEEDS
    for start, *sides in stretches:
        seeds, others = sides[start], sides[1 - start]
        while len(seeds):
            some, seeds, size = seeds[:size], seeds[size:], min(2 * size, MOST_ROWS)
            for first in range(0, len(others), MOST_ROWS):
                met = others[first : first + MOST_ROWS]
                yield (1, met, some) if start else (0, some, met)


def _cells(
    layout: Layout, context: int, values: ColumnEvaluator, shared: dict[Value, int]
) -> dict[int, Array]:
    """Return a context's lines of the array, with a place for each of its bindings."""
    formulas, lines = [*layout.plan.contexts[context].columns], {}
    for cell, line in layout.lines.items():
        if cell.context != context:
            continue
        if cell.role == "live":
            lines[line] = np.ones(len(values))
        elif cell.role == "number":
            lines[line] = values.numbers(formulas[cell.column - 1])
        elif cell.role == "truth":
            truths = values.truths(formulas[cell.column - 1])
            lines[line] = np.array([0, np.nan, 1])[truths]
        else:
            codes = values.coded(formulas[cell.column - 1]).numbered(shared)
            lines[line] = np.where(codes < 0, np.nan, codes + 1)
    return lines


def _filled(
    layout: Layout, cells: Sequence[dict[int, Array]], chosen: Sequence[Ints]
) -> _Array:
    """Return the array for some bindings of each side, and the one row of `HOME`."""
    sizes = [*map(len, chosen), 1]
    width = max(*sizes, len(sizes), len(layout.constants))
    array = np.ones((CONSTANTS + 1 + len(layout.lines), width))
    array[SIZES, : len(sizes)] = sizes
    array[CONSTANTS, : len(layout.constants)] = [*layout.constants]
    for lines, own in zip(cells, chosen, strict=True):
        for line, values in lines.items():
            array[line, : len(own)] = values[own]
    return _Array(array)
