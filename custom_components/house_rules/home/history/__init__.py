"""Recorded states, read back in order of time."""

from .csv_file import CsvHistory
from .rows import History, Row

__all__ = ["CsvHistory", "History", "Row"]
