"""Registers the sidebar panel, if Home Assistant has a frontend."""

from functools import partial
from pathlib import Path

from homeassistant.components import frontend, panel_custom
from homeassistant.components.http import StaticPathConfig
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.singleton import singleton
from homeassistant.loader import async_get_loaded_integration

from .const import DOMAIN, NAME, PANEL_URL
from .runtime.runtime_data import HouseRulesEntry

URL_PATH = PANEL_URL.removeprefix("/")


async def async_show_panel(hass: HomeAssistant, entry: HouseRulesEntry) -> None:
    """Put the panel in the sidebars of admins, until the entry is unloaded."""
    if frontend.DOMAIN not in hass.config.components:
        return
    entry.async_on_unload(partial(_async_unloaded, hass, entry))
    if frontend.async_panel_exists(hass, URL_PATH):
        return
    await panel_custom.async_register_panel(
        hass,
        frontend_url_path=URL_PATH,
        webcomponent_name="house-rules-panel",
        sidebar_title=NAME,
        sidebar_icon="mdi:home-alert-outline",
        module_url=f"{await _async_serve_files(hass)}/panel.js",
        require_admin=True,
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
