"""The parts of one automation that can never run, told as one finding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...logic.policy import Location
from .findings import Finding, Witness


@dataclass(frozen=True, kw_only=True, slots=True)
class DeadPart:
    """An automation or a branch that can never run."""

    #: A sentence that says so, and why.
    line: str
    advice: str
    locations: tuple[Location | None, ...]
    #: The YAML or the locations of its cause.
    blamed: tuple[object, ...]


def about_parts(finding: Finding, parts: Sequence[DeadPart]) -> Finding:
    """Return a finding as one about some parts. Its last location stays."""
    first, *others = parts
    more = f" Nor can {len(others)} more of its branches." if others else ""
    places = (place for part in parts for place in part.locations)
    return replace(
        finding,
        summary=first.line + more,
        locations=tuple(
            dict.fromkeys(filter(None, (*places, *finding.locations[-1:])))
        ),
        witness=Witness(lines=tuple(part.line for part in parts)),
        advice=first.advice,
    )
