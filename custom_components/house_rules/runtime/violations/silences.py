"""Acknowledgements and snoozes: what the user has asked not to be told of."""

import time
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from homeassistant.core import HomeAssistant, callback

from ...bridge.timers import LONGEST_SLEEP, Timer
from ..caller import Caller
from .answers import Answer, Kind
from .open_violations import OpenViolations, Violation


class SilenceScope(NamedTuple):
    """The scope of a silence: a policy's violations that bind all of some elements.

    With no elements, it is all the policy's violations.
    """

    policy: str
    elements: frozenset[str] = frozenset()

    def covers(self, policy: str, elements: Collection[str]) -> bool:
        """Return whether a binding, or a narrower scope, is within this scope."""
        return policy == self.policy and self.elements.issubset(elements)


class Silences:
    """The acknowledgements and snoozes in force, which it applies to the violations."""

    def __init__(
        self,
        hass: HomeAssistant,
        violations: OpenViolations,
        changed: Callable[[str, Collection[Violation]], None],
    ) -> None:
        """`changed` is given a policy's id, and its violations whose silence ended."""
        #: When each snooze ends, and each acknowledgement ahead of time lapses.
        self.until: dict[tuple[Kind, SilenceScope], float] = {}
        #: Who gave each of those, and when.
        self.answers: dict[tuple[Kind, SilenceScope], Answer] = {}
        self._violations = violations
        self._changed = changed
        self._timer = Timer(hass, self.async_expire)

    def of(self, policy_id: str) -> list[tuple[Kind, SilenceScope, float]]:
        """Return a policy's snoozes, and its acknowledgements given ahead of time."""
        silences = ((*key, until) for key, until in self.until.items())
        return [each for each in silences if each[1].policy == policy_id]

    @callback
    def async_acknowledge(self, scope: SilenceScope, lapse: float, by: Caller) -> int:
        """Silence the open episodes until they end, and return how many there are.

        If there are none, silence the next that starts before the `lapse`.
        """
        violations, now = self._violations_of(scope), time.time()
        for violation in violations:
            if not violation.acknowledged:
                violation.acknowledged = True
                violation.note(Answer("acknowledge", None, now, *by))
        if not violations:
            self.until["acknowledge", scope] = lapse
            self.answers["acknowledge", scope] = Answer("acknowledge", None, now, *by)
        self._async_review({scope.policy}, now)
        return len(violations)

    @callback
    def async_snooze(self, scope: SilenceScope, until: float, by: Caller) -> int:
        """Silence every episode until a time, and return how many are open.

        This takes the place of every other silence within the scope.
        """
        self.until = {
            key: end for key, end in self.until.items() if not scope.covers(*key[1])
        }
        self.until["snooze", scope] = until
        violations, now = self._violations_of(scope), time.time()
        answer = self.answers["snooze", scope] = Answer("snooze", until, now, *by)
        for violation in violations:
            violation.note(answer)
            violation.own_snooze = None
            if violation.acknowledged:
                violation.acknowledged, violation.snoozed_until = False, until
        self._async_review({scope.policy}, now)
        return len(violations)

    @callback
    def async_answer(self, violations: Collection[Violation], answer: Answer) -> None:
        """Acknowledge or snooze exactly these episodes. No other silence is undone."""
        for violation in violations:
            if not violation.acknowledged:
                violation.acknowledged = answer.kind == "acknowledge"
                violation.own_snooze = answer.until
                violation.note(answer)
        self._async_review({each.episode.policy.id for each in violations}, time.time())

    @callback
    def async_apply(self, violation: Violation) -> None:
        """Silence a violation that has just come up, if that has been asked for."""
        if violation.own_snooze:
            self._timer.async_set(now := time.time(), now)
        elif not self.until:
            return
        violation.snoozed_until = self._snoozed_until(violation)
        if violation.acknowledged or violation.episode.carried:
            return
        for key in self._covering("snooze", violation):
            violation.note(self.answers[key])
        for key in self._covering("acknowledge", violation):
            answer = self.answers.pop(key)
            if self.until.pop(key) >= violation.episode.start:
                violation.acknowledged = True
                violation.note(answer)

    @callback
    def async_rename(self, new_ids: Mapping[str, str]) -> None:
        """Keep the silences of entities under their new ids."""

        def renamed(kind: Kind, scope: SilenceScope) -> tuple[Kind, SilenceScope]:
            elements = frozenset(new_ids.get(e, e) for e in scope.elements)
            return kind, SilenceScope(scope.policy, elements)

        self.until = {renamed(*key): end for key, end in self.until.items()}
        self.answers = {renamed(*key): each for key, each in self.answers.items()}

    @callback
    def async_expire(self, now: float) -> None:
        """End the silences whose time is up, and set the timer for the next."""
        over = {scope.policy for (_, scope), end in self.until.items() if end <= now}
        own = self._own_snoozes().items()
        over |= {violation.episode.policy.id for violation, end in own if end <= now}
        self._async_review(over, now)

    @callback
    def async_stop(self) -> None:
        """Cancel the timer that ends silences."""
        self._timer.async_cancel()

    @callback
    def _async_review(self, policy_ids: set[str], now: float) -> None:
        self.until = {
            key: end
            for key, end in self.until.items()
            if end > now or key[1].policy not in policy_ids
        }
        self.answers = {key: self.answers[key] for key in self.until}
        for policy_id in policy_ids:
            violations = self._violations.of(policy_id)
            silenced = [violation for violation in violations if violation.is_silenced]
            for violation in violations:
                if (violation.own_snooze or now) <= now:
                    violation.own_snooze = None
                violation.snoozed_until = self._snoozed_until(violation)
            self._changed(policy_id, [v for v in silenced if not v.is_silenced])
        if ends := [*self.until.values(), *self._own_snoozes().values()]:
            self._timer.async_set(min(*ends, now + LONGEST_SLEEP), now)

    def _own_snoozes(self) -> dict[Violation, float]:
        violations = (
            v for p in self._violations.counts for v in self._violations.of(p)
        )
        return {each: each.own_snooze for each in violations if each.own_snooze}

    def _violations_of(self, scope: SilenceScope) -> list[Violation]:
        violations = self._violations.of(scope.policy)
        return [v for v in violations if scope.covers(scope.policy, v.elements)]

    def _covering(
        self, kind: Kind, violation: Violation
    ) -> list[tuple[Kind, SilenceScope]]:
        binding = violation.episode.policy.id, violation.elements
        return [key for key in self.until if key[0] == kind and key[1].covers(*binding)]

    def _snoozed_until(self, violation: Violation) -> float | None:
        ends = (self.until[key] for key in self._covering("snooze", violation))
        return max([*ends, violation.own_snooze or 0]) or None
