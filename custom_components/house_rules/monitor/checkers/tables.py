"""A context's rows, with an index on each column that is compared for equality."""

from collections.abc import Iterable

from ...logic.formula import Value
from ..plan import Row

_NO_ROWS: dict[str, Row] = {}


class Index:
    """Rows by their value in one column."""

    def __init__(self, rows: dict[str, Row]) -> None:
        self.buckets: dict[Value, dict[str, Row]] = {}
        self._rows = rows

    def equal(self, key: Value) -> Iterable[Row]:
        """Return the rows whose value is certainly `key`."""
        return () if key is None else self.buckets.get(key, _NO_ROWS).values()

    def possibly_equal(self, key: Value) -> Iterable[Row]:
        """Return the rows whose value is not certainly other than `key`."""
        if key is None:
            return self._rows.values()
        equal = self.buckets.get(key, _NO_ROWS).values()
        unknown = self.buckets.get(None)
        return [*equal, *unknown.values()] if unknown else equal


class Table:
    """The rows of one context."""

    def __init__(self) -> None:
        self.rows: dict[str, Row] = {}
        self._indexes: dict[int, Index] = {}

    def index(self, position: int) -> Index:
        """Return the index on a column. Ask before there are any rows."""
        return self._indexes.setdefault(position, Index(self.rows))

    def add(self, element: str, row: Row) -> None:
        """Add the row of an element that has none."""
        self.rows[element] = row
        for position, index in self._indexes.items():
            index.buckets.setdefault(row[position], {})[element] = row

    def remove(self, element: str) -> None:
        """Remove an element's row."""
        row = self.rows.pop(element)
        for position, index in self._indexes.items():
            bucket = index.buckets[row[position]]
            del bucket[element]
            if not bucket:
                del index.buckets[row[position]]
