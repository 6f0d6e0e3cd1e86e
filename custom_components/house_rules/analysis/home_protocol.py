"""What the analyser needs to know of a home, besides its rules and policies."""

from collections.abc import Collection, Hashable
from typing import Protocol

from ..logic.formula import Formula, Value
from .rules import Domain

#: The entity whose state follows from the clock.
SUN = "sun.sun"


class HomeFacts(Protocol):
    """The facts about a home that no automation changes: names, domains and sets."""

    def name(self, element_id: str) -> str:
        """Return what the user calls an entity or area."""

    def domain(self, reading: Formula) -> Domain:
        """Return the values of an entity's state, or of the sunrise or sunset."""

    def derived(self, entity_id: str) -> Formula | None:
        """Return an entity's state if it follows from others, as a group's does."""

    def present(self, entity_id: str) -> str | None:
        """Return the state of a helper that can set a limit, if that is known.

        Those are `input_number`, `number` and `input_datetime`. Ask only about a value
        that matters: a running home is analysed again when one of those changes.
        """

    def device_class(self, entity_id: str) -> str | None:
        """Return an entity's device class, if that is known."""

    def is_computed(self, entity_id: str) -> bool:
        """Return whether an entity follows the clock or others, in an unknown way."""

    def other_zones(self) -> tuple[str, ...]:
        """Return the names of the zones other than home."""

    def members(self, over: Hashable) -> Collection[str]:
        """Return the ids of the members of a policy's set."""

    def registered(self, element_id: str, name: str) -> Value:
        """Return one of an element's `fields.REGISTRY_FIELDS`."""
