"""The WebSocket commands behind the panel. None is public."""

from homeassistant.components.websocket_api import async_register_command
from homeassistant.core import HomeAssistant, callback

from . import (
    conflicts_view,
    draft_view,
    history_view,
    notifications_view,
    now_answers,
    now_view,
    report_view,
    rules_view,
    subscription,
)

COMMANDS = (
    subscription.subscribe,
    now_view.now,
    now_view.maintenance_policies,
    now_answers.acknowledge,
    now_answers.acknowledge_group,
    now_answers.undo,
    now_answers.undo_own_snooze,
    conflicts_view.findings,
    conflicts_view.coverage,
    conflicts_view.ignore,
    conflicts_view.confirm,
    conflicts_view.apply,
    conflicts_view.undo,
    history_view.episodes,
    notifications_view.settings,
    notifications_view.save,
    notifications_view.send_test,
    rules_view.rules,
    rules_view.starters,
    rules_view.form,
    rules_view.save,
    rules_view.delete,
    report_view.policies,
    report_view.episodes,
    report_view.file,
    draft_view.read,
    draft_view.check,
    draft_view.replay,
    draft_view.analyse,
)


@callback
def async_register_commands(hass: HomeAssistant) -> None:
    """Register the commands. They outlast the entry, as actions do."""
    for command in COMMANDS:
        async_register_command(hass, command)
