"""Chooses the automations that have a say in what follows an event."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from ..clashes import disputed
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
from ..runs import Way, touches
from ..study import Study, distances, readings

#: How many automations may pass an event on to one that has a say.
_REACH = 6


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
    shared = (
        f for a, b in combinations(ways, 2) for f in disputed(study, a.start, b.start)
    )
    watched = {*listeners, *map(element_of, (*read, *shared))}
    lines = {way.start: [*_lines(way.start, watched)] for way in ways}
    return Troupe(listeners, frozenset(leads), frozenset(switched), lines)


def _lines(start: Start, watched: Collection[str]) -> Iterator[tuple[int, Step]]:
    for index, step in enumerate(start.steps):
        if isinstance(step, Command):
            writes = tuple(write for write in step.writes if write.entity in watched)
            if writes or step.halts or step.action in SCENES or not step.modelled:
                yield index, replace(step, writes=writes)
        elif isinstance(step, Moment | Wait) or touches(step, watched):
            yield index, step


def cascade(study: Study, ways: Iterable[Way], patience: float = math.inf) -> list[Way]:
    """Return some ways and all that they may lead to, bar those with a long `for`."""

    def prompt(some: Iterable[Way]) -> list[Way]:
        holds = ((way, way.start.trigger.hold) for way in some)
        return [way for way, hold in holds if hold is not None and hold < patience]

    return [*distances(prompt(ways), lambda s: prompt(study.followers(s)), _REACH)]


def bearing_on(study: Study, leads: Collection[Rule], ways: Sequence[Way]) -> list[Way]:
    """Return those of some ways that may change what some rules do, at any remove."""
    chosen = [way for way in ways if way.rule in leads]
    for way in chosen:  # It grows.
        chosen += [w for w in ways if w not in chosen and _affects(study, w, way)]
    return chosen


def _affects(study: Study, one: Way, other: Way) -> bool:
    """Return whether a way may start another, hold it up or set what it looks at."""
    if one.rule is other.rule or any(
        way.start is other.start for way in study.followers(one.start)
    ):
        return True
    reads = {field for each in readings(other.start) for field in study.fields(each)}
    sources = study.sources(other.start)
    return any(
        field in reads or element_of(field) in sources
        for field in study.writes[one.start]
    )


def at_odds(study: Study, ways: Sequence[Way]) -> set[Rule]:
    """Return the rules of those ways that may start themselves, or undo another."""
    pairs = (
        p for p in combinations(ways, 2) if disputed(study, p[0].start, p[1].start)
    )
    cyclic = (w for w in ways if w in cascade(study, study.followers(w.start)))
    return {way.rule for pair in pairs for way in pair} | {way.rule for way in cyclic}
