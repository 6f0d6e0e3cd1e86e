"""What a template or condition can see."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...logic import fields
from ...logic.formula import Const, Formula, Var
from ...model.configuration import Yaml
from ...model.inventory import Inventory
from .symbols import Element, StateOf, States, Symbol, Untranslatable, lift, optional
from .value_kinds import kind_of

#: The most entities that a template may range over, as each adds to its formula.
MAX_LISTED = 200


@dataclass(frozen=True, slots=True)
class Scope:
    """The home, the dialect and the variables."""

    inventory: Inventory
    policy: bool = False
    #: Plain data, formulas, state objects, or what `translate_data` returns.
    variables: Mapping[str, Any] = field(default_factory=dict)
    #: The direct members of each group, for `expand`.
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: Where the template is written, if that matters: it tells dice apart.
    place: str = ""
    #: By name, the meanings of the conditions and triggers that ask about policies.
    conditions: Mapping[str, Callable[[Yaml, Scope], Formula]] = field(
        default_factory=dict
    )
    triggers: Mapping[str, Callable[[Yaml, Scope], Iterable[Any]]] = field(
        default_factory=dict
    )
    #: What templates have come to, shared with every scope that is made from this.
    translated: dict[Hashable, Symbol] = field(
        default_factory=dict, compare=False, repr=False
    )

    def bind(self, name: str, areas: bool = False) -> Scope:
        """Return this scope with a policy's variable, over entities or over areas."""
        return self.with_variables({name: Element(Var(name), areas)})

    def with_variables(self, variables: Mapping[str, Any]) -> Scope:
        """Return this scope with more variables, which hide those of their names."""
        return replace(self, variables={**self.variables, **variables})

    def lookup(self, name: str) -> Symbol | None:
        """Return the value of a variable, if there is one."""
        return lift(self.variables[name]) if name in self.variables else None

    def settled_inventory(self) -> Inventory:
        """Return the inventory, if what it says can stand in a formula."""
        if self.policy or not self.inventory.complete:
            raise Untranslatable
        return self.inventory

    def listed(self, value: Symbol) -> Symbol:
        """Return a value to iterate over: `states.light` becomes every light."""
        if not isinstance(value, States):
            return value
        entities = self.settled_inventory().entities.values()
        found = [e.id for e in entities if value.domain in (None, e.domain)]
        if len(found) > MAX_LISTED:
            raise Untranslatable
        return tuple(StateOf(Const(entity_id)) for entity_id in found)

    def state(self, of: StateOf) -> Formula:
        """Return an entity's state, as this dialect reads it."""
        return of.read(fields.STATE if self.policy else fields.RAW_STATE)

    def last_changed(self, of: StateOf) -> Formula:
        """Return when an entity's state last changed, as this dialect reads it."""
        return of.read(fields.LAST_CHANGED if self.policy else fields.RAW_LAST_CHANGED)

    def missable(self, value: Formula, absent: Symbol) -> Symbol:
        """Return a field that may be missing: `absent` then, or in a policy unknown."""
        always_there = kind_of(value) != "any"
        return value if self.policy or always_there else optional(value, absent)
