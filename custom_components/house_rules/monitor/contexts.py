"""Turns changes of elements into changes of contexts, or more often into nothing."""

from collections.abc import Callable, Collection
from functools import partial

from ..logic.formula import Const, Field, Opaque, walk
from .codegen import Moment, RecordModule
from .lookups import HOME
from .plan import AGAINST, EITHER, FOR, Context, Row
from .store import NO_RECORD, Store

type Change = tuple[int, str, Row | None, Row | None]
"""A context's number, an element, and its old and new rows: `+`, `-` or `#`."""
type Projection = Callable[[str, list[Change]], int]
"""Looks at an element again, adds any changes to a list, and returns their effect."""

#: What changes may do to violations, as flags: the paper's inc+ and inc-.
#: Both together are its inc?.
STARTS, ENDS = 1, 2
_EFFECTS = {FOR: STARTS, AGAINST: ENDS, EITHER: STARTS | ENDS}


def projection(context: Context, store: Store, present: Moment) -> Projection:
    """Return the function that keeps a context up to date. It starts empty."""
    members = (HOME,) if context.variable == HOME else store.sets[context.over]
    module = RecordModule(
        m=present,
        members=members,
        rows={},
        records=store.records,
        NO_RECORD=NO_RECORD,
        replacement=partial(_effect_of_replacing, context),
    )
    element = module.variable(context.variable)
    row = ", ".join([element, *map(module.value, context.columns)])
    unchanged = "new is old" if context.volatile else "new == old"
    project: Projection = module.define(
        [element, "changes"],
        f"old, new = rows.get({element}), None",
        f"if {element} in members:",
        f" record = records.get({element}, NO_RECORD)",
        f" if {module.test(context.guard)}: new = ({row},)",
        f"if {unchanged}: return 0",
        f"changes.append(({context.number}, {element}, old, new))",
        "if new is None:",
        f" del rows[{element}]",
        f" return {_EFFECTS[-context.polarity]}",
        f"rows[{element}] = new",
        f"if old is None: return {_EFFECTS[context.polarity]}",
        "return replacement(old, new)",
    )
    named = {
        str(subject.value)
        for node in walk(context.guard, *context.columns)
        if isinstance(node, Field | Opaque)
        and isinstance(subject := node.children[0], Const)
    }
    return _with_named(project, named, members) if named else project


def _with_named(
    project: Projection, named: set[str], members: Collection[str]
) -> Projection:
    """Widen a projection to the elements on which every row depends."""

    def project_all(element: str, changes: list[Change]) -> int:
        effect = project(element, changes)
        if element in named:
            for member in members:
                effect |= project(member, changes)
        return effect

    return project_all


def _effect_of_replacing(context: Context, old: Row, new: Row) -> int:
    effect = _EFFECTS[EITHER] if context.volatile else 0
    for position, polarity in enumerate(context.columns.values(), 1):
        if old[position] != new[position]:
            effect |= _EFFECTS[polarity if new[position] else -polarity]
    return effect
