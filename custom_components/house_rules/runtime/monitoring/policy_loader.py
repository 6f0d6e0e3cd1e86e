"""Parses the policies, and reconfigures the watcher when they or the home change."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Literal

from homeassistant.config_entries import ConfigEntry
from homeassistant.const import EVENT_CORE_CONFIG_UPDATE
from homeassistant.core import Event, HomeAssistant, callback

from ...compiler.policies.policy_config import PolicyConfig, parse_policies
from ...compiler.policies.starters import blocks_for
from ...const import CONF_STARTERS
from ...loaders.live.registries import async_read_inventory
from ...loaders.secrets.known_secrets import known_secrets
from ...logic.policy import Policy
from ...monitor.watch_state import WatchState
from ..caller import Caller
from .past_store import WatcherSnapshot
from .policy_switches import PolicySwitches
from .reconfigurer import Reconfigurer, as_mistake, without
from .watcher import Watcher, WatcherStopped

type Cause = Literal[
    "start", "reload", "options", "renaming", "location", "switch", "edit"
]


@dataclass(frozen=True, kw_only=True, slots=True)
class LoaderHooks:
    """The callbacks through which the policy loader reaches the other parts."""

    #: Is given each policy before it is watched, and may raise a `ConfigError`.
    prepare: Callable[[Policy], Awaitable[None]]
    #: Given a policy's id, what it had before a restart.
    stored_state: Callable[[str], WatchState]
    #: The watcher is now watching the new policies.
    watched: Callable[[Cause], None]
    #: The policies have changed otherwise: before the start, or because one has failed.
    changed: Callable[[], None]


class PolicyLoader:
    """The owner of the policies in force, which applies one change to them at a time.

    Until Home Assistant has started, policies are parsed but not watched.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        watcher: Watcher,
        switches: PolicySwitches,
        hooks: LoaderHooks,
    ) -> None:
        self.policy_config = PolicyConfig()
        self.reconfigurer = Reconfigurer(hooks.prepare, switches)
        self._switches = switches
        self.has_started = self.has_stopped = False
        #: The blocks of the stored policies, which are read after those of the YAML.
        self.stored: Sequence[Any] = ()
        self._hass, self._entry = hass, entry
        self._watcher, self._hooks = watcher, hooks
        self._lock = asyncio.Lock()
        self._blocks: Sequence[Any] = ()
        self._patient_until = -inf

    @property
    def is_running(self) -> bool:
        """Whether the policies are being watched."""
        return self.has_started and not self.has_stopped

    @property
    def in_force(self) -> PolicyConfig:
        """The configuration, without the policies that are switched off."""
        return self._switches.in_force(self.policy_config)

    async def async_load(
        self, blocks: Sequence[Any] | None, cause: Cause = "reload"
    ) -> None:
        """Read the policies, and watch them in place of the old ones.

        With None for the blocks, the latest are read again.
        """
        hass = self._hass
        async with self._lock:
            blocks = self._blocks if blocks is None else blocks
            starters = blocks_for(self._entry.options.get(CONF_STARTERS, ()))
            inventory = (
                self._watcher.inventory()
                if self.has_started
                else await async_read_inventory(hass)
            )
            written = [*blocks, *self.stored]
            await known_secrets(hass).async_learn_policies(written, inventory)
            policy_config = await hass.async_add_executor_job(
                parse_policies,
                [*written, *starters],
                inventory,
                hass.config.units.temperature_unit,
            )
            if self.is_running:
                await self._async_watch(policy_config, cause)
            elif not self.has_stopped:
                self.policy_config = policy_config
                self._hooks.changed()
            self._blocks = blocks

    async def async_switch(self, policy_id: str, *, on: bool, by: Caller) -> None:
        """Switch a policy on or off."""
        async with self._lock:
            if on == (policy_id not in self._switches.off) or self.has_stopped:
                return
            self._switches.async_set(policy_id, on=on, by=by)
            if not self.is_running:
                self._hooks.changed()
                return
            if not on:
                self._watcher.async_switch_off(policy_id)
            await self._async_watch(self.policy_config, "switch")

    @callback
    def async_listen(self) -> None:
        """Follow the options and Home Assistant's own settings, until the unload."""
        entry, listen = self._entry, self._hass.bus.async_listen
        entry.async_on_unload(entry.add_update_listener(self._async_options_changed))
        entry.async_on_unload(listen(EVENT_CORE_CONFIG_UPDATE, self._async_moved))

    async def async_start(self, patient_until: float, past: WatcherSnapshot) -> None:
        """Start watching. Until `patient_until`, devices may still be connecting."""
        self._patient_until = patient_until
        async with self._lock:
            if not self.has_stopped:
                await self._watcher.async_start(patient_until, past)
                await self._async_watch(self.policy_config, "start")

    @callback
    def async_stop(self) -> None:
        """Watch no more, and give up a change that is under way."""
        self.has_stopped = True
        self._watcher.async_stop()

    @callback
    def async_drop(self, policy: Policy, error: Exception) -> None:
        """Replace a policy that the watcher has stopped with a mistake saying why."""
        self.reconfigurer.note(
            "failure", removed=[policy.id], error=type(error).__name__
        )
        self.policy_config = without(
            self.policy_config, [(policy, as_mistake(policy, error))]
        )
        self._hooks.changed()

    @callback
    def async_renamed(self, new_ids: Mapping[str, str]) -> None:
        """Parse the policies again, so that device conditions follow a rename."""
        if any(map(self.policy_config.names, new_ids)):
            load = self.async_load(None, "renaming")
            self._entry.async_create_task(self._hass, load, "load", eager_start=False)

    async def _async_watch(self, wanted: PolicyConfig, cause: Cause) -> None:
        running = self.policy_config if self.has_started else None

        def stored_state(policy_id: str) -> WatchState:
            stored = self._hooks.stored_state(policy_id)
            return replace(stored, patient_until=self._patient_until)

        with suppress(WatcherStopped):
            self.policy_config = await self.reconfigurer.async_reconfigure(
                self._watcher, wanted, running, stored_state, cause
            )
            self.has_started = True
            self._hooks.watched(cause)

    async def _async_options_changed(
        self, _hass: HomeAssistant, _: ConfigEntry
    ) -> None:
        await self.async_load(None, "options")

    async def _async_moved(self, _event: Event) -> None:
        """Apply a new time zone, position or unit system."""
        degrees = self._hass.config.units.temperature_unit
        if self._watcher.site.temperature_unit != degrees:
            await self.async_load(None, "location")  # Starters' defaults depend on it.
        async with self._lock:
            if self.is_running and self._watcher.has_moved():
                await self._async_watch(self.policy_config, "location")
