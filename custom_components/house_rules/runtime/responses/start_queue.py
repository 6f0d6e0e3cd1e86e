"""Lets responses start a few at a time, the most severe first."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from homeassistant.core import HomeAssistant, callback

from ...bridge.timers import MonotonicTimer
from ...logic.policy import Severity

#: The responses that start before the event loop gets its turn.
MOST_IN_A_TURN = 10
#: The responses of one severity, other than critical, that may be busy at once.
MOST_BUSY = 50
#: Seconds after which a response no longer counts as busy. It is waiting or stuck.
LONGEST_BUSY = 1.0

_SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")

type _Ticket = asyncio.Future[None]


class StartQueue:
    """The queue that lets responses start a few at a time, the most severe first."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._waiting = {severity: deque[_Ticket]() for severity in _SEVERITIES}
        #: When each busy one started, the earliest first.
        self._busy = {severity: dict[_Ticket, float]() for severity in _SEVERITIES}
        self._left_in_turn = MOST_IN_A_TURN
        self._next_turn: asyncio.Task[None] | None = None
        self._timer = MonotonicTimer(hass, self._async_admit)

    @asynccontextmanager
    async def async_turn(self, severity: Severity) -> AsyncIterator[None]:
        """Wait until a response may start, and count it as busy until it is done."""
        ticket = self._hass.loop.create_future()
        self._waiting[severity].append(ticket)
        self._async_admit(self._hass.loop.time())
        try:
            await ticket
            yield
        finally:
            self._busy[severity].pop(ticket, None)
            self._async_admit(self._hass.loop.time())

    @callback
    def async_stop(self) -> None:
        """Admit no more."""
        self._timer.async_cancel()
        for waiting in self._waiting.values():
            waiting.clear()

    @callback
    def _async_admit(self, now: float) -> None:
        for severity, waiting in self._waiting.items():
            busy = self._busy[severity]
            while waiting and self._left_in_turn:
                if severity != "critical" and len(busy) >= MOST_BUSY:
                    oldest = next(iter(busy))
                    if now < (due := busy[oldest] + LONGEST_BUSY):
                        self._timer.async_set(due, now)
                        break
                    del busy[oldest]
                if not (ticket := waiting.popleft()).done():
                    ticket.set_result(None)
                    busy[ticket] = now
                    self._left_in_turn -= 1
        if self._left_in_turn < MOST_IN_A_TURN and self._next_turn is None:
            self._next_turn = self._hass.async_create_task(
                self._async_begin_turn(), "house_rules responses", eager_start=False
            )

    async def _async_begin_turn(self) -> None:
        self._next_turn, self._left_in_turn = None, MOST_IN_A_TURN
        self._async_admit(self._hass.loop.time())
