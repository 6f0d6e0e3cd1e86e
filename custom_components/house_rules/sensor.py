"""The counts of violations and conflicts."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from homeassistant.components.sensor import (
    RestoreSensor,
    SensorEntity,
    SensorEntityDescription,
    SensorStateClass,
)
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .const import DOMAIN
from .entity import HouseRulesEntity
from .runtime import signals
from .runtime.house import House, HouseEntry

PARALLEL_UPDATES = 0
MOST_LISTED = 25


@dataclass(frozen=True, kw_only=True)
class CountDescription(SensorEntityDescription):
    """A count, and when it changes."""

    signal: str
    count: Callable[[House], int | None]
    attributes: Callable[[House], dict[str, Any] | None] = lambda _house: None


def _violation_attributes(house: House) -> dict[str, Any]:
    return {"policies": dict(Counter(house.violations.counts).most_common(MOST_LISTED))}


def _conflict_attributes(house: House) -> dict[str, Any] | None:
    if (report := house.conflicts.report) is None:
        return None
    return {
        "kinds": dict(Counter(finding.kind for finding in house.conflicts.open)),
        "automations": report.coverage.automations,
        "fully_modelled": report.coverage.fully_modelled,
    }


VIOLATIONS = CountDescription(
    key="violations",
    state_class=SensorStateClass.MEASUREMENT,
    signal=signals.VIOLATIONS,
    count=lambda h: sum(h.violations.counts.values()) if h.is_running else None,
    attributes=_violation_attributes,
)
CONFLICTS = CountDescription(
    key="conflicts",
    state_class=SensorStateClass.MEASUREMENT,
    signal=signals.CONFLICTS,
    count=lambda h: len(h.conflicts.open) if h.conflicts.report else None,
    attributes=_conflict_attributes,
)
TOTAL = CountDescription(
    key="violations_total",
    state_class=SensorStateClass.TOTAL_INCREASING,
    signal=signals.VIOLATIONS,
    count=lambda house: house.violations.started,
)


async def async_setup_entry(
    _hass: HomeAssistant,
    entry: HouseEntry,
    async_add_entities: AddConfigEntryEntitiesCallback,
) -> None:
    """Add the sensors."""
    house = entry.runtime_data
    async_add_entities(
        [Count(house, VIOLATIONS), Count(house, CONFLICTS), Total(house, TOTAL)]
    )


class Count(HouseRulesEntity, SensorEntity):
    """How many there are."""

    entity_description: CountDescription

    def __init__(self, house: House, description: CountDescription) -> None:
        super().__init__(
            house, f"sensor.{DOMAIN}_{description.key}", description.signal
        )
        self.entity_description = description
        self._attr_unique_id = self._attr_translation_key = description.key

    @property
    def native_value(self) -> int | None:
        """The count."""
        return self.entity_description.count(self.house)

    @property
    def extra_state_attributes(self) -> dict[str, Any] | None:
        """What the count is made of."""
        return self.entity_description.attributes(self.house)


class Total(Count, RestoreSensor):
    """How many there have ever been."""

    _earlier = 0

    async def async_added_to_hass(self) -> None:
        """Carry on from before the restart."""
        await super().async_added_to_hass()
        last = await self.async_get_last_sensor_data()
        if last and isinstance(last.native_value, int):
            # An entity that is given a new id is added again, and has counted already.
            self._earlier = last.native_value - self.house.violations.started

    @property
    def native_value(self) -> int:
        """The count."""
        return self._earlier + (super().native_value or 0)
