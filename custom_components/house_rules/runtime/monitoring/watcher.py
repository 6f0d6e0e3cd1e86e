"""Runs a monitor inside Home Assistant, and answers questions about its policies."""

import time
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import closing
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

from homeassistant.core import HomeAssistant, State, callback
from homeassistant.util import dt as dt_util

from ...bridge.bound_variables import variables_of
from ...bridge.feed import Feed
from ...bridge.opaque_evaluator import OpaqueEvaluator
from ...compiler.policies.policy_config import MonitorSettings
from ...const import DOMAIN
from ...loaders.live.registries import async_read_entities, read_inventory, read_site
from ...logic.formula import Clock
from ...logic.policy import Policy, nodes_of
from ...model.configuration import Configuration
from ...model.entity_record import Timestamps
from ...model.inventory import Element, Entity, Inventory
from ...model.pacing import paced
from ...model.site_calendar import calendar_at
from ...monitor.backends import BACKENDS, KernelBuilder
from ...monitor.episodes import MOST_FACTS, Episode
from ...monitor.reconfiguration import ReconfigurationResult, blaming
from ...monitor.store import NO_RECORD, Record
from ...monitor.unknowns import UnknownCause
from ...monitor.watch import Watch
from ...monitor.watch_state import WatchState, fingerprint
from .driver import Listeners, MonitorDriver
from .past_store import WatcherSnapshot
from .state_listener import StateListener

#: A policy with more open episodes than this is stopped.
MOST_VIOLATIONS = 10_000
_SUN_TIMES = {Clock("sunrise"), Clock("sunset")}


class WatcherStopped(Exception):
    """The error raised when the watcher is stopped in the middle of a change."""


def meaning_of(policy: Policy) -> str:
    """Return a digest that differs if an edit invalidates a policy's stored past."""
    return fingerprint((policy.variables, policy.formulas, bool(policy.delay)))


