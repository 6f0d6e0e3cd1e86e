"""Chooses the automations that have a say in what follows an event."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, combinations_with_replacement, pairwise

from ...logic.formula import FALSE, TRUE
from ..rules import (
    SCENES,
    Command,
    Rule,
    Start,
    Step,
    TimeMark,
    Wait,
    element_of,
    reading,
)
from ..symbolic.clashes import disputed
from ..symbolic.context import AnalysisContext, distances, readings
from ..symbolic.runs import EntryPath, touches
from .stepped_run import PendingEvent

#: How many automations may pass an event on to one that has a say.
_REACH = 6
#: The most automations in a tangle that is looked into, and the most entities.
LARGEST_TANGLE = 5

type Wanted = Callable[[EntryPath], bool]


@dataclass(frozen=True, slots=True)
class Participants:
    """The ways that take part, by the sources that they listen to."""

    listeners: Mapping[str, Sequence[EntryPath]]
    #: Where a path may go either way, these run and the others do not.
    leads: frozenset[Rule]
    #: Those that an automation switches on or off.
    switched: frozenset[Rule]
    #: The steps that matter to another, with their positions.
    lines: Mapping[Start, Sequence[tuple[int, Step]]]


def participants(
    analysis: AnalysisContext, ways: Collection[EntryPath], leads: Iterable[Rule]
) -> Participants:
    """Return some ways as a troupe."""
    listeners: dict[str, list[EntryPath]] = {}
    for way in ways:
        for source in analysis.sources(way.start):
            listeners.setdefault(source, []).append(way)
    switched = (w.rule for w in ways if reading(w.rule.entity_id) in analysis.writers)
    read = {
        f for w in ways for each in readings(w.start) for f in analysis.fields(each)
    }
    pairs = combinations_with_replacement(ways, 2)
    shared = (field for a, b in pairs for field in disputed(analysis, a.start, b.start))
    watched = {*listeners, *map(element_of, (*read, *shared))}
    lines = {way.start: [*_lines(way.start, watched)] for way in ways}
    return Participants(listeners, frozenset(leads), frozenset(switched), lines)


def _lines(start: Start, watched: Collection[str]) -> Iterator[tuple[int, Step]]:
    for index, (step, ahead) in enumerate(pairwise((*start.steps, Step()))):
        if isinstance(step, Command):
            writes = tuple(write for write in step.writes if write.entity in watched)
            if writes or step.halts or step.action in SCENES or not step.modelled:
                yield index, replace(step, writes=writes)
        elif isinstance(step, TimeMark | Wait) or touches(step, watched):
            yield index, step
        if ahead.depth < step.depth:
            yield index, TimeMark(name="end of a block", depth=ahead.depth)


def around(
    analysis: AnalysisContext, cue: PendingEvent, leads: Collection[Rule]
) -> list[EntryPath]:
    """Return the ways that an event may start, and that may affect some rules."""
    near = _bearing_on(analysis, leads, lambda way: _hold(way) < math.inf)
    woken = (
        way
        for way in near
        if not {*cue.sources}.isdisjoint(analysis.sources(way.start))
        and cue.cause.fires(way.start.trigger) is not FALSE
    )
    started = _cascade(analysis, woken, near.__contains__)
    return [*_bearing_on(analysis, leads, started.__contains__)]


def tangle(
    analysis: AnalysisContext, woken: Iterable[EntryPath], patience: float
) -> list[EntryPath]:
    """Return the ways at odds after an event, if they are few, small and understood."""
    started = _cascade(analysis, woken, lambda way: _hold(way) < patience)
    if len({way.rule for way in started}) > 2 * LARGEST_TANGLE:
        return []
    ways = [*_bearing_on(analysis, _at_odds(analysis, started), started.__contains__)]
    rules = {way.rule for way in ways}
    fields = (f for w in ways for f in (*readings(w.start), *analysis.writes[w.start]))
    entities = {*map(element_of, fields)} - {rule.entity_id for rule in rules}
    if max(len(rules), len(entities)) > LARGEST_TANGLE or any(r.gaps for r in rules):
        return []
    linked = any(other in ways for way in ways for other in analysis.leaders[way.start])
    return ways if linked or (len(ways) > 2 and any(map(_is_choosy, ways))) else []


def _is_choosy(way: EntryPath) -> bool:
    tests = (way.start.condition, *(step.guard for step in way.start.steps))
    return any(test is not TRUE for test in tests)


def _hold(way: EntryPath) -> float:
    return math.inf if way.start.trigger.hold is None else way.start.trigger.hold


def _cascade(
    analysis: AnalysisContext, ways: Iterable[EntryPath], wanted: Wanted
) -> Mapping[EntryPath, int]:
    """Return some ways, and all that they may lead to."""
    return distances(
        filter(wanted, ways), lambda s: filter(wanted, analysis.followers(s)), _REACH
    )


def _bearing_on(
    analysis: AnalysisContext, rules: Iterable[Rule], wanted: Wanted
) -> Mapping[EntryPath, int]:
    """Return the ways of some rules, and those that may affect them at any remove."""

    def others(start: Start) -> Iterator[EntryPath]:
        rules = (way.rule for way in filter(wanted, _influences(analysis, start)))
        return filter(wanted, (way for rule in rules for way in analysis.ways_of[rule]))

    own = (way for rule in rules for way in analysis.ways_of[rule])
    return distances(filter(wanted, own), others, _REACH)


def _influences(analysis: AnalysisContext, start: Start) -> list[EntryPath]:
    """Return the ways that may set another off, or set what it looks at."""
    read = (field for each in readings(start) for field in analysis.fields(each))
    watched = map(reading, analysis.sources(start))
    return [*analysis.leaders[start], *analysis.writing([*read, *watched])]


def _at_odds(analysis: AnalysisContext, ways: Collection[EntryPath]) -> list[Rule]:
    """Return the rules of those ways that may start themselves, or undo another."""
    pairs = (
        p for p in combinations(ways, 2) if disputed(analysis, p[0].start, p[1].start)
    )
    cyclic = (
        way
        for way in ways
        if way in _cascade(analysis, analysis.followers(way.start), ways.__contains__)
    )
    return [*dict.fromkeys(way.rule for way in chain(*pairs, cyclic))]
