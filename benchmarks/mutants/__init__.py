"""Measures how many faults planted in real homes the analyser finds.

`judge` plants them and keeps those that misbehave when Home Assistant really runs
them. It knows nothing of the analyser. `score` then asks the analyser about each.
"""
