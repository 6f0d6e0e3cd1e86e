"""Writes an inventory as the registries that a new core then loads.

The formats are those of Home Assistant 2026.10, which later versions migrate.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from homeassistant.helpers.json import json_bytes

from ..model.inventory import Entity, Inventory

type Owner = tuple[str, str]
"""The integration that provides an entity, and the entity's unique id there."""

_ENTRY = "sandbox"
_DATES = dict.fromkeys(("created_at", "modified_at"), "2020-01-01T00:00:00+00:00")


def _blank(names: str, **others: Any) -> dict[str, Any]:
    return {**dict.fromkeys(names.split()), **_DATES, **others}


_LABEL = _blank("color description icon")
_FLOOR = _blank("icon level", aliases=[])
_AREA = _blank("humidity_entity_id icon picture temperature_entity_id", aliases=[])
_DEVICE = _blank(
    """area_id composite_device_id composite_primary_config_entry config_subentry_id
    configuration_url disabled_by entry_type hw_version manufacturer model model_id
    name_by_user serial_number split_at sw_version via_device_id""",
    config_entry_id=_ENTRY,
    connections=[],
    has_composite_identifiers=False,
    labels=[],
)
_ENTITY = _blank(
    """capabilities config_entry_id config_subentry_id device_class disabled_by icon
    name object_id_base original_icon previous_unique_id suggested_object_id
    translation_key""",
    aliases=[],
    aliases_v2=[],
    categories={},
    has_entity_name=False,
    options={},
    supported_features=0,
)
#: Every device needs a config entry. This one is never set up.
_CONFIG_ENTRY = {
    "entry_id": _ENTRY,
    "domain": _ENTRY,
    "title": "",
    "source": "user",
    "version": 1,
    "data": {},
    "disabled_by": "user",
}


def write_registries(
    folder: Path, inventory: Inventory, owners: Mapping[str, Owner]
) -> None:
    """Fill a folder's `.storage`. `owners` has the entities of real integrations."""
    entities = inventory.entities.values()
    (storage := folder / ".storage").mkdir(exist_ok=True)

    def write(name: str, version: tuple[int, int], **data: Any) -> None:
        store = {"version": version[0], "minor_version": version[1], "data": data}
        path = storage / f"core.{name}"
        path.unlink(missing_ok=True)  # Overwriting would wait for the disk.
        path.write_bytes(json_bytes(store))

    labels = [_LABEL | {"label_id": k, "name": v} for k, v in inventory.labels.items()]
    floors = [_FLOOR | {"floor_id": k, "name": v} for k, v in inventory.floors.items()]
    areas = [
        _AREA | {"id": a.id, "name": a.name, "floor_id": a.floor, "labels": [*a.labels]}
        for a in inventory.areas.values()
    ]
    devices = {
        key: _DEVICE | {"id": key, "name": name, "identifiers": [[_ENTRY, key]]}
        for key, name in inventory.devices.items()
    }
    for entity in entities:
        if entity.device in devices:
            area = inventory.areas.get(entity.area or "")
            own = entity.inherited_labels - (area.labels if area else set())
            devices[entity.device] |= {"area_id": entity.area, "labels": [*own]}
            if entity.parent_device in devices:
                devices[entity.device]["parent_device_id"] = entity.parent_device
        if (main := entity.parent_device or entity.device) in devices:
            devices[main]["composite_device_id"] = entity.former_device
    write("config_entries", (1, 1), entries=[_CONFIG_ENTRY])
    write("label_registry", (1, 2), labels=labels)
    write("floor_registry", (1, 3), floors=floors)
    write("area_registry", (1, 9), areas=areas)
    write(
        "device_registry",
        (3, 4),
        devices=[each for each in devices.values() if "parent_device_id" not in each],
        child_devices=[each for each in devices.values() if "parent_device_id" in each],
        deleted_devices=[],
    )
    write(
        "entity_registry",
        (1, 23),
        entities=[
            _entity(entity, owners.get(entity.id))
            for entity in entities
            if entity.domain != "group" and entity.id != "sun.sun"
        ],
        deleted_entities=[],
        settings={"entity_id_parts": None},
    )


def _entity(entity: Entity, owner: Owner | None) -> dict[str, Any]:
    platform, unique_id = owner or (entity.integration or _ENTRY, entity.id)
    return _ENTITY | {
        "entity_id": entity.id,
        "id": entity.registry_id or entity.id,
        "platform": platform,
        "unique_id": unique_id,
        "original_name": entity.name,
        "original_device_class": entity.device_class,
        "unit_of_measurement": entity.unit,
        "area_id": entity.area,
        "device_id": entity.device,
        "labels": [*entity.labels],
        "entity_category": entity.category,
        "hidden_by": "user" if entity.hidden else None,
    }
