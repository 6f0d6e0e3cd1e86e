"""Finds the delayed steps that `mode: restart` cancels, with nothing in their place."""

from collections.abc import Iterator
from itertools import islice

from ....logic.build import all_of, any_of, negate
from ...ordinary.question import Question
from ...ordinary.table import judge
from ...report.findings import Finding
from ...report.wording import listed
from ...rules import Command, Rule, TriggerPath, Wait
from ...symbolic.context import AnalysisContext
from ...symbolic.overlaps import (
    commands_after,
    does_nothing,
    is_work,
    waits_of,
    whole_run,
)
from ...symbolic.runs import EntryPath
from ..single_findings import finding_in, waiting

#: The seconds for which a wait must last, for a restart to be likely to fall in it.
SHORTEST = 5
#: The most triggers of one automation that are tested for doing nothing.
MOST_TRIGGERS = 6
#: The most steps that such a trigger may lead to.
MOST_STEPS = 150


def find_risks(analysis: AnalysisContext, rule: Rule) -> Iterator[Finding]:
    """Yield the risk that a new run cancels steps, and does not make up for them."""
    delayed = [
        (wait, late)
        for start in rule.starts
        for index, wait in waits_of(start, SHORTEST)
        if (late := [*commands_after(start, index)])
    ]
    # A trigger that never does anything is there to cancel.
    busy = [p for p in analysis.paths_of[rule] if any(map(is_work, p.start.steps))]
    for wait, late in delayed:
        pending = _entities(late)
        for path in busy:
            if pending and (own := _set_by(path.start)) and pending.isdisjoint(own):
                names = listed(map(analysis.home.name, sorted(pending)))
                yield _finding(path, wait, f"though it does not set {names} itself")
                return
    for wait, _ in delayed[:1]:
        for path in islice(busy, MOST_TRIGGERS):
            if len(path.start.steps) <= MOST_STEPS and _may_do_nothing(analysis, path):
                yield _finding(path, wait, "even if it then does nothing itself")
                return


def _entities(steps: list[Command]) -> set[str]:
    return {write.entity for step in steps for write in step.writes}


def _set_by(start: TriggerPath) -> set[str]:
    return _entities([step for step in start.steps if isinstance(step, Command)])


def _may_do_nothing(analysis: AnalysisContext, path: EntryPath) -> bool:
    run = whole_run(path, analysis.event(path))
    waits = (e.guard for e in run.effects if isinstance(e.step, Wait))
    happens = all_of([run.starts, does_nothing(run), negate(any_of(waits))])
    verdict = judge(Question(analysis, "dropped_run", (run, run), happens))
    return bool(verdict and not verdict.doubt)


def _finding(path: EntryPath, wait: Wait, though: str) -> Finding:
    return finding_in(
        path.rule,
        "dropped_run",
        "restart",
        f"a run {waiting(wait)} before its last steps, and the mode is restart. If "
        f"meanwhile {path.trigger.description}, the new run cancels them, {though}",
        advice=(
            "Move the tests into the automation's conditions, or the delayed steps "
            "into a script."
        ),
        at=(wait.location, path.trigger.location),
        is_risk=True,
    )
