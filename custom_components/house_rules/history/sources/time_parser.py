"""Reads times as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from functools import partial
from typing import Literal

from dateutil.parser import parse

from ...model.errors import ConfigError
from .rows import EARLIEST, LATEST

type DateOrder = Literal["dmy", "mdy"]

#: Day and month in either order, or with dots the day first, and then the year.
_YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_MONTH = r"(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*\.?"
#: Without this check, dateutil would make up the parts of a date that are missing.
_WHOLE_DATE = re.compile(
    rf"([A-Z]+,? )?(\d{{4}}[-/.]\d+[-/.]\d+|\d\d?\.?[- ]{_MONTH}[- ]\d\d+"
    rf"|{_MONTH} \d\d?,? \d{{4}})((T|,? (AT )?)\d\d?:\d\d.*)?"
)
_COMPACT = re.compile(r"\d{8}T\d{4}")
#: Seconds or milliseconds since 1970, of a date from 2001 to 2286.
_EPOCH = re.compile(r"(?P<seconds>\d{10}(?:\.\d+)?)|\d{13}")
#: A spreadsheet's days since the end of 1899, of a date from 2009 to 2064.
_SERIAL = re.compile(r"[45]\d{4}(?:[.,]\d+)?")


class AmbiguousDate(ConfigError):
    """The error for a date such as 01/02/2026, if nothing says which is the day."""


@dataclass(slots=True)
class TimeParser:
    """A parser of dates and times in many formats. `zone` is the default time zone."""

    zone: tzinfo
    order: DateOrder | None = None

    def timestamp(self, text: str) -> float:
        """Return the time that some text gives."""
        words = _words(text)
        cause = f"'{text.strip()}' is not a time such as 2026-01-31T17:30:00Z"
        if epoch := _EPOCH.fullmatch(words):
            return float(words) / (1 if epoch["seconds"] else 1000)
        try:
            moment = self._datetime(words, cause)
            time = moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp()
        except ValueError, ArithmeticError:
            raise ConfigError(cause) from None
        if not EARLIEST <= time <= LATEST:
            raise ConfigError(cause)
        return time

    def learn_order(self, texts: Iterable[str]) -> None:
        """Take the order of day and month from the first unambiguous date."""
        for text in texts:
            date = _YEAR_LAST.search(text)
            if date and date[2] != "." and max(int(date[1]), int(date[3])) > 12:
                self.order = "dmy" if int(date[1]) > 12 else "mdy"
                return

    def _datetime(self, words: str, cause: str) -> datetime:
        if _SERIAL.fullmatch(words):
            milliseconds = round(float(words.replace(",", ".")) * 86_400_000)
            return datetime(1899, 12, 30) + timedelta(milliseconds=milliseconds)  # noqa: DTZ001
        # dateutil would swap a day and a month that do not fit the order it is given.
        words = _YEAR_LAST.sub(lambda date: self._year_first(date, cause), words, 1)
        with suppress(ValueError):
            return datetime.fromisoformat(words)
        if not _WHOLE_DATE.fullmatch(words):
            raise ValueError
        # dateutil reads GMT+01 as POSIX does, as an hour behind.
        words = re.sub("(GMT|UTC|Z)(?=[-+])", "", words)
        return parse(words, tzinfos=partial(self._zone_called, words))

    def _zone_called(
        self, words: str, name: str | None, offset: int | None
    ) -> tzinfo | None:
        """Refuse a name such as CST, which has several meanings, unless it is ours."""
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if not name:
            return None
        local = parse(words, ignoretz=True).replace(tzinfo=self.zone)
        for moment in local, local.replace(fold=1):
            if moment.tzname() == name:
                return timezone(moment.utcoffset() or timedelta())
        raise ValueError

    def _year_first(self, date: re.Match[str], cause: str) -> str:
        day, mark, month, year = date.groups()
        if mark != ".":
            if not self.order:
                self.learn_order([date[0]])
            if not self.order and int(day) != int(month):
                advice = "Say which is its day with --dates dmy or --dates mdy"
                raise AmbiguousDate(f"{cause}. {advice}")
            if self.order == "mdy":
                day, month = month, day
        return f"{year if len(year) == 4 else f'20{year}'}-{month:0>2}-{day:0>2}"


def has_date(text: str) -> bool:
    """Return whether some text looks like a date, with or without a time of day."""
    words = _YEAR_LAST.sub("2000-01-01", _words(text), 1)
    return bool(_WHOLE_DATE.fullmatch(words) or _COMPACT.match(words))


def is_time_number(text: str) -> bool:
    """Return whether some text is a number that may stand for a time."""
    return bool(_EPOCH.fullmatch(text) or _SERIAL.fullmatch(text))


def _words(text: str) -> str:
    return " ".join(text.upper().replace(".M.", "M").split())
