"""Sorts more rows by time than fit in memory."""

import os
import pickle
from collections.abc import Iterator
from itertools import batched
from math import inf
from typing import IO, NamedTuple

import numpy as np

from .row_columns import RowColumns

#: How many rows to sort at once, or fewer if they have many attributes.
CHUNK_ROWS = 200_000
_BLOCK = 4_000
_LAST_TIMES = 200


class _Place(NamedTuple):
    """The times of a block's first and last rows, and where it is in the file."""

    first: float
    last: float
    offset: int


class ExternalSort:
    """A stable merge sort of rows by time, on a scratch file."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._places: list[_Place] = []
        self._chunks = 0
        self._added: list[RowColumns] = []
        #: The last few distinct times of all, in order.
        self.last_times: list[float] = []

    @property
    def span(self) -> tuple[float, float] | None:
        """The earliest time and the latest, if there are any rows."""
        if not self._places:
            return None
        return min(p.first for p in self._places), max(p.last for p in self._places)

    def add(self, rows: RowColumns) -> None:
        """Add some rows, in any order."""
        self._added.append(rows)
        if sum(map(len, self._added)) * (1 + len(rows.extras) // 8) >= CHUNK_ROWS:
            self.flush()

    def flush(self) -> None:
        """Sort and write the rows that have been added. Call this after the last."""
        if not self._added:
            return
        chunk, self._added = RowColumns.joined(self._added).by_time(), []
        self._chunks += 1
        instants = chunk.times[np.diff(chunk.times, append=inf) > 0][-_LAST_TIMES:]
        self.last_times = sorted({*self.last_times, *instants.tolist()})[-_LAST_TIMES:]
        self._scratch.seek(0, os.SEEK_END)
        for first in range(0, len(chunk), _BLOCK):
            block = chunk[first : first + _BLOCK]
            first_and_last = block.times.item(0), block.times.item(-1)
            self._places.append(_Place(*first_and_last, self._scratch.tell()))
            pickle.dump(block, self._scratch)

    def since(self, start: float) -> Iterator[RowColumns]:
        """Yield the rows from a time on, in batches that hold whole instants."""
        places = sorted(place for place in self._places if place.last >= start)
        groups = [*batched(places, max(self._chunks, 1), strict=False)]
        # No block that is still to be read has a row before the next group's first.
        horizons = [*(group[0].first for group in groups[1:]), inf]
        #: By offset, which is the order in which the rows were added.
        held: dict[int, RowColumns] = {}
        for group, horizon in zip(groups, horizons, strict=False):
            held |= {each.offset: self._read(each).split(start)[1] for each in group}
            parts = {offset: held[offset].split(horizon) for offset in sorted(held)}
            held = {offset: rest for offset, (_, rest) in parts.items() if rest}
            if batch := RowColumns.joined([due for due, _ in parts.values()]):
                yield batch.by_time()

    def _read(self, place: _Place) -> RowColumns:
        self._scratch.seek(place.offset)
        block: RowColumns = pickle.load(self._scratch)  # noqa: S301  # We wrote it.
        return block
