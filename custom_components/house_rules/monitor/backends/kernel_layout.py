"""Where a plan's numbers are kept, and the searches that are made in them.

Everything is one two-dimensional array of floats. Each of its lines is a cell, such
as "the temperature, in context 1", with a place for each slot. A row occupies one
slot in every cell of its context. Unknown is NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...logic.formula import Field, Formula, free_variables
from ...logic.polarity import conjuncts
from ..links import Loop, loops
from ..plan import Context, Plan

type Role = Literal[
    "live",  # 1 for a slot that has a row
    "number",  # a column, as a number
    "truth",  # a column, as 1 or 0
    "code",  # a column, as a number that equal values share; never 0
    "head",  # by code, with 0 for unknown: the first slot that has it, or -1
    "next",  # the next slot with the same code, or -1
]

#: The line that has, for each context, how many slots it has ever used.
SIZES = 0
#: The line that has the constants.
CONSTANTS = 1


class Unsupported(Exception):
    """The error for a test that numbers alone cannot decide exactly as Python would."""


class Cell(NamedTuple):
    """The key of one line in a kernel's array: a context's column, index or flags."""

    role: Role
    context: int
    column: int = 0


class Layout:
    """An allocator of the array's lines, and of places for constants."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.lines: dict[Cell, int] = {}
        self.constants: dict[float, int] = {}
        for context in plan.contexts:
            self.line(Cell("live", context.number))

    def line(self, cell: Cell) -> int:
        """Return a cell's line."""
        return self.lines.setdefault(cell, CONSTANTS + 1 + len(self.lines))

    def cell(self, role: Role, column: Field) -> Cell:
        """Return a cell of a column."""
        return Cell(role, self.plan.context_of(column).number, int(column.name))

    def constant(self, value: float) -> int:
        """Return a constant's place in `CONSTANTS`."""
        return self.constants.setdefault(value, len(self.constants))


@dataclass(frozen=True, slots=True)
class KernelSearch:
    """A search from some slots of one context to the slots that they join with."""

    loops: list[Loop]
    #: The contexts whose slots make up a result.
    reports: tuple[Context, ...]
    #: Whether it finds matches, rather than the rows whose matches may have changed.
    matches: bool

    @property
    def widest(self) -> Context | None:
        """The first context that is scanned with no index. Threads share its loop."""
        unlinked = (loop.context for loop in self.loops[1:] if loop.link is None)
        return next((context for context in unlinked if context.over is not None), None)


def searches(
    plan: Plan, supports: Callable[[Formula], bool]
) -> tuple[list[KernelSearch], list[Formula]]:
    """Return a search from each context, and the tests that are left to Python.

    From a top-level context, a search finds matches. From any other, it finds the
    rows of the first context whose matches may have changed.
    """
    tests = sorted(conjuncts(plan.test), key=lambda test: test not in plan.joins)
    leftovers = [test for test in tests if not supports(test)]
    if any(test not in plan.joins for test in leftovers):
        raise Unsupported
    tests = [test for test in tests if test not in leftovers]
    first = plan.top[0]

    def search(start: Context) -> KernelSearch:
        if start.number < max(plan.arity, 1):
            return KernelSearch(
                loops(plan, start, plan.top, tests), plan.top, matches=True
            )
        pair = {start.name, first.name}
        direct = [
            join
            for join in (start.joins if start.outer else plan.joins)
            if free_variables(join) <= pair and supports(join)
        ]
        return KernelSearch(
            loops(plan, start, [first], direct), (first,), matches=False
        )

    return [search(context) for context in plan.contexts], leftovers
