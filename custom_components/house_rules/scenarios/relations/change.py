"""What every kind of relation provides."""

from collections.abc import Hashable, Iterable, Iterator
from random import Random
from typing import Protocol

from ..scenario import Case

#: Random draws stop after so many, since they may all be repeats.
DRAWS = 20_000


class Change[Point: Hashable](Protocol):
    """A family of follow-up cases. A point in it still applies if steps are removed."""

    def points(self, case: Case, ended: float, random: Random) -> Iterator[Point]:
        """Yield the most telling first. The case took `ended` seconds to settle."""

    def smaller(self, point: Point) -> Iterable[Point]:
        """Return points that are nearer to the case, the nearest first."""

    def apply(self, case: Case, point: Point) -> Case:
        """Return a follow-up."""

    def describe(self, case: Case, point: Point) -> tuple[str, str]:
        """Return how the case and the follow-up differ, such as "with x 1"."""
