"""The entities, areas and other things that policies name, and whether they exist."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from ...logic import fields
from ...logic.formula import Compare, Const, Field, Formula, Opaque, Value, Var, walk
from ...logic.policy import Location
from ..inventory import Inventory
from ..mistakes import Mistake, closest
from ..rules.effects_states import STATES

type Kind = Literal["entity", "area", "floor", "label", "device", "state"]

_KINDS: dict[str, Kind] = {
    fields.AREA: "area",
    fields.FLOOR: "floor",
    fields.DEVICE: "device",
    fields.LABELS: "label",
}
_ID = r"[a-z_]+\.[a-z0-9_]+"
_READ_BY_TEMPLATE = re.compile(
    rf"\bstates\.({_ID})"
    rf"|\b(?:states|is_state|state_attr|is_state_attr|has_value|expand)"
    rf"\(\s*['\"]({_ID})['\"]\s*[,)]"
)
# An opaque condition's source is its JSON.
_READ_BY_CONDITION = re.compile(
    r'"(?:entity_id|zone|after|before|above|below)":\s*(\[.*?\]|".*?")'
)


@dataclass(frozen=True, slots=True)
class Reference:
    """An id, where the user wrote it."""

    kind: Kind
    id: str
    location: Location | None
    #: For a state that is none of them, the states that there are.
    choices: tuple[str, ...] = ()

    def mistake(self, inventory: Inventory) -> Mistake | None:
        """Return the mistake that this is, if nothing has the id."""
        if self.kind == "state":
            return Mistake(
                f"The state is never '{self.id}', only {', '.join(self.choices)}",
                at=self.location,
                suggestion=closest(self.id, self.choices),
            )
        known: Mapping[str, object] = {
            "entity": inventory.entities,
            "area": inventory.areas,
            "floor": inventory.floors,
            "label": inventory.labels,
            "device": inventory.devices,
        }[self.kind]
        if self.id in known:
            return None
        names = {str(getattr(v, "name", v)).lower(): key for key, v in known.items()}
        return Mistake(
            f"There is no {self.kind} with the id '{self.id}'",
            at=self.location,
            suggestion=names.get(self.id.lower()) or closest(self.id, known),
        )


def references_in(
    formula: Formula, variables: Mapping[str, Kind], location: Location | None
) -> Iterator[Reference]:
    """Yield the ids that a formula reads, or compares with an element's own ids."""

    def kind_of(node: Formula) -> Kind | None:
        if isinstance(node, Var):
            return variables.get(node.name)
        return _KINDS.get(node.name) if isinstance(node, Field) else None

    def named(kind: Kind | None, value: Value) -> Iterator[Reference]:
        for item in value if isinstance(value, tuple) else (value,):
            if kind and isinstance(item, str):
                yield Reference(kind, item, location)

    for node in walk(formula):
        match node:
            case Field(Const(entity_id)):
                yield from named("entity", entity_id)
            case Compare("==", side, Const(value)):
                yield from named(kind_of(side), value)
            case Compare("in", side, Const(tuple() as values)):
                yield from named(kind_of(side), values)
            case Compare("in", Const(value), Field(_, fields.LABELS)):
                yield from named("label", value)
            case Opaque():
                yield from named("entity", _entities_in(node))


def _entities_in(node: Opaque) -> tuple[str, ...]:
    found = ["".join(groups) for groups in _READ_BY_TEMPLATE.findall(node.source)]
    if node.kind == "condition":
        values = " ".join(_READ_BY_CONDITION.findall(node.source))
        found += re.findall(f'"({_ID})"', values)
    return tuple(found)


def impossible_states(
    formula: Formula, domains: Mapping[str, Collection[str]], location: Location | None
) -> Iterator[Reference]:
    """Yield the states sought in an entity, if it can have none of them.

    `domains` are those of each variable's set.
    """
    sought: dict[Formula, list[Value]] = {}
    for node in walk(formula):
        match node:
            case Compare("==", Field(owner, fields.STATE), Const(str(state))):
                sought.setdefault(owner, []).append(state)
            case Compare("in", Field(owner, fields.STATE), Const(tuple() as states)):
                sought.setdefault(owner, []).extend(states)
    for owner, wanted in sought.items():
        own: Collection[str] = ()
        match owner:
            case Var(name):
                own = domains.get(name, ())
            case Const(str(entity_id)):
                own = [entity_id.partition(".")[0]]
        if own and all(domain in STATES for domain in own):
            choices = tuple(dict.fromkeys(s for d in sorted(own) for s in STATES[d]))
            if set(wanted).isdisjoint(choices):
                yield from (
                    Reference("state", str(s), location, choices) for s in wanted
                )
