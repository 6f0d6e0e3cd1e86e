"""Tells whether a home's present states are what some automations made them."""

from collections.abc import Sequence
from math import inf

from ...analysis.report.situation import EarlierRun
from ..sources.rows import RAN, Row
from .occurrences import EVENTUALLY


class EarlierRuns:
    """The attribution of changes to the runs that came just before them."""

    def __init__(self, runs: Sequence[EarlierRun]) -> None:
        self._writes = dict(runs)
        self._last_run: dict[str, float] = {}
        #: By automation, the entities whose last change was its doing.
        self._standing: dict[str, set[str]] = {key: set() for key in self._writes}

    @property
    def all_stand(self) -> bool:
        """Whether each automation has made a change that nothing has replaced."""
        return all(self._standing.values())

    def note(self, now: float, rows: Sequence[Row], changed: Sequence[str]) -> None:
        """Take in the rows of an instant, and which entities they change."""
        self._last_run |= {row.entity_id: now for row in rows if row.state is RAN}
        for automation, writes in self._writes.items():
            own = {*changed}.intersection(writes)
            if now - self._last_run.get(automation, -inf) <= EVENTUALLY:
                self._standing[automation] |= own
            else:
                self._standing[automation] -= own
