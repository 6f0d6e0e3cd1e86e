"""Splits plain CSV text into columns with PyArrow, several times faster than `csv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute, csv


class ArrowCells:
    """The cells of some rows. A `ValueError` says that they are not plain enough."""

    def __init__(self, text: str, delimiter: str, width: int) -> None:
        if '"' in text:
            raise ValueError("A quoted cell may go on past this text")
        names, data = [*map(str, range(width))], text.encode()
        self._columns = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(
                use_threads=False, block_size=len(data), column_names=names
            ),
            csv.ParseOptions(delimiter=delimiter),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns

    def distinct(self, column: int) -> tuple[Sequence[str], NDArray[Any]]:
        """Return a column's distinct cells, and which of them each row has."""
        encoded = self._columns[column].combine_chunks().dictionary_encode()
        return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices)

    def seconds(self, column: int) -> NDArray[np.float64] | None:
        """Return a column's times, if they are all in ISO form with a zone."""
        try:
            times = (
                self._columns[column].combine_chunks().cast(pa.timestamp("us", "UTC"))
            )
        except ValueError:
            return None
        return np.from_dlpack(times.cast(pa.int64())).astype(np.float64) / 1e6

    def numbers(self, column: int) -> NDArray[np.float64] | None:
        """Return a column's numbers, if each cell is blank or plainly a finite one."""
        cells = self._columns[column].combine_chunks()
        is_given = np.from_dlpack(compute.binary_length(cells)) > 0
        numbers = np.full(len(cells), np.nan)
        try:
            given = cells.filter(compute.not_equal(cells, "")).cast(pa.float64())
        except ValueError:
            return None
        numbers[is_given] = np.from_dlpack(given)
        return numbers if np.isfinite(numbers[is_given]).all() else None
