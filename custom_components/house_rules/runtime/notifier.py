"""Sends a policy's news to its `notify` targets, without flooding them."""

import time
from collections.abc import Callable, Collection

from homeassistant.core import HomeAssistant, callback

from ..logic.policy import Policy
from ..monitor.episodes import Episode
from .alarm import Alarm
from .violations import Violation

#: This many warnings can go out at once. After that, one can every few seconds.
BURST = 3
SECONDS_BETWEEN = {"warning": 300.0, "critical": 60.0}
_MOST_LINES = 5


class Notifier:
    """One policy's messages. Those that must wait go out later as one."""

    def __init__(
        self,
        hass: HomeAssistant,
        policy: Policy,
        send: Callable[[Policy, str], None],
        already_open: Collection[Violation],
    ) -> None:
        self.policy = policy
        self._send = send
        self._alarm = Alarm(hass, self._async_send_due)
        #: The latest violation of each binding that has not been told.
        self._untold: dict[tuple[str, ...], Violation] = {}
        self._repeats = 0
        self._open = set(already_open)
        self._all_restored = True
        self._owes_good_news = False
        #: When the allowance will be whole again.
        self._rested_at = 0.0

    @callback
    def async_record(self, episode: Episode, violation: Violation) -> None:
        """Note that an episode has started or ended."""
        if episode.end is not None:
            self._open.discard(violation)
            self._all_restored &= episode.reason == "restored"
            return
        if not self._open:
            self._all_restored = True
        self._open.add(violation)
        key = tuple(episode.binding.values())
        self._repeats += key in self._untold
        self._untold[key] = violation

    @callback
    def async_flush(self) -> None:
        """Send what has been noted, now or as soon as the allowance permits."""
        self._async_send_due(time.time())

    @callback
    def async_stop(self) -> None:
        """Send nothing more."""
        self._alarm.async_cancel()

    @callback
    def _async_send_due(self, now: float) -> None:
        interval = SECONDS_BETWEEN[self.policy.severity]
        allowed_at = self._rested_at - (BURST - 1) * interval
        if self._untold and now < allowed_at:
            self._alarm.async_set(allowed_at, now)
        elif self._untold:
            self._rested_at = max(self._rested_at, now) + interval
            self._owes_good_news |= not self._open.isdisjoint(self._untold.values())
            self._send(self.policy, self._warning(self._untold.values()))
            self._untold, self._repeats = {}, 0
        if self._owes_good_news and not self._open:
            self._owes_good_news = False
            if self._all_restored:
                self._send(self.policy, "Restored: this policy is no longer broken.")

    def _warning(self, violations: Collection[Violation]) -> str:
        ongoing_first = sorted(violations, key=lambda each: each not in self._open)
        lines = [
            violation.line + ("" if violation in self._open else " (now over)")
            for violation in ongoing_first[:_MOST_LINES]
        ]
        if more := len(violations) - len(lines) + self._repeats:
            lines.append(f"and {more} more since the last message")
        return "\n".join(lines)
