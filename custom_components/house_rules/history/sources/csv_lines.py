"""Reads a CSV file's lines, with a look ahead at the first ones to find its header."""

import csv
import os
from collections.abc import Iterator
from io import StringIO, TextIOWrapper
from itertools import chain, islice

from ...logic.policy import Location
from ...model.errors import ConfigError

#: In characters. It is the `csv` module's limit for a cell.
LONGEST_LINE = 131_072
DELIMITERS = ",;\t|"
_HEAD_LINES = 100
_LOTS_AT_ONCE = 48


class CsvLines:
    """The lines of a CSV file, which may be a pipe. They can be read once."""

    def __init__(self, file: TextIOWrapper) -> None:
        self._file = file
        self._lots = self._read_lots()
        #: The lines that have been read from the file, but not yet as rows.
        self._unread: list[str] = []
        while len(self._unread) < _HEAD_LINES and (lot := next(self._lots, None)):
            self._unread += _lines(lot)
        #: The first lines, among which the header must be.
        self.head = self._unread[:_HEAD_LINES]
        self._above, self._rows = 0, csv.reader(())

    def skip(self, lines: int) -> None:
        """Leave out some lines of the head."""
        del self._unread[:lines]
        self._above += lines

    def texts(self) -> Iterator[str]:
        """Yield the lines, many at once. Asking for more consumes those before."""
        text = "".join(self._unread)
        while text := text + "".join(islice(self._lots, _LOTS_AT_ONCE)):
            self._unread = [text]
            yield text
            self._above += _count_lines(text)
            self._unread, text = [], ""

    def rows(self, delimiter: str) -> Iterator[list[str]]:
        """Return the cells of each row that has not been consumed."""
        lines = chain.from_iterable(map(_lines, chain(self._unread, self._lots)))
        self._rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return self._rows

    @property
    def share_read(self) -> float:
        """How far the reading has come, from 0 to 1. A pipe does not say."""
        file = self._file.fileno()
        size = self._file.seekable() and os.fstat(file).st_size
        return os.lseek(file, 0, os.SEEK_CUR) / size if size else 0

    @property
    def place(self) -> Location:
        """The file and line of the row that was read last."""
        return Location(self._file.name, self._above + self._rows.line_num or 1)

    def _read_lots(self) -> Iterator[str]:
        """Yield whole lines in lots, without holding all of one that is too long."""
        number = 0
        while lot := self._file.read(LONGEST_LINE // 2):
            begun = len(lot) - 1 - max(map(lot.rfind, "\r\n"))
            rest = self._file.readline(LONGEST_LINE + 1)
            if begun + len(rest) > LONGEST_LINE:
                cause = f"This line is longer than {LONGEST_LINE:,} characters"
                line = number + _count_lines(lot) + 1
                raise ConfigError(cause, at=Location(self._file.name, line))
            number += _count_lines(lot := lot + rest)
            yield lot


def _lines(text: str) -> Iterator[str]:
    return StringIO(text, newline="")


def _count_lines(text: str) -> int:
    """Return the number of line ends, which may be of any of the three kinds."""
    others = text.count("\r") - text.count("\r\n") if "\r" in text else 0
    return text.count("\n") + others


def lines_in(row: list[str]) -> int:
    """Return how many lines of the file a row took."""
    return 1 + _count_lines(",".join(row))
