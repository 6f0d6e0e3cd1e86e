"""Reads what Home Assistant keeps in `.storage`: registries, helpers and states."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from ...compiler.policies.policy_names import policy_behind
from ...logic.policy import Location
from ...model.configuration import LoadFailure
from ...model.inventory import Area, Entity, Inventory
from ...model.yaml_nodes import as_mapping
from ...model.yaml_values import as_list

type Record = dict[str, Any]


class StorageReader:
    """A reader of one folder's `.storage` files. A file that is absent is empty."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / ".storage"
        self._stores: dict[str, Any] = {}
        self.unreadable: list[LoadFailure] = []

    def data(self, store: str) -> Any:
        """Return what a store holds, or None."""
        if store not in self._stores:
            self._stores[store] = None
            path = self._folder / store
            try:
                self._stores[store] = json.loads(path.read_bytes())["data"]
            except FileNotFoundError, NotADirectoryError:
                pass
            except OSError, ValueError, LookupError, TypeError:
                cause = f"'.storage/{store}' cannot be read"
                self.unreadable.append(LoadFailure(cause, Location(str(path), 1)))
        return self._stores[store]

    def records(self, store: str, key: str, id_key: str = "id") -> dict[str, Record]:
        """Return a list that a store holds, by id."""
        records = map(as_mapping, as_list(as_mapping(self.data(store)).get(key)))
        return {record[id_key]: record for record in records if id_key in record}

    def config_entries(self, domain: str) -> dict[str, Record]:
        """Return an integration's config entries, by id."""
        entries = self.records("core.config_entries", "entries", "entry_id")
        return {key: e for key, e in entries.items() if e.get("domain") == domain}

    @cached_property
    def entities(self) -> dict[str, Record]:
        """The entity registry, disabled entities included."""
        return self.records("core.entity_registry", "entities", "entity_id")

    @cached_property
    def last_states(self) -> dict[str, Record]:
        """The states that Home Assistant would restore, by entity id."""
        saved = map(as_mapping, as_list(self.data("core.restore_state")))
        states = (as_mapping(item.get("state")) for item in saved)
        return {state["entity_id"]: state for state in states if "entity_id" in state}

    def inventory(self) -> Inventory:
        """Return what the registries list."""
        areas = {
            area_id: Area(
                id=area_id,
                name=area.get("name") or area_id,
                floor=area.get("floor_id"),
                labels=_labels(area),
            )
            for area_id, area in self.records("core.area_registry", "areas").items()
        }
        devices = self._devices()
        floors = self.records("core.floor_registry", "floors", "floor_id")
        labels = self.records("core.label_registry", "labels", "label_id")
        return Inventory(
            entities={
                entity_id: _entity(entry, devices, areas)
                for entity_id, entry in self.entities.items()
                if not entry.get("disabled_by")
            },
            areas=areas,
            floors=_names(floors),
            labels=_names(labels),
            devices=_names(devices),
            complete=self.data("core.entity_registry") is not None,
        )

    def _devices(self) -> dict[str, Record]:
        devices = self.records("core.device_registry", "devices")
        children = self.records("core.device_registry", "child_devices")
        for device_id, child in children.items():
            parent = devices.get(child.get("parent_device_id", ""), {})
            area = child.get("area_id") or parent.get("area_id")
            devices[device_id] = child | {"area_id": area}
        return devices


def _entity(
    entry: Record, devices: dict[str, Record], areas: dict[str, Area]
) -> Entity:
    device = devices.get(entry.get("device_id", ""), {})
    parent = devices.get(device.get("parent_device_id") or "", {})
    area_id = entry.get("area_id") or device.get("area_id")
    area = areas.get(area_id or "")
    parts = (
        _name(device) if entry.get("has_entity_name") else None,
        entry.get("original_name"),
    )
    from_id = entry["entity_id"].partition(".")[2].replace("_", " ")
    return Entity(
        id=entry["entity_id"],
        name=entry.get("name") or " ".join(filter(None, parts)) or from_id,
        device_class=entry.get("device_class") or entry.get("original_device_class"),
        unit=entry.get("unit_of_measurement"),
        integration=entry.get("platform"),
        area=area_id,
        floor=area.floor if area else None,
        device=entry.get("device_id"),
        parent_device=parent.get("id"),
        former_device=(parent or device).get("composite_device_id"),
        labels=_labels(entry),
        inherited_labels=_labels(device).union(
            _labels(parent), area.labels if area else ()
        ),
        registry_id=entry.get("id"),
        policy=policy_behind(entry.get("platform"), entry.get("unique_id")),
        category=entry.get("entity_category"),
        hidden=bool(entry.get("hidden_by")),
        capabilities=as_mapping(entry.get("capabilities")),
    )


def _labels(record: Record) -> frozenset[str]:
    return frozenset(as_list(record.get("labels")))


def _name(record: Record) -> str | None:
    return record.get("name_by_user") or record.get("name")


def _names(records: dict[str, Record]) -> dict[str, str]:
    return {key: _name(record) or key for key, record in records.items()}
