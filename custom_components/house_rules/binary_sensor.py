"""One problem sensor for each policy."""

from itertools import islice
from typing import Any

from homeassistant.components.binary_sensor import BinarySensorEntity
from homeassistant.components.binary_sensor.const import BinarySensorDeviceClass
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .entity import PolicyEntity, async_add_for_each_policy
from .model.formatting import iso
from .runtime.runtime_data import HouseRulesEntry

PARALLEL_UPDATES = 0
MOST_LISTED = 10


async def async_setup_entry(
    hass: HomeAssistant,
    entry: HouseRulesEntry,
    async_add_entities: AddConfigEntryEntitiesCallback,
) -> None:
    """Keep one sensor for each policy, as policies come and go."""
    async_add_for_each_policy(hass, entry, async_add_entities, PolicySensor)


class PolicySensor(PolicyEntity, BinarySensorEntity):
    """The binary sensor of one policy, which is on while the policy is broken."""

    entity_domain = Platform.BINARY_SENSOR
    _attr_device_class = BinarySensorDeviceClass.PROBLEM

    @property
    def is_on(self) -> bool | None:
        """Unknown while the policy cannot be checked, or is switched off."""
        status = self.runtime.status(self.policy_id)
        return None if status == "unchecked" else status == "broken"

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        """The first few violations, and what the policy cannot see."""
        runtime, policy_id = self.runtime, self.policy_id
        violations = runtime.violations.of(policy_id)
        silences = runtime.announcer.silences.of(policy_id)
        blind = runtime.watcher.blind_to(policy_id)
        empty_sets = runtime.policy_repairs.empty_sets.get(policy_id, [])
        return {
            "severity": runtime.policies[policy_id].severity,
            "count": len(violations),
            "unanswered": sum(not violation.is_silenced for violation in violations),
            "violations": [v.summary for v in islice(violations, MOST_LISTED)],
            "silences": [
                {
                    "type": kind,
                    "entities": sorted(scope.elements),
                    "until": iso(until),
                }
                for kind, scope, until in silences[:MOST_LISTED]
            ],
            "unchecked_because": runtime.reasons_unchecked(policy_id)[:MOST_LISTED],
            "blind_count": len(blind),
            "blind_to": sorted(blind)[:MOST_LISTED],
            "empty_sets": empty_sets[:MOST_LISTED],
        }
