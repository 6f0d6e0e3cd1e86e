"""Rows of the table: whether something may answer a sensor or the clock after all."""

from collections.abc import Callable, Collection, Iterable, Iterator

from ...logic import fields
from ...logic.build import all_of, any_of, apply, compare, definitely, negate
from ...logic.formula import FALSE, Compare, Const, Field, Formula, Held, walk
from ..home_protocol import SUN
from ..report.wording import named
from ..rules import (
    CLOCK,
    TRACKERS,
    Age,
    Command,
    Wait,
    element_of,
    fields_read,
    is_entity,
    unpinned,
)
from ..symbolic.context import commands, distances
from ..symbolic.events import due, is_timed, period
from ..symbolic.hours import is_fixed_delay
from ..symbolic.onsets import DEVICES, Onset, domain_of
from ..symbolic.reactions import LONGEST_CHAIN
from ..symbolic.runs import EntryPath
from ..symbolic.state import NOW, same
from .breach_question import TRACKED
from .question import Assumption, Question

#: The sources that may pass on any sensor's change.
_RELAYS = ("event:state_changed", "event:house_rules", "mqtt:", "template:", "device:")
_SCHEDULES = ("at:", "calendar", "schedule.", SUN)
_SENSORS = ("binary_sensor.", "sensor.", "group.")


class OnsetQuestion(Question):
    """Whether a policy stays broken after a sensor or the clock has broken it."""

    def __init__(self, onset: Onset, sensors: Collection[str]) -> None:
        """`sensors` are those of all the policy's instances."""
        claim = all_of([onset.begins, onset.lasts])
        super().__init__(onset.analysis, "unenforced", [onset.run], claim)
        self.onset, self.sensors = onset, sensors
        self.is_critical = onset.instance.policy.severity == "critical"


def of_onset(
    row: Callable[[OnsetQuestion], Iterable[Assumption]],
) -> Callable[[Question], Iterable[Assumption]]:
    """Return a row that is only for the kind that asks an `OnsetQuestion`."""

    def assumptions(question: Question) -> Iterable[Assumption]:
        assert isinstance(question, OnsetQuestion)
        return row(question)

    return assumptions


def reactions_are_understood(question: OnsetQuestion) -> Iterator[Assumption]:
    """Require that nothing which the event starts may answer it in an unknown way."""
    analysis, onset = question.analysis, question.onset
    if onset.instance.policy.responses.on_violation:
        yield Assumption(FALSE, "the policy's on_violation may be answer enough")
    listeners = (
        path
        for path in analysis.listeners.get(onset.source, ())
        if question.allows(onset.run.cause.fires(path.trigger))
    )
    is_indirect = any(analysis.home.is_computed(element_of(f)) for f in onset.controls)
    for path in distances(listeners, analysis.followers, LONGEST_CHAIN - 1):
        if any(
            step.writes
            if is_indirect and step.modelled
            else _may_set(step, onset.controls)
            for _, step in commands(path.start)
        ):
            yield _may_answer(path)
    yield from (_may_answer(p) for p in onset.paths if _is_unclear(question, p))


def _may_set(command: Command, devices: Iterable[Field]) -> bool:
    """Return whether a command may set a device in a way that is not modelled."""
    domain = command.action.partition(".")[0]
    is_in_reach = domain not in DEVICES or domain in map(domain_of, devices)
    return is_in_reach and not command.modelled


def _may_answer(path: EntryPath) -> Assumption:
    doubt = f"{named(path.rule)} may put it right, in a way that is not followed"
    return Assumption(FALSE, doubt)


def _is_unclear(question: OnsetQuestion, path: EntryPath) -> bool:
    """Return whether a path's timing is beyond what the reactions follow."""
    onset, start = question.onset, path.start
    waits = [step for step in start.steps if isinstance(step, Wait)]
    if period(path.trigger) <= onset.instance.tolerance:  # Only one poll is followed.
        tests = walk(start.condition, *(step.guard for step in start.steps))
        return any(isinstance(n, Held | Age) or n is NOW for n in map(unpinned, tests))
    if onset.source == CLOCK and due(path.trigger):
        is_direct = any(f in question.analysis.writes[start] for f in onset.controls)
        return bool(waits) or not is_direct
    is_started = onset.source in question.analysis.sources(start)
    return not path.trigger.modelled or (
        is_started and not all(map(is_fixed_delay, waits))
    )


