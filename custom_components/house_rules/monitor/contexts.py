"""Projects changes of elements onto a plan's contexts. Most change nothing there."""

from collections.abc import Callable, Collection, Container, Iterable
from itertools import chain

from ..logic.formula import Const, Field, Opaque, walk
from .codegen import RecordModule, View
from .lookups import HOME
from .plan import AGAINST, EITHER, FOR, Context, Row
from .store import NO_RECORD, Store

type Change = tuple[int, str, Row | None, Row | None]
"""A context's number, an element, and its old and new rows. None means no row."""
type Projection = Callable[[str, list[Change]], int]
"""Re-reads an element, appends any changes to a list, and returns their effect."""

#: An *effect*: flags for whether changes may start violations, end them, or both. The
#: GEAS paper calls these inc+, inc- and inc?.
STARTS, ENDS = 1, 2
_EFFECTS = {FOR: STARTS, AGAINST: ENDS, EITHER: STARTS | ENDS}


def projection(
    contexts: Iterable[Context],
    store: Store,
    present: View,
    also: Callable[[RecordModule], Iterable[str]] = lambda _module: (),
    involved: Container[str] | None = None,
) -> Projection:
    """Return the function that keeps contexts up to date. They start empty.

    It runs for every change that a policy reads, so it is generated as one function
    with as few calls as possible. `also` may add source lines to it. If `involved` is
    given, top-level variables are bound only to the elements in it.
    """
    module = RecordModule(m=present, records=store.records, NO_RECORD=NO_RECORD)
    lines = ["effect, record = 0, records.get(element, NO_RECORD)"]
    dependents: dict[str, list[Collection[str]]] = {}
    for context in contexts:
        members = (HOME,) if context.variable == HOME else store.sets[context.over]
        is_member = f"element in {module.refer(members)}"
        if involved is not None and not context.outer and context.variable != HOME:
            is_member = f"element in {module.refer(involved)} and {is_member}"
        lines += _lines(module, context, is_member)
        for element in _named(context):
            dependents.setdefault(element, []).append(members)
    project: Projection = module.define(
        ["element", "changes"], *lines, *also(module), "return effect"
    )

    def project_dependents(element: str, changes: list[Change]) -> int:
        effect = project(element, changes)
        if element in dependents:
            for member in dict.fromkeys(chain(*dependents[element])):
                effect |= project(member, changes) if member != element else 0
        return effect

    return project_dependents if dependents else project


def _lines(module: RecordModule, context: Context, is_member: str) -> list[str]:
    rows = module.refer({})
    row = ", ".join(["element", *map(module.value, context.columns)])
    passes = f"{is_member} and {module.test(context.guard)}"
    replaced = _effect_of_replacing(context)
    return [
        f"if {passes}:",
        f" old, new = {rows}.get(element), ({row},)",
        f" if {'True' if context.volatile else 'new != old'}:",
        f"  {rows}[element] = new",
        f"  changes.append(({context.number}, element, old, new))",
        f"  effect |= {replaced} if old else {_EFFECTS[context.polarity]}",
        f"elif element in {rows}:",
        f" changes.append(({context.number}, element, {rows}.pop(element), None))",
        f" effect |= {_EFFECTS[-context.polarity]}",
    ]


def _named(context: Context) -> set[str]:
    """Return the elements on which every row of a context depends."""
    return {
        str(subject.value)
        for node in walk(context.guard, *context.columns)
        if isinstance(node, Field | Opaque)
        and isinstance(subject := node.children[0], Const)
    }


def _effect_of_replacing(context: Context) -> str:
    """Return an expression for the effect of a row `new` that differs from `old`."""
    polarities = context.columns.values()
    if context.volatile or not any(polarities):
        return str(_EFFECTS[EITHER])
    return " | ".join(
        f"(0 if old[{n}] == new[{n}] else "
        f"{_EFFECTS[polarity]} if new[{n}] else {_EFFECTS[-polarity]})"
        for n, polarity in enumerate(polarities, 1)
    )
