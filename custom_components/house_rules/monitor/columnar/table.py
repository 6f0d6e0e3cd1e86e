"""The interface through which rows are read as columns, and helpers for its arrays."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ...logic.formula import Value
from ..backends.columns import number_or_nan

type Ints = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]


class Coded(NamedTuple):
    """A column as a few values, and for each row the position of its own among them."""

    values: Sequence[Value]
    codes: Ints

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """Return a column of texts."""
        return cls(*_numbered(texts))

    def map(self, function: Callable[[Any], object], dtype: type) -> NDArray[Any]:
        """Return a function of each row's value."""
        return np.fromiter(map(function, self.values), dtype).take(self.codes)

    def merged(self) -> "Coded":
        """Return this column with no value twice. To that, 1 and True are different."""
        typed = [*zip(self.values, map(type, self.values), strict=True)]
        kinds, codes = _numbered(typed)
        return Coded([value for value, _ in kinds], codes[self.codes])

    def numbers(self) -> Floats:
        """Return each row's value, or NaN if it is not a number."""
        return self.map(number_or_nan, float)

    def numbered(self, shared: dict[Value, int]) -> Ints:
        """Return numbers that are equal where the values are, and -1 for unknown."""
        return self.map(
            lambda v: -1 if v is None else shared.setdefault(v, len(shared)), np.int64
        )


class Members(NamedTuple):
    """Some rows of a table. Each lasts from a step up to a later one."""

    rows: Ints
    begin: Ints
    end: Ints


class Table(Protocol):
    """Versions of elements, as rows that are known by their positions."""

    def __len__(self) -> int: ...

    def members(self, source: Hashable) -> Members:
        """Return the rows of a set's elements, or of the one whose id is a `Const`."""

    def ids(self, rows: Ints) -> Coded:
        """Return the ids of the rows' elements."""

    def coded(self, field: str, rows: Ints) -> Coded:
        """Return a field's values."""

    def numbers(self, field: str, rows: Ints, *, parsed: bool = False) -> Floats:
        """Return a field's values, or NaN. If `parsed`, text may spell a number."""

    def has_state(self, rows: Ints) -> Mask:
        """Return which rows have a state, or need none. The others' fields are moot."""


def distinct(keys: Iterable[NDArray[Any]]) -> tuple[Ints, Ints]:
    """Return a row for each combination of some keys, and which one each row has."""
    first, *others = keys
    _, rows, codes = np.unique(first, return_index=True, return_inverse=True)
    for key in others:
        values, own = np.unique(key, return_inverse=True)
        rows, codes = distinct([codes * len(values) + own])
    return rows, codes


def ranges(starts: Ints, counts: Ints) -> Ints:
    """Return the numbers of some ranges, one range after another."""
    shifts: Ints = np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return np.arange(len(shifts)) + shifts


def _numbered[Item](items: Sequence[Item]) -> tuple[list[Item], Ints]:
    """Return the distinct items, and the position of each item among those."""
    positions = dict(zip(dict.fromkeys(items), count()))
    return [*positions], np.fromiter(map(positions.__getitem__, items), np.int64)
