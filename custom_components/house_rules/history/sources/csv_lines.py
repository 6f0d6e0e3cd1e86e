"""Reads a CSV file's lines, with a look ahead at the first ones to find its header."""

import csv
import os
import re
from collections.abc import Iterator
from io import StringIO, TextIOWrapper
from itertools import chain, islice

from ...logic.policy import Location
from ...model.errors import ConfigError

#: In characters. It is the `csv` module's limit for a cell.
LONGEST_LINE = 131_072
DELIMITERS = ",;\t|"
_HEAD_LINES = 100
_LINE_END = re.compile(r"\r\n?|\n")


class CsvLines:
    """The lines of a CSV file, which may be a pipe. They can be read once."""

    def __init__(self, file: TextIOWrapper) -> None:
        self._file = file
        self._rest = chain.from_iterable(self._short_lines())
        #: The first lines, among which the header must be.
        self.head = list(islice(self._rest, _HEAD_LINES))
        self._above, self._rows = 1, csv.reader(())

    def rows(self, above: int, delimiter: str) -> Iterator[list[str]]:
        """Return the cells of each row, leaving out some lines at the top."""
        lines = chain(self.head[above:], self._rest)
        self._above = above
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
        return Location(self._file.name, self._above + self._rows.line_num)

    def _short_lines(self) -> Iterator[list[str]]:
        """Yield the lines in lots, without ever holding all of one that is too long."""
        number = 0
        while text := self._file.read(LONGEST_LINE // 2):
            text += self._file.readline(LONGEST_LINE + 1)
            *lines, last = StringIO(text, newline="")
            number += len(lines) + 1
            yield lines
            if len(last) > LONGEST_LINE:
                cause = f"This line is longer than {LONGEST_LINE:,} characters"
                raise ConfigError(cause, at=Location(self._file.name, number))
            yield [last]


def lines_in(row: list[str]) -> int:
    """Return how many lines of the file a row took."""
    return 1 + len(_LINE_END.findall(",".join(row)))
