"""The events that fire triggers: those from outside, and those caused by a run."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise

from ...logic import fields
from ...logic.build import all_of, apply, compare, definitely
from ...logic.formula import (
    FALSE,
    TRUE,
    Clock,
    Compare,
    Const,
    Field,
    Formula,
    Opaque,
    walk,
)
from ...logic.polarity import conjuncts
from ..home_protocol import SUN
from ..rules import (
    BEFORE,
    CLOCK,
    FIRED,
    REVISION,
    Age,
    Pinned,
    Trigger,
    element_of,
    is_entity,
    is_helper,
    reading,
)
from ..solver import Model
from .state import (
    MOVING,
    NOBODY,
    NOW,
    TIME,
    Author,
    State,
    differs,
    fields_in,
    is_about,
)

_STAMPS = (fields.LAST_CHANGED, fields.RAW_LAST_CHANGED, fields.LAST_UPDATED)


@dataclass(frozen=True, slots=True, eq=False)
class TriggeringEvent:
    """An event that may fire triggers, with the states before and after it."""

    before: State
    after: State
    #: Whether it happens at all.
    happens: Formula = TRUE
    #: For an outside event, the name of the moment that its new values are pinned to.
    label: str = ""
    #: For an outside event, where it may come from.
    sources: tuple[str, ...] = ()

    def recall(self, moment: str, reading: Formula) -> Formula:
        """Return a reading of the trigger's own moments, `BEFORE` and `FIRED`."""
        if moment not in (BEFORE, FIRED):
            return Pinned(moment, reading)
        return (self.before if moment == BEFORE else self.after).value(
            reading, self.recall
        )

    def fires(self, trigger: Trigger) -> Formula:
        """Return whether this fires a trigger, given that they share a source."""
        if self.happens is FALSE:
            return FALSE
        fires = self.after.value(trigger.fires, self.recall)
        return all_of([self.happens, *map(definitely, conjuncts(fires))])


def is_timed(source: str) -> bool:
    """Return whether a source's events come with the passing of time."""
    return source in (CLOCK, SUN) or source.startswith(("sun:", "at:"))


def due(trigger: Trigger) -> Formula | None:
    """Return the time of day at which a trigger fires, if there is just one."""
    for test in conjuncts(trigger.fires):
        if isinstance(test, Compare) and test.relation == "==" and test.left is TIME:
            return test.right
    return None


def outside(
    state: State, sources: Collection[str], triggers: Iterable[Trigger]
) -> TriggeringEvent:
    """Return an arbitrary event at some sources, set up to fire some triggers.

    It is complete once the triggers' `hold`, which they must share, has passed.
    """
    label = f"event {state.depth}"
    first, *_ = triggers = list(triggers)
    timed = any(map(is_timed, sources))
    fixed = next((at for at in map(due, triggers) if isinstance(at, Const)), None)
    clock: dict[Formula, Formula] = {}
    if timed:
        clock = {unit: Pinned(label, unit) for unit in MOVING}
    if timed and fixed:
        minute = apply("%", apply("//", fixed, Const(60)), Const(60))
        clock |= {TIME: fixed, Clock("minute"): minute}

    # Values that the triggers name go in as constants, which simplifies the formulas.
    brings = {
        test.left: test.right
        for trigger in triggers
        for test in conjuncts(trigger.fires)
        if isinstance(test, Compare)
        and test.relation == "=="
        and isinstance(test.right, Const)
        and is_about(test.left, sources)
        and state.value(test.left) is state.read(test.left)  # It is not a group's.
    }
    watched = {
        node.source
        for node in walk(*(trigger.fires for trigger in triggers))
        if isinstance(node, Opaque)
    }

    def change(leaf: Formula, old: Formula) -> Formula:
        if isinstance(leaf, Opaque) and leaf.source in watched:
            return Pinned(label, leaf)
        if isinstance(leaf, Author) and is_about(leaf.field, sources):
            return NOBODY
        if not isinstance(leaf, Field) or element_of(leaf) not in sources:
            return clock.get(leaf, old)
        if leaf.name == REVISION:
            return Const(label)
        if leaf.name in _STAMPS:
            return state.read(NOW) if leaf.name == fields.LAST_UPDATED else old
        return brings.get(leaf) or Pinned(label, leaf)

    after = state.changed(change, [*filter(is_entity, sources)], label)
    needs = [compare("==", Pinned(label, f), v) for f, v in brings.items()]
    source, *others = sources
    if not others and _is_only_a_state(source, triggers):
        subject = reading(source)
        needs.append(differs(state.read(subject), after.read(subject)))
    after = held(after, sources, first.hold, label)
    return TriggeringEvent(state, after, all_of(needs), label, tuple(sources))


def _is_only_a_state(source: str, triggers: Iterable[Trigger]) -> bool:
    """Return whether bare triggers watch a helper, whose attributes never change."""
    revision = reading(source, REVISION)
    return (
        is_helper(source)
        and not source.startswith("timer.")
        and any(revision in fields_in(trigger.fires) for trigger in triggers)
    )


def held(
    state: State, sources: Collection[str], seconds: float | None, label: str
) -> State:
    """Return a state in which some entities have been unchanged for `seconds` more."""

    def is_history(leaf: Formula) -> bool:
        if isinstance(leaf, Age):
            return any(is_about(read, sources) for read in fields_in(leaf.subject))
        return is_about(leaf, sources) and getattr(leaf, "name", "") in _STAMPS

    def age(leaf: Formula, old: Formula) -> Formula:
        sign = "+" if isinstance(leaf, Age) else "-"
        return apply(sign, old, Const(seconds)) if is_history(leaf) else old

    if seconds is None:
        return state.forget(label, is_history)
    return state.then(age) if seconds else state


def period(trigger: Trigger) -> float:
    """Return the longest time between two firings of a time pattern."""
    if trigger.sources != (CLOCK,) or due(trigger) or fields_in(trigger.fires):
        return math.inf
    for unit, count, size in (
        (Clock("hour"), 24, 3600),
        (Clock("minute"), 60, 60),
        (TIME, 60, 1),
    ):
        allowed = [
            value
            for value in range(count)
            if Model({unit: value}, certain=True).value(trigger.fires) is not False
        ]
        if len(allowed) < count:
            laps = [*allowed, *(value + count for value in allowed[:1])]
            return size * max((b - a for a, b in pairwise(laps)), default=math.inf)
    return 1
