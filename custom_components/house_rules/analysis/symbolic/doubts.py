"""Heuristics for why a finding may be intended or harmless.

Each `of_` function returns a reason, as a clause, or None. A finding with a reason is
only `possible`.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import dropwhile

from ...logic import fields
from ...logic.build import compare
from ...logic.formula import Clock, Const, Field, Formula, IfElse, Value, walk
from ...logic.functions import number
from ...logic.policy import Policy
from ..report.wording import is_visible, named
from ..rules import (
    START,
    Command,
    TriggerPath,
    element_of,
    fields_read,
    is_entity,
    is_helper,
    reading,
    unpinned,
)
from .context import AnalysisContext, commands, present_tests
from .events import is_timed, period
from .runs import EntryPath, SymbolicRun
from .witnesses import WitnessBuilder, entities

#: The most unrelated facts that two runs may need in total without being doubted.
MOST_COINCIDENCES = 2
#: The most facts that one run may need, unread by the others, without being doubted.
MOST_UNRELATED = 3
#: The shortest `for`, in seconds, that is a phase of a duty cycle.
SHORTEST_PHASE = 60

_VOLUME = fields.ATTRIBUTE + "volume_level"
#: For some attributes, the largest difference that nobody would notice.
_IMPERCEPTIBLE = {
    fields.ATTRIBUTE + "brightness": 8,
    fields.ATTRIBUTE + "color_temp_kelvin": 100,
    _VOLUME: 0.03,
}
_SOUNDS = ("tts.", "media_player.play_media", "assist_satellite.announce")
_RESTARTS = ((START,), ("event:automation_reloaded",))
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


def of_clash(
    analysis: AnalysisContext, field: Field, *starts: TriggerPath
) -> str | None:
    """Doubt that it matters which of some starts sets a field last."""
    if field.name == _VOLUME and all(_sounds_after(field, s) for s in starts):
        return "each only sets the volume for its own announcement"
    if tolerance := _IMPERCEPTIBLE.get(field.name):
        writes = (write for start in starts for write in analysis.writes[start][field])
        found = [amount for write in writes for amount in _amounts(write.value)]
        amounts = [amount for amount in found if amount is not None]
        if amounts == found and round(max(amounts) - min(amounts), 6) <= tolerance:
            return "the difference is too small to notice"
    return None


def _sounds_after(field: Field, start: TriggerPath) -> bool:
    """Return whether a start plays something after it has set a field."""
    steps = (step for step in start.steps if isinstance(step, Command))
    rest = dropwhile(lambda c: all(w.target is not field for w in c.writes), steps)
    return any(command.action.startswith(_SOUNDS) for command in rest)


def _amounts(value: Formula) -> Iterator[float | None]:
    """Yield each number that a value can be, or None for what is computed."""
    if isinstance(value, IfElse):
        yield from (*_amounts(value.then), *_amounts(value.otherwise))
    else:
        yield number(value.value) if isinstance(value, Const) else None


def of_race(
    builder: WitnessBuilder, first: SymbolicRun, second: SymbolicRun
) -> str | None:
    """Doubt a race that depends on how unrelated facts in the home go together.

    That is never modelled. If one automation needs an empty house and the other needs
    bedtime and someone in the hall, the user may well know that they never meet.
    """
    one, other = first.path.start, second.path.start
    own = (
        builder.coincidences([first], [second]),
        builder.coincidences([second], [first]),
    )
    if not _surely_together(one, other):
        return "it is not known that one event can start both"
    if any(own) and _catches_up(first) and _catches_up(second):
        return "it takes a restart at just the wrong moment"
    polls = {period(start.trigger) for start in (one, other)}
    if len(polls) > 1 and math.inf in polls and sum(own) >= MOST_COINCIDENCES:
        return "one only checks at intervals, and they must meet by chance"
    return _COINCIDENCE if _are_too_many(*own) else None


def _are_too_many(mine: int, theirs: int) -> bool:
    return min(mine, theirs) > 0 and mine + theirs > MOST_COINCIDENCES


def _catches_up(run: SymbolicRun) -> bool:
    """Return whether a run only makes up for a change missed during a restart."""
    others = (source for start in run.rule.starts for source in start.trigger.sources)
    return run.path.trigger.sources in _RESTARTS and any(map(is_entity, others))


def _surely_together(one: TriggerPath, other: TriggerPath) -> bool:
    """Return whether one event is known to be able to fire two starts' triggers.

    An event that has a `device_id` and one that has a `device_ieee` may or may not be
    the same press of a button. The same goes for a sensor's state and its attributes.
    Nor need two computed `for` times be equal.
    """
    asked = {(t.sources, t.change or t.fires) for t in (one.trigger, other.trigger)}
    if one.trigger.hold is None and len(asked) > 1:
        return False
    mine, theirs = _details(one), _details(other)
    return mine <= theirs or theirs <= mine


def _details(start: TriggerPath) -> set[Field]:
    """Return the event data and the fields of triggering sensors that a start tests."""
    sensors = [s for s in start.trigger.sources if s.startswith("sensor.")]
    fired, checked = fields_read(start.trigger.fires), fields_read(start.condition)
    data = {field for field in fired if not is_entity(element_of(field))}
    sensed = (field for field in fired + checked if element_of(field) in sensors)
    return data | {*filter(is_visible, sensed)}


def of_override(builder: WitnessBuilder, runs: Sequence[SymbolicRun]) -> str | None:
    """Doubt an override that looks intended, or that needs many coincidences."""
    first, *later = runs
    if first.rule is not later[-1].rule and _enforces_condition(later[-1].path):
        return f"{named(later[-1].rule)} looks written to do just that"
    mine = builder.coincidences([first], later)
    theirs = builder.coincidences(later, [first])
    return (
        _COINCIDENCE if theirs > MOST_UNRELATED or _are_too_many(mine, theirs) else None
    )


def _enforces_condition(path: EntryPath) -> bool:
    """Return whether a rule is also triggered when its condition becomes true.

    "Off at 23:00, and whenever it comes on after 23:00" is such a rule. Its author has
    thought of both orders, and so means to override whoever switches it on.
    """
    own = {*path.trigger.sources}
    leaves = [*map(unpinned, walk(path.start.condition))]
    watched = {*entities(leaves)} - own
    by_clock = any(isinstance(leaf, Clock) for leaf in leaves)
    return any(
        source in watched or (by_clock and is_timed(source))
        for start in path.rule.starts
        for source in start.trigger.sources
    )


def of_loop(hops: Sequence[EntryPath]) -> str | None:
    """Doubt a loop in which every trigger has a long `for`, as in a duty cycle."""
    if len(hops) > 1 and all(
        hold is None or hold >= SHORTEST_PHASE
        for hold in (hop.trigger.hold for hop in hops)
    ):
        return "each waits its turn, as in a duty cycle"
    return None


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
