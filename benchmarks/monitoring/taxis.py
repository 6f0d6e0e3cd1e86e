"""The taxi workload as columns and as changes. Its README defines the formats."""

import json
from collections.abc import Hashable, Iterable
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from custom_components.house_rules.logic.formula import Value
from custom_components.house_rules.monitor.backends import Backend, BackendChoice
from custom_components.house_rules.monitor.columnar.completeness import complete_rows
from custom_components.house_rules.monitor.columnar.involvement import Involvement
from custom_components.house_rules.monitor.columnar.table import (
    Coded,
    Floats,
    Ints,
    Mask,
    Members,
)
from custom_components.house_rules.monitor.scheduler import SchedulerFactory
from tests.monitor.variants import DirectMonitor

from .taxi_rules import policy

#: The paper's batches wait for as long as they like. A minute is as good as that.
MAX_DELAY = 60.0
#: A record never changes, so every field is steady.
_FIELDS = ("taxi", "lon", "lat", "speed")
_COLUMNS = [("time", "S23"), *((name, float) for name in (*_FIELDS, "status"))]


def _is_inside(lat: Floats, lon: Floats, polygon: list[list[float]]) -> Mask:
    is_inside, is_on_edge = np.zeros((2, len(lat)), bool)
    for (a, b), (c, d) in zip(polygon, [polygon[-1], *polygon], strict=False):
        if a != c:
            spans = (a <= lat) != (c <= lat)
            crossing = b - ((b - d) * (a - lat)) / (a - c)
            is_inside ^= spans & (crossing < lon)
            is_on_edge |= spans & (crossing == lon)
    return np.array(is_inside | is_on_edge)


def _admitted(records: Any, pattern: dict[str, Any]) -> Ints:
    passes = (records["status"] != 0) | (not pattern.get("in_service"))
    if "taxi_last_digit" in pattern:
        passes &= records["taxi"] % 10 == int(pattern["taxi_last_digit"])
    if polygon := pattern.get("polygon_lat_lon"):
        passes &= _is_inside(records["lat"], records["lon"], polygon)
    return np.flatnonzero(passes)


class Workload:
    """The rules, and a `Table` with a row for each time that a record joins a pattern.

    Each joining and each leaving is a step of its own.
    """

    def __init__(
        self, folder: Path, records: Path | None, limit: int | None = None
    ) -> None:
        rules = json.loads((folder / "rules.json").read_text())
        self.policies = [policy(rule["id"], rule["formula"]) for rule in rules]
        patterns = json.loads((folder / "patterns.json").read_text())
        self._names = [pattern["id"] for pattern in patterns]
        self._records = np.loadtxt(
            records or folder / "records_11h.csv",
            _COLUMNS,
            delimiter=",",
            usecols=(0, 2, 3, 4, 5, 7),
            max_rows=limit,
            ndmin=1,
        )
        seconds, _, fractions = np.strings.rpartition(self._records["time"], b":")
        times = seconds.astype("datetime64[ms]").astype(int) + fractions.astype(int)
        admitted = [_admitted(self._records, pattern) for pattern in patterns]
        self._record = np.concatenate(admitted)
        self._pattern = np.arange(len(patterns)).repeat([*map(len, admitted)])
        joined = times[self._record]
        left = joined + np.array([p["window_ms"] for p in patterns])[self._pattern]
        # Within a millisecond, records leave in the order of pattern ids, then join.
        by_id = np.argsort(np.argsort(self._names))[self._pattern]
        order = np.concatenate([self._pattern + len(patterns), by_id])
        self._times = np.concatenate([joined, left])
        #: By step, the row that joins, or `len(self)` more than the row that leaves.
        self.changes = np.argsort(self._times * 2 * len(patterns) + order)
        self._begin, self._end = np.argsort(self.changes).reshape(2, -1)

    def __len__(self) -> int:
        return len(self._record)

    def members(self, source: Hashable) -> Members:
        """Return a pattern's rows."""
        number = self._names.index(source)
        rows = np.arange(*self._pattern.searchsorted([number, number + 1]))
        return Members(rows, self._begin[rows], self._end[rows])

    def has_state(self, rows: Ints) -> Mask:
        """Return that every row has one."""
        return np.ones(len(rows), bool)

    def ids(self, rows: Ints) -> Coded:
        """Return the records' line numbers."""
        return Coded.of([*map(str, (self._record[rows] + 1).tolist())])

    def coded(self, field: str, rows: Ints) -> Coded:
        """Return a field's values."""
        values, codes = np.unique(self.numbers(field, rows), return_inverse=True)
        return Coded(values.tolist(), codes)

    def numbers(self, field: str, rows: Ints, *, parsed: bool = False) -> Floats:  # noqa: ARG002
        """Return a field's values."""
        values: Floats = self._records[field][self._record[rows]]
        return values

    def replay(self, backend: BackendChoice) -> set[str]:
        """Return every violation as a replay does, with a search of the columns."""
        monitor, needed = (
            DirectMonitor(-inf, backend=backend),
            np.zeros(len(self), bool),
        )
        for each in self.policies:
            involvement = Involvement(each, _FIELDS, backend)
            bound, read = involvement.find(self, complete_rows(each, self))
            monitor.involved[each.id] = {
                *map(str, self.ids(np.flatnonzero(bound)).values)
            }
            needed |= read
        return self._monitored(monitor, self.changes[needed[self.changes % len(self)]])

    def check(self, backend: Backend, scheduler: SchedulerFactory) -> set[str]:
        """Return every violation as live watching does: with every change in turn."""
        monitor = DirectMonitor(
            -inf, backend=backend, scheduler=scheduler, max_delay=MAX_DELAY
        )
        return self._monitored(monitor, self.changes)

    def _monitored(self, monitor: DirectMonitor, changes: Ints) -> set[str]:
        """Return some changes' violations, as lines of the expected files."""
        leaves, rows = np.divmod(changes, len(self))
        for record, fields in self._fields_of(np.unique(self._record[rows])):
            monitor.store.put(record, fields)
        for each in self.policies:
            monitor.watch(each)
        for change in zip(
            (self._times[changes] / 1000).tolist(),
            map(self._names.__getitem__, self._pattern[rows].tolist()),
            map(str, (self._record[rows] + 1).tolist()),
            (leaves == 0).tolist(),
            strict=True,
        ):
            monitor.move(*change)
        monitor.flush()
        return {
            ",".join([episode.policy.id, *episode.binding.values(), ""][:3])
            for episode in monitor.reports
        }

    def _fields_of(self, records: Ints) -> Iterable[tuple[str, dict[str, Value]]]:
        rows = self._records[[*_FIELDS]][records].tolist()
        for record, values in zip(records.tolist(), rows, strict=True):
            yield str(record + 1), dict(zip(_FIELDS, values, strict=True), state="on")
