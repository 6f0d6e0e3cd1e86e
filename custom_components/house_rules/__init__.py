"""House Rules: checks the user's policies, and finds conflicts between automations."""

from contextlib import suppress
from functools import partial
from shutil import rmtree

from homeassistant.config_entries import SOURCE_IMPORT
from homeassistant.const import Platform
from homeassistant.core import CoreState, HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.typing import ConfigType
from homeassistant.util.hass_dict import HassKey

from .api import async_register_commands
from .config import YAML_BLOCKS, async_read_blocks
from .const import DOMAIN
from .panel import async_show_panel
from .runtime.runtime_data import HouseRulesEntry, RuntimeData
from .services import async_register_services

PLATFORMS = [Platform.BINARY_SENSOR, Platform.SENSOR, Platform.SWITCH]
_WAS_UNLOADED: HassKey[bool] = HassKey(f"{DOMAIN}_was_unloaded")


async def async_setup(hass: HomeAssistant, config: ConfigType) -> bool:
    """Keep the YAML for the entry, and create the entry if only the YAML exists."""
    hass.data[YAML_BLOCKS] = config.get(DOMAIN, ())
    async_register_services(hass)
    async_register_commands(hass)
    if DOMAIN in config and not hass.config_entries.async_entries(DOMAIN):
        hass.async_create_task(
            hass.config_entries.flow.async_init(
                DOMAIN, context={"source": SOURCE_IMPORT}, data={}
            )
        )
    return True


async def async_setup_entry(hass: HomeAssistant, entry: HouseRulesEntry) -> bool:
    """Read the policies. Watching and analysis wait for Home Assistant to start."""
    # The YAML is read again on a reload of the entry, and for a block added since boot.
    is_bare = hass.state is CoreState.running and not hass.data[YAML_BLOCKS]
    if hass.data.pop(_WAS_UNLOADED, False) or is_bare:
        with suppress(HomeAssistantError):
            await async_read_blocks(hass)
    runtime = entry.runtime_data = RuntimeData(hass, entry)
    await runtime.async_load()
    await runtime.loader.async_load(hass.data[YAML_BLOCKS])
    await hass.config_entries.async_forward_entry_setups(entry, PLATFORMS)
    await async_show_panel(hass, entry)
    runtime.async_start_when_ready()
    return True


async def async_unload_entry(hass: HomeAssistant, entry: HouseRulesEntry) -> bool:
    """Stop, and take down every repair and notification."""
    await entry.runtime_data.async_unload()
    hass.data[_WAS_UNLOADED] = True
    return await hass.config_entries.async_unload_platforms(entry, PLATFORMS)


async def async_remove_entry(hass: HomeAssistant, entry: HouseRulesEntry) -> None:
    """Delete the stores and the cache of compiled kernels."""
    await RuntimeData(hass, entry).async_erase()
    kernels = hass.config.cache_path(DOMAIN)
    await hass.async_add_executor_job(partial(rmtree, kernels, ignore_errors=True))
