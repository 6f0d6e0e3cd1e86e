"""Tells an action that is meant for a policy's switch from one that only reaches it.

`entity_id: all`, a label, a group and a template that lists every switch all reach it.
An entity is not told how it was targeted, so this reads the event of the call.
"""

import asyncio
from collections.abc import Mapping
from typing import Any

from homeassistant.const import (
    ATTR_DOMAIN,
    ATTR_ENTITY_ID,
    ATTR_SERVICE_DATA,
    EVENT_CALL_SERVICE,
    STATE_UNAVAILABLE,
    Platform,
)
from homeassistant.core import CALLBACK_TYPE, Context, Event, HomeAssistant, callback
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import entity_registry as er

from ...const import DOMAIN


class SwitchCalls:
    """The calls under way whose whole target is a list of policies' switches."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        #: By entity id, the context of each such call that has yet to arrive.
        self._expected: dict[str, list[Context]] = {}

    @callback
    def async_listen(self) -> CALLBACK_TYPE:
        """Follow the calls, until the returned function is called."""
        listen = self._hass.bus.async_listen
        return listen(EVENT_CALL_SERVICE, self._async_called, _is_for_switches)

    async def async_is_meant(self, entity_id: str, context: Context) -> bool:
        """Return whether the call that has reached a switch was meant for it."""
        await asyncio.sleep(0)  # The event waits if another is being dispatched.
        expected = self._expected.get(entity_id, [])
        if is_meant := context in expected:
            expected.remove(context)
        return is_meant

    @callback
    def _async_called(self, event: Event) -> None:
        data = event.data[ATTR_SERVICE_DATA]
        if {key for key, value in data.items() if value} != {ATTR_ENTITY_ID}:
            return
        named = cv.comp_entity_ids(data[ATTR_ENTITY_ID])
        if isinstance(named, str):  # It is `all` or `none`.
            return
        if all(map(self._is_of_a_policy, named)):
            for entity_id in filter(self._is_available, set(named)):
                self._expected.setdefault(entity_id, []).append(event.context)

    def _is_of_a_policy(self, entity_id: str) -> bool:
        entry = er.async_get(self._hass).async_get(entity_id)
        return bool(
            entry and (entry.platform, entry.domain) == (DOMAIN, Platform.SWITCH)
        )

    def _is_available(self, entity_id: str) -> bool:
        state = self._hass.states.get(entity_id)
        return bool(state and state.state != STATE_UNAVAILABLE)


@callback
def _is_for_switches(data: Mapping[str, Any]) -> bool:
    return bool(data.get(ATTR_DOMAIN) == Platform.SWITCH)
