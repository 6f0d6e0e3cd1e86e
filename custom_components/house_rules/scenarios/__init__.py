"""Tests a home with scenarios that its owner has written.

`reading` gives scenarios and `runner` their results. `player`, `referee` and
`settling` are for the sandbox's process, and play one case on a stage.
"""
