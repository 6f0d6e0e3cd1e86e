"""The stored history of episodes that have ended."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import probatio as vol
from homeassistant.core import callback

from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from ...model.formatting import iso
from ..storage.schemas import BINDING, TIME, TRACE
from ..storage.throttled_store import Data, Stores
from .answers import ANSWER, Answer
from .open_violations import Violation

MOST_EPISODES = 10_000
#: Only the latest episodes of each policy keep their readings.
MOST_WITH_READINGS = 50
_ENTRY: dict[object, object] = {
    "policy": str,
    "binding": BINDING,
    "start": TIME,
    "end": TIME,
    "reason": str,
    "message": str,
    "blame_text": str,
    vol.Optional("answers"): [ANSWER],
    **TRACE,
}
_SCHEMA = vol.Schema({"episodes": [_ENTRY]}, required=True, extra=vol.ALLOW_EXTRA)


class EpisodeLog:
    """The stored history of ended episodes, of limited size.

    When it is full, the policy with the most episodes loses its oldest.
    """

    def __init__(self, stores: Stores) -> None:
        #: An entry is replaced, never changed: the store holds on to what it has saved.
        self._by_policy: dict[str, deque[Data]] = {}
        self._size = 0
        self._store = stores.add(
            f"{DOMAIN}.log", _SCHEMA, lambda: {"episodes": list(self)}, self._restore
        )
        self._writes = TokenBucket(burst=3, seconds=3600)

    def __iter__(self) -> Iterator[Data]:
        return chain.from_iterable(self._by_policy.values())

    async def _restore(self, data: Data) -> None:
        for entry in data["episodes"]:
            self._add(entry)

    def everything(self, still_open: Iterable[Violation]) -> Iterator[Data]:
        """Yield the given open episodes, then those that had ended at this call."""
        return chain(map(_entry, still_open), list(self))

    @callback
    def async_add(self, violation: Violation) -> None:
        """Note an episode that has ended."""
        self._add(_entry(violation))
        self._store.async_changed(self._writes, delay=60)

    @callback
    def async_rename(self, new_ids: Mapping[str, str]) -> None:
        """Keep the history of entities under their new ids."""

        def renamed(entry: Data) -> Data:
            binding = entry["binding"]
            if new_ids.keys().isdisjoint(binding.values()):
                return entry
            binding = {name: new_ids.get(e, e) for name, e in binding.items()}
            return entry | {"binding": binding}

        for policy_id, entries in self._by_policy.items():
            self._by_policy[policy_id] = deque(map(renamed, entries))
        self._store.async_changed(self._writes, delay=60)

    def _add(self, entry: Data) -> None:
        entries = self._by_policy.setdefault(entry["policy"], deque())
        entries.append(entry)
        if len(entries) > MOST_WITH_READINGS:
            old = entries[-MOST_WITH_READINGS - 1]
            entries[-MOST_WITH_READINGS - 1] = _without(old, "readings")
        if self._size < MOST_EPISODES:
            self._size += 1
        else:
            max(self._by_policy.values(), key=len).popleft()


def answers_of(entry: Data) -> list[Answer]:
    """Return who acknowledged or snoozed an entry's episode."""
    return [*map(Answer.from_stored, entry.get("answers", ()))]


def public(entry: Data) -> Data:
    """Return an entry as an action's response gives it."""
    times = {key: entry[key] and iso(entry[key]) for key in ("start", "end")}
    answers = [each.as_dict() for each in answers_of(entry)]
    return _without(entry, "worst", "readings") | times | {"answers": answers}


def _without(entry: Data, *keys: str) -> Data:
    return {key: value for key, value in entry.items() if key not in keys}


def _entry(violation: Violation) -> Data:
    episode = violation.episode
    return {
        "policy": episode.policy.id,
        "binding": dict(episode.binding),
        "start": episode.start,
        "end": episode.end,
        "reason": episode.reason,
        "message": violation.message[:255],
        "blame_text": violation.blame_text[:255],
        "answers": [answer._asdict() for answer in violation.answers],
        **violation.trace.stored(),
    }
