"""Reads the configuration of a running Home Assistant."""

from collections.abc import Iterable
from dataclasses import replace

from homeassistant.const import STATE_ON
from homeassistant.core import HomeAssistant

from ...logic.fields import NO_VALUE
from ...logic.functions import boolean
from ...model.attribute_types import types_of
from ...model.configuration import (
    LIMIT_DOMAINS,
    Automation,
    Configuration,
    LoadFailure,
    Routine,
    Yaml,
)
from ...model.errors import locate
from ...model.inventory import Inventory
from ...model.pacing import paced
from ..secrets.known_secrets import known_secrets
from . import internals
from .live_existence import read_existence
from .registries import read_site


async def async_read_configuration(
    hass: HomeAssistant,
    inventory: Inventory,
    house_rules: Iterable[Yaml],
    *,
    is_settled: bool = False,
) -> Configuration:
    """Return what is loaded now, or raise `UnsupportedVersion`.

    The YAML is shared, not copied: Home Assistant replaces it on a reload and never
    edits it. The event loop runs meanwhile, so a reload may be caught half-way.
    """
    automations, scripts, unloaded = [], {}, []
    async for loaded in paced(internals.automations(hass)):
        config = loaded.config
        key = str(config.get("id") or config.get("alias") or loaded.entity_id)
        automation = Automation(
            key=key,
            entity_id=loaded.entity_id,
            config=config,
            location=locate(loaded.written),
            enabled=hass.states.is_state(loaded.entity_id, STATE_ON),
        )
        if loaded.valid:
            automations.append(automation)
        else:
            is_wanted = boolean(config.get("initial_state")) is not False
            refused = replace(automation, enabled=is_wanted)
            unloaded.append(LoadFailure.of(refused, loaded.error))
    async for loaded in paced(internals.scripts(hass)):
        if loaded.valid:
            scripts[loaded.entity_id] = loaded.config
        else:
            key, place = loaded.entity_id, locate(loaded.written)
            script = Routine(
                key=key, entity_id=key, config=loaded.config, location=place
            )
            unloaded.append(LoadFailure.of(script, loaded.error))

    secrets = known_secrets(hass)
    configuration = Configuration(
        folder=hass.config.config_dir,
        inventory=inventory,
        site=read_site(hass),
        automations=tuple(automations),
        scripts=scripts,
        intent_scripts=dict(internals.intent_scripts(hass)),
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
        existence=read_existence(hass, is_settled=is_settled),
        is_live=True,
        secrets=secrets.of_policies,
    )
    await secrets.async_learn_automations(configuration)
    return configuration
