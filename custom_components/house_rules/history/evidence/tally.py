"""Follows one situation through a history, and gathers its evidence."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from math import inf
from typing import NamedTuple

from ...analysis.home_protocol import SUN
from ...analysis.report.situation import Situation
from ...analysis.rules import Pinned, is_entity
from ...logic.build import all_of
from ...logic.fields import NO_VALUE
from ...logic.formula import TRUE, Formula, contains
from ...monitor.calendar import Calendar
from ..sources.rows import RAN, Row, Uptime, time_of
from .clock_events import ClockEvents
from .coincidence import Coincidence
from .earlier_runs import EarlierRuns
from .evidence import Count, Evidence
from .occurrences import Occurrences
from .recorded_values import Evaluation, Snapshot, around_event, entities_read

_HOUR = 3600


class Recording(NamedTuple):
    """What there is to know of a history besides its rows."""

    zone: tzinfo
    calendar: Calendar
    entities: Collection[str]
    #: The automations of which every run is in it.
    runs_of: Collection[str]


class _Hold(NamedTuple):
    """A trigger that is waiting for its `for` to pass."""

    until: float
    #: The rows of its sources from just before it began to wait.
    before: Mapping[str, Row]


@dataclass(slots=True)
class _Step:
    """An unusual step that a situation needs, and how often it has been seen."""

    test: Formula
    #: Those at whose changes it is looked for. Empty if it is the whole situation.
    entities: set[str]
    times: int = 0
    last: float = -inf

    @classmethod
    def of(cls, situation: Situation, test: Formula) -> _Step:
        """Return a step. A jump the other way, which fires nothing, is not one."""
        if test is situation.claim:
            return cls(test, set())
        fires = situation.event.fires if contains(Pinned, test) else TRUE
        return cls(all_of([test, fires]), entities_read(test))

    def note(self, now: float, event: Evaluation) -> None:
        """Count an event, if it is such a step."""
        if now > self.last and event.holds(self.test):
            self.times, self.last = self.times + 1, now


class Tally:
    """The evidence for one situation, kept up as its entities' rows are fed in."""

    def __init__(self, situation: Situation, recording: Recording) -> None:
        self._situation, self._calendar = situation, recording.calendar
        self._automations = situation.automations
        self._has_runs = all(a in recording.runs_of for a in self._automations)
        self._switches = {a for a in self._automations if a in recording.entities}
        self._sources = {
            s for s in situation.event.sources if is_entity(s) and s != SUN
        }
        self._clock = ClockEvents(situation.event, recording.zone, recording.calendar)
        self._steps = [_Step.of(situation, test) for test in situation.unusual]
        self._occurrences = Occurrences(situation, has_runs=self._has_runs)
        self._coincidence = Coincidence(situation)
        self._earlier = EarlierRuns(situation.earlier_runs)
        direct = [each for each in situation.participants if each.is_direct]
        is_recorded = self._clock or any(s in recording.entities for s in self._sources)
        is_evident = not is_recorded and any(each.is_unambiguous for each in direct)
        #: The automations whose runs stand for an event that is not itself recorded.
        self._signs = {each.entity_id for each in direct if is_evident}
        #: The entities whose rows it needs.
        self.entities = {
            *(*self._automations, *self._sources, *self._clock.entities),
            *entities_read(*situation.formulas),
        }
        self._came_together = False
        self._rows: dict[str, Row] = {}
        self._hold: _Hold | None = None
        self._start = self._now = self._next_tick = inf

    def begin(self, uptime: Uptime) -> None:
        """Start afresh, as Home Assistant did. The rows up to then fire nothing."""
        self._rows, self._hold = {}, None
        self._start = self._now = uptime.start
        self._occurrences.interrupt()
        self._coincidence.skip_to(uptime.start)
        self._next_tick = self._clock.next_after(self._now, self._rows)

    def feed(self, now: float, rows: Sequence[Row]) -> None:
        """Take in the rows of one instant.

        They have no order, and an automation's writes may be among them. So each event
        finds the other entities as they were before that instant.
        """
        self.advance(now)
        changed: dict[str, Row] = {}
        for row in rows:
            old = changed.get(row.entity_id) or self._rows.get(row.entity_id)
            if row.state is not RAN:
                changed[row.entity_id] = row
                if old and now > self._start:
                    self._change(now, old, row)
        for row in rows:
            if row.state is RAN:
                self._run(now, row.entity_id)
        if self._situation.earlier_runs:
            moved = [
                e for e, row in changed.items() if _differs(self._rows.get(e), row)
            ]
            self._earlier.note(now, rows, moved)
        self._rows |= changed
        if not changed.keys().isdisjoint(self._clock.entities):
            self._next_tick = self._clock.next_after(self._now, self._rows)

    def advance(self, now: float) -> None:
        """Let time pass, with no row."""
        while (hold := self._hold) or self._next_tick <= now:
            if hold and hold.until <= min(now, self._next_tick):
                self._hold = None
                self._fire(hold.until, self._event(hold.until, hold.before, {}))
            elif (tick := self._next_tick) <= now:
                self._next_tick = self._clock.next_after(tick, self._rows)
                self._offer(tick, self._event(tick, {}, {}, is_tick=True), {}, {})
            else:
                break
        self._coincidence.sample_until(now, self._at)
        self._occurrences.settle(now, self._at)
        self._now = max(now, self._now)

    def evidence(self, start: float, end: float, *, is_exact: bool) -> Evidence:
        """Return what was found. `is_exact` is whether the rows miss nothing."""

        def count(times: int, last: float) -> Count | None:
            return (
                Count(times=times, last=last, start=start, end=end) if times else None
            )

        seen, chance = self._occurrences, self._coincidence
        rarest = min(self._steps, key=lambda step: step.times, default=None)
        is_apart = is_exact and chance.stays_apart and not self._came_together
        return Evidence(
            seen=count(seen.count, seen.last),
            is_verified=self._has_runs or self._switches == self._automations,
            unusual=count(rarest.times, rarest.last) if rarest else None,
            apart=count(chance.events, chance.last_event) if is_apart else None,
            came_together=self._came_together,
        )

    def _change(self, now: float, old: Row, new: Row) -> None:
        entity_id = new.entity_id
        is_reloaded = old.state in ("on", "off") and new.state not in ("on", "off")
        if is_reloaded and self._has_runs and entity_id in self._automations:
            self._occurrences.forget()
        if self._steps and _are_hourly_means(old, new):
            return
        steps = [step for step in self._steps if entity_id in step.entities]
        if steps or entity_id in self._sources:
            before, after = {entity_id: old}, {entity_id: new}
            event = self._event(now, before, after)
            # Any device is unavailable for a while after a restart.
            is_connecting = old.state in NO_VALUE and time_of(old) <= self._start
            for step in () if is_connecting else steps:
                step.note(now, event)
            if entity_id in self._sources:
                self._offer(now, event, before, after)

    def _offer(
        self,
        now: float,
        event: Evaluation,
        before: Mapping[str, Row],
        after: Mapping[str, Row],
    ) -> None:
        """Have the trigger judge an event: it may fire, begin to wait, or give up."""
        fired, seconds = self._situation.event.fires, self._situation.event.trigger.hold
        if seconds == 0 and event.holds(fired) is not False:
            self._fire(now, event)
        elif seconds and event.holds(fired):
            sources = {s: self._rows[s] for s in self._sources & self._rows.keys()}
            self._hold = _Hold(now + seconds, sources | dict(before))
        elif self._hold and not self._event(now, self._hold.before, after).holds(fired):
            self._hold = None

    def _fire(self, now: float, event: Evaluation) -> None:
        self._coincidence.sample_until(now, self._at)
        self._coincidence.note_event(now, event)
        if self._earlier.all_stand and event.holds(self._situation.claim):
            self._came_together = True
            for step in self._steps:
                step.note(now, event)
        self._count(now, event)

    def _run(self, now: float, entity_id: str) -> None:
        if entity_id in self._signs:
            self._count(now, self._event(now, {}, None))
        self._occurrences.note_run(now, entity_id)

    def _count(self, now: float, event: Evaluation) -> None:
        switches = (self._rows.get(each) for each in self._switches)
        may_run = self._has_runs or all(row and row.state == "on" for row in switches)
        if (
            may_run
            and self._earlier.all_stand
            and self._occurrences.is_called_for(event)
        ):
            self._occurrences.add(now)

    def _at(self, time: float, changes: Mapping[str, Row] | None = None) -> Snapshot:
        rows = {**self._rows, **changes} if changes else self._rows
        return Snapshot(rows, time, self._calendar)

    def _event(
        self,
        now: float,
        before: Mapping[str, Row],
        after: Mapping[str, Row] | None,
        *,
        is_tick: bool = False,
    ) -> Evaluation:
        """Return an event, given the rows that differ just before it and just after.

        `after` is None if nothing is known of the event but that it happened.
        """
        earlier = self._at(now - 1 if is_tick else now, before)
        if after is None:
            return Evaluation(earlier.read)
        label = self._situation.event.label
        return Evaluation(around_event(label, earlier, self._at(now, after)))


def _differs(old: Row | None, new: Row) -> bool:
    """Return whether a row changes the state, or an attribute that is read."""
    return old is not None and (old.state, old.attributes) != (
        new.state,
        new.attributes,
    )


def _are_hourly_means(old: Row, new: Row) -> bool:
    """Return whether two rows look like statistics, in which any change is a jump."""
    is_hourly = time_of(old) % _HOUR == 0 and time_of(new) - time_of(old) == _HOUR
    return is_hourly and new.entity_id.startswith("sensor.")
