"""Reads the recorder's tables in any of its databases, without importing its code."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from itertools import batched, filterfalse
from math import inf
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from homeassistant.const import EVENT_HOMEASSISTANT_STARTED, EVENT_HOMEASSISTANT_STOP
from homeassistant.core import valid_entity_id
from sqlalchemy import Connection, bindparam, column, func, select, table
from sqlalchemy.exc import DBAPIError

from ...model.entity_record import Reading
from .recorder_events import automation_runs, decoded, has_automation_runs, times_of
from .row_columns import NO_ROWS, RowColumns
from .rows import (
    LATEST,
    REMOVED,
    Attributes,
    Uptime,
    Wanted,
)
from .uptime import LifecycleTimes, runs_of

type Connect = Callable[[], AbstractContextManager[Connection]]

_time = column("last_updated_ts", sa.Double)
_entity = column("metadata_id", sa.Integer)
_state = column("state", sa.String)
_attributes_id = column("attributes_id", sa.Integer)
_states = table("states", _time, _entity, _state, _attributes_id, column("state_id"))
_meta = table("states_meta", column("metadata_id"), column("entity_id"))
_shared = table("state_attributes", column("attributes_id"), column("shared_attrs"))
_runs = table("recorder_runs", column("start", sa.DateTime))

_ROWS = select(
    _entity,
    _state,
    _attributes_id,
    _time,
    column("last_changed_ts"),
    column("last_reported_ts"),
)
#: How many entities to look up, one query each, between two pauses.
_LOOKUPS = 100
_MOST_CACHED = 20_000
#: The most seconds in one slice of a few entities' rows.
_LONGEST_SLICE = 2 * 3600.0


class LiveKnowledge(NamedTuple):
    """The facts that a running Home Assistant has and its recorder's database lacks."""

    time: float
    #: The recorder stores a state's last report only once another state replaces it.
    states: Mapping[str, Reading]
    is_recorded: Callable[[str], bool]


class RecorderHistory:
    """A `History` from the recorder's database, read in slices to block no writer."""

    def __init__(
        self, connect: Connect, *, slice_rows: int, present: LiveKnowledge | None = None
    ) -> None:
        self._connect = connect
        self._slice_rows = slice_rows
        self._current = present.states if present else {}
        with connect() as db:
            names = db.execute(select(_meta.c.entity_id, _meta.c.metadata_id))
            self.entities: dict[str, int] = {
                name: int(key) for name, key in names if name and valid_entity_id(name)
            }
            self.runs = _read_runs(db, present.time if present else None)
            self.has_automation_runs = has_automation_runs(db)
        self.caveats: dict[str, str] = {}
        if present:
            known = {*self.entities, *present.states}
            for excluded in filterfalse(present.is_recorded, known):
                self.entities.pop(excluded, None)
                self.caveats[excluded] = "The recorder is set to exclude {}"

    def latest_attributes(self, entity_ids: Collection[str]) -> dict[str, Attributes]:
        """Return the last recorded attributes of these entities."""
        latest = _last(select(_attributes_id).where(_state.is_not(None)))
        query = select(_shared.c.shared_attrs).where(
            _shared.c.attributes_id == latest.scalar_subquery()
        )
        with self._connect() as db:
            return {
                name: decoded(db.scalar(query, {"entity": self.entities[name]}))
                for name in entity_ids
            }

    def columns(self, run: Uptime, wanted: Wanted) -> Iterator[RowColumns]:
        """Yield the states at a run's start, then its rows in slices of time."""
        ids = enumerate(wanted.entities)
        positions = {self.entities[e]: n for n, e in ids if e in self.entities}
        if not (keys := [*positions]):
            return
        read = _ColumnReader(positions, wanted, self._current)
        last = _last(_ROWS.where(_time.between(max(run.since, 0), run.start)))
        for some in batched(keys, _LOOKUPS, strict=False):
            with self._connect() as db:
                found = [row for k in some for row in db.execute(last, {"entity": k})]
                batch = read(db, found)
            yield batch
        if wanted.are_few:
            automations = {
                e: n for n, e in enumerate(wanted.entities) if e in wanted.runs_of
            }
            yield from self._slices_of_few(run, keys, read, automations)
        else:
            yield from self._slices_of_many(run, keys, read)

    def _slices_of_few(
        self,
        run: Uptime,
        keys: list[int],
        read: _ColumnReader,
        automations: Mapping[str, int],
    ) -> Iterator[RowColumns]:
        """Yield rows through the index of entities, so that no others are read."""
        query = _ROWS.where(_in(_entity, keys)).order_by(_time, _states.c.state_id)
        after, seconds = run.start, 60.0
        while after < run.end:
            until = min(after + seconds, run.end)
            with self._connect() as db:
                rows = _tuples(db.execute(query.where(_time > after, _time <= until)))
                batch = read(db, rows)
                if automations:
                    runs = automation_runs(db, automations, after, until)
                    batch = RowColumns.joined([batch, runs]).by_time()
            yield batch
            growth = min(2, self._slice_rows / (len(batch) + 1))
            after, seconds = until, min(max(1, seconds * growth), _LONGEST_SLICE)

    def _slices_of_many(
        self, run: Uptime, keys: list[int], read: _ColumnReader
    ) -> Iterator[RowColumns]:
        later = _time > bindparam("after")
        # Slices are measured in all rows, so that each is the same work to filter.
        next_cut = select(_time).where(later).order_by(_time).limit(1)
        next_cut = next_cut.offset(self._slice_rows - 1)
        # `+ 0` makes the database use its index of time, which needs no sort.
        query = _ROWS.where(later, _time <= bindparam("until"), _in(_entity + 0, keys))
        query = query.order_by(_time, _states.c.state_id)
        after = run.start
        while after < run.end:
            with self._connect() as db:
                until = min(db.scalar(next_cut, {"after": after}) or inf, run.end)
                rows = _tuples(db.execute(query, {"after": after, "until": until}))
                batch = read(db, rows)
            yield batch
            after = until


