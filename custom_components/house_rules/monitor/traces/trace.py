"""One binding's readings over a window, and the gaps in them.

A *gap* is a time without a reading: a dropout, or Home Assistant being down. Once a
short gap is over it is *bridged*: the last reading counts for all of it. Any other gap
is *missing* time. A window is *full* if it was watched from its beginning, there is a
reading now, and at most `MOST_MISSING` of it is missing.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from array import array
from copy import deepcopy
from itertools import zip_longest
from math import ceil, floor, inf, nextafter
from typing import ClassVar, NamedTuple, Self

from ...logic.formula import Side, Span, longest
from ..calendar import Calendar
from ..lookups import Answer
from .timeline import GRAIN, Pieces, Timeline

#: The share of a window that may be missing, and the longest gap that is bridged.
MOST_MISSING = 0.1
#: Nor is a gap of more seconds bridged, unless it is within the window's `GRAIN`.
LONGEST_BRIDGE = 900.0
#: The time of a crossing is rounded up to a tick, so that time always moves on.
TICKS_PER_SECOND = 1000
#: A value that is past its limit by a smaller share is only a rounding error.
TOLERANCE = 1e-9

type Range = tuple[float, float]
type Units = tuple[str | None, ...]
"""The unit of each sensor that a reading is worked out from, where it is known."""
ANY_READING, _NO_READINGS = (-inf, inf), (inf, -inf)


class Extent:
    """The stretch of time that a window covers."""

    def __init__(self, span: Span, calendar: Calendar) -> None:
        self.span, self.seconds = span, longest(span)
        self.slides = not isinstance(span, str)
        #: The longest gap that is bridged.
        self.bridge = max(
            min(self.seconds * MOST_MISSING, LONGEST_BRIDGE), self.seconds * GRAIN
        )
        self._calendar = calendar

    def around(self, now: float) -> tuple[float, float]:
        """Return when the window began, and when it will begin afresh, if ever."""
        if isinstance(self.span, str):
            return self._calendar.period(self.span, now)
        return now - self.span, inf

    def leaves(self, time: float) -> float:
        """Return when a moment slides out of the window."""
        return time + self.seconds if self.slides else inf


class TraceState(NamedTuple):
    """A trace as it is saved. Whatever came after `until` is a gap."""

    #: When the first reading came, and from when the readings are still kept.
    first: float
    kept: float
    until: float
    last: float | None
    readings: Pieces
    gaps: Pieces
    units: Units = ()

    def adds_to(self, other: TraceState) -> bool:
        """Return whether it has readings from before all those of another."""
        is_earlier = self.first < other.first and other.kept <= other.first
        return is_earlier and _agree(self.units, other.units)

    def shifted(self, seconds: float) -> TraceState:
        """Return a copy with every time moved forward."""
        first, kept, until, last, *timelines, _ = self
        readings, gaps = (t._replace(start=t.start + seconds) for t in timelines)
        times = first + seconds, kept + seconds, until + seconds
        return TraceState(*times, last, readings, gaps, self.units)


class Estimate(NamedTuple):
    """A statistic of what was seen, and the bounds on its true value."""

    seen: float | None
    low: float = -inf
    high: float = inf


class _Cached(NamedTuple):
    limit: float
    until: float
    answer: Answer


class Trace(ABC):
    """The readings of one binding, from which a subclass works out its statistic."""

    #: Whether the readings are truth values. Those bridge a gap only if they are equal.
    is_test: ClassVar[bool] = False
    timeline: ClassVar[type[Timeline]] = Timeline
    #: The factor with which the readings are kept.
    sign: ClassVar[int] = 1

    def __init__(self, extent: Extent, now: float, saved: TraceState | None) -> None:
        self._extent = extent
        self.units = saved.units if saved else ()
        self._load(saved or _nothing(now), now)

    def _load(self, saved: TraceState, now: float) -> None:
        extent = self._extent
        if saved.until > now:  # The clock was set back while nothing was watching.
            saved = saved.shifted(now - saved.until)
        self._first, self._kept, self._since, self._last, readings, gaps, _ = saved
        if self._kept - extent.around(now)[0] > extent.bridge:  # It has grown.
            self._first = max(self._first, self._kept)
        #: The reading since `_since`. The timelines have all that came before.
        self._value: float | None = None
        self._readings = self.timeline(extent.seconds, readings)
        self._gaps = Timeline(extent.seconds, gaps)
        self._answers: dict[Side, _Cached] = {}
        #: Readings strictly between these leave every cached answer as it is.
        self._calm = _NO_READINGS
        #: As of the latest `_slide`: when the window began, and the seconds missing.
        self._began = self._missing = 0.0
        #: When there is enough to forget for another `_slide`.
        self._tidy = now

    def record(self, now: float, value: float | None) -> bool:
        """Note the present reading, and return whether it is another than before."""
        before = self._value
        if value is not None:
            if self.record_if_calm(now, value):
                return self._value != before
            value *= self.sign
        if value == before:
            return False
        if self._value is None and now - self._since >= self._extent.seconds:
            self._last = None
        if self._last is None:
            self._load(_nothing(now)._replace(first=now), now)
        now, ended = max(now, self._since), self._value
        self._notice(now, value)
        if ended is None and now - self._since <= self._extent.bridge:
            ended = None if self.is_test and value != self._last else self._last
        self._close(now, ended)
        self._value = value
        if value is not None:
            self._last = value
        self._slide(now)
        self._answers.clear()
        self._calm = _NO_READINGS
        return True

    def measure_in(self, now: float, units: Units) -> None:
        """Note the units of the readings to come, and forget those in any other."""
        if not _agree(self.units, units):
            self._load(_nothing(now), now)
        self.units = tuple(new or old for new, old in zip_longest(units, self.units))

    def record_if_calm(self, now: float, value: float) -> bool:
        """Note a new reading if it leaves every answer as it is. Return whether so."""
        low, high = self._calm
        value *= self.sign
        if not low < value < high or now < self._since:
            return False
        if value != (ended := self._value):
            self._readings.extend(now, ended or 0.0)
            self._since, self._value, self._last = now, value, value
            if now >= self._tidy:
                self._slide(now)
        return True

    def answer(self, now: float, side: Side, limit: float) -> Answer:
        """Return whether the statistic is within a limit, and when that may change."""
        known = self._answers.get(side)
        if known and known.limit == limit and now < known.until:
            return known.answer
        renewal = self._slide(now)
        _, low, high = self._estimate(now)
        slack = TOLERANCE * (1 + abs(limit))
        if side == "at_most":
            level = limit + slack
            verdict = high <= level or (None if low <= level else False)
        else:
            level = limit - slack
            verdict = low >= level or (None if high >= level else False)
        until = _next_tick(now, self._steady_until(now, level))
        # A reading that comes at the instant at which another leaves must count first.
        answer = verdict, min(renewal, nextafter(until, inf))
        low, high = _NO_READINGS if self._value is None else self._calm_range(level)
        if self._answers:
            low, high = max(low, self._calm[0]), min(high, self._calm[1])
        self._calm = low, high
        self._answers[side] = _Cached(limit, min(renewal, until), answer)
        return answer

    def estimate(self, now: float) -> Estimate:
        """Return what is known of the statistic."""
        self._slide(now)
        return self._estimate(now)

    def copy(self) -> Self:
        """Return a trace that goes on apart from this one."""
        return deepcopy(self, {id(self._extent): self._extent})

    def saved(self, now: float) -> TraceState:
        """Return a copy from which another trace can go on."""
        self._slide(now)
        if self._value is not None:
            self._close(max(now, self._since), self._value)
        timelines = self._readings.pieces(), self._gaps.pieces()
        times = self._first, self._kept, self._since
        return TraceState(*times, self._last, *timelines, self.units)

    def followed_by(self, later: TraceState, now: float) -> TraceState:
        """Return this trace, which was just loaded, continued by a later one."""
        if later.last is not None and later.until >= self._since:
            self._close(max(self._since, later.kept), None)
            pairs = (self._readings, later.readings), (self._gaps, later.gaps)
            for timeline, pieces in pairs:
                for end, value in pieces.ends():
                    if end > self._since:
                        timeline.extend(end, value)
            self._since, self._last = later.until, later.last
        return self.saved(now)

    @abstractmethod
    def _estimate(self, now: float) -> Estimate:
        """Return what is known of the statistic, after `_slide`."""

    @abstractmethod
    def _steady_until(self, now: float, level: float) -> float:
        """Return a time before which neither bound of the estimate passes a level."""

    def _calm_range(self, level: float) -> Range:
        """Return the readings that would change neither the answer nor its expiry."""
        del level
        return _NO_READINGS

    def _notice(self, now: float, value: float | None) -> None:  # noqa: B027
        """Note that the reading is about to change."""

    def _add(self, end: float, value: float | None) -> None:
        """Add a reading, or a gap, to `_readings`."""
        self._readings.extend(end, value or 0.0)

    def _close(self, end: float, value: float | None) -> None:
        self._add(end, value)
        self._gaps.extend(self._since, False)  # The calm readings.
        self._gaps.extend(end, value is None)
        self._since = end

    def _slide(self, now: float) -> float:
        """Forget what has left the window, and return when it will begin afresh."""
        self._began, renewal = self._extent.around(now)
        kept = self._kept = max(self._began, self._kept)
        self._tidy = min(renewal, self._extent.leaves(kept) + self._extent.seconds / 4)
        self._forget(self._began)
        self._gaps.extend(self._since, False)  # The calm readings.
        self._gaps.forget(kept)
        self._missing = kept - self._began + self._gaps.area(kept)
        if self._value is None:
            self._missing += now - max(self._since, kept)
        return renewal

    def _forget(self, time: float) -> None:
        self._readings.forget(time)

    def _area(self, now: float) -> float:
        """Return the integral of the readings over the window."""
        present = (self._value or 0.0) * (now - max(self._since, self._kept))
        return self._readings.area(self._kept) + present

    def _oldest(self) -> tuple[float, float, float]:
        """Return the oldest reading, whether it is missing, and when those may change.

        A missing reading is 0.
        """
        if self._kept > self._began:
            return 0.0, 1.0, self._extent.leaves(self._kept)
        if not (self._readings and self._gaps):
            return self._value or 0.0, self._value is None, inf
        (end, value), (other_end, gap) = self._readings.oldest(), self._gaps.oldest()
        return value, gap, self._extent.leaves(min(end, other_end))

    def _shortfall(self, now: float) -> float:
        """Return by how many seconds too much of the window is missing."""
        return self._missing - (now - self._began) * MOST_MISSING - 1e-6

    def _is_full(self, now: float) -> bool:
        is_watched = self._value is not None and self._first <= self._began
        return is_watched and self._shortfall(now) <= 0

    def _fills(self, now: float) -> float:
        """Return a time before which the window stays full, or not full."""
        if self._value is None or self._is_full(now):
            return inf
        if self._first > self._began:
            return self._extent.leaves(self._first)
        if not self._extent.slides:
            return now + self._shortfall(now) / MOST_MISSING
        end, gap = self._gaps.oldest() if self._gaps else (now, 1.0)
        is_waiting = not gap and self._kept <= self._began
        return (self._extent.leaves(end) if is_waiting else now) + self._shortfall(now)


def _agree(units: Units, others: Units) -> bool:
    pairs = zip(units, others, strict=False)
    return all(unit == other for unit, other in pairs if unit and other)


def _nothing(now: float) -> TraceState:
    empty = Pieces(now, array("d"), array("d"))
    return TraceState(inf, now, now, None, empty, empty)


def _next_tick(now: float, time: float) -> float:
    """Return the first tick that is after `now`, and not before `time`."""
    if time > 1e15:
        return inf
    tick = max(ceil(time * TICKS_PER_SECOND), floor(now * TICKS_PER_SECOND + 0.01) + 1)
    return tick / TICKS_PER_SECOND
