"""Makes a response's missed calls again: when a device is back, or after a failure."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from homeassistant.const import STATE_UNKNOWN
from homeassistant.core import (
    Event,
    EventStateChangedData,
    HomeAssistant,
    State,
    callback,
)
from homeassistant.helpers.event import async_track_state_change_event

from ...bridge.predicted_writes import async_writes
from ...logic import fields
from ...logic.policy import Severity
from .calls import Call, is_away
from .response import MissedCall, Response

#: Seconds before the first retry. Each later one waits twice as long, up to a limit.
FIRST_PAUSE = 5.0
LONGEST_PAUSE, LONGEST_CRITICAL_PAUSE = 3600.0, 60.0
#: Seconds for which a device may be away before that is worth a repair.
LONG_AWAY = 60.0


def pauses(severity: Severity) -> Iterator[float]:
    """Yield the seconds to wait after each failure."""
    longest = LONGEST_CRITICAL_PAUSE if severity == "critical" else LONGEST_PAUSE
    pause = FIRST_PAUSE
    while True:
        yield pause
        pause = min(2 * pause, longest)


async def async_wait_for(event: asyncio.Event, seconds: float | None) -> bool:
    """Wait for an event for some time at most, and return whether it is set."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


@dataclass(frozen=True, slots=True)
class MissedCalls:
    """The missed calls of one response, in the order in which they were made."""

    hass: HomeAssistant
    response: Response
    #: Is set when a device is back, or the calls to wait for have changed.
    changed: asyncio.Event

    @property
    def absent(self) -> list[str]:
        """The entities that are being waited for."""
        entities = dict.fromkeys(each.entity for each in self.response.missed)
        return [e for e in entities if e and is_away(self.hass, e)]

    @property
    def ready(self) -> list[MissedCall]:
        """The calls that can be made now."""
        absent = set(self.absent)
        return [each for each in self.response.missed if each.entity not in absent]

    def add(self, call: Call, entity: str = "") -> None:
        """Note a call for an entity that is away, or one that has failed."""
        missed = MissedCall(call.only([entity]) if entity else call, entity)
        self.remove(missed)
        self.response.missed.append(missed)
        self.changed.set()

    def remove(self, missed: MissedCall) -> None:
        """Forget a call."""
        self.response.missed = [m for m in self.response.missed if m != missed]

    def supersede(self, call: Call) -> None:
        """Forget the calls that set a state which a later call sets otherwise."""
        if not self.response.missed:
            return
        later = self._states(call)
        for missed in self.response.missed:
            earlier = self._states(missed.call)
            if earlier and all(later.get(e, v) != v for e, v in earlier.items()):
                self.remove(missed)

    async def async_wait_until_ready(
        self, complain: Callable[[Collection[str]], None]
    ) -> bool:
        """Return True once a call can be made, or False once none is left.

        `complain` is given the entities that have stayed away for long.
        """
        patience: float | None = LONG_AWAY
        while self.response.missed and not self.ready:
            if not await self.async_pause(patience):
                complain(self.absent)
                patience = None
        return bool(self.response.missed)

    async def async_pause(self, seconds: float | None) -> bool:
        """Wait for some time, or return True as soon as a device is back."""
        if not self.response.missed:
            return True

        @callback
        def async_changed(event: Event[EventStateChangedData]) -> None:
            if not is_away(self.hass, event.data["entity_id"]):
                self.changed.set()

        self.changed.clear()
        stop = async_track_state_change_event(self.hass, self.absent, async_changed)
        try:
            return await async_wait_for(self.changed, seconds)
        finally:
            stop()

    def _states(self, call: Call) -> dict[str, object]:
        """Return the states that a call would set, were its entities there."""
        states = (State(each, STATE_UNKNOWN) for each in call.entities(self.hass))
        return {
            setting.entity: setting.value
            for state in states
            for setting in async_writes(self.hass, *call, state)
            if setting.field == fields.RAW_STATE
        }
