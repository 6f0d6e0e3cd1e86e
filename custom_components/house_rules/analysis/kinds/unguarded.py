"""Finds automations that break a policy in circumstances that they never check."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..iteration import group_by
from ..report.wording import facts, listed, named
from ..symbolic import doubts
from ..symbolic.breaches import Breach
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.grounding import Instance
from ..symbolic.runs import EntryPath
from ..symbolic.suspects import harmful_paths


class _Unguarded(NamedTuple):
    """One automation's unguarded fault, and whether another may put it right."""

    fault: Fault
    #: Whether another automation may put it right.
    is_put_right: bool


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
                for key, fault in _faults(analysis, instance, {*proved, *certain}):
                    if fault.finding.shown_by_default:
                        certain[key] = fault
                    elif key not in reported:
                        possible.setdefault(key, fault)
        if faults := [*(certain or possible).values()]:
            yield _merged(faults)


def _faults(
    analysis: AnalysisContext, instance: Instance, skip: set[str]
) -> Iterator[tuple[str, Fault]]:
    """Yield faults by automation, until each has one that is shown or put right."""
    for path in analysis.once(harmful_paths, instance):
        key = path.rule.key
        if key not in skip and (found := analysis.once(_fault, instance, path)):
            yield key, found.fault
            if found.fault.finding.shown_by_default or found.is_put_right:
                skip.add(key)


def _fault(
    analysis: AnalysisContext, instance: Instance, path: EntryPath
) -> _Unguarded | None:
    breach = Breach(analysis, instance, [path])
    if not breach.is_conceivable():
        return None
    # The guard cannot tell what a `held` will come to, so no more is asked of its user.
    at_once = [breach.end.value(instance.broken)] if path.rule.checks_policies else []
    if not (model := breach.model(breach.still_broken(math.inf), *at_once)):
        return None
    (run,) = breach.runs
    circumstances = breach.circumstances(model)
    given = facts(analysis.home, circumstances)
    summary = (
        f"{named(path.rule)} {breach.activity(model, run)}"
        f"{f' even if {given}' if given else ''}, which breaks the policy "
        f"{named(instance.policy)}, and no automation puts that right."
    )
    fault = breach.fault("unguarded", model, summary)
    doubt, is_put_right = None, False
    if not path.trigger.modelled:
        doubt = "its trigger may imply what it does not check"
    elif breach.model(breach.put_right()):
        doubt, is_put_right = "one does, if its own conditions are met", True
    else:
        builder, written = breach.witness_builder(model), breach.written(model, run)
        doubt = (
            doubts.of_response(analysis, instance.policy, written)
            or doubts.of_request(builder, run, instance.policy, written)
            or doubts.of_mode(analysis, written, circumstances)
            or doubts.of_daylight(run, circumstances)
            or doubts.of_checks(builder, run)
        )
    return _Unguarded(
        replace(fault, finding=fault.finding.doubted(doubt)), is_put_right
    )


def _merged(faults: list[Fault]) -> Fault:
    first, *others = faults
    findings = [fault.finding for fault in faults]
    names = listed(named(fault.runs[0].rule) for fault in others)
    merged = replace(
        first.finding,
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
