"""Cuts a home down to what some automations can touch, so that it starts quickly."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from ..analysis.iteration import reachable
from ..compiler.automation_syntax import section
from ..model.configuration import Configuration
from ..model.inventory import Entity
from ..model.yaml_nodes import leaves

#: In a template, `states.light` reads every light, and `states.light.hall` just one.
_WORD = re.compile(r"(?:\bstates\.)?([\w-]+(?:\.\w*)?)|(?<=['\"])([\w ]+)(?=['\"])")
_OF_DOMAIN = re.compile(r"\bstates\.(\w+)\b(?!\.)")
_PROSE = frozenset({"alias", "description", "note"})
_TIMED = frozenset({"time", "time_pattern", "sun", "sun.sunrise", "sun.sunset"})


class ReferenceIndex:
    """An index of the entities that each automation, script, scene and group names.

    It goes by the words in the YAML alone, so it is independent of the analyser.
    """

    def __init__(self, home: Configuration) -> None:
        self.home = home
        self._automations = {each.entity_id: each for each in home.automations}
        self._bodies: dict[str, Any] = {
            **{key: each.config for key, each in self._automations.items()},
            **home.scripts,
            **{key: [*states] for key, states in home.scenes.items()},
            **{key: [*members] for key, members in home.groups.items()},
        }
        self._named: dict[str, list[str]] = defaultdict(list)
        for entity in home.inventory.entities.values():
            for name in self._names(entity):
                self._named[name].append(entity.id)
        self._references = cache(lambda key: self._selected(self._bodies.get(key)))
        self._triggers = cache(self._watched_by)

    def excerpt(self, keys: Collection[str], also: Iterable[str] = ()) -> Configuration:
        """Return a home with only some automations and entities, and what they name."""
        home = self.home
        chosen = (each.entity_id for each in home.automations if each.key in keys)
        kept = self._reach([*chosen, *also])

        def some[T](everything: Iterable[tuple[str, T]]) -> dict[str, T]:
            return {key: item for key, item in everything if key in kept}

        entities = some(home.inventory.entities.items())
        used = {device for entity in entities.values() for device in entity.devices}
        devices = {k: v for k, v in home.inventory.devices.items() if k in used}
        return replace(
            home.with_routines(kept),
            inventory=replace(home.inventory, entities=entities, devices=devices),
            scenes=some(home.scenes.items()),
            groups=some(home.groups.items()),
        )

    def listeners(self, subjects: Collection[str]) -> set[str]:
        """Return the enabled automations whose triggers name any of `subjects`."""
        return {
            each.key
            for each in self.home.automations
            if each.enabled and not self._triggers(each.entity_id).isdisjoint(subjects)
        }

    def schedules(self, entity_ids: Collection[str]) -> set[str]:
        """Return the time-triggered automations that name any of some entities."""
        timed = self.listeners(_TIMED)
        return {
            each.key
            for each in self.home.automations
            if each.key in timed
            and not self._reach([each.entity_id]).isdisjoint(entity_ids)
        }

    def _watched_by(self, entity_id: str) -> set[str]:
        triggers = section(self._automations[entity_id].config, "trigger")
        found = {*_words(triggers), *self._selected(triggers)}
        return found | self._reach(found & self.home.groups.keys())

    def _reach(self, entity_ids: Iterable[str]) -> set[str]:
        return {*reachable(entity_ids, self._references)}

    def _selected(self, tree: Any) -> set[str]:
        """Return the entities that some YAML may refer to."""
        words = {*_words(tree)}
        # If a template completes an id, every id with that prefix counts.
        starts = {w for w in words if "." in w and w.endswith((".", "_"))}
        if "entity_id: all" in words:
            starts |= {f"{w.partition('.')[0]}." for w in words if "." in w}
        found = {entity_id for w in words for entity_id in self._named.get(w, ())}
        if prefixes := tuple(starts):
            found |= {e for e in self.home.inventory.entities if e.startswith(prefixes)}
        return found

    def _names(self, entity: Entity) -> Iterator[str]:
        inventory = self.home.inventory
        labels = entity.labels | entity.inherited_labels
        names = (
            *(entity.id, entity.registry_id, *entity.devices, *labels),
            *(entity.area, entity.area and inventory.name(entity.area)),
            *(entity.floor, inventory.floors.get(entity.floor or "")),
            *map(inventory.labels.get, labels),
        )
        return iter({name.lower() for name in names if name})


def _words(tree: Any) -> Iterator[str]:
    for path, leaf in leaves(tree):
        if isinstance(leaf, str) and not (path and path[-1] in _PROSE):
            yield str(leaf)
            text = leaf.lower()
            yield from (dotted or quoted for dotted, quoted in _WORD.findall(text))
            yield from (f"{domain}." for domain in _OF_DOMAIN.findall(text))
            if text == "all" and "entity_id" in path:
                yield "entity_id: all"
