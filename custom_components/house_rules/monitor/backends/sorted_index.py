"""An index of a context's rows by the columns that have bands."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from ..bands import LARGEST
from ..plan import Row

#: Up to this many rows, trying them all costs less than keeping them sorted.
FEW_ROWS = 12
#: Sorting afresh is quicker if more than one row in this many has changed.
_RESORT_SHARE = 16


class SortedIndex:
    """Rows in the order of each of some columns. It is sorted only when it is asked.

    A row that has anything but a plain number in one of the `plain` columns lies in
    every band.
    """

    def __init__(
        self, rows: Mapping[str, Any], columns: Sequence[int], plain: Collection[int]
    ) -> None:
        #: The rows as of the last sort.
        self.indexed: dict[str, Any] = {}
        #: The elements whose rows have changed since then. The table adds to it.
        self.stale: set[str] = set()
        self._rows, self._plain = rows, plain
        self._orders: list[tuple[int, list[Any], list[Any]]] = [
            (column, [], []) for column in columns
        ]
        self._others: dict[str, Row] = {}

    def within(self, *limits: tuple[float, float]) -> Iterable[Row]:
        """Return at least the rows whose columns all lie between these limits."""
        if len(self._rows) <= FEW_ROWS:
            return self._rows.values()
        if self.stale:
            self._sort()
        fewest, narrowest, found = len(self.indexed) + 1, 0, []
        for (column, keys, rows), (low, high) in zip(self._orders, limits, strict=True):
            first = bisect_left(keys, low)
            if (count := bisect_right(keys, high, first) - first) < fewest:
                fewest, narrowest, start, found = count, column, first, rows
        found = found[start : start + fewest]
        for (column, _, _), (low, high) in zip(self._orders, limits, strict=True):
            if found and column != narrowest:
                found = [row for row in found if low <= row[column] <= high]
        return [*found, *self._others.values()] if self._others else found

    def _sort(self) -> None:
        if len(self.stale) * _RESORT_SHARE > len(self._rows):
            self._sort_afresh()
        else:
            for element in self.stale:
                self._remove(element)
                self._insert(element)
        self.stale.clear()

    def _sort_afresh(self) -> None:
        self.indexed.clear()
        self.indexed.update(self._rows)
        self._others = {e: r for e, r in self._rows.items() if not self._is_plain(r)}
        plain = [row for e, row in self._rows.items() if e not in self._others]
        for column, keys, rows in self._orders:
            rows[:] = sorted(plain, key=itemgetter(column))
            keys[:] = map(itemgetter(column), rows)

    def _remove(self, element: str) -> None:
        if (row := self.indexed.pop(element, None)) and not self._others.pop(
            element, None
        ):
            for column, keys, rows in self._orders:
                place = rows.index(row, bisect_left(keys, row[column]))
                del keys[place], rows[place]

    def _insert(self, element: str) -> None:
        if (row := self._rows.get(element)) is None:
            return
        self.indexed[element] = row
        if not self._is_plain(row):
            self._others[element] = row
            return
        for column, keys, rows in self._orders:
            keys.insert(place := bisect_right(keys, row[column]), row[column])
            rows.insert(place, row)

    def _is_plain(self, row: Row) -> bool:
        return all(is_plain(row[column]) for column in self._plain)


def is_plain(value: object) -> bool:
    """Return whether a value is a number that bands apply to."""
    return isinstance(value, (int, float)) and -LARGEST < value < LARGEST
