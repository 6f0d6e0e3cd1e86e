"""Reads recorded states from a CSV file or the recorder's database, in time order.

`rows` has the interface, and `open_file` opens either kind. Memory use is bounded.
"""
