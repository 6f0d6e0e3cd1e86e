"""Runs slow work once for a burst of requests."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant, callback

from ..bridge.timers import Timer

#: The share of the time that a job may take if it is requested all the time.
BUSIEST = 0.02


class DebouncedJob:
    """A background job that runs after a delay, and never twice at once.

    Every request is followed by a run that began after it.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        work: Callable[[], Awaitable[None]],
    ) -> None:
        self.stopped = False
        #: How long the last run took.
        self.seconds = 0.0
        self._hass = hass
        self._entry = entry
        self._work = work
        self._timer = Timer(hass, lambda _now: self.async_request(0))
        self._lock = asyncio.Lock()
        self._wanted = False

    @callback
    def async_request(self, delay: float) -> None:
        """Run within `delay` seconds."""
        if self.stopped:
            return
        if delay > 0:
            self._timer.async_set((now := time.time()) + delay, now)
        else:
            self._entry.async_create_task(self._hass, self.async_run(), "job")

    @callback
    def async_request_at_leisure(self, delay: float) -> None:
        """Run after `delay` seconds, or later if the work is slow."""
        self.async_request(max(delay, self.seconds / BUSIEST))

    async def async_run(self) -> None:
        """Run now, and wait for the outcome."""
        self._wanted = True
        async with self._lock:
            if self._wanted and not self.stopped:
                self._wanted = False
                self._timer.async_cancel()
                began = time.monotonic()
                await self._work()
                self.seconds = time.monotonic() - began

    async def async_wait(self) -> None:
        """Wait for the end of any run that is in progress."""
        async with self._lock:
            pass

    @callback
    def async_stop(self) -> None:
        """Run no more. Work in progress should look at `stopped`."""
        self.stopped = True
        self._timer.async_cancel()
