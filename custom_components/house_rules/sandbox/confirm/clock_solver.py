"""Finds a date, a time and if need be a position that fit a witness's clock."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

from ...model.configuration import Site
from ...model.site_calendar import calendar_at
from ..zone_positions import with_position

type Readings = Mapping[str, Any]

#: Near a solstice, where latitude alone can give a day any length.
FIRST_DAY = date(2026, 6, 10)
_DATE_PARTS: dict[str, Callable[[date], int]] = {
    "weekday": date.weekday,
    "day": lambda day: day.day,
    "month": lambda day: day.month,
    "year": lambda day: day.year,
}
_SUN = ("sunrise", "sunset")


class ClockSolver:
    """A search for the date and time at which a witness's clock readings hold.

    If the home has no position, it also picks one that fits the sunrise and sunset.
    """

    def __init__(self, site: Site, zone: tzinfo, readings: Readings) -> None:
        """`readings` are those of the witness's first event."""
        self._zone = zone
        self._sun = {unit: readings[unit] for unit in _SUN if readings.get(unit)}
        first = date(int(readings["year"]), 1, 1) if "year" in readings else FIRST_DAY
        days = [*_days(first, readings)] or [first]
        self.site = with_position(site, self._at(days[0], 0))
        if self._sun and self.site != site:
            self.site = self._fitted(days[0])
        elif self._sun:
            days.sort(key=lambda day: self._misfit(day, readings))
        #: The day on which the witness begins.
        self.day = days[0]

    def moment(
        self, readings: Readings, not_before: datetime | None = None
    ) -> datetime:
        """Return the first date and time that fit some readings."""
        seconds = readings.get("time")
        if seconds is None:
            seconds = readings.get("hour", 12) * 3600 + readings.get("minute", 0) * 60
        if not_before is None:
            return self._at(self.day, seconds)
        moments = (self._at(day, seconds) for day in _days(not_before.date(), readings))
        return next((moment for moment in moments if moment > not_before), not_before)

    def sun(self, event: str, day: date, site: Site | None = None) -> float | None:
        """Return the time of a day's sunrise or sunset, if it has one."""
        calendar = calendar_at(site or self.site, self._zone)
        unit: Any = event
        return calendar.read(unit, self._at(day, 12 * 3600).timestamp())[0]

    def unmet(self) -> str | None:
        """Return "sunrise" or "sunset" if no day here has it at the witness's time."""
        off = (u for u, at in self._sun.items() if self._gap(u, at, self.day) > 2)
        return next(off, None)

    def _at(self, day: date, seconds: float) -> datetime:
        return datetime.combine(day, time(), self._zone) + timedelta(seconds=seconds)

    def _gap(self, event: str, wanted: float, day: date) -> float:
        actual = self.sun(event, day)
        return 86400 if actual is None else abs(actual - wanted)

    def _misfit(self, day: date, readings: Readings) -> tuple[int, float]:
        """Rank a day, above all by whether the sun is up when it should be."""
        now, wanted = readings.get("time", 0), self._sun.items()
        wrong = ((now < at) != (now < (self.sun(u, day) or 0)) for u, at in wanted)
        return sum(wrong), sum(self._gap(unit, at, day) for unit, at in wanted)

    def _fitted(self, day: date) -> Site:
        # A second early, so that an event that a witness has at sunset comes after it.
        rise = self._sun.get("sunrise", 6 * 3600) - 1
        fall = self._sun.get("sunset", 18 * 3600) - 1
        # Days lengthen northwards from March to September, and otherwise southwards.
        short, long = (
            (-66, 66) if (3, 21) <= (day.month, day.day) < (9, 23) else (66, -66)
        )
        site, bounds = self.site, [float(short), float(long)]
        for _ in range(24):
            site = replace(site, latitude=sum(bounds) / 2)
            up, down = (self.sun(event, day, site) for event in _SUN)
            if up is None or down is None:
                bounds[1] = sum(bounds) / 2
                continue
            bounds[down - up > fall - rise] = sum(bounds) / 2
            late = (up + down - rise - fall) / 2
            site = replace(site, longitude=(site.longitude or 0) + late / 240)
        return site


def _days(first: date, readings: Readings) -> Iterator[date]:
    """Yield the days that fit some readings, for a year from the first that does."""
    wanted = [(read, readings[u]) for u, read in _DATE_PARTS.items() if u in readings]
    left = 366
    for offset in range(28 * 366):  # After that, the calendar repeats.
        day = first + timedelta(offset)
        fits = all(read(day) == value for read, value in wanted)
        if fits:
            yield day
        if (left := left - (fits or left < 366)) == 0:
            return
