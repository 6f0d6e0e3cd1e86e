"""An episode as the report has it: with its place, its readings and its answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, Self

from ..logic.meaning import Binding
from ..logic.policy import Policy
from ..model.inventory import Element
from ..monitor.lookups import HOME
from .readings import Trace
from .terms import Terms
from .totals import Place, place_of

type StoredAnswer = Mapping[str, Any]
"""An acknowledgement or snooze as the episode log has it."""


@dataclass(frozen=True, slots=True)
class ReportedEpisode:
    """One episode of a report, whether it was watched or replayed."""

    policy_id: str
    binding: Binding
    start: float
    #: None if it is still open.
    end: float | None
    reason: str | None
    trace: Trace = field(default_factory=Trace)
    #: The earliest comes first.
    answers: Sequence[StoredAnswer] = ()

    @classmethod
    def from_log(cls, entry: Mapping[str, Any]) -> Self:
        """Return an entry of the episode log."""
        return cls(
            entry["policy"],
            entry["binding"],
            entry["start"],
            entry["end"],
            entry["reason"],
            Trace.from_stored(entry),
            entry.get("answers", ()),
        )

    def overlaps(self, start: float, end: float) -> bool:
        """Return whether any of it was in a period."""
        return overlaps(self.start, self.end, start, end)

    @property
    def acknowledgement(self) -> tuple[str | None, float] | None:
        """Who first acknowledged it, and after how many seconds."""
        for answer in self.answers:
            if answer["kind"] == "acknowledge" and answer.get("time"):
                return answer.get("by"), max(answer["time"] - self.start, 0)
        return None


def overlaps(began: float, ended: float | None, start: float, end: float) -> bool:
    """Return whether any of an episode was in a period. It may have no length."""
    return began < end and (began >= start or (ended or inf) > start)


def snoozes(answers: Sequence[StoredAnswer]) -> list[tuple[float, float]]:
    """Return the stretches of time that were snoozed or under maintenance.

    Each of these answers says until when, and so replaces the one before.
    """
    given = [a for a in answers if a["kind"] in ("snooze", "maintenance", "unsnooze")]
    starts = [answer.get("time") or -inf for answer in given]
    return [
        (start, min([answer["until"], *starts[number + 1 : number + 2]]))
        for number, (start, answer) in enumerate(zip(starts, given, strict=True))
        if answer["until"] is not None
    ]


def places_of(
    policy: Policy, element: Callable[[str], Element | None]
) -> Callable[[Binding], Place]:
    """Return a function that says where a policy's episodes are, also older ones."""
    names = [name for name, _ in policy.variables]
    variable = names[Terms.of(policy).position] if names else ""

    def place(binding: Binding) -> Place:
        anchor = binding.get(variable) or next(iter(binding.values()), HOME)
        return place_of(policy, anchor, element)

    return place
