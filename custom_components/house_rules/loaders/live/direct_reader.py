"""Reads entities and set members straight from a running Home Assistant."""

from collections.abc import Callable, Collection, Hashable, Iterator
from functools import cached_property

from homeassistant.const import ATTR_DEVICE_CLASS
from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er

from ...compiler.policies.sets import SetDefinition
from ...model.entity_record import EntityRecord
from ...model.inventory import Area, Entity
from ...monitor.forecast import ForecastTooLarge
from ...monitor.store import NO_RECORD, Record
from .registries import read_area, read_entity

#: The most entities to read for sets, which limits how long the event loop is held.
MOST_ENTITIES = 5_000


class DirectReader:
    """A short-lived reader of the entities, areas and sets of a running home.

    It reads each on demand and caches it, so do not keep it past an `await`.
    """

    def __init__(
        self, hass: HomeAssistant, known: Callable[[str], Entity | Area | None]
    ) -> None:
        """`known` gives an element that has been read already, and is up to date."""
        self._known = known
        self._hass = hass
        self._registry = er.async_get(hass)
        self._elements: dict[str, Entity | Area | None] = {}
        self._records: dict[str, Record] = {}
        self._sets: dict[Hashable, dict[str, None]] = {}

    def element(self, element_id: str) -> Entity | Area | None:
        """Return an entity or area."""
        if element := self._known(element_id):
            return element
        if element_id not in self._elements:
            hass = self._hass
            area = ar.async_get(hass).async_get_area(element_id)
            self._elements[element_id] = (
                read_area(area)
                if area
                else read_entity(hass, element_id, hass.states.get(element_id))
            )
        return self._elements[element_id]

    def record(self, element_id: str) -> Record:
        """Return an element's fields."""
        if element_id not in self._records:
            state = self._hass.states.get(element_id)
            self._records[element_id] = self.record_in(element_id, state)
        return self._records[element_id]

    def record_in(self, element_id: str, state: State | None) -> Record:
        """Return the fields that an element would have in some state."""
        element = self.element(element_id)
        if not isinstance(element, Entity):
            return element.fields if element else NO_RECORD
        record = EntityRecord(element, self._hass.config.units.temperature_unit)
        return record.after(state, state.last_reported_timestamp) if state else record

    def members(self, over: Hashable) -> Collection[str]:
        """Return the ids of a set's elements, or raise `ForecastTooLarge`."""
        if over not in self._sets:
            assert isinstance(over, SetDefinition)
            candidates = self._candidates(over)
            if len(self._elements.keys() | candidates) > MOST_ENTITIES:
                raise ForecastTooLarge
            found = filter(None, map(self.element, candidates))
            self._sets[over] = {each.id: None for each in found if over.contains(each)}
        return self._sets[over]

    def _candidates(self, over: SetDefinition) -> Collection[str]:
        if over.of_areas:
            return ar.async_get(self._hass).areas.keys()
        prefixes = tuple(f"{domain}." for domain in over.domains) or ""
        found = [each for each in self._entity_ids if each.startswith(prefixes)]
        if classes := dict(over.keys).get("device_class"):
            return [e for e in found if not classes.isdisjoint(self._device_classes(e))]
        return found

    def _device_classes(self, entity_id: str) -> Iterator[str | None]:
        """Yield an entity's possible device classes, without reading all of it."""
        if state := self._hass.states.get(entity_id):
            yield str(state.attributes.get(ATTR_DEVICE_CLASS))
        if entry := self._registry.entities.get(entity_id):
            yield entry.device_class or entry.original_device_class

    @cached_property
    def _entity_ids(self) -> list[str]:
        entries = self._registry.entities.values()
        enabled = (entry.entity_id for entry in entries if not entry.disabled_by)
        return [*dict.fromkeys([*self._hass.states.async_entity_ids(), *enabled])]
