"""Registers the sidebar panel, if Home Assistant has a frontend."""

from functools import partial
from pathlib import Path

from homeassistant.components import frontend, panel_custom
from homeassistant.components.http import StaticPathConfig
from homeassistant.const import EVENT_PANELS_UPDATED
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.singleton import singleton
from homeassistant.loader import async_get_loaded_integration

from .const import DOMAIN, NAME, PANEL_URL
from .runtime.access import chosen_users
from .runtime.runtime_data import HouseRulesEntry

URL_PATH = PANEL_URL.removeprefix("/")


async def async_show_panel(hass: HomeAssistant, entry: HouseRulesEntry) -> None:
    """Put the panel in the sidebar, until the entry is unloaded."""
    if frontend.DOMAIN not in hass.config.components:
        return
    entry.async_on_unload(partial(_async_unloaded, hass, entry))
    entry.async_on_unload(entry.add_update_listener(_async_register))
    await _async_register(hass, entry)


async def _async_register(hass: HomeAssistant, _entry: HouseRulesEntry) -> None:
    """Show the panel to admins, or to all if some other users have access.

    Home Assistant has no panels for only some users.
    """
    folder_url, require_admin = await _async_serve_files(hass), not chosen_users(hass)
    if panel := hass.data.get(frontend.DATA_PANELS, {}).get(URL_PATH):
        if panel.require_admin != require_admin:
            panel.require_admin = require_admin
            hass.bus.async_fire(EVENT_PANELS_UPDATED)
        return
    await panel_custom.async_register_panel(
        hass,
        frontend_url_path=URL_PATH,
        webcomponent_name="house-rules-panel",
        sidebar_title=NAME,
        sidebar_icon="mdi:home-alert-outline",
        module_url=f"{folder_url}/panel.js",
        require_admin=require_admin,
    )


@callback
def _async_unloaded(hass: HomeAssistant, entry: HouseRulesEntry) -> None:
    """Remove the panel, except in a reload, which would send its users elsewhere."""

    async def async_hide() -> None:
        async with entry.setup_lock:  # A reload holds it until it is done.
            if not hass.config_entries.async_loaded_entries(DOMAIN):
                frontend.async_remove_panel(hass, URL_PATH, warn_if_unknown=False)

    hass.async_create_task(async_hide(), "house_rules panel")


@singleton(f"{DOMAIN}_frontend")
async def _async_serve_files(hass: HomeAssistant) -> str:
    """Serve the panel's files and return their URL, which differs for each release.

    That keeps a browser from mixing the files of two releases.
    """
    url = f"/{DOMAIN}_frontend/{async_get_loaded_integration(hass, DOMAIN).version}"
    folder = str(Path(__file__).with_name("frontend"))
    await hass.http.async_register_static_paths(
        [StaticPathConfig(url, folder, cache_headers=False)]
    )
    return url
