"""Checks every binding from scratch, with no index: ECC in the GEAS paper."""

from collections.abc import Collection, Iterable
from itertools import product

from ..codegen import RowModule
from ..contexts import Change
from ..lookups import LookupSource
from ..plan import Plan, Row
from .base import Ids


class ReferenceChecker:
    """A slow checker that is simple enough to test the others against."""

    name = "reference"

    def __init__(self, plan: Plan, lookups: LookupSource) -> None:
        self.matches: set[Ids] = set()
        self._rows: list[dict[str, Row]] = [{} for _ in plan.contexts]
        self._top = [self._rows[context.number].values() for context in plan.top]
        module = RowModule(plan, self._rows, m=lookups)
        rows = [module.variable(context.name) for context in plan.top]
        self._test = module.define(rows, f"return {module.test(plan.test)}")

    def offer(self, changes: Iterable[Change], /) -> bool:
        """Take some changes."""
        for context, element, _, row in changes:
            if row is None:
                del self._rows[context][element]
            else:
                self._rows[context][element] = row
        return True

    def check(self) -> Collection[Ids]:
        """Return the bindings for which the test has flipped since the last check."""
        before = self.matches
        self.matches = {
            tuple(str(row[0]) for row in rows[:-1])
            for rows in product(*self._top)
            if self._test(*rows)
        }
        return self.matches ^ before
