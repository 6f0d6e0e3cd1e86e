"""Timers on the monitor's own clock, which is real time or a history's."""

from collections.abc import Hashable
from heapq import heappop, heappush
from itertools import count
from math import inf


class TimerQueue[Key: Hashable]:
    """A priority queue of keys, each with the earliest time at which it is due.

    Nothing is ever cancelled or postponed. A key that is woken too early finds nothing
    to do and asks again, so a flapping sensor cannot make the queue grow.
    """

    def __init__(self) -> None:
        #: No key is due before this.
        self.next = inf
        self._times: dict[Key, float] = {}
        self._heap: list[tuple[float, int, Key]] = []
        self._order = count()

    def wake(self, key: Key, time: float) -> None:
        """Make a key due at `time` at the latest."""
        if time < self._times.get(key, inf):
            self._times[key] = time
            heappush(self._heap, (time, next(self._order), key))
            self.next = self._heap[0][0]

    def pop_due(self, now: float) -> list[Key]:
        """Remove and return the keys that are due, earliest first."""
        due = []
        while self.next <= now:
            time, _, key = heappop(self._heap)
            self.next = self._heap[0][0] if self._heap else inf
            if self._times.get(key) == time:
                del self._times[key]
                due.append(key)
        return due
