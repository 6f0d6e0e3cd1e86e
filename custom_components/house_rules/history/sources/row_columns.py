"""Recorded states as arrays, the form in which they are sorted and filtered."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import nan
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...logic.functions import number


class Parsed[Key: Hashable, Result](dict[Key, Result]):
    """A bounded cache of a function, in which a hit costs only a lookup."""

    def __init__(self, parse: Callable[[Key], Result], most: float = 50_000) -> None:
        self._parse, self._most = parse, most

    def __missing__(self, key: Key) -> Result:
        if len(self) >= self._most:
            self.clear()
        result = self[key] = self._parse(key)
        return result

    def each(self, keys: Iterable[Key], dtype: type = object) -> NDArray[Any]:
        """Return the result for each of some keys."""
        return np.fromiter(map(self.__getitem__, keys), dtype)


@dataclass(frozen=True, slots=True)
class RowColumns:
    """Some rows of a history, with an array for each of their fields."""

    times: NDArray[np.float64]
    #: Positions in a list of entity ids.
    entities: NDArray[np.int32]
    states: NDArray[np.object_]
    #: The states as numbers, or NaN.
    numbers: NDArray[np.float64]
    #: Mappings, or None.
    attributes: NDArray[np.object_]
    #: Any other fields that are numbers, by name, with NaN where a row lacks one:
    #: timestamps, and attributes that are not in the mappings.
    extras: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        times: ArrayLike,
        entities: ArrayLike,
        states: Sequence[str | None],
        attributes: Iterable[object],
        **extras: ArrayLike,
    ) -> Self:
        """Return the rows that have these fields."""
        return cls(
            np.asarray(times, np.float64),
            np.asarray(entities, np.int32),
            np.fromiter(states, object),
            numbers_of(states),
            np.fromiter(attributes, object),
            {name: np.asarray(own, np.float64) for name, own in extras.items()},
        )

    @classmethod
    def joined(cls, parts: Sequence[RowColumns]) -> Self:
        """Return the rows of some parts, one after another."""
        times, entities, states, numbers, attributes = map(
            np.concatenate,
            zip(*(part._arrays for part in parts), strict=True),  # noqa: SLF001
        )
        extras = {
            name: np.concatenate([part.extra_column(name) for part in parts])
            for name in {name: None for part in parts for name in part.extras}
        }
        return cls(times, entities, states, numbers, attributes, extras)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        times, entities, states, numbers, attributes = (a[rows] for a in self._arrays)
        extras = {name: own[rows] for name, own in self.extras.items()}
        return type(self)(times, entities, states, numbers, attributes, extras)

    @property
    def _arrays(self) -> tuple[NDArray[Any], ...]:
        return self.times, self.entities, self.states, self.numbers, self.attributes

    def extra_column(self, name: str) -> NDArray[np.float64]:
        """Return one of the `extras`, which is all NaN if no row has it."""
        return self.extras[name] if name in self.extras else np.full(len(self), nan)

    def by_time(self) -> Self:
        """Return these rows in time order. Those of one instant keep theirs."""
        if (self.times[:-1] <= self.times[1:]).all():
            return self
        return self[np.argsort(self.times, kind="stable")]

    def split(self, time: float) -> tuple[Self, Self]:
        """Return the rows before a time and the rest, given that they are in order."""
        cut = np.searchsorted(self.times, time)
        return self[:cut], self[cut:]

    def pieces(self, size: int) -> Iterator[Self]:
        """Yield these rows, which are in order, in whole instants of about a size."""
        cuts = np.unique(np.searchsorted(self.times, self.times[::size])).tolist()
        return (self[first:last] for first, last in pairwise([*cuts, len(self)]))


def numbers_of(states: Iterable[str | None]) -> NDArray[np.float64]:
    """Return some states as numbers, or NaN."""
    return _NUMBERS.each(states, float)


def _number_or_nan(state: str | None) -> float:
    return nan if (value := number(state)) is None else value


_NUMBERS = Parsed(_number_or_nan)
NO_ROWS = RowColumns.of((), (), (), ())
