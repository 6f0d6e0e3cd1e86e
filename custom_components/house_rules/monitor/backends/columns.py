"""Keeps a plan's rows in the array that `kernel_layout` describes."""

from heapq import heappop, heappush
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...logic.formula import Value
from ..plan import Row
from .kernel_layout import CONSTANTS, SIZES, Cell, Layout

type Array = NDArray[np.float64]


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


class _Slots:
    """One context's slots, and the lines that it writes to."""

    def __init__(self, layout: Layout, context: int) -> None:
        def lines(role: str) -> list[tuple[int, int]]:
            return [
                (cell.column, line)
                for cell, line in layout.lines.items()
                if cell.context == context and cell.role == role
            ]

        self.of: dict[str, int] = {}
        self.rows: list[Row] = []
        self.free: list[int] = []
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


class Columns:
    """A plan's rows as one array of floats, updated in place.

    A removed row stays readable until `sweep`, so that searches can start from it.
    """

    def __init__(self, layout: Layout) -> None:
        plan = layout.plan
        self.slots = [_Slots(layout, context.number) for context in plan.contexts]
        #: The places written since the last upload, or None if no GPU has a copy.
        self.written: list[tuple[int, int]] | None = None
        self._codes = _Codes()
        self._removed: list[tuple[_Slots, int]] = []
        self.array: Array = np.empty((CONSTANTS + 1 + len(layout.lines), 0))
        self._grow(max(len(plan.contexts), len(layout.constants)))
        self.array[SIZES] = 0
        for value, place in layout.constants.items():
            self.array[CONSTANTS, place] = value

    def add(self, context: int, element: str, row: Row) -> int:
        """Add the row of an element that has none, and return its slot."""
        slots, write = self.slots[context], self._write
        if slots.free:
            slot = heappop(slots.free)
            slots.rows[slot] = row
        else:
            slot = len(slots.rows)
            slots.rows.append(row)
            self._grow(slot)
            write(SIZES, context, slot + 1)
        slots.of[element] = slot
        write(slots.live, slot, 1)
        for column, line in slots.numbers:
            value = row[column]
            write(line, slot, value if isinstance(value, int | float) else nan)
        for column, line in slots.truths:
            write(line, slot, nan if row[column] is None else bool(row[column]))
        for column, line in slots.codes:
            self._grow(code := self._codes.take(row[column]))
            write(line, slot, code or nan)
            if line in slots.indexes:
                head, following, pointers = slots.indexes[line]
                second = int(self._view[head, code])
                write(following, slot, second)
                write(head, code, slot)
                pointers[slot], pointers[second] = (head, code), (following, slot)
        return slot

    def remove(self, context: int, element: str) -> int:
        """Remove an element's row, and return the slot that it had."""
        slots = self.slots[context]
        slot = slots.of.pop(element)
        self._write(slots.live, slot, 0)
        for _, following, pointers in slots.indexes.values():
            after = int(self._view[following, slot])
            pointers[after] = pointer = pointers.pop(slot)
            self._write(*pointer, after)
        self._removed.append((slots, slot))
        return slot

    def sweep(self) -> None:
        """Free what the removed rows held."""
        for slots, slot in self._removed:
            heappush(slots.free, slot)
            for column, _ in slots.codes:
                self._codes.release(slots.rows[slot][column])
        self._removed.clear()

    def _write(self, line: int, place: int, value: float) -> None:
        self._view[line, place] = value
        if self.written is not None:
            self.written.append((line, place))

    def _grow(self, place: int) -> None:
        lines, width = self.array.shape
        if place >= width:
            old, self.array = self.array, np.full((lines, 2 * place + 16), -1.0)
            self.array[:, :width] = old
            # Single numbers go through a view several times faster than through NumPy.
            self._view: Any = self.array.data
