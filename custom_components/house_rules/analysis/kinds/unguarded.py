"""An automation breaks a policy if something that it never checks is so."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ..breaches import Breach, culprits
from ..grounding import Instance
from ..runs import Way
from ..study import Fault, Study
from ..wording import facts, listed, named


def find(study: Study) -> Iterator[Fault]:
    """Yield one fault for each policy, which lists its automations."""
    reported = {
        (key, *finding.policies): finding.shown_by_default
        for finding in sorted(
            study.found("violation", "joint_violation"),
            key=lambda f: f.shown_by_default,
        )
        for key in finding.automations
    }
    for policy, instances in study.by_policy.items():
        certain: dict[str, Fault] = {}
        possible: dict[str, Fault] = {}
        for instance in instances:
            with study.attempt(f"whether {named(policy)} is guarded", policy):
                for way in culprits(study, instance):
                    key = way.rule.key
                    if key in certain or reported.get((key, policy.id)):
                        continue
                    if (fault := _fault(study, instance, way)) is None:
                        continue
                    if fault.finding.shown_by_default:
                        certain[key] = fault
                    elif (key, policy.id) not in reported:
                        possible.setdefault(key, fault)
        if faults := [*(certain or possible).values()]:
            yield _merged(faults)


def _fault(study: Study, instance: Instance, way: Way) -> Fault | None:
    breach = Breach(study, instance, [way])
    if not (model := breach.model(breach.still_broken(math.inf))):
        return None
    (run,) = breach.runs
    given = facts(study.home, breach.circumstances(model))
    summary = (
        f"{named(way.rule)} {breach.deed(model, run)}"
        f"{f' even if {given}' if given else ''}, which breaks the policy "
        f"{named(instance.policy)}, and no automation puts that right."
    )
    fault = breach.fault("unguarded", model, summary)
    if way.start.trigger.modelled:
        return fault
    # The trigger may well imply what the automation does not check.
    return replace(fault, finding=replace(fault.finding, certainty="possible"))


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
