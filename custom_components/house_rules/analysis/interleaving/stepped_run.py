"""A run that is taken one step at a time, so that others can come between."""

from dataclasses import dataclass, replace

from ...logic.formula import TRUE, Field, Formula
from ..rules import STARTED, Command, Start, Step, Trigger
from ..symbolic.events import Cause
from ..symbolic.runs import Run, Way
from ..symbolic.state import State

_BARE = Start(Trigger(id="", sources=()), TRUE, ())


@dataclass(frozen=True, slots=True, eq=False)
class Cue:
    """An event, and the step of a run that it came from, if any."""

    cause: Cause
    sources: tuple[str, ...]
    part: Part | None = None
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
class Word:
    """The value that a run gave a field, and how many writes had come before."""

    value: Formula
    turn: int


class Part(Run):
    """Its `state` is the home's, as it was after its latest step."""

    def __init__(self, way: Way, cue: Cue, state: State, time: float) -> None:
        super().__init__(Way(way.rule, _BARE), cue.cause, state)
        self.way, self.cue = way, cue
        #: When it was triggered, in seconds since the outside event.
        self.time = time
        #: By time, the last value that it gave each field.
        self.words: dict[float, dict[Field, Word]] = {}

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
