"""Finds automations that break a policy alone, given only what they check."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ...logic.formula import Clock, contains, walk
from ..home_protocol import SUN
from ..report.wording import duration, facts, named
from ..rules import reading, unpinned
from ..solver import Model
from ..symbolic.breaches import Breach, Proof
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.grounding import Instance
from ..symbolic.hours import turning_points
from ..symbolic.runs import EntryPath
from ..symbolic.suspects import Suspects
from ..symbolic.windows import Window
from . import over_quota
from .breach_verdicts import MOST_DOUBTED, is_doubted_anyway, verdict_on


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each automation and each policy that it breaks."""
    for policy, instances in analysis.by_policy.items():
        certain: set[str] = set()
        doubted: list[Fault] = []
        for instance in instances:
            with analysis.attempt(
                f"whether an automation breaks {named(policy)}", policy
            ):
                yield from _breaking(analysis, instance, certain, doubted)
                yield from over_quota.faults(analysis, instance, certain)


def _breaking(
    analysis: AnalysisContext,
    instance: Instance,
    certain: set[str],
    doubted: list[Fault],
) -> Iterator[Fault]:
    for path in analysis.once(_lone_suspects, instance):
        if path.rule.key not in certain and (
            fault := analysis.once(_fault, instance, path, len(doubted) >= MOST_DOUBTED)
        ):
            if fault.finding.certainty == "certain":
                certain.add(path.rule.key)
            elif fault.finding.doubt:
                doubted.append(fault)
            yield fault


def _lone_suspects(analysis: AnalysisContext, instance: Instance) -> list[EntryPath]:
    suspects = Suspects(analysis, instance)
    return [path for path in suspects.paths if suspects.may_suffice([path])]


def _fault(
    analysis: AnalysisContext, instance: Instance, path: EntryPath, has_enough: bool
) -> Fault | None:
    # A field that the run sets, and reads again after a wait, may or may not change.
    steadiness = (False, True) if path.through else (False,)
    times = turning_points(analysis.root.value(instance.unsafe))
    for until, steady in product(
        [None, *(times if _has_its_hours(path) else ())], steadiness
    ):
        breach = Breach(analysis, instance, [path], steady=steady, until=until)
        for proof in breach.proofs() if breach.is_conceivable() else ():
            if has_enough and is_doubted_anyway("violation", breach, proof.writers):
                return None
            if not (verdict := verdict_on("violation", breach, proof.writers)):
                continue
            summary = _summary(breach, proof, verdict.model)
            fault = breach.fault("violation", verdict.model, summary)
            return replace(fault, finding=verdict.on(fault.finding))
    return None


def _has_its_hours(path: EntryPath) -> bool:
    """Return whether the clock has a say in when a path runs."""
    guards = (step.guard for step in path.start.steps)
    leaves = map(unpinned, walk(path.trigger.fires, path.start.condition, *guards))
    return any(isinstance(leaf, Clock) or leaf is reading(SUN) for leaf in leaves)


def _summary(breach: Breach, proof: Proof, model: Model) -> str:
    (run,), policy = breach.runs, breach.instance.policy
    given = facts(breach.analysis.home, breach.circumstances(model))
    if breach.lapse:
        given = f", and that is still so when {given or 'the time comes'}"
    elif given:
        given = f" while {given}"
    if (seconds := breach.instance.tolerance) and contains(Window, policy.broken):
        given += f", and that lasts for more than {duration(seconds)}"
    return (
        f"{named(run.rule)} breaks the policy {named(policy)}: "
        f"when {run.path.trigger.description}, "
        f"it {breach.activity(model, run, proof.written)}"
        f"{given}."
    )
