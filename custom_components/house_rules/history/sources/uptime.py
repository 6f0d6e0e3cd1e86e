"""Works out from a recording when Home Assistant was up."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from .rows import Uptime


class LifecycleTimes(NamedTuple):
    """The recorded times of Home Assistant's start-ups and shutdowns."""

    #: When the recorder began, which is before any device is set up.
    booted: Sequence[float]
    #: The recorder may be set to exclude either of these events.
    started: Sequence[float]
    stopping: Sequence[float]


def runs_of(
    times: LifecycleTimes,
    first: float,
    last: float,
    last_before: Callable[[float], float | None],
) -> Iterator[Uptime]:
    """Yield the periods from `first` to `last` in which Home Assistant was up.

    `last_before` gives the time of the last row before some time. That is the only sign
    of when a run crashed, since the recorder dates its end at the next boot.
    """
    reboots = sorted(time for time in times.booted if first < time <= last)
    for since, until in pairwise([-inf, *reboots, inf]):
        booted = max((time for time in times.booted if time < until), default=since)
        started = [time for time in times.started if booted <= time < until]
        start = max(first, min(started, default=since))
        stopping = [time for time in times.stopping if booted <= time < until]
        if stopping:
            end = min(*stopping, last)
        else:
            end = last if until == inf else last_before(until) or -inf
        if start <= end:
            whole = bool(started) and min(started) >= first
            yield Uptime(start, end, since, whole)
