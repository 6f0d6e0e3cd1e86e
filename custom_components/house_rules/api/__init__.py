"""The WebSocket commands behind the panel. All are for admins, and none is public."""

from homeassistant.components.websocket_api import async_register_command
from homeassistant.core import HomeAssistant, callback

from . import changes, conflicts, drafts, history, now

COMMANDS = (
    changes.subscribe,
    now.policies,
    conflicts.findings,
    conflicts.coverage,
    conflicts.ignore,
    conflicts.confirm,
    history.episodes,
    drafts.read,
    drafts.check,
    drafts.replay,
    drafts.analyse,
)


@callback
def async_register_commands(hass: HomeAssistant) -> None:
    """Register the commands. They outlast the entry, as actions do."""
    for command in COMMANDS:
        async_register_command(hass, command)
