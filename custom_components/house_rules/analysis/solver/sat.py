"""The python-sat backend, which installs everywhere."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from pysat.solvers import Minisat22

from .backend import LoadedSolver
from .budget import current_share, spend
from .clauses import Clauses
from .undecided import Undecided

#: How many of MiniSat's propagations count as one unit of work.
_PROPAGATIONS = 8
#: MiniSat keeps its limits in 64 bits.
_MOST_UNITS = 1 << 40


class Sat:
    """The solver backend that uses MiniSat, through python-sat."""

    name = "sat"
    arithmetic = False

    @contextmanager
    def read(
        self, clauses: Clauses, reals: Collection[str], budget: int
    ) -> Iterator[LoadedSolver]:
        """Start a search."""
        assert not reals
        with Minisat22(bootstrap_with=clauses.clauses) as solver:
            yield _SatSearch(solver, budget)


class _SatSearch:
    """A MiniSat instance loaded with clauses, with a conflict budget for each call."""

    def __init__(self, solver: Minisat22, budget: int) -> None:
        self._solver = solver
        self._budget = budget
        self._spent = 0

    def solve(self, assumptions: Sequence[int]) -> bool:
        self._solver.conf_budget(self._budget)
        left = min(current_share().left, _MOST_UNITS)
        self._solver.prop_budget(max(left, 1) * _PROPAGATIONS)
        # Only a search that expects to be interrupted lets go of the GIL.
        answer = self._solver.solve_limited(assumptions, expect_interrupt=True)
        before = self._spent
        self._spent = self._solver.accum_stats()["propagations"] // _PROPAGATIONS
        spend(5 + self._spent - before)
        if answer is None:
            raise Undecided
        return bool(answer)

    def true(self) -> Collection[int]:
        return {literal for literal in self._solver.get_model() if literal > 0}

    def real(self, name: str) -> float:
        raise KeyError(name)

    def core(self) -> Collection[int]:
        return self._solver.get_core() or ()
