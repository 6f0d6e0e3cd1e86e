"""Who is behind an action."""

from typing import NamedTuple


class Caller(NamedTuple):
    """The person or automation that performs an action, as far as is known."""

    name: str | None = None
    user_id: str | None = None


NOBODY = Caller()
