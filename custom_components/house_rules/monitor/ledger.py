"""Turns one policy's violations into episodes, once they have lasted long enough."""

from collections import deque
from dataclasses import replace
from math import inf

from ..logic.fields import NO_VALUE
from ..logic.formula import Formula
from ..logic.meaning import Binding
from ..logic.policy import Policy
from .agenda import Agenda
from .checkers import Ids
from .codegen import compiled
from .episodes import Episode, Reason
from .explain import explain
from .lookups import Lookups
from .moments import Past
from .query import Query

_SECONDS_BETWEEN_LOOKS = 1.0


class Ledger:
    """The open episodes of one policy, and the violations that may become one."""

    def __init__(
        self,
        policy: Policy,
        broken: Formula,
        cleared: Formula,
        lookups: Lookups,
        news: deque[Episode],
    ) -> None:
        self.policy = policy
        self.open: dict[Ids, Episode] = {}
        self.timers = Agenda[Ids]()
        #: Until this time, a violation that rests on a missing value waits for it.
        self.patient_until = -inf
        self._due: dict[Ids, float] = {}
        self._names = [name for name, _ in policy.variables]
        self._broken = broken
        self._is_broken = compiled(broken)
        self._is_cleared = compiled(cleared)
        self._origins = lookups.origins
        self._news = news

    def is_broken(self, ids: Ids, moment: Past) -> bool:
        """Return whether a binding is a violation."""
        variables = zip(self.policy.variables, ids, strict=True)
        return all(e in moment.members(over) for (_, over), e in variables) and bool(
            self._is_broken(moment, self._binding(ids))
        )

    def lingers(self, ids: Ids, uncleared: Query) -> bool:
        """Return whether `clear_when` keeps a binding's episode open."""
        return ids in self.open and ids in uncleared.matches

    def begin(self, ids: Ids, moment: Past) -> None:
        """Note that a binding has become a violation."""
        if ids in self.open:
            return
        if self.policy.delay:
            self._wait(ids, moment.time + self.policy.delay)
        else:
            self._start(ids, moment)

    def tick(self, moment: Past) -> None:
        """Start the episodes of the violations that have lasted long enough."""
        for ids in sorted(self.timers.pop_due(moment.time)):
            if (due := self._due.get(ids, inf)) <= moment.time:
                del self._due[ids]
                self._start(ids, moment)
            else:
                self.timers.wake(ids, due)

    def end(self, ids: Ids, moment: Past, removal: bool) -> None:
        """Note that a binding is no longer a violation."""
        self._due.pop(ids, None)
        if episode := self.open.pop(ids, None):
            reason = "removed" if removal else self._reason(episode.binding, moment)
            self._news.append(replace(episode, end=moment.time, reason=reason))

    def _reason(self, binding: Binding, moment: Past) -> Reason:
        outcomes = self._is_broken(moment, binding), self._is_cleared(moment, binding)
        return "unknown" if None in outcomes else "restored"

    def _wait(self, ids: Ids, due: float) -> None:
        self._due[ids] = due
        self.timers.wake(ids, due)

    def _start(self, ids: Ids, moment: Past) -> None:
        binding = self._binding(ids)
        facts = explain(self._broken, moment, binding, self._origins)
        if moment.time < self.patient_until and any(
            fact.value is None or fact.value in NO_VALUE for fact in facts
        ):
            again = moment.time + _SECONDS_BETWEEN_LOOKS
            self._wait(ids, min(again, self.patient_until))
            return
        records = {element: moment.record(element) for element in ids}
        episode = Episode(self.policy, binding, moment.time, facts, records)
        self.open[ids] = episode
        self._news.append(episode)

    def _binding(self, ids: Ids) -> Binding:
        return dict(zip(self._names, ids, strict=True))
