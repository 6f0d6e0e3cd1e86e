"""Chooses the automations that can affect what follows an event."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations_with_replacement, pairwise

from ...logic.formula import FALSE
from ..iteration import index_by
from ..rules import (
    SCENES,
    Command,
    Rule,
    Step,
    TimeMark,
    TriggerPath,
    Wait,
    element_of,
    reading,
)
from ..symbolic.clashes import disputed
from ..symbolic.context import AnalysisContext, distances, readings
from ..symbolic.runs import EntryPath, touches
from .stepped_run import PendingEvent

#: How many automations may pass an event on to one that matters.
_REACH = 6

type Wanted = Callable[[EntryPath], bool]


@dataclass(frozen=True, slots=True)
class Participants:
    """The automations in a simulated play-through, with their triggers and steps."""

    listeners: Mapping[str, Sequence[EntryPath]]
    #: At a fork, these are preferred to run, and the others not to.
    preferred: frozenset[Rule]
    #: The rules that an automation switches on or off.
    switched: frozenset[Rule]
    #: The steps that matter to another rule, with their positions.
    steps: Mapping[TriggerPath, Sequence[tuple[int, Step]]]


def participants(
    analysis: AnalysisContext, paths: Collection[EntryPath], preferred: Iterable[Rule]
) -> Participants:
    """Index some paths for execution, keeping only the steps that matter to others."""
    listeners = index_by(paths, lambda path: analysis.sources(path.start))
    switched = (w.rule for w in paths if reading(w.rule.entity_id) in analysis.writers)
    read = {
        f for w in paths for each in readings(w.start) for f in analysis.fields(each)
    }
    pairs = combinations_with_replacement(paths, 2)
    shared = (field for a, b in pairs for field in disputed(analysis, a.start, b.start))
    watched = {*listeners, *map(element_of, (*read, *shared))}
    steps = {path.start: [*_relevant_steps(path.start, watched)] for path in paths}
    return Participants(listeners, frozenset(preferred), frozenset(switched), steps)


def _relevant_steps(
    start: TriggerPath, watched: Collection[str]
) -> Iterator[tuple[int, Step]]:
    for index, (step, ahead) in enumerate(pairwise((*start.steps, Step()))):
        if isinstance(step, Command):
            writes = tuple(write for write in step.writes if write.entity in watched)
            if writes or step.halts or step.action in SCENES or not step.modelled:
                yield index, replace(step, writes=writes)
        elif isinstance(step, TimeMark | Wait) or touches(step, watched):
            yield index, step
        if ahead.depth < step.depth:
            yield index, TimeMark(name="end of a block", depth=ahead.depth)


def relevant_paths(
    analysis: AnalysisContext, event: PendingEvent, preferred: Collection[Rule]
) -> list[EntryPath]:
    """Return the paths that an event may start, and that may affect some rules."""

    @cache
    def is_started(path: EntryPath, hops: int = _REACH) -> bool:
        if path.trigger.hold is None:
            return False
        if not {*event.sources}.isdisjoint(analysis.sources(path.start)) and (
            event.cause.fires(path.trigger) is not FALSE
        ):
            return True
        leaders = analysis.leaders[path.start] if hops else ()
        return any(is_started(leader, hops - 1) for leader in leaders)

    return [*_affecting(analysis, preferred, is_started)]


def _affecting(
    analysis: AnalysisContext, rules: Iterable[Rule], wanted: Wanted
) -> Mapping[EntryPath, int]:
    """Return the paths of some rules, and those that may affect them indirectly."""
    seen: set[Rule] = set()

    def others(start: TriggerPath) -> Iterator[EntryPath]:
        near = filter(wanted, _influences(analysis, start))
        rules = [rule for rule in (path.rule for path in near) if rule not in seen]
        seen.update(rules)
        paths = (p for rule in dict.fromkeys(rules) for p in analysis.paths_of[rule])
        return filter(wanted, paths)

    own = (path for rule in rules for path in analysis.paths_of[rule])
    return distances(filter(wanted, own), others, _REACH)


def _influences(analysis: AnalysisContext, start: TriggerPath) -> list[EntryPath]:
    """Return the paths that may trigger a start, or set what it reads."""
    read = (field for each in readings(start) for field in analysis.fields(each))
    watched = map(reading, analysis.sources(start))
    return [
        *analysis.leaders[start],
        *analysis.writing(dict.fromkeys([*read, *watched])),
    ]
