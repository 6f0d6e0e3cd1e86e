"""Confirms, shows or hides findings, going by the evidence of a history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo

from ...analysis.report.findings import Finding, Report
from ...model.formatting import iso
from .evidence import Count, Evidence
from .sentences import Sentences

NEVER_TOGETHER = "what it needs has never come together in this home"


def with_evidence(
    report: Report, evidence: Mapping[str, Evidence], zone: tzinfo, now: float
) -> Report:
    """Return a report as the evidence, which is by finding id, leaves it."""
    sentences = Sentences(zone, now)
    judged = [
        _judged(each, evidence[each.id], sentences) if each.id in evidence else each
        for each in report.findings
    ]
    return replace(report, findings=tuple(_regrouped(judged)))


def _judged(finding: Finding, evidence: Evidence, sentences: Sentences) -> Finding:
    if (situation := finding.situation) is None:
        return finding
    # That it happens does not settle whether it is meant, or matters.
    may_show = bool(situation.unusual) and not situation.is_harmless
    if seen := evidence.seen:
        finding = finding.undoubted() if may_show else finding
        total = _with_sightings(seen, finding)
        is_all = situation.is_only_way and total.last == seen.last
        return replace(
            finding,
            certainty=finding.certainty if finding.doubt else "confirmed",
            seen=total.times,
            last_seen=iso(total.last),
            history=sentences.seen(total, is_all=is_all, ran=evidence.is_verified),
        )
    if evidence.unusual and may_show:
        history = sentences.unusual(evidence.unusual)
        finding = replace(finding.undoubted(), history=history)
        if finding.seen:
            return replace(finding, certainty="confirmed")
        is_sure = situation.is_certain and finding.certainty == "possible"
        finding = replace(finding, certainty="certain") if is_sure else finding
        return finding.after(finding.trial) if finding.trial else finding
    may_hide = not (finding.doubt or finding.seen or finding.severity == "critical")
    if evidence.apart and may_hide:
        history = sentences.apart(evidence.apart)
        return replace(finding.doubted(NEVER_TOGETHER), history=history)
    return finding


def _with_sightings(seen: Count, finding: Finding) -> Count:
    """Return a count with what was seen live, which the history may have as well."""
    if not finding.last_seen:
        return seen
    live = datetime.fromisoformat(finding.last_seen).timestamp()
    if live <= seen.end:
        return replace(seen, times=max(seen.times, finding.seen))
    return replace(seen, times=max(seen.times + 1, finding.seen), last=live, end=live)


def _regrouped(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Yield the findings, so that none that deserves showing hides behind another."""
    by_id = {finding.id: finding for finding in findings}
    successors: dict[str, str] = {}
    for finding in findings:
        leader = by_id.get(finding.same_cause_as or "")
        alone = replace(finding, same_cause_as=None)
        if (
            leader
            and (leader.history or finding.history)
            and alone.shown_by_default
            and not leader.shown_by_default
        ):
            successor = successors.setdefault(leader.id, finding.id)
            is_first = successor == finding.id
            yield alone if is_first else replace(finding, same_cause_as=successor)
        else:
            yield finding
