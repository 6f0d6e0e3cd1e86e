"""A limit on how often something is done."""

from dataclasses import dataclass
from math import inf


@dataclass(slots=True)
class TokenBucket:
    """`burst` times at once, and then once every `seconds`.

    Give it the event loop's time, which does not jump.
    """

    burst: int
    seconds: float
    _whole_at: float = -inf

    @property
    def next(self) -> float:
        """The time from which it may be done again."""
        return self._whole_at - (self.burst - 1) * self.seconds

    def is_whole(self, now: float) -> bool:
        """Return whether this is as good as new."""
        return self._whole_at <= now

    def spend(self, now: float) -> None:
        """Note that it has been done."""
        self._whole_at = max(self._whole_at, now) + self.seconds
