"""Follows a story along each of its paths, one at a time, by telling it again."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator

from ...logic.build import all_of, definitely, known, negate
from ...logic.formula import Apply, Const, Formula, IfElse
from ..solver import Model, Solver
from ..symbolic.state import same


class Choices:
    """One path. It takes the preferred side of each fork, except at some."""

    def __init__(
        self, solver: Solver, given: Formula, detours: tuple[int, ...]
    ) -> None:
        self._solver, self._given, self._detours = solver, given, detours
        #: How many it has come to.
        self.forks = 0
        #: What has to be so of the unknowns, besides what was given.
        self.facts: list[Formula] = []
        self._made: dict[Hashable, bool] = {}

    def toss(self, question: Hashable) -> bool:
        """Answer a question that no state decides, the same way each time."""
        if question not in self._made:
            self._made[question] = self._fork(True)
        return self._made[question]

    def holds(self, test: Formula, *, prefer: bool) -> bool:
        """Return whether a test that is never unknown is true on this path."""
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
        """Return a value as it is on this path.

        What is computed is tried with one input, since sums would grow with each lap.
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


def paths[T](
    solver: Solver, given: Formula, story: Callable[[Choices], T]
) -> Iterator[T]:
    """Yield the outcome of each path, those with the fewest detours first."""
    waiting: deque[tuple[int, ...]] = deque([()])
    while waiting:
        detours = waiting.popleft()
        yield story(choices := Choices(solver, given, detours))
        later = range(max(detours, default=0) + 1, choices.forks + 1)
        waiting += ((*detours, fork) for fork in later)
