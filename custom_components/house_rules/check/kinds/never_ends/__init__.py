"""Finds the waits and loops that cannot end, and those that may not."""

from collections.abc import Iterator

from ..home import Home
from ..outline import Outline
from ..slip import Slip
from . import fixed_tests, impossible_states, open_ends
from .endings import endings

_SEARCHES = (
    fixed_tests.plain_text,
    impossible_states.find,
    fixed_tests.stale_values,
    open_ends.no_timeout,
    open_ends.no_pause,
)


def find(outline: Outline, home: Home) -> Iterator[Slip]:
    """Yield the first thing that is wrong with each wait or loop."""
    for ending in endings(outline):
        slips = (search(ending, home) for search in _SEARCHES)
        if slip := next(filter(None, slips), None):
            yield slip
