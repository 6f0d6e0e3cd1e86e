"""Finds the triggers that fire though nothing has changed, with a result that shows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ....logic import fields
from ....logic.build import all_of, negate
from ...home_protocol import SUN
from ...ordinary.question import Question
from ...ordinary.situations import situation_of
from ...report.findings import Finding
from ...rules import (
    REVISION,
    Command,
    Rule,
    Step,
    TriggerPath,
    element_of,
    fields_read,
    is_helper,
    reading,
)
from ...symbolic.clashes import is_step
from ...symbolic.context import AnalysisContext, Fault, readings
from ...symbolic.overlaps import is_work
from ...symbolic.state import same
from ..single_findings import finding_in
from .changes import Change, can_drop_out, is_any_of, toggles, watchers

#: The most triggers of one automation that are tried, and the most steps of each.
MOST_TRIGGERS = 4
MOST_STEPS = 3

_TELLS = (
    *("assist_satellite.", "mobile_app.", "notify.", "persistent_notification.create"),
    *("telegram_bot.send", "tts."),
)
#: The domains whose attributes change every few minutes.
_RESTLESS = ("device_tracker.", "person.", "weather.", SUN)
#: Those whose attributes change while they are in use.
_ADJUSTABLE = (
    *("calendar.", "climate.", "cover.", "fan.", "humidifier.", "light."),
    *("media_player.", "update.", "vacuum.", "water_heater."),
)


def _noticed_twice(start: TriggerPath) -> list[Step]:
    """Return the first few steps that make a difference if they are taken once more.

    A message counts unless it only goes with the setting of a device.
    """
    steps = [step for step in start.steps if isinstance(step, Command)]
    sets = any(not is_helper(write.entity) for step in steps for write in step.writes)
    found = [
        step
        for step in steps
        if (step.action.startswith(_TELLS) and not sets)
        or step.action.endswith(".press")
        or any(map(is_step, step.writes))
    ]
    return [*toggles(start), *found][:MOST_STEPS]


def on_reconnection(analysis: AnalysisContext, rule: Rule) -> Iterator[Fault]:
    """Yield the risk that a device which comes back as it was fires a trigger."""
    paths = (
        path
        for entity, path in watchers(analysis, rule)
        # An episode stays open through a dropout, so it does not start again.
        if can_drop_out(entity) and not path.trigger.breach_of
        if _noticed_twice(path.start)
    )
    for path in islice(paths, MOST_TRIGGERS):
        change = Change(analysis, path)
        acts = change.leads_to(_noticed_twice(path.start))
        # A sensor that comes back as on most likely has something to report.
        is_news = change.entity.startswith("binary_sensor.")
        as_it_was = negate(is_any_of(change.new, *["on"] * is_news))
        happens = all_of([acts, change.comes_back, as_it_was])
        question = Question(analysis, "fragile", [change.run], happens)
        if question.model and analysis.solver.satisfiable(acts, change.is_ordinary):
            yield Fault(_reconnection(analysis, question))


def _reconnection(analysis: AnalysisContext, question: Question) -> Finding:
    path = question.runs[0].path
    trigger, name = path.trigger, analysis.home.name(path.trigger.sources[0])
    finding = finding_in(
        path.rule,
        "fragile",
        "reconnection",
        f"the trigger for when {trigger.description} also fires when {name} comes back "
        "from being unavailable, so a dropout repeats a message or a step",
        advice=(
            "Give the trigger a `from`, or `not_from: [unavailable, unknown]`."
            if trigger.change
            else "Add a condition that `trigger.from_state` was not unavailable."
        ),
        at=[trigger.location],
        entities=trigger.sources,
    )
    # A reading that is past its limit, or a state that has lasted, is still true news.
    is_harmless = not trigger.change or trigger.hold != 0
    situation = situation_of(question, [question.claim], is_harmless=is_harmless)
    finding = replace(finding, situation=replace(situation, is_only_way=False))
    return finding.doubted(f"it needs {name} to drop out")


def on_attribute_update(analysis: AnalysisContext, rule: Rule) -> Iterator[Fault]:
    """Yield the risk that a bare state trigger fires for any attribute."""
    for entity, path in watchers(analysis, rule):
        is_bare = reading(entity, REVISION) in fields_read(path.trigger.fires)
        if not is_bare or not entity.startswith((*_RESTLESS, *_ADJUSTABLE)):
            continue
        work = [*filter(is_work, path.start.steps)]
        steps = work if entity.startswith(_RESTLESS) else _noticed_twice(path.start)
        if not steps or any(
            element_of(field) == entity and field.name.startswith(fields.ATTRIBUTE)
            for field in readings(path.start)
        ):
            continue
        change = Change(analysis, path)
        acts = change.leads_to(steps)
        if analysis.solver.satisfiable(acts, same(change.old, change.new)):
            finding = finding_in(
                rule,
                "fragile",
                "attribute update",
                f"the trigger also fires whenever an attribute of "
                f"{analysis.home.name(entity)} changes, and the actions run again",
                advice="Give the trigger `to: null`, if only the state is meant.",
                at=[path.trigger.location],
                entities=[entity],
                is_risk=True,
            )
            yield Fault(finding)
