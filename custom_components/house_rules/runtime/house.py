"""Wires everything together for the one config entry."""

import time
from collections.abc import Collection, Mapping
from math import inf
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.const import EVENT_HOMEASSISTANT_STOP
from homeassistant.core import CoreState, Event, HomeAssistant, callback
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.helpers.start import async_at_started

from ..analysis.findings import Finding
from ..const import DOMAIN, STARTUP_PATIENCE
from ..home.inventory import Inventory
from ..home.policies import Rulebook
from ..logic.policy import Policy
from ..monitor.checkers import Switch
from ..monitor.episodes import Episode
from . import alerts, signals
from .acting.guard import Guard
from .acting.responder import Responder
from .announcer import Announcer
from .conduct.observer import Observer
from .conflicts import Conflicts
from .driver import Listeners
from .inspector import Inspector
from .issues import Issues
from .loader import Cause, Hooks, Loader
from .memory import Memory
from .violations import Violations
from .watcher import Watcher
from .wording import Wording

type HouseEntry = ConfigEntry[House]

#: Seconds for which a change to the inventory waits for others.
INVENTORY_DELAY = 5.0


class House:
    """The parts that watch a rulebook, analyse it and tell of it."""

    def __init__(self, hass: HomeAssistant, entry: HouseEntry) -> None:
        self._hass = hass
        self.entry = entry
        #: The rulebook's policies, by their ids.
        self.policies: dict[str, Policy] = {}
        self._memory = memory = Memory(hass)
        self._issues = issues = Issues(hass, memory)
        self._observer = observer = Observer(hass, self._contexts, self._async_sighted)
        self.watcher = watcher = Watcher(hass, self._listeners())
        self._guard = guard = Guard(hass, watcher.async_suppose, observer.commands)
        self._responder = Responder(hass, issues, observer, guard, watcher.variables)
        wording = Wording(hass, watcher.element)
        self.violations = Violations(hass, wording, observer.async_blame)
        self.announcer = announcer = Announcer(
            hass, entry, self.violations, issues, lambda: watcher.has_news
        )
        self.inspector = Inspector(
            hass, entry, issues, self._subject, announcer.async_refresh
        )
        self.conflicts = Conflicts(hass, entry, issues, memory, self._subject)
        hooks = Hooks(
            prepare=self._responder.async_prepare,
            legacy=announcer.keeper.legacy,
            watched=self._async_watched,
            changed=self._async_adopt,
        )
        self.loader = Loader(hass, entry, watcher, hooks)
        storers = memory, announcer.keeper, announcer.log, self.conflicts.trials
        self._shelves = [each.shelf for each in storers]

    @property
    def rulebook(self) -> Rulebook:
        """The policies and settings that are in force, and the mistakes in the rest."""
        return self.loader.rulebook

    @property
    def is_running(self) -> bool:
        """Whether the policies are being watched."""
        return self.loader.is_running

    async def async_remember(self) -> None:
        """Take up what was stored."""
        await self._memory.async_load()
        await self.announcer.log.async_load()
        await self.announcer.keeper.async_load(self.announcer.log)

    async def async_erase(self) -> None:
        """Delete what was stored."""
        for shelf in self._shelves:
            await shelf.async_erase()

    @callback
    def async_start_when_ready(self) -> None:
        """Start once Home Assistant has, so as not to delay it or mistake its state."""
        hass, on_unload = self._hass, self.entry.async_on_unload
        booting = hass.state is not CoreState.running

        async def async_start(_hass: HomeAssistant) -> None:
            patient_until = time.time() + STARTUP_PATIENCE if booting else -inf
            self.inspector.patient_until = patient_until
            self._issues.async_prune(alerts.PREFIX)
            await self.loader.async_start(patient_until)
            if self.is_running:
                self.conflicts.async_start()

        self.loader.async_listen()
        on_unload(async_at_started(hass, async_start))
        on_unload(self._issues.async_follow_ignores(self._async_ignored))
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
        if self.loader.has_stopped:
            return
        self.loader.async_stop()
        if self.loader.has_started:
            self.announcer.keeper.async_keep_timers(self.watcher.timers())
        self._responder.async_stop()
        self._observer.async_stop()
        self.announcer.async_stop()
        self.inspector.chore.async_stop()
        self.conflicts.async_stop()
        for shelf in self._shelves:
            await shelf.async_close()
        await self.conflicts.async_close()

    def _listeners(self) -> Listeners:
        return Listeners(
            episode=self._async_heard,
            blindness=self._async_blinked,
            inventory=self._async_inventory_changed,
            renaming=self._async_renamed,
            failure=self._async_policy_failed,
            switch=self._async_switched,
            change=self._observer.async_changed,
            awaited=self._observer.commands.awaited,
        )

    @callback
    def _async_watched(self, cause: Cause) -> None:
        rulebook = self.rulebook
        self.announcer.keeper.async_keep_timers({})
        self._observer.async_follow(rulebook.thresholds)
        self._responder.async_follow(rulebook, afresh=cause in ("start", "reload"))
        self._async_adopt()
        self.announcer.async_resume(give_up=not rulebook.mistakes)
        self.inspector.async_backend_failed(None)
        self.inspector.chore.async_request(0)
        self.conflicts.chore.async_request(0)

    @callback
    def _async_adopt(self) -> None:
        self.policies = {policy.id: policy for policy in self.rulebook.policies}
        self.announcer.async_follow(self.policies)
        async_dispatcher_send(self._hass, signals.RULEBOOK)

    @callback
    def _async_heard(self, episode: Episode) -> None:
        violation = self.announcer.async_announce(episode)
        if episode.is_news:
            self._responder.async_respond(violation)

    @callback
    def _async_blinked(self, policy_id: str) -> None:
        self.announcer.async_refresh(policy_id)

    @callback
    def _async_sighted(self, finding: Finding) -> None:
        self._responder.async_sighted(finding)
        self.conflicts.async_sighted(finding)

    @callback
    def _async_policy_failed(self, policy: Policy, error: Exception) -> None:
        self.loader.async_drop(policy, error)
        self.inspector.chore.async_request(0)

    @callback
    def _async_switched(self, switch: Switch) -> None:
        error = switch.error and type(switch.error).__name__
        note = self.loader.reconfigurer.note
        note("checker", old=switch.old, new=switch.new, error=error)
        if switch.error:
            self.inspector.async_backend_failed(switch.error)

    @callback
    def _async_inventory_changed(self) -> None:
        if self.is_running:
            self.inspector.chore.async_request_at_leisure(INVENTORY_DELAY)
            self.conflicts.chore.async_request_at_leisure(INVENTORY_DELAY)

    @callback
    def _async_ignored(self, _issue_id: str) -> None:
        async_dispatcher_send(self._hass, signals.CONFLICTS)

    @callback
    def _async_renamed(self, new_ids: Mapping[str, str]) -> None:
        self.announcer.async_rename(new_ids)
        self.loader.async_renamed(new_ids)

    def _subject(self) -> tuple[Rulebook, Inventory]:
        return self.rulebook, self.watcher.inventory()

    def _contexts(self) -> set[str]:
        return self.watcher.contexts()


def running_house(hass: HomeAssistant) -> House | None:
    """Return the house, if its policies are being watched."""
    entries: list[HouseEntry] = hass.config_entries.async_loaded_entries(DOMAIN)
    houses = (entry.runtime_data for entry in entries)
    return next((house for house in houses if house.is_running), None)
