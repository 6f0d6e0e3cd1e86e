"""One binding's memory for an `after` and its `until`."""

from __future__ import annotations

from copy import copy
from math import inf
from typing import NamedTuple, Self


class LatchState(NamedTuple):
    """A latch as it is saved."""

    #: None if `after` was true at first sight, so that `until` may have followed it.
    is_set: bool | None = False
    #: The last known value of `after`.
    last: bool | None = None
    #: When it was last seen to be set or cleared.
    decided: float = -inf

    def adds_to(self, other: LatchState) -> bool:
        """Return whether it was decided later than another."""
        return self.decided > other.decided or other.decided == -inf

    def shifted(self, seconds: float) -> LatchState:
        """Return a copy with its time moved forward."""
        return self._replace(decided=self.decided + seconds)


class Latch:
    """A flag that is set when one test becomes true, and cleared while another is.

    Only what is seen sets or clears it. It has no value while the test that could
    change it has none.
    """

    def __init__(self, saved: LatchState | None) -> None:
        self.value: bool | None = None
        self._is_set, self._last, self._decided = saved or LatchState()

    def record(self, now: float, after: float | None, until: float | None) -> bool:
        """Note the tests' present values, and return whether `value` has changed."""
        if until:
            is_news = self._is_set is not False or self._decided == -inf
            self._decided = now if is_news else self._decided
            self._is_set, self._last = False, None
        elif after and self._last is False:
            self._is_set, self._decided = True, now
        elif after and self._last is None:
            self._is_set = self._is_set or None
        if after is not None:
            self._last = bool(after)
        is_seen = until or (until if self._is_set else after) is not None
        before, self.value = self.value, self._is_set if is_seen else None
        return self.value is not before

    def copy(self) -> Self:
        """Return a latch that goes on apart from this one."""
        return copy(self)

    def saved(self, _now: float) -> LatchState:
        """Return a copy from which another latch can go on."""
        return LatchState(self._is_set, self._last, self._decided)

    def followed_by(self, later: LatchState, _now: float) -> LatchState:
        """Return this latch, which was just loaded, continued by a later one."""
        last = self._last if later.last is None else later.last
        return LatchState(self._is_set, last, self._decided)
