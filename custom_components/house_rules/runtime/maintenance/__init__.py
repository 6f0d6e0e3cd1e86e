"""Maintenance windows: planned times in which violations are expected."""
