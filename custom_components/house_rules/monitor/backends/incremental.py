"""Checks only the bindings that a change can reach.

A row matters only to bindings that it joins with. So each change marks those, found
through the indexes, and when the batch is over each marked binding is tested once. This
is the GEAS paper's PCC and MPCC, with indexes.
"""

from collections.abc import Callable, Collection, Iterable
from functools import cache
from operator import itemgetter
from typing import Any, Self

from ...logic.formula import AtLeast, Field, Formula, Sum, Value, Var, free_variables
from ..codegen import RowModule
from ..contexts import Change
from ..links import Loop, loop_over, reach
from ..lookups import HOME, LookupSource
from ..plan import Context, Plan
from .base import Ids, Matches
from .sorted_index import is_plain
from .tables import IndexedTable


class IncrementalChecker:
    """The default checker, in pure Python."""

    name = "python"

    def __init__(self, plan: Plan, lookups: LookupSource) -> None:
        self._tables = [IndexedTable() for _ in plan.contexts]
        self._matches = Matches(plan.arity)
        self.matches = self._matches.all
        self._marked: set[Ids] = set()
        module = _TableModule(plan, self._tables, m=lookups, marked=self._marked)
        self._test = module.binding_test()
        self._appliers = [module.applier(each, self._matches) for each in plan.contexts]
        self._caches = module.caches
        self._adder = module.adder

    def resume(self, rows: Iterable[Change], matches: Iterable[Ids]) -> Self:
        """Take over some rows, and the matches that they give, with no search."""
        adders = list(map(self._adder, self._tables))
        for context, element, _, row in rows:
            adders[context](element, row)
        self._matches.flip(matches)
        return self

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each context."""
        return [len(table.rows) for table in self._tables]

    def rows(self) -> Iterable[Change]:
        """Yield every row, as the change that adds it."""
        for context, table in enumerate(self._tables):
            for element, row in table.rows.items():
                yield context, element, None, row

    def offer(self, changes: Iterable[Change], /) -> bool:
        """Take some changes. Return False if there is certainly nothing to check."""
        for context, element, old, new in changes:
            self._appliers[context](element, old, new)
        return bool(self._marked)

    def check(self) -> Collection[Ids]:
        """Return the bindings for which the test has flipped since the last check."""
        for function in self._caches:
            function.cache_clear()
        test, matches = self._test, self.matches
        flipped = [ids for ids in self._marked if test(*ids) != (ids in matches)]
        self._marked.clear()
        self._matches.flip(flipped)
        return flipped


class _TableModule(RowModule):
    """A `RowModule` whose functions search the indexed tables."""

    def __init__(self, plan: Plan, tables: list[IndexedTable], **names: object) -> None:
        super().__init__(plan, [table.rows for table in tables], **names)
        self.caches: list[Any] = []
        self._tables = tables
        # Written before any applier, which must know every index that is asked for.
        self._marking = {context: self._marks(context) for context in plan.contexts}

    def candidates(self, node: AtLeast | Sum) -> str:
        context = self.plan.contexts[int(node.variable)]
        return self._joining(
            loop_over(self.plan, context, context.joins, free_variables(node))
        )

    def value(self, node: Formula) -> str:
        match node:
            case Sum(variable, _, Field(Var(name), column)) if name == variable:
                # With no loop in Python, a plain total is several times faster.
                read = self.refer(itemgetter(int(column)))
                return f"total([*map({read}, {self.candidates(node)})])"
        return super().value(node)

    def share(self, function: Callable[..., Value], node: AtLeast | Sum) -> str:
        if free_variables(node):
            return self.refer(function)
        self.caches.append(cache(function))
        return self.refer(self.caches[-1])

    def binding_test(self) -> Callable[..., bool]:
        """Return the plan's test, as a function of a binding's ids."""
        ids = [f"id{position}" for position in range(self.plan.arity)]
        lines = [
            f"if ({self.variable(context.name)} := "
            f"{self.refer(self._tables[context.number].rows)}.get({element})) is None: "
            "return False"
            for context, element in zip(
                self.plan.top, [*ids, self.refer(HOME)], strict=True
            )
        ]
        return self.define(ids, *lines, f"return bool({self.test(self.plan.test)})")

    def applier(self, context: Context, matches: Matches) -> Callable[..., None]:
        """Return a function that changes a row, and marks the bindings it reaches."""
        row, table = self.variable(context.name), self._tables[context.number]
        marks = self._marking[context]
        if context.number < self.plan.arity:
            of = self.refer(matches.of[context.number])
            unmarks = [f"if element in {of}: marked.update({of}[element])"]
        elif context.variable == HOME:
            unmarks = [f"marked.update({self.refer(matches.all)})"]
        else:
            unmarks = [f"{row} = old", *marks]
        return self.define(
            ["element", "old", "new"],
            "if old:",
            *(f" {line}" for line in [*table.removal(self.refer), *unmarks]),
            f"if {row} := new:",
            *(f" {line}" for line in [*table.addition(self.refer), *marks]),
        )

    def adder(self, table: IndexedTable) -> Callable[..., None]:
        """Return a function that only adds a row."""
        return self.define(["element", "new"], *table.addition(self.refer))

    def _marks(self, context: Context) -> list[str]:
        """Return lines that mark the bindings which a context's row joins with."""
        plan, lines = self.plan, []
        # With no variables there is one binding, and testing it is the quicker way.
        for loop in reach(plan, context) if plan.arity else ():
            if loop.context is not context:
                rows = self._joining(loop)
                lines.append(f"for {self.variable(loop.context.name)} in {rows}:")
            if loop.tests:
                lines.append(f"if {' and '.join(map(self.test, loop.tests))}:")
        ids = "".join(f"{self.variable(c.name)}[0], " for c in plan.top[: plan.arity])
        lines.append(f"marked.add(({ids}))")
        return [" " * depth + line for depth, line in enumerate(lines)]

    def _joining(self, loop: Loop) -> str:
        """Return an expression for at least the rows that can pass a loop's tests."""
        table = self._tables[loop.context.number]
        if loop.link:
            return table.lookup(self.refer, loop.link, self.field(loop.link.key))
        everything = self.refer(table.rows.values())
        if not loop.bands:
            return everything
        within = self.refer(table.sorted_index(loop.bands).within)
        limits = (
            f"({self.value(b.low)}, {self.value(b.high)})" for b in loop.bands.each
        )
        plain = (
            f"{self.refer(is_plain)}({self.field(f)})" for f in loop.bands.bound_fields
        )
        found = f"{within}({', '.join(limits)})"
        return f"({found} if {' and '.join(plain) or True} else {everything})"
