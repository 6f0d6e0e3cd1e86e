"""Rows of the table: unrelated things do not ordinarily happen together."""

from collections.abc import Iterator, Sequence

from ...logic.build import all_of, negate
from ...logic.fields import STAMPS
from ...logic.formula import FALSE, Compare, Field, walk
from ...logic.polarity import conjuncts
from ..home_protocol import SUN
from ..report.wording import is_visible
from ..rules import (
    START,
    TriggerPath,
    element_of,
    fields_read,
    is_entity,
)
from ..solver import Model
from ..symbolic.runs import SymbolicRun
from ..symbolic.state import MOVING, NOW
from ..symbolic.witnesses import entities
from .helpers import SETTINGS
from .question import Assumption, Question

#: The most unrelated facts that two sides may need together, if each needs some.
MOST_COINCIDENCES = 2
#: The same, if only one side needs any.
MOST_ON_ONE_SIDE = 3
#: Two unrelated changes are at least this many seconds apart.
MOMENT = 5
_RESTARTS = ((START,), ("event:automation_reloaded",))


def triggers_follow_one_clock(question: Question) -> Iterator[Assumption]:
    """Assume that triggers with different moving limits do not fire together.

    07:15 and "a quarter of an hour before the delivery" meet only by chance.
    """
    home = question.analysis.home
    one, other = map(_limits, question.runs)
    if any(not e.startswith(SETTINGS) or home.present(e) is None for e in one ^ other):
        yield Assumption(FALSE, "it needs two unrelated times or limits to coincide")


def _limits(run: SymbolicRun) -> set[str]:
    """Return the entities that a trigger compares with what its event changes."""
    changing, found = {*run.cause.sources}, set[str]()
    for node in walk(run.path.trigger.fires):
        if isinstance(node, Compare):
            read = {*entities(fields_read(node))}
            if read & changing or not MOVING.isdisjoint(walk(node)):
                found |= read - changing
    return found


def nothing_else_has_just_changed(question: Question) -> Iterator[Assumption]:
    """Assume that no other entity changed in the last moments before an event."""
    sources = {source for run in question.runs for source in run.cause.sources}
    for leaf, field in question.readings.items():
        if (
            leaf is not field
            or field.name not in STAMPS
            or element_of(field) in sources
        ):
            continue
        lately, long_ago = (
            Model({NOW: age, field: 0}, certain=True) for age in (MOMENT, 1e9)
        )
        tests = (node for node in question.nodes if isinstance(node, Compare))
        settled = all_of(
            test if outcome else negate(test)
            for test in tests
            if field in walk(test)
            and (outcome := lately.value(test)) is not None
            and outcome == long_ago.value(test)
        )
        name = question.analysis.home.name(element_of(field))
        yield Assumption(settled, f"it needs {name} to have changed a moment before")


def one_event_has_both_details(question: Question) -> Iterator[Assumption]:
    """Assume that triggers which ask for different details mean different events.

    An event with a `device_id` and one with a `device_ieee` may or may not be the same
    press of a button. The same goes for a sensor's state and its attributes. Nor need
    two computed `for` times be equal.
    """
    one, other = starts = [run.path.start for run in question.runs]
    asked = {(s.trigger.sources, s.trigger.change or s.trigger.fires) for s in starts}
    mine, theirs = _details(one), _details(other)
    if (one.trigger.hold is None and len(asked) > 1) or (
        mine - theirs and theirs - mine
    ):
        yield Assumption(FALSE, "it is not known that one event can start both")


def _details(start: TriggerPath) -> set[Field]:
    """Return the event data and the fields of triggering sensors that a start tests."""
    sensors = [s for s in start.trigger.sources if s.startswith("sensor.")]
    fired, checked = fields_read(start.trigger.fires), fields_read(start.condition)
    data = {field for field in fired if not is_entity(element_of(field))}
    sensed = (field for field in fired + checked if element_of(field) in sensors)
    return data | {*filter(is_visible, sensed)}


def no_restart_at_a_rare_moment(question: Question) -> Iterator[Assumption]:
    """Assume that a restart is ordinary for automations that only catch up on it."""
    first, second = question.runs
    differ = _needs(question, first) != _needs(question, second)
    if differ and _catches_up(first) and _catches_up(second):
        yield Assumption(FALSE, "it needs a restart at just the wrong moment")


def _catches_up(run: SymbolicRun) -> bool:
    """Return whether a run only makes up for a change missed during a restart."""
    others = (start.trigger.sources for start in run.rule.starts)
    return run.path.trigger.sources in _RESTARTS and not {*others} <= {*_RESTARTS}


def few_unrelated_facts(question: Question) -> Iterator[Assumption]:
    """Assume that several facts which nothing relates do not all hold at once.

    If one automation needs an empty house, and the other needs bedtime and someone in
    the hall, their owner may well know that they never meet.
    """
    first, *others = question.runs
    mine = _unrelated(question, [first], others)
    theirs = _unrelated(question, others, [first])
    if mine + theirs > (MOST_COINCIDENCES if mine and theirs else MOST_ON_ONE_SIDE):
        doubt = "it needs several things at once that may never go together"
        yield Assumption(FALSE, doubt)


def _unrelated(
    question: Question, runs: Sequence[SymbolicRun], others: Sequence[SymbolicRun]
) -> int:
    """Count the tests of some runs that read what the others never look at."""
    seen = {e for run in others for need in _needs(question, run) for e in need}
    needs = {need for run in runs for need in _needs(question, run)}
    return sum(not need <= seen for need in needs)


def _needs(question: Question, run: SymbolicRun) -> set[frozenset[str]]:
    """Return the other entities that each of a run's tests reads, in the witness."""
    assert question.model
    start, at_stake = run.path.start, question.fields
    guards = (
        effect.step.guard
        for field in at_stake
        for effect, _ in run.writers(field)
        if question.model.value(effect.guard)
    )
    given = {*start.trigger.sources, *entities(at_stake), run.rule.entity_id, SUN}
    tests = conjuncts(all_of([start.condition, *guards]))
    read = ({*entities(fields_read(test))} - given for test in tests)
    needs = (frozenset(e for e in each if not e.startswith(SETTINGS)) for each in read)
    return {need for need in needs if need}
