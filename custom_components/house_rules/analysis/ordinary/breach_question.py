"""The question whether runs break a policy, as the table's rows for policies see it."""

from collections.abc import Callable, Iterable
from functools import cached_property

from ...logic.formula import Field, Formula, Value
from ..report.findings import Kind
from ..rules import TRACKERS, element_of, is_helper
from ..symbolic.breaches import Breach
from .question import Assumption, Question

#: The domains that tell where people are.
TRACKED = (*TRACKERS, "zone.")


class BreachQuestion(Question):
    """Whether a breach can happen, in the way that a claim about it says."""

    def __init__(self, kind: Kind, breach: Breach, claim: Formula) -> None:
        super().__init__(breach.analysis, kind, breach.runs, claim)
        self.breach, self.last = breach, breach.runs[-1]
        self.is_critical = breach.instance.policy.severity == "critical"

    @cached_property
    def written(self) -> dict[Field, Value]:
        """What the last run sets, of all that the policy reads."""
        assert self.model
        return self.breach.written(self.model, self.last)

    @cached_property
    def given(self) -> dict[Formula, Value]:
        """The other facts that break the policy, whoever brought them about."""
        assert self.model
        found = self.breach.circumstances(self.model)
        for run in self.runs[:-1]:
            found.update(self.breach.written(self.model, run).items())
        return found

    @property
    def only_sets_modes(self) -> bool:
        """Whether the last run breaks the policy by setting a mode, and no device."""
        return all(is_mode(element_of(field)) for field in self.written)


def is_mode(entity: str) -> bool:
    """Return whether an entity says what is going on in the home, as "away" does."""
    return is_helper(entity) or entity.startswith("alarm_control_panel.")


def of_breach(
    row: Callable[[BreachQuestion], Iterable[Assumption]],
) -> Callable[[Question], Iterable[Assumption]]:
    """Return a row that is only for the kinds that ask a `BreachQuestion`."""

    def assumptions(question: Question) -> Iterable[Assumption]:
        assert isinstance(question, BreachQuestion)
        return row(question)

    return assumptions
