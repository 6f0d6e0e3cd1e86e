"""Says what a history shows, in the home's own time."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from math import ceil

from .evidence import Count

_DAY = 86400
_WEEKDAYS = (
    *("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
)
#: For how many days a weekday alone is clear, if the sentence stands for one more.
_RECENT_DAYS = 5


@dataclass(frozen=True, slots=True)
class Sentences:
    """A writer of sentences about evidence, to be read at the time `now`."""

    zone: tzinfo
    now: float

    def seen(self, count: Count, *, is_all: bool, ran: bool) -> str:
        """Say how often a fault occurred.

        `is_all` is whether every way to it was counted, and `ran` whether its
        automations are known to have been running.
        """
        verb = "happened" if ran else "would have happened"
        return f"This {verb} {self._how_often(count, is_all=is_all)}."

    def unusual(self, count: Count) -> str:
        """Say that a finding is shown because of what the home really does."""
        return (
            "This takes something unusual, which did happen here "
            f"{self._how_often(count, is_all=True)}."
        )

    def apart(self, count: Count) -> str:
        """Say that a finding is hidden because its conditions never met."""
        return (
            f"What would set it off happened {count.times:,} times "
            f"{self._period(count)}. Each of its conditions was often true, but never "
            "all of them at one of those times."
        )

    def _how_often(self, count: Count, *, is_all: bool) -> str:
        times = {1: "once", 2: "twice"}.get(count.times, f"{count.times:,} times")
        last = "on" if count.times == 1 and is_all else "most recently on"
        return (
            f"{'' if is_all else 'at least '}{times} {self._period(count)}, "
            f"{last} {self._moment(count.last)}"
        )

    def _period(self, count: Count) -> str:
        is_current = 0 <= (self.now - count.end) // _DAY <= 1
        days = max(
            1, ceil(((self.now if is_current else count.end) - count.start) / _DAY)
        )
        if is_current:
            return f"in the last {days} days" if days > 1 else "in the last day"
        return f"in {days} day{'s' * (days > 1)} of history"

    def _moment(self, time: float) -> str:
        then, today = (datetime.fromtimestamp(t, self.zone) for t in (time, self.now))
        is_recent = 0 <= (today.date() - then.date()).days <= _RECENT_DAYS
        date = "" if is_recent else f" {then.date()}"
        return f"{_WEEKDAYS[then.weekday()]}{date} at {then:%H:%M}"
