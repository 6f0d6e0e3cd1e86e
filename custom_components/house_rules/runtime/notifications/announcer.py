"""Tells the user of violations, through every channel that is switched on."""

import asyncio
import time
from collections.abc import Collection, Iterable, Mapping
from functools import partial

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.dispatcher import async_dispatcher_send

from ...bridge.timers import MonotonicTimer
from ...bridge.token_bucket import TokenBucket
from ...const import CONF_NOTIFY, CONF_PERSISTENT_NOTIFICATIONS, CONF_REPAIRS
from ...loaders.secrets.known_secrets import known_secrets
from ...logic.policy import Policy
from ...monitor.episodes import Episode
from .. import signals
from ..caller import Caller
from ..maintenance.schedule import MaintenanceSchedule
from ..monitoring.policy_status import worth_a_notice
from ..monitoring.watcher import Watcher
from ..repairs.issue_manager import IssueManager
from ..storage.throttled_store import Stores
from ..violations.answers import Answer
from ..violations.episode_log import EpisodeLog
from ..violations.episode_store import EpisodeStore
from ..violations.open_violations import OpenViolations, Violation
from ..violations.silences import Silences
from .alerts import Alerts
from .blind_notices import ISSUE_ID, BlindNotices, NoticeChannels
from .messenger import Messenger
from .notify_sender import NotifySender
from .phone_buttons import read_press
from .recipients import Recipients
from .settings_store import SettingsStore


