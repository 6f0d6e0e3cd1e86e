"""A rate limiter."""

from dataclasses import dataclass
from math import inf


@dataclass(slots=True)
class TokenBucket:
    """A rate limit that allows `burst` uses at once, and then one every `seconds`.

    Give it the event loop's time, which does not jump.
    """

    burst: int
    seconds: float
    _full_at: float = -inf

    @property
    def next(self) -> float:
        """The time from which the next use is allowed."""
        return self._full_at - (self.burst - 1) * self.seconds

    def is_full(self, now: float) -> bool:
        """Return whether the bucket is full, so that a whole burst is allowed."""
        return self._full_at <= now

    def spend(self, now: float) -> None:
        """Count one use."""
        self._full_at = max(self._full_at, now) + self.seconds
