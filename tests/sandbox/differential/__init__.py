"""Compares the analyser with Home Assistant core, on generated homes.

`homes` makes a home from a seed. In the sandbox, `trials` runs it from every starting
state, and `oracle` reads the faults off the timelines. `scoring` holds them against
the findings. The oracle shares the folder loader with the analyser, and nothing else.
"""
