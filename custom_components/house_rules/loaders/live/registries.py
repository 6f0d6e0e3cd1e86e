"""Reads the inventory of a running Home Assistant."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from itertools import batched
from typing import Any

from homeassistant.const import ATTR_DEVICE_CLASS, ATTR_UNIT_OF_MEASUREMENT
from homeassistant.core import HomeAssistant, State, callback
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import floor_registry as fr
from homeassistant.helpers import label_registry as lr
from homeassistant.helpers.entity import entity_sources

from ...compiler.policies.policy_names import policy_behind
from ...model.configuration import Site
from ...model.inventory import Area, Entity, Inventory
from .internals import timer_seconds

#: The attributes that serve as capabilities for an entity with no registry entry.
_CAPABILITIES = ("options", "hvac_modes", "operation_list", "min", "max")
_READ_AT_ONCE = 500


@callback
def read_site(hass: HomeAssistant) -> Site:
    """Return where the home is."""
    config = hass.config
    return Site(
        time_zone=config.time_zone,
        latitude=config.latitude,
        longitude=config.longitude,
        elevation=config.elevation,
        temperature_unit=config.units.temperature_unit,
    )


async def async_read_entities(hass: HomeAssistant) -> AsyncIterator[dict[str, Entity]]:
    """Yield every entity, a few at a time, and let the event loop run in between."""
    ids = {*hass.states.async_entity_ids(), *er.async_get(hass).entities}
    for turn, some in enumerate(batched(ids, _READ_AT_ONCE, strict=False)):
        if turn:
            await asyncio.sleep(0)
        found = (read_entity(hass, e, hass.states.get(e)) for e in some)
        yield {entity.id: entity for entity in found if entity}


@callback
def read_inventory(hass: HomeAssistant, entities: Mapping[str, Entity]) -> Inventory:
    """Return the inventory for entities that have been read already."""
    devices = dr.async_get(hass)
    return Inventory(
        entities=dict(entities),
        areas={area.id: read_area(area) for area in ar.async_get(hass).areas.values()},
        floors={key: floor.name for key, floor in fr.async_get(hass).floors.items()},
        labels={key: label.name for key, label in lr.async_get(hass).labels.items()},
        devices={
            device.id: device.name_by_user or device.name or device.id
            for device in (*devices.devices, *devices.child_devices)
        },
        complete=True,
    )


def read_area(entry: ar.AreaEntry) -> Area:
    """Return the `Area` for a registry entry."""
    labels = frozenset(entry.labels)
    return Area(id=entry.id, name=entry.name, floor=entry.floor_id, labels=labels)


@callback
def read_entity(
    hass: HomeAssistant, entity_id: str, state: State | None
) -> Entity | None:
    """Return an entity, or None if it is disabled or does not exist."""
    entry = er.async_get(hass).async_get(entity_id)
    attributes: Mapping[str, Any] = state.attributes if state else {}
    device_class = attributes.get(ATTR_DEVICE_CLASS)
    unit = attributes.get(ATTR_UNIT_OF_MEASUREMENT)
    if entry is None:
        if state is None:
            return None
        source = entity_sources(hass).get(entity_id)
        return Entity(
            id=entity_id,
            name=str(state.name),
            device_class=device_class and str(device_class),
            unit=unit,
            integration=source["domain"] if source else None,
            capabilities=_picked(attributes, _CAPABILITIES),
        )
    if entry.disabled:
        return None
    area = ar.async_get(hass).async_get_area(
        er.async_get_effective_area_id(hass, entry) or ""
    )
    devices = dr.async_get(hass)
    device = devices.async_get(entry.device_id or "")
    parent = None
    if isinstance(device, dr.ChildDeviceEntry):
        parent = devices.async_get(device.parent_device_id)
    main = parent or device
    device_class = entry.device_class or device_class or entry.original_device_class
    name = state.name if state else er.async_get_full_entity_name(hass, entry)
    return Entity(
        id=entity_id,
        name=str(name or entity_id),
        device_class=device_class and str(device_class),
        unit=unit or entry.unit_of_measurement,
        integration=entry.platform,
        area=area.id if area else None,
        floor=area.floor_id if area else None,
        device=entry.device_id,
        parent_device=parent.id if parent else None,
        former_device=(
            main.composite_device_id if isinstance(main, dr.DeviceEntry) else None
        ),
        labels=frozenset(entry.labels),
        inherited_labels=frozenset(
            label for owner in (device, parent, area) if owner for label in owner.labels
        ),
        registry_id=entry.id,
        policy=policy_behind(entry.platform, entry.unique_id),
        category=entry.entity_category,
        hidden=entry.hidden,
        capabilities=entry.capabilities or _of_helper(hass, entity_id, attributes),
    )


def _picked(attributes: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: attributes[key] for key in keys if key in attributes}


def _of_helper(
    hass: HomeAssistant, entity_id: str, attributes: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the settings of a counter or a timer, which have no capabilities."""
    if entity_id.startswith("counter."):
        return _picked(attributes, ("initial", "step", "minimum", "maximum"))
    seconds = entity_id.startswith("timer.") and timer_seconds(hass, entity_id)
    return {"duration": seconds} if seconds else {}


async def async_read_inventory(hass: HomeAssistant) -> Inventory:
    """Return the whole inventory, letting the event loop run meanwhile."""
    parts = async_read_entities(hass)
    entities = {key: entity async for part in parts for key, entity in part.items()}
    return read_inventory(hass, entities)
