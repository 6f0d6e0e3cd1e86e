"""Finds the header and delimiter of a history's CSV file, and splits it into cells."""

import csv
import os
from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
from itertools import islice
from typing import Any

from homeassistant.core import valid_entity_id

from ...logic.policy import Location
from ...model.errors import ConfigError
from .csv_cells import attribute

#: In characters. It is the `csv` module's limit for a cell.
LONGEST_LINE = 131_072
_COLUMNS = ("entity_id", "state", "last_changed")
_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 20


class CsvTable:
    """A reader of CSV rows with `entity_id`, `state`, `last_changed` and attributes."""

    def __init__(self, lines: TextIOWrapper) -> None:
        self._lines = lines
        self._above, self.rows = 0, csv.reader(())
        short = self._short_lines()
        self.delimiter, self._header = self._find_header(short)
        self.rows = csv.reader(short, delimiter=self.delimiter, skipinitialspace=True)
        self.width = len(self._header)
        #: Where the entity id, the state and the time are in a row.
        self.required = [self._header.index(name) for name in _COLUMNS]
        #: Where the attributes are. The history panel repeats `temperature`.
        self.others = [
            (index, name)
            for index, name in enumerate(self._header)
            if name and name not in _COLUMNS
        ]

    @property
    def share_read(self) -> float:
        """How far the reading has come, from 0 to 1. A pipe does not say."""
        file = self._lines.fileno()
        size = self._lines.seekable() and os.fstat(file).st_size
        return os.lseek(file, 0, os.SEEK_CUR) / size if size else 0

    @property
    def place(self) -> Location:
        """The file and line of the row that was read last."""
        return Location(self._lines.name, self._above + self.rows.line_num)

    def entity_id(self, row: list[str]) -> str | None:
        """Return a row's entity id. None if it is blank, or repeats the header."""
        cells = [cell.strip() for cell in row]
        if not any(cells) or _names(cells) == self._header:
            return None
        if len(cells) <= max(self.required) or any(cells[self.width :]):
            raise ConfigError(f"This row has {len(cells)} cells, not {self.width}")
        if not valid_entity_id(entity_id := cells[self.required[0]].lower()):
            raise ConfigError(f"'{cells[self.required[0]][:100]}' is not an entity id")
        return entity_id

    def attributes(self, row: list[str]) -> dict[str, Any]:
        """Return the attributes that a row has."""
        return {
            name: value
            for index, name in self.others
            if index < len(row)
            and row[index]
            and (value := attribute(row[index], self.delimiter)) is not None
        }

    def _short_lines(self) -> Iterator[str]:
        """Yield the lines, without ever holding all of one that is too long."""
        for line in iter(partial(self._lines.readline, LONGEST_LINE + 1), ""):
            if len(line) > LONGEST_LINE:
                self._above += 1
                cause = f"This line is longer than {LONGEST_LINE:,} characters"
                raise ConfigError(cause, at=self.place)
            yield line

    def _find_header(self, lines: Iterator[str]) -> tuple[str, list[str]]:
        """Read up to the header, and return its delimiter and its names."""
        for line in islice(lines, _LINES_ABOVE_HEADER):
            self._above += 1
            for delimiter in _DELIMITERS:
                names = _names(line.replace('"', "").split(delimiter))
                if set(_COLUMNS) <= set(names):
                    return delimiter, names
        cause = f"There is no header with {', '.join(_COLUMNS)}"
        raise ConfigError(cause, at=Location(self._lines.name, 1))


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lstrip("\ufeff").lower().replace(" ", "_") for cell in cells]
