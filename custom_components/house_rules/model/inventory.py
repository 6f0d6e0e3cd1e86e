"""A snapshot of a home's registries: entities, areas, floors, labels and devices."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Protocol, runtime_checkable

from ..logic import fields
from ..logic.formula import Value


@dataclass(frozen=True, kw_only=True, slots=True)
class Entity:
    """An entity's registry data: what stays the same from one state to the next."""

    id: str
    name: str
    device_class: str | None = None
    unit: str | None = None
    integration: str | None = None
    #: Its own area, or else its device's.
    area: str | None = None
    floor: str | None = None
    device: str | None = None
    #: The device of which its device is a child.
    parent_device: str | None = None
    #: The id that its device, or that parent, had before Home Assistant split it.
    former_device: str | None = None
    #: Its own labels.
    labels: frozenset[str] = frozenset()
    #: The labels of its device, its parent device and its area.
    inherited_labels: frozenset[str] = frozenset()
    #: The id by which device triggers, conditions and actions name it.
    registry_id: str | None = None
    #: The id of the policy whose sensor or switch it is.
    policy: str | None = None
    category: str | None = None
    hidden: bool = False
    #: What it can be set to: `options`, `hvac_modes`, `min`, `max` and the like.
    capabilities: Mapping[str, Any] = field(default_factory=dict)

    @property
    def domain(self) -> str:
        """The part of the id before the dot."""
        return self.id.partition(".")[0]

    @property
    def devices(self) -> set[str]:
        """The ids by which a target's `device_id` reaches it."""
        return {*filter(None, (self.device, self.parent_device, self.former_device))}

    @property
    def fields(self) -> dict[str, Value]:
        """The fields that formulas can read, by name."""
        return {
            fields.NAME: self.name,
            fields.AREA: self.area,
            fields.FLOOR: self.floor,
            fields.DEVICE: self.device,
            fields.LABELS: tuple(sorted(self.labels | self.inherited_labels)),
        }


@dataclass(frozen=True, kw_only=True, slots=True)
class Area:
    """An area of the home, such as a room, with its floor and labels."""

    id: str
    name: str
    floor: str | None = None
    labels: frozenset[str] = frozenset()

    @property
    def fields(self) -> dict[str, Value]:
        """The fields that formulas can read, by name."""
        return {
            fields.NAME: self.name,
            fields.FLOOR: self.floor,
            fields.LABELS: tuple(sorted(self.labels)),
        }


type Element = Entity | Area


@runtime_checkable
class ElementSet(Hashable, Protocol):
    """A set of entities or areas for a quantifier to range over. `str` describes it."""

    def contains(self, element: Element) -> bool:
        """Return whether an entity or area is a member."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Inventory:
    """A home's entities and areas, and the names of its floors, labels and devices."""

    #: This and the other mappings are keyed by id.
    entities: Mapping[str, Entity] = field(default_factory=dict)
    areas: Mapping[str, Area] = field(default_factory=dict)
    floors: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    devices: Mapping[str, str] = field(default_factory=dict)
    #: False if the registries were not at hand, so that more may exist than is here.
    complete: bool = False

    def element(self, element_id: str) -> Element | None:
        """Return the entity or area with an id."""
        return self.entities.get(element_id) or self.areas.get(element_id)

    def name(self, element_id: str) -> str:
        """Return what the user calls an entity or area."""
        element = self.element(element_id)
        return element.name if element else element_id

    def members(self, over: Hashable) -> list[str]:
        """Return the ids of the members of a set, sorted."""
        return sorted(element.id for element in self._members(over))

    def has_members(self, over: Hashable) -> bool:
        """Return whether a set has any member."""
        return any(self._members(over))

    def _members(self, over: Hashable) -> Iterator[Element]:
        assert isinstance(over, ElementSet)
        return filter(over.contains, chain(self.entities.values(), self.areas.values()))
