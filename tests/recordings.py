"""Writes databases in the recorder's own schema, with restarts where a test wants."""

import json
from datetime import UTC, datetime

from homeassistant.components.recorder import db_schema as schema
from sqlalchemy import URL, NullPool, create_engine, text
from sqlalchemy.orm import Session

from custom_components.house_rules.history.replay.replayer import Replayer

ORIGIN = datetime(2026, 1, 5, 9, tzinfo=UTC).timestamp()


def spans(response):
    """Return a replay's episodes as (start, end, reason), in seconds from `ORIGIN`."""

    def second(time):
        return time and datetime.fromisoformat(time).timestamp() - ORIGIN

    return [
        (second(episode["start"]), second(episode["end"]), episode["reason"])
        for episode in response["episodes"]
    ]


def replay(configuration, policy_config, history, zone):
    """Return the episodes in a whole history."""
    player = Replayer(configuration, policy_config, history, zone)
    for _ in player.steps():
        pass
    return player.result()


class Recording:
    """A database that is open for writing. Times are seconds from `ORIGIN`."""

    def __init__(self, path):
        self.path = path
        self._connection = create_engine(
            URL.create("sqlite", database=str(path)), poolclass=NullPool
        ).connect()
        self._connection.execute(text("PRAGMA journal_mode = WAL"))
        self._connection.execute(text("PRAGMA synchronous = OFF"))
        schema.Base.metadata.create_all(self._connection)
        self._connection.commit()
        self._session = Session(self._connection)
        self._shared = {}

    def set(self, second, entity_id, state, changed=None, reported=None, **attributes):
        """Record a state, or with None a removal."""
        self._session.add(
            schema.States(
                states_meta_rel=self._one(schema.StatesMeta, entity_id=entity_id),
                state=state,
                state_attributes=self._one(
                    schema.StateAttributes, shared_attrs=json.dumps(attributes)
                ),
                last_updated_ts=ORIGIN + second,
                last_changed_ts=changed and ORIGIN + changed,
                last_reported_ts=reported and ORIGIN + reported,
            )
        )

    def boot(self, second, started=None):
        start = datetime.fromtimestamp(ORIGIN + second, UTC)
        self._session.add(schema.RecorderRuns(start=start))
        if started is not None:
            self._fire(started, "homeassistant_started")

    def stop(self, second):
        self._fire(second, "homeassistant_stop")

    def commit(self):
        self._session.commit()

    def close(self):
        self.commit()
        self._session.close()
        self._connection.close()

    def _fire(self, second, event_type):
        kind = self._one(schema.EventTypes, event_type=event_type)
        self._session.add(
            schema.Events(event_type_rel=kind, time_fired_ts=ORIGIN + second)
        )

    def _one(self, table, **values):
        return self._shared.setdefault((table, *values.values()), table(**values))
