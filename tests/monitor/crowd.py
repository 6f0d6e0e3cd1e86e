"""A policy that no index helps: no person is in line with a robot and its base."""

from collections.abc import Iterable
from math import inf, sqrt
from random import Random

from custom_components.house_rules.logic.build import apply, compare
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


def _place(name: str) -> list[Formula]:
    return [apply("number", Field(Var(name), axis)) for axis in "xy"]


(_X, _Y), (_U, _V) = _place("robot"), _place("person")
_OFF_LINE = apply("abs", apply("-", apply("*", _X, _V), apply("*", _Y, _U)))
POLICY = Policy(
    id="keep_clear",
    variables=(("robot", "robots"), ("person", "people")),
    holds=compare(">", _OFF_LINE, Const(0.005)),
    severity="critical",
)


class Crowd:
    """`size` robots and as many people, on a floor that grows with their number."""

    def __init__(self, size: int, backend: Backend, policy: Policy = POLICY) -> None:
        self.monitor = DirectMonitor(-inf, backend=backend)
        self._random, self._side = Random(size), sqrt(2 * size)
        self.robots = [f"robot{number}" for number in range(size)]
        people = [f"person{number}" for number in range(size)]
        self.monitor.watch(policy)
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
