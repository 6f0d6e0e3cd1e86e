"""Chooses the automations that have a say in what follows an event."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, combinations_with_replacement, pairwise

from ...logic.formula import FALSE, TRUE
from ..rules import (
    SCENES,
    Command,
    Moment,
    Rule,
    Start,
    Step,
    Wait,
    element_of,
    reading,
)
from ..symbolic.clashes import disputed
from ..symbolic.context import Study, distances, readings
from ..symbolic.runs import Way, touches
from .stepped_run import Cue

#: How many automations may pass an event on to one that has a say.
_REACH = 6
#: The most automations in a tangle that is looked into, and the most entities.
LARGEST_TANGLE = 5

type Wanted = Callable[[Way], bool]


@dataclass(frozen=True, slots=True)
class Troupe:
    """The ways that take part, by the sources that they listen to."""

    listeners: Mapping[str, Sequence[Way]]
    #: Where a path may go either way, these run and the others do not.
    leads: frozenset[Rule]
    #: Those that an automation switches on or off.
    switched: frozenset[Rule]
    #: The steps that matter to another, with their positions.
    lines: Mapping[Start, Sequence[tuple[int, Step]]]


def troupe(study: Study, ways: Collection[Way], leads: Iterable[Rule]) -> Troupe:
    """Return some ways as a troupe."""
    listeners: dict[str, list[Way]] = {}
    for way in ways:
        for source in study.sources(way.start):
            listeners.setdefault(source, []).append(way)
    switched = (w.rule for w in ways if reading(w.rule.entity_id) in study.writers)
    read = {f for w in ways for each in readings(w.start) for f in study.fields(each)}
    pairs = combinations_with_replacement(ways, 2)
    shared = (field for a, b in pairs for field in disputed(study, a.start, b.start))
    watched = {*listeners, *map(element_of, (*read, *shared))}
    lines = {way.start: [*_lines(way.start, watched)] for way in ways}
    return Troupe(listeners, frozenset(leads), frozenset(switched), lines)


def _lines(start: Start, watched: Collection[str]) -> Iterator[tuple[int, Step]]:
    for index, (step, ahead) in enumerate(pairwise((*start.steps, Step()))):
        if isinstance(step, Command):
            writes = tuple(write for write in step.writes if write.entity in watched)
            if writes or step.halts or step.action in SCENES or not step.modelled:
                yield index, replace(step, writes=writes)
        elif isinstance(step, Moment | Wait) or touches(step, watched):
            yield index, step
        if ahead.depth < step.depth:
            yield index, Moment(name="end of a block", depth=ahead.depth)


def around(study: Study, cue: Cue, leads: Collection[Rule]) -> list[Way]:
    """Return the ways that an event may start, and that may affect some rules."""
    near = _bearing_on(study, leads, lambda way: _hold(way) < math.inf)
    woken = (
        way
        for way in near
        if not {*cue.sources}.isdisjoint(study.sources(way.start))
        and cue.cause.fires(way.start.trigger) is not FALSE
    )
    started = _cascade(study, woken, near.__contains__)
    return [*_bearing_on(study, leads, started.__contains__)]


def tangle(study: Study, woken: Iterable[Way], patience: float) -> list[Way]:
    """Return the ways at odds after an event, if they are few, small and understood."""
    started = _cascade(study, woken, lambda way: _hold(way) < patience)
    if len({way.rule for way in started}) > 2 * LARGEST_TANGLE:
        return []
    ways = [*_bearing_on(study, _at_odds(study, started), started.__contains__)]
    rules = {way.rule for way in ways}
    fields = (f for w in ways for f in (*readings(w.start), *study.writes[w.start]))
    entities = {*map(element_of, fields)} - {rule.entity_id for rule in rules}
    if max(len(rules), len(entities)) > LARGEST_TANGLE or any(r.gaps for r in rules):
        return []
    linked = any(other in ways for way in ways for other in study.leaders[way.start])
    return ways if linked or (len(ways) > 2 and any(map(_is_choosy, ways))) else []


def _is_choosy(way: Way) -> bool:
    tests = (way.start.condition, *(step.guard for step in way.start.steps))
    return any(test is not TRUE for test in tests)


def _hold(way: Way) -> float:
    return math.inf if way.start.trigger.hold is None else way.start.trigger.hold


def _cascade(study: Study, ways: Iterable[Way], wanted: Wanted) -> Mapping[Way, int]:
    """Return some ways, and all that they may lead to."""
    return distances(
        filter(wanted, ways), lambda s: filter(wanted, study.followers(s)), _REACH
    )


def _bearing_on(
    study: Study, rules: Iterable[Rule], wanted: Wanted
) -> Mapping[Way, int]:
    """Return the ways of some rules, and those that may affect them at any remove."""

    def others(start: Start) -> Iterator[Way]:
        rules = (way.rule for way in filter(wanted, _influences(study, start)))
        return filter(wanted, (way for rule in rules for way in study.ways_of[rule]))

    own = (way for rule in rules for way in study.ways_of[rule])
    return distances(filter(wanted, own), others, _REACH)


def _influences(study: Study, start: Start) -> list[Way]:
    """Return the ways that may set another off, or set what it looks at."""
    read = (field for each in readings(start) for field in study.fields(each))
    watched = map(reading, study.sources(start))
    return [*study.leaders[start], *study.writing([*read, *watched])]


def _at_odds(study: Study, ways: Collection[Way]) -> list[Rule]:
    """Return the rules of those ways that may start themselves, or undo another."""
    pairs = (
        p for p in combinations(ways, 2) if disputed(study, p[0].start, p[1].start)
    )
    cyclic = (
        way
        for way in ways
        if way in _cascade(study, study.followers(way.start), ways.__contains__)
    )
    return [*dict.fromkeys(way.rule for way in chain(*pairs, cyclic))]
