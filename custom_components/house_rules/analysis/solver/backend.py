"""The one small interface that both solvers sit behind."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from .clauses import Clauses


class LoadedSolver(Protocol):
    """A solver that has read some clauses."""

    def solve(self, assumptions: Sequence[int]) -> bool:
        """Return whether some literals can be true as well, or raise `Undecided`."""

    def true(self, variables: Iterable[int]) -> Collection[int]:
        """After a yes, return at least those of some variables that are true."""

    def real(self, name: str) -> float:
        """After a yes, return the value of a real variable."""

    def core(self) -> Collection[int]:
        """After a no, return the assumptions that were to blame."""


class Backend(Protocol):
    """A kind of solver."""

    name: str
    #: Whether it understands `Clauses.constraints`.
    arithmetic: bool

    def read(
        self, clauses: Clauses, reals: Collection[str], budget: int
    ) -> AbstractContextManager[LoadedSolver]:
        """Start a search, in which each answer may take `budget` conflicts."""
