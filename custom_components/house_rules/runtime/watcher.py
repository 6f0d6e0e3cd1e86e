"""Connects the monitor to Home Assistant's states, registries and timers."""

import asyncio
import time
from collections import deque
from collections.abc import (
    Callable,
    Collection,
    Container,
    Hashable,
    Iterable,
    Mapping,
    Sequence,
)
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from homeassistant.const import (
    ATTR_DEVICE_CLASS,
    ATTR_FRIENDLY_NAME,
    EVENT_STATE_CHANGED,
    EVENT_STATE_REPORTED,
)
from homeassistant.core import (
    CALLBACK_TYPE,
    Event,
    EventStateChangedData,
    EventStateReportedData,
    HomeAssistant,
    State,
    callback,
)
from homeassistant.util import dt as dt_util

from ..const import DOMAIN
from ..home.feed import Element, Feed
from ..home.inventory import Entity, Inventory
from ..home.pacing import paced
from ..home.policies.rulebook import Tuning
from ..home.registries import async_read_entities, read_inventory, read_site
from ..home.sky import calendar_at
from ..logic import fields
from ..logic.formula import Clock, Field
from ..logic.policy import Policy, nodes_of
from ..monitor.agenda import Agenda
from ..monitor.checkers import BACKENDS, Switch, Workshop
from ..monitor.engine import Monitor
from ..monitor.episodes import Episode
from ..monitor.estate import Estate, Timer
from ..monitor.reconfiguration import Outcome, blaming
from ..monitor.store import Record
from .alarm import LONGEST_SLEEP, Alarm
from .echoes import Echo, Echoes
from .edits import Edits, async_follow_registries, reread_entity
from .opaque import Opaques

#: Seconds for which an entity with no registry entry may vanish in a reload.
LONGEST_RELOAD = 10.0
#: A policy with more violations than this at once is stopped.
MOST_VIOLATIONS = 10_000
#: Seconds. If the wall clock gains or loses more at a stroke, it has been set.
LEAST_JUMP = 1.0
#: The episodes to announce before the event loop gets its turn.
NEWS_AT_ONCE = 25
_SUN_TIMES = {Clock("sunrise"), Clock("sunset")}


