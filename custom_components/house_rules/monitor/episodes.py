"""An episode: one violation, from its start to its end."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ..logic.meaning import Binding
from ..logic.policy import Policy
from .explain import Fact
from .store import Record

type Reason = Literal["restored", "unknown", "removed"]


@dataclass(frozen=True, slots=True)
class Episode:
    """An episode that has just started, or with an `end`, one that has just ended."""

    policy: Policy
    binding: Binding
    start: float
    #: What made it a violation when it started.
    facts: tuple[Fact, ...] = ()
    #: The records of the bound elements when it started.
    records: Mapping[str, Record] = field(default_factory=dict, compare=False)
    end: float | None = None
    reason: Reason | None = None
