"""Reads the quantity that a policy limits, and keeps a few readings of an episode."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from math import isfinite
from operator import attrgetter
from typing import Any, NamedTuple, Self

from ..logic import fields
from ..logic.formula import (
    Apply,
    AtLeast,
    Bounded,
    Const,
    Field,
    Formula,
    IfElse,
    Sum,
    Value,
    Var,
    contains,
)
from ..logic.functions import number
from ..logic.meaning import Binding
from ..model.inventory import Element, Entity
from ..monitor.backends import Ids
from ..monitor.codegen import compiled
from ..monitor.lookups import HOME
from ..monitor.timer_queue import TimerQueue
from ..monitor.views import PastView
from ..monitor.watch import Watch
from .terms import Terms

#: The most points of one episode's plot.
MOST_POINTS = 60


class Reading(NamedTuple):
    """A value of a policy's quantity, with the limit that it is nearest to breaking."""

    #: How far beyond the limit it is. It comes first, so `max` gives the worst.
    excess: float
    value: float
    limit: float
    unit: str = ""


class Point(NamedTuple):
    """A reading at a time."""

    time: float
    reading: Reading


@dataclass(slots=True)
class Trace:
    """An episode's readings. A long one is thinned out, and keeps its peaks."""

    points: list[Point] = field(default_factory=list)

    @property
    def worst(self) -> Reading | None:
        """The reading that was furthest beyond its limit."""
        return max((point.reading for point in self.points), default=None)

    def add(self, time: float, reading: Reading) -> None:
        """Add the latest reading. It replaces one from the same instant."""
        points = self.points
        if points and points[-1].time >= time:
            time = points.pop().time
        if not points or points[-1].reading != reading:
            points.append(Point(time, reading))
        if len(points) > MOST_POINTS:
            self._thin_out()

    def _thin_out(self) -> None:
        """Keep the best and the worst point of each of some equal stretches of time."""
        first, *middle, last = self.points
        stretch = (last.time - first.time) / (MOST_POINTS // 3)
        self.points = [first]
        for _, group in groupby(middle, lambda p: (p.time - first.time) // stretch):
            ranked = sorted(group, key=attrgetter("reading"))
            self.points += sorted({ranked[0], ranked[-1]})
        self.points.append(last)

    def stored(self) -> dict[str, Any]:
        """Return the keys that a stored episode has for this. Text takes least room."""
        if not (worst := self.worst):
            return {}
        rows = [(round(time, 3), *reading[:3]) for time, reading in self.points]
        return {"worst": [*worst], "readings": json.dumps(rows, separators=(",", ":"))}

    @classmethod
    def from_stored(cls, episode: Mapping[str, Any]) -> Self:
        """Return a stored episode's trace. An old one may have only its worst value."""
        if not episode.get("worst"):
            return cls()
        worst = Reading(*episode["worst"])
        if "readings" not in episode:
            return cls([Point(episode["start"], worst)])
        return cls(
            [
                Point(time, Reading(excess, value, limit, worst.unit))
                for time, excess, value, limit in json.loads(episode["readings"])
            ]
        )


class Readings:
    """A reader of a policy's quantity, for the bindings that break it."""

    def __init__(
        self, watch: Watch, terms: Terms, element: Callable[[str], Element | None]
    ) -> None:
        """`terms` must have limits."""
        self._watch, self._element = watch, element
        self._quantity = terms.limits[0].quantity
        #: When to read again, since a statistic changes between its entities' changes.
        self.expiries = TimerQueue[str]()
        self._abstract = watch.abstract(self._quantity)
        self._bounds = [
            (compiled(watch.abstract(limit.bound)), 1 if limit.is_upper else -1)
            for limit in terms.limits
        ]
        self._is_plain = not contains(AtLeast | Sum, *watch.policy.formulas)
        self._shared = {HOME, *watch.named}
        self._followed: set[Ids] = set()

    def is_local(self, elements: Collection[str]) -> bool:
        """Return whether some elements matter only to the bindings that have them."""
        return self._is_plain and self._shared.isdisjoint(elements)

    def update(
        self, elements: Collection[str], now: float
    ) -> Iterator[tuple[Ids, Reading]]:
        """Yield the readings of the violations that are new, or that have changed."""
        watch, before, changed = self._watch, self._followed, {*elements}
        self._followed = {*watch.checker.matches}.union(
            ids
            for ids, episode in watch.tracker.open.items()
            if not episode.unchecked_since
        )
        is_local = self.is_local(changed)
        if self._followed and isinstance(self._quantity, Bounded):
            self.expiries.wake(HOME, _end_of_the_minute(now))
        for ids in self._followed:
            if not (
                is_local and ids and ids in before and changed.isdisjoint(ids)
            ) and (reading := self.read(ids, now)):
                yield ids, reading

    def read(self, ids: Ids, now: float) -> Reading | None:
        """Return a binding's reading, if it has one."""
        moment, binding = self._watch.past(now), self._watch.policy.binding(ids)
        if (value := number(self._value(moment, binding))) is None:
            return None
        unit = self._unit(self._quantity, moment, binding) or ""
        readings = (
            Reading(sign * (value - limit), value, limit, unit)
            for bound, sign in self._bounds
            if (limit := number(bound(moment, binding))) is not None
        )
        return max((each for each in readings if isfinite(each.excess)), default=None)

    def _value(self, moment: PastView, binding: Binding) -> Value:
        if not isinstance(self._quantity, Bounded):
            return compiled(self._abstract)(moment, binding)
        found = self._watch.measurements(binding, moment.time)
        return next((m.value for m in found if m.node is self._quantity), None)

    def _unit(self, node: Formula, moment: PastView, binding: Binding) -> str | None:
        """Return a quantity's unit, unless a calculation may have changed it."""
        match node:
            case Field(Var() | Const() as subject, name):
                element_id = str(compiled(subject)(moment, binding))
                entity = self._element(element_id)
                if name == fields.VALUE:
                    return str(moment.field(element_id, fields.UNIT) or "")
                if name in (fields.STATE, fields.RAW_STATE):
                    return entity.unit if isinstance(entity, Entity) else None
            case Apply("number" | "abs" | "round" | "-" | "+", (first, *_)):
                return self._unit(first, moment, binding)
            case Bounded("total_time"):
                return "s"
            case Bounded("mean" | "min" | "max" | "change", body):
                return self._unit(body, moment, binding)
            case IfElse(_, then, _):
                return self._unit(then, moment, binding)
            case Sum(variable, over, body):
                for member in moment.members(over):
                    return self._unit(body, moment, {**binding, variable: member})
        return None


def _end_of_the_minute(now: float) -> float:
    """Return the next last moment of a minute. At midnight, `today` begins again."""
    return (now + 1) // 60 * 60 + 59.999
