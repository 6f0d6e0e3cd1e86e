"""The sidebar panel, wherever Home Assistant has a frontend."""

from functools import partial
from pathlib import Path

from homeassistant.components import frontend, panel_custom
from homeassistant.components.http import StaticPathConfig
from homeassistant.core import HomeAssistant
from homeassistant.helpers.singleton import singleton
from homeassistant.loader import async_get_loaded_integration

from .const import DOMAIN
from .runtime.house import HouseEntry

URL_PATH = "house-rules"


async def async_show_panel(hass: HomeAssistant, entry: HouseEntry) -> None:
    """Put the panel in the sidebars of admins, until the entry is unloaded."""
    if frontend.DOMAIN not in hass.config.components:
        return
    await panel_custom.async_register_panel(
        hass,
        frontend_url_path=URL_PATH,
        webcomponent_name="house-rules-panel",
        sidebar_title="House Rules",
        sidebar_icon="mdi:home-alert-outline",
        module_url=f"{await _async_serve_files(hass)}/panel.js",
        require_admin=True,
    )
    entry.async_on_unload(partial(frontend.async_remove_panel, hass, URL_PATH))


@singleton(f"{DOMAIN}_frontend")
async def _async_serve_files(hass: HomeAssistant) -> str:
    """Return their address. Each release has its own, so no browser mixes two."""
    url = f"/{DOMAIN}/{async_get_loaded_integration(hass, DOMAIN).version}"
    folder = str(Path(__file__).with_name("frontend"))
    await hass.http.async_register_static_paths(
        [StaticPathConfig(url, folder, cache_headers=False)]
    )
    return url
