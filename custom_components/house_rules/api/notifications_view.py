"""The commands of the Notifications tab: the settings, their saving, and a test."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import probatio as vol
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError

from ..compiler.policies.notification_settings import (
    MOST_ITEMS,
    PLACES,
    NotificationSettings,
    parse_settings,
)
from ..const import CONF_NOTIFY, NAME
from ..loaders.secrets.known_secrets import known_secrets
from ..model.errors import ConfigError
from ..runtime.notifications import notify_calls
from ..runtime.notifications.outbox import Message
from ..runtime.runtime_data import RuntimeData
from .ws_command import Json, command

_TEST = "This is a test. Messages about broken policies will arrive like this."


@command("notifications", {})
async def settings(hass: HomeAssistant, runtime: RuntimeData, _message: Json) -> Json:
    """Return the settings in force as YAML would write them, and what may be chosen."""
    store = runtime.announcer.settings
    # The panel sends its own keys back when it saves, so they must not be redacted.
    redacted = _as_written(store.current, known_secrets(hass).text)
    from_yaml = {key: redacted[key] for key in store.from_yaml}
    return {
        "settings": _as_written(store.current, str) | from_yaml,
        "in_yaml": [*store.from_yaml],
        "targets": notify_calls.available(hass),
        "is_on": runtime.entry.options.get(CONF_NOTIFY, True),
    }


@command("notifications/save", {vol.Required("settings"): dict})
async def save(_hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Replace the panel's settings, which take effect at once."""
    try:
        runtime.announcer.settings.async_save(message["settings"])
    except ConfigError as mistake:
        raise HomeAssistantError(mistake.explanation) from mistake
    return {}


@command(
    "notifications/test",
    {vol.Required("notify"): vol.All([str], vol.Length(max=MOST_ITEMS))},
)
async def send_test(hass: HomeAssistant, _runtime: RuntimeData, message: Json) -> Json:
    """Send a message to some targets now, and return for each why it failed, if so."""
    try:
        targets = parse_settings({"notify": message["notify"]})["notify"]
    except ConfigError as mistake:
        raise HomeAssistantError(mistake.explanation) from mistake
    errors = await asyncio.gather(*(_async_try(hass, each) for each in targets))
    return {"errors": dict(zip(targets, errors, strict=True))}


async def _async_try(hass: HomeAssistant, target: str) -> str | None:
    if cause := notify_calls.obstacle(hass, target):
        return cause
    test = Message(NAME, _TEST, critical=False, about="test", time=time.time())
    try:
        await notify_calls.async_call(hass, target, [test])
    except Exception as error:  # noqa: BLE001  # another integration's code can raise anything
        return known_secrets(hass).error(str(error) or type(error).__name__)
    return None


def _as_written(current: NotificationSettings, hide: Callable[[str], str]) -> Json:
    """Return settings in the form that both the parser and the selectors take."""

    def words(item: Any, *keys: str) -> Json:
        return {key: [*map(hide, getattr(item, key))] for key in keys}

    quiet = current.quiet_hours
    return words(current, "notify") | {
        "recipients": [words(rule, *PLACES, "notify") for rule in current.recipients],
        "reminders": {key: _duration(each) for key, each in current.reminders.items()},
        "escalation": [
            {"after": _duration(step.after), "severity": step.severity}
            | words(step, "notify")
            for step in current.escalation
        ],
        "quiet_hours": quiet and {"from": str(quiet.start), "to": str(quiet.end)},
        "snooze_for": _duration(current.snooze_for),
    }


def _duration(seconds: float) -> dict[str, int]:
    minutes, rest = divmod(round(seconds), 60)
    return {"hours": minutes // 60, "minutes": minutes % 60, "seconds": rest}
