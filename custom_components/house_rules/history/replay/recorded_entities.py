"""Adds to an inventory what a history knows of its entities."""

from collections.abc import Collection
from dataclasses import replace

from homeassistant.const import (
    ATTR_DEVICE_CLASS,
    ATTR_FRIENDLY_NAME,
    ATTR_UNIT_OF_MEASUREMENT,
)

from ...model.inventory import Entity, Inventory
from ..sources.rows import History


def as_recorded(
    inventory: Inventory, history: History, entity_ids: Collection[str]
) -> Inventory:
    """Return an inventory with some of a history's entities added or filled in.

    What the inventory says prevails, since the policies were written for it.
    """
    entities, latest = dict(inventory.entities), history.latest_attributes(entity_ids)
    for entity_id in entity_ids:
        attributes = latest.get(entity_id, {})
        if entity_id in entities and not attributes:
            continue
        texts = {k: v for k, v in attributes.items() if isinstance(v, str)}
        known = entities.get(entity_id) or Entity(id=entity_id, name=entity_id)
        nameless = known.name == entity_id
        entities[entity_id] = replace(
            known,
            name=texts.get(ATTR_FRIENDLY_NAME, entity_id) if nameless else known.name,
            device_class=known.device_class or texts.get(ATTR_DEVICE_CLASS),
            unit=known.unit or texts.get(ATTR_UNIT_OF_MEASUREMENT),
        )
    return replace(inventory, entities=entities)
