"""The entities, areas and other things that policies name, and whether they exist."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from homeassistant.const import ENTITY_MATCH_NONE

from ...logic import fields
from ...logic.formula import (
    AtLeast,
    Compare,
    Const,
    Field,
    Formula,
    Opaque,
    Value,
    Var,
    walk,
)
from ...logic.policy import Location
from ...model.errors import ConfigError, closest
from ...model.inventory import Entity, Inventory
from ..conditions.purposes import Target

type Kind = Literal["entity", "area", "floor", "label", "device"]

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
_REGISTRY_ID = re.compile(r'"entity_id": "([0-9a-f]{32})"')
# An opaque condition's source is its JSON.
_READ_BY_CONDITION = re.compile(
    r'"(?:entity_id|zone|after|before|above|below)":\s*(\[.*?\]|".*?")'
)


@dataclass(frozen=True, slots=True)
class Reference:
    """An entity, area, floor, label or device id that a policy names, and where."""

    kind: Kind
    id: str
    location: Location | None
    #: Whether it is in a condition. That also accepts an entity's registry id, and
    #: the id that a device had before it was split.
    in_condition: bool = False
    #: The condition's target that names it, which skips entities of other kinds.
    target: Target | None = None

    def mistake(self, inventory: Inventory) -> ConfigError | None:
        """Return a mistake if the id does not exist, or its target would skip it."""
        if self.target and _skips(self.target, inventory.entities.get(self.id)):
            kinds = (s.device_class or s.domain for s in self.target.subjects)
            return ConfigError(
                f"This condition passes over {self.id}, which is not a "
                f"{' or '.join(dict.fromkeys(kinds))} entity",
                at=self.location,
            )
        known: Mapping[str, object] = {
            "entity": inventory.entities,
            "area": inventory.areas,
            "floor": inventory.floors,
            "label": inventory.labels,
            "device": inventory.devices,
        }[self.kind]
        if self.id in known or (
            self.in_condition
            and any(
                self.id in (entity.former_device, entity.registry_id)
                for entity in inventory.entities.values()
            )
        ):
            return None
        names = {str(getattr(v, "name", v)).lower(): key for key, v in known.items()}
        return ConfigError(
            f"There is no {self.kind} with the id '{self.id}'",
            at=self.location,
            suggestion=names.get(self.id.lower()) or closest(self.id, known),
        )


def _skips(target: Target, entity: Entity | None) -> bool:
    if entity is None or entity.integration is None:  # Its class may not be known.
        return False
    return not any(subject.covers(entity) for subject in target.subjects)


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
                for each in _REGISTRY_ID.findall(node.source):
                    yield Reference("entity", each, location, in_condition=True)
            case AtLeast(over=Target() as target):
                yield from _in_target(target, location)


def _in_target(target: Target, location: Location | None) -> Iterator[Reference]:
    for ids in (target.included, target.excluded):
        kinds: dict[Kind, Collection[str]] = {
            "entity": ids.entities,
            "device": ids.devices,
            "area": ids.areas,
            "floor": ids.floors,
            "label": ids.labels,
        }
        for kind, named in kinds.items():
            selects = target if kind == "entity" and ids is target.included else None
            for each in sorted({*named} - {ENTITY_MATCH_NONE}):
                yield Reference(kind, each, location, in_condition=True, target=selects)


def _entities_in(node: Opaque) -> tuple[str, ...]:
    found = ["".join(groups) for groups in _READ_BY_TEMPLATE.findall(node.source)]
    if node.kind == "condition":
        values = " ".join(_READ_BY_CONDITION.findall(node.source))
        found += re.findall(f'"({_ID})"', values)
    return tuple(found)
