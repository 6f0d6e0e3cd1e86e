"""Checks only the bindings that a change can reach (PCC and MPCC, with indexes).

A row matters only to bindings that it joins with. So each change marks those, found
through the indexes, and when the batch is over each marked binding is tested once.
"""

from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any

from ...logic.formula import AtLeast, Field, Formula, Sum, Value, free_variables
from ..codegen import Module, is_numeric
from ..contexts import Change
from ..lookups import HOME, Asker
from ..plan import Context, Plan, Row
from .tables import Link, Table, links

type _Ids = tuple[str, ...]


class IncrementalChecker:
    """The default checker, in pure Python."""

    def __init__(self, plan: Plan, asker: Asker) -> None:
        self.matches: set[_Ids] = set()
        self._matches_of: dict[str, set[_Ids]] = {HOME: self.matches}
        self._asker = asker
        self._top = len(plan.top)
        self._tables = [Table() for _ in plan.contexts]
        module = _RowModule(plan, self._tables)
        self._markers = [module.marker(context) for context in plan.contexts]
        self._test = module.binding_test()
        self._caches = module.caches

    def check(self, changes: Iterable[Change]) -> Collection[_Ids]:
        """Make some changes, and return the bindings for which the test has flipped."""
        marked: set[_Ids] = set()
        for context, element, old, new in changes:
            if old is not None:
                self._tables[context].remove(element)
                if context >= self._top:
                    self._markers[context](old, marked)
                elif element in self._matches_of:
                    marked |= self._matches_of[element]
            if new is not None:
                self._tables[context].add(element, new)
                self._markers[context](new, marked)
        if not marked:
            return ()
        for function in self._caches:
            function.cache_clear()
        test, asker, matches = self._test, self._asker, self.matches
        flipped = [ids for ids in marked if test(asker, *ids) != (ids in matches)]
        for ids in flipped:
            self._flip(ids)
        return flipped

    def _flip(self, ids: _Ids) -> None:
        self.matches ^= {ids}
        for element in set(ids):
            matches = self._matches_of.setdefault(element, set())
            matches ^= {ids}
            if not matches:
                del self._matches_of[element]


class _RowModule(Module):
    """Generated functions in which variables are rows."""

    def __init__(self, plan: Plan, tables: list[Table]) -> None:
        super().__init__()
        self.caches: list[Any] = []
        self._plan = plan
        self._tables = tables

    def field(self, node: Field) -> str:
        return f"{self.value(node.element)}[{int(node.name)}]"

    def is_numeric(self, node: Formula) -> bool:
        return is_numeric(
            self._plan.formula_of(node) if isinstance(node, Field) else node
        )

    def candidates(self, node: AtLeast | Sum) -> str:
        context = self._plan.contexts[int(node.variable)]
        return self._rows(context, _link(context, context.joins, free_variables(node)))

    def share(self, function: Callable[..., Value], node: AtLeast | Sum) -> str:
        if free_variables(node):
            return self.refer(function)
        self.caches.append(cache(function))
        return self.refer(self.caches[-1])

    def binding_test(self) -> Callable[..., bool]:
        """Return the plan's test, as a function of a binding's ids."""
        ids = [f"id{position}" for position in range(self._plan.arity)]
        lines = [
            f"if ({self.variable(context.name)} := "
            f"{self.refer(self._tables[context.number].rows)}.get({element})) is None: "
            "return False"
            for context, element in zip(
                self._plan.top, [*ids, self.refer(HOME)], strict=True
            )
        ]
        test = self.test(self._plan.test)
        return self.define(["m", *ids], *lines, f"return bool({test})")

    def marker(self, context: Context) -> Callable[[Row, set[_Ids]], None]:
        """Return a function that marks the bindings which a row joins with."""
        plan = self._plan
        path = dict.fromkeys([*reversed(plan.top), *context.outer, context])
        joins = [*plan.joins, *(join for step in path for join in step.joins)]
        unbound = [step for step in path if step is not context]
        bound = {context.name}
        lines: list[str] = []
        while True:
            for join in [join for join in joins if free_variables(join) <= bound]:
                joins.remove(join)
                lines.append(f"if {self.test(join)}:")
            if not unbound:
                break
            step = min(unbound, key=lambda step: _cost(step, joins, bound))
            rows = self._rows(step, _link(step, joins, bound))
            lines.append(f"for {self.variable(step.name)} in {rows}:")
            unbound.remove(step)
            bound.add(step.name)
        ids = "".join(f"{self.variable(c.name)}[0], " for c in plan.top[: plan.arity])
        lines.append(f"marked.add(({ids}))")
        if not plan.arity:
            lines = lines[-1:]
        nested = [" " * depth + line for depth, line in enumerate(lines)]
        return self.define([self.variable(context.name), "marked"], *nested)

    def _rows(self, context: Context, link: Link | None) -> str:
        table = self._tables[context.number]
        if link is None:
            return self.refer(table.rows.values())
        index = table.index(int(link.column.name))
        find = index.possibly_equal if link.loose else index.equal
        return f"{self.refer(find)}({self.field(link.key)})"


def _link(
    context: Context, joins: list[Formula], bound: Collection[str]
) -> Link | None:
    """Return an index that leads from the rows at hand to a context's."""
    usable = (
        link
        for link in links(joins, context.name)
        if all(name in bound for name in free_variables(link.key))
    )
    return min(usable, key=lambda link: link.loose, default=None)


def _cost(context: Context, joins: list[Formula], bound: Collection[str]) -> int:
    """Rank a context by how many rows it will offer: one, some or all."""
    if context.variable == HOME:
        return 0
    return 1 if _link(context, joins, bound) else 2
