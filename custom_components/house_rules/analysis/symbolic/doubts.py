"""Why its owner may see no fault in something that fits a kind's definition.

Each function returns a reason, as a clause, or None. A finding with one is `possible`.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import dropwhile

from ...logic import fields
from ...logic.build import all_of, compare
from ...logic.formula import Clock, Const, Field, Formula, IfElse, Value, walk
from ...logic.functions import number
from ...logic.polarity import conjuncts
from ...logic.policy import Policy
from ...logic.rewrite import rewriter
from ..report.wording import is_visible, named
from ..rules import (
    BEFORE,
    START,
    Command,
    Pinned,
    Start,
    element_of,
    is_entity,
    is_helper,
    reading,
    unpinned,
)
from .context import AnalysisContext
from .events import is_timed, period
from .runs import EntryPath, SymbolicRun
from .witnesses import WitnessBuilder, entities

#: The facts that two runs may need between them, if each checks only its own.
MOST_COINCIDENCES = 2
#: The facts that a run may need, of which those before or after it know nothing.
MOST_SURPRISES = 3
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
#: `resolve: priority` never opens or disarms, so in these domains it undoes only these.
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


def of_clash(analysis: AnalysisContext, field: Field, *starts: Start) -> str | None:
    """Doubt that it matters which of some starts has the last word on a field."""
    if field.name == _VOLUME and all(_sounds_after(field, s) for s in starts):
        return "each only sets the volume for its own announcement"
    if tolerance := _IMPERCEPTIBLE.get(field.name):
        writes = (write for start in starts for write in analysis.writes[start][field])
        found = [amount for write in writes for amount in _amounts(write.value)]
        amounts = [amount for amount in found if amount is not None]
        if amounts == found and round(max(amounts) - min(amounts), 6) <= tolerance:
            return "the difference is too small to notice"
    return None


def _sounds_after(field: Field, start: Start) -> bool:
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
    story: WitnessBuilder, first: SymbolicRun, second: SymbolicRun
) -> str | None:
    """Doubt a race that rests on how different things in the home go together.

    That is never modelled. If one automation needs an empty house and the other needs
    bedtime and someone in the hall, the user may well know that they never meet.
    """
    one, other = first.way.start, second.way.start
    own = story.coincidences([first], [second]), story.coincidences([second], [first])
    if not _surely_together(one, other):
        return "it is not known that one event can start both"
    if any(own) and _catches_up(first) and _catches_up(second):
        return "it takes a restart at just the wrong moment"
    polls = {period(start.trigger) for start in (one, other)}
    if len(polls) > 1 and math.inf in polls and sum(own) >= MOST_COINCIDENCES:
        return "one only checks at intervals, and they must meet by chance"
    return _COINCIDENCE if _is_long(*own) else None


def _is_long(mine: int, theirs: int) -> bool:
    return min(mine, theirs) > 0 and mine + theirs > MOST_COINCIDENCES


def _catches_up(run: SymbolicRun) -> bool:
    """Return whether a run only makes up for a change that a restart made it miss."""
    others = (source for start in run.rule.starts for source in start.trigger.sources)
    return run.way.start.trigger.sources in _RESTARTS and any(map(is_entity, others))


def _surely_together(one: Start, other: Start) -> bool:
    """Return whether it is known that one event can be what two starts ask for.

    An event that has a `device_id` and one that has a `device_ieee` may be the same
    press of a button, or may not. So it is with a sensor's state and its attributes.
    Nor need two computed `for` times be equal.
    """
    asked = {(t.sources, t.change or t.fires) for t in (one.trigger, other.trigger)}
    if one.trigger.hold is None and len(asked) > 1:
        return False
    mine, theirs = _details(one), _details(other)
    return mine <= theirs or theirs <= mine


def _details(start: Start) -> set[Field]:
    """Return what a start asks of an event, or of a sensor's reading."""
    sensors = [s for s in start.trigger.sources if s.startswith("sensor.")]
    return {
        leaf
        for leaf in map(unpinned, walk(start.trigger.fires))
        if isinstance(leaf, Field) and not is_entity(element_of(leaf))
    } | {
        leaf
        for leaf in map(unpinned, walk(start.trigger.fires, start.condition))
        if isinstance(leaf, Field) and is_visible(leaf) and element_of(leaf) in sensors
    }


def of_override(story: WitnessBuilder, runs: Sequence[SymbolicRun]) -> str | None:
    """Doubt an override that is meant, or that takes a long coincidence."""
    first, *later = runs
    if first.rule is not later[-1].rule and _stands_guard(later[-1].way):
        return f"{named(later[-1].rule)} looks written to do just that"
    mine = story.coincidences([first], later)
    theirs = story.coincidences(later, [first])
    return _COINCIDENCE if theirs > MOST_SURPRISES or _is_long(mine, theirs) else None


def _stands_guard(way: EntryPath) -> bool:
    """Return whether a rule that reacts to a change also acts as its condition begins.

    "Off at 23:00, and whenever it comes on after 23:00" keeps a standing rule. Its
    author has thought of both orders, and so of whoever switches it on.
    """
    own = {*way.start.trigger.sources}
    leaves = [*map(unpinned, walk(way.start.condition))]
    watched = {*entities(leaves)} - own
    by_clock = any(isinstance(leaf, Clock) for leaf in leaves)
    return any(
        source in watched or (by_clock and is_timed(source))
        for start in way.rule.starts
        for source in start.trigger.sources
    )


