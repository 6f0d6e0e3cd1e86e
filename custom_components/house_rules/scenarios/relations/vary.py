"""The `vary` and `time` relations: the same outcome with other inputs or times."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import chain, product
from math import floor, prod
from random import Random
from typing import Any, Self

from homeassistant.core import valid_entity_id
from probatio import Invalid

from ...analysis.report.wording import clock_time, listed, spelt
from ...compiler.policies.validation import one_or_more, validated, within
from ...logic.functions import boolean, number
from ...model.errors import ConfigError, closest
from ...model.inventory import Inventory
from ...sandbox.timeline_recorder import plain
from ..scenario import Case
from ..values import alike, fields, filled, finite, time_of_day
from .change import DRAWS

type Point = tuple[int, ...]
"""For each input, the index of its value."""

_MOST_VALUES = 100_000
_DAY = 86400


@dataclass(frozen=True, slots=True)
class Axis:
    """The values that a relation may give to one input of a case."""

    values: tuple[Any, ...]
    #: The index of the case's own value, or of the nearest to it.
    origin: int

    @classmethod
    def around(cls, own: Any, values: Sequence[Any]) -> Self:
        """Return an axis whose origin is the value nearest to the case's `own`."""

        def distance(index: int) -> float:
            here, there = number(own), number(values[index])
            if here is None or there is None:
                return not alike(own, values[index])
            return abs(here - there)

        return cls(tuple(values), min(range(len(values)), key=distance))

    def towards_origin(self, index: int) -> Iterator[int]:
        """Yield the origin, then the index half-way to it, a quarter, and so on."""
        gap = index - self.origin
        while gap:
            yield index - gap
            gap = int(gap / 2)


def _spread(axes: Sequence[Axis], random: Random) -> Iterator[Point]:
    """Yield each input's extremes, and then random points."""
    origin, sizes = [axis.origin for axis in axes], [len(a.values) for a in axes]
    for n, size in enumerate(sizes):
        yield from ((*origin[:n], end, *origin[n + 1 :]) for end in (0, size - 1))
    if prod(sizes) <= DRAWS:
        points = [*product(*map(range, sizes))]
        random.shuffle(points)
        yield from points
    else:
        yield from (tuple(map(random.randrange, sizes)) for _ in range(DRAWS))


@dataclass(frozen=True, slots=True)
class Vary:
    """A change to a case that gives other values to variables or initial states."""

    #: Each value maps inputs' names to values. Inputs that vary together share an axis.
    axes: tuple[Axis, ...]
    own: Mapping[str, Any]
    where: str | None

    @classmethod
    def parse(
        cls, raw: Any, case: Case, inventory: Inventory, where: str | None = None
    ) -> Self:
        """Accept each input with its values, or a list of inputs with one each."""
        items = raw if isinstance(raw, list) else [raw]
        if not items or not all(isinstance(item, Mapping) and item for item in items):
            raise Invalid("expected variables or entities, each with its values")
        started = filled({**case.start}, case.variables)
        own = {**case.variables, **{e: f.get("state") for e, f in started.items()}}

        def checked(name: Any, value: Any) -> Any:
            if valid_entity_id(str(name)):
                return fields(str(name), value, inventory).get("state")
            if name not in own:
                cause = f"'{name}' is no entity id, and is not among the 'variables'"
                raise ConfigError(cause, at=name, suggestion=closest(name, own))
            return plain(value)

        axes = []
        if isinstance(raw, list):
            written = [{str(k): checked(k, v) for k, v in i.items()} for i in items]
            axes.append(Axis(({}, *written), 0))
        else:
            for name, choices in raw.items():
                with within(name):
                    values = [checked(name, value) for value in _values(choices)]
                origin = Axis.around(own.get(name), values).origin
                axes.append(Axis(tuple({str(name): v} for v in values), origin))
        self = cls(tuple(axes), own, where)
        if not any(self.points(case, 0, Random(0))):
            raise ConfigError("No values but the scenario's own are left to try")
        return self

    def _changes(self, point: Point) -> dict[str, Any]:
        picked = (axis.values[n] for axis, n in zip(self.axes, point, strict=True))
        pairs = chain.from_iterable(inputs.items() for inputs in picked)
        return {k: v for k, v in pairs if not alike(v, self.own.get(k))}

    def _is_allowed(self, point: Point) -> bool:
        changes = self._changes(point)
        return bool(changes) and (
            self.where is None
            or bool(boolean(filled(self.where, {**self.own, **changes})))
        )

    def points(self, _case: Case, _ended: float, random: Random) -> Iterator[Point]:
        """Yield the points that `where` allows."""
        return filter(self._is_allowed, _spread(self.axes, random))

    def smaller(self, point: Point) -> Iterator[Point]:
        """Bring one input nearer to its own value. A listed case stays as written."""
        for n, axis in enumerate(self.axes):
            if axis.values[axis.origin]:
                nearer = axis.towards_origin(point[n])
                moved = ((*point[:n], index, *point[n + 1 :]) for index in nearer)
                yield from filter(self._is_allowed, moved)

    def apply(self, case: Case, point: Point) -> Case:
        """Return the case with other values."""
        variables, start = {**case.variables}, {**case.start}
        for name, value in self._changes(point).items():
            if valid_entity_id(name):
                start[name] = {**start.get(name, {}), "state": value}
            else:
                variables[name] = value
        return replace(case, variables=variables, start=start)

    def describe(self, _case: Case, point: Point) -> tuple[str, str]:
        """Name the inputs that differ."""
        changes = self._changes(point)
        before = listed(f"{name} = {spelt(self.own.get(name))}" for name in changes)
        after = listed(f"{name} = {spelt(value)}" for name, value in changes.items())
        return f"with {before}", f"with {after}"


