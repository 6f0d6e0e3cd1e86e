"""The garbage collector of a process that is our own, and never Home Assistant's."""

import gc


def collect_seldom() -> None:
    """Suit it to work that makes millions of objects, and few cycles."""
    gc.set_threshold(1_000_000)
