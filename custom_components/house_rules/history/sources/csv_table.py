"""The layout of the history panel's CSV file, which has a row for each state."""

from collections.abc import Sequence

from ...model.errors import ConfigError
from .csv_lines import DELIMITERS

COLUMNS = ("entity_id", "state", "last_changed")


class CsvTable:
    """The columns `entity_id`, `state` and `last_changed`, and any attributes."""

    def __init__(self, delimiter: str, above: int, header: list[str]) -> None:
        self.delimiter, self._header = delimiter, header
        #: How many lines come before the rows.
        self.above = above
        self.width = len(self._header)
        #: Where the entity id, the state and the time are in a row.
        self.required = [self._header.index(name) for name in COLUMNS]
        self.date_at = self.required[2]
        #: Where the attributes are. The history panel repeats `temperature`.
        self.others = [
            (index, name)
            for index, name in enumerate(self._header)
            if name and name not in COLUMNS
        ]

    def has_entity(self, row: list[str]) -> bool:
        """Return False if a row is blank, or repeats the header."""
        cells = [cell.strip() for cell in row]
        if not any(cells) or _names(cells) == self._header:
            return False
        if len(cells) <= max(self.required) or any(cells[self.width :]):
            raise ConfigError(f"This row has {len(cells)} cells, not {self.width}")
        return True


def find_table(head: Sequence[str]) -> CsvTable | None:
    """Return the layout of a file that begins with these lines, if it has this one."""
    for number, line in enumerate(head, 1):
        for delimiter in DELIMITERS:
            names = _names(line.replace('"', "").split(delimiter))
            if set(COLUMNS) <= set(names):
                return CsvTable(delimiter, number, names)
    return None


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lstrip("\ufeff").lower().replace(" ", "_") for cell in cells]
