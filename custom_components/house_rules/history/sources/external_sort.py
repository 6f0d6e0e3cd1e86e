"""Sorts more rows by time than fit in memory."""

import marshal
import os
from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter
from typing import IO

from .rows import Raw

#: How many rows to sort at once.
LOT = 200_000
_BLOCK = 2_000
_time = itemgetter(0)


class ExternalSort:
    """A merge sort on a scratch file. Rows of one instant keep their order."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        #: For each lot, where its blocks are and how long.
        self._lots: list[list[tuple[int, int]]] = []
        #: The earliest and the latest time of each lot.
        self.bounds: list[float] = []

    def add(self, lot: list[Raw]) -> None:
        """Take some rows, in any order."""
        if not lot:
            return
        lot.sort(key=_time)
        self.bounds += lot[0][0], lot[-1][0]
        self._scratch.seek(0, os.SEEK_END)
        places, first = [], 0
        while first < len(lot):
            last = min(first + _BLOCK, len(lot)) - 1
            stop = bisect_right(lot, lot[last][0], last, key=_time)
            offset = self._scratch.tell()
            places.append((offset, self._scratch.write(marshal.dumps(lot[first:stop]))))
            first = stop
        self._lots.append(places)

    def __iter__(self) -> Iterator[list[Raw]]:
        """Yield every row in order, in batches that never end within an instant."""
        heads = {blocks: next(blocks) for blocks in map(self._blocks, self._lots)}
        while heads:
            # Sorting sorted pieces is a merge, and far faster than `heapq.merge`.
            horizon = min(block[-1][0] for block in heads.values())
            batch = []
            for blocks, block in list(heads.items()):
                due = bisect_right(block, horizon, key=_time)
                batch += block[:due]
                del block[:due]
                block.extend(() if block else next(blocks, ()))
                if not block:
                    del heads[blocks]
            batch.sort(key=_time)
            yield batch

    def _blocks(self, places: list[tuple[int, int]]) -> Iterator[list[Raw]]:
        for offset, size in places:
            self._scratch.seek(offset)
            yield marshal.loads(self._scratch.read(size))  # noqa: S302
