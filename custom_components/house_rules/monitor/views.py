"""Views of the store at one moment, through which formulas are evaluated."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass

from ..logic.fields import STAMPS, UNDATED
from ..logic.formula import Value
from .lookups import Question
from .store import NO_RECORD, Record, Store
from .timer_queue import TimerQueue


class PresentView:
    """A view of the latest version. It notes when each lookup's answer expires."""

    def __init__(
        self, store: Store, questions: Mapping[str, Question], expiries: TimerQueue[str]
    ) -> None:
        self.time = 0.0
        self._records = store.records
        self._sets = store.sets
        self._questions = questions
        self._expiries = expiries

    def field(self, element: str, name: str) -> Value:
        """Return a field of an element."""
        return self._records.get(element, NO_RECORD).get(name)

    def members(self, over: Hashable) -> Collection[str]:
        """Return the ids of a set's elements."""
        return self._sets[over]

    def ask(self, key: str, owner: str, *inputs: Value) -> Value:
        """Answer a question, and look at `owner` again when the answer expires."""
        value, until = self._questions[key](self.time, inputs)
        self._expiries.wake(owner, until)
        return value


@dataclass(frozen=True, slots=True)
class PastView:
    """A view of one version at one time, valid while the store keeps that version."""

    store: Store
    questions: Mapping[str, Question]
    version: int
    time: float

    def record(self, element: str) -> Record:
        """Return an element's record."""
        return self.store.record_at(self.version, element)

    def field(self, element: str, name: str) -> Value:
        """Return a field of an element."""
        if element in self.store.replaced:
            return self.record(element).get(name)
        return self.store.records.get(element, NO_RECORD).get(name)

    def members(self, over: Hashable) -> Collection[str]:
        """Return the ids of a set's elements."""
        return self.store.members_at(self.version, over)

    def ask(self, key: str, _owner: str, /, *inputs: Value) -> Value:
        """Answer a question."""
        return self.questions[key](self.time, inputs)[0]


@dataclass(frozen=True, slots=True)
class _AlteredView:
    """A past view in which some fields read differently."""

    moment: PastView

    def members(self, over: Hashable) -> Collection[str]:
        return self.moment.members(over)

    def ask(self, key: str, owner: str, /, *inputs: Value) -> Value:
        return self.moment.ask(key, owner, *inputs)


class BackdatedView(_AlteredView):
    """A view in which timestamps that date from Home Assistant's start are 0."""

    def field(self, element: str, name: str) -> Value:
        """Return a field of an element."""
        value = self.moment.field(element, name)
        if name in STAMPS and isinstance(value, float):
            undated = self.moment.field(element, UNDATED)
            return 0.0 if isinstance(undated, float) and value <= undated else value
        return value


@dataclass(frozen=True, slots=True)
class Overlay(_AlteredView):
    """A view in which some elements have other records."""

    records: Mapping[str, Record]

    def field(self, element: str, name: str) -> Value:
        """Return a field of an element."""
        if element in self.records:
            return self.records[element].get(name)
        return self.moment.field(element, name)
