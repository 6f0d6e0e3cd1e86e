"""Runs a dense join as NumPy operations, with an axis for each context."""

import math
from typing import Any

import numpy as np

from ...logic.formula import AtLeast, Sum
from ..codegen import Module
from ..plan import Plan
from .columns import KernelInput, Slots
from .kernel_builder import KernelBuilder
from .kernel_expressions import Expressions
from .kernel_layout import CONSTANTS, SIZES, Cell, KernelSearch, Unsupported

# Arrays of about this size stay in the processor's cache.
_CHUNK = 131_072


class _Broadcasts(Expressions):
    syntax = {  # noqa: RUF012
        "true": "np.True_",
        "nan": "np.nan",
        "and": "({} & {})",
        "or": "({} | {})",
        "not": "(~{})",
        "if": "np.where({}, {}, {})",
        "/": "divide({}, {})",
        "abs": "np.abs({})",
        "min": "np.minimum({}, {})",
        "max": "np.maximum({}, {})",
        "square": "np.square({})",
        "root": "np.sqrt({})",
        "finite": "finite({})",
    }

    def read(self, cell: Cell) -> str:
        return f"x({self.layout.line(cell)}, {cell.context})"

    def constant(self, value: float) -> str:
        return f"k[{self.layout.constant(value)}]"

    def live(self, context: int) -> str:
        return f"({self.read(Cell('live', context))} > 0)"

    def count(self, node: AtLeast, test: str) -> str:
        axis = int(node.variable)
        passed = f"np.count_nonzero({test} & {self.live(axis)}, {axis}, keepdims=True)"
        return f"({passed} >= {self.constant(node.count)})"

    def total(self, node: Sum, term: str) -> str:
        axis = int(node.variable)
        return f"total(np.where({self.live(axis)}, finite({term}), 0.0), {axis})"

    def passes(self, search: KernelSearch) -> str:
        """Return the test that a search's rows must pass, all at once."""
        start, *rest = search.loops
        everywhere = f"({self.read(Cell('live', start.context.number))} >= 0)"
        tests = [self.test(test) for loop in search.loops for test in loop.tests]
        lives = [self.live(loop.context.number) for loop in rest]
        return self.all_of([everywhere, *lives, *tests])


def _total(terms: Any, axis: int) -> Any:
    lines = np.moveaxis(terms, axis, -1)
    sums = [math.fsum(lines[index].tolist()) for index in np.ndindex(lines.shape[:-1])]
    return np.expand_dims(np.reshape(sums, lines.shape[:-1]), axis)


class NumpyEngine:
    """An engine that tries all rows at once, so it wins only where no index helps."""

    def __init__(self, plan: Plan, _kernel_builder: KernelBuilder) -> None:
        depths = (len(context.outer) or plan.arity for context in plan.contexts)
        if max(depths) > 2 or len(plan.contexts) > 32:
            raise Unsupported  # Arrays with a third long axis would not fit in memory.
        self.kernels = _Broadcasts(plan)
        module = Module(
            np=np,
            total=_total,
            finite=lambda value: np.where(np.isfinite(value), value, np.nan),
            divide=lambda left, right: np.where(right != 0, left / right, np.nan),
        )
        self._tests = [
            module.define(["x", "k"], f"return {self.kernels.passes(search)}")
            for search in self.kernels.searches
        ]

    @staticmethod
    def probe() -> None:
        """Do nothing: NumPy is there if this module could be imported."""

    def search(self, number: int, seeds: Slots, columns: KernelInput) -> Slots:
        """Run a search, and return the slots of its results, one after another."""
        array, search = columns.array, self.kernels.searches[number]
        sizes = [int(size) for size in array[SIZES, : len(self._tests)]]
        step = max(1, _CHUNK // max(1, *sizes))
        results = []
        for first in range(0, len(seeds), step):
            chunk = seeds[first : first + step]

            def read(line: int, context: int, chunk: Any = chunk) -> Any:
                slots = chunk if context == number else slice(sizes[context])
                values = array[line, slots]
                shape = [1] * len(sizes)
                shape[context] = len(values)
                return values.reshape(shape)

            with np.errstate(all="ignore"):
                passed = self._tests[number](read, array[CONSTANTS])
            places = np.unravel_index(np.flatnonzero(passed), passed.shape)
            slots = [
                chunk[places[n]] if n == number else places[n]
                for n in (context.number for context in search.reports)
            ]
            results.append(np.column_stack(slots).ravel())
        found = np.concatenate(results)
        return found if search.matches else np.unique(found)
