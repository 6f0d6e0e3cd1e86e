"""The interface that every kind of relation implements."""

from collections.abc import Hashable, Iterable, Iterator
from random import Random
from typing import Protocol

from ..scenario import Case

#: Random draws stop after so many, since they may all be repeats.
DRAWS = 20_000


class Change[Point: Hashable](Protocol):
    """A way to derive follow-up cases from a case. Each `Point` identifies one.

    A point must still apply after steps have been removed from the case.
    """

    def points(self, case: Case, ended: float, random: Random) -> Iterator[Point]:
        """Yield points, the likeliest to fail first. The case took `ended` seconds."""

    def smaller(self, point: Point) -> Iterable[Point]:
        """Return points that change the case less, the smallest change first."""

    def apply(self, case: Case, point: Point) -> Case:
        """Return the follow-up at a point."""

    def describe(self, case: Case, point: Point) -> tuple[str, str]:
        """Return a phrase for the case and one for the follow-up, like "with x = 1"."""
