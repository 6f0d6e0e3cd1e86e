"""The interface that every checker implements."""

from collections.abc import Callable, Collection, Iterable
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

    def offer(self, changes: Iterable[Change], /) -> bool:
        """Take some changes. Return False if there is certainly nothing to check."""

    def check(self) -> Collection[Ids]:
        """Return the bindings for which the test has flipped since the last check."""

    @property
    def matches(self) -> Collection[Ids]:
        """The bindings for which the test was true at the last check."""


type Backend = Callable[[Plan, LookupSource], Checker]
type Takeover = Callable[[Iterable[Change], Iterable[Ids]], Checker]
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
            self.all ^= {ids}
            for element, by_element in zip(ids, self.of, strict=True):
                group = by_element.setdefault(element, set())
                group ^= {ids}
                if not group:
                    del by_element[element]
