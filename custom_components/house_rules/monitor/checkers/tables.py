"""A context's rows, with an index on each column that is compared for equality."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...logic.formula import Compare, Field, Formula, Value, Var, walk
from ...logic.polarity import certainly, possibly
from ..plan import Row

_NO_ROWS: dict[str, Row] = {}


@dataclass(frozen=True, slots=True)
class Link:
    """A join that an index on `column` can answer, given the value of `key`."""

    column: Field
    key: Field
    #: Whether rows also join if either side is unknown.
    loose: bool


def links(joins: Iterable[Formula], variable: str) -> Iterator[Link]:
    """Yield the ways in which joins tie a variable's rows to other rows."""
    for join in joins:
        for node in walk(join):
            match node:
                case Compare("==", Field() as left, Field() as right):
                    loose = join is possibly(node)
                    if loose or join is certainly(node):
                        for column, key in ((left, right), (right, left)):
                            if column.element is Var(variable) is not key.element:
                                yield Link(column, key, loose)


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
