"""Resolves an action's `target` to entity ids."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from homeassistant.core import valid_entity_id

from ...model.configuration import Yaml
from ...model.yaml_values import EXCLUDE, TARGET_KEYS, as_list, split_ids
from ..effects.analysis_home import AnalysisHome

#: The groups that a target expands. Any other passes commands on to its members.
_EXPANDED = ("group.", "lock.")


@dataclass(slots=True)
class Selection:
    """The entities that a target selects, and the parts of it that are not known."""

    entities: list[str] = field(default_factory=list)
    #: The parts whose entities are not known, such as "area kitchen".
    unknown: list[str] = field(default_factory=list)
    #: Whether it is `all`, and so means no entity in particular.
    everything: bool = False
    #: The same for its `exclude`. They may remove any of `entities`.
    unknown_excluded: list[str] = field(default_factory=list)


class TargetResolver:
    """A resolver of targets to entities, as in Home Assistant's `helpers.target`."""

    def __init__(self, home: AnalysisHome) -> None:
        self._home = home
        self._inventory = home.configuration.inventory

    @cached_property
    def _index(self) -> dict[tuple[str, str | None], list[str]]:
        index = defaultdict(list)
        for entity in self._inventory.entities.values():
            keys = {("domain", entity.domain), ("registry_id", entity.registry_id)}
            if not entity.hidden:
                keys |= {("label_id", label) for label in entity.labels}
            if not entity.hidden and entity.category is None:
                keys |= {("label_id", label) for label in entity.inherited_labels}
                keys |= {("device_id", device) for device in entity.devices}
                keys |= {("area_id", entity.area), ("floor_id", entity.floor)}
            # An `exclude` also reaches what is hidden, or only for configuration.
            labels = entity.labels | entity.inherited_labels
            keys |= {("any label_id", label) for label in labels}
            keys |= {("any device_id", device) for device in entity.devices}
            keys |= {("any area_id", entity.area), ("any floor_id", entity.floor)}
            for key in keys:
                index[key].append(entity.id)
        return index

    def select(self, domain: str, target: Yaml) -> Selection:
        """Return the entities of a target, for an action of a domain."""
        selected, exclude = self._resolve(domain, target), target.get(EXCLUDE)
        if not isinstance(exclude, Mapping) or not any(exclude.values()):
            return selected
        excluded = self._resolve("homeassistant", exclude, "any ")
        names = [] if selected.everything else _names(target.get("entity_id"))
        named = self._resolve(domain, {"entity_id": names}).entities
        reached = [e for e in selected.entities if e not in named]
        dropped = {*excluded.entities}
        dropped.update(
            self._expanded(_names(exclude.get("entity_id")), groups_too=True)
        )
        but = " and ".join(sorted({*excluded.entities, *excluded.unknown}))
        kept = [e for e in (*self._expanded(named), *reached) if e not in dropped]
        left = [u for u in selected.unknown if u not in excluded.unknown]
        unknown = [f"{u} without {but}" for u in left]
        return Selection(kept, unknown, selected.everything, excluded.unknown)

    def _expanded(
        self, entity_ids: Iterable[str], *, groups_too: bool = False
    ) -> list[str]:
        """Return some entities with the members of groups in place of the groups."""
        groups = self._home.configuration.groups
        found = [*dict.fromkeys(entity_ids)]
        expanded = set()
        for entity_id in found:  # It grows as members are added.
            if entity_id.startswith(_EXPANDED) and entity_id in groups:
                expanded.add(entity_id)
                found += [m for m in groups[entity_id] if m not in found]
        return [e for e in found if groups_too or e not in expanded]

    def _resolve(self, domain: str, target: Yaml, reach: str = "") -> Selection:
        selected = Selection()
        for name in _names(target.get("entity_id")):
            self._by_name(domain, name.lower(), selected)
        for key in TARGET_KEYS[1:]:
            for name in map(str, as_list(target.get(key))):
                selected.entities += [
                    entity_id
                    for entity_id in self._index.get((reach + key, name), ())
                    if domain in ("homeassistant", entity_id.partition(".")[0])
                ]
                if not self._inventory.complete and name != "none":
                    selected.unknown.append(f"{key.removesuffix('_id')} {name}")
        return selected

    def _by_name(self, domain: str, name: str, selected: Selection) -> None:
        if name == "all":
            selected.everything = True
            selected.entities += self._index.get(("domain", domain), ())
        elif name.startswith("group.") and name not in self._home.configuration.groups:
            selected.unknown.append(name.replace(".", " "))
        elif valid_entity_id(name):
            selected.entities.append(name)
        elif found := self._index.get(("registry_id", name)):
            selected.entities += found
        elif name != "none":
            selected.unknown.append(f"entity {name}")


def _names(raw: Any) -> list[str]:
    return [name for item in as_list(raw) for name in split_ids(item) if name]


def placeholder_id(domain: str, unknown: str) -> str:
    """Return a made-up id for unknown entities, the same for equal targets."""
    return f"{domain}.({unknown.replace(':', ' ')})"
