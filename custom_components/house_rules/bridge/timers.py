"""Timers that keep the earliest of the times they are set to."""

from collections.abc import Callable
from datetime import datetime
from math import inf

from homeassistant.core import CALLBACK_TYPE, HassJob, HomeAssistant, callback
from homeassistant.helpers.event import async_call_later

#: Seconds. Timers take no notice when the clock is set, so they must look this often.
LONGEST_SLEEP = 60.0


class Timer:
    """Calls an action with the time, once it is due."""

    def __init__(self, hass: HomeAssistant, action: Callable[[float], object]) -> None:
        self.due = inf
        self._hass = hass
        self._action = action
        self._job = HassJob(self._async_ring, cancel_on_shutdown=True)
        self._cancel: CALLBACK_TYPE | None = None

    @callback
    def async_set(self, due: float, now: float) -> None:
        """Ring at `due` at the latest."""
        if due < self.due:
            self.async_cancel()
            self.due = due
            self._cancel = async_call_later(self._hass, due - now, self._job)

    @callback
    def async_cancel(self) -> None:
        """Do not ring."""
        if self._cancel:
            self._cancel()
        self.due, self._cancel = inf, None

    def _time(self, rung: datetime) -> float:
        return rung.timestamp()

    @callback
    def _async_ring(self, rung: datetime) -> None:
        due, self.due, self._cancel = self.due, inf, None
        # The event loop's clock and the wall clock drift apart.
        self._action(max(due, self._time(rung)))


class MonotonicTimer(Timer):
    """An alarm in the event loop's time, which does not jump."""

    def _time(self, rung: datetime) -> float:  # noqa: ARG002
        return self._hass.loop.time()
