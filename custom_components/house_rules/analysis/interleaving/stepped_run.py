"""A run that is executed one step at a time, and the events that start it."""

from dataclasses import dataclass, replace

from ...logic.formula import TRUE, Field, Formula
from ..iteration import group_by
from ..rules import STARTED, Command, Step, Trigger, TriggerPath
from ..symbolic.events import TriggeringEvent
from ..symbolic.runs import EntryPath, SymbolicRun
from ..symbolic.state import State

_BARE = TriggerPath(Trigger(id="", sources=()), TRUE, ())


@dataclass(frozen=True, slots=True, eq=False)
class PendingEvent:
    """An event to be dispatched, with the run and step that caused it, if any."""

    cause: TriggeringEvent
    sources: tuple[str, ...]
    run: SteppedRun | None = None
    index: int = 0

    @property
    def step(self) -> Step | None:
        """The step that it came from."""
        return self.run.path.start.steps[self.index] if self.run else None

    def admits(self, start: TriggerPath, state: State) -> Formula:
        """Return whether a start's conditions pass in a state, after this event."""

        def recall(moment: str, leaf: Formula) -> Formula:
            if moment == STARTED:
                return state.value(leaf, recall)
            return self.cause.recall(moment, leaf)

        return state.value(start.condition, recall)


@dataclass(frozen=True, slots=True)
class LastWrite:
    """The value that a run gave a field, and how many writes had come before."""

    value: Formula
    turn: int


class SteppedRun(SymbolicRun):
    """A run that is executed one step at a time, so that others can come between.

    Its `state` is the home's state after its latest step.
    """

    def __init__(
        self, path: EntryPath, event: PendingEvent, state: State, time: float
    ) -> None:
        super().__init__(EntryPath(path.rule, _BARE), event.cause, state)
        self.path, self.event = path, event
        #: When it was triggered, in seconds since the outside event.
        self.time = time
        #: By time, the last value that it gave each field.
        self.last_writes: dict[float, dict[Field, LastWrite]] = {}

    def execute(self, index: int, step: Step, state: State) -> State:
        """Return the state after a step whose guard is known to be true."""
        self.state = state
        self._execute(index, step if step.guard is TRUE else replace(step, guard=TRUE))
        return self.state

    def evaluate(self, formula: Formula, state: State) -> Formula:
        """Return the value of a formula that may also read the present."""
        return state.value(formula, self._recall)


def by_entity(command: Command) -> dict[str, Command]:
    """Split a command, since each entity reports its change by itself."""
    writes = group_by(command.writes, lambda write: write.entity)
    if len(writes) == 1:
        return dict.fromkeys(writes, command)
    return {entity: replace(command, writes=(*own,)) for entity, own in writes.items()}
