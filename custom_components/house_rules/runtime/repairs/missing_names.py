"""Looks in the running home for the ids and states that policies name."""

from contextlib import suppress
from functools import partial

from homeassistant.core import HomeAssistant

from ...compiler.effects.redefinitions import with_gained_options
from ...compiler.policies.policy_config import PolicyConfig
from ...loaders.live.internals import UnsupportedVersion
from ...loaders.live.live_configuration import async_read_configuration
from ...model.errors import ConfigError
from ...model.inventory import Inventory


async def async_missing(
    hass: HomeAssistant,
    policy_config: PolicyConfig,
    inventory: Inventory,
    *,
    entities: bool = True,
) -> list[ConfigError]:
    """Return `PolicyConfig.missing`, allowing for the options that automations add."""
    run = hass.async_add_executor_job
    flaws = await run(policy_config.flaws, inventory) if entities else []
    if flaws:  # Only then is it worth reading every automation.
        with suppress(UnsupportedVersion):
            configuration = await async_read_configuration(hass, inventory, ())
            inventory = await run(with_gained_options, configuration)
    return await run(partial(policy_config.missing, inventory, entities=entities))
