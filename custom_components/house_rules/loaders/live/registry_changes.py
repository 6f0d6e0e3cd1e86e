"""Works out which entities and areas each registry edit touches."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from homeassistant.const import ATTR_FRIENDLY_NAME
from homeassistant.core import CALLBACK_TYPE, Event, HomeAssistant, State, callback
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import floor_registry as fr
from homeassistant.helpers import label_registry as lr

from ...logic import fields
from ...model.inventory import Element, Entity
from .registries import read_area, read_entity

type Edits = dict[str, Element | None]
"""Elements by id, as they now are. None is for one that is gone."""


@callback
def reread_entity(
    hass: HomeAssistant, entity_id: str, state: State | None, known: Element | None
) -> Entity | None:
    """Return an entity, keeping what was known of it while it has no value.

    An unavailable entity may lose attributes such as its device class, and must still
    stay in its sets.
    """
    entity = read_entity(hass, entity_id, state)
    has_value = state is not None and state.state not in fields.NO_VALUE
    if entity is None or has_value or not isinstance(known, Entity):
        return entity
    is_named = state is not None and ATTR_FRIENDLY_NAME in state.attributes
    return replace(
        entity,
        name=entity.name if is_named else known.name,
        device_class=entity.device_class or known.device_class,
        unit=entity.unit or known.unit,
        capabilities=entity.capabilities or known.capabilities,
    )


@callback
def async_follow_registries(
    hass: HomeAssistant,
    known: Mapping[str, Element],
    edited: Callable[[float, Edits, Mapping[str, str]], None],
) -> list[CALLBACK_TYPE]:
    """Listen to the registries, and call `edited` after each edit.

    Its arguments are the time, the elements that now differ from `known`, and the new
    id of any renamed entity by its old id.
    """
    entities, devices = er.async_get(hass), dr.async_get(hass)

    def read(entity_ids: Iterable[str]) -> Edits:
        # A new entry precedes its state, and until then would seem to have no value.
        return {
            e: reread_entity(hass, e, state, known.get(e))
            for e in entity_ids
            if (state := hass.states.get(e)) or e in known
        }

    def of_entity(data: Mapping[str, Any]) -> Edits:
        # The state outlives the entry by an instant, in which it would have no area.
        if data["action"] == "remove":
            return {data["entity_id"]: None}
        if (old := data.get("old_entity_id", "")) in known:
            new = data["entity_id"]
            entity = reread_entity(hass, new, hass.states.get(new), known[old])
            return {old: None, new: entity}
        return read([data["entity_id"]])

    def of_device(data: Mapping[str, Any]) -> Edits:
        if data["action"] != "update":
            return {}
        children = dr.async_entries_for_parent_device(devices, data["device_id"])
        return read(
            entry.entity_id
            for device_id in (data["device_id"], *(child.id for child in children))
            for entry in er.async_entries_for_device(entities, device_id)
        )

    def of_area(data: Mapping[str, Any]) -> Edits:
        if (area_id := data.get("area_id")) is None:  # they were only reordered
            return {}
        area = ar.async_get(hass).async_get_area(area_id)
        inside = (
            element.id
            for element in (known.values() if data["action"] != "create" else ())
            if isinstance(element, Entity) and element.area == area_id
        )
        return {area_id: read_area(area) if area else None} | read(inside)

    def of_floor_or_label(_data: Mapping[str, Any]) -> Edits:
        return {}  # Deleting one also edits everything that had it.

    def follow(event_type: Any, touched: Callable[[Any], Edits]) -> CALLBACK_TYPE:
        @callback
        def async_edited(event: Event[Any]) -> None:
            data = event.data
            edits = touched(data).items()
            differences = {key: new for key, new in edits if new != known.get(key)}
            old = data.get("old_entity_id")
            if differences or old or touched is of_floor_or_label:
                new_ids = {old: data["entity_id"]} if old else {}
                edited(event.time_fired_timestamp, differences, new_ids)

        return hass.bus.async_listen(event_type, async_edited)

    return [
        follow(er.EVENT_ENTITY_REGISTRY_UPDATED, of_entity),
        follow(dr.EVENT_DEVICE_REGISTRY_UPDATED, of_device),
        follow(ar.EVENT_AREA_REGISTRY_UPDATED, of_area),
        follow(fr.EVENT_FLOOR_REGISTRY_UPDATED, of_floor_or_label),
        follow(lr.EVENT_LABEL_REGISTRY_UPDATED, of_floor_or_label),
    ]
