"""Plays an event through, with every automation that has a say, in the real order.

The kinds reason about the runs of a fault alone, one after another. That covers every
state at once, but not what comes between the runs. So a rehearsal has to bear out what
they find, and where few automations are tangled, it also looks by itself.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from ...logic.build import all_of
from ...logic.formula import TRUE, Field, Formula
from ..report.findings import Kind
from ..report.wording import named
from ..rules import Rule, Wait
from ..solver import Model, Undecided
from ..symbolic.context import AnalysisContext
from ..symbolic.events import due, outside
from ..symbolic.runs import EntryPath, SymbolicRun
from .choices import paths
from .execution import Effort, Execution
from .observations import (
    KINDS,
    LONGEST_CHAIN,
    LONGEST_CYCLE,
    FaultClaim,
    ObservedFault,
    sightings,
)
from .participants import Participants, around, participants, tangle
from .stepped_run import PendingEvent

__all__ = [
    "LONGEST_CHAIN",
    "LONGEST_CYCLE",
    "FaultClaim",
    "ObservedFault",
    "bear_out",
    "tangles",
]

_FOR_A_FINDING = Effort(steps=2000, runs=60)
_FOR_A_TANGLE = Effort(steps=4000, runs=24, patience=10)


def bear_out(
    analysis: AnalysisContext,
    kind: Kind,
    runs: Sequence[SymbolicRun],
    found: FaultClaim,
    fields: Collection[Field] = (),
) -> FaultClaim:
    """Look for a path on which some runs show a fault, as a claim has it.

    What else that takes is added to the claim. If there is none, it has a doubt.
    """
    is_sure = found.model.certain and not found.doubt
    if is_sure and all(_is_playable(run, found.model) for run in runs):
        with suppress(Undecided):
            return _borne_out(analysis, kind, runs, found, fields)
    return found


def _borne_out(
    analysis: AnalysisContext,
    kind: Kind,
    runs: Sequence[SymbolicRun],
    found: FaultClaim,
    fields: Collection[Field],
) -> FaultClaim:
    claim, leads = found.claim, dict.fromkeys(run.rule for run in runs).keys()
    cue = PendingEvent(runs[0].cause, _sources(analysis, runs))
    ways = around(analysis, cue, leads)
    cast = participants(analysis, ways, leads)
    # If it shows with all the others running, the witness need say nothing of them.
    crowd = replace(cast, leads=frozenset(way.rule for way in ways))
    takes = chain(
        _takes(analysis, crowd, cue, claim, replace(_FOR_A_FINDING, steps=0)),
        _takes(analysis, cast, cue, claim, _FOR_A_FINDING),
    )
    dropped: set[Rule] = set()
    for tried, take in enumerate(takes):
        dropped |= take.dropped
        for seen in sightings(take, kind):
            if (
                {run.rule for run in seen.runs} == leads
                and all(run.rule in leads for run in seen.lineage)
                and (seen.field is None or seen.field in fields)
                and (model := analysis.solver.solve(claim, seen.facts))
            ):
                fuller = FaultClaim(all_of([claim, seen.facts]), model)
                return fuller if tried and model.certain else found
    doubt = "it depends on the order in which automations start, or on what others do"
    if busy := next((run.rule for run in runs if run.rule in dropped), None):
        doubt = f"if the change is reported at once, {named(busy)} is still running"
    return replace(found, doubt=doubt)


def _takes(
    analysis: AnalysisContext,
    cast: Participants,
    cue: PendingEvent,
    given: Formula,
    effort: Effort,
) -> Iterator[Execution]:
    left = effort.steps
    for take in paths(analysis.solver, given, partial(Execution, cast, cue, effort)):
        yield take
        if (left := left - take.steps - take.choices.forks - 1) < 0:
            return


def _sources(analysis: AnalysisContext, runs: Sequence[SymbolicRun]) -> tuple[str, ...]:
    """Return those of the outside event, which the runs that it starts all share."""
    first, *others = (
        analysis.sources(run.way.start) for run in runs if run.cause is runs[0].cause
    )
    return tuple(s for s in first if all(s in sources for sources in others))


def _is_playable(run: SymbolicRun, model: Model) -> bool:
    """Return whether time alone gets a run as far as it goes, and is known."""
    return run.way.start.trigger.hold is not None and all(
        effect.step.is_delay and effect.step.seconds is not None
        for effect in run.effects
        if isinstance(effect.step, Wait) and model.value(effect.guard)
    )


def tangles(analysis: AnalysisContext) -> Iterator[ObservedFault]:
    """Yield what shows in the events that lead to a few automations at odds."""
    events: dict[tuple[str, Formula | None], list[EntryPath]] = {}
    for way in analysis.ways:
        time = due(way.start.trigger)
        for source in analysis.sources(way.start):
            events.setdefault((source, time), []).append(way)
    for (source, time), ways in events.items():
        if any(analysis.followers(way.start) for way in ways) or len(ways) > 1:
            yield from analysis.once(_look_into, source, time, tuple(ways))


def _look_into(
    analysis: AnalysisContext,
    source: str,
    time: Formula | None,
    woken: Sequence[EntryPath],
) -> list[ObservedFault]:
    if not (ways := tangle(analysis, woken, _FOR_A_TANGLE.patience)):
        return []
    rules = {way.rule for way in ways}
    trigger = woken[0].start.trigger
    any_event = replace(trigger, fires=trigger.fires if time else TRUE, hold=0)
    cause = outside(analysis.root, [source], [any_event])
    cast, cue = participants(analysis, ways, rules), PendingEvent(cause, (source,))
    found: dict[object, ObservedFault] = {}
    with analysis.attempt(f"what follows when {trigger.description}", woken[0].rule):
        for take in _takes(analysis, cast, cue, cause.happens, _FOR_A_TANGLE):
            for seen in chain.from_iterable(sightings(take, kind) for kind in KINDS):
                key = seen.kind, seen.field, *(run.way for run in seen.runs)
                if seen.kind == "loop" and (_has_detour(seen) or take.counts):
                    continue
                if key not in found and analysis.solver.satisfiable(seen.facts):
                    found[key] = seen
    return [*found.values()]


def _has_detour(loop: ObservedFault) -> bool:
    """Return whether a lap has a shorter one inside it."""
    return len({run.rule for run in loop.runs}) < len(loop.runs) - 1
