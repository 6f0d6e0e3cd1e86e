"""Reads a history once, and looks in it for the situations of many findings."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import tzinfo
from itertools import groupby

from ...analysis.iteration import index_by
from ...analysis.report.situation import Situation
from ...logic import fields
from ...logic.formula import Field
from ...model.configuration import Site
from ...model.site_calendar import calendar_at
from ..sources.row_maker import rows_of
from ..sources.rows import History, Row, Wanted, time_of
from .evidence import Evidence
from .recorded_values import readings
from .tally import Recording, Tally


class Survey:
    """A search of the last `seconds` of a history, which reads only what it needs."""

    def __init__(
        self,
        situations: Collection[Situation],
        history: History,
        site: Site,
        zone: tzinfo,
        seconds: float,
    ) -> None:
        self._history = history
        self._end = history.runs[-1].end if history.runs else 0
        since = self._end - seconds
        self._uptimes = [
            replace(run, start=max(run.start, since))
            for run in history.runs
            if run.end >= since
        ]
        self._start = self._uptimes[0].start if self._uptimes else 0
        automations = {key for each in situations for key in each.automations}
        recorded = automations - history.caveats.keys()
        runs_of = recorded if history.has_automation_runs else set()
        calendar = calendar_at(site, zone)
        recording = Recording(zone, calendar, history.entities, runs_of)
        self._tallies = {each: Tally(each, recording) for each in situations}
        self._readers = index_by(self._tallies.values(), lambda tally: tally.entities)
        attributes = {
            leaf.name.removeprefix(fields.ATTRIBUTE)
            for situation in situations
            for leaf in readings(*situation.formulas)
            if isinstance(leaf, Field) and leaf.name.startswith(fields.ATTRIBUTE)
        }
        self._wanted = Wanted(
            [*self._readers], attributes, are_few=True, runs_of=runs_of
        )

    def steps(self) -> Iterator[float]:
        """Do the work a little at a time, and yield the share that is done."""
        done = 0.0
        for uptime in self._uptimes:
            for tally in self._tallies.values():
                tally.begin(uptime)
            for batch in rows_of(self._history, uptime, self._wanted):
                self._feed(batch)
                if batch and (elapsed := time_of(batch[-1]) - self._start) > 0:
                    done = elapsed / (self._end - self._start)
                yield done
            for tally in self._tallies.values():
                tally.advance(uptime.end)
                yield done

    def result(self) -> dict[Situation, Evidence]:
        """Return the evidence for each situation, once the steps are done."""
        doubtful = self._history.caveats.keys()
        return {
            situation: tally.evidence(
                self._start, self._end, is_exact=doubtful.isdisjoint(tally.entities)
            )
            for situation, tally in self._tallies.items()
        }

    def _feed(self, batch: list[Row]) -> None:
        for now, rows in groupby(batch, time_of):
            shares = defaultdict(list)
            for row in rows:
                for tally in self._readers[row.entity_id]:
                    shares[tally].append(row)
            for tally, share in shares.items():
                tally.feed(now, share)
