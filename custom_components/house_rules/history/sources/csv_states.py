"""Parses the rows of the history panel's CSV file, a column at a time."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from itertools import compress
from math import inf, nan
from sys import intern
from typing import Any, Protocol, cast

import numpy as np
from homeassistant.core import valid_entity_id
from numpy.typing import NDArray

from ...logic import fields
from ...model.errors import ConfigError
from ...monitor.columnar.table import Coded, distinct
from . import csv_cells
from .csv_table import CsvTable
from .row_columns import NO_ROWS, Parsed, RowColumns, numbers_of
from .rows import EARLIEST, LATEST, Attributes
from .time_parser import TimeParser

_EPOCH = datetime.fromtimestamp(0, UTC)


class Cells(Protocol):
    """The cells of some rows, by column. Every row has an entity and is whole."""

    def distinct(self, column: int) -> tuple[Sequence[str], NDArray[Any]]:
        """Return a column's distinct cells, and which of them each row has."""

    def seconds(self, column: int, /) -> NDArray[np.float64] | None:
        """Return a column's times, if it has a quick way to parse them all."""

    def numbers(self, column: int, /) -> NDArray[np.float64] | None:
        """Likewise return a column's numbers, with NaN for a blank."""


class _RowCells:
    """The `Cells` of rows from the `csv` module."""

    def __init__(self, rows: list[list[str]]) -> None:
        self._columns = [*zip(*rows, strict=True)]

    def distinct(self, column: int) -> tuple[Sequence[str], NDArray[Any]]:
        texts, codes = Coded.of(self._columns[column])
        return cast("Sequence[str]", texts), codes

    def seconds(self, _column: int, /) -> None:
        return None

    def numbers(self, _column: int, /) -> None:
        return None


