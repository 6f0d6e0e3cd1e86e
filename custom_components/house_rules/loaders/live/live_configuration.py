"""Reads the configuration of a running Home Assistant."""

from collections.abc import Iterable

from homeassistant.const import STATE_ON
from homeassistant.core import HomeAssistant

from ...logic.fields import NO_VALUE
from ...model.attribute_types import types_of
from ...model.configuration import (
    LIMIT_DOMAINS,
    Automation,
    Configuration,
    LoadFailure,
    Yaml,
)
from ...model.errors import locate
from ...model.inventory import Inventory
from ...model.pacing import paced
from ..secrets.known_secrets import known_secrets
from . import internals
from .registries import read_site

REJECTED = "Home Assistant found it invalid"


async def async_read_configuration(
    hass: HomeAssistant, inventory: Inventory, house_rules: Iterable[Yaml]
) -> Configuration:
    """Return what is loaded now, or raise `UnsupportedVersion`.

    The YAML is shared, not copied: Home Assistant replaces it on a reload and never
    edits it. The event loop runs meanwhile, so a reload may be caught half-way.
    """
    automations, scripts, unloaded = [], {}, []
    async for loaded in paced(internals.automations(hass)):
        config = loaded.config
        key = str(config.get("id") or config.get("alias") or loaded.entity_id)
        if not loaded.valid:
            unloaded.append(LoadFailure(REJECTED, locate(loaded.written), key))
            continue
        automation = Automation(
            key=key,
            entity_id=loaded.entity_id,
            config=config,
            location=locate(loaded.written),
            enabled=hass.states.is_state(loaded.entity_id, STATE_ON),
        )
        automations.append(automation)
    async for loaded in paced(internals.scripts(hass)):
        if loaded.valid:
            scripts[loaded.entity_id] = loaded.config
        else:
            cause = f"{loaded.entity_id} is left out. {REJECTED}"
            unloaded.append(LoadFailure(cause, locate(loaded.written)))

    secrets = known_secrets(hass)
    configuration = Configuration(
        folder=hass.config.config_dir,
        inventory=inventory,
        site=read_site(hass),
        automations=tuple(automations),
        scripts=scripts,
        scenes={
            scene: {
                entity_id: {**state.attributes, "state": state.state}
                for entity_id, state in states.items()
            }
            async for scene, states in paced(internals.scenes(hass))
        },
        groups=dict(internals.groups(hass)),
        unanimous_groups=frozenset(internals.unanimous_groups(hass)),
        present={
            state.entity_id: state.state
            for state in hass.states.async_all(LIMIT_DOMAINS)
            if state.state not in NO_VALUE
        },
        custom_templates=internals.custom_templates(hass),
        attribute_types={
            state.entity_id: types
            async for state in paced(hass.states.async_all())
            if (types := types_of(state.attributes))
        },
        house_rules=tuple(house_rules),
        unloaded=tuple(unloaded),
        secrets=secrets.of_policies,
    )
    await secrets.async_learn_automations(configuration)
    return configuration
