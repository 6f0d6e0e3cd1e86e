"""Where the order of things in Home Assistant is not the one that runs assume.

A run's triggers are taken to start others once it ends or waits, and these to find the
home as it left it. That is so while Home Assistant passes on a change of state, since
it queues what happens meanwhile. But every listener to that change has its turn first.
And at any other time, a device that reports at once starts the others there and then.
"""

from collections.abc import Iterator

from ..logic.formula import TRUE, Field
from .rules import Command, Rule, Start, Write, element_of
from .runs import Effect, Run, Way
from .state import State
from .study import Study, commands, distances

#: A run gives way to others in these, if only for an instant.
_YIELDING = ("scene.turn_on", "scene.apply")
#: How far apart two automations may be, for one event to lead to both.
_REACH = 2


def second_writes(study: Study, field: Field, listener: Rule) -> Iterator[Write]:
    """Yield what may set a field again, before a rule has heard of its last change."""
    writers = study.writing([field])

    def origins(way: Way) -> set[str]:
        leaders = distances([way], study.leaders.__getitem__, _REACH)
        return {source for each in leaders for source in study.sources(each.start)}

    for way in writers:
        writes, mine = study.writes[way.start][field], origins(way)
        hears_it = element_of(field) in study.sources(way.start)
        if way.rule is listener and hears_it and way.start.condition is not TRUE:
            continue  # It would have to run first.
        if (
            (element_of(field) in mine and way.rule is not listener)
            or _sets_twice(way.start, field)
            or any(o.rule is not way.rule and mine & origins(o) for o in writers)
        ):
            yield from writes


def _sets_twice(start: Start, field: Field) -> bool:
    """Return whether a start has two commands for a field, with no wait between."""
    stretches = [
        through
        for through, command in commands(start)
        if any(write.target is field for write in command.writes)
    ]
    return len(stretches) > len({*stretches})


def first_break(run: Run) -> State:
    """Return the state in which a run lets the next listener have its turn."""
    state = run.state
    for effect in reversed(run.latest):
        if _gives_way(effect):
            state = effect.before.or_else(effect.guard, state)
    return state


def _gives_way(effect: Effect) -> bool:
    return isinstance(effect.step, Command) and effect.step.action in _YIELDING
