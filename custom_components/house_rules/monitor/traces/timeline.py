"""A step function of time that is kept in bounded memory."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from math import inf, sumprod
from typing import NamedTuple

#: The most pieces that a timeline keeps apart. With more, it merges the short ones.
MOST_PIECES = 4000
#: The longest merged piece, as a share of the window. At most 2,002 pieces remain.
GRAIN = 1 / 1000


class Pieces(NamedTuple):
    """A copy of a timeline: when it starts, and each piece's length and value."""

    start: float
    lengths: array[float]
    values: array[float]

    def ends(self) -> Iterator[tuple[float, float]]:
        """Yield the end and the value of each piece."""
        end = self.start
        for length, value in zip(self.lengths, self.values, strict=True):
            yield (end := end + length), value


class Timeline:
    """Consecutive pieces of time, each with a value, and the area under them.

    Pieces are added at the end and forgotten at the start, in amortised constant time.
    """

    __slots__ = (
        "_first",
        "_grain",
        "_lengths",
        "_total",
        "_values",
        "end",
        "highest",
        "lowest",
        "start",
    )

    _lengths: array[float]
    _values: array[float]
    #: The position of the oldest piece that is not forgotten.
    _first: int
    _total: float
    #: Bounds on the values, which may be those of forgotten pieces.
    lowest: float
    highest: float

    def __init__(self, seconds: float, pieces: Pieces) -> None:
        """`seconds` is the length of the window."""
        self._grain = seconds * GRAIN
        self.start, self.end = pieces.start, pieces.start + sum(pieces.lengths)
        self._replace(pieces.lengths[:], pieces.values[:])

    def __len__(self) -> int:
        return len(self._values) - self._first

    def pieces(self) -> Pieces:
        """Return a copy."""
        first = self._first
        return Pieces(self.start, self._lengths[first:], self._values[first:])

    def extend(self, end: float, value: float) -> None:
        """Add a piece that lasts until `end`."""
        if (length := end - self.end) <= 0:
            return
        values = self._values
        self._total += length * value
        if self._first < len(values) and values[-1] == value:
            self._lengths[-1] += length
            self.end = end
        else:
            self._append(end, value)

    def forget(self, time: float) -> None:
        """Drop the pieces that have ended by a time."""
        lengths, values, first = self._lengths, self._values, self._first
        count, dropped = len(values), 0.0
        while first < count and self.start + lengths[first] <= time:
            self.start += lengths[first]
            self._total -= (weight := self._weight(lengths[first], values[first]))
            dropped += abs(weight)
            first += 1
        if first != self._first:
            self._first = first
            # Taking away an outlier leaves a rounding error that may dwarf the rest.
            if 2 * first > count or dropped > 1e4 * abs(self._total):
                self._replace(lengths[first:], values[first:])

    def oldest(self) -> tuple[float, float]:
        """Return the end and the value of the oldest piece. There must be one."""
        return self.start + self._lengths[self._first], self._values[self._first]

    def area(self, since: float) -> float:
        """Return the area from a time, up to which the pieces have been forgotten."""
        if since > self.start and self._first < len(self._values):
            return self._total - (since - self.start) * self._values[self._first]
        return self._total

    def _weight(self, length: float, value: float) -> float:
        """Return what a piece adds to the total."""
        return length * value

    def _sum(self) -> float:
        return sumprod(self._lengths, self._values)

    def _merged(self, older: float, newer: float, share: float) -> float:
        """Return the value of two pieces as one, of which the newer is `share`."""
        return older + (newer - older) * share

    def _append(self, end: float, value: float) -> None:
        self._lengths.append(end - self.end)
        self._values.append(value)
        self.end = end
        if not self.lowest <= value <= self.highest:
            self.lowest, self.highest = (
                min(self.lowest, value),
                max(self.highest, value),
            )
        if len(self._values) > MOST_PIECES:
            self._shrink()

    def _replace(self, lengths: array[float], values: array[float]) -> None:
        self._lengths, self._values, self._first = lengths, values, 0
        self._total = self._sum()
        self.lowest, self.highest = min(values, default=inf), max(values, default=-inf)

    def _shrink(self) -> None:
        """Free the forgotten pieces, and merge short ones if that is not enough."""
        _, lengths, values = self.pieces()
        if len(values) > MOST_PIECES * 0.95:
            # The oldest piece may begin before the window, so it stays as it is.
            rest = zip(lengths[2:], values[2:], strict=True)
            lengths, values = lengths[:2], values[:2]
            for length, value in rest:
                if (both := lengths[-1] + length) <= self._grain:
                    values[-1] = self._merged(values[-1], value, both and length / both)
                    lengths[-1] = both
                else:
                    lengths.append(length)
                    values.append(value)
        self._replace(lengths, values)


class Peaks(Timeline):
    """A timeline of the highest value from each moment on. The oldest is the peak."""

    __slots__ = ()

    def extend(self, end: float, value: float) -> None:
        """Add a piece, which absorbs the latest ones that are no higher."""
        while self and self._values[-1] <= value:
            self._values.pop()
            self.end -= self._lengths.pop()
        self._append(end, value)

    def _weight(self, length: float, value: float) -> float:  # noqa: ARG002
        return 0.0

    def _merged(self, older: float, newer: float, share: float) -> float:  # noqa: ARG002
        return older


class Events(Timeline):
    """A timeline whose values say how many events happened as each piece ended."""

    __slots__ = ()

    @property
    def count(self) -> float:
        """The number of events that are remembered."""
        return self._total

    def extend(self, end: float, value: float) -> None:
        """Add some events at a time."""
        self._total += value
        self._append(end, value)

    def _weight(self, length: float, value: float) -> float:  # noqa: ARG002
        return value

    def _sum(self) -> float:
        return sum(self._values)

    def _merged(self, older: float, newer: float, share: float) -> float:  # noqa: ARG002
        return older + newer
