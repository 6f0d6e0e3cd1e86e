"""Wires everything together for the one config entry."""

import asyncio
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import inf
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.const import EVENT_CORE_CONFIG_UPDATE, EVENT_HOMEASSISTANT_STOP
from homeassistant.core import CoreState, Event, HomeAssistant, State, callback
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.helpers.start import async_at_started

from ..analysis.findings import Finding
from ..const import CONF_STARTERS, DOMAIN, STARTUP_PATIENCE
from ..home.feed import Element
from ..home.inventory import Inventory
from ..home.policies import Rulebook, parse_policies
from ..home.policies.starters import blocks_for
from ..home.registries import async_read_entities, read_inventory
from ..logic.policy import Policy
from ..monitor.checkers import BACKENDS, Switch
from ..monitor.episodes import Episode
from ..monitor.store import NO_RECORD
from . import alerts, markdown, signals
from .acting.guard import Guard
from .acting.responder import Responder
from .announcer import Announcer
from .conduct.observer import Observer
from .conflicts import Conflicts
from .inspector import Inspector
from .issues import Issue, Issues
from .memory import Memory
from .reconfigurer import Reconfigurer, as_mistake, without
from .variables import variables_of
from .violations import Violations
from .watcher import Listeners, Stopped, Watcher
from .wording import Wording

type HouseEntry = ConfigEntry[House]

#: Seconds for which a change to the inventory waits for others.
INVENTORY_DELAY = 5.0


