"""The entry point: searches rules and policies for every kind of finding."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..logic.formula import TRUE, contains
from ..logic.policy import Policy
from .causes import folded
from .home_protocol import HomeFacts
from .iteration import group_by
from .kinds import KINDS, Searches
from .memo import NO_MEMO, Memo
from .report.findings import Kind
from .report.wording import named
from .rules import Gap, Rule
from .solver import Solver
from .symbolic.context import AnalysisContext, Fault
from .symbolic.grounding import Instance, instances
from .symbolic.windows import Window, plain_cases

#: The most summaries that are joined in one finding.
MOST_SENTENCES = 3
_ONLY_PLAIN = "so only single runs and fixed schedules are checked against it"


def analyse(
    home: HomeFacts,
    rules: Sequence[Rule],
    policies: Sequence[Policy],
    solver: Solver,
    memo: Memo = NO_MEMO,
    on_found: Callable[[AnalysisContext], None] = lambda _: None,
) -> AnalysisContext:
    """Return an analysis that lacks only the searches that are `ON_REQUEST`.

    `on_found` is called with the analysis so far: at the start, and after each kind
    that has faults.
    """
    analysis = AnalysisContext(home, rules, (), solver, memo=memo)
    on_found(analysis)
    analysis.set_instances(
        [
            instance
            for p in policies
            for rest in [(p.name, p.location, p.responses.by_priority)]
            for instance in analysis.once(_instances, p, rest)
        ]
    )
    for kind in KINDS:
        if look_for(kind, analysis):
            on_found(analysis)
    return analysis


def _instances(
    analysis: AnalysisContext, policy: Policy, _rest: object
) -> list[Instance]:
    """Return a policy's instances.

    `_rest` is only for the memo's key: it has what `==` on policies leaves out.
    """
    with analysis.attempt(f"the policy {named(policy)} has too many bindings", policy):
        found = instances(policy, analysis.home)
        if any(contains(Window, instance.broken) for instance in found):
            cause = f"The policy {named(policy)} depends on the past, {_ONLY_PLAIN}"
            analysis.gaps.append(Gap(cause, policy.location))
        cases = (case for instance in found for case in plain_cases(instance))
        return [case for case in cases if case.broken is not TRUE]
    return []


def look_for(
    kind: Kind, analysis: AnalysisContext, searches: Searches = KINDS
) -> list[Fault]:
    """Search for one kind of fault. Add and return one fault for each finding id."""
    alike = group_by(searches[kind](analysis), lambda fault: fault.finding.id)
    merged = folded([*map(_merged, alike.values())])
    analysis.faults += merged
    return merged


def _merged(faults: Sequence[Fault]) -> Fault:
    """Return the first certain fault, extended with the others' entities."""
    certain = [fault for fault in faults if fault.finding.certainty == "certain"]
    first, *others = certain or faults[:1]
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
                situation=first.finding.situation
                and replace(first.finding.situation, is_only_way=False),
            )
    return replace(first, finding=finding)
