"""Reads recorded states from a CSV file or the recorder's database, in time order.

`rows` has the interface, and `open_file` opens either kind. Memory use is bounded.
"""

from .rows import History, Row, Uptime, Wanted

__all__ = ["History", "Row", "Uptime", "Wanted"]
