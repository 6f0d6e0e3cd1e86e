"""Reads the rows of a trend log: a time, and then a column for each point."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from itertools import pairwise

from homeassistant.const import (
    ATTR_FRIENDLY_NAME,
    ATTR_UNIT_OF_MEASUREMENT,
    STATE_UNKNOWN,
)

from ...logic.policy import Location
from ...model.errors import ConfigError
from . import csv_cells
from .rows import Raw, Uptime
from .sampling import last_sample_lasts, sampling_interval
from .time_parser import TimeParser, has_date
from .trend_layout import TrendLayout, filled
from .trend_points import Point
from .trend_units import split_reading

#: What systems write, in any case, where a point gave no reading.
_NO_READING = frozenset(
    {"nan", "na", "n/a", "#n/a", "null", "no data", "-", "--", "---", "?", "???"}
)
#: A regular log has an outage where it pauses for more than both of these.
_LONGEST_PAUSE_STEPS = 4
_LONGEST_PAUSE_SECONDS = 900
_MOST_CACHED = 50_000
#: A time that is the same when it is read in this zone has a zone of its own.
_NOBODYS_ZONE = timezone(timedelta(hours=23))
_AMBIGUOUS = "Several columns have the same name, so check which of them became {}"


class TrendLog:
    """A reader of a trend log's rows. An empty cell means that nothing has changed."""

    def __init__(
        self,
        layout: TrendLayout,
        times: TimeParser,
        timestamp: Callable[[str, TimeParser], float],
        place: Callable[[], Location],
    ) -> None:
        """`timestamp` parses a time, and `place` tells which row is being read."""
        self._layout, self._place = layout, place
        self._clocks = [
            _Clock(replace(times, zone=series.zone or times.zone), timestamp)
            for series in layout.series
        ]
        self._reading = lru_cache(_MOST_CACHED)(self._parse_reading)
        self._times: set[float] = set()
        #: These two are by entity id, and complete once the rows have been read.
        self.attributes = {p.entity_id: _attributes(p) for p in layout.points}
        self.caveats = {
            p.entity_id: _AMBIGUOUS for p in layout.points if p.is_ambiguous
        }

    def parsed(self, rows: Iterator[list[str]]) -> Iterator[Raw]:
        """Yield the time, entity id, state and attributes of each reading."""
        layout, width = self._layout, self._layout.width
        # Rows with no time are totals or notes if they are last, and else mistakes.
        timeless: ConfigError | None = None
        for row in rows:
            if len(row) > width and any(map(str.strip, row[width:])):
                raise ConfigError(f"This row has {len(row)} cells, not {width}")
            row.extend([""] * (width - len(row)))
            for series, clock in zip(layout.series, self._clocks, strict=True):
                points = [p for p in series.points if row[p.column].strip()]
                text = series.time_in(row)
                if not any(map(str.isdigit, text)):
                    if points and not timeless and filled(row) not in layout.headings:
                        cause = "This row has readings, but no time"
                        timeless = ConfigError(cause, at=self._place())
                elif points and timeless:
                    raise timeless
                elif points and (
                    text[0].isdigit() or filled(row) not in layout.headings
                ):
                    time = clock.follow(text)
                    self._times.add(time)
                    yield from (self._raw(time, p, row[p.column]) for p in points)

    def runs(self) -> list[Uptime]:
        """Return the stretches in which the log was kept.

        A log of changes alone can be quiet for any time, so it is one stretch.
        """
        if not (times := sorted(self._times)):
            return []
        if (step := sampling_interval(times)) is None:
            return [Uptime(times[0], times[-1])]
        longest = max(_LONGEST_PAUSE_STEPS * step, _LONGEST_PAUSE_SECONDS)
        pauses = [pair for pair in pairwise(times) if pair[1] - pair[0] > longest]
        starts = [times[0], *(later for _, later in pauses)]
        ends = [*(time for time, _ in pauses), times[-1]]
        tail = last_sample_lasts(times)
        return [Uptime(*span, tail=tail) for span in zip(starts, ends, strict=True)]

    def _raw(self, time: float, point: Point, cell: str) -> Raw:
        entity_id = point.entity_id
        state, unit, caveat = self._reading(cell, entity_id.partition(".")[0])
        attributes = self.attributes[entity_id]
        if unit and unit != attributes.get(ATTR_UNIT_OF_MEASUREMENT):
            attributes = {**attributes, ATTR_UNIT_OF_MEASUREMENT: unit}
            self.attributes[entity_id] = attributes
        if caveat:
            self.caveats[entity_id] = caveat
        return time, entity_id, state, attributes or None

    def _parse_reading(
        self, cell: str, domain: str
    ) -> tuple[str, str | None, str | None]:
        """Return a cell's state, any unit that follows it, and any caveat."""
        layout = self._layout
        if (cell := cell.strip()).lower() in _NO_READING:
            return STATE_UNKNOWN, None, None
        later = (line.split(layout.delimiter) for line in cell[:1000].splitlines()[1:])
        if any(has_date(part) for line in later for part in line):
            raise ConfigError("A quote that is not closed has run on to here")
        text, unit = split_reading(cell)
        text = csv_cells.plain_number(text, layout.decimal)
        state = csv_cells.state(text, domain, layout.delimiter)
        return state, unit, csv_cells.caveat(state, domain)


class _Clock:
    """Follows a column of times through the hour that repeats each autumn."""

    def __init__(
        self, times: TimeParser, timestamp: Callable[[str, TimeParser], float]
    ) -> None:
        self._times, self._timestamp = times, timestamp
        self._last: float | None = None
        #: From the last time but one to the last. Some logs begin with the newest row.
        self._step = 0.0

    def follow(self, text: str) -> float:
        """Return a row's time, or its second occurrence if the log has come to that."""
        time = self._timestamp(text, self._times)
        if self._last is not None:
            local = datetime.fromtimestamp(time, self._times.zone)
            second = local.replace(fold=1).timestamp()
            if second > time + 1 and not self._has_zone(text, time):
                time = self._next_of(time, second, self._last)
            self._step = time - self._last or self._step
        self._last = time
        return time

    def _has_zone(self, text: str, time: float) -> bool:
        return self._timestamp(text, replace(self._times, zone=_NOBODYS_ZONE)) == time

    def _next_of(self, first: float, second: float, last: float) -> float:
        """Return the nearer occurrence of a time, unless that is a step backwards."""
        is_hourly = abs(self._step) == second - first
        onward = [
            time
            for time in (first, second)
            if (time - last) * self._step >= 0 and not (is_hourly and time == last)
        ]
        return min(onward or (first, second), key=lambda time: abs(time - last))


def _attributes(point: Point) -> dict[str, str]:
    both = {ATTR_FRIENDLY_NAME: point.name, ATTR_UNIT_OF_MEASUREMENT: point.unit}
    return {name: value for name, value in both.items() if value}