class House:
    """The rulebook, and the parts that watch it, analyse it and tell of it."""

    def __init__(self, hass: HomeAssistant, entry: HouseEntry) -> None:
        self._hass = hass
        self._entry = entry
        self._memory = memory = Memory(hass)
        self._issues = issues = Issues(hass, memory)
        self._lock = asyncio.Lock()
        self._blocks: Sequence[Any] = ()
        self._started = self._stopped = False
        self._patient_until = -inf
        self.rulebook = Rulebook()
        self.policies: dict[str, Policy] = {}
        self.watcher: Watcher | None = None
        self._observer = observer = Observer(hass, self._contexts, self._async_sighted)
        self._guard = guard = Guard(hass, self._async_suppose, observer.commands)
        self._responder = Responder(hass, issues, observer, guard, self._variables)
        self.reconfigurer = Reconfigurer(self._responder.async_prepare)
        wording = Wording(hass, self._element)
        self.violations = Violations(hass, wording, observer.async_blame)
        self.announcer = announcer = Announcer(
            hass, entry, self.violations, issues, self._has_news
        )
        self.inspector = Inspector(
            hass, entry, issues, self._subject, announcer.async_refresh
        )
        self.conflicts = Conflicts(hass, entry, issues, memory, self._subject)
        storers = memory, announcer.keeper, announcer.log, self.conflicts.trials
        self._shelves = [each.shelf for each in storers]

    @property
    def is_running(self) -> bool:
        """Whether the policies are being watched."""
        return self._started and not self._stopped

    async def async_remember(self) -> None:
        """Take up what was stored."""
        await self._memory.async_load()
        await self.announcer.log.async_load()
        await self.announcer.keeper.async_load(self.announcer.log)

    async def async_erase(self) -> None:
        """Delete what was stored."""
        for shelf in self._shelves:
            await shelf.async_erase()

    async def async_load(
        self, blocks: Sequence[Any] | None, cause: str = "reload"
    ) -> None:
        """Read the policies, and watch them in place of the old ones.

        With None for the blocks, the latest are read again.
        """
        async with self._lock:
            blocks = self._blocks if blocks is None else blocks
            starters = blocks_for(self._entry.options.get(CONF_STARTERS, ()))
            rulebook = await self._hass.async_add_executor_job(
                parse_policies,
                [*blocks, *starters],
                await self._async_inventory(),
                self._hass.config.units.temperature_unit,
            )
            if self.is_running:
                await self._async_watch(rulebook, cause)
            elif not self._stopped:
                self._async_adopt(rulebook)
            self._blocks = blocks

    @callback
    def async_start_when_ready(self) -> None:
        """Start once Home Assistant has, so as not to delay it or mistake its state."""
        hass, on_unload = self._hass, self._entry.async_on_unload
        booting = hass.state is not CoreState.running

        async def async_start(_hass: HomeAssistant) -> None:
            if booting:
                self._patient_until = time.time() + STARTUP_PATIENCE
                self.inspector.patient_until = self._patient_until
            self._issues.async_prune(alerts.PREFIX)
            async with self._lock:
                if not self._stopped:
                    self.watcher = Watcher(hass, self._listeners(), self._patient_until)
                    await self.watcher.async_read_home()
                    await self._async_watch(self.rulebook, "start")
            if self.is_running:
                self.conflicts.async_start()

        on_unload(async_at_started(hass, async_start))
        on_unload(self._issues.async_follow_ignores(self._async_ignored))
        on_unload(self._entry.add_update_listener(self._async_options_changed))
        on_unload(hass.bus.async_listen(EVENT_CORE_CONFIG_UPDATE, self._async_moved))
        on_unload(hass.bus.async_listen(EVENT_HOMEASSISTANT_STOP, self._async_stop))

    @callback
    def async_objections(
        self, action: str, data: Mapping[str, Any], policies: Collection[str]
    ) -> list[dict[str, Any]]:
        """Return the violations that an action would begin, in words."""
        return [
            {
                "policy": episode.policy.id,
                "name": episode.policy.name,
                "binding": dict(episode.binding),
                "message": self.violations.wording.message(episode),
            }
            for episode in self._guard.async_objections(action, data, policies)
        ]

    async def async_unload(self) -> None:
        """Stop, and take down every repair and notification."""
        await self._async_stop()
        self._issues.async_prune("")

    async def _async_stop(self, _event: Event | None = None) -> None:
        """Stop before devices do, since their going would look like violations."""
        if self._stopped:
            return
        self._stopped = True
        if self.watcher:
            self.watcher.async_stop()
            if self._started:
                self.announcer.keeper.async_keep_timers(self.watcher.timers())
        self._responder.async_stop()
        self._observer.async_stop()
        self.announcer.async_stop()
        self.inspector.chore.async_stop()
        self.conflicts.async_stop()
        for shelf in self._shelves:
            await shelf.async_close()
        await self.conflicts.async_close()

    async def _async_watch(self, wanted: Rulebook, cause: str) -> None:
        assert self.watcher
        running = self.rulebook if self._started else None
        keeper = self.announcer.keeper
        legacy = partial(keeper.legacy, patient_until=self._patient_until)
        with suppress(Stopped):
            rulebook = await self.reconfigurer.async_reconfigure(
                self.watcher, wanted, running, legacy, cause
            )
            self._started = True
            keeper.async_keep_timers({})
            self._observer.async_follow(rulebook.thresholds)
            self._responder.async_follow(rulebook)
            self._async_adopt(rulebook)
            self.announcer.async_resume(give_up=not rulebook.mistakes)
            self._issues.async_set("backend_failed", None)
            self.inspector.chore.async_request(0)
            self.conflicts.chore.async_request(0)

    def _listeners(self) -> Listeners:
        return Listeners(
            episode=self._async_heard,
            blindness=self.announcer.async_refresh,
            inventory=self._async_inventory_changed,
            renaming=self._async_renamed,
            failure=self._async_policy_failed,
            switch=self._async_switched,
            change=self._observer.commands.async_changed,
            awaited=self._observer.commands.awaited,
        )

    @callback
    def _async_adopt(self, rulebook: Rulebook) -> None:
        self.rulebook = rulebook
        self.policies = {policy.id: policy for policy in rulebook.policies}
        self.announcer.async_follow(self.policies)
        async_dispatcher_send(self._hass, signals.RULEBOOK)

    @callback
    def _async_heard(self, episode: Episode) -> None:
        violation = self.announcer.async_announce(episode)
        if episode.is_news:
            self._responder.async_respond(violation)

    @callback
    def _async_sighted(self, finding: Finding) -> None:
        self._responder.async_sighted(finding)
        self.conflicts.async_sighted(finding)

    @callback
    def _async_policy_failed(self, policy: Policy, error: Exception) -> None:
        self.reconfigurer.note(
            "failure", removed=[policy.id], error=type(error).__name__
        )
        self._async_adopt(without(self.rulebook, [(policy, as_mistake(policy, error))]))
        self.inspector.chore.async_request(0)

    @callback
    def _async_switched(self, switch: Switch) -> None:
        error = switch.error and type(switch.error).__name__
        self.reconfigurer.note("checker", old=switch.old, new=switch.new, error=error)
        backend = self.rulebook.tuning.backend
        if switch.error and BACKENDS[backend].insisted:
            said = {"backend": backend, "error": markdown.text(repr(switch.error))}
            self._issues.async_set("backend_failed", Issue("backend_failed", said))

    @callback
    def _async_inventory_changed(self) -> None:
        if self.is_running:
            self.inspector.chore.async_request_at_leisure(INVENTORY_DELAY)
            self.conflicts.chore.async_request_at_leisure(INVENTORY_DELAY)

    @callback
    def _async_ignored(self, _issue_id: str) -> None:
        async_dispatcher_send(self._hass, signals.CONFLICTS)

    async def _async_options_changed(self, _hass: HomeAssistant, _: HouseEntry) -> None:
        await self.async_load(None, "options")

    @callback
    def _async_renamed(self, new_ids: Mapping[str, str]) -> None:
        self.announcer.async_rename(new_ids)
        # A device condition follows its entity, once it has been looked up again.
        if any(map(self.rulebook.names, new_ids)):
            load = self.async_load(None, "renaming")
            self._entry.async_create_task(self._hass, load, "load", eager_start=False)

    async def _async_moved(self, _event: Event) -> None:
        """Take up a new time zone, position or unit system."""
        degrees = self._hass.config.units.temperature_unit
        if self.watcher and self.watcher.site.temperature_unit != degrees:
            await self.async_load(None, "location")  # Starters' defaults depend on it.
        async with self._lock:
            if self.watcher and self.watcher.has_moved():
                await self._async_watch(self.rulebook, "location")

    async def _async_inventory(self) -> Inventory:
        if self.watcher:
            return self.watcher.inventory()
        parts = async_read_entities(self._hass)
        entities = {key: e async for part in parts for key, e in part.items()}
        return read_inventory(self._hass, entities)

    def _subject(self) -> tuple[Rulebook, Inventory]:
        assert self.watcher, "Chores run only once the policies are being watched"
        return self.rulebook, self.watcher.inventory()

    @callback
    def _async_suppose(
        self, meanwhile: Mapping[str, State], states: Mapping[str, State]
    ) -> list[Episode]:
        return self.watcher.async_suppose(meanwhile, states) if self.watcher else []

    def _variables(self, episode: Episode) -> Mapping[str, Any]:
        """Return an episode's bound variables, as they are now."""
        assert self.watcher
        elements = episode.binding.values()
        records = {e: self.watcher.record(e) or NO_RECORD for e in elements}
        return variables_of(episode.binding, records)

    def _contexts(self) -> set[str]:
        return self.watcher.contexts() if self.watcher else set()

    def _has_news(self) -> bool:
        return not self._stopped and self.watcher is not None and self.watcher.has_news

    def _element(self, element_id: str) -> Element | None:
        return self.watcher.element(element_id) if self.watcher else None


def running_house(hass: HomeAssistant) -> House | None:
    """Return the house, if its policies are being watched."""
    entries: list[HouseEntry] = hass.config_entries.async_loaded_entries(DOMAIN)
    houses = (entry.runtime_data for entry in entries)
    return next((house for house in houses if house.is_running), None)
