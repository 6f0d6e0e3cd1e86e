"""Finds an event that calls a script twice, though the script's mode is `single`."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

from ....logic.build import all_of
from ...iteration import index_by
from ...ordinary.question import Question
from ...ordinary.table import judge
from ...report.findings import Finding
from ...report.wording import listed, named
from ...rules import ScriptCall, Step, Wait
from ...symbolic.context import AnalysisContext, Fault
from ...symbolic.events import outside
from ...symbolic.overlaps import is_work, takes_any, whole_run
from ...symbolic.runs import EntryPath
from ..single_findings import firmest
from .simultaneity import JITTER, may_coincide

#: The most pairs of calls of one script that are tried.
MOST_PAIRS = 12


class _Caller(NamedTuple):
    path: EntryPath
    call: ScriptCall


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each script that drops such a call."""
    callers = (
        _Caller(path, call)
        for path in analysis.paths
        for call in path.start.calls
        if call.mode == "single" and not call.drops_quietly
    )
    for alike in index_by(callers, lambda caller: [caller.call.script]).values():
        pairs = islice(_pairs(alike), MOST_PAIRS)
        findings = (analysis.once(_attempt, *pair) for pair in pairs)
        if finding := firmest(filter(None, findings)):
            yield Fault(finding, script_mode=(alike[0].call.script, "queued"))


def _pairs(callers: Sequence[_Caller]) -> Iterator[tuple[_Caller, _Caller]]:
    """Yield the calls with different data that may come at once, each pair once."""
    seen = set()
    for near in index_by(callers, lambda caller: caller.path.trigger.sources).values():
        for one, other in combinations(near, 2):
            if (one.call, other.call) not in seen and _may_overlap(one, other):
                seen.add((one.call, other.call))
                yield one, other


def _may_overlap(one: _Caller, other: _Caller) -> bool:
    if one.path is other.path:
        # After a call that takes time, only a parallel branch has not had to wait.
        waits = any(isinstance(step, Wait) for step in one.call.steps)
        is_parallel = waits and one.call.time == other.call.time
        is_near = is_parallel or not one.call.is_blocking
    else:
        triggers = one.path.trigger, other.path.trigger
        is_near = one.path.rule is not other.path.rule and bool(may_coincide(*triggers))
    return is_near and one.call.arguments != other.call.arguments


def _attempt(analysis: AnalysisContext, one: _Caller, other: _Caller) -> Finding | None:
    rule = one.path.rule
    with analysis.attempt(f"whether a call by {named(rule)} is dropped", rule):
        return _finding(analysis, one, other)
    return None


def _finding(analysis: AnalysisContext, one: _Caller, other: _Caller) -> Finding | None:
    triggers, is_one_run = (
        (one.path.trigger, other.path.trigger),
        one.path is other.path,
    )
    sources = triggers[0].sources if is_one_run else may_coincide(*triggers)
    cause = outside(analysis.root, sources, triggers)
    if not analysis.solver.satisfiable(*map(cause.fires, triggers)):
        return None
    first = whole_run(one.path, cause)
    second = first if is_one_run else whole_run(other.path, cause)
    times = one.call.time, other.call.time
    gap = abs(times[1] - times[0]) if is_one_run else max(times)
    waits = [step for step in one.call.steps if _outlasts(step, gap)]
    if gap and not waits:
        return None
    busy = takes_any(first, waits or filter(is_work, one.call.steps))
    lost = takes_any(second, filter(is_work, other.call.steps))
    happens = all_of([first.starts, second.starts, busy, lost])
    verdict = judge(Question(analysis, "dropped_run", (first, second), happens))
    if not verdict:
        return None
    script, rules = one.call.script, dict.fromkeys((first.rule, second.rule))
    verb = "calls" if is_one_run else "both call"
    places = one.call.location, other.call.location, *(r.location for r in rules)
    finding = Finding(
        kind="dropped_run",
        signature=script,
        summary=(
            f"When {triggers[0].description}, {listed(map(named, rules))} {verb} the "
            f"script {analysis.home.name(script)}{' twice' * is_one_run}, with "
            "different data. Its mode is single, so the second call is dropped "
            f"{'while the first waits' if waits else 'unless the first is over'}."
        ),
        automations=tuple(rule.key for rule in rules),
        entities=(script,),
        locations=tuple(dict.fromkeys(filter(None, places))),
        advice=f"Give {script} `mode: queued`, or `mode: parallel`.",
        on_request=not (waits and verdict.model.certain),
    )
    return finding.doubted(verdict.doubt)


def _outlasts(step: Step, seconds: float) -> bool:
    """Return whether a step is a wait that is sure to take more than some seconds."""
    if not isinstance(step, Wait) or step.test is not None:
        return False
    if step.is_delay and step.seconds is not None:
        return step.seconds >= seconds + JITTER
    return seconds == 0
