"""A batch of recorded states as a `Table`, whose fields are those of `EntityRecord`."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from homeassistant.const import ATTR_UNIT_OF_MEASUREMENT, UnitOfTemperature
from numpy.typing import NDArray

from ...logic import fields
from ...logic.formula import Const, Value
from ...logic.functions import number
from ...model.entity_record import EntityRecord
from ...model.inventory import Area, Element
from ...monitor.columnar.table import (
    Coded,
    Floats,
    Ints,
    Mask,
    Members,
    distinct,
    ranges,
)
from ..sources.row_columns import RowColumns
from ..sources.row_maker import attributes_of
from ..sources.rows import REMOVED, Row

_TEXTS = (fields.STATE, fields.RAW_STATE)
_NO_STATE = frozenset({*fields.NO_VALUE, REMOVED})
_UNIT = fields.ATTRIBUTE + ATTR_UNIT_OF_MEASUREMENT


@dataclass(frozen=True)
class Roster:
    """The elements that a replay reads, by position: entities, and then areas."""

    elements: Sequence[Element]
    #: Gives the ids of a set's members.
    members: Callable[[Hashable], Sequence[str]]
    #: Home Assistant's unit of temperature.
    degrees: str

    @cached_property
    def positions(self) -> Callable[[Hashable], Ints]:
        """Gives the positions of a set's members, or of the one a `Const` names."""
        position = {element.id: n for n, element in enumerate(self.elements)}

        def positions(source: Hashable) -> Ints:
            ids = (
                [str(source.value)]
                if isinstance(source, Const)
                else self.members(source)
            )
            return np.sort(np.fromiter(map(position.__getitem__, ids), int))

        return cache(positions)

    @cached_property
    def is_converted(self) -> Mask:
        """Which elements' own units are `foreign`."""
        units = (getattr(element, "unit", None) for element in self.elements)
        return np.fromiter(map(self.is_foreign, units), bool)

    def is_foreign(self, unit: Value) -> bool:
        """Return whether a unit is one of temperature, but not Home Assistant's."""
        return unit != self.degrees and unit in UnitOfTemperature


