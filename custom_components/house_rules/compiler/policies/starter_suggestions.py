"""Says which starters suit a home, and why the others do not."""

from collections.abc import Collection, Hashable
from functools import cache
from itertools import islice

from ...logic import fields
from ...logic.formula import ClockUnit, Held, Opaque, Temporal, Value
from ...logic.meaning import Binding, evaluate
from ...logic.policy import Policy
from ...model.entity_record import as_value
from ...model.inventory import Inventory
from .policy_config import parse_policies
from .starters import blocks_for, catalogue

#: The most bindings of one starter to try.
_MOST_BINDINGS = 2000
_TOO_MANY = "Your devices are too many for it, or differ in their units."
_UNBREAKABLE = "None of your devices could break it. Are they in their areas?"


def obstacles(inventory: Inventory, degrees: str) -> dict[str, str | None]:
    """Return why each starter does not suit the home. Those that do come first.

    A starter suits a home that has devices for it, and could violate it.
    """
    policy_config = parse_policies(blocks_for(catalogue()), inventory, degrees)
    lacking = policy_config.empty_sets(inventory)
    # A default, as in `| float(0)`, would hide that an unknown number may be large.
    worlds = _RegistryWorld(inventory, None), _RegistryWorld(inventory, 1e9)
    found: dict[str, str | None] = dict.fromkeys(catalogue(), _TOO_MANY)
    for policy in policy_config.policies:
        if names := lacking.get(policy.id):
            empty = (over for over in policy.sets if str(over) in names)
            sets = " and no ".join(dict.fromkeys(map(_in_words, empty)))
            found[policy.id] = f"Found no {sets}."
        else:
            is_breakable = any(_can_break(policy, world) for world in worlds)
            found[policy.id] = None if is_breakable else _UNBREAKABLE
    order = sorted(found, key=lambda k: (bool(found[k]), catalogue()[k].name))
    return {name: found[name] for name in order}


def _in_words(over: Hashable) -> str:
    return getattr(over, "hint", None) or str(over).replace("_", " ")


def _can_break(policy: Policy, world: _RegistryWorld) -> bool:
    names, broken = [name for name, _ in policy.variables], policy.broken
    return any(
        evaluate(broken, world, dict(zip(names, ids, strict=True))) is not False
        for ids in islice(policy.bindings(world.members), _MOST_BINDINGS)
    )


class _RegistryWorld:
    """A `World` for evaluating policies, which knows the registries but no states."""

    def __init__(self, inventory: Inventory, number: float | None) -> None:
        """`number` is the value of every state as a number."""
        self._number = number
        self._entities = inventory.entities
        self._members = cache(inventory.members)

    def field(self, element: str, name: str, /) -> Value:
        entity = self._entities[element]
        if name == fields.VALUE:
            return self._number
        if name == fields.AREA:
            return entity.area or element  # With no area, it shares one with nothing.
        if name.startswith(fields.ATTRIBUTE):
            return as_value(
                entity.capabilities.get(name.removeprefix(fields.ATTRIBUTE))
            )
        return entity.fields.get(name)

    def members(self, over: Hashable, /) -> Collection[str]:
        return self._members(over)

    def clock(self, _unit: ClockUnit, /) -> Value:
        return None

    def recall(self, node: Temporal | Opaque, binding: Binding, /) -> Value:
        return evaluate(node.body, self, binding) if isinstance(node, Held) else None
