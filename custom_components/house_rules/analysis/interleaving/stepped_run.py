"""A run that is taken one step at a time, so that others can come between."""

from dataclasses import dataclass, replace

from ...logic.formula import TRUE, Field, Formula
from ..rules import STARTED, Command, Start, Step, Trigger
from ..symbolic.events import TriggeringEvent
from ..symbolic.runs import EntryPath, SymbolicRun
from ..symbolic.state import State

_BARE = Start(Trigger(id="", sources=()), TRUE, ())


@dataclass(frozen=True, slots=True, eq=False)
class PendingEvent:
    """An event, and the step of a run that it came from, if any."""

    cause: TriggeringEvent
    sources: tuple[str, ...]
    part: SteppedRun | None = None
    index: int = 0

    @property
    def step(self) -> Step | None:
        """The step that it came from."""
        return self.part.way.start.steps[self.index] if self.part else None

    def admits(self, start: Start, state: State) -> Formula:
        """Return whether the conditions of a start that this fires pass in a state."""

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
    """Its `state` is the home's, as it was after its latest step."""

    def __init__(
        self, way: EntryPath, cue: PendingEvent, state: State, time: float
    ) -> None:
        super().__init__(EntryPath(way.rule, _BARE), cue.cause, state)
        self.way, self.cue = way, cue
        #: When it was triggered, in seconds since the outside event.
        self.time = time
        #: By time, the last value that it gave each field.
        self.words: dict[float, dict[Field, LastWrite]] = {}

    def take(self, index: int, step: Step, state: State) -> State:
        """Return the state after a step whose guard is known to be true."""
        self.state = state
        self._take(index, step if step.guard is TRUE else replace(step, guard=TRUE))
        return self.state

    def evaluate(self, formula: Formula, state: State) -> Formula:
        """Return the value of a formula that may also read the present."""
        return state.value(formula, self._recall)


def by_entity(command: Command) -> dict[str, Command]:
    """Split a command, since each entity reports its change by itself."""
    entities = dict.fromkeys(write.entity for write in command.writes)
    if len(entities) == 1:
        return dict.fromkeys(entities, command)
    return {
        entity: replace(
            command, writes=tuple(w for w in command.writes if w.entity == entity)
        )
        for entity in entities
    }
