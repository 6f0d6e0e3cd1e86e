"""Reads a CSV file's lines, with a look ahead at the first ones to find its header."""

import csv
import os
from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
from itertools import chain, islice

from ...logic.policy import Location
from ...model.errors import ConfigError

#: In characters. It is the `csv` module's limit for a cell.
LONGEST_LINE = 131_072
DELIMITERS = ",;\t|"
_HEAD_LINES = 100


class CsvLines:
    """The lines of a CSV file, which may be a pipe. They can be read once."""

    def __init__(self, file: TextIOWrapper) -> None:
        self._file = file
        self._rest = self._short_lines()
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

    def _short_lines(self) -> Iterator[str]:
        """Yield the lines, without ever holding all of one that is too long."""
        lines = iter(partial(self._file.readline, LONGEST_LINE + 1), "")
        for number, line in enumerate(lines, 1):
            if len(line) > LONGEST_LINE:
                cause = f"This line is longer than {LONGEST_LINE:,} characters"
                raise ConfigError(cause, at=Location(self._file.name, number))
            yield line
