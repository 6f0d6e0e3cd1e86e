"""Finds conversions that raise an error while an entity has no value."""

from collections.abc import Iterator

from jinja2 import nodes

from ....analysis.rules import is_helper
from ....model.inventory import Inventory
from ....model.yaml_nodes import descendants
from .parsed import Use, called, entity_of
from .places import Mistake, Place, Role
from .rewriting import quoted, rewritten

_ALWAYS_THERE = ("input_datetime.", "zone.")


def unguarded_conversions(place: Place, inventory: Inventory) -> Iterator[Mistake]:
    """Yield each `float` or `int` of a state that has no default and no test before it.

    A test that raises an error counts as false, which is usually what is wanted.
    """
    if place.role in (Role.CONDITION, Role.TRIGGER):
        return
    source = place.template.source
    for use in place.template.having(nodes.Call, nodes.Filter):
        name, arguments = called(node := use.node)
        if name not in ("float", "int") or arguments[1:] or getattr(node, "kwargs", ()):
            continue
        entity = entity_of(arguments[0]) if arguments else None
        if not entity or is_helper(entity) or entity.startswith(_ALWAYS_THERE):
            continue
        if not _is_tested(place, use, entity):
            is_filter = isinstance(node, nodes.Filter) and not source.count(f"{name}()")
            yield Mistake(
                f"no default for {entity}",
                f"{quoted(node, source)} raises an error while "
                f"{inventory.name(entity)} is unavailable or unknown",
                f"Test `has_value('{entity}')` first, or give `{name}` a default",
                rewritten(source, node, (node, "{}(0)")) if is_filter else None,
                is_risk=True,
            )


def _is_tested(place: Place, use: Use, entity: str) -> bool:
    """Return whether a trigger, condition or `if` on the way looks at an entity."""
    context = place.context
    triggers = [trigger.written for trigger in context.triggers or ()]
    limits = [
        t for t in triggers if t.keys() & {"above", "below", "not_to", "value_template"}
    ]
    texts = (
        node for node in descendants([context.tests, limits]) if isinstance(node, str)
    )
    return any(entity in text for text in texts) or any(
        entity in repr(test) or entity_of(test) == entity for test, _ in use.guards
    )
