"""Finds what is left on if a restart or a dropout comes at the wrong time."""

from collections.abc import Iterator
from typing import NamedTuple

from ....logic.formula import Field
from ....logic.policy import Location
from ... import switching
from ...report.wording import duration, spelt, subject
from ...rules import Command, Rule, TriggerPath, Wait, element_of
from ...symbolic.context import AnalysisContext, Fault
from ...symbolic.overlaps import leads_to
from ..single_findings import finding_in
from .changes import can_drop_out

#: The seconds from which a restart is likely to fall in a wait sooner or later.
LONG = 600

_TIMER = (
    "Use a timer helper with `restore: true`, or look again when Home Assistant starts."
)


class _Weakness(NamedTuple):
    """The way in which a step that switches something off can be lost."""

    #: As it follows "it is set to off only ".
    words: str
    advice: str
    location: Location | None


def find(analysis: AnalysisContext, rule: Rule) -> Iterator[Fault]:
    """Yield the risk of each device whose every stop can be lost."""
    for start in rule.starts:
        for field, weakness in analysis.once(_stops, start).items():
            if weakness and _is_only_way(analysis, field):
                write = next(filter(switching.stops, analysis.writes[start][field]))
                state = spelt(getattr(write.value, "value", None))
                finding = finding_in(
                    rule,
                    "fragile",
                    "lost stop",
                    f"{subject(analysis.home, field)} is set to {state} only "
                    f"{weakness.words}, and no other automation makes up for that",
                    advice=weakness.advice,
                    at=[weakness.location],
                    entities=[element_of(field)],
                    is_risk=True,
                )
                yield Fault(finding)


def _is_only_way(analysis: AnalysisContext, field: Field) -> bool:
    stops = (analysis.once(_stops, path.start) for path in analysis.writing([field]))
    return all(each[field] for each in stops if field in each)


def _stops(_: AnalysisContext, start: TriggerPath) -> dict[Field, _Weakness | None]:
    """Return what a start switches off, with a weakness if all its ways have one."""
    found: dict[Field, _Weakness | None] = {}
    long: list[Wait] = []
    for step in start.steps:
        if isinstance(step, Wait) and step.is_delay and (step.seconds or 0) >= LONG:
            long.append(step)
        for write in step.writes if isinstance(step, Command) else ():
            if switching.stops(write) and found.get(write.target, True):
                wait = next((each for each in long if leads_to(each, step)), None)
                found[write.target] = _of_wait(wait) if wait else _of_trigger(start)
    return found


def _of_wait(wait: Wait) -> _Weakness:
    words = f"after a delay of {duration(wait.seconds or 0)}. A restart ends the delay"
    return _Weakness(words, _TIMER, wait.location)


def _of_trigger(start: TriggerPath) -> _Weakness | None:
    trigger, change = start.trigger, start.trigger.change
    when = f"when {trigger.description}"
    if (trigger.hold or 0) >= LONG:
        words = f"{when}. A restart or a reload loses the `for`"
        return _Weakness(words, _TIMER, trigger.location)
    if change and change.old and change.new and can_drop_out(trigger.sources[0]):
        words = f"{when}. That is missed if it is unavailable in between"
        return _Weakness(words, "Take `from` out of the trigger.", trigger.location)
    return None
