"""Measures all the policies of a running home, a few seconds behind its changes."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.helpers.dispatcher import async_dispatcher_connect
from homeassistant.util import dt as dt_util

from ...model.pacing import paced
from ...report.episodes import places_of
from ...report.totals import day_of
from .. import signals
from ..debounced_job import DebouncedJob
from ..monitoring.driver import LEAST_JUMP
from ..monitoring.watcher import Watcher
from ..storage.throttled_store import Stores
from ..violations.open_violations import OpenViolations, Violation
from .policy_meter import PolicyMeter
from .totals_store import TotalsStore

#: Seconds for which changes gather before they are looked at.
DELAY = 5.0
#: Seconds between saves. After a crash, the time since the last one is unchecked.
SAVE_INTERVAL = 900.0


class LiveMeter:
    """The keeper of a meter for each watch, and of the totals that they fill."""

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        stores: Stores,
        watcher: Watcher,
        violations: OpenViolations,
        is_blind: Callable[[str], bool],
    ) -> None:
        """`is_blind` says whether a mistake may keep a policy from being broken."""
        self.store = TotalsStore(hass, stores)
        self._hass, self._watcher = hass, watcher
        self._violations, self._is_blind = violations, is_blind
        self._job = DebouncedJob(hass, entry, self._async_look)
        self._meters: dict[str, tuple[PolicyMeter, CALLBACK_TYPE]] = {}
        #: How far the wall clock is ahead of the event loop's, which is never set.
        self._lead = time.time() - hass.loop.time()
        self._next_save = time.time() + SAVE_INTERVAL

    @callback
    def async_follow(self) -> None:
        """Measure the policies that are being watched now."""
        self._job.async_request(0)

    @callback
    def async_described(self) -> None:
        """Note that entities or areas have come, gone or moved."""
        for meter, _ in self._meters.values():
            meter.described(time.time())

    @callback
    def async_record(self, violation: Violation) -> None:
        """Note that an episode has started, been carried over or ended."""
        self._async_check_clock()
        episode, totals = violation.episode, self.store.totals
        policy = episode.policy
        if episode.end is None and episode.is_start_or_end:
            place = places_of(policy, self._watcher.element)(episode.binding)
            totals.of(
                day_of(episode.start, totals.zone), policy.id, place
            ).episodes += 1
        if policy.id in self._meters:
            self._meters[policy.id][0].record(violation, self._watcher.now)

    async def async_catch_up(self) -> float:
        """Bring the totals up to the present, and return that time."""
        await self._job.async_run()
        self._async_settle(now := time.time())
        return now

    @callback
    def async_stop(self) -> None:
        """Bring the totals up to the present for the last time."""
        self._async_check_clock()
        self._job.async_stop()
        self._async_settle(now := time.time())
        for policy_id in [*self._meters]:
            self._async_drop(policy_id, now)

    async def _async_look(self) -> None:
        async for _ in paced(self._steps()):
            if self._job.stopped:
                return
        if (now := time.time()) >= self._next_save:
            self._next_save = now + SAVE_INTERVAL
            self._async_settle(now)
            self.store.async_save()
        due = min([self._next_save, *(m.deadline for m, _ in self._meters.values())])
        self._job.async_request(max(due - now, 1))

    def _steps(self) -> Iterator[None]:
        self._async_check_clock()
        start, present = time.time(), self._watcher.async_present
        self.store.totals.zone = dt_util.get_default_time_zone()
        for policy_id in dict.fromkeys([*self._meters, *self._watcher.watches]):
            watch = self._watcher.watches.get(policy_id)
            meter = self._meters[policy_id][0] if policy_id in self._meters else None
            if meter and (
                meter.watch is not watch
                or meter.policy.premise is not watch.policy.premise
            ):
                self._async_drop(policy_id, start)
            if watch and policy_id not in self._meters:
                self._async_add(policy_id, start)
                yield
            if policy_id in self._meters:
                yield from self._meters[policy_id][0].look(present)

    @callback
    def _async_add(self, policy_id: str, start: float) -> None:
        watcher, wake = (
            self._watcher,
            partial(self._job.async_request_at_leisure, DELAY),
        )
        watch = watcher.watches[policy_id]
        meter = PolicyMeter(watch, watcher.element, self.store.totals, start, wake)
        meter.set_blind(start, is_blind=self._is_blind(policy_id))
        for violation in self._violations.of(policy_id):
            meter.record(violation, watcher.now)

        @callback
        def async_review() -> None:
            self._async_check_clock()
            meter.set_blind(now := time.time(), is_blind=self._is_blind(policy_id))
            meter.review(self._violations.of(policy_id), now)

        signal = signals.policy(policy_id)
        stop = async_dispatcher_connect(self._hass, signal, async_review)
        self._meters[policy_id] = meter, stop

    @callback
    def _async_drop(self, policy_id: str, end: float) -> None:
        meter, stop = self._meters.pop(policy_id)
        meter.finish(end)
        stop()

    @callback
    def _async_settle(self, now: float) -> None:
        for meter, _ in self._meters.values():
            meter.settle(now)
        if self._meters:
            self.store.time = now

    @callback
    def _async_check_clock(self) -> None:
        """Begin afresh if the clock was set. Time that it skipped was not watched."""
        now = time.time()
        jump = now - self._hass.loop.time() - self._lead
        self._lead += jump
        if abs(jump) >= LEAST_JUMP:
            for policy_id in [*self._meters]:
                self._async_drop(policy_id, now - jump)
            self._next_save += jump
            self._job.async_request(1)
