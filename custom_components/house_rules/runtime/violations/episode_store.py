"""Carries open episodes and silences across a restart or a crash."""

from asyncio import get_running_loop
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any, get_args

import probatio as vol
from homeassistant.core import callback

from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from ...logic.formula import TRUE
from ...logic.policy import Policy, Severity
from ...monitor.episodes import Episode
from ...monitor.explain import Fact
from ...monitor.watch_state import PendingViolation, WatchState
from ...report.readings import Trace
from ..storage.schemas import BINDING, TIME, TIME_OR_NONE, TRACE
from ..storage.throttled_store import Data, Stores
from .answers import ANSWER, Answer
from .episode_log import EpisodeLog
from .message_record import MESSAGE_RECORD, MessageRecord
from .open_violations import OpenViolations, Violation, facts_of
from .silences import Silences, SilenceScope

#: The bindings whose rate of episodes is remembered.
_MOST_BUCKETS = 1_000

#: The fields of a `Violation` that are stored as they are.
_KEPT: dict[Any, object] = {
    "message": str,
    "names": [str],
    "blame": [dict],
    "blame_text": str,
    **dict.fromkeys(("acknowledged", "told", "dismissed"), bool),
}
_OPEN: dict[object, object] = {
    "policy": str,
    "name": str,
    "severity": vol.In(get_args(Severity.__value__)),
    "binding": BINDING,
    "start": TIME,
    "facts": [{"id": str, "field": str, "value": vol.Any(None, int, float, str)}],
    vol.Optional("mark"): TIME,
    vol.Optional("unchecked_since"): TIME_OR_NONE,
    vol.Optional("answers"): [ANSWER],
    **TRACE,
    vol.Optional("messages"): MESSAGE_RECORD,
    vol.Optional("own_snooze"): TIME_OR_NONE,
    **_KEPT,
}
_SILENCE = ANSWER | {"policy": str, "elements": [str], "until": TIME}
_TIMER = {"policy": str, "binding": BINDING, "due": TIME, "delay": TIME}
_SCHEMA = vol.Schema(
    {
        "open": [_OPEN],
        "silences": [_SILENCE],
        vol.Optional("total"): int,
        vol.Optional("timers"): [_TIMER],
    },
    required=True,
    extra=vol.ALLOW_EXTRA,
)


class EpisodeStore:
    """The stored open episodes and silences.

    Call `async_changed` or `async_answered` when there is something to save.
    """

    def __init__(
        self,
        stores: Stores,
        log: EpisodeLog,
        violations: OpenViolations,
        silences: Silences,
    ) -> None:
        self._log = log
        self._violations = violations
        self._silences = silences
        #: Timers that an older release stored here. They move to `PastStore`.
        self._timers: list[Data] = []
        self._store = stores.add(
            f"{DOMAIN}.episodes", _SCHEMA, self._data, self._restore
        )
        self._for_bindings: dict[tuple[str, ...], TokenBucket] = {}
        self._for_episodes = TokenBucket(burst=30, seconds=10)
        self._for_the_rest = TokenBucket(burst=1, seconds=600)
        self._for_answers = TokenBucket(burst=10, seconds=60)

    async def _restore(self, data: Data) -> None:
        # After a crash, the log may show that an episode stored as open has ended.
        ended = {*map(_identity, self._log)}
        for entry in data["open"]:
            if _identity(entry) not in ended:
                violation = _violation(entry)
                self._violations.dormant[violation.episode.serial] = violation
        for entry in data["silences"]:
            scope = SilenceScope(entry["policy"], frozenset(entry["elements"]))
            self._silences.until[entry["kind"], scope] = entry["until"]
            answer = Answer.from_stored(entry)
            if answer.kind == "acknowledge":
                answer = answer._replace(until=None)
            self._silences.answers[entry["kind"], scope] = answer
        self._violations.total = data.get("total", 0)
        self._timers = data.get("timers", [])

    def stored_state(self, policy_id: str, past: WatchState | None) -> WatchState:
        """Return a policy's stored past, with the episodes that no watch has yet."""
        dormant = (violation.episode for violation in self._violations.dormant.values())
        timers = (
            PendingViolation(t["binding"], t["due"], t["delay"], t["due"] - t["delay"])
            for t in self._timers
            if t["policy"] == policy_id
        )
        return replace(
            past or WatchState(timers=tuple(timers)),
            episodes=tuple(each for each in dormant if each.policy.id == policy_id),
        )

    @callback
    def async_forget(self, is_over: Callable[[str], bool]) -> None:
        """Drop the stored timers of the policies that are watched again, or gone."""
        self._timers = [each for each in self._timers if not is_over(each["policy"])]

    @callback
    def async_changed(self, violation: Violation) -> None:
        """Save soon: an episode has started, ended or been told of.

        One that comes and goes all the time is saved less often, and delays no other.
        """
        key = (violation.episode.policy.id, *violation.elements)
        own = self._for_bindings.pop(key, None) or TokenBucket(burst=6, seconds=600)
        self._for_bindings[key] = own
        if len(self._for_bindings) > _MOST_BUCKETS:
            del self._for_bindings[next(iter(self._for_bindings))]
        if own.next <= (now := get_running_loop().time()):
            own.spend(now)
            self._store.async_changed(self._for_episodes, delay=2)
        else:
            self._store.async_changed(self._for_the_rest, delay=2)

    @callback
    def async_answered(self) -> None:
        """Save now: the user has silenced something."""
        self._store.async_changed(self._for_answers)

    def _data(self) -> Data:
        return {
            "open": [_entry(violation) for violation in self._violations.everything()],
            "silences": [
                self._silences.answers[kind, scope]._asdict()
                | {
                    "policy": scope.policy,
                    "elements": sorted(scope.elements),
                    "until": until,
                }
                for (kind, scope), until in self._silences.until.items()
            ],
            "total": self._violations.total,
            "timers": self._timers,
        }


def _identity(entry: Data) -> tuple[object, ...]:
    return entry["policy"], entry["start"], frozenset(entry["binding"].items())


def _entry(violation: Violation) -> dict[str, Any]:
    episode = violation.episode
    return {
        "policy": episode.policy.id,
        "name": episode.policy.name,
        "severity": episode.policy.severity,
        "binding": dict(episode.binding),
        "start": episode.start,
        "facts": facts_of(episode),
        "mark": episode.mark,
        "unchecked_since": episode.unchecked_since,
        "answers": [answer._asdict() for answer in violation.answers],
        **violation.trace.stored(),
        "messages": asdict(violation.messages),
        "own_snooze": violation.own_snooze,
        **{key: getattr(violation, key) for key in _KEPT},
    }


def _violation(entry: dict[str, Any]) -> Violation:
    """Return a stored violation. Until it is taken over, its policy is a stand-in."""
    policy = Policy(
        id=entry["policy"], holds=TRUE, name=entry["name"], severity=entry["severity"]
    )
    facts = tuple(Fact(f["id"], f["field"], f["value"]) for f in entry["facts"])
    episode = Episode(
        policy,
        entry["binding"],
        entry["start"],
        facts,
        unchecked_since=entry.get("unchecked_since"),
        mark=entry.get("mark", entry["start"]),
    )
    answers = [*map(Answer.from_stored, entry.get("answers", ()))]
    return Violation(
        episode,
        answers=answers,
        trace=Trace.from_stored(entry),
        messages=MessageRecord(**deepcopy(entry.get("messages", {}))),
        own_snooze=entry.get("own_snooze"),
        **{key: entry[key] for key in _KEPT},
    )
