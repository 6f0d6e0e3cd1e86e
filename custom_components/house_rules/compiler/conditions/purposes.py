"""Describes purpose-specific triggers and conditions, and resolves their targets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from homeassistant.util import unit_conversion as units

from ...model.configuration import Yaml
from ...model.errors import ConfigError
from ...model.inventory import Element, Entity, Inventory
from ...model.yaml_values import EXCLUDE, TARGET_KEYS, resolve_entity, split_ids
from ..jinja.symbols import Untranslatable


@dataclass(frozen=True, slots=True)
class PurposeSubject:
    """A kind of entity that a purpose applies to, and the attribute to read, if any."""

    domain: str
    device_class: str | None = None
    attribute: str | None = None

    def covers(self, entity: Entity) -> bool:
        """Return whether an entity is of this kind."""
        has_class = self.device_class in (None, entity.device_class)
        return has_class and entity.domain == self.domain


@dataclass(frozen=True, slots=True)
class Purpose:
    """The definition of a purpose-specific trigger or condition, such as `door.opened`.

    It says what a condition tests of each entity, and what a trigger waits for. With no
    `values`, `option` or `measured`, every value passes.
    """

    subjects: tuple[PurposeSubject, ...]
    values: tuple[str, ...] = ()
    #: The option in which the user gives the values.
    option: str | None = None
    #: Whether an entity passes when it has none of the values.
    negated: bool = False
    #: A trigger fires only on a change from one of these, if there are any.
    origins: tuple[str, ...] = ()
    #: Whether it compares a number with a `threshold`.
    measured: bool = False
    converter: type[units.BaseUnitConverter] | None = None
    #: The number that is 100%.
    full_scale: float = 100
    #: Whether a trigger fires on every change to a passing value, not just the first.
    repeats: bool = False
    #: Whether a targeted area or device includes configuration and diagnostic entities.
    any_category: bool = False
    #: Further kinds of entity that it applies to. A target with one is untranslatable.
    unmodelled: tuple[PurposeSubject, ...] = ()


@dataclass(frozen=True, slots=True)
class TargetIds:
    """The ids that a `target` or its `exclude` lists. Groups are not expanded."""

    entities: tuple[str, ...]
    devices: frozenset[str]
    areas: frozenset[str]
    floors: frozenset[str]
    labels: frozenset[str]

    def __str__(self) -> str:
        return ", ".join([*self.entities, *sorted(self.places)])

    @property
    def places(self) -> frozenset[str]:
        """The device, area, floor and label ids, which need the registries."""
        return self.devices | self.areas | self.floors | self.labels

    def select(self, entity: Entity, *, any_category: bool, hidden: bool) -> bool:
        """Return whether these ids select an entity."""
        if entity.id in self.entities:
            return True
        reached = (
            not self.devices.isdisjoint(entity.devices)
            or entity.area in self.areas
            or entity.floor in self.floors
            or bool(entity.inherited_labels & self.labels)
        )
        primary = any_category or entity.category is None
        labelled = bool(entity.labels & self.labels)
        return (hidden or not entity.hidden) and (labelled or (reached and primary))


@dataclass(frozen=True, slots=True)
class Target:
    """The set of entities of one kind that a purpose-specific `target` selects."""

    subject: PurposeSubject
    any_category: bool
    included: TargetIds
    excluded: TargetIds
    #: All the subjects of its trigger or condition, including `subject`.
    subjects: tuple[PurposeSubject, ...] = ()

    def __str__(self) -> str:
        first, *_ = *self.subjects, self.subject
        kind = first.device_class or first.domain
        but = f" except {text}" if (text := str(self.excluded)) else ""
        return f"the {kind} entities of {self.included}{but}"

    @property
    def kinds(self) -> list[Target]:
        """The same target for each of `subjects`. A home may well have only one."""
        return [replace(self, subject=subject) for subject in self.subjects]

    @property
    def is_direct(self) -> bool:
        """Whether it names entities, and nothing else."""
        return not (self.included.places or self.excluded.places)

    def contains(self, element: Element) -> bool:
        """Return whether an entity or area is a member."""
        return (
            isinstance(element, Entity)
            and self.subject.covers(element)
            and self.included.select(
                element, any_category=self.any_category, hidden=False
            )
            and not self._excludes(element)
        )

    def _excludes(self, entity: Entity) -> bool:
        return self.excluded.select(entity, any_category=True, hidden=True)

    def members(self, inventory: Inventory) -> list[str]:
        """Return the present members, with any named entity of unknown class."""
        if not self.is_direct and not inventory.complete:
            raise Untranslatable
        named = [
            entity_id
            for entity_id in self.included.entities
            if entity_id.startswith(f"{self.subject.domain}.")
            for entity in [
                inventory.entities.get(entity_id) or Entity(id=entity_id, name="")
            ]
            if self.contains(entity)
            or (entity.device_class is None and not self._excludes(entity))
        ]
        reached = inventory.members(self) if self.included.places else []
        return [*dict.fromkeys(named + reached)]


def targets(purpose: Purpose, raw: Yaml, inventory: Inventory) -> list[Target]:
    """Return a target for each subject. `raw` has been through `lift_options`."""
    subjects = purpose.subjects
    implied = {"sun": "sun.sun", "zone": raw.get("zone")}.get(subjects[0].domain)
    written = {"entity_id": implied} if implied else raw.get("target")
    if not isinstance(written, Mapping) or written.keys() - {*TARGET_KEYS, EXCLUDE}:
        raise ConfigError(
            "This needs a 'target' with entity_id, area_id or the like", at=raw
        )
    exclude = written.get(EXCLUDE) or {}
    if not isinstance(exclude, Mapping) or exclude.keys() - {*TARGET_KEYS}:
        raise ConfigError("'exclude' needs entity_id, area_id or the like", at=written)
    ids = _ids(written, inventory), _ids(exclude, inventory)
    others = (Target(s, purpose.any_category, *ids) for s in purpose.unmodelled)
    if any(other.members(inventory) for other in others):
        raise Untranslatable
    return [Target(s, purpose.any_category, *ids, subjects) for s in subjects]


def _ids(written: Yaml, inventory: Inventory) -> TargetIds:
    named, *places = (split_ids(written.get(key)) for key in TARGET_KEYS)
    entities = tuple(resolve_entity(name, inventory) or name for name in named)
    return TargetIds(entities, *map(frozenset, places))
