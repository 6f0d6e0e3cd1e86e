"""Recorded states, read back in order of time and in bounded memory."""

from .rows import History, Row, Uptime, Wanted

__all__ = ["History", "Row", "Uptime", "Wanted"]
