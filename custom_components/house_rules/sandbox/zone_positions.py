"""Makes up coordinates for the home, its zones and the people in them."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from ..model.configuration import Site
from ..model.inventory import Entity

HOME = "zone.home"
TRACKED = ("person", "device_tracker")


def with_position(site: Site, moment: datetime) -> Site:
    """Return a site with a position. If it has none, put solar noon near 12:00."""
    if site.latitude is not None and site.longitude is not None:
        return site
    offset = moment.utcoffset()
    hours = offset.total_seconds() / 3600 if offset else 0
    return replace(site, latitude=45, longitude=(hours * 15 + 180) % 360 - 180)


class ZoneLayout:
    """Made-up coordinates for a home's zones, in a row so that none overlap."""

    def __init__(self, site: Site, entities: Iterable[Entity]) -> None:
        self._site = site
        others = (e for e in entities if e.domain == "zone" and e.id != HOME)
        #: By zone, the state of someone who is there.
        self._zones = {HOME: "home", **{zone.id: zone.name for zone in others}}

    def zones(self) -> dict[str, dict[str, Any]]:
        """Return the states of the zones."""
        about = {"state": "0", "radius": 100, "passive": False}
        return {zone: about | self._position(n) for n, zone in enumerate(self._zones)}

    def tracker_attributes(self, state: str) -> dict[str, Any]:
        """Return the attributes of a person or a tracker that is in some state."""
        for number, (zone, name) in enumerate(self._zones.items()):
            if state in (name, zone.partition(".")[2]):
                return self._position(number) | {"in_zones": [zone], "gps_accuracy": 0}
        return self._position(-1) | {"in_zones": [], "gps_accuracy": 0}

    def _position(self, number: int) -> dict[str, Any]:
        east = (self._site.longitude or 0) + number / 10
        return {"latitude": self._site.latitude, "longitude": east}
