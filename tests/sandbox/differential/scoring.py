"""Holds the analyser's findings against the oracle's faults."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from custom_components.house_rules.analysis.report.findings import Finding

from .verdicts import KINDS, Fault, Verdict

#: What can become of a fault, from best to worst, and of a finding.
OF_FAULTS = ("found", "covered", "folded", "possible", "excused", "missed")
OF_FINDINGS = ("true", "false", "possible, true", "possible, false")
DISAGREEMENTS = ("missed", "false")
#: These only repeat another fault, so they are not counted.
_SELF_TRIGGERS = (
    "part of a loop",
    "never settles",
    "inside a dead part",
    "fewer may do",
)


@dataclass(frozen=True, slots=True)
class Score:
    """What became of one fault or finding."""

    kind: str
    outcome: str
    about: str


def scores(findings: Sequence[Finding], verdict: Verdict) -> Iterator[Score]:
    """Yield a score for each fault, and one for each finding of the same kinds."""
    excuses: dict[tuple[object, ...], list[Fault]] = {}
    for fault in sorted(verdict.faults, key=repr):
        excuses.setdefault((fault.kind, fault.automations, fault.subject), []).append(
            fault
        )
    for sightings in excuses.values():
        fault = min(
            sightings, key=lambda f: (bool(f.excuse), f.excuse in _SELF_TRIGGERS)
        )
        outcome = _outcome(fault, findings)
        if fault.excuse not in _SELF_TRIGGERS:
            yield Score(fault.kind, outcome, f"{fault.automations} {fault.subject}")
    for finding in findings:
        if finding.kind in KINDS:
            outcome = "true" if _is_true(finding, verdict) else "false"
            doubt = "possible, " if finding.certainty == "possible" else ""
            yield Score(finding.kind, doubt + outcome, finding.summary)


def _outcome(fault: Fault, findings: Sequence[Finding]) -> str:
    outcomes = ["excused" if fault.excuse else "missed"]
    for finding in findings:
        same = _is_same(finding, fault)
        if same or (not fault.excuse and _covers(finding, fault)):
            outcomes.append(
                "possible"
                if finding.certainty == "possible"
                else "folded"
                if finding.same_cause_as
                else "found"
                if same
                else "covered"
            )
    return min(outcomes, key=OF_FAULTS.index)


def _is_same(finding: Finding, fault: Fault) -> bool:
    if finding.kind != fault.kind or {*finding.automations} != {*fault.automations}:
        return False
    if fault.kind == "dead_rule":
        return fault.subject in _dead_lines(finding)
    return not finding.policies or fault.subject in finding.policies


def _covers(finding: Finding, fault: Fault) -> bool:
    """Return whether a finding is the one report of a fault that has several names."""
    mine, theirs = {*finding.automations}, {*fault.automations}
    at_stake = fault.subject in finding.entities
    match finding.kind, fault.kind:
        case "loop", "loop":
            return mine <= {*fault.subject}
        case "loop", "race":
            return theirs <= mine and at_stake
        case "loop", "override":
            return theirs <= mine or (fault.automations[-1] in mine and at_stake)
        case "race", "override":
            return {fault.automations[0], fault.automations[-1]} <= mine and at_stake
        case "override", "override":
            same_ending = finding.automations[-1] == fault.automations[-1]
            return (mine < theirs or (len(mine) > 2 and same_ending)) and at_stake
    return False


def _dead_lines(finding: Finding) -> list[str]:
    """Return the lines of the dead parts and their causes, or "" if all is dead."""
    is_partly_dead = finding.witness.lines[0].startswith("In ")
    return [str(each.line) for each in finding.locations] if is_partly_dead else [""]


def _is_true(finding: Finding, verdict: Verdict) -> bool:
    seen = [fault for fault in verdict.faults if _is_same(finding, fault)]
    if finding.kind == "dead_rule":
        return len({fault.subject for fault in seen}) >= len(finding.witness.lines)
    return bool(seen)
