"""Chooses the automations that have a say in what follows an event."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from ..clashes import disputed
from ..rules import Rule, element_of, reading
from ..runs import Way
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


def troupe(study: Study, ways: Collection[Way], leads: Iterable[Rule]) -> Troupe:
    """Return some ways as a troupe."""
    listeners: dict[str, list[Way]] = {}
    for way in ways:
        for source in study.sources(way.start):
            listeners.setdefault(source, []).append(way)
    switched = (w.rule for w in ways if reading(w.rule.entity_id) in study.writers)
    return Troupe(listeners, frozenset(leads), frozenset(switched))


def cascade(study: Study, ways: Iterable[Way]) -> list[Way]:
    """Return some ways, and all that they may lead to."""
    return [*distances(ways, study.followers, _REACH)]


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
