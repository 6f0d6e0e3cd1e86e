"""Replays one run of Home Assistant, from its start to its stop."""

from collections.abc import Collection, Mapping
from itertools import groupby
from math import inf, nextafter

from ...bridge.feed import Feed
from ...model.entity_record import Timestamps
from ...model.inventory import Entity
from ...monitor.episodes import Episode
from ...monitor.watch_state import WatchState
from ..sources.rows import REMOVED, Row, time_of
from .meter import RunMeter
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

    def play(self, rows: list[Row]) -> None:
        """Apply rows in time order. All the rows of an instant must come together."""
        awaited, feed, meter = self._awaited, self._feed, self._meter
        for now, (row, *others) in groupby(rows, time_of):
            if now > meter.deadline or now > feed.deadline:
                meter.advance(feed, now)
            if now >= self._next_sample:
                self._sample(now)
            if others or row.state is REMOVED or row.entity_id in awaited:
                self._change(now, {each.entity_id: each for each in (row, *others)})
            else:
                feed.report_one(now, row.entity_id, row)

    def _sample(self, now: float) -> None:
        """Note what cannot be checked just before a time."""
        self._feed.advance(nextafter(now, -inf))
        self._unchecked.sample(self._feed.monitor)
        self._next_sample = now + SECONDS_BETWEEN_SAMPLES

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

    def ended(self) -> list[Episode]:
        """Return the episodes that have ended since the last call."""
        news = self._feed.monitor.reports
        ended = [episode for episode in news if episode.end is not None]
        news.clear()
        return ended

    def finish(self, end: float) -> tuple[dict[str, WatchState], dict[str, Timestamps]]:
        """Go on to the run's end, and return what House Rules would have stored."""
        self._meter.advance(self._feed, end)
        self._feed.advance(end)
        self._meter.finish(self.known)
        self._unchecked.sample(self._feed.monitor, is_last=True)
        return self._feed.monitor.watch_states(), self._feed.stamps()


def as_left_by(row: Row, entity: Entity) -> Entity | None:
    """Return the entity, or None if it is unregistered and the row removes it."""
    return entity if row.state is not REMOVED or entity.registry_id else None
