"""Checks that a policy's sets are not too large, and that no sum mixes units."""

from itertools import combinations
from math import prod

from homeassistant.const import UnitOfTemperature

from ...logic import fields
from ...logic.formula import Compare, Field, Sum, Var, walk
from ...logic.policy import Policy
from ...model.errors import ConfigError
from ...model.inventory import Inventory

MOST_BINDINGS = 10_000_000_000


def check_fit(policy: Policy, inventory: Inventory) -> None:
    """Raise a `ConfigError` if a policy has too many bindings, or sums unlike units."""
    _check_bindings(policy, inventory)
    for node in walk(*policy.formulas):
        if isinstance(node, Sum):
            _check_units(node, inventory)


def _check_bindings(policy: Policy, inventory: Inventory) -> None:
    """Limit the bindings. Variables joined by `==` count as one: they are indexed."""
    elements = len(inventory.entities) + len(inventory.areas)
    if elements ** len(policy.variables) <= MOST_BINDINGS:
        return
    sizes = {name: len(inventory.members(over)) for name, over in policy.variables}
    groups = {name: frozenset({name}) for name in sizes}
    for node in walk(policy.when, policy.holds):
        if isinstance(node, Compare) and node.relation == "==":
            names = {n.name for n in walk(node) if isinstance(n, Var)} & sizes.keys()
            for one, other in combinations(names, 2):
                joined = groups[one] | groups[other]
                groups |= dict.fromkeys(joined, joined)
    count = prod(max(sizes[name] for name in group) for group in {*groups.values()})
    if count > MOST_BINDINGS:
        raise ConfigError(
            f"Its sets make {count:,} combinations, and the limit is "
            f"{MOST_BINDINGS:,}. Narrow them, or join them as in "
            "`when: window.area == ac.area`"
        )


def _check_units(total: Sum, inventory: Inventory) -> None:
    """Refuse to add watts to kilowatts, unless the term looks at the unit."""
    own = Var(total.variable)
    read = {
        n.name for n in walk(total.body) if isinstance(n, Field) and n.element is own
    }
    if fields.VALUE not in read or any("unit" in name for name in read):
        return
    members = (inventory.entities.get(id_) for id_ in inventory.members(total.over))
    units = {entity.unit: entity.id for entity in members if entity and entity.unit}
    # Temperatures all come in the home's unit.
    if len(units) > 1 and not units.keys() <= set(UnitOfTemperature):
        (a, one), (b, other), *_ = units.items()
        raise ConfigError(
            f"'sum' would add {a} ({one}) to {b} ({other}). Give them one unit in "
            f"their settings, or convert by `{total.variable}.unit` in 'of'"
        )
