"""Builds the findings that are about one automation."""

from collections.abc import Iterable

from ...logic.policy import Location
from ..report.findings import Finding, Kind
from ..report.wording import duration, named
from ..rules import Rule, Wait


def finding_in(  # noqa: PLR0913 - half of them are keywords
    rule: Rule,
    kind: Kind,
    signature: str,
    problem: str,
    *,
    advice: str,
    at: Iterable[Location | None],
    entities: Iterable[str] = (),
    is_risk: bool = False,
) -> Finding:
    """Return a finding, given its problem as it follows "In the automation, "."""
    return Finding(
        kind=kind,
        signature=signature,
        summary=f"In {named(rule)}, {problem}.",
        automations=(rule.key,),
        entities=tuple(dict.fromkeys(entities)),
        locations=tuple(dict.fromkeys(filter(None, (*at, rule.location)))),
        advice=advice,
        on_request=is_risk,
    )


def firmest(findings: Iterable[Finding]) -> Finding | None:
    """Return the first finding that is shown by default, or else the very first."""
    first = None
    for finding in findings:
        if finding.shown_by_default:
            return finding
        first = first or finding
    return first


def waiting(wait: Wait) -> str:
    """Return "waits 5 minutes", or as much of that as is known."""
    return (
        f"waits {duration(wait.seconds)}" if wait.is_delay and wait.seconds else "waits"
    )
