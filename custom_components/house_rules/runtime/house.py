"""Wires everything together for the one config entry."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.const import EVENT_CORE_CONFIG_UPDATE, EVENT_HOMEASSISTANT_STOP
from homeassistant.core import CoreState, Event, HomeAssistant, callback
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.helpers.start import async_at_started

from ..const import STARTUP_PATIENCE
from ..home.feed import Element
from ..home.inventory import Inventory
from ..home.policies import Rulebook, parse_policies
from ..home.registries import async_read_entities, read_inventory
from ..logic.policy import Policy
from . import alerts, signals
from .announcer import Announcer
from .conflicts import Conflicts
from .inspector import Inspector
from .issues import Issues
from .memory import Memory
from .violations import Violations
from .watcher import Watcher
from .wording import Wording

type HouseEntry = ConfigEntry[House]

#: Seconds for which a change to the inventory waits for others.
INVENTORY_DELAY = 5.0


class House:
    """The rulebook, and the parts that watch it, analyse it and tell of it."""

    def __init__(self, hass: HomeAssistant, entry: HouseEntry, memory: Memory) -> None:
        self._hass = hass
        self._entry = entry
        self._memory = memory
        self._issues = Issues(hass, memory)
        self._lock = asyncio.Lock()
        self._blocks: Sequence[Any] = ()
        self._stopped = False
        self._patient_until = -inf
        self.rulebook = Rulebook()
        self.policies: dict[str, Policy] = {}
        self.watcher: Watcher | None = None
        self.violations = Violations(hass, Wording(hass, self._element))
        self._announcer = Announcer(hass, entry, self.violations, self._issues)
        self.inspector = Inspector(
            hass, entry, self._issues, self._subject, self._announcer.async_refresh
        )
        self.conflicts = Conflicts(hass, entry, self._issues, memory, self._subject)

    @property
    def is_running(self) -> bool:
        """Whether the policies are being watched."""
        return self.watcher is not None and not self._stopped

    async def async_load(self, blocks: Sequence[Any]) -> None:
        """Read the policies, and watch them in place of the old ones."""
        self._blocks = blocks
        await self._async_parse()

    async def _async_parse(self) -> None:
        async with self._lock:
            rulebook = await self._hass.async_add_executor_job(
                parse_policies, self._blocks, await self._async_inventory()
            )
            if self.is_running:
                await self._async_watch(rulebook)
            elif not self._stopped:
                self._async_adopt(rulebook)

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
                await self._async_watch(self.rulebook)
            if self.is_running:
                self.conflicts.async_start()

        on_unload(async_at_started(hass, async_start))
        on_unload(self._issues.async_follow_ignores(self._async_ignored))
        on_unload(self._entry.add_update_listener(self._async_options_changed))
        listen = hass.bus.async_listen
        on_unload(listen(er.EVENT_ENTITY_REGISTRY_UPDATED, self._async_renamed))
        on_unload(listen(EVENT_CORE_CONFIG_UPDATE, self._async_moved))
        on_unload(listen(EVENT_HOMEASSISTANT_STOP, self._async_stop))

    async def async_unload(self) -> None:
        """Stop, and take down every repair and notification."""
        self._async_stop()
        self._issues.async_prune("")
        await self._memory.async_save()

    @callback
    def _async_stop(self, _event: Event | None = None) -> None:
        """Stop before devices do, since their going would look like violations."""
        if self.watcher and not self._stopped:
            self.watcher.async_stop()
        self._stopped = True
        self._announcer.async_stop()
        self.inspector.chore.async_stop()
        self.conflicts.chore.async_stop()

    async def _async_watch(self, rulebook: Rulebook) -> None:
        watcher = self.watcher
        if not (watcher and watcher.suits(rulebook.tuning, rulebook.policies)):
            watcher = Watcher(
                self._hass,
                rulebook.tuning,
                on_episode=self._announcer.async_announce,
                on_blindness=self._announcer.async_refresh,
                on_inventory=self._async_inventory_changed,
            )
            await watcher.async_read_home(rulebook.policies)
        mistakes = await watcher.async_prepare(rulebook.policies)
        if self._stopped:
            watcher.async_stop()
            return
        if self.watcher and self.watcher is not watcher:
            self.watcher.async_follow(())
            self.watcher.async_stop()
        self.watcher = watcher
        rejected = {mistake.policy for mistake in mistakes}
        self._async_adopt(
            replace(
                rulebook,
                policies=tuple(p for p in rulebook.policies if p.id not in rejected),
                mistakes=(*rulebook.mistakes, *mistakes),
            )
        )
        watcher.async_follow(self.rulebook.policies, self._patient_until)
        self.inspector.chore.async_request(0)
        self.conflicts.chore.async_request(0)

    @callback
    def _async_adopt(self, rulebook: Rulebook) -> None:
        self.rulebook = rulebook
        self.policies = {policy.id: policy for policy in rulebook.policies}
        self._announcer.async_follow(self.policies)
        async_dispatcher_send(self._hass, signals.VIOLATIONS)
        async_dispatcher_send(self._hass, signals.RULEBOOK)

    @callback
    def _async_inventory_changed(self) -> None:
        if self.is_running:
            self.inspector.chore.async_request_at_leisure(INVENTORY_DELAY)
            self.conflicts.chore.async_request_at_leisure(INVENTORY_DELAY)

    @callback
    def _async_ignored(self, _issue_id: str) -> None:
        async_dispatcher_send(self._hass, signals.CONFLICTS)

    async def _async_options_changed(self, _hass: HomeAssistant, _: HouseEntry) -> None:
        self._announcer.async_follow(self.policies)
        if self.is_running:
            self.conflicts.chore.async_request(0)

    @callback
    def _async_renamed(self, event: Event[Any]) -> None:
        """Look device conditions up again: they follow an entity to its new id."""
        if (old := event.data.get("old_entity_id")) and self.rulebook.names(old):
            # Not eagerly: the watcher has yet to hear of the new id.
            parse = self._async_parse()
            self._entry.async_create_task(self._hass, parse, "parse", eager_start=False)

    async def _async_moved(self, _event: Event) -> None:
        """Take up a new time zone, position or unit system."""
        async with self._lock:
            rulebook, watcher = self.rulebook, self.watcher
            if watcher and not watcher.suits(rulebook.tuning, rulebook.policies):
                await self._async_watch(rulebook)

    async def _async_inventory(self) -> Inventory:
        if self.watcher:
            return self.watcher.inventory()
        parts = async_read_entities(self._hass)
        entities = {key: e async for part in parts for key, e in part.items()}
        return read_inventory(self._hass, entities)

    def _subject(self) -> tuple[Rulebook, Inventory]:
        assert self.watcher, "Chores run only once the policies are being watched"
        return self.rulebook, self.watcher.inventory()

    def _element(self, element_id: str) -> Element | None:
        return self.watcher.element(element_id) if self.watcher else None
