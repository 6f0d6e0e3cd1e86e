"""Finds the header, the times and the points of a trend log, from its first lines.

The columns of times are told by what is in them, so a header may be in any language.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta, timezone, tzinfo
from itertools import pairwise, takewhile
from statistics import mode
from typing import NamedTuple

from .csv_cells import decimal_mark
from .csv_lines import DELIMITERS
from .time_parser import has_date, is_time_number
from .trend_points import Point, points_of
from .trend_units import unit_of

_CLOCK = re.compile(
    r"\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([AP]\.?M\.?)?\s*(Z|[-+][\d:]+)?", re.IGNORECASE
)
_MIDNIGHT = re.compile(r"[T ]+(0?0:00(:00)?|12:00(:00)? AM)$", re.IGNORECASE)
_ZONE = re.compile(r"(?<![A-Z])(?:UTC|GMT)(?: ?([-+])([01]?\d):?([0-5]\d)?)?(?![A-Z])")
_NUMBER = re.compile(r"[-+]?[\d.,]+")


@dataclass(frozen=True, slots=True)
class Series:
    """A column of times, and the points that were read at those times."""

    date_at: int
    #: The column with the time of day, if that is apart from the date.
    clock_at: int | None
    #: The time zone that the header names, if it does.
    zone: tzinfo | None
    points: Sequence[Point]

    def time_in(self, row: Sequence[str]) -> str:
        """Return the text of a row's time."""
        date = row[self.date_at].strip()
        if self.clock_at is None:
            return date
        return f"{_MIDNIGHT.sub('', date)} {row[self.clock_at]}".strip()


@dataclass(frozen=True, slots=True)
class TrendLayout:
    """Where things are in a trend log."""

    delimiter: str
    #: How many lines come before the readings.
    above: int
    width: int
    #: The header and any row of units, which a file may repeat.
    headings: Sequence[Mapping[int, str]]
    series: Sequence[Series]
    #: The decimal mark, if the first readings show it.
    decimal: str | None

    @property
    def date_at(self) -> int:
        """The first column of dates."""
        return self.series[0].date_at

    @property
    def points(self) -> list[Point]:
        """Every point, from left to right."""
        return [point for series in self.series for point in series.points]


class _Row(NamedTuple):
    """A row near the top of the file, without its empty cells."""

    cells: dict[int, str]
    #: How many lines there are up to its end.
    end: int

    @property
    def width(self) -> int:
        return max(self.cells) + 1

    @property
    def numbers(self) -> int:
        return sum(bool(_NUMBER.fullmatch(cell)) for cell in self.cells.values())

    @property
    def time_column(self) -> int | None:
        dated = (column for column, cell in self.cells.items() if has_date(cell))
        return next(dated, 0 if is_time_number(self.cells.get(0, "")) else None)


def find_layout(head: Sequence[str]) -> TrendLayout | None:
    """Return the layout of a file that begins with these lines, if it has one."""
    found = filter(None, (_layout(head, delimiter) for delimiter in DELIMITERS))
    # A comma may also be in names and numbers, so any other delimiter that fits wins.
    return max(found, key=lambda x: (x.delimiter != ",", x.width), default=None)


def filled(cells: Sequence[str]) -> dict[int, str]:
    """Return the cells that are not empty by their columns, without spare spaces."""
    tidy = (" ".join(cell.lstrip("\ufeff").split()) for cell in cells)
    return {column: cell for column, cell in enumerate(tidy) if cell}


def _rows(head: Sequence[str], delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):  # If this delimiter is chosen, that is reported later.
        for cells in filter(None, map(filled, reader)):
            yield _Row(cells, reader.line_num)


