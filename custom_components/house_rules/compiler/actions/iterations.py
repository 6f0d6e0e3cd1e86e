"""Works out the first turns of a `repeat`, and what its variable holds in each."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ...logic.formula import FALSE, TRUE, Const, Formula, Opaque
from ...logic.functions import number
from ...model.configuration import Yaml
from ..jinja.members import member
from ..jinja.operators import is_parsed, truth
from ..jinja.scope import Scope
from ..jinja.symbols import (
    ConditionalList,
    ConditionalSymbol,
    Nothing,
    Untranslatable,
    branch,
    leaves,
    lower,
    map_cases,
)
from ..jinja.templates import translate_data
from ..jinja.value_kinds import kind_of
from .step_collector import StepCollector

#: A repeat is unrolled this many times. Later iterations rarely do anything new.
MOST_ITERATIONS = 2

type Turns = list[tuple[Formula, Any]]
"""For each turn, the test that it is taken, and a value."""


def iterations(
    collector: StepCollector, repeat: Yaml, scope: Scope
) -> tuple[Turns, bool, Formula]:
    """Return each iteration's test and variable, and whether those are all.

    Last comes the test that `for_each` is no list, which ends the run.
    """
    count = None
    refused: Formula = FALSE
    if "for_each" in repeat:
        items = collector.value(translate_data(repeat["for_each"], scope))
        entries = _entries(collector, items, scope)
        refused = _is_refused(collector, items)
        count = len(items) if isinstance(items, tuple) else None
        complete = isinstance(items, tuple | ConditionalList)
    else:
        if isinstance(written := translate_data(repeat.get("count"), scope), Const):
            count = max(int(number(written.value) or 0), 0)
        times = MOST_ITERATIONS if count is None else min(count, MOST_ITERATIONS)
        entries, complete = [(TRUE, Nothing.UNDEFINED)] * times, times == count
    turns = [
        (test, {"item": item, "index": n, "first": n == 1, "last": n == count})
        for n, (test, item) in enumerate(entries, 1)
    ]
    return turns, complete, refused


def _is_no_list(items: Any) -> bool:
    if isinstance(items, Const):
        return not str(items.value).lstrip().startswith(("[", "("))
    return isinstance(items, Nothing | Mapping)


def _is_refused(collector: StepCollector, items: Any) -> Formula:
    if not isinstance(items, ConditionalSymbol):
        return Const(_is_no_list(items))
    sides = (_is_refused(collector, side) for side in (items.then, items.otherwise))
    then, otherwise = sides
    if then is otherwise:
        return then
    return branch(collector.test(items.test), then, otherwise)


def _entries(collector: StepCollector, items: Any, scope: Scope) -> Turns:
    """Return the items of a list. Of one whose length is not known, the first few."""
    if isinstance(items, ConditionalList):
        return [*items.items]
    if isinstance(items, tuple):
        return [(TRUE, item) for item in items]
    try:
        longest = max(map(_length, leaves(items)))
        found = [map_cases(partial(_item, scope, i), items) for i in range(longest)]
        there = (truth(map_cases(_is_item, item)) for item in found)
        return [*zip(map(collector.test, there), found, strict=True)]
    except Untranslatable:
        unknown = Opaque("value", "{{ repeat.item }}", ("items",), (lower(items),))
        return [(TRUE, collector.value(unknown))]


def _length(items: Any) -> int:
    if _is_no_list(items):
        return 0
    return len(items) if isinstance(items, tuple) else MOST_ITERATIONS


def _item(scope: Scope, index: int, items: Any) -> Any:
    if _is_no_list(items):
        return Nothing.UNDEFINED
    # Rendered text may spell a list, which a formula does not read as one.
    is_text = isinstance(items, Formula) and (
        is_parsed(items) or kind_of(items) == "text"
    )
    if is_text or isinstance(items, ConditionalList):
        raise Untranslatable
    return member(scope, items, index)


def _is_item(item: Any) -> Formula:
    return Const(item not in (Nothing.UNDEFINED, Nothing.ABSENT))
