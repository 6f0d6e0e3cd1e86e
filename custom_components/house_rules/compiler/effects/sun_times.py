"""The earliest and latest that the sun rises and sets at a site."""

from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from homeassistant.util import dt as dt_util

from ...analysis.rules import Domain
from ...logic.formula import ClockUnit
from ...model.configuration import Site
from ...model.site_calendar import calendar_at

HOUR = 3600

#: For an unknown site: anywhere on Earth, though most likely away from the poles.
_ANYWHERE: dict[ClockUnit, Domain] = {
    "sunrise": Domain(minimum=0, maximum=12 * HOUR - 1, likely=(3 * HOUR, 10 * HOUR)),
    "sunset": Domain(
        minimum=12 * HOUR, maximum=24 * HOUR - 1, likely=(15 * HOUR, 23.5 * HOUR)
    ),
}
_DAYS = [date(2026, 1, 1) + timedelta(days) for days in range(365)]
#: How far another year can differ, since the clocks change on other dates.
_MARGIN = 600
#: The earliest and latest that the sun is at its highest, by any country's clocks.
_NOON = (10 * HOUR, 15.5 * HOUR)


@lru_cache(maxsize=4)
def sun_times(site: Site) -> dict[ClockUnit, Domain]:
    """Return the times of day that sunrise and sunset can have in the course of a year.

    A sunset after midnight is later than 24:00.
    """
    # UTC is the zone of a folder that does not give one.
    zone = None if site.time_zone == "UTC" else _zone(site.time_zone)
    if zone is None or site.latitude is None or site.longitude is None:
        return _ANYWHERE
    calendar = calendar_at(site, zone)
    rises: list[float] = []
    sets: list[float] = []
    for day in _DAYS:
        midday = datetime.combine(day, time(12), zone)
        offset = (midday.utcoffset() or timedelta()).total_seconds()
        noon = (12 * HOUR + offset - site.longitude * HOUR / 15) % (24 * HOUR)
        if not _NOON[0] <= noon <= _NOON[1]:
            return _ANYWHERE  # The position is made up, as in a published folder.
        rise, fall = (calendar.read(unit, midday.timestamp())[0] for unit in _ANYWHERE)
        if rise is None or fall is None or rise > noon + HOUR:  # a polar day or night
            rises += [0, noon]
            sets += [noon, max(24 * HOUR, noon + 12 * HOUR)]
        else:
            rises.append(rise)
            sets.append(fall)
    return {"sunrise": _spanning(rises), "sunset": _spanning(sets)}


def _zone(name: str) -> tzinfo | None:
    try:
        return dt_util.get_time_zone(name)
    except ValueError, OSError:
        return None


def _spanning(times: list[float]) -> Domain:
    first, last = round(min(times)), round(max(times))
    return Domain(
        minimum=max(0, first - _MARGIN), maximum=last + _MARGIN, likely=(first, last)
    )
