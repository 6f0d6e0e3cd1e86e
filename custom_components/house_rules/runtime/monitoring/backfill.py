"""Fills the past of a new policy from the recorder, in the background."""

import logging
import time
from collections.abc import Collection
from dataclasses import replace

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant, callback
from homeassistant.exceptions import HomeAssistantError

from ...bridge.timers import Timer
from ...compiler.policies.policy_config import PolicyConfig
from ...logic.policy import Policy
from .recorder_replay import async_play_recorder, is_recording
from .watcher import Watcher, meaning_of

_LOGGER = logging.getLogger(__name__)


class Backfill:
    """The background replay that gives a new or edited policy its recorded past."""

    def __init__(
        self, hass: HomeAssistant, entry: ConfigEntry, watcher: Watcher
    ) -> None:
        #: By policy id, the `meaning_of` each policy whose past is known.
        self.known: dict[str, str] = {}
        self._hass, self._entry, self._watcher = hass, entry, watcher
        self._policy_config = PolicyConfig()
        self._wanted: set[str] = set()
        self._timer = Timer(hass, self._async_begin)

    @callback
    def async_follow(self, policy_config: PolicyConfig, not_before: float) -> None:
        """Fill the past of new and edited policies, once devices have connected."""
        before, self._policy_config = self.known, policy_config
        self.known = {each.id: meaning_of(each) for each in policy_config.policies}
        self._wanted |= {
            policy.id
            for policy in policy_config.policies
            if before.get(policy.id) != self.known[policy.id] and policy.lookback
        }
        if self._wanted and is_recording(self._hass):
            self._timer.async_set(max(not_before, now := time.time()), now)

    @callback
    def async_stop(self) -> None:
        """Start no more replays. Unloading the entry cancels one that is running."""
        self._timer.async_cancel()

    @callback
    def _async_begin(self, _now: float) -> None:
        wanted, self._wanted = self._wanted, set()
        if policies := [p for p in self._policy_config.policies if p.id in wanted]:
            work = self._async_fill(policies)
            self._entry.async_create_background_task(self._hass, work, "backfill")

    async def _async_fill(self, policies: Collection[Policy]) -> None:
        policy_config = replace(self._policy_config, policies=tuple(policies))
        try:
            await async_fill_past(self._hass, self._watcher, policy_config)
        except HomeAssistantError as error:
            _LOGGER.warning("New policies begin with no past: %s", error)


async def async_fill_past(
    hass: HomeAssistant, watcher: Watcher, policy_config: PolicyConfig
) -> None:
    """Give some watched policies their past, if the recorder has all that they read."""
    now = time.time()
    replayer = await async_play_recorder(
        hass, watcher.configuration(), policy_config, (now, now)
    )
    incomplete = await hass.async_add_executor_job(replayer.unrecorded)
    for policy in policy_config.policies:
        if policy.id in replayer.watch_states and policy.id not in incomplete:
            recorded = replayer.watch_states[policy.id]
            watcher.async_recall(policy, recorded, replayer.stamps)