def _layout(head: Sequence[str], delimiter: str) -> TrendLayout | None:
    rows = list(_rows(head, delimiter))
    if not (start := _first_readings(rows)):
        return None
    first, date_at = start
    header, notes = _headings(rows[:first])
    names, readings = header.cells, rows[first:]
    if date_at and all(row.width == header.width + 1 for row in readings):
        # R gives its row numbers no header, not even an empty one.
        names = {column + 1: name for column, name in names.items()}
    units = next((row.cells for row in notes if _has_unit(row)), {})
    series = _series(date_at, names, units, readings)
    if not (columns := [point.column for each in series for point in each.points]):
        return None
    decimal = decimal_mark(row.cells.get(c, "") for row in readings for c in columns)
    headings = [header, *notes]
    cells = [row.cells for row in headings]
    return TrendLayout(
        delimiter, headings[-1].end, max(names) + 1, cells, series, decimal
    )


def _first_readings(rows: Sequence[_Row]) -> tuple[int, int] | None:
    """Return the first row of readings, and the column of its time.

    A title may have a date too, but alone, in another column, or with no header above.
    """
    columns = [row.time_column if len(row.cells) > 1 else None for row in rows]
    if timed := [column for column in reversed(columns) if column is not None]:
        column, has_header = mode(timed), False
        for index, (row, found) in enumerate(zip(rows, columns, strict=True)):
            if found == column and has_header:
                return index, column
            has_header |= found != column and row.width > 1
    return None


def _headings(rows: Sequence[_Row]) -> tuple[_Row, list[_Row]]:
    """Return the header among the rows above the readings, and the notes below it."""
    candidates = [rows[0]] + [
        row
        for above, row in pairwise(rows)
        if not (_has_unit(row) and above.width >= row.width)
    ]
    header = max(reversed(candidates), key=_likeness_to_header)
    # A row with numbers has readings and a bad time, which must be reported.
    below = (row for row in rows if row.end > header.end)
    return header, list(takewhile(lambda row: not row.numbers or _has_unit(row), below))


def _likeness_to_header(row: _Row) -> tuple[int, ...]:
    return len(row.cells), -row.numbers, len({*row.cells.values()})


def _has_unit(row: _Row) -> bool:
    return any(map(unit_of, row.cells.values()))


def _series(
    date_at: int,
    names: Mapping[int, str],
    units: Mapping[int, str],
    readings: Sequence[_Row],
) -> list[Series]:
    def sample(column: int) -> list[str]:
        return [row.cells[column] for row in readings if column in row.cells]

    # Some systems give each point a column of times of its own.
    dates = [date_at] + [
        column
        for column, name in names.items()
        if column > date_at
        and name == names.get(date_at)
        and any(map(has_date, sample(column)))
    ]
    clocks = [_clock_column(column, sample) for column in dates]
    headers = {
        column: name
        for column, name in names.items()
        if column not in (*dates, *clocks) and any(map(str.isalnum, name))
    }
    points = points_of(headers, units)
    bounds = pairwise([0, *dates[1:], max(names) + 1])
    return [
        Series(
            date,
            clock,
            _zone(t for c, t in (*names.items(), *units.items()) if c in (date, clock)),
            [point for point in points if first <= point.column < stop],
        )
        for date, clock, (first, stop) in zip(dates, clocks, bounds, strict=True)
    ]


def _clock_column(date_at: int, sample: Callable[[int], list[str]]) -> int | None:
    """Return the column with the time of day for a column of dates that lack it."""
    if any(":" in _MIDNIGHT.sub("", date) for date in sample(date_at)):
        return None
    beside = (date_at + 1, date_at - 1)
    return next((c for c in beside if any(map(_CLOCK.fullmatch, sample(c)))), None)


def _zone(headers: Iterable[str]) -> tzinfo | None:
    """Return the zone in a header such as `Time (UTC)` or `Date, GMT-05:00`."""
    if not (zone := _ZONE.search(" ".join(headers).upper())):
        return None
    sign, hours, minutes = zone.groups("0")
    offset = timedelta(hours=int(hours), minutes=int(minutes))
    return timezone(-offset if sign == "-" else offset)
