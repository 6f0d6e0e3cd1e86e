"""Looks in a history for the situations that findings need.

`survey` reads the history and gives each situation's `Evidence`. `verdicts` then
confirms, shows or hides the findings. What was not recorded never counts either way.
"""
