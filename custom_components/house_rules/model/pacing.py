"""Splits long work on the event loop into short slices."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable

#: The seconds after which the event loop gets a turn.
SLICE = 0.004


async def paced[T](items: Iterable[T]) -> AsyncIterator[T]:
    """Yield items, and pause whenever making and using them has taken a while."""
    began = time.perf_counter()
    for item in items:
        yield item
        if time.perf_counter() - began > SLICE:
            await asyncio.sleep(0)
            began = time.perf_counter()
