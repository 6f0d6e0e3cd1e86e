"""The base classes of the integration's entities."""

from typing import ClassVar

from homeassistant.const import MATCH_ALL, Platform
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.device_registry import DeviceEntryType, DeviceInfo
from homeassistant.helpers.dispatcher import async_dispatcher_connect
from homeassistant.helpers.entity import Entity
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .compiler.policies.policy_names import policy_behind, policy_unique_id
from .const import DOMAIN, NAME
from .runtime import signals
from .runtime.runtime_data import HouseRulesEntry, RuntimeData


class HouseRulesEntity(Entity):
    """An entity that writes its state whenever a dispatcher signal is sent."""

    _attr_has_entity_name = True
    _attr_should_poll = False
    _attr_device_info = DeviceInfo(
        identifiers={(DOMAIN, DOMAIN)}, name=NAME, entry_type=DeviceEntryType.SERVICE
    )
    # The attributes are lists for dashboards. The logbook holds their history.
    _unrecorded_attributes = frozenset({MATCH_ALL})

    def __init__(self, runtime: RuntimeData, entity_id: str, signal: str) -> None:
        self.runtime = runtime
        self.entity_id = entity_id
        self._signal = signal

    async def async_added_to_hass(self) -> None:
        """Follow the signal."""
        await super().async_added_to_hass()
        self.async_on_remove(
            async_dispatcher_connect(self.hass, self._signal, self.async_write_ha_state)
        )


class PolicyEntity(HouseRulesEntity):
    """An entity of which each policy has one."""

    entity_domain: ClassVar[Platform]

    def __init__(self, runtime: RuntimeData, policy_id: str) -> None:
        entity_id = f"{self.entity_domain}.{DOMAIN}_{policy_id}"
        super().__init__(runtime, entity_id, signals.policy(policy_id))
        self._attr_unique_id = policy_unique_id(policy_id)
        self.policy_id = policy_id

    @property
    def name(self) -> str:
        """The policy's name."""
        policy = self.runtime.policies.get(self.policy_id)
        return policy.name if policy else self.policy_id

    @property
    def available(self) -> bool:
        """False while the policy has a mistake that keeps it from running."""
        return self.policy_id in self.runtime.policies


@callback
def async_add_for_each_policy(
    hass: HomeAssistant,
    entry: HouseRulesEntry,
    async_add_entities: AddConfigEntryEntitiesCallback,
    kind: type[PolicyEntity],
) -> None:
    """Keep one entity of a kind for each policy, as policies come and go."""
    runtime, registry = entry.runtime_data, er.async_get(hass)
    added: set[str] = set()

    @callback
    def async_follow_policies() -> None:
        # A typo must not cost an entity its name, area and history.
        may_have = runtime.policy_config.may_have
        added.intersection_update([*filter(may_have, added)])
        for known in er.async_entries_for_config_entry(registry, entry.entry_id):
            policy_id = policy_behind(known.platform, known.unique_id)
            if known.domain == kind.entity_domain and not may_have(policy_id or ""):
                registry.async_remove(known.entity_id)
        new = [policy_id for policy_id in runtime.policies if policy_id not in added]
        added.update(new)
        async_add_entities(kind(runtime, policy_id) for policy_id in new)

    async_follow_policies()
    entry.async_on_unload(
        async_dispatcher_connect(hass, signals.POLICY_CONFIG, async_follow_policies)
    )
