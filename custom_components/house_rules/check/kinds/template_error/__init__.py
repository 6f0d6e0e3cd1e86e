"""Finds templates that raise an error, or cannot give what their author meant.

`walker` lists the templates, each with what is known at its place. `search` gives them
to the modules that each look for one sort of mistake.
"""
