"""What a purpose-specific trigger or condition is, and the entities that it is for."""

from collections.abc import Mapping
from dataclasses import dataclass

from homeassistant.util import unit_conversion as units

from ..configuration import Yaml
from ..inventory import Area, Entity, Inventory
from ..mistakes import Mistake
from .raw import resolve_entity, split_ids
from .symbols import Untranslatable

_TARGET_KEYS = ("entity_id", "device_id", "area_id", "floor_id", "label_id")


@dataclass(frozen=True, slots=True)
class Subject:
    """A kind of entity, and the attribute to read in place of its state."""

    domain: str
    device_class: str | None = None
    attribute: str | None = None


@dataclass(frozen=True, slots=True)
class Purpose:
    """What a condition tests of each entity, and what a trigger waits for.

    With no `values`, `option` or `measured`, any value will do.
    """

    subjects: tuple[Subject, ...]
    values: tuple[str, ...] = ()
    #: The option in which the user gives the values.
    option: str | None = None
    #: It is about having none of the values.
    negated: bool = False
    #: A trigger fires only on a change from one of these, if there are any.
    origins: tuple[str, ...] = ()
    #: It compares a number with a `threshold`.
    measured: bool = False
    converter: type[units.BaseUnitConverter] | None = None
    #: The number that is 100%.
    full_scale: float = 100
    #: A trigger fires on every change to a value that will do, and not just the first.
    repeats: bool = False
    #: An area, say, also stands for its configuration and diagnostic entities.
    any_category: bool = False


@dataclass(frozen=True, slots=True)
class Target:
    """The entities of one kind among those that a `target` stands for."""

    subject: Subject
    any_category: bool
    #: The ids under each of `_TARGET_KEYS`.
    entities: tuple[str, ...]
    devices: frozenset[str]
    areas: frozenset[str]
    floors: frozenset[str]
    labels: frozenset[str]

    def __str__(self) -> str:
        places = sorted(self.devices | self.areas | self.floors | self.labels)
        kind = self.subject.device_class or self.subject.domain
        return f"the {kind} entities of {', '.join([*self.entities, *places])}"

    @property
    def is_direct(self) -> bool:
        """Whether it names its entities, and nothing else."""
        return not (self.devices or self.areas or self.floors or self.labels)

    def contains(self, element: Entity | Area) -> bool:
        """Return whether an entity or area is a member."""
        if not isinstance(element, Entity) or element.domain != self.subject.domain:
            return False
        if self.subject.device_class not in (None, element.device_class):
            return False
        if element.id in self.entities:
            return True
        reached = (
            element.device in self.devices
            or element.area in self.areas
            or element.floor in self.floors
            or bool(element.inherited_labels & self.labels)
        )
        primary = self.any_category or element.category is None
        labelled = bool(element.labels & self.labels)
        return not element.hidden and (labelled or (reached and primary))

    def members(self, inventory: Inventory) -> list[str]:
        """Return the members now. A named entity of no known class is taken for one."""
        if not self.is_direct and not inventory.complete:
            raise Untranslatable
        named = [
            entity_id
            for entity_id in self.entities
            if entity_id.startswith(f"{self.subject.domain}.")
            if (entity := inventory.entities.get(entity_id)) is None
            or entity.device_class is None
            or self.contains(entity)
        ]
        return [
            *dict.fromkeys(named + ([] if self.is_direct else inventory.members(self)))
        ]


def targets(purpose: Purpose, raw: Yaml, inventory: Inventory) -> list[Target]:
    """Return what a trigger or condition, with its options lifted, is for."""
    implied = {"sun": "sun.sun", "zone": raw.get("zone")}.get(
        purpose.subjects[0].domain
    )
    written = {"entity_id": implied} if implied else raw.get("target")
    if not isinstance(written, Mapping) or not written.keys() <= {*_TARGET_KEYS}:
        raise Mistake(
            "This needs a 'target' with entity_id, area_id or the like", at=raw
        )
    named, *places = (split_ids(written.get(key)) for key in _TARGET_KEYS)
    entities = tuple(resolve_entity(name, inventory) or name for name in named)
    return [
        Target(subject, purpose.any_category, entities, *map(frozenset, places))
        for subject in purpose.subjects
    ]
