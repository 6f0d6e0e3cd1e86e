"""Recorded states, read back in order of time and in bounded memory."""

from .rows import History, Row, Run, Wanted

__all__ = ["History", "Row", "Run", "Wanted"]
