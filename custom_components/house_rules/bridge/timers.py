"""One-shot timers on Home Assistant's event loop."""

from collections.abc import Callable
from datetime import datetime
from math import inf

from homeassistant.core import CALLBACK_TYPE, HassJob, HomeAssistant, callback
from homeassistant.helpers.event import async_call_later

#: Timers miss a change of the system clock, so check it after this many seconds.
LONGEST_SLEEP = 60.0


class Timer:
    """A one-shot timer that calls an action at the earliest time it has been set to."""

    def __init__(self, hass: HomeAssistant, action: Callable[[float], object]) -> None:
        self.due = inf
        self._hass = hass
        self._action = action
        self._job = HassJob(self._async_fire, cancel_on_shutdown=True)
        self._cancel: CALLBACK_TYPE | None = None

    @callback
    def async_set(self, due: float, now: float) -> None:
        """Fire at `due`, unless the timer is already set to fire sooner."""
        if due < self.due:
            self.async_cancel()
            self.due = due
            self._cancel = async_call_later(self._hass, due - now, self._job)

    @callback
    def async_cancel(self) -> None:
        """Cancel the timer."""
        if self._cancel:
            self._cancel()
        self.due, self._cancel = inf, None

    def _time(self, fired: datetime) -> float:
        return fired.timestamp()

    @callback
    def _async_fire(self, fired: datetime) -> None:
        due, self.due, self._cancel = self.due, inf, None
        # The event loop's clock and the wall clock drift apart.
        self._action(max(due, self._time(fired)))


class MonotonicTimer(Timer):
    """A `Timer` that uses the event loop's clock, which never jumps."""

    def _time(self, fired: datetime) -> float:  # noqa: ARG002
        return self._hass.loop.time()
