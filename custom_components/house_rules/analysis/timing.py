"""Where the order of things in Home Assistant is not the one that runs assume.

A run's triggers are taken to start others once it ends or waits, and these to find the
home as it left it. That is so while Home Assistant passes on a change of state, since
it queues what happens meanwhile. But every listener to that change has its turn first.
And at any other time, a device that reports at once starts the others there and then.
"""

from collections.abc import Iterator, Sequence
from itertools import dropwhile

from ..logic.formula import TRUE, Field
from .rules import Command, Rule, Start, Write, element_of, is_entity
from .runs import Run, Way
from .solver import Model
from .study import Study, commands, distances

#: A run gives way to others in these, if only for an instant.
_YIELDING = ("scene.turn_on", "scene.apply")
#: How far apart two automations may be, for one event to lead to both.
_REACH = 2


def rivals(study: Study, start: Start) -> dict[Way, list[Field]]:
    """Return the other ways that hear a start's event, and may change its entity."""
    sources = study.sources(start)
    found = {
        way: [f for f in study.writes[way.start] if element_of(f) in sources]
        for source in sources
        for way in study.listeners.get(source, ())
        if way.start is not start and way.start.trigger.hold == 0
    }
    return {way: fields for way, fields in found.items() if fields}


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


def is_overtaken(run: Run, model: Model) -> bool:
    """Return whether what a run sets off may start before the run has ended."""
    trigger = run.way.start.trigger
    return (
        run.way.through > 0
        or trigger.hold != 0
        or not all(map(is_entity, trigger.sources))
        or any(
            isinstance(effect.step, Command)
            and effect.step.action in _YIELDING
            and model.value(effect.guard)
            for effect in run.effects
        )
    )


def afterthoughts(run: Run, command: Command, sources: Sequence[str]) -> list[Field]:
    """Return what a run goes on to set, after a command has changed some source."""
    effects = dropwhile(lambda effect: effect.step is not command, run.latest)
    writes = (w for e in effects if isinstance(e.step, Command) for w in e.step.writes)
    rest = dropwhile(lambda write: write.entity not in sources, writes)
    return [write.target for write in rest if write.entity not in sources]


def dropped(runs: Sequence[Run], model: Model) -> Run | None:
    """Return a run of a chain that `mode: single` drops, if devices are quick."""
    for index, run in enumerate(runs):
        if run.rule.mode != "single" or not is_overtaken(run, model):
            continue
        for later in runs[index + 1 :]:
            trigger = later.way.start.trigger
            if trigger.hold != 0 or not all(map(is_entity, trigger.sources)):
                break
            if later.rule is run.rule:
                return later
            if later.way.through:
                break
    return None
