"""Runs that overlap in time: a trigger fires while an earlier run is waiting."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ...logic.build import all_of, any_of, negate
from ...logic.formula import FALSE, TRUE, Formula
from ...logic.polarity import conjuncts
from ..rules import Command, Signal, Step, TriggerPath, Wait
from .context import AnalysisContext
from .events import TriggeringEvent
from .runs import EntryPath, EnvironmentModel, SymbolicRun
from .state import State, differs

#: The seconds within which a sensor may ordinarily change back.
ORDINARY_GAP = 20
#: The most waits of one run that are tried. More would show the same fault.
MOST_WAITS = 4


@dataclass(frozen=True, slots=True, eq=False)
class Overlap:
    """A run that goes to its end, and one that is triggered during a wait of it."""

    first: SymbolicRun
    second: SymbolicRun
    #: Whether both are triggered, and the first gets through all of its waits.
    happens: Formula

    @property
    def changes_sensor(self) -> Formula:
        """Whether the second event is more than an update of other attributes."""
        cause, change = self.second.cause, self.second.path.trigger.change
        if change is None:
            return TRUE
        return differs(*(s.value(change.field) for s in (cause.before, cause.after)))


class _Interruption(EnvironmentModel):
    """An environment in which a trigger fires during the wait that a path names."""

    def __init__(
        self, analysis: AnalysisContext, other: EntryPath, *, is_dropped: bool
    ) -> None:
        self._analysis, self._other, self._is_dropped = analysis, other, is_dropped
        self.run: SymbolicRun | None = None
        self.waits: Formula = FALSE

    def wait(self, run: SymbolicRun, index: int, wait: Wait, guard: Formula) -> State:
        if index + 1 != run.path.through:
            return super().wait(run, index, wait, guard)
        cause = self._analysis.event(self._other, run.state)
        spare = (wait.seconds or 0) - (self._other.trigger.hold or 0) - ORDINARY_GAP
        patience = math.inf if self._is_dropped else max(spare, 0)
        self.run, self.waits = SymbolicRun(self._other, cause, patience=patience), guard
        return cause.after if self._is_dropped else self.run.state


def overlap(
    analysis: AnalysisContext,
    path: EntryPath,
    index: int,
    other: EntryPath,
    *,
    is_dropped: bool,
) -> Overlap | None:
    """Return the runs if `other` is triggered during the wait at an index of a path.

    If it `is_dropped`, the second run is what it would have done.
    """
    environment = _Interruption(analysis, other, is_dropped=is_dropped)
    path = replace(path, through=index + 1)
    first = SymbolicRun(
        path, analysis.event(path), environment=environment, patience=math.inf
    )
    if (second := environment.run) is None:
        return None
    needs = first.starts, environment.waits, second.starts, first.completes
    return Overlap(first, second, all_of(needs))


def whole_run(
    path: EntryPath, cause: TriggeringEvent, state: State | None = None
) -> SymbolicRun:
    """Return a run that goes on through all of its waits."""
    return SymbolicRun(path, cause, state, patience=math.inf)


def waits_of(start: TriggerPath, seconds: float) -> list[tuple[int, Wait]]:
    """Return the first few waits that may take some seconds, each with its index."""
    by_place: dict[object, tuple[int, Wait]] = {}
    for index, step in enumerate(start.steps):
        if isinstance(step, Wait) and (step.seconds is None or step.seconds >= seconds):
            by_place.setdefault(step.location, (index, step))
    return [*by_place.values()][:MOST_WAITS]


def commands_after(start: TriggerPath, index: int) -> Iterator[Command]:
    """Yield the commands that a run can come to only through the wait at an index."""
    wait, *rest = start.steps[index:]
    return (step for step in rest if isinstance(step, Command) and leads_to(wait, step))


def leads_to(earlier: Step, later: Step) -> bool:
    """Return whether any run that takes a step has plainly taken an earlier one."""
    return {*conjuncts(earlier.guard)} <= {TRUE, *conjuncts(later.guard)}


def is_work(step: Step) -> bool:
    """Return whether a step does something outside its run."""
    return isinstance(step, Command | Signal)


def takes_any(run: SymbolicRun, steps: Iterable[Step]) -> Formula:
    """Return whether a run takes one of some steps."""
    wanted = {*steps}
    return any_of(effect.guard for effect in run.effects if effect.step in wanted)


def does_nothing(run: SymbolicRun) -> Formula:
    """Return whether a run ends without having done any work."""
    return negate(takes_any(run, filter(is_work, run.path.start.steps)))
