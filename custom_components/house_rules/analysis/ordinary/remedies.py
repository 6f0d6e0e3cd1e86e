"""Rows of the table: whether a policy stays broken, or something puts it right."""

import math
from collections.abc import Iterator

from ...logic.build import any_of, negate
from ...logic.formula import FALSE, Clock, Const, Field
from ...logic.policy import Severity
from ..report.wording import named
from ..rules import START, element_of, is_entity, unpinned
from ..symbolic.context import distances
from ..symbolic.events import due, period
from ..symbolic.hours import HOUR
from ..symbolic.reactions import LONGEST_CHAIN, TIMER_FINISHED, with_short_waits
from ..symbolic.runs import EntryPath, SymbolicRun
from ..symbolic.state import same
from ..symbolic.suspects import helpful_paths
from ..symbolic.witnesses import entities
from .breach_question import TRACKED, BreachQuestion, is_mode
from .question import Assumption

#: The seconds in which things ordinarily wind down, when a mode such as "away" is set.
BEFORE_A_MODE: dict[Severity, float] = {
    "info": HOUR,
    "warning": HOUR,
    "critical": HOUR / 2,
}
#: The domains of devices that end their work by themselves, within an hour or so.
_SELF_ENDING = ("vacuum.", "lawn_mower.", "timer.")
#: The domains of devices that people have on only while they use them.
_ATTENDED = ("light.", "media_player.")
#: `resolve: priority` never opens or disarms, so it undoes only these states here.
_UNSECURED = {
    "alarm_control_panel": ("disarmed",),
    "cover": ("open",),
    "lock": ("unlocked", "open"),
    "valve": ("open",),
}


def policy_has_no_answer(question: BreachQuestion) -> Iterator[Assumption]:
    """Require that the policy has no response that is not modelled."""
    policy = question.breach.instance.policy
    if policy.responses.by_priority and any(
        value in _UNSECURED.get(element_of(field).partition(".")[0], (value,))
        for field, value in question.written.items()
    ):
        yield Assumption(FALSE, "the policy undoes it, by priority")
    response = question.analysis.by_key.get(f"{policy.id}.on_violation")
    if response and response.gaps:
        doubt = "the policy's on_violation may, in a way that is not followed"
        yield Assumption(FALSE, doubt)


def no_reaction_puts_it_right(question: BreachQuestion) -> Iterator[Assumption]:
    """Require that nothing puts it right, even if conditions pass and waits end soon.

    A mode has to be set before the automations that follow it can act, so they get a
    moment even without a `for`. A condition on the clock is not given that benefit.
    """
    assert question.model
    breach, model = question.breach, question.model
    seconds = math.inf if question.kind == "unguarded" else breach.grace.seconds
    if question.kind == "joint_violation" and question.only_sets_modes:
        seconds = math.inf
    clock = (
        same(node, Const(value))
        for node, value in model.unknowns.items()
        if isinstance(unpinned(node), Clock)
    )
    if seconds and question.analysis.solver.satisfiable(
        breach.claim, breach.put_right(seconds), *clock
    ):
        doubt = "an automation puts it right, if its conditions and waits allow"
        yield Assumption(FALSE, doubt)


def no_device_finishes(question: BreachQuestion) -> Iterator[Assumption]:
    """Assume that a vacuum and the like have finished within the hour, or by a mode."""
    lasting = [*question.written] if question.breach.grace.seconds >= HOUR else []
    if question.kind != "violation" and question.only_sets_modes:
        lasting += [leaf for leaf in question.given if isinstance(leaf, Field)]
    for entity in map(element_of, lasting):
        if entity.startswith(_SELF_ENDING):
            name = question.analysis.home.name(entity)
            yield Assumption(FALSE, f"{name} has ordinarily finished by then")


