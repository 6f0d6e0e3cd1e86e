"""The scope in which a template or condition is translated."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...logic import fields
from ...logic.formula import Const, Formula, Var
from ...model.configuration import Yaml
from ...model.inventory import Inventory
from .definitions import Definitions
from .symbols import Element, StateOf, States, Symbol, Untranslatable, lift, optional
from .value_kinds import kind_of

#: The most entities that a template may range over, as each adds to its formula.
MAX_LISTED = 200

type Listing = Callable[[str], Sequence[str] | None]
type Translators[T] = Mapping[str, Callable[[Yaml, Scope], T]]


@dataclass(frozen=True, slots=True)
class Scope:
    """The inventory, variables and dialect with which a template is translated."""

    inventory: Inventory
    #: Whether the dialect is that of policies, and not that of automations.
    policy: bool = False
    #: Whether templates are limited ones, which cannot read states or the time.
    limited: bool = False
    #: Plain data, formulas, state objects, or what `translate_data` returns.
    variables: Mapping[str, Any] = field(default_factory=dict)
    #: A policy's `variables`.
    definitions: Definitions = field(default_factory=Definitions)
    #: The direct members of each group, for `expand`.
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: The files that can be imported, by name.
    custom_templates: Mapping[str, str] = field(default_factory=dict)
    #: Lists the states that an entity can have while it is available, if it can.
    states_of: Listing = lambda _: None
    #: Lists the options of an `input_select`, unless they may change.
    options_of: Listing = lambda _: None
    #: Where a template that uses `random` is written, so that each has its own result.
    place: str = ""
    #: By name, what translates the conditions and triggers that ask about policies.
    conditions: Translators[Formula] = field(default_factory=dict)
    triggers: Translators[Iterable[Any]] = field(default_factory=dict)
    #: A cache of translated templates, shared with every scope that is made from this.
    translated: dict[Hashable, Symbol] = field(
        default_factory=dict, compare=False, repr=False
    )

    def bind(self, name: str, areas: bool = False) -> Scope:
        """Return this scope with a policy's variable, over entities or over areas."""
        return self.with_variables({name: Element(Var(name), areas)})

    def with_variables(self, variables: Mapping[str, Any]) -> Scope:
        """Return this scope with more variables, which hide any of the same names."""
        return replace(self, variables={**self.variables, **variables})

    def lookup(self, name: str) -> Symbol | None:
        """Return the value of a variable, if there is one."""
        return lift(self.variables[name]) if name in self.variables else None

    def fixed_inventory(self) -> Inventory:
        """Return the inventory, if it may be taken as constant. A policy's may not."""
        if self.policy or not self.inventory.complete:
            raise Untranslatable
        return self.inventory

    def listed(self, value: Symbol) -> Symbol:
        """Return a value to iterate over: `states.light` becomes every light."""
        if not isinstance(value, States):
            return value
        entities = self.fixed_inventory().entities.values()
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

    def maybe_missing(self, value: Formula, absent: Symbol) -> Symbol:
        """Return a field that is `absent` if missing, or unknown in a policy."""
        always_there = kind_of(value) != "any"
        return value if self.policy or always_there else optional(value, absent)
