"""The present value of a statistic over a window, beside its limit."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from ..logic.formula import Bounded, Formula, Opaque, Value, free_variables, walk
from ..logic.functions import number
from ..logic.meaning import Binding
from .codegen import compiled
from .views import PastView

type Estimator = Callable[[float, tuple[Value, ...]], float | None]
"""Gives the statistic of what was seen, from the time and a lookup's inputs."""


class Measurement(NamedTuple):
    """What a `mean`, `total_time` or the like comes to at one moment."""

    #: The formula, which has the statistic, the window and the side of the limit.
    node: Bounded
    binding: Binding
    #: The statistic of what was seen, if anything was. A time is in seconds.
    value: float | None
    limit: float | None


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
            inputs = tuple(
                compiled(each)(moment, binding) for each in lookup.inputs[1:]
            )
            value = estimators[lookup.source](moment.time, inputs)
            found.append(Measurement(node, binding, value, number(inputs[-1])))
    return tuple(found)
