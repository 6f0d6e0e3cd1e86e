"""Splits plain CSV text into columns with PyArrow, several times faster than `csv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from .csv_table import CsvTable


class ArrowCells:
    """The cells of some rows. A `ValueError` says that they are not plain enough."""

    def __init__(self, text: str, table: CsvTable) -> None:
        """A row may end early: the history panel writes only the attributes it has."""
        if '"' in text:
            raise ValueError("A quoted cell may go on past this text")
        whole = pa.array([text.replace("\r", "\n")])
        lines = compute.split_pattern(whole, "\n").flatten()
        rows = compute.split_pattern(
            lines.filter(compute.not_equal(lines, "")), table.delimiter
        )
        offsets = np.from_dlpack(rows.offsets)
        self._starts, self._widths = offsets[:-1], np.diff(offsets)
        fewest, most = self._widths.min(), self._widths.max()
        if not max(table.required) < fewest <= most <= table.width:
            raise ValueError("A row has too few cells, or too many")
        self._cells = pa.concat_arrays([rows.values, pa.array([""])])

    def _column(self, column: int) -> Any:
        blank = len(self._cells) - 1
        places = np.where(column < self._widths, self._starts + column, blank)
        return self._cells.take(places)

    def distinct(self, column: int) -> tuple[Sequence[str], NDArray[Any]]:
        """Return a column's distinct cells, and which of them each row has."""
        encoded = self._column(column).dictionary_encode()
        return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices)

    def seconds(self, column: int) -> NDArray[np.float64] | None:
        """Return a column's times, if they are all in ISO form with a zone."""
        try:
            times = self._column(column).cast(pa.timestamp("us", "UTC"))
        except ValueError:
            return None
        return np.from_dlpack(times.cast(pa.int64())).astype(np.float64) / 1e6

    def numbers(self, column: int) -> NDArray[np.float64] | None:
        """Return a column's numbers, if each cell is blank or plainly a finite one."""
        cells = self._column(column)
        rows = np.flatnonzero(np.from_dlpack(compute.binary_length(cells)))
        numbers = np.full(len(cells), np.nan)
        try:
            numbers[rows] = np.from_dlpack(cells.take(rows).cast(pa.float64()))
        except ValueError:
            return None
        return numbers if np.isfinite(numbers[rows]).all() else None
