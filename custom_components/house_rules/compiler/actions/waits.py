"""Translates `delay`, `wait_template` and `wait_for_trigger` steps."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...analysis.rules import Wait, payload, pin
from ...logic import build
from ...logic.formula import FALSE, TRUE, Const, Formula, Opaque
from ...logic.functions import boolean, number
from ...model.configuration import Yaml
from ...model.errors import locate
from .. import automation_syntax
from ..conditions.enabled import trigger_enabled
from ..conditions.entity_tests import duration
from ..context.variable_values import retimed
from ..jinja.scope import Scope
from ..jinja.symbols import NONE, Untranslatable, choose, passes
from ..jinja.templates import translate_test
from ..triggers.translate_triggers import translate_trigger
from .step_collector import Frame, StepCollector

KINDS = ("delay", "wait_template", "wait_for_trigger")


def add_wait(
    collector: StepCollector, step: Yaml, frame: Frame, guard: Formula
) -> None:
    """Add a step of one of `KINDS`, and set the `wait` variable."""
    if "delay" in step:
        if (seconds := _seconds(step["delay"], frame.scope)) != 0:
            reached = frame.reaches(guard)
            collector.add(Wait(guard=reached, seconds=seconds, location=locate(step)))
        return
    if "wait_template" in step:
        test = translate_test(str(step["wait_template"]), frame.scope, lenient=True)
        completed, trigger = wait_until(collector, step, frame, guard, test), NONE
    else:
        completed, trigger = _wait_for_trigger(collector, step, frame, guard)
    remaining = collector.unknown("wait.remaining")
    left = build.if_else(completed, remaining, Const(0))
    variable = {"completed": completed, "remaining": left, "trigger": trigger}
    frame.assign("wait", variable, guard)


def wait_until(
    collector: StepCollector, step: Yaml, frame: Frame, guard: Formula, test: Formula
) -> Formula:
    """Add a wait until a test is true. Return whether it was over in time."""
    over = passes(test)
    return _add(collector, step, frame, guard, partial(pin, formula=over), test=over)


def _wait_for_trigger(
    collector: StepCollector, step: Yaml, frame: Frame, guard: Formula
) -> tuple[Formula, Any]:
    written = automation_syntax.triggers_in(step["wait_for_trigger"])
    triggers = [
        translated
        for index, raw in enumerate(written)
        if trigger_enabled(raw, frame.scope) is not FALSE
        for translated in translate_trigger(raw, index, frame.scope)
    ]
    fired: list[Formula] = []

    def fires(moment: str) -> Formula:
        which = pin(moment, payload(f"wait:{moment}", "trigger"))
        for index, (trigger, _) in enumerate(triggers):
            chosen = build.definitely(build.compare("==", which, Const(index)))
            test = passes(pin(moment, retimed(trigger.fires, moment)))
            fired.append(build.all_of([chosen, test]))
        return build.any_of(fired)

    completed = _add(collector, step, frame, guard, fires)
    moment = collector.moment
    variable: Any = NONE
    try:
        for test, (_, symbol) in zip(fired, triggers, strict=True):
            variable = choose(test, retimed(symbol, moment), variable)
    except Untranslatable:
        variable = pin(moment, Opaque("value", "{{ wait.trigger }}", (), ()))
    return completed, variable


def _add(
    collector: StepCollector,
    step: Yaml,
    frame: Frame,
    guard: Formula,
    completes: Callable[[str], Formula],
    *,
    test: Formula | None = None,
) -> Formula:
    timeout = _seconds(step["timeout"], frame.scope) if "timeout" in step else None
    goes_on = (
        "timeout" in step and boolean(step.get("continue_on_timeout")) is not False
    )
    over = f"wait {len(collector)}"
    completed = completes(over)
    collector.add(
        Wait(
            guard=frame.reaches(guard),
            seconds=timeout,
            is_delay=False,
            until=TRUE if goes_on else completed,
            test=test,
            strict=step if "timeout" in step and not goes_on else None,
            location=locate(step),
        )
    )
    collector.name_moment(over)
    if "timeout" not in step:
        frame.waited = build.all_of([frame.waited, build.implies(guard, completed)])
    elif not goes_on:
        frame.alive = build.all_of([frame.alive, build.implies(guard, completed)])
    return completed


def _seconds(raw: Any, scope: Scope) -> float | None:
    try:
        seconds = duration(raw, scope)
    except Untranslatable:
        return None
    return number(seconds.value) if isinstance(seconds, Const) else None
