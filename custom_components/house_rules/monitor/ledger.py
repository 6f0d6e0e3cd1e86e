"""Turns one policy's violations into episodes, once they have lasted long enough."""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import replace
from math import inf

from ..logic.fields import NO_VALUE, RAW_STATE
from ..logic.formula import Formula
from ..logic.meaning import Binding
from ..logic.policy import Policy
from .agenda import Agenda
from .checkers import Ids
from .codegen import compiled
from .episodes import MOST_FACTS, Episode, Reason
from .estate import Estate, Timer
from .explain import explain
from .lookups import Lookups
from .moments import Past, Resumed

_SECONDS_BETWEEN_LOOKS = 1.0


class Ledger:
    """The open episodes of one policy, and the violations that may become one."""

    def __init__(
        self,
        policy: Policy,
        broken: Formula,
        cleared: Formula,
        lookups: Lookups,
        uncleared: Callable[[Ids], bool],
        news: deque[Episode],
    ) -> None:
        """`uncleared` says whether `clear_when` is false for a binding."""
        self.policy = policy
        self.open: dict[Ids, Episode] = {}
        self.timers = Agenda[Ids]()
        #: Until this time, a violation that rests on a missing value waits for it.
        self._patient_until = -inf
        self._due: dict[Ids, float] = {}
        #: Episodes and timers that were taken over, but are no violations here so far.
        self._doubtful: set[Ids] = set()
        self._unsure_until = -inf
        self._names = [name for name, _ in policy.variables]
        self._broken = broken
        self._is_broken = compiled(broken)
        self._is_cleared = compiled(cleared)
        self._origins = lookups.origins
        self._uncleared = uncleared
        self._news = news

    def is_broken(self, ids: Ids, moment: Past) -> bool:
        """Return whether a binding is a violation."""
        return self._applies(ids, moment) and bool(
            self._is_broken(moment, self._binding(ids))
        )

    def lingers(self, ids: Ids) -> bool:
        """Return whether `clear_when` keeps a binding's episode open."""
        return ids in self.open and self._uncleared(ids)

    def begin(self, ids: Ids, moment: Past) -> None:
        """Note that a binding has become a violation."""
        self._doubtful.discard(ids)
        if ids in self.open:
            return
        due = self._due.pop(ids, moment.time + self.policy.delay)
        if due > moment.time:
            self._wait(ids, due)
        else:
            self._start(ids, moment)

    def tick(self, moment: Past) -> None:
        """Start the episodes of the violations that have lasted long enough."""
        for ids in sorted(self.timers.pop_due(moment.time)):
            if ids in self._doubtful:
                self._review(ids, moment, edited=False)
            elif (due := self._due.get(ids, inf)) <= moment.time:
                del self._due[ids]
                self._start(ids, moment)
            else:
                self.timers.wake(ids, due)

    def end(self, ids: Ids, moment: Past, removal: bool) -> None:
        """Note that a binding is no longer a violation."""
        self._due.pop(ids, None)
        self._doubtful.discard(ids)
        if episode := self.open.pop(ids, None):
            reason = "removed" if removal else self._reason(episode.binding, moment)
            self._news.append(episode.ended(moment.time, reason))

    def episode(self, ids: Ids, moment: Past) -> Episode:
        """Return the episode that a violation would begin."""
        binding = self._binding(ids)
        facts = explain(self._broken, moment, binding, self._origins)
        elements = (*ids, *(fact.element for fact in facts[:MOST_FACTS]))
        records = {element: moment.record(element) for element in elements}
        return Episode(self.policy, binding, moment.time, facts, records)

    def estate(self) -> Estate:
        """Return the open episodes and the running timers."""
        delay = self.policy.delay
        timers = (Timer(self._binding(i), due, delay) for i, due in self._due.items())
        return Estate(
            episodes=tuple(self.open.values()),
            timers=tuple(timers),
            patient_until=self._patient_until,
        )

    def take_over(
        self,
        estate: Estate,
        violations: Collection[Ids],
        moment: Past,
        *,
        memory: float,
        edited: bool,
    ) -> None:
        """Carry on from an estate alone. The policy looks back `memory` seconds.

        What is no violation any more ends, as removed if an edit has done that.
        """
        self._patient_until = estate.patient_until
        self._unsure_until = max(moment.time, estate.patient_until) + memory
        self.open, self._due, self._doubtful = {}, {}, set()
        for episode in estate.episodes:
            if (ids := self._ids(episode.binding)) is None:
                self._news.append(episode.ended(moment.time, "removed"))
                continue
            self.open[ids] = replace(
                episode, policy=self.policy, binding=self._binding(ids), carried=True
            )
            self._news.append(self.open[ids])
        for binding, due, delay in estate.timers:
            if (ids := self._ids(binding)) is not None and ids not in self.open:
                self._due[ids] = due + (self.policy.delay - delay)
        for ids in sorted({*self.open, *self._due}.difference(violations)):
            self._review(ids, moment, edited=edited)
        for ids in sorted(violations):
            self.begin(ids, moment)

    def _review(self, ids: Ids, moment: Past, *, edited: bool) -> None:
        """End what was taken over, unless nothing shows yet that it is over."""
        if self.lingers(ids):
            self._doubtful.discard(ids)
        elif self._may_go_on(ids, moment):
            self._doubtful.add(ids)
            self.timers.wake(ids, moment.time + _SECONDS_BETWEEN_LOOKS)
        else:
            self.end(ids, moment, edited or not self._applies(ids, moment))

    def _may_go_on(self, ids: Ids, moment: Past) -> bool:
        facts = self.open[ids].facts if ids in self.open else ()
        is_early = moment.time < self._patient_until
        if not self._applies(ids, moment):
            return is_early
        elements = (*ids, *(fact.element for fact in facts))
        if is_early and any(moment.field(e, RAW_STATE) in NO_VALUE for e in elements):
            return True
        resumed = Resumed(moment, {f[:2]: f.value for f in facts}, self._patient_until)
        broken = self._is_broken(resumed, self._binding(ids))
        return moment.time < self._unsure_until if broken is None else bool(broken)

    def _applies(self, ids: Ids, moment: Past) -> bool:
        variables = zip(self.policy.variables, ids, strict=True)
        return all(e in moment.members(over) for (_, over), e in variables)

    def _reason(self, binding: Binding, moment: Past) -> Reason:
        outcomes = self._is_broken(moment, binding), self._is_cleared(moment, binding)
        return "unknown" if None in outcomes else "restored"

    def _wait(self, ids: Ids, due: float) -> None:
        self._due[ids] = due
        self.timers.wake(ids, due)

    def _start(self, ids: Ids, moment: Past) -> None:
        episode = self.episode(ids, moment)
        if moment.time < self._patient_until and any(
            fact.value is None or fact.value in NO_VALUE for fact in episode.facts
        ):
            again = moment.time + _SECONDS_BETWEEN_LOOKS
            self._wait(ids, min(again, self._patient_until))
            return
        self.open[ids] = episode
        self._news.append(episode)

    def _binding(self, ids: Ids) -> Binding:
        return dict(zip(self._names, ids, strict=True))

    def _ids(self, binding: Binding) -> Ids | None:
        """Return a binding of another version, whose variables may be renamed."""
        if len(binding) != len(self._names):
            return None
        by_name = binding.keys() == set(self._names)
        ids = [binding[name] for name in (self._names if by_name else binding)]
        for i, j in self.policy.ordered_pairs:
            if ids[i] == ids[j]:
                return None
            ids[i], ids[j] = sorted((ids[i], ids[j]))
        return None if (found := tuple(ids)) in self.open else found
