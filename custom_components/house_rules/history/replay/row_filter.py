"""Picks from a history's columns the few rows that the monitor has to see.

A row is left out if it changes no part of any policy, or only parts of bindings that
certainly hold. Its entity's record then falls behind, and catches up when it matters.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import repeat
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...logic import fields
from ...logic.formula import free_variables
from ...logic.formula_kinds import kind_of
from ...logic.policy import Policy
from ...model.inventory import Area
from ...monitor.backends import BackendChoice
from ...monitor.columnar.completeness import complete_rows
from ...monitor.columnar.evaluator import ColumnEvaluator
from ...monitor.columnar.involvement import Involved, Involvement
from ...monitor.columnar.table import Ints, Mask
from ..sources.row_columns import NO_ROWS, RowColumns
from ..sources.rows import REMOVED
from .policy_parts import Part, PolicyParts
from .recorded_table import MergedRows, RecordedTable, Roster

#: The rows to gather for each policy before filtering them, and the most in all.
ROWS_PER_POLICY, _MOST_ROWS = 5_000, 100_000


class Move(NamedTuple):
    """An element that becomes involved in a policy, or stops being so."""

    policy_id: str
    element: str
    joins: bool


type Moves = Mapping[float, Sequence[Move]]
"""Moves by their time, and then by policy."""


class Selection(NamedTuple):
    """What the monitor has to see of one batch."""

    #: Up to this time, rows and moves only bring the monitor up to date.
    since: float
    rows: RowColumns
    #: After `since`, a move's element has a row at the same time.
    moves: Moves


class RowNeeds:
    """What some policies need of any run's rows."""

    def __init__(
        self, policies: Iterable[Policy], backend: BackendChoice, *, with_readings: bool
    ) -> None:
        self.policies = {
            p: PolicyParts.of(p, with_readings=with_readings) for p in policies
        }
        self.timed = {each for parts in self.policies.values() for each in parts.timed}
        #: By the id of each policy whose involved rows are searched for.
        self.involvements = {
            policy.id: Involvement(policy, fields.REGISTRY_FIELDS, backend)
            for policy, parts in self.policies.items()
            if parts.while_involved is not None
        }


class RowFilter:
    """The filter of one run's rows."""

    def __init__(self, needs: RowNeeds, roster: Roster, start: float) -> None:
        self._needs, self._roster, self._since = needs, roster, start
        size = len(roster.elements)
        states = [None if isinstance(e, Area) else REMOVED for e in roster.elements]
        #: Each element's latest row, and whether the monitor has been given that.
        self._latest = RowColumns.of([-inf] * size, range(size), states, [None] * size)
        self._is_given = np.ones(size, bool)
        self._is_timed = np.zeros(size, bool)
        for source in needs.timed:
            self._is_timed[roster.positions(source)] = True
        #: By policy id, which elements the monitor takes to be involved.
        self._involved = {key: np.zeros(size, bool) for key in needs.involvements}

    def selections(self, batches: Iterable[RowColumns]) -> Iterator[Selection | None]:
        """Yield the selections from a run's rows, with None for a pause.

        Small batches are joined, since each costs work for every element and policy.
        """
        per_policy = min(ROWS_PER_POLICY * len(self._needs.policies), _MOST_ROWS)
        gathered = [NO_ROWS]
        for batch in batches:
            gathered.append(batch)
            if sum(map(len, gathered)) > max(per_policy, len(self._latest)):
                yield from self._select(gathered)
                gathered = []
            yield None
        if gathered and self._latest:
            yield from self._select(gathered)

    def _select(self, batches: list[RowColumns]) -> Iterator[Selection | None]:
        since, needs = self._since, self._needs
        columns = RowColumns.joined([self._latest, *batches])
        table = RecordedTable(self._roster, columns, since)
        moves = defaultdict[float, list[Move]](list)
        # A row that replaces the latest at step 0 has none to be compared with.
        matters = np.zeros(len(table), bool)
        matters[table.firsts] = table.places[table.firsts] >= len(self._latest)
        changes = cache(partial(_changes, table))
        for policy, parts in needs.policies.items():
            is_complete = complete_rows(policy, table)
            is_new = _with_neighbours(~is_complete, table)
            for part in parts.always:
                is_new[changes(part)] = True
            matters |= is_new
            if parts.while_involved is not None:
                for part in parts.while_involved:
                    is_new[changes(part)] = True
                bound, read = self._involved_rows(policy, table, is_new, is_complete)
                matters |= (read & is_new) | (read != _before(read, table, False))
                for time, move in self._moves(policy.id, bound, table, matters):
                    moves[max(time, since)].append(move)
            yield None
        yield Selection(since, self._take(columns, table, matters), dict(moves))

    def _involved_rows(
        self, policy: Policy, table: RecordedTable, is_new: Mask, is_complete: Mask
    ) -> Involved:
        """Search only the rows that bring news. Any other is as the row before it."""
        merged = MergedRows(table, is_new)
        found = self._needs.involvements[policy.id].find(merged, is_complete)
        return Involved(*(mask[merged.stand_ins] for mask in found))

    def _moves(
        self, policy_id: str, bound: Mask, table: RecordedTable, marks: Mask
    ) -> Iterator[tuple[float, Move]]:
        """Mark the rows that begin or end an involvement, and return their moves."""
        rows = np.flatnonzero(bound != _before(bound, table, self._involved[policy_id]))
        self._involved[policy_id] = bound[table.lasts]
        marks[rows] = True
        ids, joins = table.ids(rows).map(str, object), bound[rows].tolist()
        moves = map(Move, repeat(policy_id), ids, joins)
        return zip(table.times(rows).tolist(), moves, strict=True)

    def _take(
        self, columns: RowColumns, table: RecordedTable, marks: Mask
    ) -> RowColumns:
        """Return the rows to give the monitor, and keep each element's latest."""
        size, lasts = len(self._latest), table.places[table.lasts]
        is_due = self._is_timed[columns.entities]
        is_due[table.places[marks]] = True
        is_due[:size] &= ~self._is_given
        self._is_given = is_due[lasts] | (self._is_given & (lasts < size))
        self._latest = columns[lasts]
        self._since = columns.times.max(initial=self._since).item()
        return columns[is_due]


def _before(mask: Mask, table: RecordedTable, earlier: Mask | bool) -> Mask:
    """Return a mask's value for each row's previous one, or else for its element."""
    before = np.roll(mask, 1)
    before[table.firsts] = earlier
    return before


def _with_neighbours(mask: Mask, table: RecordedTable) -> Mask:
    """Return a mask that also has the elements' rows just before and after its own."""
    wider, rows = mask.copy(), np.flatnonzero(mask)
    for step in (-1, 1):
        beside = (rows + step).clip(0, len(table) - 1)
        wider[beside[table.elements[beside] == table.elements[rows]]] = True
    return wider


def _changes(table: RecordedTable, part: Part) -> Ints:
    """Return the rows in which a part differs from their element's row before."""
    rows = table.members(part.source).rows
    (variable,) = free_variables(part.formula)
    evaluator = ColumnEvaluator(table, {variable: rows})
    values: NDArray[Any]
    if kind_of(part.formula) == "test":
        values = evaluator.truths(part.formula)
    elif evaluator.is_numeric(part.formula):
        values = evaluator.numbers(part.formula).view(int)  # so that NaN equals itself
    else:
        values = evaluator.coded(part.formula).numbered({})
    elements = table.elements[rows]
    differs = (values[1:] != values[:-1]) & (elements[1:] == elements[:-1])
    return rows[1 + np.flatnonzero(differs)]
