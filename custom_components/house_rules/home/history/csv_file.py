"""The CSV file that Home Assistant's history panel exports, also once resaved."""

import codecs
import csv
import re
from collections.abc import Iterator
from datetime import datetime, tzinfo
from functools import cached_property
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from homeassistant.core import valid_entity_id

from ...logic.functions import number
from ...logic.policy import Location
from ..mistakes import Mistake
from .rows import Row

_COLUMNS = ("entity_id", "state", "last_changed")
_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 20
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
_YEAR_FIRST = re.compile(r"^(\d{4})[/.](\d\d)[/.](\d\d)")


class CsvHistory:
    """Has `entity_id`, `state` and `last_changed`. Other columns are attributes."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def entities(self) -> set[str]:
        """The ids of the entities in it."""
        return {entity_id for _, entity_id, *_ in self._table}

    def rows(self, zone: tzinfo) -> Iterator[Row]:
        """Yield the rows, earliest first. A time that names no zone is in `zone`."""
        rows = [
            Row(self._timestamp(time, zone, line), entity_id, state, attributes)
            for line, entity_id, state, time, attributes in self._table
        ]
        return iter(sorted(rows, key=itemgetter(0)))

    @cached_property
    def _table(self) -> list[tuple[int, str, str, str, dict[str, Any]]]:
        lines = self._lines()
        above, delimiter, header = self._header(lines)
        required = [header.index(column) for column in _COLUMNS]
        others = [(i, name) for i, name in enumerate(header) if name not in _COLUMNS]
        reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True)
        table = []
        try:
            for written in reader:
                cells, line = (
                    [cell.strip() for cell in written],
                    above + reader.line_num,
                )
                if not any(cells) or _names(cells) == header:
                    continue
                if len(cells) <= max(required) or any(cells[len(header) :]):
                    cause = f"This row has {len(cells)} cells, not {len(header)}"
                    raise self._mistake(cause, line)
                entity_id, state, time = (cells[index] for index in required)
                if not valid_entity_id(entity_id):
                    raise self._mistake(f"'{entity_id}' is not an entity id", line)
                attributes = {
                    name: _attribute(_point(cells[index], delimiter))
                    for index, name in others
                    if index < len(cells) and cells[index]
                }
                state = _point(state, delimiter) or "unknown"
                table.append((line, entity_id, state, time, attributes))
        except csv.Error as error:
            cause = f"This is not valid CSV: {error}"
            raise self._mistake(cause, above + reader.line_num) from None
        return table

    def _lines(self) -> list[str]:
        try:
            data = self._path.read_bytes()
        except OSError as error:
            raise Mistake(f"'{self._path}' cannot be read: {error.strerror}") from None
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            text = data.decode("utf-16" if wide else "utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
        return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)

    def _header(self, lines: list[str]) -> tuple[int, str, list[str]]:
        """Return the header's line number, its delimiter and its names."""
        for number_, line in enumerate(islice(lines, _LINES_ABOVE_HEADER), 1):
            for delimiter in _DELIMITERS:
                names = _names(line.replace('"', "").split(delimiter))
                if set(_COLUMNS) <= set(names):
                    return number_, delimiter, names
        raise self._mistake(f"There is no header with {', '.join(_COLUMNS)}", 1)

    def _timestamp(self, text: str, zone: tzinfo, line: int) -> float:
        try:
            moment = datetime.fromisoformat(_YEAR_FIRST.sub(r"\1-\2-\3", text))
            return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
        except ValueError, OverflowError:
            cause = f"'{text}' is not a time such as 2026-01-31T17:30:00Z"
            raise self._mistake(cause, line) from None

    def _mistake(self, cause: str, line: int) -> Mistake:
        return Mistake(cause, at=Location(str(self._path), line))


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower().replace(" ", "_") for cell in cells]


def _point(cell: str, delimiter: str) -> str:
    """Read a decimal comma, in a file that has had to give up commas for it."""
    if delimiter != "," and _DECIMAL_COMMA.fullmatch(cell):
        return cell.replace(",", ".")
    return cell


def _attribute(cell: str) -> Any:
    return cell if (value := number(cell)) is None else value