class Stopped(Exception):
    """The watcher was stopped while it was being reconfigured."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Listeners:
    """Who hears of what."""

    episode: Callable[[Episode], None]
    #: Given a policy's id.
    blindness: Callable[[str], None]
    inventory: Callable[[], None]
    #: Given each new entity id, by the old one.
    renaming: Callable[[Mapping[str, str]], None]
    #: A policy that is no longer being watched, and why.
    failure: Callable[[Policy, Exception], None]
    switch: Callable[[Switch], None]
    #: Hears of the changes of the `awaited` entities before any policy does.
    change: Callable[[Event[EventStateChangedData]], None]
    awaited: Container[str]


class Watcher:
    """Watches policies in a running Home Assistant."""

    def __init__(
        self, hass: HomeAssistant, listeners: Listeners, patient_until: float
    ) -> None:
        self._hass = hass
        self._listeners = listeners
        self.site = read_site(hass)
        self._opaques = Opaques(hass, self.record, self._async_reconsider)
        self._opaques.patient_until = patient_until
        self._workshop = Workshop(
            Path(hass.config.cache_path(DOMAIN)),
            run=hass.async_add_executor_job,
            # Later, because a checker is at work, and the monitor cannot be re-entered.
            on_switch=lambda each: hass.loop.call_soon(listeners.switch, each),
        )
        self._monitor: Monitor = Monitor(
            time.time(),
            calendar=calendar_at(self.site, dt_util.get_default_time_zone()),
            outside=self._opaques,
            most_violations=MOST_VIOLATIONS,
            tracks_blindness=True,
        )
        self._failures = deque[tuple[Policy, Exception]]()
        self._monitor.on_failure = lambda *failure: self._failures.append(failure)
        self._echoes = Echoes()
        self._feed = Feed(
            self._monitor,
            read_inventory(hass, {}).areas.values(),
            current=hass.states.get,
            temperature_unit=self.site.temperature_unit,
            grace=Tuning().grace,
        )
        #: How far the wall clock is ahead of the event loop's, which is never set.
        self._lead = time.time() - hass.loop.time()
        self._alarm = Alarm(hass, self._async_advance)
        self._vanished = Agenda[str]()
        self._farewell = Alarm(hass, self._async_drop_vanished)
        self._settling: asyncio.Task[None] | None = None
        self._stop_reports: CALLBACK_TYPE | None = None
        self._stops = [
            hass.bus.async_listen(
                EVENT_STATE_CHANGED, self._async_state_changed, self._state_filter()
            ),
            *async_follow_registries(hass, self._feed.elements, self._async_edited),
        ]

    async def async_read_home(self) -> None:
        """Get to know the entities, bit by bit. What changes meanwhile is heard of."""
        async for entities in async_read_entities(self._hass):
            self._feed.describe(self._async_time(time.time()), entities)

    def has_moved(self) -> bool:
        """Return whether the time zone, the units or a position that counts differ."""
        site, old = read_site(self._hass), self.site
        if _SUN_TIMES.isdisjoint(nodes_of(self._policies)):  # A boat's is no news.
            old = replace(
                old,
                latitude=site.latitude,
                longitude=site.longitude,
                elevation=site.elevation,
            )
        return site != old

    @property
    def has_news(self) -> bool:
        """Whether episodes are waiting to be passed on, as they soon will be."""
        return bool(self._monitor.news)

    def inventory(self) -> Inventory:
        """Return a snapshot of the home, which another thread may read."""
        elements = self._feed.elements.items()
        entities = {key: e for key, e in elements if isinstance(e, Entity)}
        return read_inventory(self._hass, entities)

    def element(self, element_id: str) -> Element | None:
        """Return an entity or area."""
        return self._feed.elements.get(element_id)

    def members(self, over: Hashable) -> Collection[str]:
        """Return the members of a policy's set."""
        return self._monitor.store.sets.get(over, ())

    def checker(self, policy_id: str) -> str | None:
        """Return the name of what is checking a policy now."""
        watch = self._monitor.watches.get(policy_id)
        return watch.checker.name if watch else None

    def blind_to(self, policy_id: str) -> Collection[str]:
        """Return the elements of which a policy cannot read what it needs."""
        watch = self._monitor.watches.get(policy_id)
        return watch.blindness.elements if watch else ()

    def record(self, element_id: str) -> Record | None:
        """Return what the policies know of an element now."""
        return self._monitor.store.records.get(element_id)

    def contexts(self) -> set[str]:
        """Return the ids of the contexts of the states that the policies read."""
        states = (record.since for record in self._feed.records.values())
        return {state.context.id for state in states if isinstance(state, State)}

    @callback
    def async_suppose(
        self, meanwhile: Mapping[str, State], states: Mapping[str, State]
    ) -> list[Episode]:
        """Return the violations that some states would begin, after some others."""
        self._feed.advance(self._async_time(time.time()))
        self._async_settle_soon()
        return self._feed.suppose(meanwhile, states)

    def timers(self) -> dict[str, Sequence[Timer]]:
        """Return each policy's running `for` timers."""
        return {i: w.ledger.estate().timers for i, w in self._monitor.watches.items()}

    async def async_follow(
        self,
        policies: Collection[Policy],
        tuning: Tuning,
        legacy: Callable[[str], Estate],
    ) -> Outcome:
        """Watch just these policies, or raise `Unwatchable` and change nothing.

        The caller can take up the outcome before any news of it is passed on.
        """
        site, before = read_site(self._hass), self._monitor.watches
        settings = replace(
            self._monitor.settings,
            backend=replace(BACKENDS[tuning.backend], workshop=self._workshop),
            max_delay=tuning.max_delay,
        )
        if site != self.site:
            calendar = calendar_at(site, dt_util.get_default_time_zone())
            settings = replace(settings, calendar=calendar)
        self._async_follow_reports([*self._policies, *policies])
        try:
            for policy in policies:
                with blaming(policy):
                    await self._opaques.async_prepare(policy)
            self._async_resume()
            with closing(self._feed.reconfigure(policies, settings, legacy)) as steps:
                async for _ in paced(steps):
                    self._async_resume()
            if not self._stops:
                raise Stopped
            self.site = site
            self._feed.retune(
                temperature_unit=site.temperature_unit, grace=tuning.grace
            )
            return Outcome.between(before, self._monitor.watches)
        finally:
            watched = self._policies if self._stops else []
            self._opaques.async_keep(watched)
            self._async_follow_reports(watched)
            self._echoes.follow(watched, self._reads_our_entities)
            self._async_settle_soon()

    @callback
    def async_stop(self) -> None:
        """Stop, without ending any episode."""
        self._monitor.flush()
        while self._monitor.news:
            self._async_settle()
        while self._stops:
            self._stops.pop()()
        self._alarm.async_cancel()
        self._farewell.async_cancel()
        self._async_follow_reports(())
        self._opaques.async_stop()

    @property
    def _policies(self) -> list[Policy]:
        return [watch.policy for watch in self._monitor.watches.values()]

    def _reads_our_entities(self, policy: Policy) -> bool:
        """Return whether a policy has one in a set. It must have named it to do so."""
        members = (e for over in policy.sets for e in self.members(over))
        elements = map(self.element, (*policy.named_elements, *members))
        return any(isinstance(e, Entity) and e.integration == DOMAIN for e in elements)

    def _state_filter(self) -> Callable[[EventStateChangedData], bool]:
        """Return the only code of ours that runs for every state change."""
        read, awaited = self._feed.records, self._listeners.awaited

        @callback
        def matters(data: EventStateChangedData) -> bool:
            return (
                (entity_id := data["entity_id"]) in read
                or entity_id in awaited
                or _redescribes(data["old_state"], data["new_state"])
            )

        return matters

    @callback
    def _async_state_changed(self, event: Event[EventStateChangedData]) -> None:
        data, now, feed = event.data, event.time_fired_timestamp, self._feed
        if not 0 <= now - self._monitor.now < LEAST_JUMP:
            now = self._async_time(now)
        entity_id, old, state = data["entity_id"], data["old_state"], data["new_state"]
        if entity_id in self._listeners.awaited:
            self._listeners.change(event)
        is_plain = old and state and old.attributes is state.attributes
        if not is_plain and _redescribes(old, state):
            known = feed.elements.get(entity_id)
            entity = reread_entity(self._hass, entity_id, state, known)
            if entity is None and _may_be_reloading(known):
                self._vanished.wake(entity_id, now + LONGEST_RELOAD)
                self._farewell.async_set(self._vanished.next, now)
                return
            if entity != known:
                feed.describe(now, {entity_id: entity}, {entity_id: state})
                self._async_described(gone=entity is None)
                return
        if entity_id in feed.records and feed.report_one(now, entity_id, state):
            self._async_settle()

    @callback
    def _async_follow_reports(self, policies: Iterable[Policy]) -> None:
        @callback
        def is_read(data: EventStateReportedData) -> bool:
            return data["entity_id"] in self._feed.records

        @callback
        def async_reported(event: Event[EventStateReportedData]) -> None:
            entity_id, state = event.data["entity_id"], event.data["new_state"]
            now = self._async_time(event.time_fired_timestamp)
            self._feed.report_one(now, entity_id, state)
            self._async_settle()

        if self._stop_reports:
            self._stop_reports()
        self._stop_reports = None
        if self._stops and any(
            isinstance(node, Field) and node.name == fields.LAST_REPORTED
            for node in nodes_of(policies)
        ):
            listen = self._hass.bus.async_listen
            self._stop_reports = listen(EVENT_STATE_REPORTED, async_reported, is_read)

    @callback
    def _async_drop_vanished(self, now: float) -> None:
        due = self._vanished.pop_due(now)
        self._farewell.async_set(self._vanished.next, now)
        if gone := [e for e in due if self._hass.states.get(e) is None]:
            self._async_edited(time.time(), dict.fromkeys(gone), {})

    @callback
    def _async_edited(
        self, now: float, elements: Edits, new_ids: Mapping[str, str]
    ) -> None:
        if new_ids:
            self._listeners.renaming(new_ids)
        self._feed.describe(self._async_time(now), elements, new_ids=new_ids)
        self._async_described(gone=None in elements.values())

    @callback
    def _async_described(self, gone: bool) -> None:
        if gone:
            self._opaques.async_drop_unread()
        self._opaques.async_registries_changed()
        self._async_settle()
        self._listeners.inventory()

    @callback
    def _async_reconsider(self, owners: Collection[str]) -> None:
        self._feed.advance(now := self._async_time(time.time()))
        self._monitor.reconsider(now, owners)
        self._async_settle()

    @callback
    def _async_resume(self) -> None:
        if not self._stops:
            raise Stopped
        self._async_advance(time.time())

    @callback
    def _async_advance(self, now: float) -> None:
        self._feed.advance(self._async_time(now))
        self._async_settle()

    @callback
    def _async_time(self, claimed: float) -> float:
        """Return the time of a change, once any setting of the clock is allowed for."""
        now = time.time()
        jump = now - self._hass.loop.time() - self._lead
        self._lead += jump
        if abs(jump) < LEAST_JUMP:
            return claimed
        self._feed.advance(now - jump)
        self._feed.jump(jump)
        self._opaques.patient_until += jump
        self._alarm.async_cancel()
        self._async_settle_soon()
        return now

    @callback
    def _async_settle(self) -> None:
        """Set the timer, and pass on the news. Whoever hears it may change a state."""
        monitor, listeners = self._monitor, self._listeners
        if (deadline := self._feed.deadline) < self._alarm.due:
            now = max(monitor.now, time.time())
            self._alarm.async_set(min(deadline, now + LONGEST_SLEEP), now)
        allowed = NEWS_AT_ONCE
        while monitor.news and (allowed := allowed - 1):
            episode = monitor.news.popleft()
            if self._echoes.is_endless(episode):
                self._failures.append((episode.policy, Echo()))
                monitor.drop(episode.policy.id)
            listeners.episode(episode)
        if monitor.news:
            self._async_settle_soon()
        while monitor.blinked:
            listeners.blindness(monitor.blinked.pop())
        while self._failures:
            listeners.failure(*self._failures.popleft())

    @callback
    def _async_settle_soon(self) -> None:
        async def async_settle() -> None:
            self._settling = None
            if self._stops:
                self._async_settle()

        self._settling = self._settling or self._hass.async_create_task(
            async_settle(), "house_rules news", eager_start=False
        )


def _may_be_reloading(known: Element | None) -> bool:
    """Return whether an integration provides an entity that the registry lacks."""
    return isinstance(known, Entity) and bool(
        known.integration and not known.registry_id
    )


def _redescribes(old: State | None, new: State | None) -> bool:
    """Return whether a state change can alter what an entity is, or is called."""
    if old is None or new is None:
        return True
    before, after = old.attributes, new.attributes
    return before is not after and (
        before.get(ATTR_DEVICE_CLASS) != after.get(ATTR_DEVICE_CLASS)
        or before.get(ATTR_FRIENDLY_NAME) != after.get(ATTR_FRIENDLY_NAME)
    )
