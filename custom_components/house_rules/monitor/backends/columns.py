"""Keeps a plan's rows in the array that `kernel_layout` describes."""

from collections.abc import Iterable
from heapq import heappop, heappush
from math import nan
from sys import float_info
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ...logic.formula import Value
from ..contexts import Change
from ..plan import Row
from .kernel_layout import CONSTANTS, SIZES, Cell, Layout

type Array = NDArray[np.float64]
type Slots = NDArray[np.int64]


class KernelInput(Protocol):
    """The array that kernels read, and what a copy of it needs to keep up."""

    array: Array
    #: The places that have changed since the version before, in any line.
    written: list[Slots]
    version: int


class _Codes:
    """A table of small numbers for values, each kept while some row has the value."""

    def __init__(self) -> None:
        self._entries: dict[Value, list[int]] = {}
        self._free: list[int] = []

    def take(self, value: Value) -> int:
        if value is None:
            return 0
        if (entry := self._entries.get(value)) is None:
            code = self._free.pop() if self._free else len(self._entries) + 1
            entry = self._entries[value] = [code, 0]
        entry[1] += 1
        return entry[0]

    def release(self, value: Value) -> None:
        if value is not None:
            entry = self._entries[value]
            entry[1] -= 1
            if not entry[1]:
                self._free.append(self._entries.pop(value)[0])


class _Table:
    """One context's slots, and the lines that it writes to."""

    def __init__(self, layout: Layout, context: int) -> None:
        def lines(role: str) -> list[tuple[int, int]]:
            return [
                (cell.column, line)
                for cell, line in layout.lines.items()
                if cell.context == context and cell.role == role
            ]

        self.slot_of: dict[str, int] = {}
        #: By slot.
        self.rows: list[Row] = []
        self.elements: list[str] = []
        self.free: list[int] = []
        #: The slots that have been filled or emptied since the last `write`.
        self.changed: list[int] = []
        self.live = layout.lines[Cell("live", context)]
        self.numbers, self.truths = lines("number"), lines("truth")
        self.codes = lines("code")
        #: By the line of a code: its `head` and `next`, and what points at each slot.
        self.indexes = {
            layout.lines[Cell("code", context, column)]: (
                head,
                layout.lines[Cell("next", context, column)],
                dict[int, tuple[int, int]](),
            )
            for column, head in lines("head")
        }
        #: Whether a new row can simply take the old one's slot. Searches start from the
        #: old rows of inner contexts too, and codes are counted.
        self.reuses_slots = context < layout.plan.arity and not self.codes


class Columns:
    """A plan's rows as one array of floats, updated in place.

    A removed row stays readable until `sweep`, so that searches can start from it.
    """

    def __init__(self, layout: Layout) -> None:
        plan = layout.plan
        self.tables = [_Table(layout, context.number) for context in plan.contexts]
        self.written: list[Slots] = []
        #: The number of calls of `write`.
        self.version = 0
        self._places: list[int] = []
        self._codes = _Codes()
        self._removed: list[tuple[_Table, int]] = []
        self.array: Array = np.empty((CONSTANTS + 1 + len(layout.lines), 0))
        self._grow(max(len(plan.contexts), len(layout.constants)))
        self.array[SIZES] = 0
        for value, place in layout.constants.items():
            self.array[CONSTANTS, place] = value

    def apply(self, changes: Iterable[Change]) -> None:
        """Give changed rows their slots. Their values follow with `write`."""
        tables = self.tables
        for context, element, old, new in changes:
            table = tables[context]
            if old and new and table.reuses_slots:
                table.rows[slot := table.slot_of[element]] = new
                table.changed.append(slot)
                continue
            if old:
                self._remove(table, element)
            if new:
                self._add(context, element, new)

    def write(self) -> dict[int, Slots]:
        """Write the changed rows, a column at a time. Return their slots by context."""
        changed = {}
        for context, table in enumerate(self.tables):
            if not table.changed:
                continue
            slots = changed[context] = _distinct(table.changed)
            table.changed.clear()
            rows = [*map(table.rows.__getitem__, slots.tolist())]
            for column, line in table.numbers:
                self.array[line, slots] = _numbers([row[column] for row in rows])
            for column, line in table.truths:
                truths = [
                    nan if row[column] is None else bool(row[column]) for row in rows
                ]
                self.array[line, slots] = truths
        self.written = [np.array(self._places, np.int64), *changed.values()]
        self._places.clear()
        self.version += 1
        return changed

    def live(self, context: int, slots: Slots) -> Slots:
        """Return those of some slots that have a row."""
        return slots.compress(self.array[self.tables[context].live, slots] > 0)

    def sweep(self) -> None:
        """Free what the removed rows held."""
        for table, slot in self._removed:
            heappush(table.free, slot)
            for column, _ in table.codes:
                self._codes.release(table.rows[slot][column])
        self._removed.clear()

    def _add(self, context: int, element: str, row: Row) -> None:
        table, put = self.tables[context], self._put
        if table.free:
            slot = heappop(table.free)
            table.rows[slot], table.elements[slot] = row, element
        else:
            slot = len(table.rows)
            table.rows.append(row)
            table.elements.append(element)
            self._grow(slot)
            put(SIZES, context, slot + 1)
        table.slot_of[element] = slot
        table.changed.append(slot)
        put(table.live, slot, 1)
        for column, line in table.codes:
            self._grow(code := self._codes.take(row[column]))
            put(line, slot, code or nan)
            if line in table.indexes:
                head, following, pointers = table.indexes[line]
                second = int(self._view[head, code])
                put(following, slot, second)
                put(head, code, slot)
                pointers[slot], pointers[second] = (head, code), (following, slot)

    def _remove(self, table: _Table, element: str) -> None:
        slot = table.slot_of.pop(element)
        table.changed.append(slot)
        self._put(table.live, slot, 0)
        for _, following, pointers in table.indexes.values():
            after = int(self._view[following, slot])
            pointers[after] = pointer = pointers.pop(slot)
            self._put(*pointer, after)
        self._removed.append((table, slot))

    def _put(self, line: int, place: int, value: float) -> None:
        self._view[line, place] = value
        self._places.append(place)

    def _grow(self, place: int) -> None:
        lines, width = self.array.shape
        if place >= width:
            old, self.array = self.array, np.full((lines, 2 * place + 16), -1.0)
            self.array[:, :width] = old
            # Single numbers go through a view several times faster than through NumPy.
            self._view: Any = self.array.data


def _distinct(slots: list[int]) -> Slots:
    ordered = np.sort(np.array(slots, np.int64))
    return ordered[np.diff(ordered, prepend=-1) > 0] if len(slots) > 1 else ordered


def _numbers(values: list[Value]) -> list[Any]:
    """Return `number_or_nan` of each value."""
    is_plain = set(map(type, values)) == {float}
    return values if is_plain else [*map(number_or_nan, values)]


def number_or_nan(value: Any) -> float:
    """Return a value if it is a number that a float can hold, and otherwise NaN."""
    fits = isinstance(value, int | float) and abs(value) <= float_info.max
    return value if fits else nan
