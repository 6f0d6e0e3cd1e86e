"""What must happen in a home for a finding's fault to occur, as formulas."""

from dataclasses import dataclass

from ...logic.formula import Formula


@dataclass(frozen=True, kw_only=True, slots=True)
class OutsideEvent:
    """An event that no automation of the finding causes."""

    #: Where it may come from, as `rules.Trigger` names it.
    sources: tuple[str, ...]
    #: The moment to which its new values are pinned.
    label: str
    #: The seconds for which it must last; None if that is computed.
    hold: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Situation:
    """The events and facts that lead to a fault, for looking up in a home's history.

    A reading that is not pinned is of the moment just before the first event.
    """

    events: tuple[OutsideEvent, ...]
    #: Whether the fault occurs.
    claim: Formula
    #: What the fault needs that the ordinary world lacks. Each is true when it occurs.
    unusual: tuple[Formula, ...] = ()
    #: Whether it is meant or does not matter, however often it occurs.
    is_harmless: bool = False
