"""Checks every binding from scratch (ECC). Slow, and plainly right."""

from collections.abc import Collection, Hashable, Iterable
from itertools import product

from ...logic.formula import ClockUnit, Held, Opaque, Value
from ...logic.meaning import Binding, evaluate
from ..contexts import Change
from ..lookups import Asker
from ..plan import Plan, Row
from .base import Ids


class ReferenceChecker:
    """Evaluates a plan's test in a world whose elements are rows."""

    name = "reference"

    def __init__(self, plan: Plan, asker: Asker) -> None:
        self.matches: set[Ids] = set()
        self._plan = plan
        self._asker = asker
        self._rows: dict[Hashable, dict[str, Row]] = {
            context.number: {} for context in plan.contexts
        }

    def offer(self, changes: Iterable[Change], /) -> bool:
        """Take some changes."""
        for context, element, _, row in changes:
            if row is None:
                del self._rows[context][f"{context}:{element}"]
            else:
                self._rows[context][f"{context}:{element}"] = row
        return True

    def check(self) -> Collection[Ids]:
        """Return the bindings for which the test has flipped since the last check."""
        plan, before = self._plan, self.matches
        names = [context.name for context in plan.top]
        self.matches = {
            tuple(str(self.field(row, "0")) for row in rows[: plan.arity])
            for rows in product(*(self._rows[context.number] for context in plan.top))
            if evaluate(plan.test, self, dict(zip(names, rows, strict=True)))
        }
        return self.matches ^ before

    def field(self, element: str, name: str) -> Value:
        """Return a column of a row."""
        return self._rows[int(element.partition(":")[0])][element][int(name)]

    def members(self, over: Hashable) -> Collection[str]:
        """Return the rows of a context."""
        return self._rows[over]

    def clock(self, unit: ClockUnit) -> Value:
        """Never called: in a plan, clocks are lookups."""
        raise AssertionError(unit)

    def recall(self, node: Held | Opaque, binding: Binding) -> Value:
        """Answer a lookup."""
        assert isinstance(node, Opaque)
        owner, *inputs = (evaluate(part, self, binding) for part in node.inputs)
        return self._asker.ask(node.source, str(owner), *inputs)
