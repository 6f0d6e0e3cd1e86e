"""Where the order of things in Home Assistant is not the one that runs assume.

A run's triggers are taken to start others once it ends or waits, and these to find the
home as it left it. That is so while Home Assistant passes on a change of state, since
it queues what happens meanwhile. But every listener to that change has its turn first.
And at any other time, a device that reports at once starts the others there and then.
"""

from collections.abc import Iterator

from ...logic.formula import TRUE, Field
from ..rules import SCENES, Command, Rule, Start, Step, Wait, Write, element_of
from .context import AnalysisContext, commands, distances
from .runs import EntryPath, SymbolicRun
from .state import State

#: How far apart two automations may be, for one event to lead to both.
_REACH = 2


def second_writes(
    analysis: AnalysisContext, field: Field, listener: Rule
) -> Iterator[Write]:
    """Yield what may set a field again, before a rule has heard of its last change."""
    writers = analysis.writing([field])

    def origins(way: EntryPath) -> set[str]:
        leaders = distances([way], analysis.leaders.__getitem__, _REACH)
        return {source for each in leaders for source in analysis.sources(each.start)}

    for way in writers:
        writes, mine = analysis.writes[way.start][field], origins(way)
        hears_it = element_of(field) in analysis.sources(way.start)
        is_own = way.rule is listener and not (hears_it and _has_twin(analysis, way))
        if is_own and hears_it and way.start.condition is not TRUE:
            continue  # It would have to run first.
        if (
            (element_of(field) in mine and not is_own)
            or _sets_twice(way.start, field)
            or any(o.rule is not way.rule and mine & origins(o) for o in writers)
        ):
            yield from writes


def _has_twin(analysis: AnalysisContext, way: EntryPath) -> bool:
    """Return whether a way's event may fire another trigger of the same rule."""
    cause, trigger = analysis.event(way), way.start.trigger
    return any(
        analysis.solver.satisfiable(cause.fires(trigger), cause.fires(other.trigger))
        for other in way.rule.starts
        if other is not way.start and {*other.trigger.sources} & {*trigger.sources}
    )


def _sets_twice(start: Start, field: Field) -> bool:
    """Return whether a start has two commands for a field, with no wait between."""
    stretches = [
        through
        for through, command in commands(start)
        if any(write.target is field for write in command.writes)
    ]
    return len(stretches) > len({*stretches})


def first_break(run: SymbolicRun) -> State:
    """Return the state in which a run lets the next listener have its turn."""
    state = run.state
    for effect in reversed(run.latest):
        if _gives_way(effect.step):
            state = effect.before.or_else(effect.guard, state)
    return state


def _gives_way(step: Step) -> bool:
    return isinstance(step, Command) and step.action in SCENES


def interruptions(
    analysis: AnalysisContext, run: SymbolicRun, command: Command
) -> set[Field]:
    """Return what others may set between a run's command and its next step."""
    start, is_scene = run.way.start, command.action in SCENES
    # Where a run may find another still going, it may start later than its trigger.
    waits_turn = run.rule.mode in ("queued", "restart")
    earlier = start.steps if waits_turn else [effect.step for effect in run.effects]
    pauses = any(isinstance(step, Wait) or _gives_way(step) for step in earlier)
    others = [] if start.trigger.is_prompt and not pauses else analysis.set_off(command)
    if is_scene:
        heard = (
            w for s in analysis.sources(start) for w in analysis.listeners.get(s, ())
        )
        others = [*heard, *analysis.followers(start)]
    reached = distances(others, analysis.followers, _REACH)
    return {
        f for w in reached if w.rule is not run.rule for f in analysis.writes[w.start]
    }
