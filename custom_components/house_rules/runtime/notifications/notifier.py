"""Sends a policy's violations to its `notify` targets, without flooding them."""

from collections.abc import Callable, Collection

from homeassistant.core import HomeAssistant, callback

from ...bridge.timers import MonotonicTimer
from ...bridge.token_bucket import TokenBucket
from ...logic.policy import Policy
from ..violations.open_violations import Violation

#: This many warnings can go out at once. After that, one can every few seconds.
BURST = 3
SECONDS_BETWEEN = {"warning": 300.0, "critical": 60.0}
_MOST_LINES = 5


class Notifier:
    """The rate-limited writer of one policy's messages. Delayed ones are merged."""

    def __init__(
        self,
        hass: HomeAssistant,
        policy: Policy,
        send: Callable[[Policy, str, Collection[Violation]], None],
        already_open: Collection[Violation],
    ) -> None:
        """`send` is also given the violations that a message tells of."""
        self.policy = policy
        self._hass = hass
        self._send = send
        self._timer = MonotonicTimer(hass, self._async_send_due)
        self._bucket = TokenBucket(BURST, SECONDS_BETWEEN[policy.severity])
        #: The latest violation of each binding that has not been told.
        self._untold: dict[tuple[str, ...], Violation] = {}
        self._repeats = 0
        self._open = set(already_open)
        #: Of those that have ended since none was open, the one that ended worst.
        self._worst_end: Violation | None = None
        self._owes_all_clear = False

    @callback
    def async_record(self, violation: Violation) -> None:
        """Note that an episode has started, been carried over or ended."""
        if violation.episode.end is not None:
            self._open.discard(violation)
            self._worst_end = min(
                violation, self._worst_end or violation, key=_goodness
            )
        elif violation not in self._open:
            if not self._open:
                self._worst_end = None
            self._open.add(violation)
            self._owes_all_clear |= violation.told
            if not violation.told:
                self.async_remind(violation)

    @callback
    def async_remind(self, violation: Violation) -> None:
        """Tell of a violation with the next message, unless it is silenced."""
        if not violation.is_silenced:
            key = tuple(violation.elements)
            self._repeats += key in self._untold
            self._untold[key] = violation

    @callback
    def async_flush(self) -> None:
        """Send what has been noted, now or as soon as the rate limit permits."""
        self._async_send_due(self._hass.loop.time())

    @callback
    def async_stop(self) -> None:
        """Send nothing more."""
        self._timer.async_cancel()

    @callback
    def _async_send_due(self, now: float) -> None:
        self._bucket.seconds = SECONDS_BETWEEN[self.policy.severity]
        untold = [each for each in self._untold.values() if not each.is_silenced]
        if untold and now < self._bucket.next:
            self._timer.async_set(self._bucket.next, now)
        else:
            if untold:
                self._warn(untold, now)
            self._untold, self._repeats = {}, 0
        if self._owes_all_clear and not self._open:
            self._owes_all_clear = False
            if (last := self._worst_end) and last.episode.reason == "restored":
                self._send(self.policy, last.ending, ())

    def _warn(self, violations: Collection[Violation], now: float) -> None:
        self._bucket.spend(now)
        self._owes_all_clear |= not self._open.isdisjoint(violations)
        for violation in violations:
            violation.told = True
        ongoing_first = sorted(violations, key=lambda each: each not in self._open)
        lines = [
            violation.line_with_blame
            + ("" if violation in self._open else " (now over)")
            for violation in ongoing_first[:_MOST_LINES]
        ]
        if more := len(violations) - len(lines) + self._repeats:
            lines.append(f"and {more} more since the last message")
        self._send(self.policy, "\n".join(lines), violations)


def _goodness(violation: Violation) -> tuple[bool, bool]:
    return violation.episode.reason == "restored", not violation.episode.lapsed