class CsvStates:
    """A parser of a `CsvTable`'s rows. It parses each distinct cell once."""

    def __init__(
        self,
        table: CsvTable,
        times: TimeParser,
        timestamp: Callable[[str, TimeParser], float],
    ) -> None:
        """`timestamp` parses a time that is not in ISO form."""
        self._table, self._times, self._timestamp = table, times, timestamp
        #: Each entity's number, by its id.
        self.entities: dict[str, int] = {}
        self.caveats: dict[str, str] = {}
        #: By entity number, its last attributes that are not numbers, and their time.
        self.latest: dict[int, tuple[float, Attributes]] = {}
        self._ids: list[str] = []
        self._domains: list[str] = []
        #: The number of the entity in each cell that has been seen.
        self._numbers = Parsed(self._number, most=inf)
        self._states = cache(lambda domain: Parsed(partial(self._state, domain)))
        self._attribute = Parsed(
            partial(csv_cells.attribute, delimiter=table.delimiter)
        )

    def of_rows(self, rows: list[list[str]]) -> RowColumns:
        """Return the states in some rows, which may be blank, short or headers."""
        table = self._table
        id_at, last, width = table.required[0], max(table.required), table.width
        whole = [
            row if len(row) == width else (row + [""] * width)[:width]
            for row in rows
            if (last < len(row) <= width and row[id_at] in self._numbers)
            or table.has_entity(row)
        ]
        return self.of_cells(_RowCells(whole)) if whole else NO_ROWS

    def of_cells(self, cells: Cells) -> RowColumns:
        """Return the states in some cells."""
        id_at, state_at, time_at = self._table.required
        names, which = cells.distinct(id_at)
        present = np.fromiter(map(self._numbers.__getitem__, names), np.int32)
        entities = present[which]
        domains = Coded.of([*map(self._domains.__getitem__, present.tolist())])
        texts, positions = cells.distinct(state_at)
        states, numbers = np.empty(len(which), object), np.empty(len(which))
        for code, domain in enumerate(map(str, domains.values)):
            rows = np.flatnonzero((domains.codes == code)[which])
            states[rows], numbers[rows] = self._states_of(
                domain, texts, positions[rows], entities[rows]
            )
        times = self._times_of(cells, time_at)
        attributes, extras = self._attributes_of(cells, len(times))
        self._note_latest(times, entities, attributes)
        return RowColumns(times, entities, states, numbers, attributes, extras)

    def _states_of(
        self,
        domain: str,
        texts: Sequence[str],
        positions: NDArray[Any],
        entities: NDArray[np.int32],
    ) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
        """Return the states of one domain's rows, as text and as numbers."""
        is_used = np.bincount(positions, minlength=len(texts)) > 0
        parsed = map(
            self._states(domain).__getitem__, compress(texts, is_used.tolist())
        )
        states, caveats = zip(*parsed, strict=True)
        own = (np.cumsum(is_used) - 1)[positions]
        for row in np.flatnonzero(np.array(caveats, bool)[own]).tolist():
            self.caveats[self._ids[entities[row]]] = caveats[own[row]]
        return np.array(states, object)[own], numbers_of(states)[own]

    def _number(self, cell: str) -> int:
        if not valid_entity_id(entity_id := cell.strip().lower()):
            raise ConfigError(f"'{cell.strip()[:100]}' is not an entity id")
        if entity_id not in self.entities:
            self.entities[entity_id] = len(self._ids)
            self._ids.append(entity_id)
            self._domains.append(intern(entity_id.partition(".")[0]))
        return self.entities[entity_id]

    def _state(self, domain: str, cell: str) -> tuple[str, str | None]:
        state = csv_cells.state(cell, domain, self._table.delimiter)
        return state, csv_cells.caveat(state, domain)

    def _attributes_of(
        self, cells: Cells, size: int
    ) -> tuple[NDArray[np.object_], dict[str, NDArray[np.float64]]]:
        """Return each row's attributes: a shared mapping, and the numbers apart."""
        extras: dict[str, NDArray[np.float64]] = {}
        others: list[tuple[str, NDArray[np.object_], NDArray[Any]]] = []
        # Of several columns with one name, the last that a row has filled counts.
        filled: dict[str, NDArray[np.bool_]] = {}
        for column, name in reversed(self._table.others):
            is_open = ~filled.get(name, np.zeros(size, bool))
            numbers, values, positions = self._attribute_column(cells, column)
            is_number = is_open & ~np.isnan(numbers)
            is_other = is_open & (positions >= 0)
            if is_number.any():
                field = fields.ATTRIBUTE + name
                extras[field] = np.where(is_number, numbers, extras.get(field, nan))
            if is_other.any():
                others.append((name, values, np.where(is_other, positions, -1)))
            filled[name] = ~is_open | is_number | is_other
        if not others:
            return np.full(size, None, object), extras
        examples, codes = distinct(positions for _, _, positions in others)
        mappings = (
            {name: values[own[row]] for name, values, own in others if own[row] >= 0}
            for row in examples
        )
        return np.fromiter((each or None for each in mappings), object)[codes], extras

    def _attribute_column(
        self, cells: Cells, column: int
    ) -> tuple[NDArray[np.float64], NDArray[np.object_], NDArray[Any]]:
        """Return a column's numbers, its other values, and which a row has, or -1."""
        if (numbers := cells.numbers(column)) is not None:
            return numbers, np.empty(0, object), np.full(len(numbers), -1)
        texts, positions = cells.distinct(column)
        values = self._attribute.each(texts)
        is_number = np.array([isinstance(each, float) for each in values], bool)
        is_other = ~is_number & np.array([each is not None for each in values], bool)
        numbers = np.where(is_number, values, nan).astype(float)[positions]
        return numbers, values, np.where(is_other[positions], positions, -1)

    def _note_latest(
        self,
        times: NDArray[np.float64],
        entities: NDArray[np.int32],
        attributes: NDArray[np.object_],
    ) -> None:
        given = np.flatnonzero(attributes)
        given = given[np.argsort(times[given], kind="stable")]
        for entity, row in dict(
            zip(entities[given].tolist(), given, strict=True)
        ).items():
            if times[row] >= self.latest.get(entity, (-inf,))[0]:
                self.latest[entity] = times.item(row), attributes.item(row)

    def _times_of(self, cells: Cells, column: int) -> NDArray[np.float64]:
        times = cells.seconds(column)
        if times is not None and EARLIEST <= times.min() <= times.max() <= LATEST:
            return times
        texts, positions = cells.distinct(column)
        return np.array([*map(self._time, texts)], float).take(positions)

    def _time(self, cell: str) -> float:
        try:
            if not (moment := datetime.fromisoformat(cell)).tzinfo:
                moment = moment.replace(tzinfo=self._times.zone)
            time = (moment - _EPOCH).total_seconds()  # faster than timestamp()
        except ValueError:
            time = inf
        return (
            time if EARLIEST <= time <= LATEST else self._timestamp(cell, self._times)
        )
