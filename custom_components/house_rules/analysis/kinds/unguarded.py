"""An automation breaks a policy if something that it never checks is so."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..report.findings import Finding
from ..report.wording import facts, listed, named
from ..symbolic import doubts
from ..symbolic.breaches import Breach, culprits
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.grounding import Instance
from ..symbolic.runs import EntryPath


class _Unguarded(NamedTuple):
    fault: Fault
    #: Whether another automation may put it right.
    is_mended: bool


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield one fault for each policy, which lists its automations."""
    earlier: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in analysis.found("violation", "joint_violation"):
        earlier[finding.policies[0]].append(finding)
    for policy, instances in analysis.by_policy.items():
        reported = {key for f in earlier[policy.id] for key in f.automations}
        proved = {
            key
            for finding in earlier[policy.id]
            if finding.certainty != "possible"
            for key in finding.automations
        }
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
    """Yield an automation's faults, until one does not rest on anything opaque."""
    for way in analysis.once(culprits, instance):
        key = way.rule.key
        if key not in skip and (found := analysis.once(_fault, instance, way)):
            yield key, found.fault
            if found.fault.finding.shown_by_default or found.is_mended:
                skip.add(key)


def _fault(
    analysis: AnalysisContext, instance: Instance, way: EntryPath
) -> _Unguarded | None:
    breach = Breach(analysis, instance, [way])
    if not (model := breach.model(breach.still_broken(math.inf))):
        return None
    (run,) = breach.runs
    circumstances = breach.circumstances(model)
    given = facts(analysis.home, circumstances)
    summary = (
        f"{named(way.rule)} {breach.activity(model, run)}"
        f"{f' even if {given}' if given else ''}, which breaks the policy "
        f"{named(instance.policy)}, and no automation puts that right."
    )
    fault = breach.fault("unguarded", model, summary)
    doubt, is_mended = None, False
    if not way.start.trigger.modelled:
        doubt = "its trigger may imply what it does not check"
    elif breach.model(breach.mended()):
        doubt, is_mended = "one does, if its own conditions are met", True
    else:
        story, written = breach.story(model), breach.written(model, run)
        doubt = (
            doubts.of_answer(analysis, instance.policy, written)
            or doubts.of_request(story, run, instance.policy, written)
            or doubts.of_mode(analysis, written, circumstances)
            or doubts.of_daylight(run, circumstances)
            or doubts.of_checks(story, run)
        )
    return _Unguarded(replace(fault, finding=fault.finding.doubted(doubt)), is_mended)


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
