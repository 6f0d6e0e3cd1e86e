"""Tells a panel that something has changed. It then asks for the page that it shows."""

import time
from functools import partial

import probatio as vol
from homeassistant.components.websocket_api import (
    ActiveConnection,
    require_admin,
    websocket_command,
)
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.dispatcher import async_dispatcher_connect

from ..bridge.timers import Timer
from ..const import DOMAIN
from ..runtime import signals
from ..runtime.runtime_data import running_data
from .ws_command import Json

#: Seconds for which a change waits for others.
DELAY = 0.5
_TOPICS = {
    signals.POLICY_CONFIG: "violations",
    signals.VIOLATIONS: "violations",
    signals.CONFLICTS: "conflicts",
}


@websocket_command({vol.Required("type"): f"{DOMAIN}/subscribe"})
@require_admin
@callback
def subscribe(hass: HomeAssistant, connection: ActiveConnection, message: Json) -> None:
    """Send the topics that have changed, and how many are open of each."""
    changed = set(_TOPICS.values())

    @callback
    def async_tell(_now: float) -> None:
        runtime = running_data(hass)
        counts = runtime and {
            "violations": sum(runtime.violations.counts.values()),
            "conflicts": len(runtime.conflicts.open),
        }
        connection.send_event(
            message["id"], {"changed": sorted(changed), "counts": counts}
        )
        changed.clear()

    @callback
    def async_changed(topic: str) -> None:
        changed.add(topic)
        timer.async_set((now := time.time()) + DELAY, now)

    @callback
    def async_unsubscribe() -> None:
        for stop in stops:
            stop()
        timer.async_cancel()

    timer = Timer(hass, async_tell)
    stops = [
        async_dispatcher_connect(hass, signal, partial(async_changed, topic))
        for signal, topic in _TOPICS.items()
    ]
    connection.subscriptions[message["id"]] = async_unsubscribe
    connection.send_result(message["id"])
    async_tell(time.time())
