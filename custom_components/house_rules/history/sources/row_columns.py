"""Recorded states as arrays, the form in which they are sorted and filtered."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import nan
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...logic.functions import number

type Mask = NDArray[np.bool_]
_MOST_CACHED = 50_000


class Parsed[Key: Hashable, Result](dict[Key, Result]):
    """A bounded cache of a function, in which a hit costs only a lookup."""

    def __init__(self, parse: Callable[[Key], Result]) -> None:
        self._parse = parse

    def __missing__(self, key: Key) -> Result:
        if len(self) >= _MOST_CACHED:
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
    #: Positions in the source's list of entity ids.
    entities: NDArray[np.int32]
    states: NDArray[np.object_]
    #: The states as numbers, or NaN.
    numbers: NDArray[np.float64]
    #: Mappings, or None.
    attributes: NDArray[np.object_]

    @classmethod
    def of(
        cls,
        times: ArrayLike,
        entities: ArrayLike,
        states: Sequence[str | None],
        attributes: Iterable[object],
    ) -> Self:
        """Return the rows that have these fields."""
        return cls(
            np.asarray(times, np.float64),
            np.asarray(entities, np.int32),
            np.fromiter(states, object),
            numbers_of(states),
            np.fromiter(attributes, object),
        )

    @classmethod
    def joined(cls, parts: Iterable[RowColumns]) -> Self:
        """Return the rows of some parts, one after another."""
        return cls(*map(np.concatenate, zip(*(p.arrays for p in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(*(array[rows] for array in self.arrays))

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        """The arrays, in the order of the fields."""
        return self.times, self.entities, self.states, self.numbers, self.attributes

    def by_time(self) -> Self:
        """Return these rows in time order. Those of one instant keep theirs."""
        return self[np.argsort(self.times, kind="stable")]

    def split(self, time: float) -> tuple[Self, Self]:
        """Return the rows before a time and the rest, given that they are in order."""
        cut = np.searchsorted(self.times, time)
        return self[:cut], self[cut:]


def numbers_of(states: Iterable[str | None]) -> NDArray[np.float64]:
    """Return some states as numbers, or NaN."""
    return _NUMBERS.each(states, float)


def _number_or_nan(state: str | None) -> float:
    return nan if (value := number(state)) is None else value


_NUMBERS = Parsed(_number_or_nan)
