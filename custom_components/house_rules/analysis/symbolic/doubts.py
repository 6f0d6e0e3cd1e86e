"""Heuristics for why a finding may be intended or harmless.

Each `of_` function returns a reason, as a clause, or None. A finding with a reason is
only `possible`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...logic.build import compare
from ...logic.formula import Clock, Const, Field, Formula, Value, walk
from ...logic.policy import Policy
from ..report.wording import named
from ..rules import (
    Command,
    TriggerPath,
    element_of,
    fields_read,
    is_helper,
    reading,
)
from .context import AnalysisContext, commands, present_tests
from .runs import SymbolicRun
from .witnesses import WitnessBuilder, entities

#: The most facts that one run may need, unread by the others, without being doubted.
MOST_UNRELATED = 3

#: `resolve: priority` never opens or disarms, so it undoes only these states here.
_UNSECURED = {
    "alarm_control_panel": ("disarmed",),
    "cover": ("open",),
    "lock": ("unlocked", "open"),
    "valve": ("open",),
}

#: The sources by which a person asks for something: buttons, tags, voice, the app.
_REQUESTS = (
    *("button.", "input_button.", "sentence:", "event:tag_scanned"),
    *("event:mobile_app_notification_action", "event:ios."),
    *("event:zha_event", "event:deconz_event", "event:hue_event", "event:shelly.click"),
    *("event:lutron_caseta_button_event", "event:zwave_js_value_notification"),
)
_SUN_TIMES = frozenset({Clock("sunrise"), Clock("sunset")})
#: What Home Assistant calls the sensors and attributes that tell how light it is.
_DAYLIGHT = ("illuminance", "_lux", "elevation")

_COINCIDENCE = "it takes several things at once that may never go together"


def of_response(
    analysis: AnalysisContext, policy: Policy, written: Mapping[Field, Value]
) -> str | None:
    """Doubt that a policy stays broken, if it has a response that is not modelled."""
    if policy.responses.by_priority and any(
        value in _UNSECURED.get(element_of(field).partition(".")[0], (value,))
        for field, value in written.items()
    ):
        return "the policy undoes it, by priority"
    if (rule := analysis.by_key.get(f"{policy.id}.on_violation")) and rule.gaps:
        return "the policy's on_violation may, in a way that is not followed"
    return None


def of_request(
    builder: WitnessBuilder, run: SymbolicRun, policy: Policy, written: Iterable[Field]
) -> str | None:
    """Doubt a breach that a person asked for, such as by pressing a button.

    Setting a mode does not count: that does not ask for the rest of the home to stay as
    it is.
    """
    if policy.severity == "critical" or any(map(_is_mode, written)):
        return None
    start = run.path.start
    guards = (step.guard for step in start.steps if step in builder.commands)
    awaited = map(element_of, fields_read(*guards))
    asked = any(s.startswith(_REQUESTS) for s in (*start.trigger.sources, *awaited))
    return "a person asks for just that" if asked or _is_push_button(start) else None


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


def _is_mode(field: Field) -> bool:
    entity = element_of(field)
    return is_helper(entity) or entity.startswith("alarm_control_panel.")


def of_mode[R: Formula](
    analysis: AnalysisContext, written: Iterable[Field], given: Mapping[R, Value]
) -> str | None:
    """Doubt a breach in which a mode is set while a sensor-controlled light is on.

    A light that follows its room's sensor is off before the house is empty.
    """
    if not all(map(_is_mode, written)):
        return None
    for field, value in given.items():
        if isinstance(field, Field) and element_of(field).startswith("light."):
            for path in analysis.writing([field]):
                steps = _changing(path.start, field, value)
                if any(_follows_sensor(analysis, path.start, step) for step in steps):
                    return f"{named(path.rule)} may well have seen to that by then"
    return None


def _changing(start: TriggerPath, field: Field, value: Value) -> Iterator[Command]:
    """Yield the commands that deliberately set a field to a different constant."""
    for _, step in commands(start):
        if any(
            write.target is field
            and isinstance(write.value, Const)
            and write.value.value != value
            and not write.incidental
            for write in step.writes
        ):
            yield step


def _follows_sensor(
    analysis: AnalysisContext, start: TriggerPath, step: Command
) -> bool:
    """Return whether a step is taken only as a binary sensor goes off."""
    tests = present_tests(start, [step])
    return any(
        not analysis.solver.satisfiable(
            compare("==", reading(source), Const("on")),
            *(test for test in tests if entities(walk(test)) == (source,)),
        )
        for source in start.trigger.sources
        if source.startswith("binary_sensor.")
    )


def of_daylight(run: SymbolicRun, given: Iterable[Formula]) -> str | None:
    """Doubt that a run ignores the sun, if it checks how light it is."""
    start = run.path.start
    tests = (start.trigger.fires, start.condition, *(s.guard for s in start.steps))
    if not _SUN_TIMES.isdisjoint(given) and any(
        word in element_of(leaf) or word in leaf.name
        for leaf in fields_read(*tests)
        for word in _DAYLIGHT
    ):
        return "it goes by how light it is, which goes with the sun"
    return None


def of_checks(builder: WitnessBuilder, run: SymbolicRun) -> str | None:
    """Doubt that a run lacks a check, if its many other checks may imply that one."""
    if builder.coincidences([run], []) > MOST_UNRELATED:
        return "all that it does check may rule that out"
    return None


def of_sequence(builder: WitnessBuilder, runs: Sequence[SymbolicRun]) -> str | None:
    """Doubt a sequence in which one run needs many facts that the others never read.

    A vacuum that starts only in an empty house does not meet whoever goes to bed.
    """
    others = {run: [other for other in runs if other is not run] for run in runs}
    most = max(builder.coincidences([run], others[run]) for run in runs)
    return _COINCIDENCE if most > MOST_UNRELATED else None
