"""Tells a panel that something has changed. It then asks for the page that it shows."""

import time
from functools import partial

import probatio as vol
from homeassistant.auth import EVENT_USER_UPDATED
from homeassistant.components.websocket_api import (
    ActiveConnection,
    websocket_command,
)
from homeassistant.config_entries import SIGNAL_CONFIG_ENTRY_CHANGED
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.dispatcher import async_dispatcher_connect

from ..bridge.timers import Timer
from ..const import DOMAIN
from ..runtime import signals
from ..runtime.access import has_access
from ..runtime.runtime_data import running_data
from .ws_command import Json, refuse

#: Seconds for which a change waits for others.
DELAY = 0.5
_TOPICS = {
    signals.POLICY_CONFIG: "violations",
    signals.VIOLATIONS: "violations",
    signals.CONFLICTS: "conflicts",
}


@websocket_command({vol.Required("type"): f"{DOMAIN}/subscribe"})
@callback
def subscribe(hass: HomeAssistant, connection: ActiveConnection, message: Json) -> None:
    """Send the topics that have changed, and how many are open of each.

    Only admins hear of conflicts. A user who loses access is told that, and no more.
    """
    user, changed = connection.user, set(_TOPICS.values())
    if not has_access(hass, user):
        refuse(connection, message["id"])
        return

    @callback
    def async_tell(_now: float) -> None:
        if not has_access(hass, user):
            async_check_access()
            return
        runtime, hidden = running_data(hass), () if user.is_admin else ("conflicts",)
        counts = runtime and {
            "violations": sum(runtime.violations.counts.values()),
            "conflicts": len(runtime.conflicts.open),
        }
        if topics := sorted(changed.difference(hidden)):
            shown = counts and {k: n for k, n in counts.items() if k not in hidden}
            connection.send_event(message["id"], {"changed": topics, "counts": shown})
        changed.clear()

    @callback
    def async_check_access(*_change: object) -> None:
        if stops and not has_access(hass, user):
            async_unsubscribe()
            connection.send_event(message["id"], {"denied": True})

    @callback
    def async_changed(topic: str) -> None:
        changed.add(topic)
        timer.async_set((now := time.time()) + DELAY, now)

    @callback
    def async_unsubscribe() -> None:
        while stops:
            stops.pop()()
        timer.async_cancel()

    timer = Timer(hass, async_tell)
    stops = [
        async_dispatcher_connect(hass, signal, partial(async_changed, topic))
        for signal, topic in _TOPICS.items()
    ]
    stops += (
        async_dispatcher_connect(hass, SIGNAL_CONFIG_ENTRY_CHANGED, async_check_access),
        hass.bus.async_listen(EVENT_USER_UPDATED, async_check_access),
    )
    connection.subscriptions[message["id"]] = async_unsubscribe
    connection.send_result(message["id"])
    async_tell(time.time())
