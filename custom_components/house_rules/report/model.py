"""The report of a period, and its public JSON form. Every format is made from this."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta, tzinfo
from functools import cached_property
from operator import attrgetter
from statistics import median
from typing import Any, Literal, NamedTuple

from ..logic.formula import TRUE
from ..logic.policy import Policy
from ..model.formatting import iso
from ..model.inventory import Inventory
from . import wording
from .episodes import ReportedEpisode, places_of
from .readings import Reading
from .terms import Terms
from .totals import DayTotals, Place, Totals, day_of, start_of

type Json = dict[str, Any]
type Dimension = Literal["floor", "area", "day"]
type _Key = tuple[str | None, str | None, date | None]
"""A group's floor, area and day. Each is None unless the group is by that."""


class Selection(NamedTuple):
    """The ids of what a report is about. An empty collection leaves nothing out."""

    policies: Collection[str] = ()
    areas: Collection[str] = ()
    floors: Collection[str] = ()


@dataclass(slots=True)
class _Group:
    totals: Totals = field(default_factory=Totals)
    #: The length of its days, for each of its places.
    seconds: float = 0.0
    #: How long each acknowledgement took.
    waits: list[float] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Report:
    """How each policy fared in a period.

    Time is counted for each place, and added up. Whatever part of the period the totals
    do not account for was unchecked.
    """

    start: float
    end: float
    zone: tzinfo
    #: The policies that are in force. Others appear by their ids, if they have totals.
    policies: Sequence[Policy]
    inventory: Inventory
    #: The totals of just this period.
    days: Mapping[date, DayTotals]
    episodes: Sequence[ReportedEpisode]
    selection: Selection = field(default_factory=Selection)
    #: By policy id, why some of its time could not be checked.
    gaps: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: Takes secrets out of a text.
    hide: Callable[[str], str] = str

    @cached_property
    def reported(self) -> list[Policy]:
        """The policies that are in the selection, and have a place in it."""
        known = {policy.id: policy for policy in self.policies}
        for key in sorted(self._totals.keys() - known.keys()):
            known[key] = Policy(id=key, name=key, holds=TRUE)
        wanted = self.selection.policies or known
        return [p for p in known.values() if p.id in wanted and any(self._cells(p))]

    @property
    def selected_places(self) -> str:
        """A line that names the floors and areas in the selection, if it has any."""
        floors = (self.inventory.floors.get(key, key) for key in self.selection.floors)
        names = [*floors, *map(self.inventory.name, self.selection.areas)]
        return self.hide(f"Only {', '.join(names)}") if names else ""

    def rows(self, policy: Policy, *by: Dimension) -> list[Json]:
        """Return a policy's figures, for each combination of floor, area or day."""

        def key(day: date, place: Place) -> _Key:
            return (
                self._floor(place) if "floor" in by or "area" in by else None,
                place.area if "area" in by else None,
                day if "day" in by else None,
            )

        groups = defaultdict[_Key, _Group](_Group)
        for day, place, totals in self._cells(policy):
            group = groups[key(day, place)]
            group.totals.add(totals)
            group.seconds += self._lengths[day]
        for episode, place in self._episodes.get(policy.id, ()):
            day = day_of(max(episode.start, self.start), self.zone)
            group = groups[key(day, place)]
            group.totals.episodes += episode.start < self.start
            if answer := episode.acknowledgement:
                group.waits.append(answer[1])
        rows = [
            self._labels(*key) | self._figures(each) for key, each in groups.items()
        ]
        order = ("floor_name", "area_name", "day")
        return sorted(rows, key=lambda row: [row.get(name) or "" for name in order])

    def summary(self, policy: Policy) -> Json:
        """Return a policy's figures for the whole period, and who acknowledged."""
        waits = defaultdict[str | None, list[float]](list)
        for episode, _ in self._episodes.get(policy.id, ()):
            if answer := episode.acknowledgement:
                waits[answer[0]].append(answer[1])
        applies = wording.conditions(Terms.of(policy).conditions, self.inventory.name)
        return {
            "policy": policy.id,
            "name": self.hide(policy.name),
            "severity": policy.severity,
            "applies_while": applies and self.hide(applies),
            "places": len({place for _, place, _ in self._cells(policy)}),
            **self.rows(policy)[0],
            "acknowledged_by": [
                {"by": name, **_acknowledgements(own)}
                for name, own in sorted(waits.items(), key=lambda each: -len(each[1]))
            ],
            "gaps": [*map(self.hide, self.gaps.get(policy.id, ()))],
        }

    def listed(self, policy: Policy) -> list[ReportedEpisode]:
        """Return a policy's episodes, the earliest first."""
        return [episode for episode, _ in self._episodes.get(policy.id, ())]

    def episode(self, episode: ReportedEpisode) -> Json:
        """Return an episode in the public format."""
        place = self._places[episode.policy_id](episode.binding)
        by, wait = episode.acknowledgement or (None, None)
        names = map(self.inventory.name, episode.binding.values())
        return {
            "policy": episode.policy_id,
            "binding": dict(episode.binding),
            "names": [*map(self.hide, names)],
            **self._labels(self._floor(place), place.area, None),
            "start": iso(episode.start),
            "end": episode.end and iso(episode.end),
            "seconds": round((episode.end or self.end) - episode.start, 3),
            "reason": episode.reason,
            "worst": self._reading(episode.trace.worst),
            "acknowledged_by": by,
            "seconds_to_acknowledge": wait and round(wait, 3),
            "snoozed_by": [
                a.get("by")
                for a in episode.answers
                if a["kind"] in ("snooze", "maintenance")
            ],
            "readings": [
                {"time": iso(time), "value": each.value, "limit": self._limit(each)}
                for time, each in episode.trace.points
            ],
        }

    def as_dict(self, most: int | None = None) -> Json:
        """Return this in the public format, with the latest `most` episodes."""
        episodes = [each for p in self.reported for each in self.listed(p)]
        episodes.sort(key=attrgetter("start"))
        omitted = 0 if most is None else max(len(episodes) - most, 0)
        return {
            "version": 1,
            "start": iso(self.start),
            "end": iso(self.end),
            "time_zone": str(self.zone),
            "policies": [
                self.summary(policy)
                | {
                    "floors": self.rows(policy, "floor"),
                    "areas": self.rows(policy, "area"),
                    "days": self.rows(policy, "day"),
                }
                for policy in self.reported
            ],
            "episodes": [*map(self.episode, episodes[omitted:])],
            "episodes_omitted": omitted,
        }

    @cached_property
    def _lengths(self) -> dict[date, float]:
        """The days of the period, each with its seconds that are in the period."""
        first = day_of(self.start, self.zone)
        last = day_of(max(self.end - 1e-3, self.start), self.zone)
        days = [first + timedelta(n) for n in range((last - first).days + 1)]
        edges = [self.start, *(start_of(d, self.zone) for d in days[1:]), self.end]
        return {day: edges[n + 1] - edges[n] for n, day in enumerate(days)}

    @cached_property
    def _totals(self) -> dict[str, dict[date, dict[Place, Totals]]]:
        found: dict[str, dict[date, dict[Place, Totals]]] = {}
        for day in self._lengths:
            for (key, place), totals in self.days.get(day, {}).items():
                found.setdefault(key, {}).setdefault(day, {})[place] = totals
        return found

    @cached_property
    def _places(self) -> dict[str, Callable[[Mapping[str, str]], Place]]:
        return {p.id: places_of(p, self.inventory.element) for p in self.reported}

    @cached_property
    def _episodes(self) -> dict[str, list[tuple[ReportedEpisode, Place]]]:
        found: dict[str, list[tuple[ReportedEpisode, Place]]] = {}
        for episode in sorted(self.episodes, key=attrgetter("start")):
            places = self._places.get(episode.policy_id)
            if (
                places
                and episode.overlaps(self.start, self.end)
                and self._is_selected(place := places(episode.binding))
            ):
                found.setdefault(episode.policy_id, []).append((episode, place))
        return found

    def _cells(self, policy: Policy) -> Iterator[tuple[date, Place, Totals]]:
        """Yield the totals. A day with none has the last day's places, unchecked."""
        own = self._totals.get(policy.id, {})
        places: Collection[Place] = next(iter(own.values()), [Place()])
        for day in self._lengths:
            recorded = own.get(day, {})
            places = recorded or places
            for place in filter(self._is_selected, places):
                yield day, place, recorded.get(place) or Totals()

    def _is_selected(self, place: Place) -> bool:
        _, areas, floors = self.selection
        return (not areas or place.area in areas) and (
            not floors or self._floor(place) in floors
        )

    def _floor(self, place: Place) -> str:
        area = self.inventory.areas.get(place.area)
        return (area and area.floor) or ""

    def _labels(self, floor: str | None, area: str | None, day: date | None) -> Json:
        labels: Json = {}
        if floor is not None:
            name = self.inventory.floors.get(floor, floor)
            labels |= {"floor": floor or None, "floor_name": self.hide(name) or None}
        if area is not None:
            name = self.inventory.name(area)
            labels |= {"area": area or None, "area_name": self.hide(name) or None}
        return labels if day is None else labels | {"day": day.isoformat()}

    def _figures(self, group: _Group) -> Json:
        totals = group.totals
        applicable = totals.kept + totals.broken
        unchecked = max(group.seconds - applicable - totals.idle, 0)
        return {
            "seconds_applicable": round(applicable, 3),
            "seconds_in_violation": round(totals.broken, 3),
            "share_in_violation": totals.broken / applicable if applicable else None,
            "seconds_unchecked": round(unchecked, 1),
            "seconds_snoozed": round(totals.snoozed, 3),
            "seconds_not_applicable": round(totals.idle, 3),
            "episodes": totals.episodes,
            "worst": self._reading(totals.worst),
            **_acknowledgements(group.waits),
        }

    def _reading(self, reading: Reading | None) -> Json | None:
        if reading is None:
            return None
        return {
            "value": reading.value,
            "limit": self._limit(reading),
            "unit": reading.unit,
        }

    def _limit(self, reading: Reading) -> float | None:
        """Return a reading's limit, unless that is a secret."""
        if reading.limit not in self._shown_limits:
            written = f"{reading.limit:.12g}"
            self._shown_limits[reading.limit] = self.hide(written) == written
        return reading.limit if self._shown_limits[reading.limit] else None

    @cached_property
    def _shown_limits(self) -> dict[float, bool]:
        return {}


def _acknowledgements(waits: Sequence[float]) -> Json:
    return {
        "acknowledged": len(waits),
        "median_seconds_to_acknowledge": round(median(waits), 3) if waits else None,
    }
