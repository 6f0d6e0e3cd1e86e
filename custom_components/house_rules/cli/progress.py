"""A progress line on the terminal."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

_SECONDS_BETWEEN_DRAWINGS = 0.25
_WIDEST_BAR = 40
_ERASE_LINE = "\x1b[K"


@contextmanager
def in_progress(
    label: str, note: Callable[[], str] = str
) -> Iterator[Callable[[float], None]]:
    """Show a progress line, and give a function that sets the share done.

    It shows the elapsed time until that is called, and `note()` after the label.
    Nothing is drawn unless standard error is a terminal, and it is erased at the end.
    """
    began, done, finished = time.monotonic(), 0.0, Event()

    def report(share: float) -> None:
        nonlocal done
        done = share

    def draw() -> None:
        _overwrite(progress_line(label + note(), done, time.monotonic() - began))

    def keep_drawing() -> None:
        while not finished.wait(_SECONDS_BETWEEN_DRAWINGS):
            draw()

    if not sys.stderr.isatty():
        yield report
        return
    draw()
    (thread := Thread(target=keep_drawing, daemon=True)).start()
    try:
        yield report
    finally:
        finished.set()
        thread.join()
        _overwrite("")


def progress_line(label: str, share: float, seconds: float) -> str:
    """Return the text of the progress line, narrower than the terminal."""
    columns = shutil.get_terminal_size().columns
    line = f"{label}... {seconds:.0f} s"
    if share:
        width = max(min(columns - len(label) - 24, _WIDEST_BAR), 0)
        bar, left = "#" * round(share * width), seconds * (1 / share - 1)
        line = f"{label} [{bar:-<{width}}] {share:.0%}, {left:.0f} s left"
    return line[: columns - 1]


def _overwrite(line: str) -> None:
    # The cursor goes back, so that a warning from elsewhere begins at the margin.
    print(f"{_ERASE_LINE}{line}\r", end="", file=sys.stderr, flush=True)
