"""A `Table` of plain records, and what checking it at every step finds."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from custom_components.house_rules.logic.formula import Clock, Const, contains
from custom_components.house_rules.logic.functions import number
from custom_components.house_rules.logic.meaning import evaluate
from custom_components.house_rules.monitor.columnar.table import Coded, Members


@dataclass
class RecordTable:
    """Rows are tuples of an element, its record, its first step and its end."""

    rows: list
    sets: dict

    @classmethod
    def random(cls, random, sets, record, steps=12):
        """Give each member of some sets a few records, one after another."""
        elements = sorted({element for members in sets.values() for element in members})
        rows = []
        for element in elements:
            cuts = sorted(random.sample(range(1, steps), random.randrange(5)))
            spans = pairwise([0, *cuts, steps])
            rows += [(element, record(element), *span) for span in spans]
        return cls(rows, sets)

    def __len__(self):
        return len(self.rows)

    def members(self, source):
        ids = [source.value] if isinstance(source, Const) else self.sets[source]
        own = [(n, *row[2:]) for n, row in enumerate(self.rows) if row[0] in ids]
        return Members(*np.array(own, int).reshape(-1, 3).T)

    def has_state(self, rows):
        return np.ones(len(rows), bool)

    def ids(self, rows):
        return Coded.of([self.rows[row][0] for row in rows])

    def coded(self, field, rows):
        return Coded([self.rows[n][1].get(field) for n in rows], np.arange(len(rows)))

    def numbers(self, field, rows, *, parsed=False):
        values, codes = self.coded(field, rows)
        return Coded([*map(number, values)] if parsed else values, codes).numbers()

    def violating_rows(self, policy):
        """Return the rows that are in a violation at some step, by the definition."""
        assert not contains(Clock, *policy.formulas)
        found = set()
        for step in {row[2] for row in self.rows}:
            world = Moment(self, step)
            for ids in policy.bindings(world.members):
                if evaluate(policy.broken, world, policy.binding(ids)):
                    found.update(world.rows[element] for element in ids)
        return found


class Moment:
    """A table's `World` at one step."""

    def __init__(self, table, step):
        self._table, self.members = table, table.sets.get
        self.rows = {
            element: row
            for row, (element, _, begin, end) in enumerate(table.rows)
            if begin <= step < end
        }

    def field(self, element, name):
        return self._table.rows[self.rows[element]][1].get(name)
