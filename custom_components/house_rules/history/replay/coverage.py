"""Finds what the policies read that a history does not have."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache

import numpy as np
from homeassistant.const import ATTR_UNIT_OF_MEASUREMENT

from ...logic import fields
from ...logic.formula import Clock, Field, Opaque, walk
from ...logic.policy import Policy
from ...model.configuration import Configuration
from ..sources.row_columns import RowColumns
from ..sources.rows import Wanted

_MOST_NAMED = 5
_PLACES = (fields.AREA, fields.FLOOR, fields.DEVICE)
_SUN = (Clock("sunrise"), Clock("sunset"))


class HistoryCoverage:
    """A record of which entities and attributes that policies read are in a history."""

    def __init__(
        self, configuration: Configuration, policies: Collection[Policy]
    ) -> None:
        self._configuration = configuration
        self.members = cache(configuration.inventory.members)
        areas = configuration.inventory.areas
        self._entities = {
            policy.id: policy.elements(self.members).difference(areas)
            for policy in policies
        }
        attributes = {name for policy in policies for name in _attributes_of(policy)}
        self.wanted = Wanted(
            entities=sorted(set[str]().union(*self._entities.values())),
            attributes={ATTR_UNIT_OF_MEASUREMENT, *attributes},
        )
        self._ids = np.array(self.wanted.entities, object)
        self._is_unseen = np.ones(len(self._ids), bool)
        #: By attribute, the policies that read it of no entity which has had it yet.
        self._lacking = {
            name: {policy.id for policy in policies if name in _attributes_of(policy)}
            for name in attributes
        }

    def note(self, rows: RowColumns) -> RowColumns:
        """Record which entities and attributes some rows have, and return the rows."""
        self._is_unseen[rows.entities] = False
        for name, policy_ids in self._lacking.items():
            if policy_ids:
                has = np.array([name in (each or ()) for each in rows.attributes], bool)
                has |= ~np.isnan(rows.extra_column(fields.ATTRIBUTE + name))
                owners = {*self._ids[np.unique(rows.entities[has])]}
                policy_ids -= {p for p in policy_ids if owners & self._entities[p]}
        return rows

    def missing_fields(self, policy: Policy) -> list[str]:
        """Return the fields that a policy reads, and that no entity had."""
        missing = [
            fields.ATTRIBUTE + name
            for name in _attributes_of(policy)
            if policy.id in self._lacking[name]
        ]
        if not self._configuration.inventory.complete:
            missing += [name for name in _fields_of(policy) if name in _PLACES]
        return missing

    def gaps(self, policy: Policy, caveats: Mapping[str, str]) -> Iterator[str]:
        """Yield a sentence for each thing that a policy needs and the history lacks."""
        for over in policy.sets:
            if not (self.members(over) or getattr(over, "optional", False)):
                yield f"Nothing matches the set '{over}'"
        by_caveat: dict[str, list[str]] = {}
        unseen = {*self._ids[self._is_unseen]}
        for entity_id in sorted(self._entities[policy.id]):
            absence = "The history has nothing of {}" * (entity_id in unseen)
            if caveat := caveats.get(entity_id, absence):
                by_caveat.setdefault(caveat, []).append(entity_id)
        for caveat, entity_ids in by_caveat.items():
            yield caveat.format(first_few(entity_ids))
        for name in self.missing_fields(policy):
            if name in _PLACES:
                yield f"Without the registries in .storage, every {name} is unknown"
            else:
                yield (
                    "The history does not have the attribute "
                    f"'{name.removeprefix(fields.ATTRIBUTE)}': the recorder leaves "
                    "some out, and a CSV nearly all"
                )
        if fields.LAST_REPORTED in _fields_of(policy):
            yield (
                "A history has at most the last report before each change, so "
                "last_reported can miss a silence, or show one that there was not"
            )
        nodes = list(walk(*policy.formulas))
        for node in nodes:
            if isinstance(node, Opaque):
                yield f"Only live watching can evaluate {node.source}"
        if self._configuration.site.latitude is None and any(c in nodes for c in _SUN):
            yield "The configuration has no position, so the sun's times are unknown"


def _fields_of(policy: Policy) -> list[str]:
    nodes = walk(*policy.formulas)
    return list(dict.fromkeys(node.name for node in nodes if isinstance(node, Field)))


def _attributes_of(policy: Policy) -> list[str]:
    names = (name for name in _fields_of(policy) if name.startswith(fields.ATTRIBUTE))
    return [name.removeprefix(fields.ATTRIBUTE) for name in names]


def first_few(names: list[str]) -> str:
    """Return the first few of some names, and a count of the rest."""
    more = f" and {n:,} more" if (n := len(names) - _MOST_NAMED) > 0 else ""
    return ", ".join(names[:_MOST_NAMED]) + more
