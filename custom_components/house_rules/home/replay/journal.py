"""Collects the episodes of every run, less those that only a gap would explain."""

from collections.abc import Collection, Iterable, Mapping
from math import inf

from ...const import STARTUP_PATIENCE
from ...logic.fields import REGISTRY_FIELDS
from ...logic.meaning import Binding
from ...monitor import episodes as live
from .result import Episode

#: Seconds for which Home Assistant can be down within one episode.
LONGEST_RESTART = 900.0

type _Violation = tuple[str, ...]
"""A policy's id and the ids of its elements."""


class Journal:
    """Hears of each episode once it has ended, or its run has."""

    def __init__(self, start: float) -> None:
        self._start = start
        #: Each episode, with the fields that it found unknown.
        self._entries: list[tuple[Episode, tuple[str, ...]]] = []
        self._bindings: dict[_Violation, Binding] = {}
        self._open: dict[_Violation, Episode] = {}
        #: What was open when the last run ended, and may go on if it starts in time.
        self._interrupted: dict[_Violation, Episode] = {}
        self._resumes_by = -inf

    def __len__(self) -> int:
        return len(self._entries)

    def restart(self, stopped: float, started: float) -> None:
        """Note that Home Assistant was down for a while."""
        for episode in self._open.values():
            episode.end, episode.reason = stopped, "unknown"
        self._interrupted = self._open if started - stopped <= LONGEST_RESTART else {}
        self._open, self._resumes_by = {}, started + STARTUP_PATIENCE

    def add(self, episodes: Iterable[live.Episode], known: Mapping[str, float]) -> None:
        """Take episodes. `known` has when each entity that lacked a row got one."""
        for episode in episodes:
            start = max(_provable_from(episode, known), self._start)
            end = inf if episode.end is None else episode.end
            if start < end or start == episode.start:
                self._enter(episode, start)

    def _enter(self, found: live.Episode, start: float) -> None:
        policy = found.policy
        violation = (policy.id, *found.binding.values())
        episode = self._interrupted.pop(violation, None)
        if episode and start - policy.delay <= self._resumes_by:
            episode.end, episode.reason = found.end, found.reason
        else:
            binding = self._bindings.setdefault(violation, found.binding)
            episode = Episode(policy, binding, start, found.end, found.reason)
            unknown = tuple(fact.field for fact in found.facts if fact.value is None)
            self._entries.append((episode, unknown))
        if episode.end is None:
            self._open[violation] = episode

    def episodes(self, missing: Mapping[str, Collection[str]]) -> list[Episode]:
        """Return the episodes in order. `missing` has each policy's missing fields."""
        kept = [
            episode
            for episode, unknown in self._entries
            if not any(field in missing[episode.policy.id] for field in unknown)
        ]
        kept.sort(key=lambda e: (e.start, e.policy.id, *e.binding.values()))
        return kept


def _provable_from(episode: live.Episode, known: Mapping[str, float]) -> float:
    """Return an episode's start, put off until what it rests on is on record."""
    start = episode.start
    for element, field, _ in episode.facts:
        if known.get(element, -inf) > episode.start and field not in REGISTRY_FIELDS:
            start = max(start, known[element] + episode.policy.delay)
    return start
