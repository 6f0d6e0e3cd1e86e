"""Bindings as columns, each with the steps for which it lasts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ...logic.formula import Field, Formula, walk
from ...logic.formula_kinds import kind_of
from .evaluator import ColumnEvaluator
from .table import Ints, Mask, Table


@dataclass(frozen=True, slots=True)
class Bindings:
    """Some bindings. Each lasts from its `begin` up to its `end`, at least one step."""

    #: For each variable, its row of the table in each binding.
    rows: Mapping[str, Ints]
    begin: Ints
    end: Ints

    def __len__(self) -> int:
        return len(self.begin)

    def __getitem__(self, which: Ints) -> Bindings:
        rows = {name: own[which] for name, own in self.rows.items()}
        return Bindings(rows, self.begin[which], self.end[which])

    def where(self, mask: Mask) -> Bindings:
        """Return the bindings that a mask selects."""
        return self if mask.all() else self[np.flatnonzero(mask)]

    def joined(self, own: Ints, others: Bindings, theirs: Ints) -> Bindings:
        """Return some pairs of these bindings and others, which overlap in time."""
        left, right = self[own], others[theirs]
        return Bindings(
            {**left.rows, **right.rows},
            np.maximum(left.begin, right.begin),
            np.minimum(left.end, right.end),
        )

    def passing(self, tests: Iterable[Formula], table: Table) -> Ints:
        """Return the positions of the bindings for which some tests are all true."""
        rows, left = self.rows, np.arange(len(self))
        for test in sorted(tests, key=_reads_text):
            if not len(left):
                break
            passed = np.flatnonzero(ColumnEvaluator(table, rows).is_true(test))
            if len(passed) < len(left):
                rows = {name: own[passed] for name, own in rows.items()}
                left = left[passed]
        return left

    def while_counted(
        self, owners: Ints, begin: Ints, end: Ints, count: int, *, is_reached: bool
    ) -> Bindings:
        """Return the parts of these bindings in which `count` is reached, or is not.

        What is counted are stretches of steps, each within the binding of its owner.
        """
        every = np.arange(len(self))
        owners = np.concatenate([owners, owners, every, every])
        steps = np.concatenate([begin, end, self.begin, self.end])
        changes = np.repeat([1, -1, 0], [len(begin), len(end), 2 * len(self)])
        order = np.lexsort((steps, owners))
        owners, steps, counts = owners[order], steps[order], changes[order].cumsum()
        parts = np.flatnonzero(
            (owners[:-1] == owners[1:])
            & (steps[:-1] < steps[1:])
            & ((counts[:-1] >= count) == is_reached)
        )
        return Bindings(self[owners[parts]].rows, steps[parts], steps[parts + 1])


def _reads_text(test: Formula) -> bool:
    """Return whether a test is one of the slower ones, which are best made last."""
    operations = (node for node in walk(test) if not isinstance(node, Field))
    return any(kind_of(part) == "text" for n in operations for part in n.children)
