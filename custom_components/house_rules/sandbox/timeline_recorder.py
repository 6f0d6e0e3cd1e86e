"""Records a simulation's timeline, and halts the simulation at its limits."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time, timedelta
from enum import Enum
from typing import Any, override

from homeassistant.const import (
    EVENT_CALL_SERVICE,
    EVENT_STATE_CHANGED,
    EVENT_STATE_REPORTED,
    MATCH_ALL,
)
from homeassistant.core import Context, Event, HomeAssistant, State, callback
from homeassistant.helpers.script import DATA_NEW_SCRIPT_RUNS_NOT_ALLOWED
from homeassistant.util import dt as dt_util

from .options import Limits
from .timeline import Kind, Timeline, TimelineEntry

#: Their attributes only count runs, so only changes of their state are recorded.
_ROUTINES = ("automation", "script")
_BOOKKEEPING = frozenset(
    {"automation_triggered", "call_service", "script_started", "state_changed"}
)


class TimelineRecorder(logging.Handler):
    """A listener that writes the timeline, and finds causes from event contexts."""

    def __init__(
        self, hass: HomeAssistant, keys: Mapping[str, str], limits: Limits
    ) -> None:
        """`keys` are those of the automations, by entity id."""
        super().__init__(logging.ERROR)
        self.timeline = Timeline(dt_util.now())
        self.halted: asyncio.Future[None] = hass.loop.create_future()
        self._hass, self._keys, self._limits = hass, keys, limits
        self._began = self.timeline.start.timestamp()
        #: The index of each cause, by context id or, for a timer, by entity id.
        self._causes: dict[str, int] = {}
        self._depths: dict[int | None, int] = {}
        #: The cause of runs that have no other. See `causing`.
        self._default_cause: int | None = None

    @property
    def seconds(self) -> float:
        """The time since the recording began."""
        return round(dt_util.utcnow().timestamp() - self._began, 3)

    def start(self, hass: HomeAssistant) -> None:
        """Begin to record a core: the first, or one that takes its place."""
        self._hass, listen = hass, hass.bus.async_listen
        listen("automation_triggered", self._on_run)
        listen("timer.finished", self._on_timer)
        listen(EVENT_CALL_SERVICE, self._on_action)
        listen(EVENT_STATE_CHANGED, self._on_state)
        listen(EVENT_STATE_REPORTED, self._on_state, callback(lambda _data: True))
        listen(MATCH_ALL, self._on_event)
        logging.getLogger("homeassistant").addHandler(self)

    def stop(self) -> None:
        """Record nothing more, and let no new run begin."""
        self._hass.data[DATA_NEW_SCRIPT_RUNS_NOT_ALLOWED] = None
        logging.getLogger("homeassistant").removeHandler(self)
        if not self.halted.done():
            self.halted.set_result(None)

    def outside(
        self, subject: str, data: Mapping[str, Any], user: str | None = None
    ) -> Context:
        """Record what the job is about to do, and return the context to do it in."""
        context = Context(user_id=user)
        self._causes[context.id] = len(self.timeline.entries)
        self.add("outside", subject, plain(data))
        return context

    @contextmanager
    def causing(self, subject: str) -> Iterator[None]:
        """Record a stop or a start, as the cause of the runs that begin meanwhile.

        Home Assistant fires their triggers with no context.
        """
        self._default_cause = self.cause_of(self.outside(subject, {}))
        try:
            yield
        finally:
            self._default_cause = None

    def cause_of(self, context: Context) -> int | None:
        """Return the index of the `run` or `outside` entry that has a context."""
        return self._causes.get(context.id)

    @override
    def emit(self, record: logging.LogRecord) -> None:
        source = record.name.removeprefix("homeassistant.components.")
        message = {"message": record.getMessage()}
        self.add("error", self._keys.get(source, source), message)

    @callback
    def _on_run(self, event: Event) -> None:
        cause = self._causes.get(event.context.parent_id or "", self._default_cause)
        index = self._causes[event.context.id] = len(self.timeline.entries)
        self._depths[index] = self._depths.get(cause, 0) + 1
        key = self._keys.get(entity_id := event.data["entity_id"], entity_id)
        self.add("run", key, {"trigger": event.data.get("source")}, cause)
        if self._depths[index] >= self._limits.chain:
            self._halt()

    @callback
    def _on_timer(self, event: Event) -> None:
        self._timer_cause(event.data.get("entity_id", ""), event.context)

    def _timer_cause(self, entity_id: str, context: Context) -> None:
        cause = self._causes.get(context.id, self._causes.get(entity_id))
        if cause is not None:
            self._causes[context.id] = self._causes[entity_id] = cause

    @callback
    def _on_action(self, event: Event) -> None:
        name = "{domain}.{service}".format_map(event.data)
        cause = self._causes.get(event.context.id)
        self.add("action", name, plain(event.data["service_data"]), cause)

    @callback
    def _on_event(self, event: Event) -> None:
        name, cause = str(event.event_type), self._causes.get(event.context.id)
        if name not in _BOOKKEEPING and cause in self._depths:
            self.add("event", name, plain(event.data), cause)

    @callback
    def _on_state(self, event: Event[Any]) -> None:
        new: State | None = event.data["new_state"]
        old: State | None = event.data.get("old_state", new)
        if new is None or (new.domain in _ROUTINES and old and old.state == new.state):
            return
        if new.domain == "timer":
            self._timer_cause(new.entity_id, event.context)
        after, before = fields_of(new), fields_of(old) if old else {}
        changed = tuple(k for k in after | before if after.get(k) != before.get(k))
        self.add("state", new.entity_id, after, self.cause_of(event.context), changed)

    def add(
        self,
        kind: Kind,
        subject: str,
        data: Mapping[str, Any],
        cause: int | None = None,
        changed: tuple[str, ...] = (),
    ) -> None:
        """Add an entry at the present time, unless the timeline has ended."""
        if not self.halted.done():
            entry = TimelineEntry(self.seconds, kind, subject, data, cause, changed)
            self.timeline.entries.append(entry)
            if len(self.timeline.entries) >= self._limits.entries:
                self._halt()

    def _halt(self) -> None:
        if not self.halted.done():
            self.timeline.halted = True
            self.timeline.cycle = self.timeline.find_cycle()
            self.stop()


def fields_of(state: State) -> dict[str, Any]:
    """Return `state` and the attributes, as plain data."""
    return {**plain(state.attributes), "state": state.state}


def plain(data: Any) -> Any:
    """Return a copy of some data that has only JSON's types."""
    match data:
        case Enum():
            return plain(data.value)
        case None | bool():
            return data
        case str():
            return str(data)
        case int():
            return int(data)
        case float():
            return float(data)
        case Mapping():
            return {plain(key): plain(value) for key, value in data.items()}
        case list() | tuple() | set() | frozenset():
            return [*map(plain, data)]
        case date() | time():
            return data.isoformat()
        case timedelta():
            return data.total_seconds()
    return str(getattr(data, "template", data))
