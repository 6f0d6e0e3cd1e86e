"""Finds the reminders and escalations that are due, from each violation's record."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import inf
from typing import Self

from ...logic.policy import Policy
from ..violations.open_violations import Violation
from .recipients import Recipients

type ByTarget = dict[str, list[Violation]]


@dataclass(slots=True)
class FollowUps:
    """The unanswered violations of one policy, and what each is still due."""

    recipients: Recipients
    policy: Policy
    #: Each with the time since which it has waited for an answer.
    waiting: dict[Violation, float]

    @classmethod
    def of(
        cls, recipients: Recipients, policy: Policy, violations: Iterable[Violation]
    ) -> Self:
        """Return the follow-ups of those violations that wait for an answer."""
        times = {v: v.messages.waiting_since for v in violations if not v.is_silenced}
        waiting = {v: since for v, since in times.items() if since is not None}
        return cls(recipients, policy, waiting)

    def next_reminder(self) -> float:
        """Return when the first reminder is due."""
        return min(map(self._last_told, self.waiting), default=inf) + self._interval

    def next_escalation(self) -> float:
        """Return when the first escalation is due."""
        return min(
            (
                since + step.after
                for step in self.recipients.steps(self.policy)
                for violation, since in self.waiting.items()
                if not {*step.notify} <= {*violation.messages.escalated_to}
            ),
            default=inf,
        )

    def take_escalations(self, now: float) -> ByTarget:
        """Return the escalations that are due, and record them as made."""
        due: ByTarget = {}
        for step in self.recipients.steps(self.policy):
            for violation, since in self.waiting.items():
                done = violation.messages.escalated_to
                for target in step.notify if since + step.after <= now else ():
                    if target not in done:
                        done.append(target)
                        due.setdefault(target, []).append(violation)
        return due

    def take_reminders(self, now: float) -> ByTarget:
        """Return the reminders that are at least half due, and record them as made.

        Taking them early brings those of many rooms into one message.
        """
        due: ByTarget = {}
        for violation in self.waiting:
            if self._last_told(violation) + self._interval / 2 <= now:
                violation.messages.reminded = now
                for target in self._reminded(violation):
                    due.setdefault(target, []).append(violation)
        return due

    @property
    def _interval(self) -> float:
        return self.recipients.settings.reminders.get(self.policy.severity, inf)

    def _last_told(self, violation: Violation) -> float:
        return violation.messages.reminded or self.waiting[violation]

    def _reminded(self, violation: Violation) -> Collection[str]:
        recipients, reached = self.recipients, violation.messages.escalated_to
        later = (t for s in recipients.steps(self.policy) for t in s.notify)
        first = recipients.of(self.policy, violation.episode.subjects)
        return recipients.distinct([*(t for t in later if t in reached), *first])
