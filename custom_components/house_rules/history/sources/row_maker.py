"""Turns columns into `Row` objects, for what takes rows one at a time."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import Any, cast

import numpy as np

from ...logic import fields
from .row_columns import RowColumns
from .rows import NO_ATTRIBUTES, Attributes, History, Row, Uptime, Wanted


class RowMaker:
    """A maker of one run's rows, which dates each change if its source does not."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._ids = ids
        self._latest = [Row("", "", NO_ATTRIBUTES, 0, 0, 0)] * len(ids)

    def __call__(self, columns: RowColumns) -> list[Row]:
        """Return the run's next rows."""
        ids, latest, rows = self._ids, self._latest, []
        reports = columns.extras.get(fields.LAST_REPORTED, columns.times)
        for entity, state, attributes, time, changed, reported in zip(
            columns.entities.tolist(),
            columns.states.tolist(),
            attributes_of(columns),
            columns.times.tolist(),
            columns.extra_column(fields.LAST_CHANGED).tolist(),
            reports.tolist(),
            strict=True,
        ):
            since = changed
            if isnan(since):
                last = latest[entity]
                since = last.last_changed_timestamp if last.state == state else time
            latest[entity] = Row(ids[entity], state, attributes, time, since, reported)
            rows.append(latest[entity])
        return rows


def attributes_of(columns: RowColumns) -> list[Attributes]:
    """Return each row's attributes, with those that are among the `extras`."""
    found = [each or NO_ATTRIBUTES for each in columns.attributes.tolist()]
    extras = {
        field.removeprefix(fields.ATTRIBUTE): values
        for field, values in columns.extras.items()
        if field.startswith(fields.ATTRIBUTE)
    }
    if not extras:
        return found
    own = [each.copy() for each in cast("list[dict[str, Any]]", found)]
    for name, values in extras.items():
        rows = np.flatnonzero(~np.isnan(values))
        for row, value in zip(rows.tolist(), values[rows].tolist(), strict=True):
            own[row][name] = value
    return [*own]


def rows_of(history: History, run: Uptime, wanted: Wanted) -> Iterator[list[Row]]:
    """Yield all of a run's rows, in the batches of `History.columns`."""
    return map(RowMaker(wanted.entities), history.columns(run, wanted))
