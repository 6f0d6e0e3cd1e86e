"""The present value of a statistic over a window, beside its limit."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from ..logic.formula import Bounded, Formula, Opaque, Value, free_variables, walk
from ..logic.functions import number
from ..logic.meaning import Binding
from .codegen import compiled
from .views import PastView

type Estimator = Callable[[float, tuple[Value, ...]], tuple[float | None, float, float]]
"""Gives the value seen and the bounds on the true one, from a lookup's inputs."""


class Measurement(NamedTuple):
    """What a `mean`, `total_time` or the like comes to at one moment."""

    #: The formula, which has the statistic, the window and the side of the limit.
    node: Bounded
    binding: Binding
    #: The statistic of what was seen, if anything was. A time is in seconds.
    value: float | None
    limit: float | None
    #: Whether the value is on the wrong side of the limit whatever was missed.
    is_past_limit: bool
    #: Whether enough was seen for the value to stand for the whole window.
    is_complete: bool

    @property
    def excess(self) -> float | None:
        """How far the value is past the limit. It is negative within the limit."""
        if self.value is None or self.limit is None:
            return None
        sign = 1 if self.node.side == "at_most" else -1
        return sign * (self.value - self.limit)


def lookups_within(test: Formula, binding: Binding) -> list[tuple[Opaque, Binding]]:
    """Return a test's lookups that need no more variables than a binding has."""
    return [
        (node, binding)
        for node in walk(test)
        if isinstance(node, Opaque) and free_variables(node) <= binding.keys()
    ]


def measure(
    lookups: Iterable[tuple[Opaque, Binding]],
    estimators: Mapping[str, Estimator],
    origins: Mapping[str, Formula],
    moment: PastView,
) -> tuple[Measurement, ...]:
    """Return the measurements of those lookups that stand for a statistic."""
    found = []
    for lookup, binding in lookups:
        if isinstance(node := origins[lookup.source], Bounded):
            owner, *inputs = (compiled(each)(moment, binding) for each in lookup.inputs)
            seen, low, high = estimators[lookup.source](moment.time, tuple(inputs))
            is_past = moment.ask(lookup.source, str(owner), *inputs) is False
            limit = number(inputs[-1])
            found.append(Measurement(node, binding, seen, limit, is_past, low == high))
    return tuple(found)
