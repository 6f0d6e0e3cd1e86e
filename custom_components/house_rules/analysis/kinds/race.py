"""Finds pairs of automations that one event starts, and that set different values."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from ...logic.build import all_of
from ...logic.formula import TRUE, Const, Field
from ..interleaving import validate
from ..ordinary.question import Question, Verdict
from ..ordinary.table import judge
from ..report.wording import named, subject, value_of
from ..rules import Wait, element_of
from ..symbolic import timing
from ..symbolic.clashes import disputed, replaces, take_effect
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.events import TriggeringEvent, due, is_timed, outside
from ..symbolic.runs import EntryPath, SymbolicRun
from ..symbolic.witnesses import WitnessBuilder

#: Once this many automations race over an entity, each further one is paired only once.
LARGEST_CROWD = 6


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield faults for each pair of automations, covering all they race over."""
    loops = [finding for finding in analysis.found("loop") if finding.is_told]
    certain: dict[frozenset[str], set[str]] = defaultdict(set)
    #: By event and entity, the automations that are known to race over it.
    racing: dict[Hashable, set[str]] = defaultdict(set)
    for one, other in _rivals(analysis):
        pair, event = frozenset({one.rule.key, other.rule.key}), _event(one, other)
        looping = {
            e for loop in loops if pair <= {*loop.automations} for e in loop.entities
        }
        fields = [
            field
            for field in disputed(analysis, one.start, other.start)
            for crowd in [racing[event, element_of(field)]]
            if len(crowd) <= LARGEST_CROWD or not pair <= crowd
        ]
        while fields := [
            f for f in fields if element_of(f) not in looping | certain[pair]
        ]:
            if analysis.are_exclusive(one.rule, other.rule):
                break
            faults = analysis.once(_until_certain, one, other, tuple(fields))
            yield from faults
            shown = (f.finding for f in faults if f.finding.shown_by_default)
            if not (found := {e for finding in shown for e in finding.entities}):
                break
            certain[pair] |= found
            for entity in found:
                racing[event, entity] |= pair


def _event(one: EntryPath, other: EntryPath) -> Hashable:
    """Return a key for the event that starts two paths."""
    sources = frozenset(one.trigger.sources).intersection(other.trigger.sources)
    return sources, due(one.trigger) or due(other.trigger)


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
    # A device's fields mostly have the same writers.
    for writers in dict.fromkeys(map(tuple, analysis.writers.values())):
        together = defaultdict(list)
        for path in writers:
            for source in analysis.sources(path.start):
                together[source, path.trigger.hold].append(path)
        for paths in together.values():
            for one, other in combinations(paths, 2):
                if one.rule not in analysis.focus and other.rule not in analysis.focus:
                    continue
                times = {due(one.trigger), due(other.trigger)}
                apart = len(times) == 2 and all(isinstance(t, Const) for t in times)
                pair = _equivalence_key(one), _equivalence_key(other)
                if one.rule is not other.rule and not apart and pair not in seen:
                    seen.add(pair)
                    yield one, other


def _equivalence_key(path: EntryPath) -> Hashable:
    """Return a key shared by a rule's triggers that imply nothing about the state."""
    start = path.start
    timed = any(map(is_timed, start.trigger.sources))
    blank = start.trigger.fires is TRUE and not timed
    return (path.rule, start.condition, start.steps) if blank else path


def _races(
    analysis: AnalysisContext, one: EntryPath, other: EntryPath, fields: list[Field]
) -> Iterator[Fault]:
    triggers = one.trigger, other.trigger
    shared = [
        s for s in analysis.sources(one.start) if s in analysis.sources(other.start)
    ]
    cause = outside(analysis.root, shared, triggers)
    if not analysis.solver.satisfiable(*map(cause.fires, triggers)):
        return
    for paths in _in_step(one, other):
        yield from _orders(analysis, paths, cause, fields)


def _in_step(one: EntryPath, other: EntryPath) -> Iterator[tuple[EntryPath, EntryPath]]:
    """Yield two paths, and then the same past each `wait_template` that they share.

    If it is true already, neither pauses. If it is not, one change wakes both.
    """
    yield one, other
    for (i, mine), (j, theirs) in zip(_waits(one), _waits(other), strict=False):
        if mine.test is None or mine.test is not theirs.test:
            return
        yield replace(one, through=i + 1), replace(other, through=j + 1)


def _waits(path: EntryPath) -> Iterator[tuple[int, Wait]]:
    return ((i, s) for i, s in enumerate(path.start.steps) if isinstance(s, Wait))


def _orders(
    analysis: AnalysisContext,
    paths: tuple[EntryPath, EntryPath],
    cause: TriggeringEvent,
    fields: list[Field],
) -> Iterator[Fault]:
    for first_path, second_path in (paths, paths[::-1]):
        first = SymbolicRun(first_path, cause)
        if not analysis.solver.satisfiable(first.starts):
            continue
        second = SymbolicRun(second_path, cause, timing.first_break(first))
        runs, clashes = (first, second), replaces(second, first, fields)
        happens = all_of([first.starts, second.starts, take_effect(runs, fields)])
        if verdict := judge(Question(analysis, "race", runs, happens, clashes)):
            yield _fault(analysis, runs, validate(analysis, "race", runs, verdict))


def _fault(
    analysis: AnalysisContext, runs: tuple[SymbolicRun, SymbolicRun], verdict: Verdict
) -> Fault:
    (first, second), model, field = runs, verdict.model, verdict.fields[0]
    mine, theirs = (value_of(field, model.value(run.state.read(field))) for run in runs)
    builder = WitnessBuilder(
        analysis.home, model, runs, verdict.fields, [verdict.claim]
    )
    summary = (
        f"When {first.path.trigger.description}, {named(first.rule)} sets "
        f"{subject(analysis.home, field)} to {mine} and {named(second.rule)} "
        f"sets it to {theirs}, so the outcome depends on which runs last."
    )
    ending = "nothing decides which of the two runs last"
    finding = builder.finding("race", (run.rule.key for run in runs), summary, ending)
    event = _event(first.path, second.path)
    return Fault(verdict.on(finding), runs, builder.commands, cause=event)
