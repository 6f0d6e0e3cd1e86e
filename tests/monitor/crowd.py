"""A dense policy, with no equality to build an index on: keep your distance."""

from collections.abc import Iterable
from math import inf, sqrt
from random import Random

from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import (
    Const,
    Field,
    Formula,
    Value,
    Var,
)
from custom_components.house_rules.logic.policy import Policy
from custom_components.house_rules.monitor.backends import Backend

from .variants import DirectMonitor


def _square(axis: str) -> Formula:
    a, b = (
        build.apply("number", Field(Var(name), axis)) for name in ("robot", "person")
    )
    return build.apply("*", gap := build.apply("-", a, b), gap)


POLICY = Policy(
    id="keep_clear",
    variables=(("robot", "robots"), ("person", "people")),
    holds=build.compare(">", build.apply("+", _square("x"), _square("y")), Const(0.01)),
    severity="critical",
)


class Crowd:
    """`size` robots and as many people, on a floor that grows with their number."""

    def __init__(self, size: int, backend: Backend) -> None:
        self.monitor = DirectMonitor(-inf, backend=backend)
        self._random, self._side = Random(size), sqrt(2 * size)
        self.robots = [f"robot{number}" for number in range(size)]
        people = [f"person{number}" for number in range(size)]
        self.monitor.watch(POLICY)
        joins = [("people", person) for person in people]
        self.monitor.change(0, self.places(people), joins)
        # Until it is moved a robot is nowhere, so that it costs nothing to set up.
        self.monitor.change(0, {}, [("robots", robot) for robot in self.robots])

    def places(self, ids: Iterable[str]) -> dict[str, dict[str, Value]]:
        """Return a new place for each of some elements."""
        uniform = self._random.uniform
        return {
            e: {"x": uniform(0, self._side), "y": uniform(0, self._side)} for e in ids
        }

    def story(self) -> list[tuple[object, ...]]:
        """Return every start and end so far."""
        news = self.monitor.reports
        return [(each.start, each.end, *each.binding.values()) for each in news]
