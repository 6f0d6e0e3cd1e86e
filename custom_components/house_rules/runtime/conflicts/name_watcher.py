"""Says when a name that is absent can be called missing, and analyses again then."""

import time
from collections.abc import Callable
from math import inf

from homeassistant.const import EVENT_SERVICE_REGISTERED, EVENT_SERVICE_REMOVED
from homeassistant.core import Event, HomeAssistant, callback
from homeassistant.util.hass_dict import HassKey

from ...bridge.timers import Timer
from ...const import DOMAIN
from ..debounced_job import DebouncedJob

#: The seconds after a start in which entities and actions are still arriving.
SETTLING = 10 * 60
#: The seconds for which a reload of an integration is given to bring its actions back.
ACTIONS_DELAY = 60
#: This outlasts a reload of House Rules.
_SETTLED_AT: HassKey[float] = HassKey(f"{DOMAIN}_settled_at")


class NameWatcher:
    """A watcher of the end of the start-up, and of actions that come and go."""

    def __init__(self, hass: HomeAssistant, job: DebouncedJob) -> None:
        self._hass, self._job = hass, job
        self._timer = Timer(hass, self._async_settled)
        self._stops: list[Callable[[], None]] = [self._timer.async_cancel]

    @property
    def is_settled(self) -> bool:
        """Whether what is still absent is no longer expected."""
        return time.time() >= self._hass.data.get(_SETTLED_AT, inf)

    @callback
    def async_start(self) -> None:
        """Begin to watch. Home Assistant must have started."""
        now, bus = time.time(), self._hass.bus
        if (due := self._hass.data.setdefault(_SETTLED_AT, now + SETTLING)) > now:
            self._timer.async_set(due, now)
        for event_type in (EVENT_SERVICE_REGISTERED, EVENT_SERVICE_REMOVED):
            self._stops.append(bus.async_listen(event_type, self._async_changed))

    @callback
    def async_stop(self) -> None:
        """Watch no more."""
        while self._stops:
            self._stops.pop()()

    @callback
    def _async_settled(self, _now: float) -> None:
        self._hass.data[_SETTLED_AT] = -inf  # The clock may have been set meanwhile.
        self._job.async_request(0)

    @callback
    def _async_changed(self, _event: Event) -> None:
        if self.is_settled:
            self._job.async_request_at_leisure(ACTIONS_DELAY)
