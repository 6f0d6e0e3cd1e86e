"""The recorder's tables, in any of its databases and without its code."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from itertools import batched, filterfalse
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

from homeassistant.const import EVENT_HOMEASSISTANT_STARTED, EVENT_HOMEASSISTANT_STOP
from homeassistant.core import valid_entity_id
from homeassistant.util.json import JSON_DECODE_EXCEPTIONS, json_loads
from sqlalchemy import (
    ColumnElement,
    Connection,
    CursorResult,
    DateTime,
    Double,
    Integer,
    Select,
    String,
    bindparam,
    column,
    func,
    literal_column,
    select,
    table,
)
from sqlalchemy.exc import DBAPIError

from ...model.entity_record import Reading
from .rows import LATEST, NO_ATTRIBUTES, REMOVED, Attributes, Raw, Row, Uptime, Wanted
from .uptime import Marks, runs_of

type Connect = Callable[[], AbstractContextManager[Connection]]

_time = column("last_updated_ts", Double)
_entity = column("metadata_id", Integer)
_state = column("state", String)
_attributes_id = column("attributes_id", Integer)
_states = table("states", _time, _entity, _state, _attributes_id, column("state_id"))
_meta = table("states_meta", column("metadata_id"), column("entity_id"))
_shared = table("state_attributes", column("attributes_id"), column("shared_attrs"))
_events = table("events", column("event_type_id"), column("time_fired_ts"))
_types = table("event_types", column("event_type_id"), column("event_type"))
_runs = table("recorder_runs", column("start", DateTime))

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
_MOST_REMEMBERED = 20_000


class LiveKnowledge(NamedTuple):
    """What a running Home Assistant knows, and its database does not."""

    time: float
    #: The recorder stores a state's last report only once another state replaces it.
    states: Mapping[str, Reading]
    is_recorded: Callable[[str], bool]


class RecorderHistory:
    """Holds a connection for one slice of time at most, so that it blocks no writer."""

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
        self.caveats: dict[str, str] = {}
        if present:
            known = {*self.entities, *present.states}
            for excluded in filterfalse(present.is_recorded, known):
                self.entities.pop(excluded, None)
                self.caveats[excluded] = "The recorder is set to exclude {}"
        self._names = {key: name for name, key in self.entities.items()}

    def latest_attributes(self, entity_ids: Collection[str]) -> dict[str, Attributes]:
        """Return what some entities last said of themselves."""
        latest = _last(select(_attributes_id).where(_state.is_not(None)))
        query = select(_shared.c.shared_attrs).where(
            _shared.c.attributes_id == latest.scalar_subquery()
        )
        with self._connect() as db:
            return {
                name: _decoded(db.scalar(query, {"entity": self.entities[name]}))
                for name in entity_ids
            }

    def rows(self, run: Uptime, wanted: Wanted) -> Iterator[list[Row]]:
        """Yield the states at a run's start, then its rows in slices of time."""
        keys = [self.entities[e] for e in wanted.entities if e in self.entities]
        if not keys:
            return
        attributes = _AttributeCache(wanted.attributes)
        last = _last(_ROWS.where(_time.between(max(run.since, 0), run.start)))
        for some in batched(keys, _LOOKUPS, strict=False):
            with self._connect() as db:
                found = [row for k in some for row in db.execute(last, {"entity": k})]
                batch = self._made(found, attributes.covering(db, found), wanted)
            yield batch

        later = _time > bindparam("after")
        # Slices are measured in all rows, so that each is the same work to filter.
        next_cut = select(_time).where(later).order_by(_time).limit(1)
        next_cut = next_cut.offset(self._slice_rows - 1)
        # Adding nothing keeps the database to its index of time, which needs no sort.
        query = _ROWS.where(later, _time <= bindparam("until"), _in(_entity + 0, keys))
        query = query.order_by(_time, _states.c.state_id)
        after = run.start
        while after < run.end:
            with self._connect() as db:
                until = min(db.scalar(next_cut, {"after": after}) or inf, run.end)
                rows = _tuples(db.execute(query, {"after": after, "until": until}))
                batch = self._made(rows, attributes.covering(db, rows), wanted)
            yield batch
            after = until

    def _made(
        self, found: Sequence[Any], attributes: Mapping[int, Attributes], wanted: Wanted
    ) -> list[Row]:
        names = self._names
        raw: list[Raw] = [
            (time, names[entity], state, attributes.get(key), changed, reported)
            for entity, state, key, time, changed, reported in found
        ]
        rows = [
            Row(
                entity_id,
                REMOVED if state is None else state,
                said or NO_ATTRIBUTES,
                time,
                float(changed or time),
                float(reported or time),
            )
            for time, entity_id, state, said, changed, reported in wanted.sift(raw)
        ]
        for row in rows if self._current else ():
            state = self._current.get(row.entity_id)
            if state and state.last_updated_timestamp == row.last_updated_timestamp:
                row.last_reported_timestamp = state.last_reported_timestamp
        return rows


class _AttributeCache:
    """The recorder's shared sets of attributes, cut down to those that are read."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._known: dict[int, Attributes] = {}

    def covering(self, db: Connection, rows: Sequence[Any]) -> Mapping[int, Attributes]:
        """Return attributes by their id, with those of some rows among them."""
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
        if missing := {*map(itemgetter(2), rows)}.difference(self._known, [None]):
            query = select(_shared).where(_in(_shared.c.attributes_id, missing))
            for key, text in db.execute(query):
                whole = _decoded(text)
                self._known[key] = {n: whole[n] for n in self._names if n in whole}
        return self._known


def _read_runs(db: Connection, now: float | None) -> list[Uptime]:
    def times_of(event_type: str) -> Sequence[float]:
        kind = select(_types.c.event_type_id).where(_types.c.event_type == event_type)
        query = select(_events.c.time_fired_ts).where(_events.c.event_type_id.in_(kind))
        return db.scalars(query).all()

    def last_before(time: float) -> float | None:
        last: float | None = db.scalar(select(func.max(_time)).where(_time < time))
        return last

    if (first := db.scalar(select(func.min(_time)))) is None:
        return []
    marks = Marks(
        booted=[_timestamp(start) for start in db.scalars(select(_runs)) if start],
        started=times_of(str(EVENT_HOMEASSISTANT_STARTED)),
        stopping=times_of(str(EVENT_HOMEASSISTANT_STOP)),
    )
    last = now or db.scalars(select(func.max(_time))).one()
    if first < 0 or last > LATEST:
        raise ValueError("a time is out of range")
    return list(runs_of(marks, first, last, last_before))


def _tuples(result: CursorResult[Any]) -> Sequence[Any]:
    """Return rows as the driver gives them, to save making an object of each."""
    with result:
        try:
            return result.cursor.fetchall()
        except result.dialect.loaded_dbapi.Error as error:
            raise DBAPIError(None, None, error) from error


def _timestamp(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _last(query: Select[Any]) -> Select[Any]:
    """Return a query for the latest row of the entity given as `entity`."""
    return query.where(_entity == bindparam("entity")).order_by(_time.desc()).limit(1)


def _in(value: ColumnElement[Any], keys: Collection[int]) -> ColumnElement[bool]:
    """Test against a list that may be longer than a query's parameters can be."""
    listed = ",".join(map("{:d}".format, keys))
    return value.bool_op("IN")(literal_column(f"({listed})"))


def _decoded(text: str | None) -> Attributes:
    try:
        attributes = json_loads(text or "{}")
    except JSON_DECODE_EXCEPTIONS:
        return NO_ATTRIBUTES
    return attributes if isinstance(attributes, dict) else NO_ATTRIBUTES
