"""Finds automations that break a policy alone, given only what they check."""

from collections.abc import Iterator

from ...logic.policy import Policy
from ..report.wording import facts, named
from ..symbolic.breaches import Breach, Proof, harmful_paths
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.grounding import Instance
from ..symbolic.runs import EntryPath


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each automation and each policy that it breaks."""
    for policy, instances in analysis.by_policy.items():
        certain: set[str] = set()
        for instance in instances:
            with analysis.attempt(
                f"whether an automation breaks {named(policy)}", policy
            ):
                yield from _breaking(analysis, instance, certain)


def _breaking(
    analysis: AnalysisContext, instance: Instance, certain: set[str]
) -> Iterator[Fault]:
    for path in analysis.once(harmful_paths, instance):
        if path.rule.key not in certain and (
            fault := analysis.once(_fault, instance, path)
        ):
            if fault.finding.certainty == "certain":
                certain.add(path.rule.key)
            yield fault


def _fault(
    analysis: AnalysisContext, instance: Instance, path: EntryPath
) -> Fault | None:
    # A field that the run sets, and reads again after a wait, may or may not change.
    for steady in (False, True) if path.through else (False,):
        breach = Breach(analysis, instance, [path], steady=steady)
        if proof := breach.proof():
            summary = _summary(analysis, instance.policy, breach, proof)
            return breach.fault("violation", proof.model, summary)
    return None


def _summary(
    analysis: AnalysisContext, policy: Policy, breach: Breach, proof: Proof
) -> str:
    (run,) = breach.runs
    given = facts(analysis.home, breach.circumstances(proof.model))
    return (
        f"{named(run.rule)} breaks the policy {named(policy)}: "
        f"when {run.path.trigger.description}, "
        f"it {breach.activity(proof.model, run, proof.written)}"
        f"{f' while {given}' if given else ''}."
    )
