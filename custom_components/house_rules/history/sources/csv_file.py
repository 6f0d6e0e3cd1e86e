"""Reads a CSV file of states: the history panel's, or a building's trend log."""

import csv
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from io import TextIOWrapper
from itertools import islice
from math import inf
from operator import attrgetter
from pathlib import Path

from ...model.errors import ConfigError
from . import csv_cells
from .csv_lines import CsvLines
from .csv_table import COLUMNS, CsvTable, find_table
from .external_sort import CHUNK_ROWS, ExternalSort
from .rows import EARLIEST, LATEST, NO_ATTRIBUTES, Attributes, Raw, Row, Uptime, Wanted
from .time_parser import AmbiguousDate, TimeParser
from .trend_layout import TrendLayout, find_layout
from .trend_log import TrendLog

_EPOCH = datetime.fromtimestamp(0, UTC)
_HOUR = 3600
#: If this many of a sensor's first rows are on the hour, they are hourly statistics.
_HOURS_OF_STATISTICS = 6
_MOST_CACHED = 50_000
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
        #: Each id, as the one string that all its rows share.
        self.entities: dict[str, str] = {}
        #: Complete once the rows have been read.
        self.caveats: dict[str, str] = {}
        self._latest: dict[str, tuple[float, Attributes]] = {}
        lines = CsvLines(file)
        self._layout = layout = _layout_of(lines)
        cells = lines.rows(layout.above, layout.delimiter)
        if isinstance(layout, CsvTable):
            self._sort(self._parsed(layout, cells), lines)
            bounds = sorter.bounds
            self.runs = [Uptime(min(bounds), max(bounds))] if bounds else []
        else:
            log = TrendLog(layout, times, self._timestamp, lambda: lines.place)
            self._sort(log.parsed(cells), lines)
            self.entities = {entity_id: entity_id for entity_id in log.attributes}
            self._latest = {e: (inf, each) for e, each in log.attributes.items()}
            self.caveats, self.runs = log.caveats, log.runs()

    def _sort(self, rows: Iterator[Raw], lines: CsvLines) -> None:
        try:
            while chunk := list(islice(rows, CHUNK_ROWS)):
                self._sorter.add(chunk)
                chunk.clear()
                self._progress(lines.share_read)
        except ConfigError as error:
            raise ConfigError(error.cause, at=error.location or lines.place) from None
        except csv.Error as error:
            cause = f"This is not valid CSV ({error}). A quote above may be open"
            raise ConfigError(cause, at=lines.place) from None

    def latest_attributes(self, entity_ids: Collection[str]) -> dict[str, Attributes]:
        """Return the last recorded attributes of these entities."""
        return {e: self._latest[e][1] for e in entity_ids if e in self._latest}

    def rows(self, run: Uptime, wanted: Wanted) -> Iterator[list[Row]]:
        """Yield the rows from the last outage up to a run's end."""
        before = Row("", "", NO_ATTRIBUTES, 0, 0, 0)
        latest = dict.fromkeys(wanted.entities, before)
        sampled = self.entities if isinstance(self._layout, CsvTable) else ()
        hours = {e: 0 for e in sampled if e.startswith("sensor.")}
        begun = bisect_right(self.runs, run.start, key=attrgetter("start"))
        for timed in self._sorter.since(self.runs[begun - 1].start if begun else -inf):
            batch = []
            for time, entity_id, state, recorded in wanted.keep(timed):
                if (last := latest.get(entity_id)) and time <= run.end:
                    since = last.last_changed_timestamp if last.state == state else time
                    attributes = recorded or NO_ATTRIBUTES
                    row = Row(entity_id, state, attributes, time, since, time)
                    latest[entity_id] = row
                    batch.append(row)
            self._look_for_statistics(timed, hours)
            yield batch
            if timed[-1][0] > run.end:
                return

    def _look_for_statistics(self, rows: list[Raw], hours: dict[str, int]) -> None:
        """Count each sensor's rows in `hours` until one is not on the hour."""
        for time, entity_id, _, _ in rows if hours else ():
            if entity_id in hours and time % _HOUR:
                del hours[entity_id]
            elif entity_id in hours:
                hours[entity_id] += 1
                if hours[entity_id] == _HOURS_OF_STATISTICS:
                    self.caveats[entity_id] = _STATISTICS

    def _parsed(self, table: CsvTable, rows: Iterator[list[str]]) -> Iterator[Raw]:
        """Yield each row's time, entity id, state and attributes, if it has any."""
        id_at, state_at, time_at = table.required
        fewest, most = max(table.required) + 1, table.width
        first_other = table.others[0][0] if table.others else inf
        iso = datetime.fromisoformat
        # By a cell's text: an entity's id, and the states that its domain has had.
        known: dict[str, tuple[str, dict[str, str]]] = {}
        domains = defaultdict[str, dict[str, str]](dict)
        for row in rows:
            entity = known.get(row[id_at]) if fewest <= len(row) <= most else None
            if not entity:
                if not (name := table.entity_id(row)):
                    continue
                name = self.entities.setdefault(name, name)
                entity = known[row[id_at]] = name, domains[name.partition(".")[0]]
            entity_id, states = entity
            if not (state := states.get(row[state_at])):
                state = self._state(entity_id, row[state_at], table.delimiter, states)
            try:
                if not (moment := iso(row[time_at])).tzinfo:
                    moment = moment.replace(tzinfo=self._times.zone)
                time = (moment - _EPOCH).total_seconds()  # faster than timestamp()
            except ValueError:
                time = inf
            if not EARLIEST <= time <= LATEST:
                time = self._timestamp(row[time_at], self._times)
            attributes = table.attributes(row) if len(row) > first_other else None
            if attributes and time >= self._latest.get(entity_id, (-inf,))[0]:
                self._latest[entity_id] = time, attributes
            yield time, entity_id, state, attributes or None

    def _state(
        self, entity_id: str, cell: str, delimiter: str, seen: dict[str, str]
    ) -> str:
        """Parse a state, and cache it unless it needs a caveat for each entity."""
        domain = entity_id.partition(".")[0]
        state = csv_cells.state(cell, domain, delimiter)
        if caveat := csv_cells.caveat(state, domain):
            self.caveats[entity_id] = caveat
        else:
            if len(seen) > _MOST_CACHED:
                seen.clear()
            seen[cell] = state
        return state

    def _timestamp(self, text: str, times: TimeParser) -> float:
        """Parse a time. If its day may be its month, let the file's other dates say."""
        try:
            return times.timestamp(text)
        except AmbiguousDate:
            if not self._file.seekable():
                raise
        path, layout = Path(self._file.name), self._layout
        with path.open(encoding=self._file.encoding, newline="") as file:
            rows = CsvLines(file).rows(layout.above, layout.delimiter)
            at = layout.date_at
            times.learn_order(row[at] for row in rows if len(row) > at)
        return times.timestamp(text)


def _layout_of(lines: CsvLines) -> CsvTable | TrendLayout:
    if table := find_table(lines.head):
        return table
    layout = find_layout(lines.head)
    # With a column of entity ids, it is the history panel's file and lacks another.
    if not layout or f"sensor.{COLUMNS[0]}" in (p.entity_id for p in layout.points):
        raise ConfigError(_NO_HEADER, at=lines.place)
    return layout
