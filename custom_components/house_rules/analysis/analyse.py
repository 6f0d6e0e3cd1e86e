"""From rules and policies to findings."""

from collections.abc import Sequence
from dataclasses import replace

from ..logic.formula import TRUE
from ..logic.policy import Policy
from .home_protocol import HomeFacts
from .interleaving import ObservedFault, tangles
from .kinds import KINDS, SIGHTED
from .memo import NO_MEMO, Memo
from .report.findings import Kind
from .report.wording import named
from .rules import Rule
from .solver import Solver
from .symbolic.context import AnalysisContext, Fault
from .symbolic.grounding import Instance, instances

#: The summaries that are joined in one finding.
MOST_SENTENCES = 3


def analyse(
    home: HomeFacts,
    rules: Sequence[Rule],
    policies: Sequence[Policy],
    solver: Solver,
    memo: Memo = NO_MEMO,
) -> AnalysisContext:
    """Return a finished study: its faults, and the questions left undecided."""
    analysis = AnalysisContext(home, rules, (), solver, memo=memo)
    analysis.consider(
        [
            instance
            for p in policies
            for rest in [(p.name, p.location, p.responses.by_priority)]
            for instance in analysis.once(_instances, p, rest)
        ]
    )
    for kind in KINDS:
        look_for(kind, analysis)
    known = {fault.finding.id for fault in analysis.faults}
    news = (analysis.once(_sighted, seen) for seen in tangles(analysis))
    # All are worked out before any is added, since that work asks what has been found.
    for fault in [*filter(None, news)]:
        if fault.finding.id not in known:
            known.add(fault.finding.id)
            analysis.faults.append(fault)
    return analysis


def _sighted(analysis: AnalysisContext, seen: ObservedFault) -> Fault | None:
    rule = seen.runs[0].rule
    with analysis.attempt(f"what follows when {named(rule)} runs", rule):
        return SIGHTED[seen.kind](analysis, seen)
    return None


def _instances(
    analysis: AnalysisContext, policy: Policy, _rest: object
) -> list[Instance]:
    """Ground a policy. Equal ones may differ in the rest of what findings use."""
    with analysis.attempt(f"the policy {named(policy)} has too many bindings", policy):
        return [i for i in instances(policy, analysis.home) if i.broken is not TRUE]
    return []


def look_for(kind: Kind, analysis: AnalysisContext) -> list[Fault]:
    """Add the faults of a kind, one for each id."""
    alike: dict[str, list[Fault]] = {}
    for fault in KINDS[kind](analysis):
        alike.setdefault(fault.finding.id, []).append(fault)
    merged = [*map(_merged, alike.values())]
    analysis.faults += merged
    return merged


def _merged(faults: Sequence[Fault]) -> Fault:
    """Return the first certain fault, which also tells of the others' entities."""
    first, *others = [f for f in faults if f.finding.certainty == "certain"] or faults[
        :1
    ]
    finding, sentences = first.finding, 1
    for other in (fault.finding for fault in others):
        if other.shown_by_default and not {*other.subjects} <= {*finding.subjects}:
            sentences += 1
            more = f" {other.summary}" if sentences <= MOST_SENTENCES else ""
            finding = replace(
                finding,
                summary=finding.summary + more,
                entities=tuple(dict.fromkeys((*finding.entities, *other.entities))),
                locations=tuple(dict.fromkeys((*finding.locations, *other.locations))),
            )
    return replace(first, finding=finding)
