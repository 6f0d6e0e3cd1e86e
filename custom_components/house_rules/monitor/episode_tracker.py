"""Turns one policy's violations into episodes, once they have lasted long enough.

A violation is over only when the readings emit so. If it can no longer be seen because
a reading was lost while it lasted, it is suspended: its episode stays open, or its
`for` timer runs on, until that reading is back.
"""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from math import inf

from ..logic import fields
from ..logic.build import any_of, negate
from ..logic.formula import Formula
from ..logic.meaning import Binding
from ..logic.policy import Policy
from .backends import Ids
from .codegen import compiled
from .episodes import MOST_FACTS, Episode, Reason
from .explain import deciding_lookups, explain
from .lookups import HOME
from .measurements import measure
from .suspended import Suspended
from .timer_queue import TimerQueue
from .unknowns import Evaluation, EvaluationSources, Outcome, Unknown, awaits_a_reading
from .views import BackdatedView, PastView
from .watch_state import PendingViolation, WatchState

#: The seconds after `patient_until` that the slowest integrations take to connect.
#: Until then, their entities that have no unique id do not even exist.
LONGEST_ABSENCE = 540.0


class TooManyViolations(Exception):
    """The error for a policy with too many violations to keep track of."""


@dataclass(frozen=True, kw_only=True, slots=True)
class PolicyTests:
    """A policy's formulas, after `Lookups.abstract`."""

    when: Formula
    holds: Formula
    cleared: Formula
    broken: Formula
    #: Says whether `clear_when` is false for a binding.
    is_uncleared: Callable[[Ids], bool]


