"""Reads times as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

from ...model.errors import ConfigError

type DateOrder = Literal["dmy", "mdy"]

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_DATES = [
    re.compile(
        rf"(?:[a-z]+day,? |[a-z]{{3}}, )?{date}(?:(?:t|,? (?:at )?)(?P<time>.+))?"
    )
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4}|\d\d)",
        r"(?P<one>\d\d?)[-/](?P<other>\d\d?)[-/](?P<year>\d{4}|\d\d)",
        r"(?P<day>\d\d?)\.?[- ](?P<name>[a-z]{3,9})\.?[- ](?P<year>\d{4}|\d\d)",
        r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_TIME = re.compile(
    r"(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)
#: Seconds or milliseconds since 1970, of a date from 2001 to 2286.
_EPOCH = re.compile(r"(?P<seconds>\d{10}(?:\.\d+)?)|\d{13}")
#: A spreadsheet's days since the end of 1899, of a date from 2009 to 2064.
_SERIAL = re.compile(r"[45]\d{4}(?:[.,]\d+)?")
#: A day to spare at each end leaves room for any time zone.
EARLIEST = datetime(1970, 1, 2, tzinfo=UTC).timestamp()
LATEST = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class AmbiguousDate(ConfigError):
    """A date such as 01/02/2026, when nothing has said which part is the day."""


@dataclass(slots=True)
class TimeParser:
    """A time that names no zone is in `zone`."""

    zone: tzinfo
    order: DateOrder | None = None

    def timestamp(self, text: str) -> float:
        """Return the time that some text gives."""
        words = _plain(text)
        cause = f"'{text.strip()}' is not a time such as 2026-01-31T17:30:00Z"
        if epoch := _EPOCH.fullmatch(words):
            return float(words) / (1 if epoch["seconds"] else 1000)
        try:
            moment = datetime.fromisoformat(self._iso(words, cause))
            time = moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp()
        except ValueError, OverflowError:
            raise ConfigError(cause) from None
        if not EARLIEST <= time <= LATEST:
            raise ConfigError(cause)
        return time

    def learn_order(self, texts: Iterable[str]) -> None:
        """Take the order of day and month from the first date that can have but one."""
        for text in texts:
            parts = _date_parts(_plain(text))
            if "one" in parts and max(int(parts["one"]), int(parts["other"])) > 12:
                self.order = "dmy" if int(parts["one"]) > 12 else "mdy"
                return

    def _iso(self, words: str, cause: str) -> str:
        if _SERIAL.fullmatch(words):
            milliseconds = round(float(words.replace(",", ".")) * 86_400_000)
            moment = datetime(1899, 12, 30) + timedelta(milliseconds=milliseconds)  # noqa: DTZ001
            return moment.isoformat()
        if not (parts := _date_parts(words)):
            return words.upper()
        if "name" in parts:
            named = [m.startswith(parts["name"]) for m in _MONTHS]
            day, month = parts["day"], str(named.index(True) + 1)
        elif "one" in parts:
            if not self.order:
                self.learn_order([words])
            day, month = parts["one"], parts["other"]
            if not self.order and int(day) != int(month):
                advice = "Say which is its day with --dates dmy or --dates mdy"
                raise AmbiguousDate(f"{cause}. {advice}")
            if self.order == "mdy":
                day, month = month, day
        else:
            day, month = parts["day"], parts["month"]
        year = parts["year"] if len(parts["year"]) == 4 else f"20{parts['year']}"
        return f"{year}-{month:0>2}-{day:0>2}T{_iso_time(parts['time'] or '0:00')}"


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _date_parts(words: str) -> dict[str, str]:
    found = (pattern.fullmatch(words) for pattern in _DATES)
    return next((match.groupdict() for match in found if match), {})


def _iso_time(words: str) -> str:
    if not (parts := _TIME.fullmatch(words)):
        return words.upper()
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "p")
    return f"{hour:02}{parts['rest']}{parts['offset'] or ('Z' if parts['utc'] else '')}"
