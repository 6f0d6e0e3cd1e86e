"""Explores the branches of an execution by repeating it with different choices."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator

from ...logic.build import all_of, definitely, known, negate
from ...logic.formula import Apply, Const, Formula, IfElse
from ..solver import Model, Solver
from ..symbolic.state import same


class Choices:
    """The decisions taken at the forks of one execution, and the facts they assume.

    It takes the preferred side of each fork, except those numbered in `detours`.
    """

    def __init__(
        self, solver: Solver, given: Formula, detours: tuple[int, ...]
    ) -> None:
        self._solver, self._given, self._detours = solver, given, detours
        #: How many forks it has reached.
        self.forks = 0
        #: What must be true of the unknowns, besides what was given.
        self.facts: list[Formula] = []
        self._made: dict[Hashable, bool] = {}

    def decide(self, question: Hashable) -> bool:
        """Decide a question that no state settles, with the same answer each time."""
        if question not in self._made:
            self._made[question] = self._fork(True)
        return self._made[question]

    def holds(self, test: Formula, *, prefer: bool) -> bool:
        """Return whether a test that is never unknown is true in this execution."""
        if isinstance(test, Const):
            return bool(test.value)
        if test not in self._made:
            outcome = self._solver.satisfiable(self._known, test)
            if outcome and self._solver.satisfiable(self._known, negate(test)):
                outcome = self._fork(prefer)
                self.facts.append(test if outcome else negate(test))
            self._made[test] = outcome
        return self._made[test]

    def settled(self, value: Formula) -> Formula:
        """Return the value that a formula has in this execution.

        A computed value is tried with one input only, or sums would grow with each lap.
        """
        while isinstance(value, IfElse):
            taken = self.holds(definitely(value.test), prefer=True)
            value = value.then if taken else value.otherwise
        if not isinstance(value, Apply):
            return value
        model = self._solver.solve(self._known, known(value)) or Model({}, certain=True)
        self.facts += (
            same(leaf, Const(model.value(leaf))) for leaf in model.reasons([value])
        )
        return Const(model.value(value))

    @property
    def _known(self) -> Formula:
        return all_of([self._given, *self.facts])

    def _fork(self, prefer: bool) -> bool:
        self.forks += 1
        return prefer != (self.forks in self._detours)


def explore[T](
    solver: Solver, given: Formula, execute: Callable[[Choices], T]
) -> Iterator[T]:
    """Yield the result for each set of choices, those with the fewest detours first."""
    waiting: deque[tuple[int, ...]] = deque([()])
    while waiting:
        detours = waiting.popleft()
        yield execute(choices := Choices(solver, given, detours))
        later = range(max(detours, default=0) + 1, choices.forks + 1)
        waiting += ((*detours, fork) for fork in later)
