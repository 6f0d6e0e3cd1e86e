"""One event starts two automations that set one entity to different values."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from ...logic.build import all_of, any_of
from ...logic.formula import FALSE, TRUE, Const, Field, Formula
from ..interleaving import FaultClaim, ObservedFault, bear_out
from ..report.findings import Finding
from ..report.wording import named, spelt, subject
from ..rules import Wait, element_of
from ..symbolic import doubts, timing
from ..symbolic.clashes import disputed, replaces
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.events import TriggeringEvent, due, is_timed, outside
from ..symbolic.runs import EntryPath, SymbolicRun
from ..symbolic.witnesses import WitnessBuilder, entities


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield faults for each pair of automations, which name all that it races over."""
    loops = [finding for finding in analysis.found("loop") if finding.shown_by_default]
    certain: dict[frozenset[str], set[str]] = defaultdict(set)
    for one, other in _rivals(analysis):
        pair = frozenset({one.rule.key, other.rule.key})
        looping = {
            e for loop in loops if pair <= {*loop.automations} for e in loop.entities
        }
        fields = disputed(analysis, one.start, other.start)
        while fields := [
            field
            for field in fields
            if element_of(field) not in looping | certain[pair]
        ]:
            if analysis.take_turns(one.rule, other.rule):
                break
            faults = analysis.once(_until_certain, one, other, tuple(fields))
            yield from faults
            shown = (f.finding for f in faults if f.finding.shown_by_default)
            if not (found := {e for finding in shown for e in finding.entities}):
                break
            certain[pair] |= found


def _until_certain(
    analysis: AnalysisContext, one: EntryPath, other: EntryPath, fields: Sequence[Field]
) -> list[Fault]:
    faults = []
    with analysis.attempt(
        f"whether {named(one.rule)} races {named(other.rule)}", one.rule
    ):
        for fault in _races(analysis, one, other, [*fields]):
            faults.append(fault)
            if fault.finding.shown_by_default:
                break
    return faults


def _rivals(analysis: AnalysisContext) -> Iterator[tuple[EntryPath, EntryPath]]:
    """Yield the pairs that set the same field, and that one event may start."""
    seen = set()
    for writers in analysis.writers.values():
        together = defaultdict(list)
        for way in writers:
            for source in analysis.sources(way.start):
                together[source, way.start.trigger.hold].append(way)
        for ways in together.values():
            for one, other in combinations(ways, 2):
                if one.rule not in analysis.focus and other.rule not in analysis.focus:
                    continue
                times = {due(one.start.trigger), due(other.start.trigger)}
                apart = len(times) == 2 and all(isinstance(t, Const) for t in times)
                pair = _essence(one), _essence(other)
                if one.rule is not other.rule and not apart and pair not in seen:
                    seen.add(pair)
                    yield one, other


def _essence(way: EntryPath) -> Hashable:
    """Return what is equal for a rule's triggers that say nothing about the home."""
    start = way.start
    blank = start.trigger.fires is TRUE and not any(
        map(is_timed, start.trigger.sources)
    )
    return (way.rule, start.condition, start.steps) if blank else way


def _races(
    analysis: AnalysisContext, one: EntryPath, other: EntryPath, fields: list[Field]
) -> Iterator[Fault]:
    triggers = one.start.trigger, other.start.trigger
    shared = [
        s for s in analysis.sources(one.start) if s in analysis.sources(other.start)
    ]
    cause = outside(analysis.root, shared, triggers)
    if not analysis.solver.satisfiable(*map(cause.fires, triggers)):
        return
    by_doubt = defaultdict(list)
    for field in fields:
        by_doubt[doubts.of_clash(analysis, field, one.start, other.start)].append(field)
    for ways in _abreast(one, other):
        for doubt, some in by_doubt.items():
            yield from _orders(analysis, ways, cause, some, doubt)


def _abreast(one: EntryPath, other: EntryPath) -> Iterator[tuple[EntryPath, EntryPath]]:
    """Yield two ways, and then the same past each `wait_template` that they share.

    If it is true already, neither pauses. If it is not, one change wakes both.
    """
    yield one, other
    for (i, mine), (j, theirs) in zip(_waits(one), _waits(other), strict=False):
        if mine.test is None or mine.test is not theirs.test:
            return
        yield replace(one, through=i + 1), replace(other, through=j + 1)


def _waits(way: EntryPath) -> Iterator[tuple[int, Wait]]:
    return ((i, s) for i, s in enumerate(way.start.steps) if isinstance(s, Wait))


def _orders(
    analysis: AnalysisContext,
    ways: tuple[EntryPath, EntryPath],
    cause: TriggeringEvent,
    fields: list[Field],
    harmless: str | None,
) -> Iterator[Fault]:
    for first_way, second_way in (ways, ways[::-1]):
        first = SymbolicRun(first_way, cause)
        if not analysis.solver.satisfiable(first.starts):
            continue
        second = SymbolicRun(second_way, cause, timing.first_break(first))
        clashes = replaces(second, first, fields)
        claim = [first.starts, second.starts, any_of(clashes.values())]
        if FALSE in claim or not (model := analysis.solver.solve(*claim)):
            continue
        clashing = [field for field, clash in clashes.items() if model.value(clash)]
        runs = first, second
        doubt = harmless or doubts.of_race(
            WitnessBuilder(analysis.home, model, runs, clashing, claim), first, second
        )
        found = FaultClaim(all_of(claim), model, doubt)
        shown = bear_out(analysis, "race", runs, found, clashes)
        clashing = [f for f, clash in clashes.items() if shown.model.value(clash)]
        field = clashing[0] if clashing else fields[0]
        values = [run.state.read(field) for run in runs]
        yield _fault(analysis, runs, shown, clashing, field, values)
        if model.certain and shown.doubt == doubt:
            return  # The other order would leave the same doubts.


def sighted(analysis: AnalysisContext, seen: ObservedFault) -> Fault | None:
    """Return a race that a rehearsal has come upon, unless it is meant or known."""
    one, other = seen.runs
    assert seen.field
    pair, entity = {one.rule.key, other.rule.key}, element_of(seen.field)
    if (
        seen.field not in disputed(analysis, one.way.start, other.way.start)
        or analysis.take_turns(one.rule, other.rule)
        or any(
            pair <= {*loop.automations} and entity in loop.entities
            for loop in analysis.found_with((one.rule.key, ("loop",)))
        )
    ):
        return None
    shown = seen.outcome(analysis.solver)
    return _fault(analysis, seen.runs, shown, [seen.field], seen.field, seen.values)


def _fault(
    analysis: AnalysisContext,
    runs: Sequence[SymbolicRun],
    shown: FaultClaim,
    clashing: Sequence[Field],
    field: Field,
    values: Sequence[Formula],
) -> Fault:
    first, second = runs
    mine, theirs = (spelt(shown.model.value(value)) for value in values)
    story = WitnessBuilder(analysis.home, shown.model, runs, clashing, [shown.claim])
    finding = Finding(
        kind="race",
        summary=(
            f"When {first.way.start.trigger.description}, {named(first.rule)} sets "
            f"{subject(analysis.home, field)} to {mine} and {named(second.rule)} "
            f"sets it to {theirs}, so the outcome depends on which runs last."
        ),
        certainty=story.certainty,
        automations=(first.rule.key, second.rule.key),
        entities=entities(clashing),
        locations=story.locations(),
        witness=story.witness("nothing decides which of the two runs last"),
    )
    return Fault(finding.doubted(shown.doubt), (first, second), story.commands)
