"""The user's priorities, which decide which automation yields in a conflict."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .rules import Rule


@dataclass(frozen=True, kw_only=True, slots=True)
class Priorities:
    """The priorities of automations. The higher number wins, and the default is 0."""

    #: By an automation's id, alias or entity id.
    automations: Mapping[str, float] = field(default_factory=dict)
    #: By label id.
    labels: Mapping[str, float] = field(default_factory=dict)

    def of(self, rule: Rule) -> float:
        """Return a rule's own priority, or else the highest of its labels'."""
        for name in (rule.key, rule.entity_id, rule.name):
            if name in self.automations:
                return self.automations[name]
        return max((self.labels[x] for x in rule.labels & {*self.labels}), default=0)


NO_PRIORITIES = Priorities()
