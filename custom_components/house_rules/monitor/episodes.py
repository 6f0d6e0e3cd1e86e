"""An episode: one violation, from its start to its end."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from math import inf
from typing import Literal, Self

from ..logic.meaning import Binding
from ..logic.policy import Policy
from .explain import Fact
from .measurements import Measurement
from .store import Record

type Reason = Literal["restored", "unknown", "removed", "switched_off"]

#: The most facts of one episode that are shown.
MOST_FACTS = 20


@dataclass(frozen=True, slots=True)
class Episode:
    """A report that a violation has started, been updated or, with `end`, ended."""

    policy: Policy
    binding: Binding
    start: float
    #: What made it a violation when it started.
    facts: tuple[Fact, ...] = ()
    #: The records, at the start, of the bound elements and those of the first facts.
    records: Mapping[str, Record] = field(default_factory=dict, compare=False)
    #: The values of the windows that made it a violation.
    measurements: tuple[Measurement, ...] = field(default=(), compare=False)
    end: float | None = None
    reason: Reason | None = None
    #: Whether it is `restored` only because the policy's `when` no longer applies.
    lapsed: bool = False
    #: Since when missing readings have made it impossible to check.
    unchecked_since: float | None = None
    #: Readings that are lost after this mark keep it open. See `blindness`.
    mark: float = field(default=-inf, compare=False, repr=False)
    #: Whether this updates an earlier report's policy, binding or `unchecked_since`.
    carried: bool = field(default=False, compare=False, repr=False)
    #: The number that all the reports of one episode share.
    serial: int = field(default_factory=count().__next__, compare=False, repr=False)

    @property
    def subjects(self) -> list[str]:
        """The elements that it is about: the bound ones, or else those of its facts."""
        return [*self.binding.values()] or [fact.element for fact in self.facts]

    @property
    def is_start_or_end(self) -> bool:
        """Whether this reports a start or an end, rather than an update."""
        return self.end is not None or not self.carried

    def ended(self, time: float, reason: Reason, *, lapsed: bool = False) -> Self:
        """Return the report of this episode's end."""
        return replace(self, end=max(time, self.start), reason=reason, lapsed=lapsed)
