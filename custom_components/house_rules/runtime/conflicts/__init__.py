"""Conflict analysis of the running home, and the reporting of its findings."""
