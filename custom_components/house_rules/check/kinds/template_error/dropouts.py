"""Finds expressions that raise an error while a state or an attribute has no value."""

from collections.abc import Iterator

from homeassistant.core import valid_entity_id
from jinja2 import nodes

from ....analysis.kinds.fragile.changes import can_drop_out
from ....analysis.rules import is_helper
from ....model.inventory import Inventory
from ....model.yaml_nodes import descendants
from ....model.yaml_values import is_template
from .parsed import Use, called, entity_of, path_of
from .places import Mistake, Place
from .rewriting import quoted
from .run_types import RunTypes

_ALWAYS_THERE = ("input_datetime.", "sun.", "zone.")
_CONVERSIONS = ("float", "int", "as_timestamp")
#: The keys with which a trigger makes sure of its entity's new state.
_FILTERS = frozenset({"above", "below", "not_to", "not_from", "value_template"})


def unguarded_readings(
    place: Place, types: RunTypes, inventory: Inventory
) -> Iterator[Mistake]:
    """Yield each conversion or sum that has no default, and no test before it."""
    source = place.template.source
    for use in place.template.having(nodes.Call, nodes.Filter, nodes.Getattr):
        entity, attribute = _reading(use.node, types)
        if not entity or is_helper(entity) or entity.startswith(_ALWAYS_THERE):
            continue
        outer, (name, arguments) = use.parent, called(use.parent)
        if name in _CONVERSIONS:
            fails = arguments == [use.node] and not getattr(outer, "kwargs", ())
        else:
            fails = bool(attribute) and isinstance(
                outer, nodes.Sub | nodes.Mul | nodes.Div
            )
        if not (outer and fails) or _is_tested(place, use, entity):
            continue
        who = inventory.name(entity)
        lack = f"has no `{attribute}`" if attribute else "is unavailable or unknown"
        # An attribute can be missing with no dropout, as a dark light's brightness is.
        is_exposed = can_drop_out(entity) and not (
            attribute or use.guards or _depends_on_states(place)
        )
        yield Mistake(
            f"no default for {entity} {attribute}",
            f"{quoted(outer, source)} raises an error while {who} {lack}",
            "Test that it has a value first, or give it a default",
            is_risk=True,
            dropout_of=entity if is_exposed else None,
            cause=("dropout", entity) if is_exposed else None,
        )


def _depends_on_states(place: Place) -> bool:
    """Return whether a test on the way reads an entity, which may rule dropouts out."""
    return any(
        is_template(node) or valid_entity_id(node) or node == "device"
        for node in descendants(place.context.tests)
        if isinstance(node, str)
    )


def _reading(node: nodes.Node, types: RunTypes) -> tuple[str | None, str]:
    """Return the entity that an expression reads, with the attribute if it is one."""
    match called(node), path_of(node):
        case (
            "state_attr",
            [nodes.Const(value=str(entity)), nodes.Const(value=str(name))],
        ), _:
            return entity, name
        case _, ("states", domain, own, "attributes", name):
            return f"{domain}.{own}", name
        case _, ("trigger", "to_state" | "from_state", "state"):
            return types.source_of(node), ""
    return entity_of(node), ""


def _is_tested(place: Place, use: Use, entity: str) -> bool:
    """Return whether a trigger, condition or `if` on the way looks at an entity."""
    context = place.context
    triggers = (trigger.written for trigger in context.triggers or ())
    filters = [raw for raw in triggers if raw.keys() & _FILTERS or raw.get("to")]
    words = {entity, *path_of(use.node)[1:2]}
    texts = [
        *(
            node
            for node in descendants([context.tests, filters])
            if isinstance(node, str)
        ),
        *(repr(test) for test, _ in use.guards),
    ]
    return any(word in text for text in texts for word in words)
