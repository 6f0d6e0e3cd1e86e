"""Turns changes of elements into changes of contexts, or more often into nothing."""

from collections.abc import Collection

from ..logic.formula import Const, Field, Opaque, walk
from .codegen import Module, Moment
from .lookups import HOME
from .plan import AGAINST, EITHER, FOR, Context, Plan, Row
from .store import Store

type Change = tuple[int, str, Row | None, Row | None]
"""A context's number, an element, and its old and new rows: `+`, `-` or `#`."""

#: What changes may do to violations, as flags: the paper's inc+ and inc-.
#: Both together are its inc?.
STARTS, ENDS = 1, 2
_EFFECTS = {FOR: STARTS, AGAINST: ENDS, EITHER: STARTS | ENDS}


class _Projection:
    """Keeps one context's rows up to date."""

    def __init__(self, context: Context, store: Store) -> None:
        self.number = context.number
        self.volatile = context.volatile
        self.polarity = context.polarity
        self.polarities = (EITHER, *context.columns.values())
        self.rows: dict[str, Row] = {}
        self.members: Collection[str] = (
            (HOME,) if context.variable == HOME else store.sets[context.over]
        )
        #: The elements on which every row depends.
        self.named = {
            str(element.value)
            for node in walk(context.guard, *context.columns)
            if isinstance(node, Field | Opaque)
            and isinstance(element := node.children[0], Const)
        }
        module = Module()
        variable = module.variable(context.variable)
        row = ", ".join([variable, *map(module.value, context.columns)])
        self.row_of = module.define(
            ["m", variable], f"if {module.test(context.guard)}: return ({row},)"
        )

    def effect(self, old: Row | None, new: Row | None) -> int:
        """Return what it may do to violations that one row replaces another."""
        if old is None:
            return _EFFECTS[self.polarity]
        if new is None:
            return _EFFECTS[-self.polarity]
        effect = _EFFECTS[EITHER] if self.volatile else 0
        for before, after, polarity in zip(old, new, self.polarities, strict=True):
            if before != after:
                effect |= _EFFECTS[polarity if after else -polarity]
        return effect


class Contexts:
    """The contexts of one plan."""

    def __init__(self, plan: Plan, store: Store, present: Moment) -> None:
        self._projections = [_Projection(context, store) for context in plan.contexts]
        self._present = present

    def update(self, elements: Collection[str]) -> tuple[list[Change], int]:
        """Look at elements again, and return the changes and their effect."""
        changes: list[Change] = []
        effect = 0
        for context in self._projections:
            members, rows, stale = context.members, context.rows, elements
            if context.named and not context.named.isdisjoint(elements):
                stale = dict.fromkeys([*elements, *members])
            for element in stale:
                old = rows.get(element)
                if element in members:
                    new = context.row_of(self._present, element)
                elif old is None:
                    continue
                else:
                    new = None
                if new == old and not (new and context.volatile):
                    continue
                if new is None:
                    del rows[element]
                else:
                    rows[element] = new
                changes.append((context.number, element, old, new))
                effect |= context.effect(old, new)
        return changes, effect