def nothing_stands_in_for_it(question: OnsetQuestion) -> Iterator[Assumption]:
    """Require that no answer listens to something that may go with the event."""
    analysis, onset = question.analysis, question.onset
    for path in onset.paths:
        heard = (s for each in path.rule.starts for s in analysis.sources(each))
        lists_sensors = any(source in question.sensors for source in heard)
        for source in analysis.sources(path.start):
            if _may_go_with(question, source, is_one_of_many=lists_sensors):
                name = analysis.home.name(source) if is_entity(source) else None
                doubt = f"{name or 'its trigger'} may start {named(path.rule)} in time"
                yield Assumption(FALSE, doubt)


def _may_go_with(question: OnsetQuestion, other: str, *, is_one_of_many: bool) -> bool:
    """Return whether another source may have an event when the onset's source does."""
    home, own = question.analysis.home, question.onset.source
    if own == CLOCK:
        is_routine = not (question.is_critical or is_timed(other))
        return (
            is_routine or other.startswith(_SCHEDULES) or _is_computed(question, other)
        )
    if other in question.sensors or home.derived(other):
        return False
    if own.startswith(TRACKED) and other.startswith(TRACKED):
        return own.partition(".")[0] != other.partition(".")[0]
    if other.startswith(_RELAYS) or _is_computed(question, other):
        return True
    if not other.startswith(_SENSORS):
        return False
    if home.is_computed(own) or not (question.is_critical or is_one_of_many):
        return True
    # With no registry, it may be a group or a template that was made in the UI.
    is_known = home.registered(other, fields.DEVICE) or home.device_class(other)
    return not (is_known or is_one_of_many)


def _is_computed(question: Question, source: str) -> bool:
    home = question.analysis.home
    return is_entity(source) and home.is_computed(source) and not home.derived(source)


def answer_is_not_switched_off(question: OnsetQuestion) -> Iterator[Assumption]:
    """Excuse an answer that a helper switches off, unless the policy is critical."""
    analysis, onset = question.analysis, question.onset
    for path in () if question.is_critical else onset.answers():
        guards = (step.guard for step in path.start.steps)
        for field in fields_read(path.start.condition, *guards):
            entity = element_of(field)
            is_switch = entity.startswith(("input_boolean.", "automation."))
            if is_switch and field not in onset.fields:
                values = [same(field, Const(state)) for state in ("on", "off")]
                if len(needed := [v for v in values if onset.answers(v)]) == 1:
                    name = analysis.home.name(entity)
                    doubt = f"{name} is there to hold {named(path.rule)} back"
                    yield Assumption(needed[0], doubt, exception=FALSE)


def sensor_takes_a_usual_step(question: OnsetQuestion) -> Iterator[Assumption]:
    """Assume that people pass through "away", and no reading rests right on a limit."""
    onset = question.onset
    if not isinstance(field := onset.origin, Field):
        return
    name = question.analysis.home.name(onset.source)
    old, new = onset.before.read(field), onset.after.read(field)
    if onset.source.startswith(TRACKERS):
        away = any_of(same(state, Const("not_home")) for state in (old, new))
        yield Assumption(away, f"it needs {name} to go from one zone into another")
    elif not onset.source.startswith("zone."):
        amount = apply("number", new)
        on_limit = (
            definitely(compare("==", amount, limit))
            for limit in _limits(question.nodes, new)
        )
        doubt = f"it needs {name} to stay exactly on a limit"
        yield Assumption(negate(any_of(on_limit)), doubt)


def _limits(nodes: Iterable[Formula], reading: Formula) -> Iterator[Formula]:
    for node in nodes:
        if isinstance(node, Compare) and node.relation in ("<", "<="):
            for own, limit in ((node.left, node.right), (node.right, node.left)):
                if isinstance(limit, Const) and reading in walk(own):
                    yield limit
