"""The entities of a home, gathered from its registries and its YAML."""

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from homeassistant.util import slugify

from ...model.configuration import Yaml
from ...model.inventory import Entity, Inventory
from ...model.yaml_nodes import as_mapping
from .storage_reader import StorageReader


class EntityCollector:
    """The entities found so far in a folder's registries and YAML.

    An entity that the YAML declares gets the id that Home Assistant would give it.
    """

    def __init__(self, storage: StorageReader) -> None:
        self._registries = storage.inventory()
        self._entities = dict(self._registries.entities)
        self._declared: set[str] = set()
        self._entries = storage.entities
        self._registered = {
            (key.partition(".")[0], e.get("platform"), str(e.get("unique_id"))): key
            for key, e in storage.entities.items()
        }
        self._by_registry_id = {e.get("id"): key for key, e in self._entries.items()}

    @property
    def has_registry(self) -> bool:
        """Whether the folder has an entity registry."""
        return self._registries.complete

    def declare(
        self,
        domain: str,
        integration: str,
        *,
        name: Any,
        unique_id: Any = None,
        object_id: str | None = None,
        written: Yaml | None = None,
        capabilities: Yaml | None = None,
    ) -> str:
        """Add an entity that the configuration creates, and return its id.

        Its device class and unit are taken from `written`, unless it is registered.
        """
        written = written or {}
        entity_id = self._registered.get((domain, integration, str(unique_id)))
        if entity_id is None or entity_id in self._declared:
            slug = slugify(object_id or str(name)) or "unnamed_device"
            entity_id = self._free_id(f"{domain}.{slug}")
        self._declared.add(entity_id)
        if not self.is_disabled(entity_id):
            known = self._entities.get(entity_id) or Entity(
                id=entity_id, name=str(name), integration=integration
            )
            self._entities[entity_id] = replace(
                known,
                device_class=known.device_class or written.get("device_class"),
                unit=known.unit or written.get("unit_of_measurement"),
                capabilities={**known.capabilities, **(capabilities or {})},
            )
        return entity_id

    def mention(self, entity_ids: Iterable[str]) -> None:
        """Add entities of which only the id is known."""
        for entity_id in sorted(map(str, entity_ids)):
            if entity_id not in self._entities and not self.is_disabled(entity_id):
                self._entities[entity_id] = Entity(id=entity_id, name=entity_id)

    def is_registered(self, entity_id: str) -> bool:
        """Return whether the registry has an entity."""
        return entity_id in self._entries

    def is_disabled(self, entity_id: str) -> bool:
        """Return whether the registry keeps an entity from being created."""
        return bool(self._entries.get(entity_id, {}).get("disabled_by"))

    def resolve(self, reference: str) -> str:
        """Return the entity id for a registry id. Anything else is left as it is."""
        return self._by_registry_id.get(reference, reference)

    def customize(self, core: Yaml) -> None:
        """Apply the names and device classes from a `homeassistant:` block."""
        by_domain = as_mapping(core.get("customize_domain"))
        by_glob = as_mapping(core.get("customize_glob"))
        by_id = as_mapping(core.get("customize"))
        for entity_id, entity in self._entities.items():
            globbed = (v for g, v in by_glob.items() if fnmatchcase(entity_id, str(g)))
            layers = (by_domain.get(entity.domain), *globbed, by_id.get(entity_id))
            if custom := {k: v for lay in layers for k, v in as_mapping(lay).items()}:
                self._entities[entity_id] = replace(
                    entity,
                    name=str(custom.get("friendly_name", entity.name)),
                    device_class=custom.get("device_class", entity.device_class),
                )

    def inventory(self) -> Inventory:
        """Return everything gathered so far."""
        return replace(self._registries, entities=dict(self._entities))

    def _free_id(self, wanted: str) -> str:
        entity_id, count = wanted, 1
        while entity_id in self._declared or entity_id in self._entries:
            count += 1
            entity_id = f"{wanted}_{count}"
        return entity_id
