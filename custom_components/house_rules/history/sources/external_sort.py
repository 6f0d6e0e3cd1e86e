"""Sorts more rows by time than fit in memory."""

import marshal
import os
from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter
from typing import IO

from .rows import Raw

#: How many rows to sort at once.
CHUNK_ROWS = 200_000
_BLOCK = 2_000
_time = itemgetter(0)


class ExternalSort:
    """A stable merge sort of rows by time, on a scratch file."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        #: For each chunk, the offsets and sizes of its blocks.
        self._chunks: list[list[tuple[int, int]]] = []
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
            places.append((offset, size))
            first = stop
        self._chunks.append(places)

    def __iter__(self) -> Iterator[list[Raw]]:
        """Yield every row in order, in batches that never end within an instant."""
        heads = {blocks: next(blocks) for blocks in map(self._blocks, self._chunks)}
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
