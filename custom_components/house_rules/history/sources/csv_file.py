"""Reads a CSV file of states: the history panel's, or a building's trend log."""

import csv
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from importlib.util import find_spec
from io import TextIOWrapper
from itertools import count, islice
from math import inf
from operator import attrgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...logic import fields
from ...model.errors import ConfigError
from .csv_lines import CsvLines, lines_in
from .csv_states import CsvStates
from .csv_table import COLUMNS, CsvTable, find_table
from .external_sort import ExternalSort
from .row_columns import RowColumns
from .rows import Attributes, Raw, Uptime, Wanted
from .sampling import last_sample_lasts
from .time_parser import AmbiguousDate, TimeParser
from .trend_layout import TrendLayout, find_layout
from .trend_log import TrendLog

_HOUR = 3600
#: If this many of a sensor's first rows are on the hour, they are hourly statistics.
_HOURS_OF_STATISTICS = 6
#: How many rows are parsed together.
_PIECE_ROWS = 5_000
_STATISTICS = (
    "The first rows of {} look like hourly statistics, which hide whatever was briefer"
)
_NO_HEADER = (
    f"There is no header with {', '.join(COLUMNS)}, nor one above rows "
    "that each have a date and time, and then readings"
)


class CsvHistory:
    """A `History` from a CSV file. It is sorted first, as rows may be in any order."""

    has_automation_runs = False

    def __init__(
        self,
        file: TextIOWrapper,
        times: TimeParser,
        sorter: ExternalSort,
        progress: Callable[[float], None],
    ) -> None:
        self._file = file
        self._times = times
        self._sorter = sorter
        self._progress = progress
        lines = CsvLines(file)
        self._layout = layout = _layout_of(lines)
        lines.skip(layout.above)
        #: Each entity's number, by its id.
        self.entities: dict[str, int]
        #: Complete once the rows have been read.
        self.caveats: dict[str, str]
        if isinstance(layout, CsvTable):
            states = CsvStates(layout, times, self._timestamp)
            self._sort(_parsed(states, layout, lines), lines)
            self.entities, self.caveats = states.entities, states.caveats
            self._latest = {
                entity_id: states.latest[number][1]
                for entity_id, number in self.entities.items()
                if number in states.latest
            }
            tail = last_sample_lasts(sorter.last_times)
            self.runs = [Uptime(*sorter.span, tail=tail)] if sorter.span else []
        else:
            log = TrendLog(layout, times, self._timestamp, lambda: lines.place)
            self.entities = {name: n for n, name in enumerate(log.attributes)}
            self._sort(
                self._in_columns(log.parsed(lines.rows(layout.delimiter))), lines
            )
            self._latest = {**log.attributes}
            self.caveats, self.runs = log.caveats, log.runs()

    def _sort(self, pieces: Iterator[RowColumns], lines: CsvLines) -> None:
        try:
            for piece in pieces:
                self._sorter.add(piece)
                self._progress(lines.share_read)
            self._sorter.flush()
        except ConfigError as error:
            raise ConfigError(error.cause, at=error.location or lines.place) from None
        except csv.Error as error:
            cause = f"This is not valid CSV ({error}). A quote above may be open"
            raise ConfigError(cause, at=lines.place) from None

    def _in_columns(self, rows: Iterator[Raw]) -> Iterator[RowColumns]:
        while piece := list(islice(rows, _PIECE_ROWS)):
            times, ids, states, attributes = zip(*piece, strict=True)
            entities = [*map(self.entities.__getitem__, ids)]
            yield RowColumns.of(times, entities, states, attributes)

    def latest_attributes(self, entity_ids: Collection[str]) -> dict[str, Attributes]:
        """Return these entities' last recorded attributes that are not numbers."""
        return {e: self._latest[e] for e in entity_ids if e in self._latest}

    def columns(self, run: Uptime, wanted: Wanted) -> Iterator[RowColumns]:
        """Yield the rows from the last outage up to a run's end."""
        ids = [*self.entities]
        asked = dict(zip(wanted.entities, count()))
        positions = np.fromiter((asked.get(e, -1) for e in ids), np.int32)
        attributes = {fields.ATTRIBUTE + name for name in wanted.attributes}
        may_be_hourly = isinstance(self._layout, CsvTable)
        hours = np.array([may_be_hourly and e.startswith("sensor.") for e in ids])
        hours = hours * _HOURS_OF_STATISTICS
        begun = bisect_right(self.runs, run.start, key=attrgetter("start"))
        for timed in self._sorter.since(self.runs[begun - 1].start if begun else -inf):
            self._look_for_statistics(timed, hours, ids)
            extras = {n: timed.extras[n] for n in attributes & timed.extras.keys()}
            own = replace(timed, entities=positions[timed.entities], extras=extras)
            is_wanted = (own.entities >= 0) & (own.times <= run.end)
            yield own if is_wanted.all() else own[is_wanted]
            if timed.times[-1] > run.end:
                return

    def _look_for_statistics(
        self, rows: RowColumns, hours: NDArray[np.int64], ids: list[str]
    ) -> None:
        """Count each sensor's `hours` down, until a row is not on the hour."""
        rows = rows[hours[rows.entities] > 0]
        for time, entity in zip(
            rows.times.tolist(), rows.entities.tolist(), strict=True
        ):
            if time % _HOUR:
                hours[entity] = 0
            elif hours[entity]:
                hours[entity] -= 1
                if not hours[entity]:
                    self.caveats[ids[entity]] = _STATISTICS

    def _timestamp(self, text: str, times: TimeParser) -> float:
        """Parse a time. If its day may be its month, let the file's other dates say."""
        try:
            return times.timestamp(text)
        except AmbiguousDate:
            if not self._file.seekable():
                raise
        path, layout = Path(self._file.name), self._layout
        with path.open(encoding=self._file.encoding, newline="") as file:
            (lines := CsvLines(file)).skip(layout.above)
            rows, at = lines.rows(layout.delimiter), layout.date_at
            times.learn_order(row[at] for row in rows if len(row) > at)
        return times.timestamp(text)


def _parsed(
    states: CsvStates, table: CsvTable, lines: CsvLines
) -> Iterator[RowColumns]:
    """Yield a table's states, a piece at a time.

    PyArrow, where it is installed, reads for as long as the rows are plain and right.
    """
    for text in lines.texts() if find_spec("pyarrow") else ():
        from .arrow_cells import ArrowCells  # noqa: PLC0415

        try:
            yield states.of_cells(ArrowCells(text, table))
        except ValueError, ConfigError:
            break
    rows = lines.rows(table.delimiter)
    place = lines.place
    while piece := list(islice(rows, _PIECE_ROWS)):
        try:
            yield states.of_rows(piece)
        except ConfigError:
            # One row at a time, to find the first mistake and its line.
            for row in piece:
                place = replace(place, line=place.line + lines_in(row))
                try:
                    states.of_rows([row])
                except ConfigError as error:
                    last = min(place.line, lines.place.line)
                    raise ConfigError(
                        error.cause, at=replace(place, line=last)
                    ) from None
            raise
        place = lines.place


def _layout_of(lines: CsvLines) -> CsvTable | TrendLayout:
    if table := find_table(lines.head):
        return table
    layout = find_layout(lines.head)
    # With a column of entity ids, it is the history panel's file and lacks another.
    if not layout or f"sensor.{COLUMNS[0]}" in (p.entity_id for p in layout.points):
        raise ConfigError(_NO_HEADER, at=lines.place)
    return layout
