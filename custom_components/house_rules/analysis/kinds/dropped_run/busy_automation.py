"""Finds the triggers that are dropped while an automation of mode `single` waits."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from ....logic.build import all_of
from ....logic.formula import Field
from ....logic.policy import Location
from ... import switching
from ...ordinary.question import Question
from ...ordinary.table import judge
from ...report.findings import Finding
from ...report.wording import subject, value_of
from ...rules import (
    Command,
    Rule,
    TriggerPath,
    Wait,
    element_of,
    fields_read,
    is_entity,
    is_helper,
    reading,
)
from ...symbolic.clashes import replaces
from ...symbolic.context import AnalysisContext
from ...symbolic.events import is_timed
from ...symbolic.overlaps import ORDINARY_GAP, is_work, overlap, waits_of
from ...symbolic.runs import EntryPath
from ...symbolic.witnesses import entities
from ..single_findings import finding_in, waiting

#: The most combinations of two triggers and a wait that are tried in one automation.
MOST_ATTEMPTS = 8

_SLIDERS = ("input_number.", "number.")
_STREAMS = ("event:", "mqtt:", "webhook:")

type _Attempt = tuple[EntryPath, int, EntryPath, Sequence[Field]]


def find(analysis: AnalysisContext, rule: Rule) -> Iterator[Finding]:
    """Yield findings in which a sensor changes back, and the answer to that is lost."""
    for attempt in islice(_attempts(analysis, rule), MOST_ATTEMPTS):
        if finding := _finding(analysis, *attempt):
            yield finding


def _attempts(analysis: AnalysisContext, rule: Rule) -> Iterator[_Attempt]:
    paths = analysis.paths_of[rule]
    waiters = (path for path in paths if waits_of(path.start, ORDINARY_GAP))
    for path, other in product(waiters, paths):
        sources, hold = other.trigger.sources, other.trigger.hold
        if (
            sources != path.trigger.sources
            or any(map(is_timed, sources))
            or hold is None
        ):
            continue
        mine, theirs = (_states_set(analysis, p.start) for p in (path, other))
        fields = [f for f in mine if f in theirs and len(mine[f] | theirs[f]) > 1]
        for index, wait in waits_of(path.start, hold + ORDINARY_GAP) if fields else ():
            if wait.is_delay or _listens_to(wait, sources):
                yield path, index, other, fields


def _states_set(
    analysis: AnalysisContext, start: TriggerPath
) -> dict[Field, set[object]]:
    return {
        field: {write.value for write in writes}
        for field, writes in analysis.writes[start].items()
        if all(map(switching.sets_state, writes))
    }


def _listens_to(wait: Wait, sources: Sequence[str]) -> bool:
    read = fields_read(wait.until, *filter(None, [wait.test]))
    return any(element_of(field) in sources for field in read)


def _finding(
    analysis: AnalysisContext,
    path: EntryPath,
    index: int,
    other: EntryPath,
    fields: Sequence[Field],
) -> Finding | None:
    if not (runs := overlap(analysis, path, index, other, is_dropped=True)):
        return None
    first, second = runs.first, runs.second
    happens = all_of([runs.happens, runs.changes_sensor])
    if other is path:  # A run that is still waiting is no measure for one that is over.
        happens = all_of([happens, second.completes])
    stakes = replaces(first, second, fields)
    question = Question(analysis, "dropped_run", (first, second), happens, stakes)
    if not (verdict := judge(question)):
        return None
    field, wait = verdict.fields[0], path.start.steps[index]
    assert isinstance(wait, Wait)
    left, wanted = (
        value_of(field, verdict.model.value(run.state.read(field)))
        for run in (first, second)
    )
    again = " again" * (other is path)
    problem = (
        f"a run {waiting(wait)} after {path.trigger.description}. If meanwhile "
        f"{other.trigger.description}{again}, that run is dropped, since the mode is "
        f"single. So {subject(analysis.home, field)} ends up {left}, and not {wanted}"
    )
    finding = finding_in(
        path.rule,
        "dropped_run",
        "while it waits",
        problem,
        advice="Set `mode: restart`, or give each trigger an automation of its own.",
        at=(wait.location, other.trigger.location),
        entities=entities(verdict.fields),
        # With one trigger for both, the wait may be there to limit how often it acts.
        is_risk=path.rule.drops_quietly
        or not verdict.model.certain
        or (other is path and wait is path.start.steps[-1]),
    )
    return finding.doubted(verdict.doubt)


def find_risks(analysis: AnalysisContext, rule: Rule) -> Iterator[Finding]:
    """Yield the risk that a trigger with its own data or work comes during a run."""
    for start in () if rule.drops_quietly else rule.starts:
        waits = [wait for _, wait in waits_of(start, 1)]
        if waits and (loss := next(_losses(rule, start), None)):
            problem = f"a run {waiting(waits[0])}, and the mode is single. {loss}"
            yield _risk(rule, problem, waits[0].location)
        elif burst := _burst(analysis, rule, start):
            problem = (
                f"the mode is single. If {burst} before a run is over, that is lost"
            )
            yield _risk(rule, problem, start.trigger.location)


def _risk(rule: Rule, problem: str, location: Location | None) -> Finding:
    advice = "Choose another mode, or set `max_exceeded: silent` if that is meant."
    return finding_in(
        rule,
        "dropped_run",
        "any trigger",
        problem,
        advice=advice,
        at=[location],
        is_risk=True,
    )


def _burst(analysis: AnalysisContext, rule: Rule, start: TriggerPath) -> str | None:
    """Describe how a trigger may fire again at once, each time with its own data."""
    trigger, source = start.trigger, start.trigger.sources[0]
    steps = (step for step in start.steps if isinstance(step, Command))
    if all(_is_instant(command) for command in steps):
        return None
    if source.startswith(_SLIDERS) and reading(source) in fields_read(
        *(write.value for each in analysis.writes[start].values() for write in each)
    ):
        return f"{analysis.home.name(source)} is moved to its last value"
    if not rule.uses_trigger_data:
        return None
    if source.startswith(_STREAMS):
        return f"{trigger.description} again"
    others = (s for s in rule.starts if s.origin is start.origin and s is not start)
    return next((o.trigger.description for o in others if o.trigger.change), None)


def _is_instant(command: Command) -> bool:
    return bool(command.writes) and all(is_helper(w.entity) for w in command.writes)


def _losses(rule: Rule, start: TriggerPath) -> Iterator[str]:
    for other in rule.starts:
        trigger = other.trigger
        if any(map(is_timed, trigger.sources)):
            continue
        has_data = not any(map(is_entity, trigger.sources))
        is_open = trigger.change is not None and not trigger.change.new
        is_new = other is not start or has_data or is_open
        when = f"If meanwhile {trigger.description}, that run is dropped"
        if rule.uses_trigger_data and is_new:
            yield f"{when} with its data"
        elif _places(other) - _places(start):
            yield f"{when}, though it has other work to do"


def _places(start: TriggerPath) -> set[object]:
    return {step.location for step in start.steps if is_work(step)}
