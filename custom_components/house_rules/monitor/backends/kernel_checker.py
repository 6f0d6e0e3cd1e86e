"""The checker that runs kernels. Like the Python one, it searches only from changes."""

from collections.abc import Collection, Iterable, Iterator
from itertools import compress, starmap
from typing import Protocol

import numpy as np

from ..codegen import RowModule
from ..contexts import Change
from .base import Ids, Matches
from .columns import Columns, KernelInput, Slots
from .kernel_expressions import Expressions


class Engine(Protocol):
    """A runner of one plan's compiled kernels."""

    @property
    def kernels(self) -> Expressions:
        """The generator that wrote the kernels, with their layout and searches."""

    def search(self, number: int, seeds: Slots, columns: KernelInput) -> Slots:
        """Run a search, and return the slots of its results, one after another."""


class KernelChecker:
    """A checker that keeps rows as columns, and has an `Engine` search them."""

    def __init__(
        self, name: str, engine: Engine, rows: Iterable[Change], matches: Iterable[Ids]
    ) -> None:
        """Continue from some rows, and the matches that they give."""
        self.name = name
        kernels = engine.kernels
        self._engine = engine
        self._arity = kernels.plan.arity
        self._columns = Columns(kernels.layout)
        self._matches = Matches(self._arity)
        self._matches.flip(matches)
        self.matches = self._matches.all
        module = RowModule(kernels.plan)
        top = [module.variable(context.name) for context in kernels.plan.top]
        leftovers = " and ".join(map(module.test, kernels.leftovers))
        self._passes_leftovers = leftovers and module.define(top, f"return {leftovers}")
        self._columns.apply(rows)
        self._columns.write()
        self._columns.sweep()

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each context."""
        return [len(table.slot_of) for table in self._columns.tables]

    def rows(self) -> Iterator[Change]:
        """Yield every row, as the change that adds it."""
        for context, table in enumerate(self._columns.tables):
            for element, slot in table.slot_of.items():
                yield context, element, None, table.rows[slot]

    def offer(self, changes: Iterable[Change], /) -> bool:
        """Take some changes."""
        self._columns.apply(changes)
        return True

    def check(self) -> Collection[Ids]:
        """Return the bindings for which the test has flipped since the last check."""
        columns = self._columns
        known: set[Ids] = set() if self._arity else set(self.matches)
        found: set[Ids] = set()
        for context, slots in self._suspects(columns.write()).items():
            if self._arity and (matched := self._matches.of[context]):
                elements = columns.tables[context].elements
                for element in matched.keys() & map(
                    elements.__getitem__, slots.tolist()
                ):
                    known.update(matched[element])
            if len(seeds := columns.live(context, slots)):
                found.update(self._found(context, seeds))
        columns.sweep()
        self._matches.flip(flipped := known ^ found)
        return flipped

    def _suspects(self, changed: dict[int, Slots]) -> dict[int, Slots]:
        """Return, by top-level context, the slots whose matches may differ."""
        if not self._arity:
            return {0: np.array([*self._columns.tables[0].slot_of.values()], np.int64)}
        suspects = {c: slots for c, slots in changed.items() if c < self._arity}
        for context in changed.keys() - suspects.keys():
            reached = self._engine.search(context, changed[context], self._columns)
            suspects[0] = np.union1d(suspects.get(0, reached), reached)
        return suspects

    def _found(self, context: int, seeds: Slots) -> Iterable[Ids]:
        top = self._columns.tables[: self._arity + 1]
        results = self._engine.search(context, seeds, self._columns)
        slots = [*zip(top, results.reshape(-1, len(top)).T.tolist(), strict=True)]
        elements = (map(table.elements.__getitem__, own) for table, own in slots)
        found = (ids[:-1] for ids in zip(*elements, strict=True))
        if not self._passes_leftovers:
            return found
        rows = zip(*(map(t.rows.__getitem__, own) for t, own in slots), strict=True)
        return compress(found, starmap(self._passes_leftovers, rows))
