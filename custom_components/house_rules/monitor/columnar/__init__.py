"""Searches a whole stretch of history at once, in columns, for what the monitor needs.

A row of a `Table` is one version of an element, which lasts for some steps. Few rows
take part in any violation. `involvement` finds those, so that no others have to go
through the monitor. It may find too many, but never too few.
"""
