"""Collects a replay's episodes, except those that are due only to missing rows."""

from collections.abc import Collection, Iterable, Mapping
from math import inf

from ...logic.fields import REGISTRY_FIELDS
from ...logic.meaning import Binding
from ...monitor import episodes as live
from .result import ReplayedEpisode

type _Entry = tuple[ReplayedEpisode, tuple[str, ...]]
"""An episode, with the fields that it found unknown."""


class EpisodeCollector:
    """The episodes found so far in a replay, across restarts of Home Assistant."""

    def __init__(self, start: float) -> None:
        self._start = start
        self._ended: list[_Entry] = []
        self._open: list[_Entry] = []
        #: By serial, the provable start of each episode that an earlier run left open.
        self._starts: dict[int, float] = {}
        self._bindings: dict[tuple[str, ...], Binding] = {}

    def __len__(self) -> int:
        return len(self._ended) + len(self._open)

    def add(self, ended: Iterable[live.Episode], known: Mapping[str, float]) -> None:
        """Add ended episodes. `known` has when each late entity got its first row."""
        self._ended += filter(None, (self._entry(each, known) for each in ended))

    def leave_open(
        self, episodes: Iterable[live.Episode], known: Mapping[str, float]
    ) -> None:
        """Keep the episodes that are open as a run ends, which the next continues."""
        entries = {
            e.serial: entry for e in episodes if (entry := self._entry(e, known))
        }
        self._starts = {serial: entry[0].start for serial, entry in entries.items()}
        self._open = [*entries.values()]

    def _entry(self, found: live.Episode, known: Mapping[str, float]) -> _Entry | None:
        start = self._starts.get(found.serial) or _provable_from(found, known)
        start = max(start, self._start)
        if start >= (inf if found.end is None else found.end) and start != found.start:
            return None
        key = (found.policy.id, *found.binding.values())
        binding = self._bindings.setdefault(key, found.binding)
        unknown = tuple(fact.field for fact in found.facts if fact.value is None)
        episode = ReplayedEpisode(found.policy, binding, start, found.end, found.reason)
        return episode, unknown

    def episodes(self, missing: Mapping[str, Collection[str]]) -> list[ReplayedEpisode]:
        """Return the episodes in order. `missing` has each policy's missing fields."""
        kept = [
            episode
            for episode, unknown in (*self._ended, *self._open)
            if not any(field in missing[episode.policy.id] for field in unknown)
        ]
        kept.sort(key=lambda e: (e.start, e.policy.id, *e.binding.values()))
        return kept


def _provable_from(episode: live.Episode, known: Mapping[str, float]) -> float:
    """Return an episode's start, delayed until all that it depends on has a row."""
    start = episode.start
    for element, field, _ in episode.facts:
        if known.get(element, -inf) > episode.start and field not in REGISTRY_FIELDS:
            start = max(start, known[element] + episode.policy.delay)
    return start
