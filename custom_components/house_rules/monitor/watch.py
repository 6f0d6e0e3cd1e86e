"""Watches one policy: from changed elements, through batches, to episodes."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from math import inf
from operator import itemgetter
from typing import NamedTuple

from ..logic.build import all_of, compare
from ..logic.fields import RAW_STATE, STATE, UNDATED
from ..logic.formula import Clock, Field, Formula, Held, Opaque, Var, walk
from ..logic.meaning import Binding
from ..logic.polarity import certainly, possibly
from ..logic.policy import Policy
from .backends import Backend, Ids
from .blindness import Blindness
from .calendar import Calendar
from .contexts import Change, Projection, projection
from .episode_tracker import EpisodeTracker, PolicyTests, TooManyViolations
from .episodes import Episode
from .lookups import HOME, Lookups, OpaqueSource, Variables
from .plan import Plan
from .query import Query
from .scheduler import SchedulerFactory
from .store import Record, Store
from .timer_queue import TimerQueue
from .unknowns import EvaluationSources, UnknownCause
from .unreadable import unreadable
from .views import PastView, PresentView
from .watch_state import WatchState
from .windows import Window
from .worsening import Difference, Overlay

#: For each episode that a policy may have, so many violations may wait for its `for`.
PENDING_PER_EPISODE = 10


@dataclass(frozen=True, kw_only=True, slots=True)
class WatchSettings:
    """What the watches of one monitor are made with."""

    store: Store
    calendar: Calendar
    outside: OpaqueSource
    backend: Backend
    scheduler: SchedulerFactory
    max_delay: float
    #: A policy with more episodes at once than this is `TooManyViolations`.
    most_violations: float
    #: Where episodes go as they start and end.
    news: deque[Episode]
    #: Where a policy's id goes when what it cannot read may have changed.
    blinked: set[str]


class _Step(NamedTuple):
    """What one change of the store did to the contexts."""

    version: int
    time: float
    removal: bool
    changes: list[Change]


class Watch:
    """Everything that is kept for one policy.

    It is a draft, which reports nothing, until it has been filled and has taken over.
    """

    def __init__(self, policy: Policy, settings: WatchSettings) -> None:
        self._settings = settings
        self._store = settings.store
        self._alarms = TimerQueue[str]()
        self._windows: list[Window] = []
        self._lookups = Lookups(settings.calendar, settings.outside, self._window)
        self._present = PresentView(
            settings.store, self._lookups.questions, self._alarms
        )
        self.blindness = Blindness(policy, self._store)
        self._sources = EvaluationSources(self.blindness, self._lookups, self._alarms)
        self._unreadable: frozenset[UnknownCause] | None = None
        #: Whether a reading may have been lost since one of the violations began.
        self._is_exposed = False
        #: While violations are suspended, each element's last record and its fields.
        self._seen: dict[str, tuple[Record | None, tuple[object, ...]]] = {}
        names = {n.name for n in walk(*policy.formulas) if isinstance(n, Field)}
        self._fields = [*names, STATE, RAW_STATE, UNDATED]
        self._batch: list[_Step] = []
        self._last_step = -inf
        self._is_draft = True
        self._most_matches = settings.most_violations * (
            PENDING_PER_EPISODE if policy.delay else 1
        )

        def abstract(formula: Formula) -> Formula:
            return self._lookups.abstract(formula, dict(policy.variables))

        when, holds, cleared = map(abstract, policy.formulas)
        self._holds = holds
        fails = possibly if policy.violate_if_unknown else certainly
        broken = [certainly(when), fails(holds, False), *_distinctness(policy)]
        self._plan = Plan(policy.variables, all_of(broken))
        self.checker = settings.backend(self._plan, self._present)
        self._uncleared = policy.clear_when and self._query(
            policy.variables, certainly(cleared, False)
        )
        self._broken = abstract(policy.broken)
        tests = PolicyTests(
            when=when,
            holds=holds,
            cleared=cleared,
            broken=self._broken,
            is_uncleared=lambda i: bool(
                self._uncleared and i in self._uncleared.matches
            ),
        )
        self.tracker = EpisodeTracker(
            policy, tests, self._sources, settings.news, settings.most_violations
        )
        self._scheduler = settings.scheduler(self._plan)
        self._asks = bool(self._lookups.questions)
        parts = self._store, self._present, self.blindness.lines
        self._project = projection(self._plan.contexts, *parts)
        #: Windows must know of a loss before the contexts are projected.
        self._find_losses = projection((), *parts) if self._windows else None
        #: The longest that a batch waits. A `for` timer must be set before it runs out.
        self.patience = min(settings.max_delay, policy.delay or inf)

        self.sets, self.named = policy.sets, policy.named_elements
        self.is_opaque = any(isinstance(n, Opaque) for n in walk(*policy.formulas))
        self._sources.has_hidden_readings = self.is_opaque or bool(self._windows)
        # Only the store can be seen as it was, so whatever else remembers cannot wait.
        self._may_wait = (
            self._scheduler.batches
            and policy.severity != "critical"
            and not (self._uncleared or self._windows or self.is_opaque)
            and not any(context.volatile for context in self._plan.contexts)
        )

    def _query(self, variables: Variables, test: Formula) -> Query:
        settings = self._settings
        return Query(variables, test, settings.store, self._present, settings.backend)

    def _window(
        self, key: str, node: Held, variables: Variables, test: Formula
    ) -> Window:
        sets: list[Collection[str]] = [self._store.sets[s] for _, s in variables]
        window = Window(node, variables, test, self._sources, sets, self._query)
        self._windows.append(window)
        self._sources.windows[key] = window
        return window

    @property
    def policy(self) -> Policy:
        """What is watched."""
        return self.tracker.policy

    @property
    def is_waiting(self) -> bool:
        """Whether there is a batch that has not been checked."""
        return bool(self._batch)

    @property
    def deadline(self) -> float:
        """When `tick` must be called, unless something changes first."""
        return min(self._alarms.next, self.tracker.timers.next)

    def elements(self) -> list[str]:
        """Return everything that the policy reads, witnesses before bindings."""
        sets = self._store.sets
        members = (element for over in self.sets[::-1] for element in sets[over])
        return list(dict.fromkeys([HOME, *self.named, *members]))

    def suits(self, policy: Policy, settings: WatchSettings) -> bool:
        """Return whether a watch made with these would do the same as this one."""
        if not any(isinstance(node, Clock) for node in walk(*policy.formulas)):
            settings = replace(settings, calendar=self._settings.calendar)
        return (policy, settings) == (self.policy, self._settings)

    def fill(self, elements: Collection[str], now: float) -> None:
        """Look at elements, and report nothing."""
        self._is_draft = True
        self.notice(elements, now, removal=False)
        self.flush()

    def unreadable(self, now: float) -> frozenset[UnknownCause]:
        """Return what keeps the policy from being checked for some binding."""
        if self._unreadable is None:
            moment = self.past(now)
            self._unreadable = unreadable(
                self.policy, self._broken, self._sources, moment
            )
        return self._unreadable

    def explained(self, binding: Binding, now: float) -> Episode | None:
        """Return an open episode with its facts as they are now, if they are seen."""
        ids, moment = tuple(binding.values()), self.past(now)
        if (episode := self.tracker.open.get(ids)) is None or episode.unchecked_since:
            return None
        is_seen = self.tracker.is_broken(ids, moment) or (
            self._uncleared and ids in self._uncleared.matches
        )
        return self.tracker.episode(ids, moment) if is_seen else None

    def watch_state(self, now: float) -> WatchState:
        """Return all that is remembered. No batch may be waiting."""
        return replace(
            self.tracker.watch_state(),
            windows=tuple(window.window_state() for window in self._windows),
            missing=self.blindness.missing() if self.tracker or self._windows else {},
            mark=self.blindness.mark,
            time=now,
            patient_until=self._sources.patient_until,
        )

    def take_over(
        self,
        watch_state: WatchState,
        changed: Collection[str],
        now: float,
        *,
        edited: bool,
    ) -> None:
        """Catch up with what has changed since `fill`, and carry on from an estate."""
        self._sources.patient_until = watch_state.patient_until
        expired = self._alarms.pop_due(now)
        self.fill(dict.fromkeys([*changed, *expired]), now)
        self.blindness.take_over(watch_state.missing, max(now, watch_state.mark))
        moment = self.past(now)
        if self._windows:
            everything = self.elements()
            for window in self._windows:  # The inner ones come first.
                window.update(everything, moment, inf, removal=False)
                window.take_over(watch_state, moment)
            self.fill(everything, now)
        self._is_draft, self._is_exposed = False, bool(self.blindness.losses)
        self._seen.clear()
        self._note_blindness()
        with self._sources.sharing():
            self.tracker.take_over(
                watch_state, self.checker.matches, moment, edited=edited
            )

    def notice(self, elements: Collection[str], now: float, removal: bool) -> bool:
        """Take in one change of the store; a `removal` if something read is gone.

        Return False if that has made no news, and left `is_waiting` and `deadline` be.
        """
        blindness, busy = self.blindness, self._asks
        if busy:
            self._present.time = now
            if self._find_losses:
                elements = self._update_windows(
                    self._find_losses, elements, now, removal
                )
            if self._lookups.unsure:
                self._note_blindness()
        changes: list[Change] = []
        effect = 0
        for element in elements:
            effect |= self._project(element, changes)
        if blindness.pending:
            busy |= self._take_losses(now)
        if changes:
            if self._batch and self._scheduler.cuts(changes, effect):
                self.flush()
                busy = True
            if self.checker.offer(changes):
                self._add(_Step(self._store.version, now, removal, changes), effect)
                busy = True
        if self._uncleared:
            self._notice_clearing(self._uncleared, elements, now, removal)
            busy = True
        if self._is_exposed or self.tracker.suspended.reads:
            busy |= self._review_suspended(elements, now, removal)
        if blindness.elements or (self._asks and self._lookups.unsure):
            self._note_blindness()
        return busy

    def _update_windows(
        self, look: Projection, elements: Collection[str], now: float, removal: bool
    ) -> Collection[str]:
        """Return the elements that have changed, and those whose windows have."""
        mark, moment = self.blindness.mark, self.past(now)
        for element in elements:
            look(element, [])
        if self.blindness.pending:
            self._take_losses(now)
        for window in self._windows:
            if owners := window.update(elements, moment, mark, removal=removal):
                elements = dict.fromkeys([*elements, *owners])
        return elements

    def _take_losses(self, now: float) -> bool:
        """Take what was lost or found, and return whether a batch was checked first."""
        is_losing = self.blindness.is_losing
        if flushes := is_losing and bool(self._batch):
            self.flush()
        self._is_exposed |= is_losing and bool(self.tracker)
        was_blind = bool(self.blindness.elements)
        self.blindness.update(now)
        if was_blind:
            self._note_blindness()
        return flushes

    def _note_blindness(self) -> None:
        self._unreadable = None
        if not self._is_draft:
            self._settings.blinked.add(self.policy.id)

    def _review_suspended(
        self, elements: Collection[str], now: float, removal: bool
    ) -> bool:
        """Review the violations that a change may decide. Return whether any wait."""
        tracker = self.tracker
        if not tracker.suspended:
            self._is_exposed = bool(tracker) and bool(self.blindness.losses)
            self._seen.clear()
            return False
        if self._is_draft:
            return False
        self.flush()
        moment = self.past(now)
        changed = [e for e in elements if self._may_differ(e) or removal]
        with self._sources.sharing():
            for ids in tracker.suspended.affected(changed, moment, removal=removal):
                if ids in self.checker.matches:
                    tracker.begin(ids, moment)
                else:
                    tracker.end(ids, moment, removal)
        return True

    def _may_differ(self, element: str) -> bool:
        """Return False for a new record in which all that is read is as it was."""
        store = self._store
        record, (earlier, before) = (
            store.records.get(element),
            self._seen.get(element, (None, ())),
        )
        read = (
            *(record and record.get(name) for name in self._fields),
            *(element in store.sets[over] for over in self.sets),
        )
        self._seen[element] = record, read
        # Without a new record, it is here because the answer to a lookup has expired.
        return self._sources.has_hidden_readings or record is earlier or read != before

    def _add(self, step: _Step, effect: int) -> None:
        # A change that comes alone costs less to check than to set a timer for.
        alone = not self._batch and step.time >= self._last_step + self.patience
        self._last_step = step.time
        self._batch.append(step)
        # Whether a lost reading suspends a violation cannot be told of a past moment.
        is_plain = not self._is_exposed and step.time >= self._sources.patient_until
        if self._may_wait and is_plain and not alone:
            self._scheduler.add(step.changes, effect)
        elif not self._uncleared:
            self.flush()

    def _notice_clearing(
        self, uncleared: Query, elements: Collection[str], now: float, removal: bool
    ) -> None:
        flipped = uncleared.check(elements)
        self.flush()
        for ids in () if self._is_draft else sorted(flipped):
            if ids not in uncleared.matches and ids not in self.checker.matches:
                self.tracker.end(ids, self.past(now), removal)

    def suppose(
        self, before: Mapping[str, Record], after: Mapping[str, Record], now: float
    ) -> list[Episode]:
        """Return a few violations that one pretended change begins or worsens.

        No batch may be waiting. No time passes, so `held` and `was` stay as they are.
        """
        self._present.time = now
        real = {element: self._store.records[element] for element in (*before, *after)}
        try:
            self._pretend(before)
            flipped, moment = self._pretend(after), self.past(now)
            difference = Difference(Overlay(moment, {**real, **before}), moment, after)
            found = difference.harmed(
                self.policy, self._holds, self.checker.matches, flipped
            )
            return [self.tracker.episode(ids, moment) for ids in found]
        finally:
            self._pretend(real)
            self.blindness.pending.clear()

    def _pretend(self, records: Mapping[str, Record]) -> Collection[Ids]:
        self._store.records.update(records)
        changes: list[Change] = []
        for element in records:
            self._project(element, changes)
        return self.checker.check() if changes and self.checker.offer(changes) else ()

    def tick(self, now: float) -> None:
        """Do what is due at the deadline."""
        if elements := self._alarms.pop_due(now):
            self.notice(elements, now, removal=False)
        if self.tracker.timers.next <= now:
            self.flush()
            self.tracker.tick(self.past(now), self.checker.matches)

    def flush(self) -> None:
        """Check the batch."""
        if not self._batch:
            return
        batch, self._batch = self._batch, []
        if self._scheduler.size:
            self._scheduler.clear()
        if not (flipped := self.checker.check()):
            return
        if len(self.checker.matches) > self._most_matches:
            raise TooManyViolations
        if self._is_draft:
            return
        causes = sorted(self._causes(batch, flipped), key=_in_order)
        for step, own in groupby(causes, key=itemgetter(0)):
            moment = self.past(step.time, step.version)
            with self._sources.sharing():
                for _, ids in own:
                    if ids in self.checker.matches:
                        self.tracker.begin(ids, moment)
                    else:
                        self.tracker.end(ids, moment, step.removal)

    def _causes(
        self, batch: list[_Step], flipped: Collection[Ids]
    ) -> list[tuple[_Step, Ids]]:
        """Pair each binding with the step that flipped it, which only one did."""
        if len(batch) == 1:
            return [(batch[0], ids) for ids in flipped]
        arity = self._plan.arity
        steps_of: dict[str, set[int]] = {HOME: set()}
        for index, step in enumerate(batch):
            for context, element, _, _ in step.changes:
                owner = element if context < arity else HOME
                steps_of.setdefault(owner, set()).add(index)

        def cause(ids: Ids) -> _Step:
            suspects = sorted(steps_of[HOME].union(*(steps_of.get(e, ()) for e in ids)))
            broken = ids in self.checker.matches

            def has_flipped(index: int) -> bool:
                moment = self.past(batch[index].time, batch[index].version)
                return self.tracker.is_broken(ids, moment) == broken

            first = bisect_left(suspects, True, hi=len(suspects) - 1, key=has_flipped)
            return batch[suspects[first]]

        return [(cause(ids), ids) for ids in flipped]

    def past(self, time: float, version: int | None = None) -> PastView:
        """Return a view of a version of the store, by default the latest."""
        version = self._store.version if version is None else version
        return PastView(self._store, self._lookups.questions, version, time)


def _in_order(cause: tuple[_Step, Ids]) -> tuple[int, float, Ids]:
    step, ids = cause
    return step.version, step.time, ids


def _distinctness(policy: Policy) -> list[Formula]:
    variables = [Var(name) for name, _ in policy.variables]
    return [
        certainly(compare("<", variables[i], variables[j]))
        for i, j in policy.ordered_pairs
    ]
