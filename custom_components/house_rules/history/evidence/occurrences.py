"""Counts the times that a fault took place, given the events that call for it."""

from collections.abc import Callable
from math import inf

from ...analysis.report.situation import Situation
from ...logic.polarity import conjuncts
from .recorded_values import Evaluation, Snapshot

#: Events that are fewer seconds apart than this are one: a group follows its member,
#: and a loop sets itself off.
SAME_EVENT = 1.0
#: The seconds within which an automation starts after its trigger has fired.
PROMPTLY = 2.0
#: The same, for one that waits for a device to report what another has asked of it.
EVENTUALLY = 10.0


class Occurrences:
    """A count of a situation's occurrences.

    If the history has the automations' runs, an event counts once they have all run.
    That accounts for one that was off, did not exist, or was still busy.
    """

    def __init__(self, situation: Situation, *, has_runs: bool) -> None:
        self.count, self.last = 0, -inf
        self._participants, self._has_runs = situation.participants, has_runs
        self._needs = conjuncts(situation.claim)
        self._is_immediate = situation.is_immediate
        #: What must have been true if they ran, so that it need not be recorded.
        self._implied = {t for p in self._participants for t in p.implied if has_runs}
        self._busy = 0 if has_runs else max(p.busy for p in self._participants)
        self._latest_event = -inf
        #: The automations that have yet to run for that event, each with its deadline.
        self._awaited: dict[str, float] = {}
        self._aftermath = situation.aftermath
        #: The time of an occurrence that counts only if its aftermath lasts.
        self._unsettled: float | None = None

    def is_called_for(self, event: Evaluation) -> bool:
        """Return whether an event leads to the fault, if the automations run."""
        return self._is_immediate and all(
            outcome or (outcome is None and test in self._implied)
            for test in self._needs
            for outcome in [event.holds(test)]
        )

    def add(self, time: float) -> None:
        """Take in an event that calls for the fault."""
        earlier, self._latest_event = self._latest_event, time
        if time - earlier < SAME_EVENT or time - self.last < self._busy:
            return
        if not self._has_runs:
            self._count(time)
            return
        self._awaited = {
            each.entity_id: time + (PROMPTLY if each.is_direct else EVENTUALLY)
            for each in self._participants
        }

    def note_run(self, time: float, entity_id: str) -> None:
        """Take in the start of an automation's run."""
        if time <= self._awaited.get(entity_id, -inf):
            del self._awaited[entity_id]
            if not self._awaited:
                self._count(self._latest_event)

    def settle(self, now: float, home: Callable[[float], Snapshot]) -> None:
        """Let time pass until `now`, with the home as it is."""
        if self._aftermath and (began := self._unsettled) is not None:
            test, seconds = self._aftermath
            time = min(now, due := began + seconds)
            if time >= min(due, began + EVENTUALLY):
                has_lasted = Evaluation(home(time).read).holds(test)
                if time == due or not has_lasted:
                    self._unsettled = None
                if time == due and has_lasted:
                    self.count, self.last = self.count + 1, began

    def interrupt(self) -> None:
        """Give up on what is under way, since Home Assistant has stopped."""
        self._awaited, self._unsettled = {}, None

    def forget(self) -> None:
        """Start again, since an automation has been edited."""
        self.count, self.last = 0, -inf
        self.interrupt()

    def _count(self, time: float) -> None:
        if self._aftermath:
            self._unsettled = time
        else:
            self.count, self.last = self.count + 1, time
