"""Reads a run's rows, filters them, and hands them over a few at a time."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from math import inf, nextafter
from typing import NamedTuple

from ...logic.policy import Policy
from ...model.configuration import Configuration
from ...model.inventory import ElementSet, Entity
from ...monitor.backends import BACKENDS
from ..sources.row_maker import RowMaker
from ..sources.rows import History, Row, Uptime, time_of
from .coverage import HistoryCoverage
from .recorded_table import Roster
from .row_filter import Moves, RowFilter, RowNeeds, Selection

_ROWS_AT_ONCE = 1_000


class Portion(NamedTuple):
    """The rows and moves to apply next. With none, it is only a chance to pause."""

    time: float
    rows: list[Row]
    moves: Moves
    #: Whether the rows are from before `time` and apply at it. Else they end at it.
    is_overdue: bool = False


class RowSupply:
    """The source of the rows that a replay of some policies has to see."""

    def __init__(
        self,
        configuration: Configuration,
        policies: Collection[Policy],
        coverage: HistoryCoverage,
        backend: str,
        *,
        with_readings: bool,
    ) -> None:
        inventory, self._coverage = configuration.inventory, coverage
        #: The entities that the policies read.
        self.entities: Mapping[str, Entity] = {
            key: inventory.entities.get(key) or Entity(id=key, name=key)
            for key in coverage.wanted.entities
        }
        # The reference backend gets every row, so that it also tests the filter.
        self._is_filtered = backend != "reference"
        filtered = policies if self._is_filtered else ()
        self._needs = RowNeeds(filtered, BACKENDS[backend], with_readings=with_readings)
        #: The ids of the policies whose involved elements come as moves.
        self.searched = self._needs.involvements.keys()
        named = {key for policy in policies for key in policy.named_elements}
        self._unknown = [
            self.entities[key] for key in named if not inventory.element(key)
        ]
        self._roster = Roster(
            [*self.entities.values(), *inventory.areas.values()],
            self._members,
            configuration.site.temperature_unit,
        )

    def portions(self, history: History, run: Uptime) -> Iterator[Portion]:
        """Yield a run's portions. Those at its start have its first states."""
        batches = map(self._coverage.note, history.columns(run, self._coverage.wanted))
        selections: Iterator[Selection | None] = (
            RowFilter(self._needs, self._roster, run.start).selections(batches)
            if self._is_filtered
            else (Selection(run.start, batch, {}) for batch in batches)
        )
        make_rows, now = RowMaker([*self.entities]), run.start
        for selection in selections:
            if selection is None:
                yield Portion(now, [], {})
                continue
            since, columns, moves = selection
            earlier, later = columns.by_time().split(nextafter(since, inf))
            if earlier or since in moves:
                yield Portion(since, make_rows(earlier), moves, is_overdue=True)
            now = max(now, since)
            for rows in map(make_rows, later.pieces(_ROWS_AT_ONCE)):
                yield Portion(now := time_of(rows[-1]), rows, moves)

    def _members(self, over: Hashable) -> list[str]:
        """Return a set's members, which may be unknown entities that a policy names."""
        assert isinstance(over, ElementSet)
        unknown = (entity.id for entity in self._unknown if over.contains(entity))
        return [*self._coverage.members(over), *unknown]