class Watcher:
    """The live monitor of the policies, fed by Home Assistant's states once started."""

    def __init__(self, hass: HomeAssistant, listeners: Listeners) -> None:
        self._hass = hass
        self.site = read_site(hass)
        self._opaques = OpaqueEvaluator(hass, self.record, self._async_reconsider)
        self._kernel_builder = KernelBuilder(
            Path(hass.config.cache_path(DOMAIN)),
            run=hass.async_add_executor_job,
            # Later, because a checker is at work, and the monitor cannot be re-entered.
            on_switch=lambda each: hass.loop.call_soon(listeners.switch, each),
        )
        self._feed: Feed = Feed(
            time.time(),
            self.site,
            dt_util.get_default_time_zone(),
            MonitorSettings(),
            current=hass.states.get,
            outside=self._opaques,
        )
        self._monitor = self._feed.monitor
        parts = hass, self._feed, self._opaques, listeners
        self._driver = MonitorDriver(*parts)
        self._state_listener = StateListener(*parts, self._driver)

    async def async_start(
        self, patient_until: float = -inf, past: WatcherSnapshot | None = None
    ) -> None:
        """Read the home's entities in batches, and listen for changes meanwhile."""
        hass, feed = self._hass, self._feed
        now = self._driver.async_time(time.time())
        past, silent = past or WatcherSnapshot(), self._opaques.silent
        silent.patient_until, silent.grace = patient_until, MonitorSettings().grace
        silent.at_stop = past.silent
        silent.since = dict(past.silent.since) if past.silent else {}
        feed.advance(now)
        feed.resume(past.stamps, past.time, patient_until)
        degrees = hass.config.units.temperature_unit
        feed.retune(temperature_unit=degrees, grace=MonitorSettings().grace)
        feed.describe(now, read_inventory(hass, {}).areas)
        self._state_listener.async_start()
        async for entities in async_read_entities(hass):
            feed.describe(self._driver.async_time(time.time()), entities)

    def has_moved(self) -> bool:
        """Return whether the time zone, the units or a relevant position changed."""
        site, old = read_site(self._hass), self.site
        if _SUN_TIMES.isdisjoint(nodes_of(self._policies)):  # The home may be a boat.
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
        return bool(self._monitor.reports) and not self._driver.is_stopped

    @property
    def watches(self) -> Mapping[str, Watch]:
        """The watch of each policy, by its id."""
        return self._monitor.watches

    @property
    def now(self) -> float:
        """The time that the policies have been checked up to."""
        return self._monitor.now

    @callback
    def async_present(self) -> float:
        """Check the policies up to the present, and return that time."""
        now = self._driver.async_time(time.time())
        is_due = self._feed.deadline <= now
        self._feed.advance(now)
        if is_due:
            self._driver.async_settle()
        return self._monitor.now

    def inventory(self) -> Inventory:
        """Return a snapshot of the home, which another thread may read."""
        elements = self._feed.elements.items()
        entities = {key: e for key, e in elements if isinstance(e, Entity)}
        return read_inventory(self._hass, entities)

    def configuration(self) -> Configuration:
        """Return the inventory and the site, which are all that a replay needs."""
        folder = self._hass.config.config_dir
        return Configuration(folder=folder, inventory=self.inventory(), site=self.site)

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

    def unreadable(self, policy_id: str) -> Collection[UnknownCause]:
        """Return what keeps a policy from being checked now."""
        watch = self._monitor.watches.get(policy_id)
        return watch.unreadable(self._monitor.now) if watch else ()

    def explained(self, episode: Episode) -> Episode | None:
        """Return an open episode with its facts as they are now, if they are seen."""
        if episode.policy.has_statistics:
            self._catch_up()
        watch = self._monitor.watches.get(episode.policy.id)
        return watch.explained(episode.binding, self._monitor.now) if watch else None

    def measured(self, episode: Episode) -> Episode:
        """Return an episode, open or ended, with its statistics as they are now."""
        watch = self._monitor.watches.get(episode.policy.id)
        if watch is None or not episode.policy.has_statistics:
            return episode
        return self.explained(episode) or replace(
            episode, measurements=watch.measurements(episode.binding, self.now)
        )

    def reread(self, episode: Episode) -> Episode:
        """Return an episode with the present values of the facts that it began with."""
        facts = tuple(
            fact._replace(
                value=(self.record(fact.element) or NO_RECORD).get(fact.field)
            )
            for fact in episode.facts[:MOST_FACTS]
        )
        return replace(episode, facts=facts, measurements=())

    def record(self, element_id: str) -> Record | None:
        """Return what the policies know of an element now."""
        return self._monitor.store.records.get(element_id)

    def variables(self, episode: Episode) -> Mapping[str, Any]:
        """Return an episode's bound variables, as they are now."""
        records = {e: self.record(e) or NO_RECORD for e in episode.binding.values()}
        return variables_of(episode.binding, records)

    def contexts(self) -> set[str]:
        """Return the ids of the contexts of the states that the policies read."""
        states = (record.since for record in self._feed.records.values())
        return {state.context.id for state in states if isinstance(state, State)}

    @callback
    def async_suppose(
        self, meanwhile: Mapping[str, State], states: Mapping[str, State]
    ) -> list[Episode]:
        """Return the violations that `states` would start, on top of `meanwhile`."""
        self._feed.advance(self._driver.async_time(time.time()))
        self._driver.async_settle_soon()
        return self._feed.suppose(meanwhile, states)

    def timers(self, policy_id: str) -> int:
        """Return how many of a policy's `for` timers are running."""
        watch = self._monitor.watches.get(policy_id)
        return len(watch.tracker) - len(watch.tracker.open) if watch else 0

    def snapshot(self, traces: bool) -> WatcherSnapshot:
        """Return what must be stored for the policies to go on after a restart."""
        if traces:
            self._catch_up()
        watch_states = self._monitor.watch_states(traces=traces)
        if self._monitor.reports:
            self._driver.async_settle_soon()
        return WatcherSnapshot(
            time=max(self._monitor.now, time.time()),
            watch_states=watch_states,
            meanings={policy.id: meaning_of(policy) for policy in self._policies},
            traced={p.id for p in self._policies if p.has_statistics},
            stamps=self._feed.stamps(),
            silent=self._opaques.silent_entities(),
        )

    @callback
    def async_recall(
        self, policy: Policy, recorded: WatchState, stamps: Mapping[str, Timestamps]
    ) -> None:
        """Give a policy the past that a replay found, unless it was edited since."""
        if not self._driver.is_stopped and policy in self._policies:
            self._feed.advance(self._driver.async_time(time.time()))
            self._feed.backdate(stamps, recorded.time)
            self._monitor.recall(policy.id, recorded)
            self._driver.async_settle()

    async def async_follow(
        self,
        policies: Collection[Policy],
        tuning: MonitorSettings,
        stored_state: Callable[[str], WatchState],
    ) -> ReconfigurationResult:
        """Watch just these policies, or raise `Unwatchable` and change nothing.

        This returns before the listeners are given any episode that it causes.
        """
        site, before = read_site(self._hass), self._monitor.watches
        settings = replace(
            self._monitor.settings,
            backend=replace(
                BACKENDS[tuning.backend], kernel_builder=self._kernel_builder
            ),
            max_delay=tuning.max_delay,
            most_violations=MOST_VIOLATIONS,
        )
        if site != self.site:
            calendar = calendar_at(site, dt_util.get_default_time_zone())
            settings = replace(settings, calendar=calendar)
        self._state_listener.async_follow_reports([*self._policies, *policies])
        try:
            for policy in policies:
                with blaming(policy):
                    await self._opaques.async_prepare(policy)
            self._async_resume()
            steps = self._feed.reconfigure(policies, settings, stored_state)
            with closing(steps):
                async for _ in paced(steps):
                    self._async_resume()
            if self._driver.is_stopped:
                raise WatcherStopped
            self.site = site
            self._feed.retune(
                temperature_unit=site.temperature_unit, grace=tuning.grace
            )
            self._opaques.silent.grace = tuning.grace
            return ReconfigurationResult.between(before, self._monitor.watches)
        finally:
            watched = [] if self._driver.is_stopped else self._policies
            self._opaques.async_keep(watched)
            self._state_listener.async_follow_reports(watched)
            self._driver.self_trigger_detector.follow(watched, self._reads_our_entities)
            self._driver.async_settle_soon()

    @callback
    def async_switch_off(self, policy_id: str) -> None:
        """Stop watching a policy at once, and end its episodes as `switched_off`."""
        self._feed.advance(self._driver.async_time(time.time()))
        self._monitor.flush()
        self._monitor.drop(policy_id, "switched_off")
        self._driver.async_settle()

    @callback
    def async_stop(self) -> None:
        """Stop, without ending any episode."""
        self._driver.async_stop()
        self._state_listener.async_stop()
        self._opaques.async_stop()

    @property
    def _policies(self) -> list[Policy]:
        return [watch.policy for watch in self._monitor.watches.values()]

    def _catch_up(self) -> None:
        """Bring the windows up to now. The driver's timer announces what falls due."""
        if not self._driver.is_stopped:
            self._feed.advance(self._driver.async_time(time.time()))

    def _reads_our_entities(self, policy: Policy) -> bool:
        """Return whether a policy has one in a set. It must have named it to do so."""
        members = (e for over in policy.sets for e in self.members(over))
        elements = map(self.element, (*policy.named_elements, *members))
        return any(isinstance(e, Entity) and e.integration == DOMAIN for e in elements)

    @callback
    def _async_reconsider(self, owners: Collection[str]) -> None:
        self._feed.advance(now := self._driver.async_time(time.time()))
        self._monitor.reconsider(now, owners)
        self._driver.async_settle()

    @callback
    def _async_resume(self) -> None:
        if self._driver.is_stopped:
            raise WatcherStopped
        self._driver.async_advance(time.time())
