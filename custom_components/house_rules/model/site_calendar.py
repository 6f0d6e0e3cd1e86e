"""Builds the monitor's calendar for a home: its time zone, sunrise and sunset."""

from collections.abc import Callable
from datetime import date, datetime, tzinfo

from astral import Observer, sun

from ..monitor.calendar import Calendar
from .configuration import Site


def calendar_at(site: Site, zone: tzinfo) -> Calendar:
    """Return a site's calendar. With no position, the sun's times are unknown."""
    if site.latitude is None or site.longitude is None:
        return Calendar(zone)
    observer = Observer(site.latitude, site.longitude, site.elevation)

    def moment(event: Callable[..., datetime], day: date) -> datetime | None:
        try:
            return event(observer, day, zone)
        except ValueError:  # a polar day or night
            return None

    return Calendar(
        zone, lambda day: (moment(sun.sunrise, day), moment(sun.sunset, day))
    )
