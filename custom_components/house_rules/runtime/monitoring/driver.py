"""Advances a monitor in real time, and passes its episodes to the listeners."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass

from homeassistant.core import Event, EventStateChangedData, HomeAssistant, callback

from ...bridge.feed import Feed
from ...bridge.opaque_evaluator import OpaqueEvaluator
from ...bridge.timers import LONGEST_SLEEP, Timer
from ...logic.policy import Policy
from ...monitor.backends import CheckerSwitch
from ...monitor.episodes import Episode
from .self_triggering import SelfTriggerDetector, SelfTriggering

#: Seconds. If the wall clock jumps by more than this, it has been set.
LEAST_JUMP = 1.0
#: The episodes to announce before the event loop gets its turn.
NEWS_AT_ONCE = 25


def _ignore(*_args: object) -> None:
    pass


@dataclass(frozen=True, kw_only=True, slots=True)
class Listeners:
    """The callbacks through which a watcher reports episodes and other changes."""

    episode: Callable[[Episode], None]
    #: Given the id of a policy that has lost or regained readings.
    blindness: Callable[[str], None] = _ignore
    inventory: Callable[[], None] = _ignore
    #: Given each new entity id, by the old one.
    renaming: Callable[[Mapping[str, str]], None] = _ignore
    #: A policy that is no longer being watched, and why.
    failure: Callable[[Policy, Exception], None]
    switch: Callable[[CheckerSwitch], None] = _ignore
    #: Called for a change of an `awaited` entity, before any policy sees it.
    change: Callable[[Event[EventStateChangedData]], None] = _ignore
    awaited: Container[str] = ()
    #: Called for a change of a `quoted` entity, after the policies have seen it.
    requote: Callable[[str], None] = _ignore
    quoted: Container[str] = ()
    #: A timer, a window or a timestamp may have changed.
    past: Callable[[], None] = _ignore


class MonitorDriver:
    """The real-time driver of a monitor: it sets timers and calls the listeners.

    Before changing the feed, get the time from `async_time`. Afterwards, call
    `async_settle`.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        feed: Feed,
        opaques: OpaqueEvaluator,
        listeners: Listeners,
    ) -> None:
        self.self_trigger_detector = SelfTriggerDetector()
        self.is_stopped = False
        self._hass, self._listeners, self._opaques = hass, listeners, opaques
        self._feed, self._monitor = feed, feed.monitor
        self._failures = deque[tuple[Policy, Exception]]()
        self._monitor.on_failure = lambda *failure: self._failures.append(failure)
        #: How far the wall clock is ahead of the event loop's, which is never set.
        self._lead = time.time() - hass.loop.time()
        self._timer = Timer(hass, self.async_advance)
        self._settling: asyncio.Task[None] | None = None

    @callback
    def async_advance(self, now: float) -> None:
        """Do what is due."""
        self._feed.advance(self.async_time(now))
        self.async_settle()

    @callback
    def async_time(self, claimed: float) -> float:
        """Return the time to use for a change, correcting for a jump of the clock."""
        now = time.time()
        jump = now - self._hass.loop.time() - self._lead
        self._lead += jump
        if abs(jump) < LEAST_JUMP:
            return claimed
        self._feed.advance(now - jump)
        self._opaques.silent.shift(jump)
        self._feed.jump(jump)
        self._timer.async_cancel()
        self.async_settle_soon()
        return now

    @callback
    def async_settle(self) -> None:
        """Set the timer and call the listeners, which may themselves change states."""
        monitor, listeners = self._monitor, self._listeners
        if (deadline := self._feed.deadline) < self._timer.due:
            now = max(monitor.now, time.time())
            self._timer.async_set(min(deadline, now + LONGEST_SLEEP), now)
        allowed = NEWS_AT_ONCE
        while monitor.reports and (allowed := allowed - 1):
            episode = monitor.reports.popleft()
            if self.self_trigger_detector.is_endless(episode):
                self._failures.append((episode.policy, SelfTriggering()))
                monitor.drop(episode.policy.id)
            listeners.episode(episode)
        if monitor.reports:
            self.async_settle_soon()
        listeners.past()
        while monitor.readability_changed:
            listeners.blindness(monitor.readability_changed.pop())
        while self._failures:
            listeners.failure(*self._failures.popleft())

    @callback
    def async_settle_soon(self) -> None:
        """Settle in the event loop's next turn."""

        async def async_later() -> None:
            self._settling = None
            if not self.is_stopped:
                self.async_settle()

        self._settling = self._settling or self._hass.async_create_task(
            async_later(), "house_rules news", eager_start=False
        )

    @callback
    def async_stop(self) -> None:
        """Pass on all the pending episodes, and then no more."""
        self._monitor.flush()
        while self._monitor.reports:
            self.async_settle()
        self.is_stopped = True
        self._timer.async_cancel()
