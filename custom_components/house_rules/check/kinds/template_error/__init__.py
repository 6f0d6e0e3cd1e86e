"""Finds templates that raise an error, or cannot give what their author meant.

`walker` lists the templates, each with what is known at its place. `names`, `calls`,
`comparisons`, `results` and `dropouts` each look for one sort of mistake.
"""
