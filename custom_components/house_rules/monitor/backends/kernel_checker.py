"""The checker that runs kernels. Like the Python one, it searches only from changes."""

from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from ..codegen import RowModule
from ..contexts import Change
from ..lookups import HOME
from .base import Ids, Matches
from .columns import Columns
from .kernel_expressions import Expressions


class Engine(Protocol):
    """A runner of one plan's compiled kernels."""

    @property
    def kernels(self) -> Expressions:
        """The generator that wrote the kernels, with their layout and searches."""

    def search(self, number: int, seeds: Sequence[int], columns: Columns) -> list[int]:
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
        #: By context: the slots that have been filled or emptied, and their elements.
        self._changed: dict[int, dict[int, str]] = {}
        module = RowModule(kernels.plan)
        top = [module.variable(context.name) for context in kernels.plan.top]
        leftovers = " and ".join(map(module.test, kernels.leftovers)) or "True"
        self._passes_leftovers = module.define(top, f"return {leftovers}")
        self.offer(rows)
        self._changed.clear()

    def offer(self, changes: Iterable[Change], /) -> bool:
        """Take some changes."""
        for context, element, old, new in changes:
            changed = self._changed.setdefault(context, {})
            if old is not None:
                changed[self._columns.remove(context, element)] = element
            if new is not None:
                changed[self._columns.add(context, element, new)] = element
        return True

    def check(self) -> Collection[Ids]:
        """Return the bindings for which the test has flipped since the last check."""
        known: set[Ids] = set() if self._arity else set(self.matches)
        found: set[Ids] = set()
        for context, elements in self._suspects().items():
            slot_of = self._columns.slots[context].of
            for element in elements if self._arity else ():
                known.update(self._matches.of[context].get(element, ()))
            if seeds := [slot_of[e] for e in elements if e in slot_of]:
                found.update(self._found(context, seeds))
        self._changed.clear()
        self._columns.sweep()
        self._matches.flip(flipped := known ^ found)
        return flipped

    def _suspects(self) -> dict[int, set[str]]:
        """Return, by top-level context, the elements whose matches may differ."""
        if not self._arity:
            return {0: {HOME}}
        suspects: dict[int, set[str]] = {}
        for context, changed in self._changed.items():
            if context < self._arity:
                suspects.setdefault(context, set()).update(changed.values())
            elif reached := self._engine.search(context, list(changed), self._columns):
                rows = self._columns.slots[0].rows
                suspects.setdefault(0, set()).update(str(rows[s][0]) for s in reached)
        return suspects

    def _found(self, context: int, seeds: list[int]) -> Iterable[Ids]:
        results = self._engine.search(context, seeds, self._columns)
        top = self._columns.slots[: self._arity + 1]
        for start in range(0, len(results), len(top)):
            rows = [each.rows[results[start + n]] for n, each in enumerate(top)]
            if self._passes_leftovers(*rows):
                yield tuple(str(row[0]) for row in rows[:-1])
