"""The interface that the python-sat and Z3 backends both implement."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from .clauses import Clauses


class LoadedSolver(Protocol):
    """The interface of a solver that has been loaded with clauses."""

    def solve(self, assumptions: Sequence[int]) -> bool:
        """Return whether some literals can be true as well, or raise `Undecided`."""

    def true(self) -> Collection[int]:
        """After a yes, return the variables that are true."""

    def real(self, name: str) -> float:
        """After a yes, return the value of a real variable."""

    def core(self) -> Collection[int]:
        """After a no, return the assumptions that were to blame."""


class Backend(Protocol):
    """The interface of a solver library: python-sat or Z3."""

    name: str
    #: Whether it understands `Clauses.constraints`.
    arithmetic: bool

    def read(
        self, clauses: Clauses, reals: Collection[str], budget: int
    ) -> AbstractContextManager[LoadedSolver]:
        """Start a search, in which each answer may take `budget` conflicts."""
