"""Reads the local clock, and knows the instant at which a reading next changes."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from math import floor, inf, nextafter

from ..logic.formula import ClockUnit, Period

type Sun = Callable[[date], tuple[datetime | None, datetime | None]]
"""Gives a day's sunrise and sunset."""

_DAY = 86_400


@dataclass(frozen=True, slots=True)
class _DayPart:
    """A part of one day in which the clocks are not put forward or back."""

    start: float
    end: float
    #: The timestamp at which a clock running as it does now would show 00:00.
    midnight: int
    readings: dict[str, int | None]


class Calendar:
    """A clock and a table of sunrises and sunsets for one place."""

    def __init__(
        self, zone: tzinfo = UTC, sun: Sun = lambda _day: (None, None)
    ) -> None:
        self._zone = zone
        self._sun = sun
        self._part = _DayPart(inf, inf, 0, {})
        self._periods: dict[Period, tuple[float, float]] = {}

    def read(self, unit: ClockUnit, now: float) -> tuple[float | None, float]:
        """Return a reading and when it expires: within a minute for a running clock."""
        part = self._around(now)
        time = now - part.midnight
        if unit in part.readings:
            return part.readings[unit], part.end
        period = 3600 if unit == "hour" else 60
        periods = floor(time / period)
        until = min(part.end, part.midnight + (periods + 1) * period)
        if unit in ("hour", "minute"):
            return periods % 60, until
        return time if unit == "time" else now, until

    def has_reached(
        self, unit: ClockUnit, threshold: float, now: float
    ) -> tuple[bool, float]:
        """Return whether a running clock has reached a value, and when that expires."""
        if unit == "timestamp":
            return (True, inf) if now >= threshold else (False, threshold)
        part = self._around(now)
        if now - part.midnight >= threshold:
            return True, part.end
        instant = part.midnight + threshold
        if instant - part.midnight < threshold:
            instant = nextafter(instant, inf)
        return False, min(instant, part.end)

    def period(self, period: Period, now: float) -> tuple[float, float]:
        """Return the start and end of the present day, week or month.

        A week begins on Monday.
        """
        bounds = self._periods.get(period)
        if bounds is None or not bounds[0] <= now < bounds[1]:
            start, end = (
                datetime(day.year, day.month, day.day, tzinfo=self._zone).timestamp()
                for day in _first_days(period, self._local(floor(now)).date())
            )
            # Clocks that go back over midnight do not bring back the day before.
            if now >= end:
                return self.period(period, end + _DAY / 2)
            bounds = self._periods[period] = start, end
        return bounds

    def _around(self, now: float) -> _DayPart:
        if not self._part.start <= now < self._part.end:
            self._part = self._part_from(floor(now))
        return self._part

    def _part_from(self, start: int) -> _DayPart:
        today = self._local(start)
        midnight = start - _seconds(today)
        same, end = start, midnight + _DAY
        if self._local(end).utcoffset() != today.utcoffset():
            while end - same > 1:
                middle = (same + end) // 2
                if self._local(middle).utcoffset() == today.utcoffset():
                    same = middle
                else:
                    end = middle
        sunrise, sunset = (
            None if moment is None else _seconds(moment.astimezone(self._zone))
            for moment in self._sun(today.date())
        )
        if sunrise is not None and sunset is not None and sunset < sunrise:
            sunset += _DAY  # Far from the equator, the sun may set after midnight.
        readings = {
            "weekday": today.weekday(),
            "day": today.day,
            "month": today.month,
            "year": today.year,
            "sunrise": sunrise,
            "sunset": sunset,
        }
        return _DayPart(start, end, midnight, readings)

    def _local(self, timestamp: int) -> datetime:
        return datetime.fromtimestamp(timestamp, self._zone)


def _first_days(period: Period, today: date) -> tuple[date, date]:
    """Return the first day of a period, and that of the next."""
    if period == "this_month":
        first = today.replace(day=1)
        return first, (first + timedelta(31)).replace(day=1)
    if period == "this_week":
        monday = today - timedelta(today.weekday())
        return monday, monday + timedelta(7)
    return today, today + timedelta(1)


def _seconds(moment: datetime) -> int:
    return moment.hour * 3600 + moment.minute * 60 + moment.second
