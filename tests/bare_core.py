"""A real Home Assistant core with its registries, and no integration."""

from homeassistant import bootstrap, config_entries, core, loader


async def bare_core(folder: str) -> core.HomeAssistant:
    """Return a core that has not been started, and that installs nothing."""
    hass = core.HomeAssistant(folder)
    loader.async_setup(hass)
    hass.config.skip_pip = True
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    return hass
