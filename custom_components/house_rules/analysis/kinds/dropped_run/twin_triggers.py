"""Finds an event that fires two triggers of an automation whose mode is `single`."""

from collections.abc import Hashable, Iterator
from itertools import combinations

from ....logic.build import all_of, any_of, negate
from ....logic.formula import FALSE, Formula
from ...iteration import group_by
from ...ordinary.question import Question
from ...ordinary.table import judge
from ...report.findings import Finding
from ...rules import Command, Rule, Step, Wait, is_helper
from ...symbolic.context import AnalysisContext
from ...symbolic.events import outside
from ...symbolic.overlaps import is_work, takes_any, whole_run
from ...symbolic.runs import EntryPath, SymbolicRun
from ..single_findings import finding_in
from .simultaneity import JITTER, may_coincide


def find(analysis: AnalysisContext, rule: Rule) -> Iterator[Finding]:
    """Yield a finding for each pair of triggers of which the second's work is lost."""
    for one, other in combinations(analysis.paths_of[rule], 2):
        if (
            one.start.steps is not other.start.steps
            and (sources := may_coincide(one.trigger, other.trigger))
            and (finding := _finding(analysis, one, other, sources))
        ):
            yield finding


def _finding(
    analysis: AnalysisContext, one: EntryPath, other: EntryPath, sources: list[str]
) -> Finding | None:
    solver, triggers = analysis.solver, (one.trigger, other.trigger)
    cause = outside(analysis.root, sources, triggers)
    if not solver.satisfiable(*map(cause.fires, triggers)):
        return None
    first, second = runs = whole_run(one, cause), whole_run(other, cause)
    is_prompt = one.trigger.is_prompt
    busy = takes_any(first, (s for s in one.start.steps if _takes_time(s, is_prompt)))
    happens = all_of([first.starts, second.starts, busy, _other_work(first, second)])
    if not (verdict := judge(Question(analysis, "dropped_run", runs, happens))):
        return None
    problem = (
        f"one event fires two triggers: {one.trigger.description}, and "
        f"{other.trigger.description}. Its mode is single, so the second run is "
        "dropped, and what it would do is not done"
    )
    finding = finding_in(
        one.rule,
        "dropped_run",
        "two triggers",
        problem,
        advice="Set `mode: queued`, or keep the two triggers apart.",
        at=(other.trigger.location, one.trigger.location),
        is_risk=one.rule.drops_quietly
        or not verdict.model.certain
        or _is_special_case(analysis, one, other),
    )
    return verdict.on(finding)


def _takes_time(step: Step, is_prompt: bool) -> bool:
    """Return whether a run is still at a step when the next trigger has its turn."""
    if isinstance(step, Wait):
        return step.test is None and (is_prompt or (step.seconds or JITTER) >= JITTER)
    writes = step.writes if isinstance(step, Command) else ()
    return is_prompt and any(not is_helper(write.entity) for write in writes)


def _other_work(first: SymbolicRun, second: SymbolicRun) -> Formula:
    """Return whether the second run would do something that the first does not."""
    steps = filter(is_work, first.path.start.steps)
    done = {k: takes_any(first, same) for k, same in group_by(steps, _work).items()}
    return any_of(
        all_of([effect.guard, negate(done.get(_work(effect.step), FALSE))])
        for effect in second.effects
        if is_work(effect.step)
    )


def _work(step: Step) -> Hashable:
    return (step.writes if isinstance(step, Command) else ()) or step.location


def _is_special_case(
    analysis: AnalysisContext, one: EntryPath, other: EntryPath
) -> bool:
    """Return whether the second trigger is the wider, so that it may be a fallback."""

    def fires_alone(path: EntryPath, without: EntryPath) -> bool:
        cause = analysis.event(path)
        fired, also = cause.fires(path.trigger), cause.fires(without.trigger)
        return analysis.solver.satisfiable(fired, negate(also))

    return not fires_alone(one, other) and fires_alone(other, one)
