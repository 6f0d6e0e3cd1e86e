"""Decides when each message about a violation goes out, and hands it to the sender."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from math import inf

from homeassistant.core import HomeAssistant, callback

from ...bridge.timers import LONGEST_SLEEP, Timer
from ...compiler.policies.notification_settings import NotificationSettings
from ...logic.policy import Policy
from ..storage.throttled_store import Stores
from ..violations.open_violations import OpenViolations, Violation
from .backlog import BacklogStore
from .follow_ups import FollowUps
from .message_text import standing
from .notifier import Notifier, NotifierServices
from .notify_sender import NotifySender
from .outbox import Message
from .phone_buttons import token_for
from .recipients import Recipients

_REMINDER = "Still broken:"
_ESCALATION = "Nobody has acknowledged this:"


class Messenger:
    """The policies' notifiers, with their reminders, escalation and quiet hours.

    What is due follows from stored times, so a restart only has to set the timer.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        stores: Stores,
        violations: OpenViolations,
        recipients: Recipients,
        sender: NotifySender,
        changed: Callable[[Violation], None],
    ) -> None:
        """`changed` is given each violation whose record of messages has changed."""
        #: Nothing is followed up before this time, while devices are still connecting.
        self.not_before = -inf
        self._violations, self._recipients = violations, recipients
        self._sender, self._changed = sender, changed
        self._unsaved: set[Violation] = set()
        self._backlogs = BacklogStore(stores)
        self._notifiers: dict[str, Notifier] = {}
        self._timer = Timer(hass, self._async_review)
        self._services = NotifierServices(
            hass=hass,
            recipients=recipients,
            backlogs=self._backlogs,
            warn=self._warn,
            reassure=self._reassure,
            is_held=lambda policy: self.held_until(policy, time.time()) is not None,
            has_dormant=self._has_dormant,
            changed=self._unsaved.add,
            due=lambda policy_id: self.async_flush([policy_id]),
        )

    def held_until(self, policy: Policy, moment: float) -> float | None:
        """Return the end of the quiet hours, if they hold a policy's messages."""
        quiet = self._recipients.settings.quiet_hours
        is_critical = policy.severity == "critical"
        return quiet.end_after(moment) if quiet and not is_critical else None

    @callback
    def async_follow(
        self, policies: Mapping[str, Policy], settings: NotificationSettings
    ) -> None:
        """Send the messages of these policies from now on, under these settings."""
        before, self._recipients.settings = self._recipients.settings, settings
        for policy_id in self._notifiers.keys() - policies.keys():
            self._notifiers.pop(policy_id).async_stop()
        for key, policy in policies.items():
            if key not in self._notifiers:
                already_open = self._violations.of(key)
                self._notifiers[key] = Notifier(self._services, policy, already_open)
            self._notifiers[key].policy = policy
            if settings != before:
                self._notifiers[key].async_recipients_changed()
        everyone = map(self._recipients.everyone, policies.values())
        self._sender.async_follow(set[str]().union(*everyone), settings.quiet_hours)

    @callback
    def async_forget(self) -> None:
        """Drop the backlogs of the policies that are gone, or send no messages."""
        for policy_id in self._backlogs.policies.keys() - self._notifiers.keys():
            del self._backlogs.policies[policy_id]

    @callback
    def async_record(self, violation: Violation) -> None:
        """Note that an episode has started, been carried over or ended."""
        if notifier := self._notifiers.get(violation.episode.policy.id):
            notifier.async_record(violation)

    @callback
    def async_flush(self, policy_ids: Iterable[str]) -> None:
        """Send the news of some policies, now or as soon as it may be sent."""
        now, settings = time.time(), self._recipients.settings
        with self._sending():
            for notifier in filter(None, map(self._notifiers.get, policy_ids)):
                self._flush(notifier, now)
        # Nothing is followed up within a minute, so that is soon enough to look.
        if settings.has_follow_ups:
            self._wake(now + LONGEST_SLEEP, now)

    @callback
    def async_stop(self) -> None:
        """Send nothing more."""
        self._timer.async_cancel()
        for notifier in self._notifiers.values():
            notifier.async_stop()

    @callback
    def _async_review(self, now: float) -> None:
        """Send what quiet hours have held, and the follow-ups that are due."""
        with self._sending():
            for notifier in self._notifiers.values():
                if notifier.is_holding:
                    self._flush(notifier, now)
            self._follow_up(now)

    @contextmanager
    def _sending(self) -> Iterator[None]:
        """Send the body's messages together, and have each record saved only once."""
        with self._sender.together():
            yield
        while self._unsaved:
            self._changed(self._unsaved.pop())

    def _flush(self, notifier: Notifier, now: float) -> None:
        until = self.held_until(notifier.policy, now)
        notifier.async_flush(is_held=until is not None)
        if until and notifier.is_holding:
            self._wake(until, now)

    def _follow_up(self, now: float) -> None:
        ready = []
        for policy_id in self._violations.counts.keys() & self._notifiers.keys():
            policy = self._notifiers[policy_id].policy
            start = max(self.held_until(policy, now) or now, self.not_before)
            if start > now:
                self._wake(start, now)
            else:
                waiting = self._violations.of(policy_id)
                ready.append(FollowUps.of(self._recipients, policy, waiting))
        ready.sort(key=lambda each: each.policy.id)
        # One reminder takes the others along, so that many policies make one message.
        reminding = {e.policy.severity for e in ready if e.next_reminder() <= now}
        for each in ready:
            self._send_follow_ups(each, now, remind=each.policy.severity in reminding)
            self._wake(min(each.next_reminder(), each.next_escalation()), now)

    def _send_follow_ups(self, due: FollowUps, now: float, *, remind: bool) -> None:
        policy, reminders = due.policy, due.take_reminders(now) if remind else {}
        for target, violations in due.take_escalations(now).items():
            self._warn(
                policy, target, standing(_ESCALATION, violations, now), violations
            )
        is_critical = policy.severity == "critical"
        for target, violations in reminders.items():
            if self._sender.has_room(target, policy.id, critical=is_critical):
                text = standing(_REMINDER, violations, now)
                self._warn(policy, target, text, violations, replaces=True)

    def _wake(self, due: float, now: float) -> None:
        if due < inf:
            self._timer.async_set(min(due, now + LONGEST_SLEEP), now)

    def _has_dormant(self, policy_id: str) -> bool:
        dormant = self._violations.dormant.values()
        return any(each.episode.policy.id == policy_id for each in dormant)

    def _warn(
        self,
        policy: Policy,
        target: str,
        text: str,
        violations: Collection[Violation],
        *,
        replaces: bool = False,
    ) -> None:
        token = token_for(violations)
        for violation in violations:
            violation.told = True
            violation.messages.note(target, token)
            self._unsaved.add(violation)
        critical = policy.severity == "critical"
        message = Message(policy.name, text, critical, policy.id, time.time())
        message.token, message.replaces = token, replaces
        self._sender.async_add(target, message)

    def _reassure(self, policy: Policy, target: str, text: str) -> None:
        # A message that only says that all is well again wakes nobody.
        message = Message(policy.name, text, False, policy.id, time.time())
        message.at_any_hour = policy.severity == "critical"
        self._sender.async_add(target, message)
