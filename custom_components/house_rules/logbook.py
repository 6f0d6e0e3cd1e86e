"""Logbook lines for violations, responses and conflicts."""

from collections.abc import Callable

from homeassistant.components.logbook.const import (
    LOGBOOK_ENTRY_ENTITY_ID,
    LOGBOOK_ENTRY_MESSAGE,
    LOGBOOK_ENTRY_NAME,
)
from homeassistant.components.logbook.models import LazyEventPartialState
from homeassistant.core import HomeAssistant, callback

from .const import DOMAIN, EVENT_CONFLICT, EVENT_VIOLATION, NAME
from .runtime.responses.reporter import EVENT_RESPONSE

type Describer = Callable[[LazyEventPartialState], dict[str, str | None]]

_VERBS = {
    None: "was broken",
    "restored": "was restored",
    "unknown": "can no longer be checked",
    "removed": "no longer applies",
    "switched_off": "was switched off while it was broken",
}


@callback
def async_describe_events(
    _hass: HomeAssistant, async_describe_event: Callable[[str, str, Describer], None]
) -> None:
    """Describe the events."""
    async_describe_event(DOMAIN, EVENT_VIOLATION, _violation)
    async_describe_event(DOMAIN, EVENT_CONFLICT, _conflict)
    async_describe_event(DOMAIN, EVENT_RESPONSE, _response)


def _violation(event: LazyEventPartialState) -> dict[str, str | None]:
    data = event.data
    verb = _VERBS.get(data.get("reason"), "ended")
    message = data.get("message")
    if data.get("lapsed"):
        verb = "no longer applies, but was not put right"
    if (blame := data.get("blame_text")) and "reason" not in data:
        message = f"{str(message).removesuffix('.')}. {blame}"
    return {
        LOGBOOK_ENTRY_NAME: data.get("name"),
        LOGBOOK_ENTRY_MESSAGE: (
            f"{verb} (was: {message})" if "reason" in data else f"{verb}: {message}"
        ),
        LOGBOOK_ENTRY_ENTITY_ID: data.get("entity_id"),
    }


def _response(event: LazyEventPartialState) -> dict[str, str | None]:
    return {
        LOGBOOK_ENTRY_NAME: event.data.get("name"),
        LOGBOOK_ENTRY_MESSAGE: event.data.get("message"),
        LOGBOOK_ENTRY_ENTITY_ID: event.data.get("entity_id"),
    }


def _conflict(_event: LazyEventPartialState) -> dict[str, str | None]:
    # Every user can read the logbook, and a finding tells how the automations work.
    return {
        LOGBOOK_ENTRY_NAME: NAME,
        LOGBOOK_ENTRY_MESSAGE: "found a conflict, which is listed in its panel",
    }
