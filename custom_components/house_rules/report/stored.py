"""The stored form of a day's totals, which the command line can read too."""

import json
import logging
import zlib
from base64 import b64decode, b64encode
from collections.abc import Collection, Mapping
from datetime import date
from functools import lru_cache

from .readings import Reading
from .totals import DayTotals, Place, Totals

_LOGGER = logging.getLogger(__name__)
#: The stores of the days that are over, and of the last two days.
PAST_STORE, RECENT_STORE = "house_rules.report", "house_rules.report_today"


def packed(totals: DayTotals) -> str:
    """Return a day's totals as compressed JSON, which takes a few bytes a row."""
    rows = [
        [
            policy_id,
            *place,
            *(round(each, 3) for each in (t.idle, t.kept, t.broken, t.snoozed)),
            t.episodes,
            t.worst and [*t.worst],
        ]
        for (policy_id, place), t in totals.items()
    ]
    return b64encode(zlib.compress(json.dumps(rows).encode())).decode()


def unpacked(
    days: Mapping[str, str], first: date, last: date, policies: Collection[str] = ()
) -> dict[date, DayTotals]:
    """Return some days' totals, of some policies or else of all.

    A day that is damaged is left out, and so is unchecked.
    """
    found = {}
    for day, text in days.items():
        if first.isoformat() <= day <= last.isoformat():
            try:
                found[date.fromisoformat(day)] = _day(text, policies)
            except (ValueError, TypeError, zlib.error) as error:
                _LOGGER.warning(
                    "The report's totals for %s are damaged: %r", day, error
                )
    return found


def _day(text: str, policies: Collection[str]) -> DayTotals:
    totals: DayTotals = {}
    for row in json.loads(zlib.decompress(b64decode(text))):
        policy_id, area, entity, idle, kept, broken, snoozed, episodes, worst = row
        if policies and policy_id not in policies:
            continue
        reading = Reading(*worst) if worst else None
        figures = Totals(idle, kept, broken, snoozed, episodes, reading)
        totals[_key(policy_id, area, entity)] = figures
    return totals


@lru_cache(maxsize=1 << 13)
def _key(policy_id: str, area: str, entity: str) -> tuple[str, Place]:
    """Return a key that all the days share, to save memory."""
    return policy_id, Place(area, entity)
