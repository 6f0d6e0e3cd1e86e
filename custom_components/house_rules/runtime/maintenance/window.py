"""One maintenance window, and which violations it covers."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from ...logic.formula import AtLeast, Opaque, Sum, walk
from ...logic.meaning import Binding
from ...logic.policy import Policy
from ...model.formatting import iso
from ...model.inventory import Area, Element
from ...model.rooms import Lookup


@dataclass(frozen=True, kw_only=True, slots=True)
class MaintenanceWindow:
    """A period in which some policies' violations in some places count as snoozed."""

    id: str
    start: float
    end: float
    #: With no policies it covers them all, and with no places, everywhere.
    policies: list[str]
    areas: list[str]
    floors: list[str]
    comment: str
    hold_responses: bool
    #: Who set it, and when.
    by: str | None
    user_id: str | None
    time: float
    #: When it was ended early or called off, and by whom.
    ended_at: float | None = None
    ended_by: str | None = None

    def is_over(self, now: float) -> bool:
        """Return whether it has run out, or has been ended."""
        return self.ended_at is not None or self.end <= now

    def covers(self, policy: Policy, binding: Binding, element: Lookup) -> bool:
        """Return whether it covers a violation: all of whose devices it must have.

        Devices with no area are left out, unless the policy is critical.
        """
        if not self._has_policy(policy.id):
            return False
        if not (self.areas or self.floors):
            return True
        subjects = [*map(element, _subjects(policy, binding))]
        if policy.severity != "critical":
            subjects = [each for each in subjects if _area(each)]
        return bool(subjects) and all(map(self._contains, subjects))

    def covers_dropout(self, policy_id: str, element: Element | None) -> bool:
        """Return whether it explains why a policy has no reading of an element."""
        is_everywhere = not (self.areas or self.floors)
        return self._has_policy(policy_id) and (
            is_everywhere or self._contains(element)
        )

    def as_dict(self) -> dict[str, Any]:
        """Return this as an action's response gives it."""
        data = asdict(self)
        times = ("start", "end", "time", "ended_at")
        return data | {key: data[key] and iso(data[key]) for key in times}

    def _has_policy(self, policy_id: str) -> bool:
        return not self.policies or policy_id in self.policies

    def _contains(self, element: Element | None) -> bool:
        return element is not None and (
            _area(element) in self.areas or element.floor in self.floors
        )


def _subjects(policy: Policy, binding: Binding) -> Collection[str]:
    """Return the elements that say where a violation is, or none if it is anywhere."""
    if binding and policy.severity != "critical":
        return binding.values()
    # With "any smoke alarm", one episode may come to stand for a fire somewhere else.
    if any(isinstance(n, AtLeast | Sum | Opaque) for n in walk(*policy.formulas)):
        return ()
    return [*binding.values(), *policy.named_elements]


def _area(element: Element | None) -> str | None:
    if isinstance(element, Area):
        return element.id
    return element.area if element else None
