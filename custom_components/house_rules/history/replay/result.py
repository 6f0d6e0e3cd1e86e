"""The result of a replay, with its summaries and its JSON form."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

from ...logic.meaning import Binding
from ...logic.policy import Policy
from ...model.formatting import iso
from ...monitor.episodes import Reason

_MOST_OFFENDERS = 10
_FIGURES = ("seconds_applicable", "seconds_unchecked", "share_in_violation")


@dataclass(slots=True)
class ReplayedEpisode:
    """A period in which a replayed policy was broken, with no facts, to save memory."""

    policy: Policy
    binding: Binding
    start: float
    #: None if it was still open when the history ended.
    end: float | None
    reason: Reason | None


class Offender(NamedTuple):
    """One binding of a policy's variables, with its total of episodes and seconds."""

    binding: Binding
    episodes: int
    seconds: float


class Summary(NamedTuple):
    """One policy's episodes in a replay, with their total time and worst bindings."""

    policy: Policy
    episodes: Sequence[ReplayedEpisode]
    #: For how long at least one episode was open.
    seconds: float
    #: The bindings that were in violation for longest, the worst first.
    offenders: Sequence[Offender]


@dataclass(frozen=True, kw_only=True, slots=True)
class ReplayResult:
    """The result of a replay: when each policy was broken, and what went unchecked."""

    #: Gives what the user calls an entity or area.
    name: Callable[[str], str]
    #: Gives the rooms of some elements, where their names do not say them.
    rooms: Callable[[Collection[str]], list[str]] = lambda _element_ids: []
    policies: Sequence[Policy]
    #: The stretches in which Home Assistant was up. There are none in an empty history.
    watched: Sequence[tuple[float, float]] = ()
    #: In order of their starts.
    episodes: Sequence[ReplayedEpisode] = ()
    #: By policy id, what the history cannot tell.
    gaps: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: By policy id, its `Report.summary`.
    figures: Mapping[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def start(self) -> float:
        """The start of the replayed time."""
        return self.watched[0][0]

    @property
    def end(self) -> float:
        """The end of the replayed time."""
        return self.watched[-1][1]

    @property
    def outages(self) -> list[tuple[float, float]]:
        """The stretches in which Home Assistant was down, or starting."""
        return [(a[1], b[0]) for a, b in pairwise(self.watched)]

    def summaries(self) -> list[Summary]:
        """Return a summary for each policy."""
        episodes: dict[str, list[ReplayedEpisode]] = {p.id: [] for p in self.policies}
        for episode in self.episodes:
            episodes[episode.policy.id].append(episode)
        return [
            Summary(p, own, self._seconds(own), self._offenders(own))
            for p, own in zip(self.policies, episodes.values(), strict=True)
        ]

    def seconds_unwatched(self, episodes: Iterable[ReplayedEpisode]) -> float:
        """Return for how long any of some episodes was open during outages."""
        outages, seconds = self.outages, 0.0
        for start, end in self._stretches(episodes):
            first = bisect_right(outages, start, key=itemgetter(1))
            last = bisect_left(outages, end, key=itemgetter(0))
            seconds += sum(min(b, end) - max(a, start) for a, b in outages[first:last])
        return seconds

    def _seconds(self, episodes: Iterable[ReplayedEpisode]) -> float:
        return sum((end - start for start, end in self._stretches(episodes)), 0.0)

    def _stretches(
        self, episodes: Iterable[ReplayedEpisode]
    ) -> Iterator[tuple[float, float]]:
        """Yield the times in which any of some episodes was open, with no overlap."""
        reached = -inf
        for episode in episodes:
            if (end := episode.end or self.end) > reached:
                yield max(episode.start, reached), end
                reached = end

    def _offenders(self, episodes: Iterable[ReplayedEpisode]) -> list[Offender]:
        by_binding: dict[tuple[str, ...], list[ReplayedEpisode]] = {}
        for episode in episodes:
            if episode.binding:
                by_binding.setdefault((*episode.binding.values(),), []).append(episode)
        offenders = [
            Offender(own[0].binding, len(own), self._seconds(own))
            for own in by_binding.values()
        ]
        offenders.sort(key=lambda each: (-each.seconds, -each.episodes))
        return offenders[:_MOST_OFFENDERS]

    def as_dict(self, most: int | None = None) -> dict[str, Any]:
        """Return this in the public JSON format, with the latest `most` episodes."""
        omitted = 0 if most is None else max(len(self.episodes) - most, 0)
        return {
            "version": 1,
            "start": iso(self.start) if self.watched else None,
            "end": iso(self.end) if self.watched else None,
            "outages": [{"start": iso(a), "end": iso(b)} for a, b in self.outages],
            "policies": list(map(self._summary_as_dict, self.summaries())),
            "episodes": [
                {
                    "policy": episode.policy.id,
                    "binding": dict(episode.binding),
                    "start": iso(episode.start),
                    "end": None if episode.end is None else iso(episode.end),
                    "reason": episode.reason,
                }
                for episode in self.episodes[omitted:]
            ],
            "episodes_omitted": omitted,
            "gaps": [
                {"policy": policy_id, "cause": cause}
                for policy_id, causes in self.gaps.items()
                for cause in causes
            ],
        }

    def _summary_as_dict(self, summary: Summary) -> dict[str, Any]:
        figures = self.figures.get(summary.policy.id, {})
        return {
            "policy": summary.policy.id,
            "name": summary.policy.name,
            "episodes": len(summary.episodes),
            "seconds_in_violation": round(summary.seconds, 3),
            **{key: figures.get(key) for key in _FIGURES},
            "worst_offenders": [
                {
                    "binding": dict(offender.binding),
                    "names": list(map(self.name, offender.binding.values())),
                    "rooms": self.rooms(offender.binding.values()),
                    "episodes": offender.episodes,
                    "seconds_in_violation": round(offender.seconds, 3),
                }
                for offender in summary.offenders
            ],
        }
