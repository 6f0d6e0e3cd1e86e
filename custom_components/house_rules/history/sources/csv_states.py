"""Parses the rows of the history panel's CSV file, a column at a time."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from itertools import compress
from math import inf
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import csv_cells
from .csv_table import CsvTable
from .row_columns import Parsed, RowColumns
from .rows import EARLIEST, LATEST, Attributes
from .time_parser import TimeParser

_EPOCH = datetime.fromtimestamp(0, UTC)
#: The form that Home Assistant writes, and its zone.
_IN_UTC = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(Z|\+00:00)")
_SHORTEST = len("2026-01-31T17:30:00Z")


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
        #: By entity number, its last attributes and their time.
        self.latest: dict[int, tuple[float, Attributes]] = {}
        #: The number of the entity in each cell that has been seen.
        self._numbers: dict[str, int] = {}
        self._ids: list[str] = []
        self._parser_of = cache(lambda domain: Parsed(partial(self._state, domain)))
        #: By entity number, the parser of its domain's states.
        self._parsers: list[Parsed[str, str]] = []
        self._has_odd_states = False
        self._attribute = Parsed(
            partial(csv_cells.attribute, delimiter=table.delimiter)
        )
        self._time = Parsed(self._any_time)

    def parsed(self, rows: list[list[str]]) -> RowColumns:
        """Return the states in some rows."""
        table = self._table
        id_at, state_at, time_at = table.required
        if not (columns := self._columns(rows)):
            return RowColumns.of((), (), (), ())
        entities = [*map(self._numbers.__getitem__, columns[id_at])]
        states = self._states_of(entities, columns[state_at])
        times, attributes = (
            self._times_of(columns[time_at]),
            self._attributes_of(columns),
        )
        if any(attributes):
            for time, entity, own in zip(
                times.tolist(), entities, attributes, strict=True
            ):
                if own and time >= self.latest.get(entity, (-inf,))[0]:
                    self.latest[entity] = time, own
        return RowColumns.of(times, entities, states, attributes)

    def _columns(self, rows: list[list[str]]) -> list[tuple[str, ...]]:
        """Return the cells by column, without blank rows and repeated headers."""
        table, numbers = self._table, self._numbers
        id_at, width = table.required[0], table.width
        if set(map(len, rows)) == {width}:
            columns = [*zip(*rows, strict=True)]
            if numbers.keys() >= {*columns[id_at]}:
                return columns
        whole = [
            row + [""] * (width - len(row)) if len(row) < width else row[:width]
            for row in rows
            if (len(row) == width and row[id_at] in numbers) or self._has_entity(row)
        ]
        return [*zip(*whole, strict=True)]

    def _has_entity(self, row: list[str]) -> bool:
        if not (entity_id := self._table.entity_id(row)):
            return False
        if entity_id not in self.entities:
            self.entities[entity_id] = len(self._ids)
            self._ids.append(entity_id)
            self._parsers.append(self._parser_of(entity_id.partition(".")[0]))
        self._numbers[row[self._table.required[0]]] = self.entities[entity_id]
        return True

    def _states_of(self, entities: list[int], cells: Sequence[str]) -> list[str]:
        parsers = map(self._parsers.__getitem__, entities)
        states = [*map(getitem, parsers, cells, strict=True)]
        if self._has_odd_states:
            for entity, state in set(zip(entities, states, strict=True)):
                entity_id = self._ids[entity]
                if caveat := csv_cells.caveat(state, entity_id.partition(".")[0]):
                    self.caveats[entity_id] = caveat
        return states

    def _state(self, domain: str, cell: str) -> str:
        state = csv_cells.state(cell, domain, self._table.delimiter)
        self._has_odd_states |= bool(csv_cells.caveat(state, domain))
        return state

    def _attributes_of(self, columns: list[tuple[str, ...]]) -> list[Attributes | None]:
        found: list[Any] = [None] * len(columns[0])
        for index, name in self._table.others:
            cells = columns[index]
            for row, cell in compress(enumerate(cells), cells):
                if (value := self._attribute[cell]) is None:
                    continue
                if found[row] is None:
                    found[row] = {}
                found[row][name] = value
        return found

    def _times_of(self, cells: Sequence[str]) -> NDArray[np.float64]:
        if in_utc := _IN_UTC.fullmatch(cells[0]):
            zone, end = in_utc[1], -len(in_utc[1])
            bare = [c[:end] for c in cells if c[end:] == zone and len(c) >= _SHORTEST]
            with suppress(ValueError):
                times = np.array(bare, "datetime64[us]").astype(np.int64) / 1e6
                if (
                    len(bare) == len(cells)
                    and EARLIEST <= times.min() <= times.max() <= LATEST
                ):
                    return times
        return self._time.each(cells, float)

    def _any_time(self, cell: str) -> float:
        try:
            if not (moment := datetime.fromisoformat(cell)).tzinfo:
                moment = moment.replace(tzinfo=self._times.zone)
            time = (moment - _EPOCH).total_seconds()  # faster than timestamp()
        except ValueError:
            time = inf
        return (
            time if EARLIEST <= time <= LATEST else self._timestamp(cell, self._times)
        )
