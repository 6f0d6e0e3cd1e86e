"""Stops a core as Home Assistant does, and returns what outlasts a restart."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from homeassistant.const import EVENT_HOMEASSISTANT_STOP, STATE_UNAVAILABLE
from homeassistant.core import Event, HomeAssistant, State, callback
from homeassistant.helpers import restore_state
from homeassistant.helpers.json import json_bytes
from homeassistant.helpers.restore_state import StoredState
from homeassistant.helpers.script import DATA_NEW_SCRIPT_RUNS_NOT_ALLOWED
from homeassistant.util.json import json_loads_object

from .virtual_device import DeviceLink


@dataclass(frozen=True, slots=True)
class LastStates:
    """The states that a stopped core leaves to the next, by entity id."""

    #: Every entity's last state. Devices report theirs again.
    reported: Mapping[str, State] = field(default_factory=dict)
    #: What Home Assistant saved, for its helpers, automations and scripts to restore.
    stored: Mapping[str, StoredState] = field(default_factory=dict)


async def shut_down(hass: HomeAssistant, link: DeviceLink) -> LastStates:
    """Take a core through its own stages of shutdown."""
    stored: dict[str, StoredState] = {}

    @callback
    def save(_event: Event) -> None:
        for each in restore_state.async_get(hass).async_get_stored_states():
            if each.state.state != STATE_UNAVAILABLE:  # Only a job makes a helper so.
                written = json_loads_object(json_bytes(each.as_dict()))
                stored[each.state.entity_id] = StoredState.from_dict(written)

    hass.bus.async_listen_once(EVENT_HOMEASSISTANT_STOP, save)
    await hass.async_stop()
    hass.data[DATA_NEW_SCRIPT_RUNS_NOT_ALLOWED] = None
    while link.pending:  # noqa: ASYNC110 - devices still obey their last commands
        await asyncio.sleep(0.1)
    return LastStates(states_of(hass), stored)


def states_of(hass: HomeAssistant) -> dict[str, State]:
    """Return every present state, by entity id."""
    return {state.entity_id: state for state in hass.states.async_all()}
