"""Opens the history file that the command line names."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import tzinfo

from ..history.sources.open_file import open_history
from ..history.sources.rows import History
from ..history.sources.time_parser import TimeParser
from ..model.errors import ConfigError
from .progress import in_progress
from .terminal import local_time

MOST_YEARS = 100
_YEAR = 366 * 86_400


@contextmanager
def opened(arguments: argparse.Namespace, zone: tzinfo) -> Iterator[History]:
    """Open `history`, whose dates are in the order that `dates` gives."""
    with ExitStack() as stack:
        with in_progress("Reading the history") as show:
            times = TimeParser(zone, arguments.dates)
            history = stack.enter_context(open_history(arguments.history, times, show))
        yield history


def check_span(first: float, last: float, zone: tzinfo, advice: str) -> None:
    """Refuse a history that spans centuries, as one with a mistyped year does."""
    if last - first > MOST_YEARS * _YEAR:
        raise ConfigError(
            f"From {local_time(first, zone)} to {local_time(last, zone)} is more "
            f"than {MOST_YEARS} years. {advice}"
        )
