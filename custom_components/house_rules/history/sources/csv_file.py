"""Reads a CSV file from Home Assistant's history panel, even if it was resaved."""

import csv
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from io import TextIOWrapper
from itertools import islice
from math import inf
from pathlib import Path

from ...model.errors import ConfigError
from . import csv_cells
from .csv_table import CsvTable
from .external_sort import CHUNK_ROWS, ExternalSort
from .rows import EARLIEST, LATEST, NO_ATTRIBUTES, Attributes, Raw, Row, Uptime, Wanted
from .time_parser import AmbiguousDate, TimeParser

_EPOCH = datetime.fromtimestamp(0, UTC)
_HOUR = 3600
#: If this many of a sensor's first rows are on the hour, they are hourly statistics.
_HOURS_OF_STATISTICS = 6
_MOST_CACHED = 50_000
_STATISTICS = (
    "The first rows of {} look like hourly statistics, which hide whatever was briefer"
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
        #: Each id, as the one string that all its rows share.
        self.entities: dict[str, str] = {}
        #: Complete once the rows have been read.
        self.caveats: dict[str, str] = {}
        self._latest: dict[str, tuple[float, Attributes]] = {}
        table = CsvTable(file)
        rows = self._parsed(table)
        try:
            while chunk := list(islice(rows, CHUNK_ROWS)):
                sorter.add(chunk)
                chunk.clear()
                progress(table.share_read)
        except ConfigError as error:
            raise ConfigError(error.cause, at=table.place) from None
        except csv.Error as error:
            cause = f"This is not valid CSV ({error}). A quote above may be open"
            raise ConfigError(cause, at=table.place) from None
        bounds = sorter.bounds
        self.runs = [Uptime(min(bounds), max(bounds))] if bounds else []

    def latest_attributes(self, entity_ids: Collection[str]) -> dict[str, Attributes]:
        """Return the last recorded attributes of these entities."""
        return {e: self._latest[e][1] for e in entity_ids if e in self._latest}

    def rows(self, run: Uptime, wanted: Wanted) -> Iterator[list[Row]]:
        """Yield the rows up to a run's end."""
        before = Row("", "", NO_ATTRIBUTES, 0, 0, 0)
        latest = dict.fromkeys(wanted.entities, before)
        hours = {e: 0 for e in self.entities if e.startswith("sensor.")}
        for timed in self._sorter:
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

    def _parsed(self, table: CsvTable) -> Iterator[Raw]:
        """Yield each row's time, entity id, state and attributes, if it has any."""
        id_at, state_at, time_at = table.required
        fewest, most = max(table.required) + 1, table.width
        first_other = table.others[0][0] if table.others else inf
        iso = datetime.fromisoformat
        # By a cell's text: an entity's id, and the states that its domain has had.
        known: dict[str, tuple[str, dict[str, str]]] = {}
        domains = defaultdict[str, dict[str, str]](dict)
        for row in table.rows:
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
                time = self._timestamp(row[time_at])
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

    def _timestamp(self, text: str) -> float:
        try:
            return self._times.timestamp(text)
        except AmbiguousDate:
            if not self._file.seekable():
                raise
        path = Path(self._file.name)
        with path.open(encoding=self._file.encoding, newline="") as file:
            again = CsvTable(file)
            time_at = again.required[2]
            self._times.learn_order(r[time_at] for r in again.rows if len(r) > time_at)
        return self._times.timestamp(text)
