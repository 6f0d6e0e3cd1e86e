"""Reads which names exist in a running Home Assistant."""

from collections.abc import Iterator

from homeassistant.config_entries import ConfigEntryState
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import entity_registry as er

from ...model.existence import Existence, Sort

#: The domains in which other integrations register actions.
_SHARED = ("notify", "tts")
_REGISTRIES: tuple[Sort, ...] = ("device", "area", "floor", "label")


@callback
def read_existence(hass: HomeAssistant, *, is_settled: bool) -> Existence:
    """Return what exists. Actions and entities may yet come, until it `is_settled`."""
    listed: dict[Sort, frozenset[str]] = dict.fromkeys(_REGISTRIES, frozenset())
    if is_settled:
        listed |= {"entity": frozenset(), "action": frozenset(_starting(hass))}
    return Existence(
        actions=frozenset(
            f"{domain}.{name}"
            for domain, names in hass.services.async_services_internal().items()
            for name in names
        ),
        disabled={
            entry.entity_id: entry.id
            for entry in er.async_get(hass).entities.values()
            if entry.disabled_by
        },
        listed=listed,
    )


def _starting(hass: HomeAssistant) -> Iterator[str]:
    """Yield the domains that may gain actions once an integration has connected."""
    integrations = hass.data.get("integrations", {})
    for entry in hass.config_entries.async_entries(
        include_ignore=False, include_disabled=False
    ):
        if entry.state is not ConfigEntryState.LOADED:
            yield entry.domain
            offers = getattr(integrations.get(entry.domain), "platforms_exists", list)
            yield from offers(_SHARED)