def _values(raw: Any) -> list[Any]:
    if not isinstance(raw, Mapping):
        if raw in (None, []):
            raise ConfigError("Give a list of values, or 'min' and 'max'")
        return raw if isinstance(raw, list) else [raw]
    parts = validated(raw, "a range", dict.fromkeys(("min", "max", "step"), finite))
    if not {"min", "max"} <= parts.keys() or parts["min"] >= parts["max"]:
        raise ConfigError("A range needs a 'min', and a 'max' above it")
    low, span = parts["min"], parts["max"] - parts["min"]
    is_whole = low.is_integer() and span.is_integer() and 1 < span <= _MOST_VALUES
    step = parts.get("step", 1 if is_whole else span / 100)
    if not 0 < step <= span or span / step > _MOST_VALUES:
        raise ConfigError(f"'step' must cut the range into 1 to {_MOST_VALUES:,} parts")
    values = (round(low + n * step, 9) for n in range(floor(span / step + 1e-9) + 1))
    return [int(value) if value.is_integer() else value for value in values]


@dataclass(frozen=True, slots=True)
class StartTime:
    """A change to a case that starts it at another time of day."""

    #: Seconds from the midnight before the case, so that a night can go past 24:00.
    axis: Axis

    @classmethod
    def parse(cls, raw: Any, case: Case, _inventory: Inventory) -> Self:
        """Accept `any`, some times, or `after` and `before`."""
        own = _seconds(case.time.time())
        if raw == "any" or raw is True:
            raw = {}
        if isinstance(raw, Mapping):
            keys = dict.fromkeys(("after", "before"), time_of_day)
            ends = {k: _seconds(v) for k, v in validated(raw, "'time'", keys).items()}
            first, last = ends.get("after", 0), ends.get("before", 0)
            if last <= first:
                first, last = (
                    (first - _DAY, last) if own < last else (first, last + _DAY)
                )
            times = [*range(first, last, 60)]
        else:
            times = sorted(map(_seconds, one_or_more(time_of_day)(raw)))
        if not {*times} - {own}:
            raise ConfigError("No time but the scenario's own is left to try")
        return cls(Axis.around(own, times))

    def points(self, case: Case, _ended: float, random: Random) -> Iterator[int]:
        """Yield the first and the last time, and then random ones."""
        indexes = (index for (index,) in _spread([self.axis], random))
        return (n for n in indexes if self.apply(case, n).time != case.time)

    def smaller(self, point: int) -> Iterator[int]:
        """Come nearer to the case's own time."""
        return self.axis.towards_origin(point)

    def apply(self, case: Case, point: int) -> Case:
        """Return the case at another time."""
        midnight = datetime.combine(case.time, time(), case.time.tzinfo)
        return replace(case, time=midnight + timedelta(seconds=self.axis.values[point]))

    def describe(self, case: Case, point: int) -> tuple[str, str]:
        """Name both times."""
        own, other = _seconds(case.time.time()), self.axis.values[point] % _DAY
        return f"starting at {clock_time(own)}", f"starting at {clock_time(other)}"


def _seconds(clock: time) -> int:
    return clock.hour * 3600 + clock.minute * 60 + clock.second
