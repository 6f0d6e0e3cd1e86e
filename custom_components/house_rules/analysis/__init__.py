"""Finds the conflicts among rules and policies before they happen.

`rules` is the input, `analyse` the entry point and `report` the output. `kinds` has one
search for each kind of finding, built on `symbolic`, `interleaving` and `solver`.
`fixes` proposes edits, and `memo` reuses work from the previous analysis.
"""
