"""Executes the automations that follow an event, in Home Assistant's real order.

The searches in `kinds` consider only a fault's own runs, one after another. That covers
every state at once, but not what happens between the runs. So `validate` checks their
claims by interleaved execution, and `search_clusters` looks for more faults wherever a
few automations interact.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, product

from ...logic.build import all_of
from ...logic.formula import TRUE, Field, Formula
from ..iteration import index_by
from ..report.findings import Kind
from ..report.wording import named
from ..rules import Rule, Wait
from ..solver import Model, Undecided
from ..symbolic.context import AnalysisContext
from ..symbolic.events import due, outside
from ..symbolic.runs import EntryPath, SymbolicRun
from .choices import explore
from .execution import Execution, SearchLimits
from .observations import KINDS, FaultClaim, ObservedFault, observe
from .participants import Participants, cluster, participants, relevant_paths
from .stepped_run import PendingEvent

_FOR_A_FINDING = SearchLimits(steps=2000, runs=60)
_FOR_A_CLUSTER = SearchLimits(steps=4000, runs=24, patience=10)


def validate(
    analysis: AnalysisContext,
    kind: Kind,
    runs: Sequence[SymbolicRun],
    found: FaultClaim,
    fields: Collection[Field] = (),
) -> FaultClaim:
    """Look for an interleaved execution in which some runs show a claimed fault.

    Any further facts that it needs are added to the claim. If there is no such
    execution, the claim gets a doubt.
    """
    is_sure = found.model.certain and not found.doubt
    if not (is_sure and all(_can_execute(run, found.model) for run in runs)):
        return found
    claim, preferred = found.claim, dict.fromkeys(run.rule for run in runs).keys()
    event = PendingEvent(runs[0].cause, _sources(analysis, runs))
    paths = relevant_paths(analysis, event, preferred)
    chosen = participants(analysis, paths, preferred)
    # If it shows with all the others running, the witness need say nothing of them.
    everyone = replace(chosen, preferred=frozenset(path.rule for path in paths))
    executions = chain(
        _executions(analysis, everyone, event, claim, replace(_FOR_A_FINDING, steps=0)),
        _executions(analysis, chosen, event, claim, _FOR_A_FINDING),
    )
    dropped: set[Rule] = set()
    try:
        for tried, execution in enumerate(executions):
            dropped |= execution.dropped
            for seen in observe(execution, kind):
                if (
                    {run.rule for run in seen.runs} == preferred
                    and all(run.rule in preferred for run in seen.ancestors)
                    and (seen.field is None or seen.field in fields)
                    and (model := analysis.solver.solve(claim, seen.facts))
                ):
                    fuller = FaultClaim(all_of([claim, seen.facts]), model)
                    return fuller if tried and model.certain else found
    except Undecided:
        return found
    doubt = "it depends on the order in which automations start, or on what others do"
    if busy := next((run.rule for run in runs if run.rule in dropped), None):
        doubt = f"if the change is reported at once, {named(busy)} is still running"
    return replace(found, doubt=doubt)


def _executions(
    analysis: AnalysisContext,
    chosen: Participants,
    event: PendingEvent,
    given: Formula,
    limits: SearchLimits,
) -> Iterator[Execution]:
    left, execute = limits.steps, partial(Execution, chosen, event, limits)
    for execution in explore(analysis.solver, given, execute):
        yield execution
        if (left := left - execution.steps - execution.choices.forks - 1) < 0:
            return


def _sources(analysis: AnalysisContext, runs: Sequence[SymbolicRun]) -> tuple[str, ...]:
    """Return the sources shared by all the runs that the outside event starts."""
    first, *others = (
        analysis.sources(run.path.start) for run in runs if run.cause is runs[0].cause
    )
    return tuple(s for s in first if all(s in sources for sources in others))


def _can_execute(run: SymbolicRun, model: Model) -> bool:
    """Return whether a run's `for` and waits are all delays of known length."""
    return run.path.trigger.hold is not None and all(
        effect.step.is_delay and effect.step.seconds is not None
        for effect in run.effects
        if isinstance(effect.step, Wait) and model.value(effect.guard)
    )


def search_clusters(analysis: AnalysisContext) -> Iterator[ObservedFault]:
    """Yield the faults seen after each event that starts a small cluster of rules."""
    events = index_by(
        analysis.paths,
        lambda path: product(analysis.sources(path.start), [due(path.trigger)]),
    )
    for (source, time), paths in events.items():
        if any(analysis.followers(path.start) for path in paths) or len(paths) > 1:
            yield from analysis.once(_search_cluster, source, time, tuple(paths))


def _search_cluster(
    analysis: AnalysisContext,
    source: str,
    time: Formula | None,
    triggered: Sequence[EntryPath],
) -> list[ObservedFault]:
    if not (paths := cluster(analysis, triggered, _FOR_A_CLUSTER.patience)):
        return []
    rules = {path.rule for path in paths}
    trigger = triggered[0].start.trigger
    any_event = replace(trigger, fires=trigger.fires if time else TRUE, hold=0)
    cause = outside(analysis.root, [source], [any_event])
    chosen, event = participants(analysis, paths, rules), PendingEvent(cause, (source,))
    found: dict[object, ObservedFault] = {}
    executions = _executions(analysis, chosen, event, cause.happens, _FOR_A_CLUSTER)
    question = f"what follows when {trigger.description}"
    with analysis.attempt(question, triggered[0].rule):
        for execution in executions:
            for seen in chain.from_iterable(observe(execution, kind) for kind in KINDS):
                key = seen.kind, seen.field, *(run.path for run in seen.runs)
                if seen.kind == "loop" and (_has_detour(seen) or execution.is_counting):
                    continue
                if key not in found and analysis.solver.satisfiable(seen.facts):
                    found[key] = seen
    return [*found.values()]


def _has_detour(loop: ObservedFault) -> bool:
    """Return whether a loop has a shorter one inside it."""
    return len({run.rule for run in loop.runs}) < len(loop.runs) - 1
