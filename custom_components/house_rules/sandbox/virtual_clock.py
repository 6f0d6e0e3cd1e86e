"""An event loop in which waiting takes no time."""

import asyncio
import selectors
import time
from collections.abc import Callable
from contextvars import Context
from datetime import UTC, datetime, tzinfo
from typing import Any, override

#: Setting a timer takes this long, so that equal waits end in the order they began.
_TICK = 1e-6


class VirtualLoop(asyncio.SelectorEventLoop):
    """An event loop that skips to its next timer, and runs executor jobs inline."""

    _scheduled: list[asyncio.TimerHandle]

    def __init__(self) -> None:
        self._elapsed = 0.0
        self._epoch = time.time()
        super().__init__(_SkippingSelector(self._skip))

    def patch_wall_clock(self) -> None:
        """Patch the wall clock. Do so before Home Assistant's modules import it."""
        time.time = self.timestamp
        from homeassistant.util import dt as dt_util  # noqa: PLC0415

        def now(time_zone: tzinfo | None = None) -> datetime:
            zone = time_zone or dt_util.get_default_time_zone()
            return datetime.fromtimestamp(self.timestamp(), zone)

        vars(dt_util).update(now=now, utcnow=lambda: now(UTC))

    def timestamp(self) -> float:
        """Return the time of the virtual wall clock."""
        return self._epoch + self._elapsed

    def set_clock(self, timestamp: float) -> None:
        """Set the wall clock, without running any timers."""
        self._epoch = timestamp - self._elapsed

    async def cancel_all(self, keep: set[asyncio.Task[Any]]) -> None:
        """Cancel every timer, and every task except those to keep."""
        # A task that is cancelled may tidy up first, and that may start another.
        quiet = 0
        while quiet < 2:
            tasks = asyncio.all_tasks(self) - keep
            for task in tasks:
                task.cancel()
            for timer in self._scheduled:
                timer.cancel()
            quiet = 0 if tasks else quiet + 1
            await asyncio.sleep(0)
        self._epoch, self._elapsed = self.timestamp(), 0.0

    @override
    def time(self) -> float:
        return self._elapsed

    @override
    def call_at[*Args](
        self,
        when: float,
        callback: Callable[[*Args], object],
        *args: *Args,
        context: Context | None = None,
    ) -> asyncio.TimerHandle:
        self._elapsed += _TICK
        return super().call_at(when, callback, *args, context=context)

    @override
    def run_in_executor[T, *Args](
        self, executor: Any, func: Callable[[*Args], T], *args: *Args
    ) -> asyncio.Future[T]:
        done: asyncio.Future[T] = self.create_future()
        try:
            done.set_result(func(*args))
        except Exception as error:  # noqa: BLE001 - the future raises it again
            done.set_exception(error)
        return done

    def _skip(self, seconds: float) -> None:
        # A little more, or rounding leaves the wall clock short of the deadline.
        self._elapsed += seconds + _TICK / 2


class _SkippingSelector(selectors.SelectSelector):
    """A selector that advances virtual time instead of waiting."""

    def __init__(self, skip: Callable[[float], None]) -> None:
        super().__init__()
        self._skip = skip

    @override
    def select(self, timeout: float | None = None) -> list[Any]:
        if timeout is None:
            raise RuntimeError("Waiting for something that will never happen")
        if timeout:
            self._skip(timeout)
        return []
