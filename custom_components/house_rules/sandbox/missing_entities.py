"""Completes an inventory with whatever the automations name and it does not list."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from homeassistant.core import valid_entity_id
from homeassistant.util import slugify

from ..loaders.folder.entity_mentions import mentions
from ..model.configuration import Configuration
from ..model.inventory import Area, Entity
from ..model.yaml_nodes import mappings
from .stand_ins import ENTITY_DOMAINS


def with_missing_entities(
    home: Configuration, also: Iterable[str] = ()
) -> Configuration:
    """Return a home whose inventory has every entity, device and area that it names."""
    inventory = home.inventory
    named = {
        *also,
        *mentions(home.routines),
        *(automation.entity_id for automation in home.automations),
        *home.scripts,
        *home.scenes,
        *home.groups,
        *chain(*home.scenes.values(), *home.groups.values()),
        "zone.home",
    }
    entities = {e: Entity(id=e, name=e) for e in sorted(named) if valid_entity_id(e)}
    # A template may name an id that no entity can have, such as `sensor.a__b`.
    entities |= {k: v for k, v in inventory.entities.items() if valid_entity_id(k)}
    registered = {entity.registry_id for entity in entities.values()}
    devices = dict(inventory.devices)
    for part in mappings(home.routines):
        domain, name = part.get("domain"), part.get("entity_id")
        if isinstance(device := part.get("device_id"), str) and isinstance(name, str):
            if domain not in ENTITY_DOMAINS:
                continue
            devices.setdefault(device, device)
            if not valid_entity_id(name) and name not in registered:
                entity_id = f"{domain}.{slugify(f'entity {name}')}"
                entities[entity_id] = Entity(
                    id=entity_id, name=entity_id, registry_id=name, device=device
                )
    areas = dict(inventory.areas)
    for entity in entities.values():
        for device in filter(None, (entity.device, entity.parent_device)):
            devices.setdefault(device, device)
        if area := entity.area:
            areas.setdefault(area, Area(id=area, name=area, floor=entity.floor))
    complete = replace(inventory, entities=entities, devices=devices, areas=areas)
    return replace(home, inventory=complete)
