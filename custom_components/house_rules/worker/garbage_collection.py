"""Tunes the garbage collector, in our own processes and never in Home Assistant's."""

import atexit
import gc


def collect_seldom() -> None:
    """Collect rarely, to suit work that makes millions of objects and few cycles."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)  # The last collection would only delay the exit.
