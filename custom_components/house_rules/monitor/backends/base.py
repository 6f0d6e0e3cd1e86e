"""The interface that every checker implements."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Protocol

from ..contexts import Change
from ..lookups import LookupSource
from ..plan import Plan

type Ids = tuple[str, ...]
"""A binding, as the ids of its elements in the order of their variables."""


class Checker(Protocol):
    """A finder of the bindings that pass one plan's test. Its contexts start empty."""

    @property
    def name(self) -> str:
        """The name of the engine that does the work."""

    def offer(self, changes: Sequence[Change], /) -> bool:
        """Take some changes. Return False if there is certainly nothing to check."""

    def check(self) -> Collection[Ids]:
        """Return the bindings for which the test has flipped since the last check."""

    @property
    def matches(self) -> Collection[Ids]:
        """The bindings for which the test was true at the last check."""


class ResumableChecker(Checker, Protocol):
    """A checker that another can take over from, between checks."""

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each context."""

    def rows(self) -> Iterable[Change]:
        """Return every row, as the change that adds it."""


type Backend = Callable[[Plan, LookupSource], Checker]
type Takeover = Callable[[Iterable[Change], Iterable[Ids]], ResumableChecker]
"""Makes a checker that continues from another's rows and matches."""


class Matches:
    """A set of bindings, indexed by their elements."""

    def __init__(self, arity: int) -> None:
        self.all: set[Ids] = set()
        #: For each variable, by element.
        self.of: list[dict[str, set[Ids]]] = [{} for _ in range(arity)]

    def flip(self, flipped: Iterable[Ids]) -> None:
        """Add the bindings that are absent, and remove those that are present."""
        for ids in flipped:
            if is_new := ids not in self.all:
                self.all.add(ids)
            else:
                self.all.remove(ids)
            for element, by_element in zip(ids, self.of, strict=True):
                if is_new:
                    by_element.setdefault(element, set()).add(ids)
                elif len(group := by_element[element]) > 1:
                    group.remove(ids)
                else:
                    del by_element[element]
