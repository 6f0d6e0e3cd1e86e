"""Works out from a recording when Home Assistant was up."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from .rows import Uptime


class Marks(NamedTuple):
    """The times of start-ups and shutdowns. Either event may have been excluded."""

    #: When the recorder began, which is before any device is set up.
    booted: Sequence[float]
    started: Sequence[float]
    stopping: Sequence[float]


def runs_of(
    marks: Marks,
    first: float,
    last: float,
    last_before: Callable[[float], float | None],
) -> Iterator[Uptime]:
    """Yield the stretches between two rows in which policies would have been watched.

    `last_before` gives the time of the last row before some time. That is all there is
    to tell when a run that crashed did so: the recorder dates its end at the next boot.
    """
    reboots = sorted(time for time in marks.booted if first < time <= last)
    for since, until in pairwise([-inf, *reboots, inf]):
        booted = max((time for time in marks.booted if time < until), default=since)
        started = [time for time in marks.started if booted <= time < until]
        start = max(first, min(started, default=since))
        stopping = [time for time in marks.stopping if booted <= time < until]
        if stopping:
            end = min(*stopping, last)
        else:
            end = last if until == inf else last_before(until) or -inf
        if start <= end:
            yield Uptime(
                start, end, since, whole=bool(started) and min(started) >= first
            )