def of_loop(hops: Sequence[EntryPath]) -> str | None:
    """Doubt a cycle in which each run waits for the last one's work to have lasted."""
    if len(hops) > 1 and all(
        hold is None or hold >= SHORTEST_PHASE
        for hold in (hop.start.trigger.hold for hop in hops)
    ):
        return "each waits its turn, as in a duty cycle"
    return None


def of_answer(
    analysis: AnalysisContext, policy: Policy, written: Mapping[Field, Value]
) -> str | None:
    """Doubt that a policy stays broken, if it answers in a way that is no rule."""
    if policy.responses.by_priority and any(
        value in _UNSECURED.get(element_of(field).partition(".")[0], (value,))
        for field, value in written.items()
    ):
        return "the policy undoes it, by priority"
    if (rule := analysis.by_key.get(f"{policy.id}.on_violation")) and rule.gaps:
        return "the policy's on_violation may, in a way that is not followed"
    return None


def of_request(
    story: WitnessBuilder, run: SymbolicRun, policy: Policy, written: Iterable[Field]
) -> str | None:
    """Doubt that an automation should refuse a person who asks for just that.

    Whoever sets a mode has not asked for the rest of the home to stay as it is.
    """
    if policy.severity == "critical" or any(map(_is_mode, written)):
        return None
    start = run.way.start
    awaited = (
        element_of(leaf)
        for leaf in map(
            unpinned,
            walk(*(step.guard for step in start.steps if step in story.commands)),
        )
        if isinstance(leaf, Field)
    )
    asked = any(s.startswith(_REQUESTS) for s in (*start.trigger.sources, *awaited))
    return "a person asks for just that" if asked or _is_push_button(start) else None


def _is_push_button(start: Start) -> bool:
    """Return whether a start switches off the helper that triggers it."""
    helpers = [
        reading(s) for s in start.trigger.sources if s.startswith("input_boolean.")
    ]
    return any(
        write.target in helpers and write.value is Const("off")
        for step in start.steps
        if isinstance(step, Command)
        for write in step.writes
    )


def _is_mode(field: Field) -> bool:
    entity = element_of(field)
    return is_helper(entity) or entity.startswith("alarm_control_panel.")


def of_mode[R: Formula](
    analysis: AnalysisContext, written: Iterable[Field], given: Mapping[R, Value]
) -> str | None:
    """Doubt that a mode begins while a light is on that goes off by itself.

    One that follows its room's sensor is off before the house is empty.
    """
    if not all(map(_is_mode, written)):
        return None
    for field, value in given.items():
        if isinstance(field, Field) and element_of(field).startswith("light."):
            for way in analysis.writing([field]):
                steps = _changing(way.start, field, value)
                if any(_follows_sensor(analysis, way.start, step) for step in steps):
                    return f"{named(way.rule)} may well have seen to that by then"
    return None


def _changing(start: Start, field: Field, value: Value) -> Iterator[Command]:
    """Yield the commands that single out a field, and give it some other value."""
    for step in start.steps:
        if isinstance(step, Command) and any(
            write.target is field
            and isinstance(write.value, Const)
            and write.value.value != value
            and not write.incidental
            for write in step.writes
        ):
            yield step


def _follows_sensor(analysis: AnalysisContext, start: Start, step: Command) -> bool:
    """Return whether a step is taken only as a binary sensor goes off."""
    tests = [
        rewriter(unpinned)(test)
        for test in conjuncts(
            all_of([start.trigger.fires, start.condition, step.guard])
        )
        if not any(isinstance(n, Pinned) and n.moment == BEFORE for n in walk(test))
    ]
    return any(
        not analysis.solver.satisfiable(
            compare("==", reading(source), Const("on")),
            *(test for test in tests if entities(walk(test)) == (source,)),
        )
        for source in start.trigger.sources
        if source.startswith("binary_sensor.")
    )


def of_daylight(run: SymbolicRun, given: Iterable[Formula]) -> str | None:
    """Doubt that a run is blind to the sun, if it goes by how light it is."""
    start = run.way.start
    tests = (start.trigger.fires, start.condition, *(s.guard for s in start.steps))
    read = map(unpinned, walk(*tests))
    if not _SUN_TIMES.isdisjoint(given) and any(
        word in element_of(leaf) or word in leaf.name
        for leaf in read
        if isinstance(leaf, Field)
        for word in _DAYLIGHT
    ):
        return "it goes by how light it is, which goes with the sun"
    return None


def of_checks(story: WitnessBuilder, run: SymbolicRun) -> str | None:
    """Doubt that a run is careless, if it checks much that may imply the rest."""
    if story.coincidences([run], []) > MOST_SURPRISES:
        return "all that it does check may rule that out"
    return None


def of_sequence(story: WitnessBuilder, runs: Sequence[SymbolicRun]) -> str | None:
    """Doubt that a run follows others, if it needs much that they know nothing of.

    A vacuum that starts only in an empty house does not meet whoever goes to bed.
    """
    others = {run: [other for other in runs if other is not run] for run in runs}
    most = max(story.coincidences([run], others[run]) for run in runs)
    return _COINCIDENCE if most > MOST_SURPRISES else None
