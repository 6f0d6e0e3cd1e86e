"""Measures for how long an event loop is kept from its next turn."""

import asyncio
import time
from selectors import DefaultSelector, SelectorKey


class Holds(DefaultSelector):
    """A selector that times all that its loop does between two calls of it.

    Use it as `asyncio.run(main(holds), loop_factory=holds.loop)`.
    """

    def __init__(self) -> None:
        super().__init__()
        self._began = time.perf_counter(), time.thread_time()
        self._wall = self._cpu = 0.0

    def loop(self) -> asyncio.AbstractEventLoop:
        """Return an event loop that this watches."""
        return asyncio.SelectorEventLoop(self)

    async def longest(self) -> tuple[float, float]:
        """Return the longest hold since the last call, in wall and in CPU seconds.

        Only the first counts a wait for the GIL, and it also counts other processes.
        """
        await asyncio.sleep(0)
        longest, self._wall, self._cpu = (self._wall, self._cpu), 0.0, 0.0
        return longest

    def select(self, timeout: float | None = None) -> list[tuple[SelectorKey, int]]:
        """End one hold, wait, and begin the next."""
        self._wall = max(self._wall, time.perf_counter() - self._began[0])
        self._cpu = max(self._cpu, time.thread_time() - self._began[1])
        ready = super().select(timeout)
        self._began = time.perf_counter(), time.thread_time()
        return ready
