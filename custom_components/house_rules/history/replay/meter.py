"""Measures, in a replay, where each policy applied and where it could be checked."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from math import inf
from operator import attrgetter, itemgetter

from ...bridge.feed import Feed
from ...logic.policy import Policy
from ...model.inventory import Inventory
from ...monitor.backends import Ids
from ...monitor.watch import Watch
from ...report.doubts import Doubt, Doubts
from ...report.readings import Point, Readings, Trace
from ...report.standings import Standing, Standings
from ...report.tally import Tally
from ...report.terms import Terms
from ...report.totals import DailyTotals, day_of, place_of
from .result import ReplayedEpisode

type Snoozes = Callable[[ReplayedEpisode], Sequence[tuple[float, float]]]
"""Gives the stretches of time in which an episode was snoozed."""
type _Step = tuple[float, Callable[[], None]]

_TIME, _NEXT = attrgetter("time"), attrgetter("next")


@dataclass(slots=True)
class _Record:
    """What was seen of one policy in one run."""

    terms: Terms
    changes: list[tuple[float, Standing | Doubt]] = field(default_factory=list)
    points: defaultdict[Ids, list[Point]] = field(
        default_factory=lambda: defaultdict(list)
    )


class _Probe:
    """The observer of one watch, which fills its record."""

    def __init__(
        self, watch: Watch, record: _Record, readings: Readings | None
    ) -> None:
        self.watch, self._record, self._readings = watch, record, readings
        self._standings = Standings(watch, record.terms)
        self._doubts = Doubts(watch, record.terms)
        self._queues = [self._standings.expiries, self._doubts.expiries]
        self._queues += [readings.expiries] if readings else []
        self.is_static = self._standings.is_static and not readings

    @property
    def deadline(self) -> float:
        due: float = min(map(_NEXT, self._queues))
        return due

    @property
    def has_doubts(self) -> bool:
        return bool(self._doubts)

    def look(self, elements: Collection[str], now: float) -> None:
        changes = self._record.changes
        changes += ((now, each) for each in self._standings.update(elements, now))
        if self._doubts:
            changes += ((now, each) for each in self._doubts.update(elements, now))
        if self._readings:
            self.watch.flush()
            for ids, reading in self._readings.update(elements, now):
                points = self._record.points[ids]
                if not points or points[-1].reading != reading:
                    points.append(Point(now, reading))

    def tick(self, now: float) -> None:
        self.look([e for queue in self._queues for e in queue.pop_due(now)], now)


class RunMeter:
    """The meter of one run of Home Assistant. Call `advance` before each `deadline`."""

    def __init__(self, start: float, end: float) -> None:
        self.start, self.end = start, end
        self.deadline = inf
        self.records: dict[str, _Record] = {}
        self._probes: list[_Probe] = []

    def observe(self, feed: Feed, *, with_readings: bool) -> None:
        """Observe every watch of the feed, which is at the run's start."""
        for policy_id, watch in feed.monitor.watches.items():
            terms = Terms.of(watch.policy)
            record = self.records[policy_id] = _Record(terms)
            is_read = with_readings and terms.limits
            readings = Readings(watch, terms, feed.elements.get) if is_read else None
            self._probes.append(probe := _Probe(watch, record, readings))
            self._look(probe, watch.elements(), self.start)
            watch.observer = partial(self._observe, probe)
        feed.monitor.reschedule()

    def _observe(self, probe: _Probe, elements: Collection[str], now: float) -> None:
        if not probe.is_static or probe.has_doubts:
            self._look(probe, elements, now)

    def _look(self, probe: _Probe, elements: Collection[str], now: float) -> None:
        probe.look(elements, now)
        self.deadline = min(self.deadline, probe.deadline)

    def described(self, elements: Collection[str], now: float) -> None:
        """Note that some entities have come or gone."""
        for probe in self._probes:
            is_paired = len(probe.watch.policy.variables) > 1 and probe.has_doubts
            suspects = probe.watch.blindness.elements if is_paired else ()
            self._look(probe, [*elements, *suspects], now)

    def advance(self, feed: Feed, now: float) -> None:
        """Do what is due before a time. The feed's own timers may add to that."""
        while (due := min(self.deadline, feed.deadline)) < now:
            feed.advance(due)
            if self.deadline > due:
                continue
            for probe in self._probes:
                if probe.deadline <= due:
                    probe.tick(feed.monitor.now)
            feed.monitor.reschedule()
            self.deadline = min((p.deadline for p in self._probes), default=inf)

    def finish(self, known: Mapping[str, float]) -> None:
        """End the run. `known` has when each late entity got its first row."""
        for probe in self._probes:
            policy = probe.watch.policy
            record, width = self.records[policy.id], len(policy.variables)
            anchors = {e.anchor for _, e in record.changes if isinstance(e, Standing)}
            for anchor in anchors & known.keys() if width == 1 else ():
                record.changes.append((self.start, Doubt((anchor,), True, 1)))
                record.changes.append((known[anchor], Doubt((anchor,), True, -1)))
        self._probes.clear()


