"""The entities that an action's target stands for."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from homeassistant.core import valid_entity_id

from ..configuration import Yaml
from ..house import House
from ..translate.raw import as_list, split_ids

TARGET_KEYS = ("entity_id", "device_id", "area_id", "floor_id", "label_id")


@dataclass(slots=True)
class Selected:
    """What a target selects."""

    entities: list[str] = field(default_factory=list)
    #: What selects entities that are not known, such as "area kitchen".
    unknown: list[str] = field(default_factory=list)
    #: Whether it is `all`, and so means no entity in particular.
    everything: bool = False


class Targets:
    """Selects as Home Assistant's `helpers.target` does."""

    def __init__(self, house: House) -> None:
        self._house = house
        self._inventory = house.configuration.inventory

    @cached_property
    def _index(self) -> dict[tuple[str, str | None], list[str]]:
        index = defaultdict(list)
        for entity in self._inventory.entities.values():
            keys = {("domain", entity.domain), ("registry_id", entity.registry_id)}
            if not entity.hidden:
                keys |= {("label_id", label) for label in entity.labels}
            if not entity.hidden and entity.category is None:
                keys |= {("label_id", label) for label in entity.inherited_labels}
                keys |= {("device_id", entity.device), ("area_id", entity.area)}
                keys |= {("floor_id", entity.floor)}
            for key in keys:
                index[key].append(entity.id)
        return index

    def select(self, domain: str, target: Yaml) -> Selected:
        """Return the entities of a target, for an action of a domain."""
        selected = Selected()
        for name in _names(target.get("entity_id")):
            self._by_name(domain, name.lower(), selected)
        for key in TARGET_KEYS[1:]:
            for name in map(str, as_list(target.get(key))):
                selected.entities += [
                    entity_id
                    for entity_id in self._index.get((key, name), ())
                    if domain in ("homeassistant", entity_id.partition(".")[0])
                ]
                if not self._inventory.complete and name != "none":
                    selected.unknown.append(f"{key.removesuffix('_id')} {name}")
        return selected

    def _by_name(self, domain: str, name: str, selected: Selected) -> None:
        if name == "all":
            selected.everything = True
            selected.entities += self._index.get(("domain", domain), ())
        elif name.startswith("group.") and name not in self._house.configuration.groups:
            selected.unknown.append(name.replace(".", " "))
        elif valid_entity_id(name):
            selected.entities.append(name)
        elif found := self._index.get(("registry_id", name)):
            selected.entities += found
        elif name != "none":
            selected.unknown.append(f"entity {name}")


def _names(raw: Any) -> list[str]:
    return [name for item in as_list(raw) for name in split_ids(item) if name]


def stand_in(domain: str, unknown: str) -> str:
    """Return an id for entities that are not known, so that equal targets meet."""
    return f"{domain}.({unknown.replace(':', ' ')})"
