"""Presents a configuration to the analyser as `HomeFacts`."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from functools import cache, cached_property

from ...analysis.home_protocol import SUN
from ...analysis.iteration import reachable
from ...analysis.memo import NO_MEMO, Memo
from ...analysis.rules import Domain, element_of, reading
from ...logic import build
from ...logic.formula import Clock, Const, Field, Formula, Value
from ...model.configuration import Configuration, can_set_limit
from ...model.domain_states import domain_of
from ...model.inventory import Entity
from .group_states import group_state
from .redefinitions import Contents, Redefinitions
from .sun_times import sun_times

#: The integrations whose entities are worked out from the clock or from other entities.
_COMPUTING = ("bayesian", "schedule", "template", "threshold", "tod")


class AnalysisHome:
    """The facts that analysis needs about a home: names, ranges, groups and sets.

    It implements `analysis.home_protocol.HomeFacts` for a `Configuration`.
    """

    def __init__(self, configuration: Configuration, memo: Memo = NO_MEMO) -> None:
        self.configuration, self._memo = configuration, memo
        #: What `present` has been asked about, with its answers.
        self.values_used: dict[str, str | None] = {}
        self._inventory = configuration.inventory
        self._members = cache(self._inventory.members)
        self._derived = cache(self._derive)
        self._domain = cache(self._find_domain)

    def entity(self, entity_id: str) -> Entity:
        """Return an entity, whether or not the inventory lists it.

        It has no `options` if those change at run time.
        """
        entity = self._listed(entity_id)
        if entity.domain != "input_select":
            return entity
        options = tuple(map(str, entity.capabilities.get("options") or ()))
        if all(new == options for new in self.redefinitions(entity_id)):
            return entity
        return replace(entity, capabilities={**entity.capabilities, "options": None})

    def redefinitions(self, entity_id: str) -> tuple[Contents, ...]:
        """Return the options or members that the home's actions give an entity."""
        return self._redefinitions.of(entity_id)

    def name(self, element_id: str) -> str:
        """Return what the user calls an entity or area."""
        domain, _, place = element_id.partition(".(")
        if place:
            return f"each {domain.replace('_', ' ')} of the {place.removesuffix(')')}"
        return self._inventory.name(element_id)

    def domain(self, reading: Formula) -> Domain:
        """Return the values of an entity's state, or of the sunrise or sunset."""
        if isinstance(reading, Field):
            return self._domain(element_of(reading))
        assert isinstance(reading, Clock)
        return sun_times(self.configuration.site)[reading.unit]

    def derived(self, entity_id: str) -> Formula | None:
        """Return the formula for the state of the sun or a group; None for others."""
        return self._derived(entity_id)

    def present(self, entity_id: str) -> str | None:
        """Return the state of a helper that can set a limit, if that is known."""
        state = self.configuration.present.get(entity_id)
        if can_set_limit(entity_id):
            self.values_used[entity_id] = state
        return state

    def device_class(self, entity_id: str) -> str | None:
        """Return an entity's device class, if that is known."""
        return self._listed(entity_id).device_class

    def is_computed(self, entity_id: str) -> bool:
        """Return whether an entity follows the clock or others, in an unknown way."""
        return self._listed(entity_id).integration in _COMPUTING

    def other_zones(self) -> tuple[str, ...]:
        """Return the names of the zones other than home."""
        return self._other_zones

    def members(self, over: Hashable) -> Collection[str]:
        """Return the ids of the members of a policy's set."""
        return self._members(over)

    def registered(self, element_id: str, name: str) -> Value:
        """Return one of an element's `fields.REGISTRY_FIELDS`."""
        element = self._inventory.element(element_id)
        return element.fields.get(name) if element else None

    def expand(self, entity_id: str) -> list[str]:
        """Return an entity and, if it is a group, everything inside it."""
        found = {entity_id: None}
        pending = [entity_id]
        while pending:
            members = self.configuration.groups.get(pending.pop(0), ())
            pending += [member for member in members if member not in found]
            found |= dict.fromkeys(members)
        return [*found]

    @cached_property
    def _redefinitions(self) -> Redefinitions:
        return Redefinitions(self.configuration, self._memo)

    @cached_property
    def _other_zones(self) -> tuple[str, ...]:
        entities = self._inventory.entities.values()
        zones = (e for e in entities if e.domain == "zone" and e.id != "zone.home")
        return tuple(zone.name for zone in zones)

    def _listed(self, entity_id: str) -> Entity:
        listed = self._inventory.entities.get(entity_id)
        return listed or Entity(id=entity_id, name=entity_id)

    def _find_domain(self, entity_id: str) -> Domain:
        domain = domain_of(entity := self._listed(entity_id))
        if entity.domain != "input_select":
            return domain
        lists = (domain.states, *self.redefinitions(entity_id))
        options = dict.fromkeys(option for each in lists for option in each or ())
        return Domain(states=tuple(options) if all(lists) else None)

    def _derive(self, entity_id: str) -> Formula | None:
        if entity_id == SUN:
            risen = build.compare(">=", Clock("time"), Clock("sunrise"))
            not_set = build.compare("<", Clock("time"), Clock("sunset"))
            up = build.all_of([risen, not_set])
            return build.if_else(up, Const("above_horizon"), Const("below_horizon"))
        groups = self.configuration.groups
        members = groups.get(entity_id, ())
        inside = reachable(members, lambda member: groups.get(member, ()))
        if not members or entity_id in inside:
            return None
        if entity_id.startswith("group.") and self.redefinitions(entity_id):
            return None
        needs_all = entity_id in self.configuration.unanimous_groups
        return group_state(
            entity_id,
            {member: self._derived(member) or reading(member) for member in members},
            build.all_of if needs_all else build.any_of,
            [e for e in self.expand(entity_id) if not e.startswith("group.")],
        )
