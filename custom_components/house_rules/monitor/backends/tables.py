"""A context's rows, with an index on each column that is compared for equality.

A table returns source lines to inline instead of offering methods, which saves several
calls for every change.
"""

from collections.abc import Callable, Iterable
from functools import partial

from ...logic.formula import Value
from ..links import Link
from ..plan import Row

type _Rows = dict[str, Row]
type _Refer = Callable[[object], str]

_NO_ROWS: _Rows = {}


class IndexedTable:
    """The rows of one context. Call `lookup` for every index before other methods."""

    def __init__(self) -> None:
        self.rows: _Rows = {}
        self._indexes: dict[int, dict[Value, _Rows]] = {}

    def lookup(self, refer: _Refer, link: Link, key: str) -> str:
        """Return an expression for the rows that may join with a key."""
        index = self._indexes.setdefault(int(link.column.name), {})
        if link.loose:
            return f"{refer(partial(self._possibly_equal, index))}({key})"
        return f"{refer(index)}.get({key}, {refer(_NO_ROWS)}).values()"

    def addition(self, refer: _Refer) -> list[str]:
        """Return the lines that add the row `new` of an `element` that has none."""
        return [
            f"{refer(self.rows)}[element] = new",
            *(
                f"{refer(index)}.setdefault(new[{column}], {{}})[element] = new"
                for column, index in self._indexes.items()
            ),
        ]

    def removal(self, refer: _Refer) -> list[str]:
        """Return the lines that remove the row `old` of an `element`."""
        lines = [f"del {refer(self.rows)}[element]"]
        for column, index in self._indexes.items():
            bucket = f"{refer(index)}[old[{column}]]"
            lines += [f"del {bucket}[element]", f"if not {bucket}: del {bucket}"]
        return lines

    def _possibly_equal(self, index: dict[Value, _Rows], key: Value) -> Iterable[Row]:
        if key is None:
            return self.rows.values()
        equal, unknown = index.get(key, _NO_ROWS).values(), index.get(None)
        return [*equal, *unknown.values()] if unknown else equal
