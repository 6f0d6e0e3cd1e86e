"""Makes one call to a notify target, in the form that the target needs."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from homeassistant.components.notify.const import NotifyEntityFeature
from homeassistant.const import ATTR_SUPPORTED_FEATURES, STATE_UNAVAILABLE
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from homeassistant.util import dt as dt_util
from homeassistant.util import slugify

from ...const import DOMAIN, NAME, PANEL_URL
from .. import markdown
from .outbox import Message
from .phone_buttons import buttons

SEND_TIMEOUT = 60
#: Seconds after which a message says when it was written.
_STALE = 60
_APP = "mobile_app"
_APP_LOGGER = logging.getLogger("homeassistant.components.mobile_app.notify")


def destination(hass: HomeAssistant, target: str) -> str:
    """Return a target, or for the companion app's entity, the action for that phone.

    The two share the app's daily limit, and only the action takes buttons.
    """
    entity = er.async_get(hass).async_get(target)
    if entity and entity.platform == _APP:
        entry = hass.config_entries.async_get_entry(entity.config_entry_id or "")
        if entry and (name := entry.data.get("device_name")):
            return f"notify.{slugify(f'{_APP}_{name}')}"
    return target


def available(hass: HomeAssistant) -> dict[str, str]:
    """Return the name of each notify entity and action, with each phone once."""
    names = {state.entity_id: state.name for state in hass.states.async_all("notify")}
    taken = {"notify.send_message", *names, *(destination(hass, e) for e in names)}
    actions = {f"notify.{a}" for a in hass.services.async_services_for_domain("notify")}
    return names | {action: action for action in sorted(actions - taken)}


def obstacle(hass: HomeAssistant, target: str) -> str | None:
    """Return why a target cannot be called now, if it cannot."""
    if (state := hass.states.get(target)) is None:
        return None if _is_action(hass, target) else f"There is no {target}"
    # The action would skip it, and succeed.
    return f"{state.name} is unavailable" if state.state == STATE_UNAVAILABLE else None


async def async_call(
    hass: HomeAssistant, target: str, messages: Sequence[Message]
) -> None:
    """Send some messages as one, or raise whatever the target does."""
    title, text = _merged(messages)
    data: dict[str, Any] = {"title": title, "message": text}
    phone = destination(hass, target)
    if phone.startswith(f"notify.{_APP}_") and _is_action(hass, phone):
        target, data["data"] = phone, _for_the_app(messages)
    elif state := hass.states.get(target):
        features = state.attributes.get(ATTR_SUPPORTED_FEATURES, 0)
        if not features & NotifyEntityFeature.TITLE and text != title:
            data["message"] = f"{title}\n{text}"
        target, data["entity_id"] = "notify.send_message", target
    elif target == "notify.persistent_notification":
        body = "\n".join(map(markdown.text, text.splitlines()))
        data["message"] = markdown.with_panel_link(body)
    with _raising_what_the_app_logs():
        async with asyncio.timeout(SEND_TIMEOUT):
            action = target.removeprefix("notify.")
            await hass.services.async_call("notify", action, data, blocking=True)


def _is_action(hass: HomeAssistant, target: str) -> bool:
    return hass.services.has_service("notify", target.removeprefix("notify."))


def _for_the_app(messages: Sequence[Message]) -> dict[str, Any]:
    """Return a push's link, buttons and priority. Android and iOS name them apart."""
    data: dict[str, Any] = dict.fromkeys(("clickAction", "url"), f"{PANEL_URL}/now")
    if tokens := sorted({message.token for message in messages} - {""}):
        data["actions"] = buttons(tokens)
    if all(message.replaces for message in messages):
        data["tag"] = f"{DOMAIN}_{sha256(str(tokens).encode()).hexdigest()[:12]}"
    return data | _priority() if any(each.critical for each in messages) else data


def _priority() -> dict[str, Any]:
    """Return the data that wakes a muted phone. Android and iOS each take their own."""
    android = {"priority": "high", "ttl": 0, "channel": "alarm_stream"}
    sound = {"name": "default", "critical": 1, "volume": 1.0}
    return android | {"push": {"interruption-level": "critical", "sound": sound}}


def _merged(messages: Sequence[Message]) -> tuple[str, str]:
    """Return one title and text for some messages."""
    is_alike = len({message.title for message in messages}) == 1
    lines, now = [], dt_util.now()
    for message in messages:
        heading = "" if is_alike else f"{message.title}: "
        if count := message.omitted:
            lines.append(f"{heading}{count} earlier message{'s' * (count > 1)}, then")
        written = dt_util.as_local(dt_util.utc_from_timestamp(message.time))
        if (now - written).total_seconds() > _STALE:
            day = "" if written.date() == now.date() else f"{written:%Y-%m-%d} "
            heading = f"{day}{written:%H:%M} {heading}"
        lines.append(heading + message.text)
    return messages[0].title if is_alike else NAME, "\n".join(lines)


@contextmanager
def _raising_what_the_app_logs() -> Iterator[None]:
    """Raise a failed push: the companion app's action only logs it, and succeeds."""
    task, failures = asyncio.current_task(), list[str]()

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and asyncio.current_task() is task:
            failures.append(record.getMessage())
        return True

    _APP_LOGGER.addFilter(note)
    try:
        yield
    finally:
        _APP_LOGGER.removeFilter(note)
    if failures:
        raise HomeAssistantError(failures[0])
