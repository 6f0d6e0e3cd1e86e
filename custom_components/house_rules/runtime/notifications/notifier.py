"""Tells a policy's recipients of its episodes, without flooding them."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import chain

from homeassistant.core import HomeAssistant, callback

from ...bridge.timers import MonotonicTimer
from ...bridge.token_bucket import TokenBucket
from ...logic.policy import Policy
from ..violations.open_violations import Violation
from .backlog import Backlog, BacklogStore, binding_key
from .message_text import line_ended, line_since, listing
from .recipients import Recipients

#: This many warnings can go out at once. After that, one can every few seconds.
BURST = 3
SECONDS_BETWEEN = {"warning": 300.0, "critical": 60.0}


@dataclass(frozen=True, kw_only=True, slots=True)
class NotifierServices:
    """What the notifiers of all policies share."""

    hass: HomeAssistant
    recipients: Recipients
    backlogs: BacklogStore
    #: Given a policy, a target, a text and the open violations that it tells of.
    warn: Callable[[Policy, str, str, Collection[Violation]], None]
    #: Given a policy, a target and the text of an all-clear.
    reassure: Callable[[Policy, str, str], None]
    #: Whether quiet hours hold a policy's messages now.
    is_held: Callable[[Policy], bool]
    #: Whether a policy has episodes from before a restart that are not yet open again.
    has_dormant: Callable[[str], bool]
    #: Is given a violation whose record of messages has to be saved.
    changed: Callable[[Violation], None]
    #: Is given a policy's id once its rate limit lets a message go.
    due: Callable[[str], None]


class Notifier:
    """The rate-limited writer of one policy's messages. Delayed ones are merged."""

    def __init__(
        self,
        services: NotifierServices,
        policy: Policy,
        already_open: Collection[Violation],
    ) -> None:
        self.policy = policy
        #: Whether quiet hours have held something that is still to be sent.
        self.is_holding = False
        self._services = services
        self._timer = MonotonicTimer(services.hass, lambda _: services.due(policy.id))
        self._bucket = TokenBucket(BURST, SECONDS_BETWEEN[policy.severity])
        self._backlogs = services.backlogs.policies.setdefault(policy.id, {})
        #: These two are ordered sets. What is untold is told once it is not silenced.
        self._open = dict.fromkeys(already_open)
        self._untold: dict[Violation, None] = {}
        #: Whether a target may have nothing open any more.
        self._has_ends = bool(self._backlogs)
        for violation in already_open:
            self._start_waiting(violation)

    @callback
    def async_record(self, violation: Violation) -> None:
        """Note that an episode has started, been carried over or ended."""
        if violation.told and not violation.messages.targets:  # By an older release.
            violation.messages.targets = [*self._recipients(violation)]
            self._start_waiting(violation)
        if violation.episode.end is not None:
            self._ended(violation)
        elif violation not in self._open:
            if not (self._open or violation.episode.carried):
                for backlog in self._backlogs.values():
                    backlog.forget_ends()
            self._open[violation] = None
            if not violation.told:
                self._untold[violation] = None

    @callback
    def async_recipients_changed(self) -> None:
        """Tell of what nobody has heard of yet, with the next message."""
        self._untold |= dict.fromkeys(each for each in self._open if not each.told)
        self._has_ends = bool(self._backlogs)

    @callback
    def async_flush(self, *, is_held: bool) -> None:
        """Send what has been noted, unless the rate limit or quiet hours hold it."""
        for violation in self._open:
            if violation.is_silenced:
                self._silenced(violation)
        untold = [each for each in self._untold if not each.is_silenced]
        has_news = bool(untold) or any(b.missed for b in self._backlogs.values())
        if is_held:
            self.is_holding = has_news or self._has_ends
            return
        self._bucket.seconds = SECONDS_BETWEEN[self.policy.severity]
        now = self._services.hass.loop.time()
        if has_news and now < self._bucket.next:
            self._timer.async_set(self._bucket.next, now)
        elif has_news and self._warn(untold):
            self._bucket.spend(now)
        if self._has_ends and not self._services.has_dormant(self.policy.id):
            self._reassure()
        self.is_holding = False

    @callback
    def async_stop(self) -> None:
        """Send nothing more."""
        self._timer.async_cancel()

    def _recipients(self, violation: Violation) -> Collection[str]:
        return self._services.recipients.of(self.policy, violation.episode.subjects)

    def _start_waiting(self, violation: Violation) -> None:
        if violation.messages.waiting_since is None:
            violation.messages.waiting_since = time.time()
            if self._services.recipients.settings.has_follow_ups:
                self._services.changed(violation)

    def _silenced(self, violation: Violation) -> None:
        """Have a violation told anew if it outlasts its silence, whatever ends that."""
        self._untold[violation] = None
        if violation.told or violation.messages.waiting_since is not None:
            violation.told = False
            violation.messages.stop_waiting()
            self._services.changed(violation)

    def _ended(self, violation: Violation) -> None:
        services, heard = self._services, violation.messages.targets
        ended_while_down = violation not in self._open and not violation.told
        is_untold = violation in self._untold or ended_while_down
        is_missed = is_untold and not violation.is_silenced
        self._open.pop(violation, None)
        self._untold.pop(violation, None)
        first = self._recipients(violation)
        rooms = services.recipients.rooms(violation.episode.subjects)
        for target in dict.fromkeys([*first, *heard]):
            backlog = self._backlogs.setdefault(target, Backlog())
            backlog.end(violation, rooms)
            backlog.owes_all_clear |= target in heard
            if is_missed and target in first:
                is_held = services.is_held(self.policy)
                backlog.miss(violation, line_ended(violation, with_times=is_held))
            self._has_ends = True
            services.backlogs.async_changed()

    def _warn(self, untold: Collection[Violation]) -> bool:
        """Send each target its news, and return whether any had some."""
        services = self._services
        news: dict[str, list[Violation]] = {
            target: []
            for target in services.recipients.first_in_line(self.policy)
            if target in self._backlogs and self._backlogs[target].missed
        }
        for violation in untold:
            del self._untold[violation]
            self._start_waiting(violation)
            for target in self._recipients(violation):
                news.setdefault(target, []).append(violation)
        for target, violations in news.items():
            text = self._text(violations, self._backlogs.get(target, Backlog()))
            services.warn(self.policy, target, text, violations)
        for backlog in self._backlogs.values():
            backlog.missed, backlog.lines = 0, {}
            self._has_ends = True
        return bool(news)

    def _text(self, violations: Collection[Violation], backlog: Backlog) -> str:
        now, again = time.time(), {*map(binding_key, violations)}
        ongoing = (
            line_since(each, now) if self.is_holding else each.line_with_blame
            for each in violations
        )
        over = (line for key, line in backlog.lines.items() if key not in again)
        return listing(
            "During quiet hours:" if self.is_holding else "",
            chain(ongoing, over),
            len(violations) + backlog.missed,
            "more since the last message",
        )

    def _reassure(self) -> None:
        """Send the all-clear to each target that has nothing open any more."""
        services, self._has_ends = self._services, False
        clear = {*self._backlogs}
        for violation in self._open:
            clear -= {*violation.messages.targets, *self._recipients(violation)}
            if not clear:
                break
        current = services.recipients.everyone(self.policy)
        for target in sorted(clear):
            backlog = self._backlogs[target]
            text = backlog.all_clear(is_broken_elsewhere=bool(self._open))
            if text and target in current:
                services.reassure(self.policy, target, text)
            backlog.owes_all_clear = False
            if not backlog.missed:
                del self._backlogs[target]
        services.backlogs.async_changed()
