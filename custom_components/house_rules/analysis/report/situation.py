"""What must happen in a home for a finding's fault to occur, as formulas."""

from dataclasses import dataclass
from typing import NamedTuple

from ...logic.formula import Formula
from ..rules import Trigger


@dataclass(frozen=True, kw_only=True, slots=True)
class OutsideEvent:
    """An event that no automation of the finding causes."""

    #: Where it may come from, as `rules.Trigger` names it.
    sources: tuple[str, ...]
    #: The moment to which its new values are pinned.
    label: str
    #: The first trigger that it fires. Any others have the same `hold`.
    trigger: Trigger
    #: Whether it fires them all.
    fires: Formula


@dataclass(frozen=True, kw_only=True, slots=True)
class Participant:
    """An automation that has to run for a fault to occur."""

    entity_id: str
    #: Whether the outside event starts it, and not another automation.
    is_direct: bool
    #: Whether any run of it is one that takes part, as when it has just one trigger.
    is_unambiguous: bool
    #: The parts of the claim that are true if it runs.
    implied: tuple[Formula, ...]
    #: The seconds after a start in which its `mode` is sure to drop another.
    busy: float


class EarlierRun(NamedTuple):
    """An automation that must have been the last to change one of some entities."""

    entity_id: str
    writes: tuple[str, ...]


class Aftermath(NamedTuple):
    """A test that must stay true for some seconds after the event."""

    test: Formula
    seconds: float


@dataclass(frozen=True, kw_only=True, slots=True)
class Situation:
    """The event and facts that lead to a fault, for looking up in a home's history.

    A reading that is not pinned is of the moment just before the event.
    """

    event: OutsideEvent
    #: Whether the fault occurs.
    claim: Formula
    participants: tuple[Participant, ...]
    earlier_runs: tuple[EarlierRun, ...] = ()
    aftermath: Aftermath | None = None
    #: Whether the fault follows at once. If not, the claim assumes that nothing changes
    #: meanwhile, so it does not tell whether the fault really occurred.
    is_immediate: bool
    #: Whether the finding's automations have no other way to the same fault.
    is_only_way: bool
    #: Whether its witness depends on nothing opaque.
    is_certain: bool
    #: What the fault needs that the ordinary world lacks. Each is true when it occurs.
    unusual: tuple[Formula, ...] = ()
    #: Whether it is meant, does not matter or cannot recur, however often it occurred.
    is_harmless: bool = False

    @property
    def automations(self) -> set[str]:
        """The entity ids of all the automations that have a part in it."""
        earlier = {run.entity_id for run in self.earlier_runs}
        return earlier | {each.entity_id for each in self.participants}

    @property
    def formulas(self) -> tuple[Formula, ...]:
        """All that has to be evaluated."""
        afterwards = [self.aftermath.test] if self.aftermath else []
        return self.claim, self.event.fires, *self.unusual, *afterwards
