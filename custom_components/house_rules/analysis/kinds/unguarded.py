"""Finds automations that break a policy in circumstances that they never check."""

from collections.abc import Iterator
from dataclasses import replace

from ...logic.formula import TRUE
from ..iteration import group_by
from ..report.wording import facts, listed, named
from ..symbolic.breaches import Breach
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.grounding import Instance
from ..symbolic.runs import EntryPath
from ..symbolic.suspects import harmful_paths
from .breach_verdicts import MOST_DOUBTED, is_doubted_anyway, verdict_on


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield one fault for each policy, which lists its automations."""
    violations = analysis.found("violation", "joint_violation")
    by_policy = group_by(violations, lambda finding: finding.policies[0])
    for policy, instances in analysis.by_policy.items():
        earlier = by_policy.get(policy.id, [])
        reported = {key for f in earlier for key in f.automations}
        sure = (finding for finding in earlier if finding.certainty != "possible")
        proved = {key for finding in sure for key in finding.automations}
        certain: dict[str, Fault] = {}
        possible: dict[str, Fault] = {}
        for instance in instances:
            with analysis.attempt(f"whether {named(policy)} is guarded", policy):
                for path in analysis.once(harmful_paths, instance):
                    if (key := path.rule.key) in proved or key in certain:
                        continue
                    has_enough = (
                        bool(certain)
                        or key in reported
                        or key in possible
                        or len(possible) >= MOST_DOUBTED
                    )
                    fault = analysis.once(_fault, instance, path, has_enough)
                    if fault and fault.finding.shown_by_default:
                        certain[key] = fault
                    elif fault and key not in reported:
                        possible.setdefault(key, fault)
        if faults := [*(certain or possible).values()]:
            yield _merged(faults)


def _fault(
    analysis: AnalysisContext, instance: Instance, path: EntryPath, has_enough: bool
) -> Fault | None:
    breach = Breach(analysis, instance, [path])
    if not breach.is_conceivable():
        return None
    # The guard cannot tell what a `held` will come to, so no more is asked of its user.
    given = breach.end.value(instance.broken) if path.rule.checks_policies else TRUE
    if has_enough and is_doubted_anyway("unguarded", breach, given):
        return None
    if not (verdict := verdict_on("unguarded", breach, given)):
        return None
    (run,), model = breach.runs, verdict.model
    unchecked = facts(analysis.home, breach.circumstances(model))
    summary = (
        f"{named(path.rule)} {breach.activity(model, run)}"
        f"{f' even if {unchecked}' if unchecked else ''}, which breaks the policy "
        f"{named(instance.policy)}, and no automation puts that right."
    )
    fault = breach.fault("unguarded", model, summary)
    return replace(fault, finding=verdict.on(fault.finding))


def _merged(faults: list[Fault]) -> Fault:
    first, *others = faults
    findings = [fault.finding for fault in faults]
    names = listed(named(fault.runs[0].rule) for fault in others)
    situation = first.finding.situation
    if situation and others:
        situation = replace(situation, is_only_way=False)
    merged = replace(
        first.finding,
        situation=situation,
        summary=first.finding.summary + (f" So can {names}." if others else ""),
        automations=tuple(key for finding in findings for key in finding.automations),
        entities=tuple(sorted({e for finding in findings for e in finding.entities})),
        locations=tuple(dict.fromkeys(p for f in findings for p in f.locations)),
    )
    return Fault(
        merged,
        tuple(fault.runs[0] for fault in faults),
        tuple(command for fault in faults for command in fault.commands),
    )