class Announcer:
    """The hub that passes each episode to events, repairs, notifications and sensors.

    Events are fired at once. The rest is updated once for a burst of episodes.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        stores: Stores,
        violations: OpenViolations,
        issues: IssueManager,
        watcher: Watcher,
        maintenance: MaintenanceSchedule,
    ) -> None:
        self._watcher, self._maintenance = watcher, maintenance
        self._hass = hass
        self._entry = entry
        self._violations = violations
        self.sender = NotifySender(hass, entry, stores, issues)
        self.silences = Silences(hass, violations, maintenance, self._async_silenced)
        self.log = EpisodeLog(stores)  # It must be loaded before the episode store.
        self.episode_store = EpisodeStore(stores, self.log, violations, self.silences)
        self._alerts = Alerts(hass, issues, self.episode_store.async_answered)
        self.settings = SettingsStore(hass, stores, issues, self._async_settings_saved)
        self.recipients = Recipients(hass, watcher.element)
        self.messenger = Messenger(
            hass,
            stores,
            violations,
            self.recipients,
            self.sender,
            self.episode_store.async_changed,
        )
        self._send_notice = partial(self.sender.async_send, about=ISSUE_ID)
        channels = NoticeChannels(
            name=violations.wording.name_with_room,
            has_repairs=partial(self._is_on, CONF_REPAIRS),
            targets=self._targets,
            held_until=self.messenger.held_until,
            send=self._send_notice,
        )
        self.notices = BlindNotices(hass, stores, issues, channels)
        self._policies: dict[str, Policy] = {}
        #: The policies that have changed, or None if no refresh is pending.
        self._stale: set[str] | None = None
        #: The policies whose readings have changed, which need not be shown at once.
        self._drifted: set[str] = set()
        self._for_readings = TokenBucket(burst=10, seconds=5)
        self._timer = MonotonicTimer(hass, self._async_show_readings)
        self._stopped = False

    @callback
    def async_resume(self, *, give_up: bool) -> None:
        """Resume the silences. With `give_up`, end the episodes of removed policies."""
        self.silences.async_expire(now := time.time())
        for violation in list(self._violations.dormant.values()):
            if give_up and violation.episode.policy.id not in self._policies:
                self.async_announce(violation.episode.ended(now, "removed"))
        if give_up:
            self.messenger.async_forget()

    @callback
    def async_follow(self, policies: dict[str, Policy]) -> None:
        """Announce these policies from now on, under the present options."""
        notified = {k: p for k, p in policies.items() if self._is_on(CONF_NOTIFY, p)}
        self.messenger.async_follow(notified, self.settings.current)
        self.async_refresh(*self._policies | policies)
        self._policies = policies

    @callback
    def async_announce(self, episode: Episode) -> Violation:
        """Announce an episode's start or end. A carried one is only noted."""
        violation = self._violations.async_record(episode)
        if episode.end is None:
            self.silences.async_apply(violation)
            if episode.is_start_or_end:
                self._alerts.async_started(episode.policy)
        else:
            self.log.async_add(violation)
        self.messenger.async_record(violation)
        self.episode_store.async_changed(violation)
        self.async_refresh(episode.policy.id)
        if episode.is_start_or_end:
            self._violations.async_fire(violation)
        return violation

    @callback
    def async_pressed(self, data: Mapping[str, object], by: Caller) -> None:
        """Acknowledge or snooze the episodes for which a phone's button was sent."""
        if press := read_press(data, self._violations.everything()):
            now, seconds = time.time(), self.settings.current.snooze_for
            until = now + seconds if press.kind == "snooze" else None
            answer = Answer(press.kind, until, now, *by)
            self.silences.async_answer(press.violations, answer)

    @callback
    def async_rename(self, new_ids: Mapping[str, str]) -> None:
        """Keep entities' silences and history under their new ids."""
        self.silences.async_rename(new_ids)
        self.log.async_rename(new_ids)
        self.episode_store.async_answered()
        self.async_refresh(*(scope.policy for _, scope in self.silences.until))

    @callback
    def async_refresh(self, *policy_ids: str) -> None:
        """Update these policies' repairs, notifications and sensors soon."""
        if self._stale is None:
            self._stale = set()
            self._entry.async_create_task(
                self._hass, self._async_show(), "announce", eager_start=False
            )
        self._stale.update(policy_ids)

    @callback
    def async_refresh_readings(self, *policy_ids: str) -> None:
        """Do as `async_refresh`, at a limited rate, since a sensor may report often."""
        if self._stale is not None:
            self._stale.update(policy_ids)
        elif not self._drifted.issuperset(policy_ids):
            self._drifted.update(policy_ids)
            now = self._hass.loop.time()
            if self._for_readings.next <= now:
                self._async_show_readings(now)
            else:
                self._timer.async_set(self._for_readings.next, now)

    @callback
    def async_tell_of_stop(self, policy: Policy, cause: str) -> None:
        """Tell a policy's targets that it is no longer being watched."""
        cause = known_secrets(self._hass).error(cause)
        message = f"This policy is no longer being watched. {cause}"
        critical = policy.severity == "critical"
        everyone = self.recipients.first_in_line(policy)
        for target in everyone if self._is_on(CONF_NOTIFY, policy) else ():
            self._send_notice(target, policy.name, message, critical)

    @callback
    def _async_show_readings(self, now: float) -> None:
        self._for_readings.spend(now)
        self.async_refresh(*self._drifted)
        self._drifted.clear()

    @callback
    def async_stop(self) -> None:
        """Say nothing more, and dismiss the notifications."""
        self._stopped = True
        self._timer.async_cancel()
        self.notices.async_stop()
        self.silences.async_stop()
        self.messenger.async_stop()
        self._alerts.async_stop()
        self.sender.async_stop()

    async def _async_show(self) -> None:
        while self._watcher.has_news:  # noqa: ASYNC110  # Each turn passes some on.
            await asyncio.sleep(0)
        stale, self._stale = self._stale or (), None
        if self._stopped:
            return
        self.messenger.async_flush(sorted(stale))
        for policy_id in sorted(stale):
            policy = self._policies.get(policy_id)
            heeded = [v for v in self._violations.of(policy_id) if not v.is_silenced]
            for channel, show in (
                (CONF_REPAIRS, self._alerts.async_repair),
                (CONF_PERSISTENT_NOTIFICATIONS, self._alerts.async_notification),
            ):
                is_on = policy and self._is_on(channel, policy)
                show(policy_id, policy, heeded if is_on else ())
            if self._watcher.checker(policy_id) or not policy:
                unread = worth_a_notice(self._watcher, policy_id)
                unread = self._maintenance.unexplained(policy_id, unread)
                self.notices.async_update(policy_id, policy, unread)
            async_dispatcher_send(self._hass, signals.policy(policy_id))
        async_dispatcher_send(self._hass, signals.VIOLATIONS)

    @callback
    def _async_silenced(self, policy_id: str, woken: Collection[Violation]) -> None:
        for violation in woken:
            violation.dismissed = False
        self.async_refresh(policy_id)
        self.episode_store.async_answered()

    @callback
    def _async_settings_saved(self) -> None:
        self.async_follow(self._policies)

    def _is_on(self, channel: str, policy: Policy) -> bool:
        return policy.severity != "info" and self._entry.options.get(channel, True)

    def _targets(self, policy: Policy, element_ids: Iterable[str]) -> Collection[str]:
        is_on = self._is_on(CONF_NOTIFY, policy)
        return self.recipients.of(policy, element_ids) if is_on else ()
