"""Delivers messages to notify targets, and raises a repair where that cannot be."""

import asyncio
import logging
from collections.abc import Collection

from homeassistant.components.notify.const import NotifyEntityFeature
from homeassistant.config_entries import ConfigEntry
from homeassistant.const import ATTR_SUPPORTED_FEATURES, STATE_UNAVAILABLE
from homeassistant.core import CoreState, HomeAssistant, callback
from homeassistant.exceptions import HomeAssistantError

from ..const import STARTUP_PATIENCE
from ..home.mistakes import closest
from . import markdown
from .alarm import SteadyAlarm
from .issues import Issue, Issues

_LOGGER = logging.getLogger(__name__)
_SEND_TIMEOUT = 60


class Courier:
    """A misspelt target is reported before the first message, which may be urgent."""

    def __init__(self, hass: HomeAssistant, entry: ConfigEntry, issues: Issues) -> None:
        self._hass, self._entry, self._issues = hass, entry, issues
        self._targets: Collection[str] = ()
        self._missing: set[str] = set()
        self._alarm = SteadyAlarm(hass, self._async_look_for_targets)

    @callback
    def async_follow(self, targets: Collection[str]) -> None:
        """Serve these targets, and look for them once they have had time to appear."""
        self._targets = targets
        self._issues.async_prune("notify_", {f"notify_{t}" for t in targets})
        self._alarm.async_cancel()
        if targets:
            self._async_look_again(self._hass.loop.time())

    @callback
    def async_send(self, target: str, title: str, message: str) -> None:
        """Send a message in the background."""
        self._entry.async_create_background_task(
            self._hass, self._async_send(target, title, message), target
        )

    @callback
    def async_stop(self) -> None:
        """Look for targets no more."""
        self._alarm.async_cancel()

    @callback
    def _async_look_again(self, now: float) -> None:
        self._alarm.async_set(now + STARTUP_PATIENCE, now)

    @callback
    def _async_look_for_targets(self, now: float) -> None:
        hass = self._hass
        if hass.state is not CoreState.running:  # The start has `async_follow` called.
            return
        actions = hass.services.async_services_for_domain("notify")
        known = {*hass.states.async_entity_ids("notify")}
        known |= {f"notify.{action}" for action in actions}
        before, self._missing = self._missing, {*self._targets} - known
        for target in before - self._missing:
            self._issues.async_set(f"notify_{target}", None)
        for target in self._missing:
            names = (each.removeprefix("notify.") for each in known)
            similar = closest(target.removeprefix("notify."), names)
            hint = f"Did you mean `notify.{similar}`?" if similar else ""
            issue = Issue("notify_missing", {"target": target, "hint": hint})
            self._issues.async_set(f"notify_{target}", issue)
        if self._missing:
            self._async_look_again(now)

    async def _async_send(self, target: str, title: str, message: str) -> None:
        issue = None
        try:
            action, data = self._call(target, title, message)
            async with asyncio.timeout(_SEND_TIMEOUT):
                await self._hass.services.async_call(
                    "notify", action, data, blocking=True
                )
        except Exception as error:  # another integration's code can raise anything
            _LOGGER.debug("Sending to %s failed", target, exc_info=True)
            cause = markdown.text(str(error) or type(error).__name__)
            issue = Issue("notify_failed", {"target": target, "error": cause})
        self._issues.async_set(f"notify_{target}", issue)

    def _call(
        self, target: str, title: str, message: str
    ) -> tuple[str, dict[str, str]]:
        """Return the action that sends a message to an entity or a legacy service."""
        data = {"title": title, "message": message}
        if (state := self._hass.states.get(target)) is None:
            return target.removeprefix("notify."), data
        if state.state == STATE_UNAVAILABLE:  # The action would skip it, and succeed.
            raise HomeAssistantError(f"{state.name} is unavailable")
        features = state.attributes.get(ATTR_SUPPORTED_FEATURES, 0)
        if not features & NotifyEntityFeature.TITLE and message != title:
            data["message"] = f"{title}\n{message}"
        return "send_message", {"entity_id": target, **data}
