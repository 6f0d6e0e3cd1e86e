"""Remembers the calls made before policies are watched, for the guard."""

import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from homeassistant.const import EVENT_CALL_SERVICE
from homeassistant.core import CALLBACK_TYPE, Event, HomeAssistant, State, callback

from ...bridge.attribution.commands import TRUSTED
from ...bridge.predicted_writes import (
    PredictedWrite,
    async_targets,
    async_writes,
    has_known_effect,
    value_in,
)

_MOST_CALLS = 1_000


class _Call(NamedTuple):
    """A call of an action, with the state of one of its targets just before it."""

    action: str
    data: Mapping[str, Any]
    time: float
    state: State


class EarlyCalls:
    """The calls made before policies are watched, which the guard must allow for.

    Without them, two automations that run at start-up could both pass the guard.
    """

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._calls = deque[_Call](maxlen=_MOST_CALLS)
        self._stop: CALLBACK_TYPE | None = None

    @callback
    def async_listen(self) -> CALLBACK_TYPE:
        """Start, and return how to stop."""
        self._stop = self._hass.bus.async_listen(EVENT_CALL_SERVICE, self._async_called)
        return self.async_stop

    @callback
    def async_stop(self) -> None:
        """Stop listening. The calls already seen still count for a while."""
        if self._stop:
            self._stop()
        self._stop = None

    def under_way(self) -> Iterator[PredictedWrite]:
        """Yield what devices have just been asked for, and have yet to report."""
        hass, calls = self._hass, self._calls
        while calls and calls[0].time <= time.time() - TRUSTED:
            calls.popleft()
        for action, data, _, before in calls:
            if state := hass.states.get(before.entity_id):
                for setting in async_writes(hass, action, data, before):
                    field = setting.field
                    is_unchanged = value_in(state, field) == value_in(before, field)
                    if is_unchanged or setting.is_begun_by(state):
                        yield setting

    @callback
    def _async_called(self, event: Event[Any]) -> None:
        action = f"{event.data.get('domain')}.{event.data.get('service')}"
        if not has_known_effect(action):
            return
        data = event.data.get("service_data") or {}
        for entity_id in async_targets(self._hass, action, data):
            state = self._hass.states.get(entity_id)
            # A call made inside a listener is heard of after an instant device obeys.
            if state and state.context.id != event.context.id:
                self._calls.append(_Call(action, data, time.time(), state))
