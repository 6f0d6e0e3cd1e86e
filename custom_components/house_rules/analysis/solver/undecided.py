"""The error for a question that was too hard to decide."""


class Undecided(Exception):
    """The error raised when a search reaches its limit before it has an answer."""
