"""Reads the recorder's events: Home Assistant's starts, and automations' runs."""

from collections.abc import Mapping, Sequence

import numpy as np
import sqlalchemy as sa
from homeassistant.util.json import JSON_DECODE_EXCEPTIONS, json_loads
from sqlalchemy import Connection, column, select, table

from .row_columns import RowColumns
from .rows import NO_ATTRIBUTES, RAN, Attributes

#: The event that an automation fires once its conditions have passed and it starts.
_TRIGGERED = "automation_triggered"

_time = column("time_fired_ts", sa.Double)
_events = table("events", _time, column("event_type_id"), column("data_id"))
_types = table("event_types", column("event_type_id"), column("event_type"))
_data = table("event_data", column("data_id"), column("shared_data"))


def times_of(db: Connection, event_type: str) -> Sequence[float]:
    """Return when each event of a type was fired."""
    return db.scalars(select(_time).where(_is_of(event_type))).all()


def has_automation_runs(db: Connection) -> bool:
    """Return whether the run of any automation is recorded."""
    return db.scalar(select(_time).where(_is_of(_TRIGGERED)).limit(1)) is not None


def automation_runs(
    db: Connection, positions: Mapping[str, int], after: float, until: float
) -> RowColumns:
    """Return a `RAN` row for each run in a period, of automations with a position."""
    query = (
        select(_time, _data.c.shared_data)
        .join_from(_events, _data, _events.c.data_id == _data.c.data_id)
        .where(_is_of(_TRIGGERED), _time > after, _time <= until)
    )
    runs = ((time, decoded(data).get("entity_id")) for time, data in db.execute(query))
    wanted = [
        (t, positions[e]) for t, e in runs if isinstance(e, str) and e in positions
    ]
    times, entities = np.reshape(wanted, (-1, 2)).T
    states, attributes = [RAN] * len(times), [None] * len(times)
    return RowColumns.of(
        times, entities, states, attributes, last_changed=times, last_reported=times
    )


def decoded(text: str | None) -> Attributes:
    """Return a state's attributes or an event's data, which are stored as JSON."""
    try:
        attributes = json_loads(text or "{}")
    except JSON_DECODE_EXCEPTIONS:
        return NO_ATTRIBUTES
    return attributes if isinstance(attributes, dict) else NO_ATTRIBUTES


def _is_of(event_type: str) -> sa.ColumnElement[bool]:
    kind = select(_types.c.event_type_id).where(_types.c.event_type == event_type)
    return _events.c.event_type_id.in_(kind)
