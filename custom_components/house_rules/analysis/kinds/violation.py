"""One automation breaks a policy, with nothing left to chance."""

from collections.abc import Iterator

from ...logic.policy import Policy
from ..report.wording import facts, named
from ..symbolic.breaches import Breach, Proof, culprits
from ..symbolic.context import Fault, Study
from ..symbolic.grounding import Instance
from ..symbolic.runs import Way


def find(study: Study) -> Iterator[Fault]:
    """Yield a fault for each automation and each policy that it breaks."""
    for policy, instances in study.by_policy.items():
        certain: set[str] = set()
        for instance in instances:
            with study.attempt(f"whether an automation breaks {named(policy)}", policy):
                yield from _breaking(study, instance, certain)


def _breaking(study: Study, instance: Instance, certain: set[str]) -> Iterator[Fault]:
    for way in study.once(culprits, instance):
        if way.rule.key not in certain and (fault := study.once(_fault, instance, way)):
            if fault.finding.certainty == "certain":
                certain.add(way.rule.key)
            yield fault


def _fault(study: Study, instance: Instance, way: Way) -> Fault | None:
    # What it has set and then looks at again may have changed, but need not have.
    for steady in (False, True) if way.through else (False,):
        breach = Breach(study, instance, [way], steady=steady)
        if proof := breach.proof():
            summary = _summary(study, instance.policy, breach, proof)
            return breach.fault("violation", proof.model, summary)
    return None


def _summary(study: Study, policy: Policy, breach: Breach, proof: Proof) -> str:
    (run,) = breach.runs
    given = facts(study.home, breach.circumstances(proof.model))
    return (
        f"{named(run.rule)} breaks the policy {named(policy)}: "
        f"when {run.way.start.trigger.description}, "
        f"it {breach.deed(proof.model, run, proof.written)}"
        f"{f' while {given}' if given else ''}."
    )
