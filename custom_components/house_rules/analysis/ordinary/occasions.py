"""Rows of the table: the occasions on which an automation may break a policy."""

from collections.abc import Iterator

from ...logic import fields
from ...logic.build import all_of, any_of, apply, compare
from ...logic.formula import FALSE, TRUE, Clock, Const, Field, Formula, Value
from ...logic.functions import number
from ..home_protocol import SUN, HomeFacts
from ..report.wording import facts, named
from ..rules import (
    CLOCK,
    Trigger,
    TriggerPath,
    Wait,
    element_of,
    fields_read,
    is_entity,
    reading,
)
from ..symbolic.context import AnalysisContext, commands
from ..symbolic.hours import HOUR, Stretch, is_fixed_delay
from ..symbolic.runs import SymbolicRun
from ..symbolic.state import TIME, differs, same
from ..symbolic.witnesses import entities
from .breach_question import TRACKED, BreachQuestion, is_mode
from .helpers import SETTINGS
from .question import Assumption, Question

#: The sources by which a person asks for something: buttons, tags, voice, the app.
_REQUESTS = (
    *("button.", "input_button.", "event.", "device:", "mqtt:", "webhook:"),
    *("sentence:", "turn_on:", "event:tag_scanned"),
)
#: The events that Home Assistant fires by itself.
_OWN_EVENTS = ("event:timer.", "event:state_changed", "event:house_rules")
#: The hours between which the sun rises and sets where most people live.
_USUAL_HOURS = {Clock("sunrise"): (5, 8.5), Clock("sunset"): (16, 21.5)}
_SUN_TIMES = frozenset(_USUAL_HOURS)
#: The device classes of what may tell how light it is. None is for a class not known.
_DAYLIGHT = ("illuminance", "irradiance", "light", None)


def nobody_asks_for_it(question: BreachQuestion) -> Iterator[Assumption]:
    """Excuse what a person asks for, such as by pressing a button.

    To ask for a mode is not to ask that the rest of the home stays as it is. And an
    automation that can only ever break a policy at once is at fault, whoever starts it.
    Nobody means to break a critical policy.
    """
    at_once = question.kind == "violation" and not question.breach.grace.seconds
    if at_once or question.is_critical or question.only_sets_modes:
        return
    if _is_asked_for(question):
        yield Assumption(FALSE, "a person asks for just that")


def _is_asked_for(question: BreachQuestion) -> bool:
    """Return whether a person starts the last run, or answers it on its way."""
    start = question.last.path.start
    awaited = map(element_of, _read_on_the_way(question, question.last))
    return (
        _is_request(start.trigger)
        or _is_push_button(start)
        or any(
            s.startswith((*_REQUESTS, "event:"))
            for s in awaited
            if s not in start.trigger.sources and not is_entity(s)
        )
    )


def _is_request(trigger: Trigger) -> bool:
    """Return whether a person fires a trigger. An event with details is a button's."""
    return any(
        source.startswith(_REQUESTS)
        or (
            source.startswith("event:")
            and not source.startswith(_OWN_EVENTS)
            and trigger.fires is not TRUE
        )
        for source in trigger.sources
    )


def _is_push_button(start: TriggerPath) -> bool:
    """Return whether a start switches off the helper that triggers it."""
    helpers = [
        reading(s) for s in start.trigger.sources if s.startswith("input_boolean.")
    ]
    return any(
        write.target in helpers and write.value is Const("off")
        for _, command in commands(start)
        for write in command.writes
    )


def _read_on_the_way(question: BreachQuestion, run: SymbolicRun) -> list[Field]:
    """Return what a run's trigger, conditions and branches read, on its way to harm."""
    assert question.model
    start = run.path.start
    guards = (
        effect.step.guard
        for field in question.breach.written(question.model, run)
        for effect, _ in run.writers(field)
        if question.model.value(effect.guard)
    )
    return fields_read(start.trigger.fires, start.condition, *guards)


def each_run_changes_something(question: BreachQuestion) -> Iterator[Assumption]:
    """Require that no run only sets what is already so, as in adjusting a lit lamp."""
    for run in question.runs:
        changes = any_of(
            differs(effect.before.read(field), effect.after.read(field))
            for field in question.breach.fields
            for effect, _ in run.writers(field)
        )
        yield Assumption(changes, f"{named(run.rule)} only sets what is already so")


def trigger_is_understood(question: BreachQuestion) -> Iterator[Assumption]:
    """Require a trigger of which it is known what it says about the home."""
    if not question.last.path.trigger.modelled:
        yield Assumption(FALSE, "its trigger may imply what it does not check")


def waits_end_in_time(question: BreachQuestion) -> Iterator[Assumption]:
    """Assume that a wait is over by its timeout, and soon if the hour is not fixed."""
    for run in question.runs:
        for effect in run.effects:
            if isinstance(wait := effect.step, Wait) and not is_fixed_delay(wait):
                begins, ends = effect.before.read(TIME), effect.after.read(TIME)
                longest = Stretch.of(begins, wait.seconds or 0)
                in_time = longest.includes(ends) if longest.is_fixed else FALSE
                doubt = f"it needs {named(run.rule)} to wait for hours"
                yield Assumption(any_of([same(begins, ends), in_time]), doubt)


