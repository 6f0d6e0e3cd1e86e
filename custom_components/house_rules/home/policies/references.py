"""The entities, areas and other things that policies name, and whether they exist."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from ...logic import fields
from ...logic.formula import Compare, Const, Field, Formula, Value, Var, walk
from ...logic.policy import Location
from ..inventory import Inventory
from ..mistakes import Mistake, closest

type Kind = Literal["entity", "area", "floor", "label", "device"]

_KINDS: dict[str, Kind] = {
    fields.AREA: "area",
    fields.FLOOR: "floor",
    fields.DEVICE: "device",
    fields.LABELS: "label",
}


@dataclass(frozen=True, slots=True)
class Reference:
    """An id, where the user wrote it."""

    kind: Kind
    id: str
    location: Location | None

    def mistake(self, inventory: Inventory) -> Mistake | None:
        """Return the mistake that this is, if nothing has the id."""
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
