"""Sorts more rows by time than fit in memory."""

import marshal
import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import itemgetter
from typing import IO

from .rows import Raw

#: How many rows to sort at once.
CHUNK_ROWS = 200_000
_BLOCK = 2_000
_time = itemgetter(0)

type _Place = tuple[float, int, int]


class ExternalSort:
    """A stable merge sort of rows by time, on a scratch file."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        #: For each chunk, the last time, the offset and the size of each block.
        self._chunks: list[list[_Place]] = []
        #: The earliest and the latest time of each chunk.
        self.bounds: list[float] = []

    def add(self, chunk: list[Raw]) -> None:
        """Add a chunk of rows, in any order."""
        if not chunk:
            return
        chunk.sort(key=_time)
        self.bounds += chunk[0][0], chunk[-1][0]
        self._scratch.seek(0, os.SEEK_END)
        places, first = [], 0
        while first < len(chunk):
            last = min(first + _BLOCK, len(chunk)) - 1
            stop = bisect_right(chunk, chunk[last][0], last, key=_time)
            offset = self._scratch.tell()
            size = self._scratch.write(marshal.dumps(chunk[first:stop]))
            places.append((chunk[last][0], offset, size))
            first = stop
        self._chunks.append(places)

    def since(self, start: float) -> Iterator[list[Raw]]:
        """Yield the rows from a time on, in batches that hold whole instants."""
        chunks = (self._blocks(places, start) for places in self._chunks)
        heads = {blocks: head for blocks in chunks if (head := next(blocks, None))}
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

    def _blocks(self, places: list[_Place], start: float) -> Iterator[list[Raw]]:
        for _, offset, size in places[bisect_left(places, start, key=_time) :]:
            self._scratch.seek(offset)
            block = marshal.loads(self._scratch.read(size))  # noqa: S302
            del block[: bisect_left(block, start, key=_time)]
            yield block
