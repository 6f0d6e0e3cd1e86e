"""The actions. They change things or reveal configuration, so they are for admins."""

import probatio as vol
from homeassistant.config_entries import ConfigEntryState
from homeassistant.const import SERVICE_RELOAD
from homeassistant.core import (
    HomeAssistant,
    ServiceCall,
    ServiceResponse,
    SupportsResponse,
    callback,
)
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.reload import async_integration_yaml_config
from homeassistant.helpers.service import async_register_admin_service

from .config import YAML_BLOCKS
from .const import DOMAIN
from .runtime.house import HouseEntry
from .runtime.replay import REPLAY_SCHEMA, async_replay


@callback
def async_register_services(hass: HomeAssistant) -> None:
    """Register the actions."""
    async_register_admin_service(hass, DOMAIN, SERVICE_RELOAD, _async_reload)
    async_register_admin_service(
        hass,
        DOMAIN,
        "analyze",
        _async_analyze,
        vol.Schema({vol.Optional("all", default=False): cv.boolean}),
        supports_response=SupportsResponse.OPTIONAL,
    )
    async_register_admin_service(
        hass,
        DOMAIN,
        "replay",
        _async_replay,
        REPLAY_SCHEMA,
        supports_response=SupportsResponse.ONLY,
    )


def _running_entry(hass: HomeAssistant) -> HouseEntry:
    entries: list[HouseEntry] = hass.config_entries.async_loaded_entries(DOMAIN)
    if not (entries and entries[0].runtime_data.is_running):
        raise ServiceValidationError(
            translation_domain=DOMAIN, translation_key="not_running"
        )
    return entries[0]


async def _async_reload(call: ServiceCall) -> None:
    hass = call.hass
    try:
        config = await async_integration_yaml_config(
            hass, DOMAIN, raise_on_failure=True
        )
    except (HomeAssistantError, OSError) as error:
        raise HomeAssistantError(
            translation_domain=DOMAIN,
            translation_key="unreadable_configuration",
            translation_placeholders={"error": str(error)},
        ) from error
    hass.data[YAML_BLOCKS] = config.get(DOMAIN, ())
    for entry in hass.config_entries.async_entries(DOMAIN):
        # An entry that is being set up has read the old blocks.
        async with entry.setup_lock:
            if entry.state is ConfigEntryState.LOADED:
                await entry.runtime_data.async_load(hass.data[YAML_BLOCKS])


async def _async_analyze(call: ServiceCall) -> ServiceResponse:
    house = _running_entry(call.hass).runtime_data
    if (report := await house.conflicts.async_analyse()) is None:
        raise HomeAssistantError(
            translation_domain=DOMAIN, translation_key="analysis_failed"
        )
    return report.as_dict(everything=call.data["all"]) if call.return_response else None


async def _async_replay(call: ServiceCall) -> ServiceResponse:
    return await async_replay(call.hass, _running_entry(call.hass), call.data)
