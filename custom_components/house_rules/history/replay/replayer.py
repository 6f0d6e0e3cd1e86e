"""Replays policies over a whole history, in short steps."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from math import inf

from ...bridge.feed import Feed
from ...compiler.effects.redefinitions import with_gained_options
from ...compiler.policies.policy_config import PolicyConfig
from ...const import STARTUP_PATIENCE
from ...logic.formula import Opaque, walk
from ...logic.policy import Policy
from ...model.configuration import Configuration
from ...model.entity_record import Timestamps
from ...model.rooms import rooms_to_add
from ...monitor.watch_state import WatchState
from ...report.model import Report
from ...report.totals import DailyTotals
from ..sources.rows import REMOVED, History, Row, Uptime
from .coverage import HistoryCoverage
from .episode_collector import EpisodeCollector
from .meter import Measurements, RunMeter
from .result import ReplayResult
from .row_supply import RowSupply
from .run_replay import RunReplay, apply_moves, as_left_by
from .unchecked import UncheckedCauses


class Replayer:
    """One replay of policies over a history, which can pause between its `steps`."""

    def __init__(
        self,
        configuration: Configuration,
        policy_config: PolicyConfig,
        history: History,
        zone: tzinfo,
        start: float = -inf,
        end: float = inf,
        *,
        with_readings: bool = False,
    ) -> None:
        """`with_readings` keeps the values that break a limit, which takes longer."""
        self._start, self._end, self._with_readings = start, end, with_readings
        #: None for a replay of one instant, which has no time to measure.
        self._meters: list[RunMeter] | None = [] if start < end else None
        self._configuration = configuration
        self._policies = [_without_guesses(policy) for policy in policy_config.policies]
        self._tuning = policy_config.tuning
        self._history = history
        self._zone = zone
        self._coverage = HistoryCoverage(configuration, self._policies)
        self._supply = RowSupply(
            configuration,
            self._policies,
            self._coverage,
            self._tuning.backend,
            with_readings=with_readings,
        )
        self._collector = EpisodeCollector(start)
        inventory = with_gained_options(configuration)
        self._unchecked = UncheckedCauses(inventory, policy_config, start)
        # Earlier states decide whether a timer had run out by the start.
        lead = max((p.lookback for p in self._policies), default=0) + self._tuning.grace
        self._runs = [
            replace(run, start=max(run.start, start - lead), end=min(run.end, end))
            for run in history.runs
            if run.start <= end and run.end >= start - lead
        ]
        self._boots = {run.since: run.start for run in history.runs}
        #: The stretches of the period in which Home Assistant was up.
        self.watched = [
            (max(r.start, start), r.end) for r in self._runs if r.end >= start
        ]
        #: What each policy remembers, and the timestamps, at the end of the last run.
        self.watch_states: dict[str, WatchState] = {}
        self.stamps: dict[str, Timestamps] = {}
        self._stopped = -inf

    @property
    def episodes(self) -> int:
        """How many episodes have been found so far."""
        return len(self._collector)

    def steps(self) -> Iterator[float]:
        """Do the work, and yield the share of it that is done after each step."""
        for run in self._runs if self.watched else ():
            first, last = self.watched[0][0], self.watched[-1][1]
            restarted = run.whole or run.since > -inf
            booted = self._boots[run.since] if restarted else -inf
            for now in self._replay_run(run, booted + STARTUP_PATIENCE):
                yield (now - first) / (last - first) if first < now else 0

    def unrecorded(self) -> dict[str, list[str]]:
        """Return what the history lacks, for each policy that reads any of that."""
        return {
            policy.id: causes
            for policy in (self._policies if self.watched else ())
            if (causes := [*self._coverage.gaps(policy, self._history.caveats)])
        }

    def result(self) -> ReplayResult:
        """Return the episodes and each policy's figures, once every step is taken."""
        result, totals = self.episodes_found(), DailyTotals(self._zone)
        if not result.watched:
            return result
        measurements = self.measurements()
        for policy, episodes, *_ in result.summaries():
            measurements.add_up(totals, policy, episodes)
        report = Report(
            start=result.start,
            end=measurements.end,
            zone=self._zone,
            policies=self._policies,
            inventory=measurements.inventory,
            days=totals.days,
            episodes=(),
            gaps=result.gaps,
        )
        return replace(
            result, figures={p.id: report.summary(p) for p in self._policies}
        )

    def measurements(self) -> Measurements:
        """Return where each policy applied and could be checked, for a report."""
        return Measurements(
            meters=self._meters or (),
            inventory=self._configuration.inventory,
            start=self._start,
            blind={
                policy.id
                for policy in self._policies
                if self._coverage.missing_fields(policy)
                or self._unchecked.flaws(policy)
            },
        )

    def episodes_found(self) -> ReplayResult:
        """Return the `result` without its figures."""
        coverage, unrecorded = self._coverage, self.unrecorded()
        policies = self._policies if self.watched else ()
        missing = {policy.id: coverage.missing_fields(policy) for policy in policies}
        gaps = {
            policy.id: unrecorded.get(policy.id) or list(self._unchecked.gaps(policy))
            for policy in policies
        }
        return ReplayResult(
            name=self._configuration.inventory.name,
            rooms=partial(rooms_to_add, element=self._configuration.inventory.element),
            policies=self._policies,
            watched=self.watched,
            episodes=self._collector.episodes(missing),
            gaps={policy_id: causes for policy_id, causes in gaps.items() if causes},
        )

    def _replay_run(self, run: Uptime, patient_until: float) -> Iterator[float]:
        """Replay one run of Home Assistant, and yield the time after each step."""
        initial: dict[str, Row] = {}
        involved = {policy_id: set[str]() for policy_id in self._supply.searched}
        begin = partial(self._begin, run, initial, involved, patient_until)
        replay = None
        for now, rows, moves, is_overdue in self._supply.portions(self._history, run):
            if now <= run.start:
                initial.update((row.entity_id, row) for row in rows)
                apply_moves(moves.get(now, ()), involved)
            else:
                replay = replay or begin()
                if is_overdue:
                    replay.catch_up(now, rows, moves.get(now, ()))
                else:
                    replay.play(rows, moves)
                self._collector.add(replay.ended(), replay.known)
            yield now
        replay = replay or begin()
        self.watch_states, self.stamps = replay.finish(run.end)
        self._stopped = run.end
        self._collector.add(replay.ended(), replay.known)
        still_open = (e for each in self.watch_states.values() for e in each.episodes)
        self._collector.leave_open(still_open, replay.known)
        yield run.end

    def _begin(
        self,
        run: Uptime,
        rows: Mapping[str, Row],
        involved: Mapping[str, set[str]],
        patient_until: float,
    ) -> RunReplay:
        inventory, entities = self._configuration.inventory, self._supply.entities
        created_later = self._history.entities if run.whole else ()
        unrecorded = [e for e in entities if e not in rows and e not in created_later]
        present = [
            *filter(None, (as_left_by(row, entities[e]) for e, row in rows.items())),
            *(entities[entity_id] for entity_id in unrecorded),
        ]
        feed = Feed(
            run.start,
            self._configuration.site,
            self._zone,
            self._tuning,
            [*present, *inventory.areas.values()],
            current={e: r for e, r in rows.items() if r.state is not REMOVED}.get,
        )
        feed.monitor.involved.update(involved)
        feed.resume(self.stamps, self._stopped, patient_until)
        feed.follow(
            run.start,
            self._policies,
            lambda key: replace(
                self.watch_states.get(key, WatchState()), patient_until=patient_until
            ),
        )
        meter = RunMeter(run.start, min(run.end + run.tail, self._end))
        if self._meters is not None:
            meter.observe(feed, with_readings=self._with_readings)
            self._meters.append(meter)
        return RunReplay(feed, entities, unrecorded, self._unchecked, meter)


def _without_guesses(policy: Policy) -> Policy:
    """Return a policy that is not broken just because replay cannot evaluate it."""
    if any(isinstance(node, Opaque) for node in walk(policy.holds)):
        return replace(policy, violate_if_unknown=False)
    return policy
