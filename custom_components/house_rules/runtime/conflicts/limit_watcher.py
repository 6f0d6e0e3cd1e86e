"""Asks for a new analysis when a helper's value that the last one used has changed."""

from collections.abc import Mapping

from homeassistant.core import (
    CALLBACK_TYPE,
    Event,
    EventStateChangedData,
    HomeAssistant,
    callback,
)
from homeassistant.helpers.event import async_track_state_change_event

from ...bridge.timers import MonotonicTimer
from ...bridge.token_bucket import TokenBucket
from ...logic.fields import NO_VALUE
from ..debounced_job import DebouncedJob

#: Seconds that someone is given to finish moving a slider.
SETTLING = 30.0
#: After a few changes, the seconds between analyses: a device may set a `number`.
SELDOM = 6 * 3600.0


class LimitWatcher:
    """A listener to the helpers whose present values the findings depend on."""

    def __init__(self, hass: HomeAssistant, analysis: DebouncedJob) -> None:
        self._hass, self._analysis = hass, analysis
        self._used: Mapping[str, str | None] = {}
        self._allowance = TokenBucket(burst=5, seconds=SELDOM)
        self._timer = MonotonicTimer(hass, self._async_compare)
        self._stop_listening: CALLBACK_TYPE | None = None

    @callback
    def async_follow(self, used: Mapping[str, str | None]) -> None:
        """Watch these helpers, given the values that the analysis took them to have."""
        self.async_stop()
        self._used = used
        self._stop_listening = async_track_state_change_event(
            self._hass, used, self._async_changed
        )
        if self._have_changed():  # While the analysis ran.
            self._async_changed()

    @callback
    def async_stop(self) -> None:
        """Watch nothing."""
        self._timer.async_cancel()
        if self._stop_listening:
            self._stop_listening()
        self._stop_listening = None

    def _have_changed(self) -> bool:
        states = filter(None, map(self._hass.states.get, self._used))
        return any(s.state not in (self._used[s.entity_id], *NO_VALUE) for s in states)

    @callback
    def _async_changed(self, _: Event[EventStateChangedData] | None = None) -> None:
        now = self._hass.loop.time()
        self._timer.async_set(max(now + SETTLING, self._allowance.next), now)

    @callback
    def _async_compare(self, now: float) -> None:
        if self._have_changed():
            self._allowance.spend(now)
            self._analysis.async_request_at_leisure(0)
