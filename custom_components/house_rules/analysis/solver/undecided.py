"""The answer that is neither yes nor no."""


class Undecided(Exception):
    """A budget ran out before the answer was known."""
