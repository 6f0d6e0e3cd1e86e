"""Finds the pairs of bindings that have the same key, and overlap in time."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from .bindings import Bindings
from .table import Ints, ranges

#: The key of a binding that may join with any other.
ANY = -1
#: About how many pairs are made at once, so that their arrays stay in the cache.
_BLOCK = 1 << 16

type Pairs = tuple[Ints, Ints]
"""The positions of some pairs' left and right bindings."""


class Keys(NamedTuple):
    """Positions of bindings, each with a key. A binding may have several."""

    positions: Ints
    keys: Ints

    @classmethod
    def of(cls, keys: Ints) -> Self:
        """Return one key for each binding."""
        return cls(np.arange(len(keys)), keys)

    @classmethod
    def alike(cls, size: int) -> Self:
        """Return the same key for all of some bindings."""
        return cls.of(np.zeros(size, int))


class _Side(NamedTuple):
    """Bindings on one line, on which each key has its own stretch for all the steps."""

    positions: Ints
    #: In ascending order.
    begin: Ints
    end: Ints

    @classmethod
    def of(cls, bindings: Bindings, positions: Ints, offsets: Ints | int) -> Self:
        begin = bindings.begin[positions] + offsets
        order = np.argsort(begin)
        end = bindings.end[positions] + offsets
        return cls(positions[order], begin[order], end[order])


class _Ranges(NamedTuple):
    """For each binding of one side, the range of the other's that begin during it."""

    own: Ints
    others: Ints
    starts: Ints
    counts: Ints

    @classmethod
    def of(cls, own: _Side, others: _Side, *, after: int) -> Self:
        starts = others.begin.searchsorted(own.begin + after)
        counts = others.begin.searchsorted(own.end) - starts
        return cls(own.positions, others.positions, starts, counts)

    def pairs(self) -> Iterator[Pairs]:
        blocks = np.flatnonzero(np.diff(self.counts.cumsum() // _BLOCK, prepend=-1))
        for first, last in pairwise([*blocks.tolist(), len(self.own)]):
            starts, counts = self.starts[first:last], self.counts[first:last]
            yield (
                self.own[first:last].repeat(counts),
                self.others[ranges(starts, counts)],
            )


class Overlaps:
    """The pairs of two sets of bindings. Counting them is quick, however many."""

    def __init__(
        self, left: Bindings, left_keys: Keys, right: Bindings, right_keys: Keys
    ) -> None:
        """A binding of `right` has just one key."""
        steps = 1 + max(left.end.max(initial=0), right.end.max(initial=0))
        is_left, is_right = left_keys.keys != ANY, right_keys.keys != ANY
        lefts, rights = left_keys.positions[is_left], right_keys.positions[is_right]
        sides = [
            (
                _Side.of(left, lefts, left_keys.keys[is_left] * steps),
                _Side.of(right, rights, right_keys.keys[is_right] * steps),
            )
        ]
        for own, others in (
            (left_keys.positions[~is_left], right_keys.positions),
            (lefts, right_keys.positions[~is_right]),
        ):
            if len(own) and len(others):
                sides += [
                    (_Side.of(left, np.unique(own), 0), _Side.of(right, others, 0))
                ]
        # Of two that overlap, the right one begins during the left or the reverse.
        self._forward = [_Ranges.of(a, b, after=0) for a, b in sides]
        self._backward = [_Ranges.of(b, a, after=1) for a, b in sides]

    @classmethod
    def in_time(cls, left: Bindings, right: Bindings) -> Self:
        """Return all the pairs that overlap."""
        return cls(left, Keys.alike(len(left)), right, Keys.alike(len(right)))

    def __len__(self) -> int:
        return sum(int(each.counts.sum()) for each in self._forward + self._backward)

    def __iter__(self) -> Iterator[Pairs]:
        for forward, backward in zip(self._forward, self._backward, strict=True):
            yield from forward.pairs()
            yield from ((left, right) for right, left in backward.pairs())
