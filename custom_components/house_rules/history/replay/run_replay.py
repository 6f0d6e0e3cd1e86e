"""Replays one run of Home Assistant, from its start to its stop."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby
from math import ceil, inf
from operator import attrgetter

from ...bridge.feed import Feed
from ...model.entity_record import Timestamps
from ...model.inventory import Entity
from ...monitor.episodes import Episode
from ...monitor.watch_state import WatchState
from ..sources.rows import REMOVED, Row, time_of
from .meter import RunMeter
from .row_filter import Move, Moves
from .unchecked import SECONDS_BETWEEN_SAMPLES, UncheckedCauses


class RunReplay:
    """The replay of one run of Home Assistant, which gives its rows to a `Feed`.

    Rows with the same time have no order, so they are applied as one change.
    """

    def __init__(
        self,
        feed: Feed,
        entities: Mapping[str, Entity],
        unrecorded: Collection[str],
        unchecked: UncheckedCauses,
        meter: RunMeter,
    ) -> None:
        """`feed` is at the run's start. `unrecorded` entities have no row by then."""
        self._feed = feed
        self._entities = entities
        self._unchecked = unchecked
        self._meter = meter
        self._next_sample = feed.monitor.now + SECONDS_BETWEEN_SAMPLES
        #: When each entity that began without a row had its first.
        self.known = dict.fromkeys(unrecorded, inf)
        #: The entities that have no row yet or were removed. Their next row adds them.
        self._awaited = {*unrecorded, *(entities.keys() - feed.elements.keys())}

    def catch_up(self, now: float, rows: list[Row], moves: Sequence[Move]) -> None:
        """Apply rows that were left out at their own time, and then some moves."""
        self._advance(now)
        self._change(now, {row.entity_id: row for row in rows})
        monitor = self._feed.monitor
        apply_moves(moves, monitor.involved)
        for policy_id, own in groupby(moves, attrgetter("policy_id")):
            monitor.recheck(policy_id, [move.element for move in own])

    def play(self, rows: list[Row], moves: Moves) -> None:
        """Apply rows in time order. All the rows of an instant must come together."""
        awaited, feed, meter = self._awaited, self._feed, self._meter
        for now, (row, *others) in groupby(rows, time_of):
            if now > meter.deadline or now > feed.deadline or now > self._next_sample:
                self._advance(now)
            if now in moves:
                feed.advance(now)
                apply_moves(moves[now], feed.monitor.involved)
            if others or row.state is REMOVED or row.entity_id in awaited:
                self._change(now, {each.entity_id: each for each in (row, *others)})
            else:
                feed.report_one(now, row.entity_id, row)

    def _advance(self, now: float) -> None:
        """Do what is due before a time.

        Samples are taken at fixed times, so it makes no difference which rows are here.
        """
        feed, meter = self._feed, self._meter
        while (due := self._next_sample) < now:
            meter.advance(feed, due)
            feed.advance(due)
            self._unchecked.sample(feed.monitor)
            feed.monitor.reschedule()
            quiet = min(now, feed.deadline, meter.deadline) - due
            samples = max(1, ceil(quiet / SECONDS_BETWEEN_SAMPLES))
            self._next_sample += samples * SECONDS_BETWEEN_SAMPLES
        meter.advance(feed, now)

    def _change(self, now: float, rows: Mapping[str, Row]) -> None:
        states = {e: None if row.state is REMOVED else row for e, row in rows.items()}
        if all(states.values()) and self._awaited.isdisjoint(rows):
            self._feed.report(now, states)
            return
        elements = {e: as_left_by(row, self._entities[e]) for e, row in rows.items()}
        for entity_id, element in elements.items():
            if self.known.get(entity_id) == inf:
                self.known[entity_id] = now
            (self._awaited.discard if element else self._awaited.add)(entity_id)
        self._feed.describe(now, elements, states)
        self._meter.described(elements, now)
        self._feed.monitor.reschedule()

    def ended(self) -> list[Episode]:
        """Return the episodes that have ended since the last call."""
        news = self._feed.monitor.reports
        ended = [episode for episode in news if episode.end is not None]
        news.clear()
        return ended

    def finish(self, end: float) -> tuple[dict[str, WatchState], dict[str, Timestamps]]:
        """Go on to the run's end, and return what House Rules would have stored."""
        self._advance(end)
        self._feed.advance(end)
        self._meter.finish(self.known)
        self._unchecked.sample(self._feed.monitor, is_last=True)
        return self._feed.monitor.watch_states(), self._feed.stamps()


def apply_moves(moves: Iterable[Move], involved: Mapping[str, set[str]]) -> None:
    """Add elements to their policies' involved ones, or drop them."""
    for policy_id, element, joins in moves:
        (involved[policy_id].add if joins else involved[policy_id].remove)(element)


def as_left_by(row: Row, entity: Entity) -> Entity | None:
    """Return the entity, or None if it is unregistered and the row removes it."""
    return entity if row.state is not REMOVED or entity.registry_id else None
