"""Acknowledgements and snoozes: what the user has asked not to be told of."""

import time
from collections.abc import Callable, Collection, Mapping
from itertools import combinations
from operator import attrgetter
from typing import NamedTuple

from homeassistant.core import HomeAssistant, callback

from ...bridge.timers import LONGEST_SLEEP, Timer
from ..caller import NOBODY, Caller
from ..maintenance.schedule import MaintenanceSchedule
from .answers import OF_SNOOZING, Answer, AnswerKind, Kind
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
    """The acknowledgements and snoozes in force, which it applies to the violations.

    A maintenance window counts as a snooze. No silence takes anything from another.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        violations: OpenViolations,
        maintenance: MaintenanceSchedule,
        changed: Callable[[str, Collection[Violation]], None],
    ) -> None:
        """`changed` is given a policy's id, and its violations whose silence ended."""
        #: When each snooze ends, and each acknowledgement ahead of time lapses.
        self.until: dict[tuple[Kind, SilenceScope], float] = {}
        #: Who gave each of those, and when.
        self.answers: dict[tuple[Kind, SilenceScope], Answer] = {}
        self._violations = violations
        self._maintenance = maintenance
        self._changed = changed
        self._timer = Timer(hass, self.async_expire)

    def of(self, policy_id: str) -> list[tuple[Kind, SilenceScope, float]]:
        """Return a policy's snoozes, and its acknowledgements given ahead of time."""
        silences = ((*key, until) for key, until in self.until.items())
        return [each for each in silences if each[1].policy == policy_id]

    def covering(self, kind: Kind, violation: Violation) -> list[SilenceScope]:
        """Return the scopes of the silences of one kind that cover a violation."""
        policy_id, elements = violation.episode.policy.id, {*violation.elements}
        scopes = (
            SilenceScope(policy_id, frozenset(some))
            for size in range(len(elements) + 1)
            for some in combinations(elements, size)
        )
        return [scope for scope in scopes if (kind, scope) in self.until]

    @callback
    def async_acknowledge(self, scope: SilenceScope, lapse: float, by: Caller) -> int:
        """Silence the open episodes until they end, and return how many there are.

        If there are none, silence the next that starts before the `lapse`.
        """
        if violations := self._violations_of(scope):
            self.async_set_acknowledged(violations, by, acknowledged=True)
        else:
            now = time.time()
            self.until["acknowledge", scope] = lapse
            self.answers["acknowledge", scope] = Answer("acknowledge", None, now, *by)
            self._async_review({scope.policy}, now)
        return len(violations)

    @callback
    def async_set_acknowledged(
        self, violations: Collection[Violation], by: Caller, *, acknowledged: bool
    ) -> None:
        """Acknowledge some open episodes, or undo that."""
        now, silenced = time.time(), [each for each in violations if each.is_silenced]
        _set_acknowledged(violations, by, acknowledged=acknowledged)
        policy_ids = {violation.episode.policy.id for violation in violations}
        self._async_review(policy_ids, now, by, silenced)

    @callback
    def async_snooze(self, scope: SilenceScope, until: float, by: Caller) -> int:
        """Silence every episode until a time, and return how many are open.

        This replaces a snooze of the very same scope, and no other silence. If the
        time has passed, it undoes every silence within the scope.
        """
        violations, now = self._violations_of(scope), time.time()
        silenced = [violation for violation in violations if violation.is_silenced]
        if until <= now:
            self.until = {
                k: t for k, t in self.until.items() if not scope.covers(*k[1])
            }
            _set_acknowledged(violations, by, acknowledged=False)
            for violation in violations:
                violation.own_snooze = None
        else:
            self.until["snooze", scope] = until
            self.answers["snooze", scope] = Answer("snooze", until, now, *by)
            for violation in violations:
                self._note_snooze(violation, self.answers["snooze", scope])
        self._async_review({scope.policy}, now, by, silenced)
        return len(violations)

    @callback
    def async_answer(self, violations: Collection[Violation], answer: Answer) -> None:
        """Acknowledge or snooze exactly these episodes. No other silence is undone."""
        for violation in (each for each in violations if not each.acknowledged):
            violation.own_snooze = answer.until
            if answer.kind == "acknowledge":
                violation.acknowledged = True
                violation.note(answer)
            else:
                self._note_snooze(violation, answer)
        policy_ids = {violation.episode.policy.id for violation in violations}
        self._async_review(policy_ids, time.time(), Caller(answer.by, answer.user_id))

    @callback
    def async_undo_own_snooze(self, violation: Violation, by: Caller) -> None:
        """End the snooze that was given to one episode alone."""
        violation.own_snooze = None
        self._async_review({violation.episode.policy.id}, time.time(), by)

    @callback
    def async_undo(self, kind: Kind, scope: SilenceScope, by: Caller) -> None:
        """End one snooze, or one acknowledgement given ahead of time, and no other."""
        self.until.pop((kind, scope), None)
        self._async_review({scope.policy}, time.time(), by)

    @callback
    def async_review_all(self, by: Caller = NOBODY) -> None:
        """Apply a change to the maintenance windows, or to where the devices are."""
        self._async_review({*self._violations.counts}, time.time(), by)

    @callback
    def async_apply(self, violation: Violation) -> None:
        """Silence a violation that has just come up, if that has been asked for."""
        if violation.own_snooze:
            self._timer.async_set(now := time.time(), now)
        elif not (self.until or self._maintenance.active):
            return
        was_silenced = violation.is_silenced
        self._update(violation, time.time(), NOBODY)
        if was_silenced and not violation.is_silenced:
            self._changed(violation.episode.policy.id, [violation])
        if violation.acknowledged or violation.episode.carried:
            return
        for scope in self.covering("acknowledge", violation):
            answer = self.answers.pop(("acknowledge", scope))
            if self.until.pop(("acknowledge", scope)) >= violation.episode.start:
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
    def _async_review(
        self,
        policy_ids: set[str],
        now: float,
        by: Caller = NOBODY,
        were_silenced: Collection[Violation] = (),
    ) -> None:
        """Bring some policies' violations up to date, and tell of any that woke."""
        before = set(were_silenced)
        self.until = {
            key: end
            for key, end in self.until.items()
            if end > now or key[1].policy not in policy_ids
        }
        self.answers = {key: self.answers[key] for key in self.until}
        for policy_id in policy_ids:
            violations = self._violations.of(policy_id)
            silenced = [v for v in violations if v.is_silenced or v in before]
            for violation in violations:
                self._update(violation, now, by)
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

    def _longest(self, violation: Violation) -> Answer | None:
        """Return the snooze or the maintenance window that covers it for longest."""
        episode, scopes = violation.episode, self.covering("snooze", violation)
        answers = [self.answers["snooze", scope] for scope in scopes]
        answers += (
            Answer("maintenance", w.end, max(w.start, episode.start), w.by, w.user_id)
            for w in self._maintenance.covering(episode.policy, episode.binding)
        )
        answers += (
            [Answer("snooze", violation.own_snooze)] if violation.own_snooze else []
        )
        return max(answers, key=attrgetter("until"), default=None)

    def _note_snooze(self, violation: Violation, answer: Answer) -> None:
        longest = self._longest(violation) or answer
        violation.note(answer._replace(until=longest.until))

    def _update(self, violation: Violation, now: float, by: Caller) -> None:
        """Set until when a violation is snoozed, and record any change to that."""
        if (violation.own_snooze or now) <= now:
            violation.own_snooze = None
        longest = self._longest(violation)
        violation.snoozed_until = until = longest and longest.until
        noted = [each.until for each in violation.answers if each.kind in OF_SNOOZING]
        last = (noted and noted[-1]) or 0.0
        if longest and until and until > last:
            violation.note(longest)
        elif last > max(until or 0, now):
            violation.note(Answer("unsnooze", until, now, *by))


def _set_acknowledged(
    violations: Collection[Violation], by: Caller, *, acknowledged: bool
) -> None:
    kind: AnswerKind = "acknowledge" if acknowledged else "unacknowledge"
    for violation in violations:
        if violation.acknowledged != acknowledged:
            violation.acknowledged = acknowledged
            violation.note(Answer(kind, None, time.time(), *by))
