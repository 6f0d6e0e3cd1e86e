"""The cases in which Home Assistant's order differs from what symbolic runs assume.

They assume that a run starts others only once it ends or waits, and that those see the
state it left. That is true while Home Assistant dispatches a state change, since it
queues the changes made meanwhile, except that all listeners to the first change run
first. At any other time, a device that reports at once starts the others in the middle
of the run.
"""

from collections.abc import Iterator

from ...logic.formula import TRUE, Field
from ..rules import SCENES, Command, Rule, Step, TriggerPath, Wait, Write, element_of
from .context import AnalysisContext, commands, distances
from .runs import EntryPath, SymbolicRun
from .state import State

#: How far apart two automations may be, for one event to lead to both.
_REACH = 2


def second_writes(
    analysis: AnalysisContext, field: Field, listener: Rule
) -> Iterator[Write]:
    """Yield the writes that may set a field again before a rule sees its change."""
    writers = analysis.writing([field])

    def origins(path: EntryPath) -> set[str]:
        leaders = distances([path], analysis.leaders.__getitem__, _REACH)
        return {source for each in leaders for source in analysis.sources(each.start)}

    for path in writers:
        writes, mine = analysis.writes[path.start][field], origins(path)
        hears_it = element_of(field) in analysis.sources(path.start)
        is_own = path.rule is listener and not (
            hears_it and _fires_another(analysis, path)
        )
        if is_own and hears_it and path.start.condition is not TRUE:
            continue  # It would have to run first.
        if (
            (element_of(field) in mine and not is_own)
            or _sets_twice(path.start, field)
            or any(o.rule is not path.rule and mine & origins(o) for o in writers)
        ):
            yield from writes


def _fires_another(analysis: AnalysisContext, path: EntryPath) -> bool:
    """Return whether a path's event may fire another trigger of the same rule."""
    cause, trigger = analysis.event(path), path.trigger
    return any(
        analysis.solver.satisfiable(cause.fires(trigger), cause.fires(other.trigger))
        for other in path.rule.starts
        if other is not path.start and {*other.trigger.sources} & {*trigger.sources}
    )


def _sets_twice(start: TriggerPath, field: Field) -> bool:
    """Return whether a start has two commands for a field, with no wait between."""
    stretches = [
        through
        for through, command in commands(start)
        if any(write.target is field for write in command.writes)
    ]
    return len(stretches) > len({*stretches})


def first_break(run: SymbolicRun) -> State:
    """Return the state in which a run first yields to the next listener."""
    state = run.state
    for effect in reversed(run.latest):
        if _yields(effect.step):
            state = effect.before.or_else(effect.guard, state)
    return state


def _yields(step: Step) -> bool:
    return isinstance(step, Command) and step.action in SCENES


def interruptions(
    analysis: AnalysisContext, run: SymbolicRun, command: Command
) -> set[Field]:
    """Return what others may set between a run's command and its next step."""
    start, is_scene = run.path.start, command.action in SCENES
    # Where a run may find another still going, it may start later than its trigger.
    waits_turn = run.rule.mode in ("queued", "restart")
    earlier = start.steps if waits_turn else [effect.step for effect in run.effects]
    pauses = any(isinstance(step, Wait) or _yields(step) for step in earlier)
    others = (
        [] if start.trigger.is_prompt and not pauses else analysis.triggered_by(command)
    )
    if is_scene:
        heard = (
            w for s in analysis.sources(start) for w in analysis.listeners.get(s, ())
        )
        others = [*heard, *analysis.followers(start)]
    reached = distances(others, analysis.followers, _REACH)
    return {
        f for w in reached if w.rule is not run.rule for f in analysis.writes[w.start]
    }