class _ColumnReader:
    """Turns the database's rows into columns."""

    def __init__(
        self,
        positions: Mapping[int, int],
        wanted: Wanted,
        current: Mapping[str, Reading],
    ) -> None:
        """`positions` has each entity's place in `wanted`, by the recorder's key."""
        self._positions = positions
        self._attributes = _AttributeCache(wanted.attributes)
        self._updated, self._reported = np.full((2, len(wanted.entities)), np.nan)
        for position, entity_id in enumerate(wanted.entities):
            if state := current.get(entity_id):
                self._updated[position] = state.last_updated_timestamp
                self._reported[position] = state.last_reported_timestamp

    def __call__(self, db: Connection, rows: Sequence[Any]) -> RowColumns:
        if not rows:
            return NO_ROWS
        keys, states, shared, *stamps = zip(*rows, strict=True)
        times, *others = np.array(stamps, float)
        changed, reported = (np.where(own > 0, own, times) for own in others)
        entities = np.fromiter(map(self._positions.__getitem__, keys), int)
        is_current = self._updated[entities] == times
        return RowColumns.of(
            times,
            entities,
            [REMOVED if state is None else state for state in states],
            map(self._attributes.covering(db, shared).get, shared),
            last_changed=changed,
            last_reported=np.where(is_current, self._reported[entities], reported),
        )


class _AttributeCache:
    """A cache of the recorder's shared attributes, cut down to those that are read."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._known: dict[int, Attributes] = {}

    def covering(self, db: Connection, keys: Sequence[Any]) -> Mapping[int, Attributes]:
        """Return attributes by their id, having loaded those with these ids."""
        if len(self._known) > _MOST_CACHED:
            self._known.clear()
        if missing := {*keys}.difference(self._known, [None]):
            query = select(_shared).where(_in(_shared.c.attributes_id, missing))
            for key, text in db.execute(query):
                whole = decoded(text)
                self._known[key] = {n: whole[n] for n in self._names if n in whole}
        return self._known


def _read_runs(db: Connection, now: float | None) -> list[Uptime]:
    def last_before(time: float) -> float | None:
        last: float | None = db.scalar(select(func.max(_time)).where(_time < time))
        return last

    if (first := db.scalar(select(func.min(_time)))) is None:
        return []
    times = LifecycleTimes(
        booted=[_timestamp(start) for start in db.scalars(select(_runs)) if start],
        started=times_of(db, str(EVENT_HOMEASSISTANT_STARTED)),
        stopping=times_of(db, str(EVENT_HOMEASSISTANT_STOP)),
    )
    last = now or db.scalars(select(func.max(_time))).one()
    if first < 0 or last > LATEST:
        raise ValueError("a time is out of range")
    return list(runs_of(times, first, last, last_before))


def _tuples(result: sa.CursorResult[Any]) -> Sequence[Any]:
    """Return the driver's own tuples, which is faster than making an object of each."""
    with result:
        try:
            return result.cursor.fetchall()
        except result.dialect.loaded_dbapi.Error as error:
            raise DBAPIError(None, None, error) from error


def _timestamp(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _last(query: sa.Select[Any]) -> sa.Select[Any]:
    """Return a query for the latest row of the entity given as `entity`."""
    return query.where(_entity == bindparam("entity")).order_by(_time.desc()).limit(1)


def _in(value: sa.ColumnElement[Any], keys: Collection[int]) -> sa.ColumnElement[bool]:
    """Return an SQL `IN` test, for more keys than a query may have parameters."""
    listed = ",".join(map("{:d}".format, keys))
    return value.bool_op("IN")(sa.literal_column(f"({listed})"))
