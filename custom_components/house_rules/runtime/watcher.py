"""Connects the monitor to Home Assistant's states, registries and timers."""

import time
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from math import inf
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
from ..home.mistakes import Mistake
from ..home.policies.rulebook import Tuning
from ..home.registries import async_read_entities, read_inventory, read_site
from ..home.sky import calendar_at
from ..logic import fields
from ..logic.formula import Clock, Field
from ..logic.policy import Policy, nodes_of
from ..monitor.agenda import Agenda
from ..monitor.checkers import BACKENDS, Workshop
from ..monitor.engine import Monitor
from ..monitor.episodes import Episode
from ..monitor.store import Record
from .alarm import Alarm
from .edits import Edits, async_follow_registries, reread_entity
from .opaque import Opaques

#: Seconds for which an entity with no registry entry may vanish in a reload.
LONGEST_RELOAD = 10.0
_SUN_TIMES = {Clock("sunrise"), Clock("sunset")}


class Watcher:
    """Watches policies in a running Home Assistant."""

    def __init__(
        self,
        hass: HomeAssistant,
        tuning: Tuning,
        *,
        on_episode: Callable[[Episode], None],
        on_blindness: Callable[[str], None],
        on_inventory: Callable[[], None],
    ) -> None:
        self._hass = hass
        self._on_episode = on_episode
        self._on_blindness = on_blindness
        self._on_inventory = on_inventory
        self.tuning, self.site = tuning, read_site(hass)
        self._opaques = Opaques(hass, self._record_of, self._async_reconsider)
        cache = Path(hass.config.cache_path(DOMAIN))
        workshop = Workshop(cache, run=hass.async_add_executor_job)
        self._monitor: Monitor = Monitor(
            time.time(),
            calendar=calendar_at(self.site, dt_util.get_default_time_zone()),
            outside=self._opaques,
            backend=replace(BACKENDS[tuning.backend], workshop=workshop),
            max_delay=tuning.max_delay,
            tracks_blindness=True,
        )
        self._feed = Feed(
            self._monitor,
            read_inventory(hass, {}).areas.values(),
            current=hass.states.get,
            temperature_unit=self.site.temperature_unit,
            grace=tuning.grace,
        )
        self._alarm = Alarm(hass, self._async_advance)
        self._vanished = Agenda[str]()
        self._farewell = Alarm(hass, self._async_drop_vanished)
        self._stop_reports: CALLBACK_TYPE | None = None
        self._stops = [
            hass.bus.async_listen(
                EVENT_STATE_CHANGED, self._async_state_changed, self._state_filter()
            ),
            *async_follow_registries(hass, self._feed.elements, self._async_edited),
        ]

    async def async_read_home(self, policies: Collection[Policy]) -> None:
        """Fill the policies' sets bit by bit. What changes meanwhile is heard of."""
        self._feed.read_for(policies)
        async for entities in async_read_entities(self._hass):
            self._feed.describe(time.time(), entities)

    def suits(self, tuning: Tuning, policies: Iterable[Policy]) -> bool:
        """Return whether this can watch some policies in the home as it now is."""
        site, old = read_site(self._hass), self.site
        if _SUN_TIMES.isdisjoint(nodes_of(policies)):  # A boat's position is no news.
            old = replace(
                old,
                latitude=site.latitude,
                longitude=site.longitude,
                elevation=site.elevation,
            )
        return (tuning, site) == (self.tuning, old)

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

    async def async_prepare(self, policies: Iterable[Policy]) -> list[Mistake]:
        """Get ready to follow policies, and return why some cannot be."""
        mistakes = []
        for policy in policies:
            try:
                await self._opaques.async_prepare(policy)
            except Mistake as mistake:
                mistake.policy = policy.id
                mistakes.append(mistake)
        return mistakes

    @callback
    def async_follow(
        self, policies: Collection[Policy], patient_until: float = -inf
    ) -> None:
        """Watch just these policies. One that means the same as before carries on."""
        self._opaques.patient_until = patient_until
        self._feed.follow(time.time(), policies, patient_until)
        self._opaques.async_keep(policies)
        self._async_follow_reports(
            any(
                isinstance(node, Field) and node.name == fields.LAST_REPORTED
                for node in nodes_of(policies)
            )
        )
        self._async_settle()

    @callback
    def async_stop(self) -> None:
        """Stop, without ending any episode."""
        self._monitor.flush()
        self._async_settle()
        self._alarm.async_cancel()
        self._farewell.async_cancel()
        self._async_follow_reports(wanted=False)
        self._opaques.async_stop()
        while self._stops:
            self._stops.pop()()

    def _record_of(self, element_id: str) -> Record | None:
        return self._monitor.store.records.get(element_id)

    def _state_filter(self) -> Callable[[EventStateChangedData], bool]:
        """Return the only code of ours that runs for every state change."""
        read = self._feed.records

        @callback
        def matters(data: EventStateChangedData) -> bool:
            return data["entity_id"] in read or _redescribes(
                data["old_state"], data["new_state"]
            )

        return matters

    @callback
    def _async_state_changed(self, event: Event[EventStateChangedData]) -> None:
        data, now, feed = event.data, event.time_fired_timestamp, self._feed
        entity_id, old, state = data["entity_id"], data["old_state"], data["new_state"]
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
    def _async_follow_reports(self, wanted: bool) -> None:
        @callback
        def is_read(data: EventStateReportedData) -> bool:
            return data["entity_id"] in self._feed.records

        @callback
        def async_reported(event: Event[EventStateReportedData]) -> None:
            entity_id, state = event.data["entity_id"], event.data["new_state"]
            self._feed.report_one(event.time_fired_timestamp, entity_id, state)
            self._async_settle()

        if self._stop_reports:
            self._stop_reports()
        self._stop_reports = None
        if wanted:
            listen = self._hass.bus.async_listen
            self._stop_reports = listen(EVENT_STATE_REPORTED, async_reported, is_read)

    @callback
    def _async_drop_vanished(self, now: float) -> None:
        due = self._vanished.pop_due(now)
        self._farewell.async_set(self._vanished.next, now)
        if gone := [e for e in due if self._hass.states.get(e) is None]:
            self._async_edited(now, dict.fromkeys(gone), {})

    @callback
    def _async_edited(
        self, now: float, elements: Edits, former_ids: Mapping[str, str]
    ) -> None:
        records = self._feed.records
        inherited = {
            new: records[old].raw
            for new, old in former_ids.items()
            if old in records and self._hass.states.get(new) is None
        }
        self._feed.describe(now, elements, inherited)
        self._async_described(gone=None in elements.values())

    @callback
    def _async_described(self, gone: bool) -> None:
        if gone:
            self._opaques.async_drop_unread()
        self._opaques.async_registries_changed()
        self._async_settle()
        self._on_inventory()

    @callback
    def _async_reconsider(self, owners: Collection[str]) -> None:
        self._feed.advance(now := time.time())
        self._monitor.reconsider(now, owners)
        self._async_settle()

    @callback
    def _async_advance(self, now: float) -> None:
        self._feed.advance(now)
        self._async_settle()

    @callback
    def _async_settle(self) -> None:
        """Set the timer, and pass on the news. Whoever hears it may change a state."""
        monitor = self._monitor
        if (deadline := self._feed.deadline) < self._alarm.due:
            self._alarm.async_set(deadline, max(monitor.now, time.time()))
        while monitor.news:
            self._on_episode(monitor.news.popleft())
        while monitor.blinked:
            self._on_blindness(monitor.blinked.pop())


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
