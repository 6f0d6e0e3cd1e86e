"""The daily totals of which a report is made, and the local days that divide them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from ..logic.policy import Policy
from ..model.inventory import Area, Element
from ..monitor.lookups import HOME
from .readings import Reading


class Place(NamedTuple):
    """What time is counted for: an area, or else an entity that has none."""

    area: str = ""
    entity: str = ""


def place_of(
    policy: Policy, anchor: str, element: Callable[[str], Element | None]
) -> Place:
    """Return an anchor's place. That of `HOME` is the one area of its entities."""
    found = map(element, policy.named_elements if anchor == HOME else [anchor])
    areas = {each.id if isinstance(each, Area) else each.area for each in found if each}
    named = [*filter(None, areas)]
    return Place(area=named[0]) if len(named) == 1 else Place(entity=anchor)


@dataclass(slots=True)
class Totals:
    """How a policy fared in one place on one day. The rest of the day is unchecked."""

    #: The seconds in which it did not apply, held, and was broken.
    idle: float = 0.0
    kept: float = 0.0
    broken: float = 0.0
    #: The part of `broken` in which every violation there was snoozed.
    snoozed: float = 0.0
    #: How many episodes began.
    episodes: int = 0
    worst: Reading | None = None

    def add(self, other: Totals) -> None:
        """Add other totals to these."""
        self.idle += other.idle
        self.kept += other.kept
        self.broken += other.broken
        self.snoozed += other.snoozed
        self.episodes += other.episodes
        if other.worst:
            self.worst = max(other.worst, self.worst or other.worst)


type DayTotals = dict[tuple[str, Place], Totals]
"""One day's totals, by policy id and place."""


class DailyTotals:
    """The totals of each local day."""

    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone
        self.days = defaultdict[date, DayTotals](dict)
        #: The day that was last asked for, with its start and its end.
        self._latest = date.min, 0.0, 0.0

    def of(self, day: date, policy_id: str, place: Place) -> Totals:
        """Return some totals, to add to."""
        totals = self.days[day]
        if (found := totals.get((policy_id, place))) is None:
            found = totals[policy_id, place] = Totals()
        return found

    def split(self, start: float, end: float) -> Iterator[tuple[date, float]]:
        """Yield each day of a stretch of time, with the seconds that fall on it."""
        while start < end:
            if not self._latest[1] <= start < self._latest[2]:
                day = day_of(start, self.zone)
                while (midnight := start_of(day + timedelta(1), self.zone)) <= start:
                    day += timedelta(1)  # The clocks went back across midnight.
                self._latest = day, start, midnight
            day, _, midnight = self._latest
            yield day, min(end, midnight) - start
            start = midnight


def day_of(timestamp: float, zone: tzinfo) -> date:
    """Return the local day of a time."""
    return datetime.fromtimestamp(timestamp, zone).date()


def whole_days(
    start: float, end: float, now: float, zone: tzinfo
) -> tuple[date, date, float, float]:
    """Return the first and last day that a period touches until now, and their span."""
    first, last = day_of(start, zone), day_of(max(min(end - 1e-3, now), start), zone)
    return (
        first,
        last,
        start_of(first, zone),
        min(start_of(last + timedelta(1), zone), now),
    )


def start_of(day: date, zone: tzinfo) -> float:
    """Return when a local day begins."""
    return datetime.combine(day, time(), zone).timestamp()
