"""Checks only the bindings that a change can reach (PCC and MPCC, with indexes).

A row matters only to bindings that it joins with. So each change marks those, found
through the indexes, and when the batch is over each marked binding is tested once.
"""

from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any

from ...logic.formula import AtLeast, Sum, Value, free_variables
from ..codegen import RowModule
from ..contexts import Change
from ..links import Link, best_link, reach
from ..lookups import HOME, Asker
from ..plan import Context, Plan, Row
from .base import Ids, Matches
from .tables import Table


class IncrementalChecker:
    """The default checker, in pure Python."""

    name = "python"

    def __init__(self, plan: Plan, asker: Asker) -> None:
        self.tables = [Table() for _ in plan.contexts]
        self._matches = Matches(plan.arity)
        self.matches = self._matches.all
        self._marked: set[Ids] = set()
        self._arity = plan.arity
        module = _TableModule(plan, self.tables, m=asker, marked=self._marked)
        self._markers = [module.marker(context) for context in plan.contexts]
        self._test = module.binding_test()
        self._caches = module.caches

    def offer(self, changes: Iterable[Change], /) -> bool:
        """Take some changes. Return False if there is certainly nothing to check."""
        for context, element, old, new in changes:
            if old is not None:
                self.tables[context].remove(element)
                if context > self._arity:
                    self._markers[context](old)
                elif context == self._arity:
                    self._marked.update(self.matches)
                elif element in (matches_of := self._matches.of[context]):
                    self._marked.update(matches_of[element])
            if new is not None:
                self.tables[context].add(element, new)
                self._markers[context](new)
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
    """Generated functions that search the tables."""

    def __init__(self, plan: Plan, tables: list[Table], **names: object) -> None:
        super().__init__(plan, **names)
        self.caches: list[Any] = []
        self._tables = tables

    def candidates(self, node: AtLeast | Sum) -> str:
        context = self.plan.contexts[int(node.variable)]
        link = best_link(context.joins, context, free_variables(node))
        return self._rows(context, link)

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

    def marker(self, context: Context) -> Callable[[Row], None]:
        """Return a function that marks the bindings which a row joins with."""
        plan, lines = self.plan, []
        # With no variables there is one binding, and testing it is the quicker way.
        for loop in reach(plan, context) if plan.arity else ():
            if loop.context is not context:
                rows = self._rows(loop.context, loop.link)
                lines.append(f"for {self.variable(loop.context.name)} in {rows}:")
            if loop.tests:
                lines.append(f"if {' and '.join(map(self.test, loop.tests))}:")
        ids = "".join(f"{self.variable(c.name)}[0], " for c in plan.top[: plan.arity])
        lines.append(f"marked.add(({ids}))")
        nested = [" " * depth + line for depth, line in enumerate(lines)]
        return self.define([self.variable(context.name)], *nested)

    def _rows(self, context: Context, link: Link | None) -> str:
        table = self._tables[context.number]
        if link is None:
            return self.refer(table.rows.values())
        index = table.index(int(link.column.name))
        find = index.possibly_equal if link.loose else index.equal
        return f"{self.refer(find)}({self.field(link.key)})"
