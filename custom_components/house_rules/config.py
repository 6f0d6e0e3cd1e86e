"""Receives the `house_rules:` blocks exactly as they were written.

A schema would drop each value's file and line, and one mistake would reject every
policy. So `compiler.policies` validates them instead.
"""

from typing import Any

from homeassistant.config import extract_domain_configs
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.reload import async_integration_yaml_config
from homeassistant.helpers.typing import ConfigType
from homeassistant.util.hass_dict import HassKey

from .const import DOMAIN
from .loaders.live.repeated_key_search import with_repeats_marked
from .runtime.action_errors import failed_call

PACKAGE_MERGE_HINT = "list"

YAML_BLOCKS: HassKey[tuple[Any, ...]] = HassKey(DOMAIN)


async def async_validate_config(hass: HomeAssistant, config: ConfigType) -> ConfigType:
    """Gather the blocks, including those under a key like `house_rules kitchen:`."""
    # Home Assistant strips file and line from strings, unless they are in a tuple.
    blocks = tuple(config[key] for key in extract_domain_configs(config, DOMAIN))
    if not blocks:
        return config
    blocks = await hass.async_add_executor_job(with_repeats_marked, blocks)
    return {**config, DOMAIN: blocks}


async def async_read_blocks(hass: HomeAssistant) -> None:
    """Read the blocks again, or raise an error and keep the old ones."""
    try:
        config = await async_integration_yaml_config(
            hass, DOMAIN, raise_on_failure=True
        )
    except (HomeAssistantError, OSError) as error:
        raise failed_call("unreadable_configuration", error=str(error)) from error
    hass.data[YAML_BLOCKS] = config.get(DOMAIN, ())
