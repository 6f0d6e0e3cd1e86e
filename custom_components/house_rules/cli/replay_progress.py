"""A progress bar, for a person who is watching."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: Work that is over sooner shows no bar.
SECONDS_BETWEEN_DRAWINGS = 0.25
_WIDEST = 40
_ERASE_LINE = "\r\x1b[K"


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Give a function that shows the share done, if standard error is a terminal."""
    began = drawn = time.monotonic()
    is_watched = sys.stderr.isatty()

    def show(share: float) -> None:
        nonlocal drawn
        if is_watched and (now := time.monotonic()) - drawn >= SECONDS_BETWEEN_DRAWINGS:
            drawn = now
            left = f", {(now - began) * (1 / share - 1):.0f} s left" if share else ""
            width = max(min(shutil.get_terminal_size().columns - 40, _WIDEST), 0)
            bar = f"{label} [{'#' * round(share * width):-<{width}}] {share:.0%}{left}"
            print(_ERASE_LINE + bar, end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if drawn > began:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
