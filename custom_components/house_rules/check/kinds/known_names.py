"""Tells whether a home has something by a name, and which name may be meant."""

import re
from collections import defaultdict
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, lru_cache

from homeassistant.util import slugify

from ...model.configuration import Configuration
from ...model.existence import Sort
from . import action_catalogue as catalogue

#: How alike a name must be to be taken for a misspelling.
ALIKE = 0.8
#: The same, where the absence of a name alone would prove nothing.
VERY_ALIKE = 0.85
#: The domains in which the API and MQTT commonly make entities that no folder shows.
SET_FROM_OUTSIDE = ("binary_sensor", "sensor")
#: The names of actions that people expect every domain to have, by what they mean.
_SYNONYMS = (
    ("turn_on", "on", "open", "open_cover", "open_valve", "start", "press"),
    ("turn_off", "off", "close", "close_cover", "close_valve", "cancel"),
    ("set_value", "set", "select_option", "set_datetime", "set_option"),
    ("toggle",),
)


@dataclass(frozen=True, slots=True)
class Absence:
    """What is known of a name that the home does not have."""

    #: False if it may exist where this cannot be seen.
    is_sure: bool
    is_disabled: bool = False
    meant: str | None = None


class KnownNames:
    """The names of a home's entities, actions, devices, areas, floors and labels."""

    def __init__(self, home: Configuration) -> None:
        self._inventory, self._existence = home.inventory, home.existence
        self._is_live = home.is_live
        self._refused = {each.refused.key for each in home.unloaded if each.refused}

    def absence(self, asked: tuple[Sort, str]) -> Absence | None:
        """Return what is known of a name, unless it exists or nothing can be told."""
        sort, name = asked
        if name in self._refused:  # That has a finding of its own.
            return None
        if sort == "entity":
            return self._of_entity(name)
        if sort == "action":
            return self._of_action(name)
        names = self._others[sort]
        if name in names or not self._existence.lists(sort, name):
            return None
        by_name = (key for key, text in names.items() if slugify(text) == slugify(name))
        near = None if sort == "device" else _nearest(name, frozenset(names), ALIKE)
        return Absence(is_sure=True, meant=next(by_name, near))

    def _of_entity(self, name: str) -> Absence | None:
        existence, (domain, dot, _) = self._existence, name.partition(".")
        if name in existence.disabled or name in self._disabled_ids:
            return Absence(is_sure=True, is_disabled=True)
        if not dot:
            is_absent = self._inventory.complete and name not in self._registry_ids
            return Absence(is_sure=True) if is_absent else None
        if name in (known := self._entities.get(domain, frozenset())):
            return None
        is_listed = existence.lists("entity", name)
        if is_listed and domain in SET_FROM_OUTSIDE and not self._is_live:
            is_listed = bool(_nearest(name, known, VERY_ALIKE))
        if is_listed or name in existence.deleted:
            alone = [*known] if len(known) == 1 and domain == "scene" else [None]
            return Absence(is_sure=True, meant=_nearest(name, known, ALIKE) or alone[0])
        if "entity" not in existence.listed and domain not in existence.declared:
            return None
        meant = _nearest(name, known, VERY_ALIKE)
        is_likely = meant or domain == "script" or "entity" in existence.listed
        return Absence(is_sure=False, meant=meant) if is_likely else None

    def _of_action(self, action: str) -> Absence | None:
        existence, (domain, _, name) = self._existence, action.partition(".")
        own = frozenset(f"{domain}.{each}" for each in catalogue.names_in(domain))
        if action in existence.actions or (action in own and not self._is_live):
            return None
        if self._is_live or domain == "script":
            known = frozenset(
                a for a in existence.actions if a.startswith(f"{domain}.")
            )
            is_sure = existence.lists("action" if self._is_live else "entity", action)
            if not is_sure and domain not in existence.declared:
                return None
            meant = _synonym(action, known) or _nearest(action, known, ALIKE)
            # A script's action has the name in the YAML, whatever the registry says.
            is_misspelt = bool(_nearest(action, known, VERY_ALIKE))
            return Absence(is_sure=is_sure or is_misspelt, meant=meant)
        # A custom integration may have any other domain, or add an action to these.
        if domain not in catalogue.DOMAINS or domain in catalogue.OPEN_DOMAINS:
            return None
        if domain == "scene" or action in self._inventory.entities:
            return Absence(is_sure=True, meant=_nearest(action, own, VERY_ALIKE))
        meant = _synonym(action, own) or _nearest(action, own, VERY_ALIKE)
        is_common = any(name in group for group in _SYNONYMS)
        return Absence(is_sure=True, meant=meant) if meant or is_common else None

    @cached_property
    def _entities(self) -> dict[str, frozenset[str]]:
        """By domain. Without a registry, those that are only mentioned do not count."""
        found = defaultdict(set)
        for entity in self._inventory.entities.values():
            if self._inventory.complete or entity.integration:
                found[entity.domain].add(entity.id)
        return {domain: frozenset(ids) for domain, ids in found.items()}

    @cached_property
    def _registry_ids(self) -> set[str | None]:
        return {entity.registry_id for entity in self._inventory.entities.values()}

    @cached_property
    def _disabled_ids(self) -> set[str]:
        return {*self._existence.disabled.values()}

    @cached_property
    def _others(self) -> dict[Sort, dict[str, str]]:
        inventory = self._inventory
        former = {
            d: d for entity in inventory.entities.values() for d in entity.devices
        }
        return {
            "device": former | dict(inventory.devices),
            "area": {key: area.name for key, area in inventory.areas.items()},
            "floor": dict(inventory.floors),
            "label": dict(inventory.labels),
        }


def _synonym(action: str, known: frozenset[str]) -> str | None:
    domain, _, name = action.partition(".")
    alike = (f"{domain}.{each}" for g in _SYNONYMS if name in g for each in g)
    # To open a lock is more than to turn it on.
    return next((a for a in alike if a in known and domain != "lock"), None)


@lru_cache(maxsize=1024)
def _nearest(name: str, known: frozenset[str], cutoff: float) -> str | None:
    """Return the name that another is a misspelling of, or was renamed to.

    One that differs in a number is another thing, unless it only gained a suffix.
    """
    prefix = name[: name.find(".") + 1]
    own = name.removeprefix(prefix)
    others = [each.removeprefix(prefix) for each in known]
    for match in get_close_matches(own, others, 3, cutoff):
        numbers = [re.findall(r"\d+", text) for text in (own, match)]
        if numbers[0] == numbers[1] or not all(numbers):
            return prefix + match
    return None
