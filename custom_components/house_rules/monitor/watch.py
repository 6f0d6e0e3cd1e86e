"""Watches one policy: from changed elements, through batches, to episodes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from math import inf
from operator import itemgetter

from ..logic.formula import (
    After,
    Bounded,
    Clock,
    Formula,
    Held,
    Opaque,
    contains,
)
from ..logic.meaning import Binding
from ..logic.polarity import certainly
from ..logic.policy import Policy
from .backends import Ids
from .batch import BatchStep, date_flips
from .blindness import Blindness
from .contexts import Change, projection
from .episode_tracker import EpisodeTracker, PolicyTests, TooManyViolations
from .episodes import Episode
from .lookups import HOME, Lookups, Variables
from .measurements import Measurement, lookups_within, measure
from .plan import Plan, violation_test
from .query import Query
from .store import Record
from .supposition import Supposition
from .suspended import SeenRecords
from .timer_queue import TimerQueue
from .unknowns import EvaluationSources, UnknownCause
from .unreadable import unreadable
from .views import PastView, PresentView
from .watch_settings import WatchSettings
from .watch_state import WatchState
from .windows.calm import CalmReadings
from .windows.policy_windows import PolicyWindows

#: How many violations may wait for their `for`, for each episode that is allowed.
PENDING_PER_EPISODE = 10


class Watch:
    """The part of a monitor that checks one policy and reports its episodes.

    A new watch reports nothing until `take_over` has been called.
    """

    def __init__(self, policy: Policy, settings: WatchSettings) -> None:
        self._settings = settings
        self._store = settings.store
        self._expiries = TimerQueue[str]()
        #: As of the last change. Any evaluation since may have set an earlier one.
        self._next_expiry = inf
        self._lookups = Lookups(
            settings.calendar,
            settings.outside,
            lambda *w: self._windows.add(*w),  # noqa: PLW0108
        )
        self._present = PresentView(
            settings.store, self._lookups.questions, self._expiries
        )
        self.blindness = Blindness(policy, self._store)
        self._sources = EvaluationSources(self.blindness, self._lookups, self._expiries)
        self._windows: PolicyWindows = PolicyWindows(
            policy, self._sources, self._present, settings, self._query
        )
        self._unreadable: frozenset[UnknownCause] | None = None
        #: Whether a reading may have been lost since one of the violations began.
        self._may_have_lost = False
        self._seen = SeenRecords(policy, self._store)
        self._batch: list[BatchStep] = []
        self._last_step = -inf
        self._is_filling = True
        #: Called after each change, with the elements that it concerns and the time.
        self.observer: Callable[[Collection[str], float], None] | None = None
        #: If False, `observer` is called only while a reading or an answer is missing.
        self.is_observed = True
        self._most_matches = settings.most_violations * (
            PENDING_PER_EPISODE if policy.delay else 1
        )
        self._scope = dict(policy.variables)
        when, holds, cleared = map(self.abstract, policy.formulas)
        self._holds = holds
        self._plan = Plan(policy.variables, violation_test(policy, when, holds))
        self.checker = settings.backend(self._plan, self._present)
        self._uncleared = uncleared = policy.clear_when and self._query(
            policy.variables, certainly(cleared, False)
        )
        self._broken = self.abstract(policy.broken)
        tests = PolicyTests(
            when=when,
            holds=holds,
            cleared=cleared,
            broken=self._broken,
            is_uncleared=lambda i: bool(uncleared and i in uncleared.matches),
        )
        self.tracker = EpisodeTracker(
            policy, tests, self._sources, settings.reports, settings.most_violations
        )
        self._scheduler = settings.scheduler(self._plan)
        self._has_lookups = bool(self._lookups.questions)
        parts = self._store, self._present, self.blindness.lines
        involved = settings.involved.get(policy.id)
        self._project = projection(self._plan.contexts, *parts, involved)
        #: A projection that only finds losses, which `held` needs before the contexts.
        has_held = contains(Held, *policy.formulas)
        self._find_losses = projection((), *parts) if has_held else None
        #: Whether any change may alter what is stored at once, which traces are not.
        self._is_stateful = contains(Held | After | Opaque | Clock, *policy.formulas)
        #: The longest that a batch waits. A `for` timer must be set before it runs out.
        self.max_wait = min(settings.max_delay, policy.delay or inf)

        self.sets, self.named = policy.sets, policy.named_elements
        self.is_opaque = contains(Opaque, *policy.formulas)
        self._sources.has_hidden_readings = self.is_opaque or bool(self._windows)
        plain = () if self.is_opaque else self._windows.plain_histories
        outer = (when, holds, cleared), self.tracker, self.checker, self._store
        self._calm = CalmReadings(plain, *outer) if plain else None
        # A batch is checked late, and only the store keeps its past versions. So a
        # policy with any other state is checked after every change.
        self._may_wait = (
            self._scheduler.batches
            and involved is None
            and policy.severity != "critical"
            and not (self._uncleared or self._windows or self.is_opaque)
            and not any(context.volatile for context in self._plan.contexts)
        )

    def abstract(self, formula: Formula) -> Formula:
        """Return a part of the policy with lookups in it: see `Lookups.abstract`."""
        return self._lookups.abstract(formula, self._scope)

    @property
    def sources(self) -> EvaluationSources:
        """What an evaluation of a part of the policy needs."""
        return self._sources

    def _query(self, variables: Variables, test: Formula) -> Query:
        settings = self._settings
        return Query(variables, test, settings.store, self._present, settings.backend)

    @property
    def policy(self) -> Policy:
        """The policy that is watched."""
        return self.tracker.policy

    @property
    def is_waiting(self) -> bool:
        """Whether there is a batch that has not been checked."""
        return bool(self._batch)

    @property
    def deadline(self) -> float:
        """When `tick` must be called, unless something changes first."""
        return min(self._expiries.next, self.tracker.timers.next)

    def elements(self) -> list[str]:
        """Return the elements that the policy reads, those of inner sets first."""
        sets = self._store.sets
        members = (element for over in self.sets[::-1] for element in sets[over])
        return list(dict.fromkeys([HOME, *self.named, *members]))

    def is_equivalent(self, policy: Policy, settings: WatchSettings) -> bool:
        """Return whether a new watch with these arguments would behave like this."""
        if not contains(Clock | Bounded, *policy.formulas):
            settings = replace(settings, calendar=self._settings.calendar)
        return (policy, settings) == (self.policy, self._settings)

    def fill(self, elements: Collection[str], now: float) -> None:
        """Read elements into the contexts. Nothing is reported until `take_over`."""
        self._is_filling = True
        self.notice(elements, now, removal=False)
        self.flush()

    def unreadable(self, now: float) -> frozenset[UnknownCause]:
        """Return what keeps the policy from being checked for some binding."""
        if self._unreadable is None:
            sources, moment = self._sources, self.past(now)
            self._unreadable = unreadable(self.policy, self._broken, sources, moment)
        return self._unreadable

    def explained(self, binding: Binding, now: float) -> Episode | None:
        """Return an open episode with its current facts, if it is seen to go on."""
        return self.tracker.explained(tuple(binding.values()), self.past(now))

    def measurements(self, binding: Binding, now: float) -> tuple[Measurement, ...]:
        """Return the value and limit of each statistic that a binding alone decides."""
        statistics, origins = self._sources.statistics, self._lookups.origins
        lookups = lookups_within(self._broken, binding)
        return measure(lookups, statistics, origins, self.past(now))

    def watch_state(self, now: float, *, traces: bool = True) -> WatchState:
        """Return the state that another watch can take over. Call `flush` first."""
        state = replace(
            self.tracker.watch_state(),
            missing=self.blindness.missing() if self.tracker or self._windows else {},
            mark=self.blindness.mark,
            time=now,
            patient_until=self._sources.patient_until,
        )
        return self._windows.added_to(state, traces=traces)

    def take_over(
        self, state: WatchState, changed: Collection[str], now: float, *, edited: bool
    ) -> None:
        """Re-read what has `changed` since `fill`, restore a state, and report."""
        self._sources.patient_until = state.patient_until
        expired = self._expiries.pop_due(now)
        self.fill(dict.fromkeys([*changed, *expired]), now)
        self.blindness.take_over(state.missing, max(now, state.mark))
        moment = self.past(now)
        if self._windows:
            everything = self.elements()
            self._windows.take_over(state, everything, now)
            self.fill(everything, now)
        self._is_filling, self._may_have_lost = False, bool(self.blindness.losses)
        self._seen.clear()
        self._reset_unreadable()
        with self._sources.sharing():
            self.tracker.take_over(state, self.checker.matches, moment, edited=edited)

    def notice(
        self,
        elements: Collection[str],
        now: float,
        removal: bool,
        before: Record | None = None,
    ) -> bool:
        """Process one change of the store. `removal` says that an element has gone.

        `before` is the old record, if the change has only replaced one.
        Return False if it reported nothing, and left `is_waiting` and `deadline` alone.
        """
        blindness, busy, was_unanswered = self.blindness, self._is_stateful, False
        if self._has_lookups:
            if self._calm and before and self._calm.keep(elements, before, now):
                known, self._next_expiry = self._next_expiry, self._expiries.next
                return self._next_expiry != known
            self._present.time = now
            if self._sources.windows:
                mark = blindness.mark
                if self._find_losses:
                    for element in elements:
                        self._find_losses(element, [])
                    if blindness.pending:
                        self._apply_losses(now)
                elements = self._windows.update(elements, now, mark, removal)
            was_unanswered = bool(self._lookups.unanswered)
        changes: list[Change] = []
        effect = 0
        for element in elements:
            effect |= self._project(element, changes)
        if blindness.pending:
            busy |= self._apply_losses(now)
        if changes:
            if self._batch and self._scheduler.cuts(changes, effect):
                self.flush()
                busy = True
            if self.checker.offer(changes):
                self._add(BatchStep(self._store.version, now, removal, changes), effect)
                busy = True
        if self._uncleared:
            self._notice_clearing(self._uncleared, elements, now, removal)
            busy = True
        if self._may_have_lost or self.tracker.suspended.reads:
            busy |= self._review_suspended(elements, now, removal)
        unanswered = self._has_lookups and (was_unanswered or self._lookups.unanswered)
        if missing := blindness.elements or unanswered:
            self._reset_unreadable()
        if (missing or self.is_observed) and self.observer:
            self.observer(elements, now)
        known, self._next_expiry = self._next_expiry, self._expiries.next
        return busy or self._next_expiry != known

    def _apply_losses(self, now: float) -> bool:
        """Apply lost and regained readings. Return whether that flushed the batch."""
        is_losing = self.blindness.is_losing
        if flushes := is_losing and bool(self._batch):
            self.flush()
        self._may_have_lost |= is_losing and bool(self.tracker)
        was_blind = bool(self.blindness.elements)
        self.blindness.update(now, is_losing=is_losing)
        if was_blind:
            self._reset_unreadable()
        return flushes

    def _reset_unreadable(self) -> None:
        self._unreadable = None
        if not self._is_filling:
            self._settings.readability_changed.add(self.policy.id)

    def _review_suspended(
        self, elements: Collection[str], now: float, removal: bool
    ) -> bool:
        """Re-check suspended violations after a change. Return whether any exist."""
        tracker = self.tracker
        if not tracker.suspended:
            self._may_have_lost = bool(tracker) and bool(self.blindness.losses)
            self._seen.clear()
            return False
        if self._is_filling:
            return False
        self.flush()
        moment = self.past(now)
        always = removal or self._sources.has_hidden_readings
        changed = [e for e in elements if self._seen.may_differ(e) or always]
        affected = tracker.suspended.affected(changed, moment, removal=removal)
        self._report(affected, moment, removal)
        return True

    def _add(self, step: BatchStep, effect: int) -> None:
        # A change that comes alone costs less to check than to set a timer for.
        alone = not self._batch and step.time >= self._last_step + self.max_wait
        self._last_step = step.time
        self._batch.append(step)
        # Losses keep no history, so a change that may suspend a violation cannot wait.
        is_plain = not self._may_have_lost and step.time >= self._sources.patient_until
        if self._may_wait and is_plain and not alone:
            self._scheduler.add(step.changes, effect)
        elif not self._uncleared:
            self.flush()

    def _notice_clearing(
        self, uncleared: Query, elements: Collection[str], now: float, removal: bool
    ) -> None:
        flipped = uncleared.check(elements)
        self.flush()
        for ids in () if self._is_filling else sorted(flipped):
            if ids not in uncleared.matches and ids not in self.checker.matches:
                self.tracker.end(ids, self.past(now), removal)

    def suppose(
        self, before: Mapping[str, Record], after: Mapping[str, Record], now: float
    ) -> list[Episode]:
        """Return the first violations that a hypothetical change starts or worsens.

        The change is from the records in `before` to those in `after`. Call `flush`
        first. No time passes, so `held` and `was` stay as they are.
        """
        self._present.time = now
        supposition = Supposition(
            tracker=self.tracker,
            windows=self._windows,
            holds=self._holds,
            checker=self.checker,
            project=self._project,
        )
        try:
            return supposition.begun_or_worse(before, after, self.past(now))
        finally:
            self.blindness.pending.clear()

    def tick(self, now: float) -> None:
        """Do what is due at the deadline."""
        if elements := self._expiries.pop_due(now):
            self.notice(elements, now, removal=False)
        if self.tracker.timers.next <= now:
            self.flush()
            self.tracker.tick(self.past(now), self.checker.matches)

    def flush(self) -> None:
        """Check the batch, and report the episodes that start or end."""
        if not self._batch:
            return
        batch, self._batch = self._batch, []
        if self._scheduler.size:
            self._scheduler.clear()
        if not (flipped := self.checker.check()):
            return
        if len(self.checker.matches) > self._most_matches:
            raise TooManyViolations
        if self._is_filling:
            return
        dated = date_flips(batch, flipped, self._has_flipped)
        for step, own in groupby(dated, key=itemgetter(0)):
            moment = self.past(step.time, step.version)
            self._report(map(itemgetter(1), own), moment, step.removal)

    def _has_flipped(self, ids: Ids, step: BatchStep) -> bool:
        was_broken = self.tracker.is_broken(ids, self.past(step.time, step.version))
        return was_broken == (ids in self.checker.matches)

    def _report(self, bindings: Iterable[Ids], moment: PastView, removal: bool) -> None:
        """Tell the tracker whether each of these bindings is a violation now."""
        with self._sources.sharing():
            for ids in bindings:
                if ids in self.checker.matches:
                    self.tracker.begin(ids, moment)
                else:
                    self.tracker.end(ids, moment, removal)

    def past(self, time: float, version: int | None = None) -> PastView:
        """Return a view of a version of the store, by default the latest."""
        version = self._store.version if version is None else version
        return PastView(self._store, self._lookups.questions, version, time)