def nobody_sees_to_it(question: BreachQuestion) -> Iterator[Assumption]:
    """Assume that people switch off their lights and players, as they leave or retire.

    A mode that is worked out from sensors or other modes only reports that they have.
    """
    sources = question.analysis.sources(question.last.path.start)
    attended = [e for e in entities(question.given) if e.startswith(_ATTENDED)]
    if (
        attended
        and question.only_sets_modes
        and any(
            source.startswith("binary_sensor.") or is_mode(source) for source in sources
        )
    ):
        name = question.analysis.home.name(attended[0])
        yield Assumption(FALSE, f"whoever uses {name} has ordinarily switched it off")


def no_later_event_puts_it_right(question: BreachQuestion) -> Iterator[Assumption]:
    """Assume that sensors and schedules go on, and start what would put it right."""
    analysis, grace = question.analysis, question.breach.grace
    seconds = grace.seconds
    if question.kind != "violation" and question.only_sets_modes:
        seconds = max(seconds, BEFORE_A_MODE[question.breach.instance.policy.severity])
    for path in (
        analysis.once(helpful_paths, question.breach.instance) if seconds else ()
    ):
        leaders = distances([path], analysis.leaders.__getitem__, LONGEST_CHAIN - 1)
        doubt = f"{named(path.rule)} ordinarily puts it right first"
        is_own = any(run.path.start is path.start for run in question.runs[:-1])
        if is_own or any(_comes_within(question, each, seconds) for each in leaders):
            if _would_put_right(question, path, seconds):
                yield Assumption(FALSE, doubt)
                return
        elif grace.seconds and not grace.is_fixed:
            times = [at for each in leaders if (at := due(each.trigger))]
            if times and _would_put_right(question, path, seconds):
                passes = any_of(
                    grace.includes(question.breach.end.value(t)) for t in times
                )
                yield Assumption(negate(passes), doubt)


def _comes_within(question: BreachQuestion, path: EntryPath, seconds: float) -> bool:
    """Return whether a trigger that has no fixed time ordinarily fires in some seconds.

    Before the night, or other forbidden hours, people also have their routines.
    """
    trigger = path.trigger
    if due(trigger) or period(trigger) < math.inf or (trigger.hold or 0) > seconds:
        return False
    if question.breach.lapse:
        return trigger.sources != (START,)
    sources = question.analysis.sources(path.start)
    return any(_usual_gap(question, source) <= seconds for source in sources)


def _usual_gap(question: BreachQuestion, source: str) -> float:
    """Return the seconds within which a source may be expected to change.

    What senses people changes at any moment, and so may a sensor or a plan that has
    just started one of the runs. Anything else that changes takes up to an hour.
    """
    analysis, home = question.analysis, question.analysis.home
    own = [s for run in question.runs for s in analysis.sources(run.path.start)]
    for kind in ("schedule.", "at:", "calendar:", "template:"):
        if source.startswith(kind):
            return 0 if any(each.startswith(kind) for each in own) else HOUR
    if source == TIMER_FINISHED:
        return HOUR
    if not is_entity(source) or is_mode(source) or source.startswith(TRACKED):
        return math.inf
    if source.startswith("binary_sensor."):
        senses = home.device_class(source)
        if source in own or senses in ("motion", "occupancy", "presence"):
            return 0
        if senses:
            return math.inf  # Nobody need open a window, and nothing need leak.
        if not home.is_computed(source):
            return 0
    return math.inf if home.derived(source) else HOUR


def _would_put_right(question: BreachQuestion, path: EntryPath, seconds: float) -> bool:
    """Return whether a path can end the breach in time, if its trigger fires.

    To end the mode in which a device is forbidden is no remedy for that device.
    """
    analysis, breach = question.analysis, question.breach
    if (patience := seconds - (path.trigger.hold or 0)) < 0:
        return False
    devices = [field for field in breach.fields if not is_mode(element_of(field))]
    cause = analysis.event(path, breach.end)
    run = SymbolicRun(
        with_short_waits(path), cause, environment=breach.environment, patience=patience
    )
    return analysis.solver.satisfiable(
        breach.claim,
        run.starts,
        any_of(map(run.wrote, devices or breach.fields)),
        breach.is_broken(cause.after),
        negate(breach.is_broken(run.state)),
    )