class RecordedTable:
    """Some rows of every element of a roster, one element after another.

    An element's first row is the one in force when the batch begins, at step 0. Each
    later instant is a step. Of an element's rows in one step, only the last is here.
    """

    def __init__(self, roster: Roster, columns: RowColumns, since: float) -> None:
        """`columns` has a row of each element from `since` or before, then the rest."""
        self._roster, self._columns = roster, columns
        is_later = np.diff(np.maximum(columns.times, since), prepend=since) > 0
        steps = is_later.cumsum(dtype=np.int64)
        narrow = columns.entities.astype(np.min_scalar_type(len(roster.elements)))
        order = np.argsort(narrow, kind="stable")  # by far the quickest on small types
        counts = np.bincount(narrow)
        begin: Ints = steps[order]
        end = np.roll(begin, -1)
        end[counts.cumsum() - 1] = steps[-1] + 1
        if not (lasts := begin < end).all():
            order, begin, end = order[lasts], begin[lasts], end[lasts]
            counts = np.bincount(narrow[order])
        #: For each row, its place in `columns` and its element's in the roster.
        self.places: Ints = order
        self.elements: Ints = np.arange(len(counts)).repeat(counts)
        #: For each element, its first row and its last.
        self.lasts: Ints = counts.cumsum() - 1
        self.firsts: Ints = self.lasts + 1 - counts
        self._counts, self._begin, self._end = counts, begin, end
        self._numbers = columns.numbers[order]
        self._members: dict[Hashable, Members] = {}

    def __len__(self) -> int:
        return len(self.places)

    def members(self, source: Hashable) -> Members:
        """Return the rows of a set's elements, or of the one whose id is a `Const`."""
        if source not in self._members:
            own = self._roster.positions(source)
            rows = ranges(self.firsts[own], self._counts[own])
            self._members[source] = Members(rows, self._begin[rows], self._end[rows])
        return self._members[source]

    def has_state(self, rows: Ints) -> Mask:
        """Return which rows have a state, or need none."""
        found = np.ones(len(rows), bool)
        words = np.flatnonzero(np.isnan(self._numbers[rows]))
        states = self._columns.states[self.places[rows[words]]]
        found[words] = ~np.fromiter(map(_NO_STATE.__contains__, states), bool)
        return found

    def times(self, rows: Ints) -> Floats:
        """Return when some rows were recorded."""
        return self._columns.times[self.places[rows]]

    def ids(self, rows: Ints) -> Coded:
        """Return the ids of the rows' elements."""
        own, codes = np.unique(self.elements[rows], return_inverse=True)
        return Coded([self._roster.elements[n].id for n in own.tolist()], codes)

    def coded(self, field: str, rows: Ints) -> Coded:
        """Return a field's values."""
        if field in _TEXTS:
            return Coded.of(self._columns.states[self.places[rows]].tolist())
        examples, codes = distinct(self._deciders(field, rows))
        return Coded([*self._values(field, rows[examples])], codes)

    def numbers(self, field: str, rows: Ints, *, parsed: bool = False) -> Floats:
        """Return a field's values, or NaN. If `parsed`, text may spell a number."""
        if field in _TEXTS:
            return self._numbers[rows] if parsed else np.full(len(rows), np.nan)
        if field == fields.VALUE:
            found, is_left = self._numbers[rows], self._is_converted[rows]
        else:
            found = self._extras(field, rows)
            is_left = np.isnan(found)
        if len(left := np.flatnonzero(is_left)):
            values, codes = self.coded(field, rows[left])
            values = [*map(number, values)] if parsed else values
            found[left] = Coded(values, codes).numbers()
        return found

    def _extras(self, field: str, rows: Ints) -> Floats:
        if field not in self._columns.extras:
            return np.full(len(rows), np.nan)
        return self._columns.extras[field][self.places[rows]]

    def _deciders(self, field: str, rows: Ints) -> Iterator[NDArray[Any]]:
        """Yield some columns in which rows that are equal have one value of a field."""
        is_attribute = field.startswith(fields.ATTRIBUTE)
        if not is_attribute:
            yield self.elements[rows]
        if field not in fields.REGISTRY_FIELDS:
            yield self._mappings[rows]
            if (name := field if is_attribute else _UNIT) in self._columns.extras:
                yield self._extras(name, rows).view(int)
        if field == fields.VALUE:
            yield self._numbers[rows].view(int)

    def _values(self, field: str, rows: Ints) -> Iterator[Value]:
        elements, degrees = self._roster.elements, self._roster.degrees
        some = self._columns[self.places[rows]]
        for position, state, attributes in zip(
            some.entities.tolist(), some.states, attributes_of(some), strict=True
        ):
            if isinstance(element := elements[position], Area):
                yield element.fields.get(field)
            else:
                row = Row(element.id, state, attributes, 0, 0, 0)
                yield EntityRecord(element, degrees, row, row).get(field)

    @cached_property
    def _mappings(self) -> Ints:
        """For each row, the identity of its attributes, or 0 if it has none."""
        attributes, found = self._columns.attributes, np.zeros(len(self._columns), int)
        given = np.flatnonzero(attributes)
        found[given] = np.fromiter(map(id, attributes[given]), int)
        return found[self.places]

    @cached_property
    def _is_converted(self) -> Mask:
        """For each row, whether its value may be in another unit than its state."""
        found = self._roster.is_converted[self.elements]
        given = np.flatnonzero(self._mappings)
        found[given] |= self.coded(_UNIT, given).map(self._roster.is_foreign, bool)
        return found


class MergedRows:
    """A view of a table in which a row lasts until its element's next new one."""

    def __init__(self, table: RecordedTable, is_new: Mask) -> None:
        self._table, self._is_kept = table, is_new.copy()
        self._is_kept[table.firsts] = True
        #: For each row, the one that stands for it.
        self.stand_ins = np.flatnonzero(self._is_kept)[self._is_kept.cumsum() - 1]
        self.has_state, self.ids = table.has_state, table.ids
        self.coded, self.numbers = table.coded, table.numbers

    def __len__(self) -> int:
        return len(self._table)

    def members(self, source: Hashable) -> Members:
        """Return the new rows of a set's elements, or of one element."""
        rows, begin, end = self._table.members(source)
        kept = np.flatnonzero(self._is_kept[rows])
        lasts = np.append(kept, len(rows))[1:] - 1
        return Members(rows[kept], begin[kept], end[lasts])
