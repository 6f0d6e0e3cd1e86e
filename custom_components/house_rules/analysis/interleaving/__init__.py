"""Executes the automations that follow an event, in Home Assistant's real order.

The searches in `kinds` consider only a fault's own runs, one after another. That covers
every state at once, but not what happens between the runs. So `validate` checks their
claims by interleaved execution.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from ...logic.build import all_of
from ...logic.formula import Formula
from ..ordinary.question import Verdict
from ..report.findings import Kind
from ..report.wording import named
from ..rules import Rule, Wait
from ..solver import Model, Undecided
from ..symbolic.context import AnalysisContext
from ..symbolic.runs import SymbolicRun
from .choices import explore
from .execution import Execution
from .observations import observe
from .participants import Participants, participants, relevant_paths
from .stepped_run import PendingEvent

#: The most steps that are executed for one finding, in all executions together.
MOST_STEPS = 2000


def validate(
    analysis: AnalysisContext, kind: Kind, runs: Sequence[SymbolicRun], found: Verdict
) -> Verdict:
    """Look for an interleaved execution in which some runs show a claimed fault.

    Any further facts that it needs are added to the claim. If there is no such
    execution, the claim gets a doubt.
    """
    if not (found.is_sure and all(_can_execute(run, found.model) for run in runs)):
        return found
    given, preferred = found.narrowed, dict.fromkeys(run.rule for run in runs).keys()
    event = PendingEvent(runs[0].cause, runs[0].cause.sources)
    paths = analysis.compared(relevant_paths, event, tuple(preferred))
    chosen = participants(analysis, paths, preferred)
    # If it shows with all the others running, the witness need say nothing of them.
    everyone = replace(chosen, preferred=frozenset(path.rule for path in paths))
    executions = chain(
        _executions(analysis, everyone, event, given, 0),
        _executions(analysis, chosen, event, given, MOST_STEPS),
    )
    dropped: set[Rule] = set()
    try:
        for tried, execution in enumerate(executions):
            dropped |= execution.dropped
            for seen in observe(execution, kind, [run.rule for run in runs]):
                if (seen.field is None or seen.field in found.stakes) and (
                    model := analysis.solver.solve(given, seen.facts)
                ):
                    claim = all_of([found.claim, seen.facts])
                    fuller = replace(found, claim=claim, model=model)
                    return fuller if tried and model.certain else found
    except Undecided:
        return found
    doubt = "it depends on the order in which automations start, or on what others do"
    if busy := next((run.rule for run in runs if run.rule in dropped), None):
        doubt = f"if the change is reported at once, {named(busy)} is still running"
    situation = replace(found.situation, is_harmless=True)
    return replace(found, doubt=doubt, situation=situation)


def _executions(
    analysis: AnalysisContext,
    chosen: Participants,
    event: PendingEvent,
    given: Formula,
    steps: int,
) -> Iterator[Execution]:
    for execution in explore(analysis.solver, given, partial(Execution, chosen, event)):
        yield execution
        if (steps := steps - execution.steps - execution.choices.forks - 1) < 0:
            return


def _can_execute(run: SymbolicRun, model: Model) -> bool:
    """Return whether a run's `for` and waits are all delays of known length."""
    return run.path.trigger.hold is not None and all(
        effect.step.is_delay and effect.step.seconds is not None
        for effect in run.effects
        if isinstance(effect.step, Wait) and model.value(effect.guard)
    )
