"""A context's rows, with indexes on the columns by which others join with them.

A table returns source lines to inline instead of offering methods, which saves several
calls for every change.
"""

from collections.abc import Callable, Iterable
from functools import partial

from ...logic.formula import Value
from ..bands import Bands
from ..links import Link
from ..plan import Row
from .sorted_index import SortedIndex

type _Rows = dict[str, Row]
type _Refer = Callable[[object], str]

_NO_ROWS: _Rows = {}


class IndexedTable:
    """The rows of one context. Ask for every index before `addition` or `removal`."""

    def __init__(self) -> None:
        self.rows: _Rows = {}
        self._indexes: dict[int, dict[Value, _Rows]] = {}
        self._sorted: dict[object, SortedIndex] = {}

    def lookup(self, refer: _Refer, link: Link, key: str) -> str:
        """Return an expression for the rows that may join with a key."""
        index = self._indexes.setdefault(int(link.column.name), {})
        if link.loose:
            return f"{refer(partial(self._possibly_equal, index))}({key})"
        return f"{refer(index)}.get({key}, {refer(_NO_ROWS)}).values()"

    def sorted_index(self, bands: Bands) -> SortedIndex:
        """Return the index that finds the rows within some bands."""
        columns = tuple(int(band.column.name) for band in bands.each)
        plain = frozenset(int(field.name) for field in bands.own_fields)
        return self._sorted.setdefault(
            (columns, plain), SortedIndex(self.rows, columns, plain)
        )

    def addition(self, refer: _Refer) -> list[str]:
        """Return the lines that add the row `new` of an `element` that has none."""
        return [
            f"{refer(self.rows)}[element] = new",
            *(
                f"{refer(index)}.setdefault(new[{column}], {{}})[element] = new"
                for column, index in self._indexes.items()
            ),
            *(f"{refer(index.stale)}.add(element)" for index in self._sorted.values()),
        ]

    def removal(self, refer: _Refer) -> list[str]:
        """Return the lines that remove the row `old` of an `element`."""
        lines = [f"del {refer(self.rows)}[element]"]
        for column, index in self._indexes.items():
            bucket = f"{refer(index)}[old[{column}]]"
            lines += [f"del {bucket}[element]", f"if not {bucket}: del {bucket}"]
        for each in self._sorted.values():
            stale, indexed = refer(each.stale), refer(each.indexed)
            lines += [
                f"({stale}.add if element in {indexed} else {stale}.discard)(element)"
            ]
        return lines

    def _possibly_equal(self, index: dict[Value, _Rows], key: Value) -> Iterable[Row]:
        if key is None:
            return self.rows.values()
        equal, unknown = index.get(key, _NO_ROWS).values(), index.get(None)
        return [*equal, *unknown.values()] if unknown else equal
