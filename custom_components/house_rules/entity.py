"""The base class of the integration's entities."""

from homeassistant.const import MATCH_ALL
from homeassistant.helpers.device_registry import DeviceEntryType, DeviceInfo
from homeassistant.helpers.dispatcher import async_dispatcher_connect
from homeassistant.helpers.entity import Entity

from .const import DOMAIN, NAME
from .runtime.runtime_data import RuntimeData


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
