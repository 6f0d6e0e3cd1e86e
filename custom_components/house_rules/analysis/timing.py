"""Where the order of things in Home Assistant is not the one that runs assume.

A run's triggers are taken to start others once it ends or waits, and these to find the
home as it left it. That is so while Home Assistant passes on a change of state, since
it queues what happens meanwhile. But every listener to that change has its turn first.
And at any other time, a device that reports at once starts the others there and then.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import dropwhile

from ..logic.formula import TRUE, Field
from .rules import Command, Rule, Start, Write, element_of, is_entity
from .runs import Effect, Run, Way
from .solver import Model
from .state import State
from .study import Study, commands, distances

#: A run gives way to others in these, if only for an instant.
_YIELDING = ("scene.turn_on", "scene.apply")
#: How far apart two automations may be, for one event to lead to both.
_REACH = 2


def contested(study: Study, way: Way) -> set[Field]:
    """Return the fields of a trigger's entity that its event may lead others to set."""
    sources = study.sources(way.start)
    woken = [w for source in sources for w in study.listeners.get(source, ())]
    return {
        field
        for other in distances(woken, study.followers, 1)
        if other.start is not way.start
        for field in study.writes[other.start]
        if element_of(field) in sources
    }


def has_rival(study: Study, start: Start) -> bool:
    """Return whether another way hears a start's event, and may set its entity."""
    sources = study.sources(start)
    return any(
        element_of(field) in sources
        for source in sources
        for way in study.listeners.get(source, ())
        if way.start is not start
        for field in study.writes[way.start]
    )


def second_writes(study: Study, field: Field, listener: Rule) -> Iterator[Write]:
    """Yield what may set a field again, before a rule has heard of its last change."""
    writers = study.writing([field])

    def origins(way: Way) -> set[str]:
        leaders = distances([way], study.leaders.__getitem__, _REACH)
        return {source for each in leaders for source in study.sources(each.start)}

    for way in writers:
        writes, mine = study.writes[way.start][field], origins(way)
        if way.rule is listener and way.start.condition is not TRUE:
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


def is_overtaken(run: Run, model: Model) -> bool:
    """Return whether what a run sets off may start before the run has ended."""
    return (
        run.way.through > 0
        or not _is_prompt(run)
        or any(model.value(effect.guard) for effect in filter(_gives_way, run.effects))
    )


def _is_prompt(run: Run) -> bool:
    """Return whether a run starts while a change of state is being passed on."""
    trigger = run.way.start.trigger
    return trigger.hold == 0 and all(map(is_entity, trigger.sources))


def afterthoughts(
    run: Run, command: Command, sources: Collection[str], model: Model
) -> set[Field]:
    """Return what a run goes on to change, after a command has set some source."""
    effect, *later = dropwhile(lambda effect: effect.step is not command, run.effects)
    # A scene sets one entity after another.
    rest = dropwhile(lambda write: write.entity not in sources, command.writes)
    found = {w.target for w in rest if w.entity not in sources and _gives_way(effect)}
    return found | {
        write.target
        for each in later
        if isinstance(each.step, Command) and model.value(each.guard)
        for write in each.step.writes
    }


def dropped(runs: Sequence[Run], model: Model) -> Run | None:
    """Return a run of a chain that `mode: single` drops, if devices are quick."""
    for index, run in enumerate(runs):
        if run.rule.mode != "single" or not is_overtaken(run, model):
            continue
        for later in runs[index + 1 :]:
            if not _is_prompt(later):
                break
            if later.rule is run.rule:
                return later
            if later.way.through:
                break
    return None
