"""The daily totals of the live report, in `.storage`."""

from collections.abc import Collection
from datetime import date
from itertools import accumulate

import probatio as vol
from homeassistant.core import HomeAssistant, callback
from homeassistant.util import dt as dt_util

from ...bridge.token_bucket import TokenBucket
from ...report.stored import PAST_STORE, RECENT_STORE, packed, unpacked
from ...report.totals import DailyTotals, DayTotals, Totals, day_of
from ..storage.schemas import TIME
from ..storage.throttled_store import Data, Stores

#: The oldest days are dropped beyond either of these.
MOST_DAYS = 400
MOST_BYTES = 8_000_000
_DAYS: dict[object, object] = {"days": {vol.Optional(str): str}}
_PAST_SCHEMA = vol.Schema(_DAYS, required=True, extra=vol.ALLOW_EXTRA)
_RECENT_SCHEMA = _PAST_SCHEMA.extend({"time": TIME})


class TotalsStore:
    """The totals of each day. Those of past days are packed, and written once a day."""

    def __init__(self, hass: HomeAssistant, stores: Stores) -> None:
        #: The days that are not packed yet, which is usually only today.
        self.totals = DailyTotals(dt_util.get_default_time_zone())
        #: The time up to which the totals are complete.
        self.time = 0.0
        self._hass = hass
        self._past: dict[str, str] = {}
        self._past_store = stores.add(
            PAST_STORE, _PAST_SCHEMA, lambda: {"days": self._past}, self._restore_past
        )
        self._recent_store = stores.add(
            RECENT_STORE, _RECENT_SCHEMA, self._recent, self._restore_recent
        )
        self._writes = TokenBucket(burst=4, seconds=300)

    async def _restore_past(self, data: Data) -> None:
        self._past = data["days"]

    async def _restore_recent(self, data: Data) -> None:
        days = {
            day: text for day, text in data["days"].items() if day not in self._past
        }
        run = self._hass.async_add_executor_job
        self.totals.days.update(await run(unpacked, days, date.min, date.max))
        self.time = data["time"]

    def _recent(self) -> Data:
        """Return the latest days. The last packed one may not be on the disk yet."""
        latest = {day: self._past[day] for day in sorted(self._past)[-1:]}
        return {"time": float(self.time), "days": latest | self._unpacked_days()}

    def _unpacked_days(self) -> dict[str, str]:
        return {day.isoformat(): packed(each) for day, each in self.totals.days.items()}

    @callback
    def async_save(self) -> None:
        """Pack the days that are over, and save what has changed."""
        days, today = self.totals.days, day_of(self.time, self.totals.zone)
        if over := [day for day in days if day < today]:
            past = dict(self._past)  # The store holds on to what it has saved.
            for day in over:
                earlier = unpacked(past, day, day).get(day, {})
                past[day.isoformat()] = packed(_merged(earlier, days.pop(day)))
            self._past = _latest(past)
            self._past_store.async_changed(self._writes)
        self._recent_store.async_changed(self._writes)

    async def async_days(
        self, first: date, last: date, policies: Collection[str]
    ) -> dict[date, DayTotals]:
        """Return a copy of the totals of some days, for some policies or all."""
        past, recent = self._past, self._unpacked_days()

        def read() -> dict[date, DayTotals]:
            days = unpacked(past, first, last, policies)
            for day, totals in unpacked(recent, first, last, policies).items():
                days[day] = _merged(days.get(day, {}), totals)
            return days

        return await self._hass.async_add_executor_job(read)


def _merged(totals: DayTotals, more: DayTotals) -> DayTotals:
    """Add to a day's totals. A day has two sets of them if the clock was set back."""
    if not totals:
        return more
    for key, each in more.items():
        totals.setdefault(key, Totals()).add(each)
    return totals


def _latest(days: dict[str, str]) -> dict[str, str]:
    latest = sorted(days, reverse=True)[:MOST_DAYS]
    sizes = accumulate(len(days[day]) for day in latest)
    kept = latest[: sum(size <= MOST_BYTES for size in sizes)]
    return {day: days[day] for day in reversed(kept)}
