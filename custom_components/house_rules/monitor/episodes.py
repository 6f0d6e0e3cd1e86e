"""An episode: one violation, from its start to its end."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from math import inf
from typing import Literal, Self

from ..logic.meaning import Binding
from ..logic.policy import Policy
from .explain import Fact
from .store import Record

type Reason = Literal["restored", "unknown", "removed"]

#: The facts of one episode that are worth telling of.
MOST_FACTS = 20


@dataclass(frozen=True, slots=True)
class Episode:
    """An episode that has just started, been carried over or, with an `end`, ended."""

    policy: Policy
    binding: Binding
    start: float
    #: What made it a violation when it started.
    facts: tuple[Fact, ...] = ()
    #: The records of the bound elements, and those of the first facts, when it started.
    records: Mapping[str, Record] = field(default_factory=dict, compare=False)
    end: float | None = None
    reason: Reason | None = None
    #: It is `restored` only in that the policy's `when` no longer applies.
    lapsed: bool = False
    #: Since when it has been open only because readings that it rests on are missing.
    unchecked_since: float | None = None
    #: Readings that are lost after this mark keep it open. See `Blindness.mark`.
    mark: float = field(default=-inf, compare=False, repr=False)
    #: It has been reported before, with another policy, binding or `unchecked_since`.
    carried: bool = field(default=False, compare=False, repr=False)
    #: What stays the same through all of that.
    serial: int = field(default_factory=count().__next__, compare=False, repr=False)

    @property
    def is_news(self) -> bool:
        """Whether it has just started or ended."""
        return self.end is not None or not self.carried

    def ended(self, time: float, reason: Reason, *, lapsed: bool = False) -> Self:
        """Return the news of this episode's end."""
        return replace(self, end=max(time, self.start), reason=reason, lapsed=lapsed)
