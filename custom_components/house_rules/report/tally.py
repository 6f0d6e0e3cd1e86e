"""Adds up one policy's time, place by place and day by day."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from math import inf

from ..monitor.backends import Ids
from .doubts import Doubt
from .readings import Reading, Trace
from .standings import Standing
from .terms import Terms
from .totals import DailyTotals, Place, Totals


class _State(IntEnum):
    """How an anchor stands. A place is in the highest state of any of its anchors."""

    IDLE = 0
    KEPT = 1
    UNCHECKED = 2
    SNOOZED = 3
    BROKEN = 4


@dataclass(slots=True)
class _OpenEpisode:
    trace: Trace
    #: The time up to which its reading is in the totals.
    since: float
    reading: Reading | None = None
    is_snoozed: bool = False


@dataclass(slots=True)
class _Anchor:
    #: None while it is not in the policy's set.
    place: Place | None = None
    applies: bool = False
    doubts: dict[tuple[Ids, bool], int] = field(default_factory=dict)
    episodes: dict[Ids, _OpenEpisode] = field(default_factory=dict)
    #: The place and the state under which it is counted.
    counted: tuple[Place, _State] | None = None

    @property
    def state(self) -> _State:
        state = _State.KEPT if self.applies else _State.IDLE
        if self.doubts:
            state = _State.UNCHECKED
        for ids, episode in self.episodes.items():
            if (ids, True) not in self.doubts:
                if not episode.is_snoozed:
                    return _State.BROKEN
                state = _State.SNOOZED
        return state


@dataclass(slots=True)
class _PlaceClock:
    #: The time up to which the place is in the totals.
    since: float
    #: How many of its anchors are in each state.
    states: dict[_State, int] = field(default_factory=dict)


class Tally:
    """The counter of one policy's time, for as long as it is watched without a break.

    Give it changes in order of time. One that comes late counts from the last one.
    """

    def __init__(
        self,
        policy_id: str,
        terms: Terms,
        place_of: Callable[[str], Place],
        totals: DailyTotals,
        start: float,
    ) -> None:
        #: Whether a mistake may keep the policy from being broken. Then none of its
        #: time counts as kept. Call `settle` before changing this.
        self.is_blind = False
        self._policy_id, self._terms, self._place_of = policy_id, terms, place_of
        self._totals, self._start = totals, start
        self._anchors: dict[str, _Anchor] = {}
        self._clocks: dict[Place, _PlaceClock] = {}

    def change(self, time: float, change: Standing | Doubt) -> None:
        """Note where the policy applies, or where it cannot be checked."""
        if isinstance(change, Standing):
            anchor = self._anchors.setdefault(change.anchor, _Anchor())
            is_member = change.applies is not None
            anchor.place = self._place_of(change.anchor) if is_member else None
            anchor.applies = bool(change.applies)
        else:
            anchor, key = self._anchor(change.ids), (change.ids, change.hides_episode)
            self._settle_reading(anchor, change.ids, time)
            _count(anchor.doubts, key, change.step)
        self._recount(anchor, time)

    def open(self, time: float, ids: Ids, trace: Trace) -> None:
        """Note that an episode is open. Its readings go to `trace`."""
        anchor = self._anchor(ids)
        anchor.episodes.setdefault(ids, _OpenEpisode(trace, max(time, self._start)))
        self._recount(anchor, time)

    def close(self, time: float, ids: Ids) -> None:
        """Note that an episode has ended."""
        anchor = self._anchor(ids)
        self._settle_reading(anchor, ids, time)
        if anchor.episodes.pop(ids, None):
            self._recount(anchor, time)

    def snooze(self, time: float, ids: Ids, *, is_snoozed: bool) -> None:
        """Note whether an open episode is snoozed."""
        anchor = self._anchor(ids)
        if (episode := anchor.episodes.get(ids)) and episode.is_snoozed != is_snoozed:
            episode.is_snoozed = is_snoozed
            self._recount(anchor, time)

    def read(self, time: float, ids: Ids, reading: Reading) -> None:
        """Note a reading, if its binding has an open episode."""
        anchor = self._anchor(ids)
        if episode := anchor.episodes.get(ids):
            self._settle_reading(anchor, ids, time)
            episode.reading = reading
            episode.trace.add(episode.since, reading)

    def settle(self, time: float) -> None:
        """Add everything up to a time to the totals."""
        for place in self._clocks:
            self._settle_place(place, time)
        for anchor in self._anchors.values():
            for ids in anchor.episodes:
                self._settle_reading(anchor, ids, time)

    def finish(self) -> None:
        """Count no more time, whatever this is told."""
        self._start = inf
        self._anchors.clear()
        self._clocks.clear()

    def _anchor(self, ids: Ids) -> _Anchor:
        key = self._terms.anchor(ids)
        return self._anchors.get(key) or self._anchors.setdefault(key, _Anchor())

    def _recount(self, anchor: _Anchor, time: float) -> None:
        before = anchor.counted
        anchor.counted = None if anchor.place is None else (anchor.place, anchor.state)
        if anchor.counted == before:
            return
        for counted, step in ((before, -1), (anchor.counted, 1)):
            if counted:
                place, state = counted
                if place not in self._clocks:
                    self._clocks[place] = _PlaceClock(max(time, self._start))
                self._settle_place(place, time)
                _count(self._clocks[place].states, state, step)

    def _settle_place(self, place: Place, time: float) -> None:
        clock = self._clocks[place]
        if time <= clock.since:
            return
        if clock.states:
            state = max(clock.states)
            for day, seconds in self._totals.split(clock.since, time):
                totals = self._totals.of(day, self._policy_id, place)
                if state >= _State.SNOOZED:
                    totals.broken += seconds
                    totals.snoozed += seconds * (state is _State.SNOOZED)
                elif state is _State.KEPT and not self.is_blind:
                    totals.kept += seconds
                elif state is _State.IDLE and not self.is_blind:
                    totals.idle += seconds
        clock.since = time

    def _settle_reading(self, anchor: _Anchor, ids: Ids, time: float) -> None:
        if (episode := anchor.episodes.get(ids)) is None:
            return
        is_seen = (ids, True) not in anchor.doubts
        if episode.reading and is_seen and anchor.place is not None:
            for day, _ in self._totals.split(episode.since, time):
                totals = self._totals.of(day, self._policy_id, anchor.place)
                totals.add(Totals(worst=episode.reading))
        episode.since = max(episode.since, time)


def _count[Key](counts: dict[Key, int], key: Key, step: int) -> None:
    """Add to a count. One that comes to nothing is removed."""
    if total := counts.pop(key, 0) + step:
        counts[key] = total
