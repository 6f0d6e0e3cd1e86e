"""Checkers: each finds the bindings for which a plan's test is true."""

from collections.abc import Callable, Collection, Iterable
from typing import Protocol

from ..contexts import Change
from ..lookups import Asker
from ..plan import Plan
from .incremental import IncrementalChecker
from .reference import ReferenceChecker

type Ids = tuple[str, ...]
"""A binding, as the ids of its elements in the order of their variables."""


class Checker(Protocol):
    """Follows the contexts of one plan, which start empty."""

    def check(self, changes: Iterable[Change]) -> Collection[Ids]:
        """Make some changes, and return the bindings for which the test has flipped."""

    @property
    def matches(self) -> Collection[Ids]:
        """The bindings for which the test is true."""


type Backend = Callable[[Plan, Asker], Checker]

BACKENDS: dict[str, Backend] = {
    "auto": IncrementalChecker,
    "python": IncrementalChecker,
    "reference": ReferenceChecker,
}
