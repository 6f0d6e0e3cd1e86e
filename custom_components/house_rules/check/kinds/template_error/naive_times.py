"""Finds a date and time with no time zone that meets one which has a zone."""

from collections.abc import Iterator
from itertools import pairwise

from jinja2 import nodes

from ....logic.functions import boolean
from ....model.inventory import Inventory
from .parsed import called, entity_of
from .places import Mistake, Place, Zone
from .rewriting import quoted, rewritten
from .run_types import RunTypes

_RAISES = "raises an error"
_OUTCOMES = {
    **dict.fromkeys(("lt", "lteq", "gt", "gteq"), _RAISES),
    "eq": "is never true",
    "ne": "is always true",
}


def naive_times(
    place: Place, types: RunTypes, inventory: Inventory
) -> Iterator[Mistake]:
    """Yield each subtraction or comparison of which only one side has a zone."""
    source = place.template.source
    for use in place.template.having(nodes.Sub, nodes.Compare):
        naive = [
            (side, outcome)
            for left, right, outcome in _pairs(use.node)
            for side, other in ((left, right), (right, left))
            if types.zones.of(side) in (Zone.LOCAL, Zone.NAIVE)
            and types.zones.of(other) is Zone.AWARE
        ]
        if not naive or "tzinfo" in repr(use.guards):
            continue
        (side, outcome), text = naive[0], quoted(use.node, source)
        if clock := _time_without_date(place, side, inventory):
            yield Mistake(
                text,
                f"{text} cannot work, since {clock} has a time and no date",
                "Read it with `today_at` in place of `as_datetime`",
            )
            continue
        is_clear = all(types.zones.of(each) is Zone.LOCAL for each, _ in naive)
        changes = [(each, "as_local({})") for each, _ in naive if is_clear]
        yield Mistake(
            text,
            f"{text} {outcome}, since {quoted(side, source)} has no time zone "
            "and the other side has one",
            "Give it a zone with `as_local`, or read a time of day with `today_at`",
            rewritten(source, use.node, *changes),
        )


def _pairs(node: nodes.Node) -> Iterator[tuple[nodes.Node, nodes.Node, str]]:
    """Yield the operands that meet, with what happens if only one has a zone."""
    if isinstance(node, nodes.Sub):
        yield node.left, node.right, _RAISES
    elif isinstance(node, nodes.Compare):
        sides = pairwise([node.expr, *(operand.expr for operand in node.ops)])
        for (left, right), operand in zip(sides, node.ops, strict=True):
            if operand.op in _OUTCOMES:
                yield left, right, _OUTCOMES[operand.op]


def _time_without_date(
    place: Place, side: nodes.Node, inventory: Inventory
) -> str | None:
    """Return the name of a helper that has only a time, if a side may read one."""
    whole = place.template.tree if isinstance(side, nodes.Name) else side
    for node in (whole, *whole.find_all((nodes.Call, nodes.Filter))):
        name, arguments = called(node)
        read = entity_of(arguments[0]) if name == "as_datetime" and arguments else None
        entity = inventory.entities.get(read or "")
        settings = entity.capabilities if entity else {}
        if entity and "has_time" in settings and not boolean(settings.get("has_date")):
            return entity.name
    return None