@dataclass(frozen=True, kw_only=True, slots=True)
class Measurements:
    """What the meters of a replay saw, to be put together with its episodes."""

    meters: Sequence[RunMeter]
    inventory: Inventory
    start: float
    #: The ids of the policies that a mistake or a gap may keep from being broken.
    blind: Collection[str]

    @property
    def end(self) -> float:
        """The end of the time that was measured."""
        return self.meters[-1].end

    def add_up(
        self,
        totals: DailyTotals,
        policy: Policy,
        episodes: Sequence[ReplayedEpisode],
        snoozes: Snoozes = lambda _episode: (),
    ) -> list[Trace]:
        """Add a policy's time to some totals, and return a trace for each episode."""
        terms, traces = Terms.of(policy), [Trace() for _ in episodes]
        place = cache(partial(place_of, policy, element=self.inventory.element))
        for episode in episodes:
            where = place(terms.anchor((*episode.binding.values(),)))
            totals.of(
                day_of(episode.start, totals.zone), policy.id, where
            ).episodes += 1
        for meter in self.meters:
            start, record = max(meter.start, self.start), meter.records[policy.id]
            tally = Tally(policy.id, terms, place, totals, start)
            tally.is_blind = policy.id in self.blind
            steps: list[_Step] = [
                (time, partial(tally.change, time, change))
                for time, change in record.changes
            ]
            for episode, trace in zip(episodes, traces, strict=True):
                span = max(episode.start, start), min(episode.end or inf, meter.end)
                if span[0] < span[1]:
                    ids = (*episode.binding.values(),)
                    points = record.points.get(ids, [])
                    steps += _steps(tally, ids, span, trace, points, snoozes(episode))
            for time, step in sorted(steps, key=itemgetter(0)):
                if time <= meter.end:
                    step()
            tally.settle(meter.end)
        return traces


def _steps(
    tally: Tally,
    ids: Ids,
    span: tuple[float, float],
    trace: Trace,
    points: list[Point],
    snoozes: Sequence[tuple[float, float]],
) -> Iterator[_Step]:
    """Yield what to tell a tally of one episode, and when."""
    start, end = span
    yield start, partial(tally.open, start, ids, trace)
    first = max(bisect_right(points, start, key=_TIME) - 1, 0)
    for time, reading in points[first : bisect_left(points, end, key=_TIME)]:
        yield max(time, start), partial(tally.read, time, ids, reading)
    for began, ended in snoozes:
        if (since := max(began, start)) < (until := min(ended, end)):
            yield since, partial(tally.snooze, since, ids, is_snoozed=True)
            yield until, partial(tally.snooze, until, ids, is_snoozed=False)
    yield end, partial(tally.close, end, ids)