class EpisodeTracker:
    """The open episodes of one policy, and the violations that may become one."""

    def __init__(
        self,
        policy: Policy,
        tests: PolicyTests,
        sources: EvaluationSources,
        reports: deque[Episode],
        most_episodes: float,
    ) -> None:
        self.policy = policy
        self.open: dict[Ids, Episode] = {}
        self.timers = TimerQueue[Ids]()
        self.suspended = Suspended()
        #: For each violation that has no episode yet: when one starts, and its mark.
        self._pending: dict[Ids, tuple[float, float]] = {}
        #: The restored violations whose elements may not have appeared yet.
        self._inherited: set[Ids] = set()
        self._tests, self._sources, self._reports = tests, sources, reports
        self._most_episodes = most_episodes
        self._is_broken = compiled(tests.broken)
        self._continues = any_of([tests.broken, negate(tests.cleared)])
        self._reads_stamps = policy.reads_stamps

    def __len__(self) -> int:
        return len(self.open) + len(self._pending)

    def is_broken(self, ids: Ids, moment: PastView) -> bool:
        """Return whether a binding is a violation."""
        binding = self.policy.binding(ids)
        return self._applies(ids, moment) and bool(self._is_broken(moment, binding))

    def begin(self, ids: Ids, moment: PastView) -> None:
        """Note that a binding has become a violation, or is seen to be one again."""
        self.suspended.discard(ids)
        self._inherited.discard(ids)
        if ids in self.open:
            self._set_unchecked(ids, None)
            return
        if (pending := self._pending.get(ids)) is None:
            mark = max(moment.time, self._sources.blindness.mark)
            pending = self._pending[ids] = moment.time + self.policy.delay, mark
        if pending[0] > moment.time:
            self.timers.wake(ids, pending[0])
        else:
            self._start(ids, moment)

    def tick(self, moment: PastView, violations: Collection[Ids]) -> None:
        """Start the episodes of the violations that have lasted long enough."""
        due = [i for i in self.timers.pop_due(moment.time) if i in violations]
        is_due = (self._pending.get(ids, (inf,))[0] <= moment.time for ids in due)
        if len(self.open) + sum(is_due) > self._most_episodes:
            raise TooManyViolations
        for ids in sorted(due):
            self.begin(ids, moment)

    def end(self, ids: Ids, moment: PastView, removal: bool) -> None:
        """End a binding's violation, or suspend it if a lost reading may hide it."""
        episode = self.open.get(ids)
        if episode and self._tests.is_uncleared(ids):
            self.begin(ids, moment)
            return
        if not (episode or ids in self._pending):
            return
        mark = episode.mark if episode else self._pending[ids][1]
        evaluation = Evaluation(self._sources, moment, mark)
        outcome = self._outcome(ids, evaluation, moment, mark)
        if awaits_a_reading(outcome):
            self.suspended.add(ids, evaluation.reads)
            if episode:
                self._set_unchecked(ids, episode.unchecked_since or moment.time)
            return
        self.suspended.discard(ids)
        self._pending.pop(ids, None)
        if episode:
            del self.open[ids]
            removal = removal or not self._applies(ids, moment)
            reason = "removed" if removal else _reason(outcome)
            lapsed = reason == "restored" and self._has_lapsed(episode.binding, moment)
            self._reports.append(episode.ended(moment.time, reason, lapsed=lapsed))

    def _outcome(
        self, ids: Ids, evaluation: Evaluation, moment: PastView, mark: float
    ) -> Outcome:
        """Return whether a violation continues, though the checker does not see it."""
        sources, binding = self._sources, self.policy.binding(ids)
        test = self._continues if ids in self.open else self._tests.broken
        if absent := self._awaited_elements(ids, moment):
            evaluation.reads.elements.update([HOME, *absent])
            sources.expiries.wake(HOME, sources.patient_until + LONGEST_ABSENCE)
            return Unknown.of("lost", absent[0])
        if not self._applies(ids, moment):
            return False
        if self._reads_stamps and self._is_broken(BackdatedView(moment), binding):
            evaluation.value(test, binding)
            evaluation.note_facts(self.episode(ids, moment).facts)
            return Unknown.of("early")
        if sources.is_complete(mark, moment.time) and (
            compiled(test)(moment, binding) is False
        ):
            return False
        return evaluation.value(test, binding)

    def _awaited_elements(self, ids: Ids, moment: PastView) -> list[str]:
        """Return the elements of a restored violation that have yet to appear."""
        patient_until = self._sources.patient_until
        if moment.time >= patient_until + LONGEST_ABSENCE or ids not in self._inherited:
            return []
        facts = self.open[ids].facts if ids in self.open else ()
        elements = (*ids, *(fact.element for fact in facts))
        absent = [e for e in elements if e not in moment.store.records]
        if not absent:
            self._inherited.remove(ids)
        return absent

    def _has_lapsed(self, binding: Binding, moment: PastView) -> bool:
        tests = self._tests.when, self._tests.holds
        return all(compiled(test)(moment, binding) is not True for test in tests)

    def explained(self, ids: Ids, moment: PastView) -> Episode | None:
        """Return an open episode with its current facts, if it is seen to go on."""
        if (episode := self.open.get(ids)) is None or episode.unchecked_since:
            return None
        is_seen = self.is_broken(ids, moment) or self._tests.is_uncleared(ids)
        return self.episode(ids, moment) if is_seen else None

    def episode(self, ids: Ids, moment: PastView) -> Episode:
        """Return the episode that a violation would begin."""
        binding, origins = self.policy.binding(ids), self._sources.lookups.origins
        facts = explain(self._tests.broken, moment, binding, origins)
        elements = (*ids, *(fact.element for fact in facts[:MOST_FACTS]))
        records = {element: moment.record(element) for element in elements}
        mark = self._pending[ids][1] if ids in self._pending else moment.time
        episode = Episode(self.policy, binding, moment.time, facts, records, mark=mark)
        if statistics := self._sources.statistics:
            lookups = deciding_lookups(self._tests.broken, moment, binding)
            measured = measure(lookups, statistics, origins, moment)
            return replace(episode, measurements=measured)
        return episode

    def watch_state(self) -> WatchState:
        """Return the open episodes and the running timers."""
        timers = (
            PendingViolation(self.policy.binding(ids), due, self.policy.delay, mark)
            for ids, (due, mark) in self._pending.items()
        )
        return WatchState(episodes=tuple(self.open.values()), timers=tuple(timers))

    def take_over(
        self,
        watch_state: WatchState,
        violations: Collection[Ids],
        moment: PastView,
        *,
        edited: bool,
    ) -> None:
        """Replace all episodes and timers with those of a saved state.

        Those that are no longer violations end, as `removed` if the policy was edited.
        """
        self.open, self._pending, self.suspended = {}, {}, Suspended()
        for episode in watch_state.episodes:
            if (ids := self._ids(episode.binding)) is None:
                self._reports.append(episode.ended(moment.time, "removed"))
                continue
            self.open[ids] = replace(
                episode,
                policy=self.policy,
                binding=self.policy.binding(ids),
                carried=True,
            )
            self._reports.append(self.open[ids])
        for binding, due, delay, mark in watch_state.timers:
            if (ids := self._ids(binding)) is not None:
                self._pending[ids] = due + (self.policy.delay - delay), mark
        unseen = {*self.open, *self._pending}.difference(violations)
        self._inherited = set() if edited else set(unseen)
        for ids in sorted(unseen):
            self.end(ids, moment, edited)
        for ids in sorted(violations):
            self.begin(ids, moment)

    def _applies(self, ids: Ids, moment: PastView) -> bool:
        variables = zip(self.policy.variables, ids, strict=True)
        return all(e in moment.members(over) for (_, over), e in variables)

    def _start(self, ids: Ids, moment: PastView) -> None:
        episode = self.episode(ids, moment)
        if self._may_be_due_to_startup(episode, moment):
            evaluation = Evaluation(self._sources, moment, episode.mark)
            evaluation.value(self._tests.broken, episode.binding)
            evaluation.note_facts(episode.facts)
            self.suspended.add(ids, evaluation.reads)
            return
        if len(self.open) >= self._most_episodes:
            raise TooManyViolations
        del self._pending[ids]
        self.open[ids] = episode
        self._reports.append(episode)

    def _may_be_due_to_startup(self, episode: Episode, moment: PastView) -> bool:
        """Return whether a violation may be due only to Home Assistant's start."""
        if moment.time < self._sources.patient_until and any(
            fact.value is None or fact.value in fields.NO_VALUE
            for fact in episode.facts
        ):
            return True
        return self._reads_stamps and not self._is_broken(
            BackdatedView(moment), episode.binding
        )

    def _set_unchecked(self, ids: Ids, since: float | None) -> None:
        if (episode := self.open[ids]).unchecked_since != since:
            self.open[ids] = replace(episode, unchecked_since=since, carried=True)
            self._reports.append(self.open[ids])

    def _ids(self, binding: Binding) -> Ids | None:
        """Return the ids for a binding from before an edit, or None if it is invalid.

        The edit may have renamed the variables.
        """
        names = [name for name, _ in self.policy.variables]
        if len(binding) != len(names):
            return None
        by_name = binding.keys() == set(names)
        ids = [binding[name] for name in (names if by_name else binding)]
        for i, j in self.policy.ordered_pairs:
            if ids[i] == ids[j]:
                return None
            ids[i], ids[j] = sorted((ids[i], ids[j]))
        return None if (found := tuple(ids)) in self.open else found


def _reason(outcome: Outcome) -> Reason:
    """Return why an episode ends. Readings lost before it began do not count."""
    is_unknown = isinstance(outcome, Unknown) and outcome.has("absent", "error")
    return "unknown" if is_unknown else "restored"
