"""Works out when time and sun triggers fired, which no history records."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta, tzinfo
from math import floor, inf

from homeassistant.util import dt as dt_util

from ...analysis.home_protocol import SUN
from ...analysis.report.situation import OutsideEvent
from ...analysis.rules import CLOCK, Pinned
from ...analysis.symbolic.events import due
from ...analysis.symbolic.state import DAY, TIME
from ...logic.formula import Clock, Formula, contains
from ...logic.functions import number
from ...monitor.calendar import Calendar
from ..sources.rows import Row
from .recorded_values import UNRECORDED, Evaluation, Snapshot

_AT_ENTITY = re.compile(r"at:(?P<entity>[\w.]+)(?P<offset>[+-].+)")


class ClockEvents:
    """The times at which the clock may bring an event about. Its trigger decides."""

    def __init__(self, event: OutsideEvent, zone: tzinfo, calendar: Calendar) -> None:
        self._zone, self._calendar = zone, calendar
        trigger = event.trigger
        daily = due(trigger)
        self._daily: list[Formula] = [daily] if daily else []
        if SUN in event.sources:
            self._daily += Clock("sunrise"), Clock("sunset")
        each_minute = CLOCK in event.sources and not daily
        self._second = _second_of_minute(trigger.fires) if each_minute else None
        found = filter(None, map(_AT_ENTITY.fullmatch, event.sources))
        #: By each entity that holds a time, the trigger's offset from that.
        self.entities = {each["entity"]: float(each["offset"]) for each in found}

    def __bool__(self) -> bool:
        return bool(self._daily or self.entities or self._second is not None)

    def next_after(self, now: float, rows: Mapping[str, Row]) -> float:
        """Return the first such time after `now`, if these states stay as they are."""
        return min((t for t in self._nearby(now, rows) if t > now), default=inf)

    def _nearby(self, now: float, rows: Mapping[str, Row]) -> Iterator[float]:
        if self._second is not None:
            yield floor((now - self._second) / 60) * 60 + 60 + self._second
            return
        today = datetime.fromtimestamp(now, self._zone).date()
        for day in (today + timedelta(days=n) for n in (-1, 0, 1)):
            noon = Snapshot(rows, self._on(day, DAY / 2), self._calendar)
            for value in map(Evaluation(noon.read).value, self._daily):
                if value is not UNRECORDED and (seconds := number(value)) is not None:
                    yield self._on(day, seconds)
            for entity_id, offset in self.entities.items():
                if row := rows.get(entity_id):
                    yield self._time_in(row.state, day) + offset

    def _on(self, day: date, seconds: float) -> float:
        midnight = datetime.combine(day, time(), self._zone)
        return (midnight + timedelta(seconds=seconds)).timestamp()

    def _time_in(self, state: str, day: date) -> float:
        """Return the moment that a state names. A time alone is taken on `day`."""
        if at := dt_util.parse_time(state):
            return datetime.combine(day, at, self._zone).timestamp()
        try:
            moment = datetime.fromisoformat(state)
            return moment.replace(tzinfo=moment.tzinfo or self._zone).timestamp()
        except ValueError:
            return inf


def _second_of_minute(fires: Formula) -> int | None:
    """Return the second at which a trigger may fire, unless there are several."""
    if contains(Pinned, fires):  # A template, which is rendered as each minute begins.
        return 0

    def may_fire(second: int) -> bool:
        at = Evaluation(lambda leaf: second if leaf is TIME else UNRECORDED)
        return at.holds(fires) is not False

    seconds = [*filter(may_fire, range(60))]
    return seconds[0] if len(seconds) == 1 else None