def nobody_stirs_in_an_empty_house(question: BreachQuestion) -> Iterator[Assumption]:
    """Assume that only the clock and the weather start anything while nobody is in."""
    home, sources = question.analysis.home, question.last.path.trigger.sources
    empty = {
        f: v for f, v in question.given.items() if _says_empty(question.analysis, f, v)
    }
    if (
        empty
        and question.last.cause.label
        and {*sources}.isdisjoint(element_of(f) for f in fields_read(*empty))
        and any(source.startswith("binary_sensor.") for source in sources)
    ):
        doubt = f"it needs someone to be about while {facts(home, empty)}"
        yield Assumption(FALSE, doubt)


def _says_empty(analysis: AnalysisContext, leaf: Formula, value: Value) -> bool:
    """Return whether a fact says that nobody is in.

    A helper does if an automation gives it that value when a tracker leaves.
    """
    if not isinstance(leaf, Field):
        return False
    if (entity := element_of(leaf)).startswith(TRACKED):
        return value == "not_home" or number(value) == 0
    if entity.startswith("alarm_control_panel."):
        return value in ("armed_away", "armed_vacation")
    if is_mode(entity):
        return any(
            write.value is Const(value)
            for path in analysis.writers.get(leaf, ())
            if (change := path.trigger.change) and change.new == ("not_home",)
            for write in analysis.writes[path.start][leaf]
        )
    is_presence = analysis.home.device_class(entity) in ("occupancy", "presence")
    return is_presence and value == "off"


def runs_on_any_occasion(question: BreachQuestion) -> Iterator[Assumption]:
    """Require a run that is known to come whatever the hour, the mode or who is in.

    The clock and the sensors take no notice of those. Whoever sets a helper or works a
    device does, and so may a template. A light sensor goes with the sun, and a mode
    with who is out. A critical policy cannot count on who presses a button.
    """
    assert question.model
    analysis, home, last = question.analysis, question.analysis.home, question.last
    occasion = {f: v for f, v in question.given.items() if _is_occasion(analysis, f, v)}
    if not occasion or not last.cause.label:
        return
    at_issue = {*entities(occasion)}
    sources = [s for s in analysis.sources(last.path.start) if not home.derived(s)]
    read = [
        f for each in _read_on_the_way(question, last) for f in analysis.fields(each)
    ]
    is_careless = question.is_critical and _is_asked_for(question)
    related = [
        *(s for s in sources if not (is_careless or _is_spontaneous(s, last))),
        *filter(home.is_computed, (*sources, *entities(read))),
    ]
    if not _SUN_TIMES.isdisjoint(occasion):
        related += entities(field for field in read if _tells_daylight(home, field))
    if any(map(is_mode, at_issue)):
        values = ((f, question.model.value(last.first.read(f))) for f in read)
        related += entities(f for f, value in values if _says_empty(analysis, f, value))
    if source := next((each for each in related if each not in at_issue), None):
        what = home.name(source) if is_entity(source) else "its trigger"
        given = facts(home, {f: v for f, v in occasion.items() if f not in _SUN_TIMES})
        yield Assumption(FALSE, f"{what} may never let it run while {given}")


def _is_occasion(analysis: AnalysisContext, leaf: Formula, value: Value) -> bool:
    if not isinstance(leaf, Field):
        return isinstance(leaf, Clock)
    entity = element_of(leaf)
    return (
        is_mode(entity)
        or entity.startswith(TRACKED)
        or _says_empty(analysis, leaf, value)
    )


def _is_spontaneous(source: str, run: SymbolicRun) -> bool:
    """Return whether a source's events come without anyone choosing when."""
    if source.startswith(
        "sensor."
    ):  # A state that is a word is a device's or a plan's.
        return run.path.trigger.change is None
    return source in (CLOCK, SUN) or source.startswith(
        ("sun:", "binary_sensor.", "weather.", *TRACKED)
    )


def _tells_daylight(home: HomeFacts, field: Field) -> bool:
    entity = element_of(field)
    if entity == SUN:
        return field.name != fields.RAW_STATE
    device_class = home.device_class(entity)
    return device_class == "light" or (
        entity.startswith("sensor.") and device_class in _DAYLIGHT
    )


def sun_keeps_usual_hours(question: Question) -> Iterator[Assumption]:
    """Assume that a home whose site is not known is not in the far north or south."""
    for event in filter(question.nodes.__contains__, _USUAL_HOURS):
        domain = question.analysis.home.domain(event)
        if domain.likely and domain.likely[0] - (domain.minimum or 0) > HOUR:
            first, last = (Const(round(hour * HOUR)) for hour in _USUAL_HOURS[event])
            usual = all_of([compare("<=", first, event), compare("<=", event, last)])
            yield Assumption(usual, f"it needs a very early or late {event.unit}")


def values_are_present_settings(question: BreachQuestion) -> Iterator[Assumption]:
    """Assume that a setting which a run copies has its present value, or a good one."""
    assert question.model
    analysis, breach = question.analysis, question.breach
    values = [
        write.value
        for run in question.runs
        for field in breach.written(question.model, run)
        for effect, write in run.writers(field)
        if question.model.value(effect.guard)
    ]
    for field in fields_read(*values):
        entity = element_of(field)
        if entity.startswith(SETTINGS) and field not in analysis.writers:
            has_it: Formula = FALSE
            if (amount := number(analysis.home.present(entity))) is not None:
                has_it = same(apply("number", field), Const(amount))
            doubt = f"it needs a particular setting of {analysis.home.name(entity)}"
            yield Assumption(has_it, doubt)
