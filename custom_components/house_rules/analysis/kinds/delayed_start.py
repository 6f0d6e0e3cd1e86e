"""Finds a delayed start that lands after the same sensor's stop.

It is the one stale write that is shown by default: any short spell of the sensor
leaves the device running.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...logic.build import all_of, any_of, negate
from ...logic.formula import Field, walk
from .. import switching
from ..node_edits import NodeEdit, adding
from ..ordinary.question import Question, Verdict
from ..ordinary.table import judge
from ..report.wording import named, subject, value_of
from ..rules import Command, Pinned, Rule, TimeMark, TriggerPath, Wait, is_entity
from ..symbolic.clashes import replaces
from ..symbolic.context import AnalysisContext, Fault, commands
from ..symbolic.events import is_timed
from ..symbolic.overlaps import (
    ORDINARY_GAP,
    Overlap,
    commands_after,
    leads_to,
    overlap,
    waits_of,
)
from ..symbolic.runs import EntryPath
from ..symbolic.witnesses import WitnessBuilder
from .single_findings import waiting

#: These name one of many modes, and none of those is the opposite of another.
_MODES = ("input_select.", "select.")
_STOPS_SCRIPTS = ("script.turn_off", "script.toggle")


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each automation with such a start."""
    for rule in analysis.rules:
        if fault := analysis.once(_of_rule, rule):
            yield fault


def _of_rule(analysis: AnalysisContext, rule: Rule) -> Fault | None:
    with analysis.attempt(f"whether {named(rule)} starts something too late", rule):
        faults = (
            f for path in analysis.paths_of[rule] for f in _of_path(analysis, path)
        )
        return next(faults, None)
    return None


def _of_path(analysis: AnalysisContext, path: EntryPath) -> Iterator[Fault]:
    source, *others = path.trigger.sources
    if others or not is_entity(source) or is_timed(source) or source.startswith(_MODES):
        return
    for index, wait in waits_of(path.start, ORDINARY_GAP):
        started = _blind_starts(path.start, index) if wait.is_delay else {}
        for other in analysis.listeners.get(source, ()) if started else ():
            written = analysis.writes[other.start]
            stopped = [
                f for f in started if any(map(switching.stops, written.get(f, ())))
            ]
            if (
                stopped
                and _fits_in(other, path, wait)
                and (runs := overlap(analysis, path, index, other, is_dropped=False))
                and (verdict := _verdict(analysis, runs, wait, stopped))
            ):
                command = started[verdict.fields[0]]
                yield _fault(analysis, runs, wait, command, verdict)


def _blind_starts(start: TriggerPath, index: int) -> dict[Field, Command]:
    """Return what a run starts only after a delay, without looking at anything."""
    later = {step.name for step in start.steps[index:] if isinstance(step, TimeMark)}
    wait = start.steps[index]
    earlier = {
        write.target
        for step in start.steps[:index]
        if isinstance(step, Command) and leads_to(step, wait)
        for write in filter(switching.stops, step.writes)
    }
    return {
        write.target: command
        for command in commands_after(start, index)
        for write in command.writes
        if switching.starts(write)
        and write.target not in earlier  # It is switched off and on again.
        and not any(
            isinstance(node, Pinned) and node.moment in later
            for node in walk(command.guard)
        )
    }


def _fits_in(other: EntryPath, path: EntryPath, wait: Wait) -> bool:
    """Return whether the sensor alone can start another run during a path's delay."""
    hold = other.trigger.hold
    return (
        other.trigger.sources == path.trigger.sources
        and (other.rule is not path.rule or path.rule.mode == "parallel")
        and hold is not None
        and (wait.seconds or ORDINARY_GAP) >= hold + ORDINARY_GAP
    )


def _verdict(
    analysis: AnalysisContext, runs: Overlap, wait: Wait, stopped: Sequence[Field]
) -> Verdict | None:
    late, stop = runs.first, runs.second
    cancels = (
        stop.cause.fires(path.trigger)
        for path in analysis.listeners.get(late.path.trigger.sources[0], ())
        if _may_cancel(path, late.path, wait)
    )
    stakes = {
        field: all_of([clash, switching.is_at_rest(stop.state.read(field))])
        for field, clash in replaces(late, stop, stopped).items()
    }
    happens = all_of([runs.happens, runs.changes_sensor, negate(any_of(cancels))])
    verdict = judge(Question(analysis, "stale_write", (late, stop), happens, stakes))
    return verdict if verdict and verdict.is_sure else None


def _may_cancel(other: EntryPath, path: EntryPath, wait: Wait) -> bool:
    """Return whether a run may end another that is at a wait."""
    inside = {call.script for call in path.start.calls if wait in call.steps}
    return (
        (other.rule is path.rule and path.rule.mode == "restart")
        or any(call.script in inside for call in other.start.calls)
        or any(
            path.rule.entity_id in command.halts
            or (inside and command.action in _STOPS_SCRIPTS)
            for _, command in commands(other.start)
        )
    )


def _fault(
    analysis: AnalysisContext,
    runs: Overlap,
    wait: Wait,
    command: Command,
    verdict: Verdict,
) -> Fault:
    late, stop, model, field = runs.first, runs.second, verdict.model, verdict.fields[0]
    mine, theirs = (
        value_of(field, model.value(run.state.read(field))) for run in (late, stop)
    )
    what, trigger = subject(analysis.home, field), late.path.trigger
    summary = (
        f"When {trigger.description}, {named(late.rule)} {waiting(wait)} and then sets "
        f"{what} to {mine} without looking again. If meanwhile "
        f"{stop.path.trigger.description}, {named(stop.rule)} sets it to {theirs} "
        f"first, and it is left {mine}."
    )
    builder = WitnessBuilder(
        analysis.home, model, [late], verdict.fields, [verdict.claim], meanwhile=stop
    )
    ending = f"what {named(stop.rule)} did is undone"
    keys = late.rule.key, stop.rule.key
    finding = builder.finding("stale_write", keys, summary, ending)
    sensor = analysis.home.name(trigger.sources[0])
    advice = f"Look at {sensor} again after the delay, or use `for` in its place."
    edits = tuple((late.rule.key, edit) for edit in _second_look(late.path, command))
    return Fault(replace(finding, advice=advice), edits=edits)


def _second_look(path: EntryPath, command: Command) -> Iterator[NodeEdit]:
    """Yield the edit that tests the trigger again, if no other one gets there."""
    others = (start for start in path.rule.starts if start is not path.start)
    if any(c.origin is command.origin for start in others for _, c in commands(start)):
        return
    written, change = path.start.origin, path.trigger.change
    keys = ("attribute", "above", "below", "value_template")
    test = {key: written[key] for key in keys if key in written}
    if change and change.new:
        test["state"] = [*change.new] if change.new[1:] else change.new[0]
    elif not test.keys() & {"above", "below"}:
        return
    kind = "state" if change else "numeric_state"
    condition = {"condition": kind, "entity_id": path.trigger.sources[0], **test}
    advice = "put this before the step, so that it looks again"
    yield adding(command.origin, condition, advice, before=True)
