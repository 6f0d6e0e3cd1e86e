"""Presents a configuration to the analyser as `HomeFacts`."""

from collections.abc import Collection, Hashable
from functools import cache

from ...analysis.home_protocol import SUN
from ...analysis.rules import Domain, element_of, reading
from ...logic import build
from ...logic.formula import Clock, Const, Field, Formula, Value
from ...model.configuration import Configuration, can_set_limit
from ...model.domain_states import domain_of
from ...model.inventory import Entity

HOUR = 3600

#: The earliest and latest that the sun rises and sets, away from the poles.
_SUN_TIMES = {
    Clock("sunrise"): Domain(minimum=3 * HOUR, maximum=10 * HOUR),
    Clock("sunset"): Domain(minimum=15 * HOUR, maximum=23.5 * HOUR),
}
_POLAR_SUN_TIMES = {
    Clock("sunrise"): Domain(minimum=0, maximum=13 * HOUR),
    Clock("sunset"): Domain(minimum=11 * HOUR, maximum=24 * HOUR - 1),
}

#: For each domain of members, a group's state if any of them has it, and if none has.
_GROUP_STATES = {
    **dict.fromkeys(
        ("binary_sensor", "fan", "input_boolean", "light", "switch"), ("on", "off")
    ),
    **dict.fromkeys(("device_tracker", "person"), ("home", "not_home")),
    "cover": ("open", "closed"),
    "lock": ("unlocked", "locked"),
}


class AnalysisHome:
    """The facts that analysis needs about a home: names, ranges, groups and sets.

    It implements `analysis.home_protocol.HomeFacts` for a `Configuration`.
    """

    def __init__(self, configuration: Configuration) -> None:
        self.configuration = configuration
        #: What `present` has been asked about, with its answers.
        self.values_used: dict[str, str | None] = {}
        self._inventory = configuration.inventory
        self._members = cache(self._inventory.members)
        self._derived = cache(self._derive)
        self._domain = cache(lambda entity_id: domain_of(self.entity(entity_id)))

    def entity(self, entity_id: str) -> Entity:
        """Return an entity, whether or not the inventory lists it."""
        listed = self._inventory.entities.get(entity_id)
        return listed or Entity(id=entity_id, name=entity_id)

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
        polar = abs(self.configuration.site.latitude or 0) > 61
        return (_POLAR_SUN_TIMES if polar else _SUN_TIMES)[reading]

    def derived(self, entity_id: str) -> Formula | None:
        """Return the formula for the state of the sun or a group; None for others."""
        return self._derived(entity_id)

    def present(self, entity_id: str) -> str | None:
        """Return the state of a helper that can set a limit, if that is known."""
        state = self.configuration.present.get(entity_id)
        if can_set_limit(entity_id):
            self.values_used[entity_id] = state
        return state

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

    def _derive(self, entity_id: str) -> Formula | None:
        if entity_id == SUN:
            risen = build.compare(">=", Clock("time"), Clock("sunrise"))
            not_set = build.compare("<", Clock("time"), Clock("sunset"))
            up = build.all_of([risen, not_set])
            return build.if_else(up, Const("above_horizon"), Const("below_horizon"))
        groups = self.configuration.groups
        members = [each for each in self.expand(entity_id) if each not in groups]
        kinds = {_GROUP_STATES.get(member.partition(".")[0]) for member in members}
        states = kinds.pop() if len(kinds) == 1 else None
        if entity_id not in groups or states is None:
            return None
        needs_all = entity_id in self.configuration.unanimous_groups
        tests = (build.compare("==", reading(m), Const(states[0])) for m in members)
        test = build.all_of(tests) if needs_all else build.any_of(tests)
        return build.if_else(test, *map(Const, states))
