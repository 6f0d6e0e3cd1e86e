"""The sensors that count violations and conflicts."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from homeassistant.components.recorder.history import get_last_state_changes
from homeassistant.components.sensor import (
    RestoreSensor,
    SensorEntity,
    SensorEntityDescription,
    SensorStateClass,
)
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback
from homeassistant.helpers.recorder import get_instance
from sqlalchemy.exc import SQLAlchemyError

from .const import DOMAIN
from .entity import HouseRulesEntity
from .runtime import signals
from .runtime.runtime_data import HouseRulesEntry, RuntimeData

_LOGGER = logging.getLogger(__name__)
PARALLEL_UPDATES = 0
MOST_LISTED = 25
#: How many recorded states of the total to read. Restarts add some with no number.
_STATES_ASKED = 10


@dataclass(frozen=True, kw_only=True)
class CountDescription(SensorEntityDescription):
    """The description of a count sensor: how to count, and the signal to update on."""

    signal: str
    count: Callable[[RuntimeData], int | None]
    attributes: Callable[[RuntimeData], dict[str, Any] | None] = lambda _runtime: None


def _violation_attributes(runtime: RuntimeData) -> dict[str, Any]:
    unchecked = runtime.unchecked()
    return {
        "policies": dict(Counter(runtime.violations.counts).most_common(MOST_LISTED)),
        "unchecked": unchecked[:MOST_LISTED],
        "unchecked_count": len(unchecked),
    }


def _conflict_attributes(runtime: RuntimeData) -> dict[str, Any] | None:
    if (report := runtime.conflicts.report) is None:
        return None
    return {
        "kinds": dict(Counter(finding.kind for finding in runtime.conflicts.open)),
        "automations": report.coverage.automations,
        "fully_modelled": report.coverage.fully_modelled,
        "undecided": report.coverage.undecided,
        "complete": runtime.conflicts.is_complete,
    }


def _conflict_count(runtime: RuntimeData) -> int | None:
    """Return the open conflicts. Only an analysis that finished can say "none"."""
    conflicts = runtime.conflicts
    return len(conflicts.open) or (0 if conflicts.is_complete else None)


VIOLATIONS = CountDescription(
    key="violations",
    state_class=SensorStateClass.MEASUREMENT,
    signal=signals.VIOLATIONS,
    count=lambda r: sum(r.violations.counts.values()) if r.is_running else None,
    attributes=_violation_attributes,
)
CONFLICTS = CountDescription(
    key="conflicts",
    state_class=SensorStateClass.MEASUREMENT,
    signal=signals.CONFLICTS,
    count=_conflict_count,
    attributes=_conflict_attributes,
)
TOTAL = CountDescription(
    key="violations_total",
    state_class=SensorStateClass.TOTAL_INCREASING,
    signal=signals.VIOLATIONS,
    count=lambda runtime: runtime.violations.total,
)


async def async_setup_entry(
    _hass: HomeAssistant,
    entry: HouseRulesEntry,
    async_add_entities: AddConfigEntryEntitiesCallback,
) -> None:
    """Add the sensors."""
    runtime = entry.runtime_data
    async_add_entities(
        [
            CountSensor(runtime, VIOLATIONS),
            CountSensor(runtime, CONFLICTS),
            TotalSensor(runtime, TOTAL),
        ]
    )


class CountSensor(HouseRulesEntity, SensorEntity):
    """A sensor with the number of open violations or conflicts."""

    entity_description: CountDescription

    def __init__(self, runtime: RuntimeData, description: CountDescription) -> None:
        super().__init__(
            runtime, f"sensor.{DOMAIN}_{description.key}", description.signal
        )
        self.entity_description = description
        self._attr_unique_id = self._attr_translation_key = description.key

    @property
    def native_value(self) -> int | None:
        """The count."""
        return self.entity_description.count(self.runtime)

    @property
    def extra_state_attributes(self) -> dict[str, Any] | None:
        """What the count is made of."""
        return self.entity_description.attributes(self.runtime)


class TotalSensor(CountSensor, RestoreSensor):
    """The sensor with the number of violations that there have ever been.

    Statistics take a total that falls for one that has started again from zero. A crash
    may have cost the latest count, so the recorder is asked for it too.
    """

    _is_restored = False

    async def async_added_to_hass(self) -> None:
        """Carry on from before the restart."""
        await super().async_added_to_hass()
        last = await self.async_get_last_sensor_data()
        if last and isinstance(last.native_value, int):
            self._count_at_least(last.native_value)
        if self._is_restored or "recorder" not in self.hass.config.components:
            self._is_restored = True
        else:
            self.runtime.entry.async_create_task(self.hass, self._async_ask_recorder())

    async def _async_ask_recorder(self) -> None:
        recorder = get_instance(self.hass)
        try:
            if await recorder.async_db_ready:
                states = await recorder.async_add_executor_job(
                    get_last_state_changes, self.hass, _STATES_ASKED, self.entity_id
                )
                for state in states.get(self.entity_id, ()):
                    if state.state.isdigit():
                        self._count_at_least(int(state.state))
        except SQLAlchemyError as error:
            _LOGGER.warning("The recorder cannot tell the last total: %s", error)
        self._is_restored = True
        self.async_write_ha_state()

    def _count_at_least(self, count: int) -> None:
        violations = self.runtime.violations
        violations.total = max(violations.total, count)

    @property
    def native_value(self) -> int | None:
        """The count."""
        return super().native_value if self._is_restored else None
