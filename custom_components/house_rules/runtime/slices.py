"""Does long work on the event loop, a few milliseconds at a time."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from time import perf_counter
from typing import cast

from ..monitor.reconfiguration import Steps

#: Seconds after which the event loop gets its turn.
SLICE = 0.005


async def async_in_slices[Result](
    steps: Steps[Result], resume: Callable[[], None]
) -> Result:
    """Take every step. `resume` is called at the start of each slice."""
    with closing(steps):
        while True:
            resume()
            until = perf_counter() + SLICE
            try:
                next(steps)
                while perf_counter() < until:
                    next(steps)
            except StopIteration as done:
                return cast("Result", done.value)
            await asyncio.sleep(0)
