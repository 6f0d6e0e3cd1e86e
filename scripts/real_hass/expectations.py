"""Waits for what a real Home Assistant does in its own time."""

import asyncio
from collections.abc import Awaitable, Callable

PATIENCE_SECONDS = 120


class Unmet(Exception):
    """Something that should have happened did not."""


async def expect[T](claim: str, probe: Callable[[], Awaitable[T | None]]) -> T:
    """Return a probe's first answer that is true, and say so. Else raise `Unmet`."""
    for _ in range(PATIENCE_SECONDS * 4):
        if answer := await probe():
            print(f"  ok: {claim}")
            return answer
        await asyncio.sleep(0.25)
    raise Unmet(claim)
