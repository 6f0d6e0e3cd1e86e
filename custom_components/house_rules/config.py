"""Receives the `house_rules:` blocks exactly as they were written.

A schema would drop each value's file and line, and one mistake would reject every
policy. So `home.policies` validates them instead.
"""

from typing import Any

from homeassistant.config import extract_domain_configs
from homeassistant.core import HomeAssistant
from homeassistant.helpers.typing import ConfigType
from homeassistant.util.hass_dict import HassKey

from .const import DOMAIN

PACKAGE_MERGE_HINT = "list"

YAML_BLOCKS: HassKey[tuple[Any, ...]] = HassKey(DOMAIN)


async def async_validate_config(_hass: HomeAssistant, config: ConfigType) -> ConfigType:
    """Gather the blocks, those under a labelled key too."""
    # Home Assistant strips the places from strings, unless they are inside a tuple.
    blocks = tuple(config[key] for key in extract_domain_configs(config, DOMAIN))
    return {**config, DOMAIN: blocks} if blocks else config
