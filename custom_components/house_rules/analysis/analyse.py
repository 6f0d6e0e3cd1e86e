"""From rules and policies to findings."""

from collections.abc import Sequence

from ..logic.formula import TRUE
from ..logic.policy import Policy
from .findings import Kind
from .grounding import Instance, instances
from .home import Home
from .kinds import KINDS, SIGHTED
from .memo import NO_MEMO, Memo
from .rehearsal import Sighting, tangles
from .rules import Rule
from .solver import Solver
from .study import Fault, Study
from .wording import named


def analyse(
    home: Home,
    rules: Sequence[Rule],
    policies: Sequence[Policy],
    solver: Solver,
    memo: Memo = NO_MEMO,
) -> Study:
    """Return a finished study: its faults, and the questions left undecided."""
    study = Study(home, rules, (), solver, memo=memo)
    study.consider(
        [
            instance
            for p in policies
            for rest in [(p.name, p.location, p.responses.by_priority)]
            for instance in study.once(_instances, p, rest)
        ]
    )
    for kind in KINDS:
        look_for(kind, study)
    known = {fault.finding.id for fault in study.faults}
    news = (study.once(_sighted, seen) for seen in tangles(study))
    # All are worked out before any is added, since that work asks what has been found.
    for fault in [*filter(None, news)]:
        if fault.finding.id not in known:
            known.add(fault.finding.id)
            study.faults.append(fault)
    return study


def _sighted(study: Study, seen: Sighting) -> Fault | None:
    rule = seen.runs[0].rule
    with study.attempt(f"what follows when {named(rule)} runs", rule):
        return SIGHTED[seen.kind](study, seen)
    return None


def _instances(study: Study, policy: Policy, _rest: object) -> list[Instance]:
    """Ground a policy. Equal ones may differ in the rest of what findings use."""
    with study.attempt(f"the policy {named(policy)} has too many bindings", policy):
        return [i for i in instances(policy, study.home) if i.broken is not TRUE]
    return []


def look_for(kind: Kind, study: Study) -> list[Fault]:
    """Add the faults of a kind. Of those with one id, keep the first certain one."""
    best: dict[str, Fault] = {}
    for fault in KINDS[kind](study):
        known = best.setdefault(fault.finding.id, fault).finding
        if known.certainty == "possible" and fault.finding.certainty == "certain":
            best[known.id] = fault
    study.faults += best.values()
    return [*best.values()]
