"""One problem sensor for each policy."""

from itertools import islice
from typing import Any

from homeassistant.components.binary_sensor import BinarySensorEntity
from homeassistant.components.binary_sensor.const import BinarySensorDeviceClass
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.dispatcher import async_dispatcher_connect
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .const import DOMAIN
from .entity import HouseRulesEntity
from .model.formatting import iso
from .runtime import signals
from .runtime.runtime_data import HouseRulesEntry, RuntimeData
from .runtime.violations.open_violations import policy_unique_id

PARALLEL_UPDATES = 0
MOST_LISTED = 10


async def async_setup_entry(
    hass: HomeAssistant,
    entry: HouseRulesEntry,
    async_add_entities: AddConfigEntryEntitiesCallback,
) -> None:
    """Keep one sensor for each policy, as policies come and go."""
    runtime, registry = entry.runtime_data, er.async_get(hass)
    added: set[str] = set()

    @callback
    def async_follow_policies() -> None:
        # A mistake may hide a policy's id, and a typo must not cost a sensor its
        # name, area and history. So sensors are removed only when there is none.
        if not runtime.policy_config.mistakes:
            added.intersection_update(runtime.policies)
            wanted = {policy_unique_id(policy_id) for policy_id in runtime.policies}
            for known in er.async_entries_for_config_entry(registry, entry.entry_id):
                is_ours = known.domain == Platform.BINARY_SENSOR
                if is_ours and known.unique_id not in wanted:
                    registry.async_remove(known.entity_id)
        new = [policy_id for policy_id in runtime.policies if policy_id not in added]
        added.update(new)
        async_add_entities(PolicySensor(runtime, policy_id) for policy_id in new)

    async_follow_policies()
    entry.async_on_unload(
        async_dispatcher_connect(hass, signals.POLICY_CONFIG, async_follow_policies)
    )


class PolicySensor(HouseRulesEntity, BinarySensorEntity):
    """The binary sensor of one policy, which is on while the policy is broken."""

    _attr_device_class = BinarySensorDeviceClass.PROBLEM

    def __init__(self, runtime: RuntimeData, policy_id: str) -> None:
        entity_id = f"binary_sensor.{DOMAIN}_{policy_id}"
        super().__init__(runtime, entity_id, signals.policy(policy_id))
        self._attr_unique_id = policy_unique_id(policy_id)
        self._policy_id = policy_id

    @property
    def name(self) -> str:
        """The policy's name."""
        policy = self.runtime.policies.get(self._policy_id)
        return policy.name if policy else self._policy_id

    @property
    def available(self) -> bool:
        """False while the policy has a mistake that keeps it from running."""
        return self._policy_id in self.runtime.policies

    @property
    def is_on(self) -> bool | None:
        """Unknown while the policy cannot be checked."""
        status = self.runtime.status(self._policy_id)
        return None if status == "unchecked" else status == "broken"

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        """The first few violations, and what the policy cannot see."""
        runtime, policy_id = self.runtime, self._policy_id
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
