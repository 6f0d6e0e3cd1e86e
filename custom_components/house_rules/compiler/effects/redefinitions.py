"""Finds the helpers and groups that a home's own actions define anew at run time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

from homeassistant.core import valid_entity_id

from ...analysis.iteration import group_by
from ...analysis.memo import NO_MEMO, Memo
from ...model.configuration import Configuration, Yaml
from ...model.inventory import Inventory
from ...model.yaml_nodes import as_mapping, mappings
from ...model.yaml_values import TARGET_KEYS, as_list, is_template, split_ids

type Contents = tuple[str, ...] | None
"""All the options or members that are given; None if some are computed."""

#: For each action that redefines an entity, the keys of what it puts in it.
_ACTIONS = {
    "input_select.set_options": ("options",),
    "group.set": ("entities", "add_entities", "remove_entities", "all"),
}
_ACTION_KEYS = ("action", "service", "service_template")


class Redefinitions:
    """The options that `input_select` entities gain, and the groups that are edited."""

    def __init__(self, configuration: Configuration, memo: Memo) -> None:
        found = _within([*configuration.scenes.values()])
        for tree in configuration.routines:
            found += memo.once((_within, tree), partial(_within, tree))
        #: By entity id, or by domain where any entity of it may be meant.
        self._found = group_by(found, itemgetter(0))

    def of(self, entity_id: str) -> tuple[Contents, ...]:
        """Return the contents that each redefinition of an entity gives it."""
        keys = (entity_id, entity_id.partition(".")[0])
        return tuple(_plain(raw) for key in keys for _, raw in self._found.get(key, ()))


def with_gained_options(configuration: Configuration) -> Inventory:
    """Return the inventory, with every option that each `input_select` may be given.

    One whose options may be computed has none listed.
    """
    inventory = configuration.inventory
    redefinitions, entities = Redefinitions(configuration, NO_MEMO), {}
    for entity in inventory.entities.values():
        if entity.domain == "input_select" and (gained := redefinitions.of(entity.id)):
            lists = (entity.capabilities.get("options"), *gained)
            options = dict.fromkeys(option for each in lists for option in each or ())
            listed = {"options": [*options] if all(lists) else []}
            entities[entity.id] = replace(
                entity, capabilities={**entity.capabilities, **listed}
            )
    return replace(inventory, entities={**inventory.entities, **entities})


def _within(tree: Any) -> list[tuple[str, Any]]:
    """Return what some YAML redefines, each with its new contents as written."""
    return [
        each
        for node in mappings(tree)
        for each in (*_by_action(node), *_by_scene(node))
    ]


def _by_action(step: Yaml) -> Iterator[tuple[str, Any]]:
    name = next((step[key] for key in _ACTION_KEYS if key in step), None)
    for action, keys in _ACTIONS.items():
        if not isinstance(name, str) or action not in name.lower():
            continue
        domain = action.partition(".")[0]
        parts = [step, *(step.get(k) for k in ("data", "data_template", "target"))]
        data = {key: v for part in parts for key, v in as_mapping(part).items()}
        is_computed = any(map(is_template, parts))
        if is_computed or any(key in data for key in keys):
            contents = None if is_computed else data.get(keys[0])
            yield from ((target, contents) for target in _targets(domain, data))


def _targets(domain: str, data: Yaml) -> list[str]:
    named = split_ids(data.get("entity_id"))
    named += [f"{domain}.{name}" for name in as_list(data.get("object_id"))]
    named = [name.lower() for name in named]
    is_indirect = any(key in data for key in TARGET_KEYS if key != "entity_id")
    is_plain = named and all(map(valid_entity_id, named)) and not is_indirect
    return named if is_plain else [domain]


def _by_scene(states: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the options that a scene restores along with a state."""
    for key, wanted in states.items():
        is_select = isinstance(key, str) and key.startswith("input_select.")
        if is_select and isinstance(wanted, Mapping) and "options" in wanted:
            yield key, wanted["options"]


def _plain(raw: Any) -> Contents:
    items = as_list(raw)
    return (
        tuple(map(str, items)) if items and not any(map(is_template, items)) else None
    )
