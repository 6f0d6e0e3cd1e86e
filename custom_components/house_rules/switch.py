"""One switch for each policy. While it is off, the policy is not watched."""

from typing import Any

from homeassistant.components.switch import SwitchEntity
from homeassistant.const import EntityCategory, Platform
from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import Unauthorized
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .entity import PolicyEntity, async_add_for_each_policy
from .model.formatting import iso, quoted
from .runtime.runtime_data import HouseRulesEntry

PARALLEL_UPDATES = 0


async def async_setup_entry(
    hass: HomeAssistant,
    entry: HouseRulesEntry,
    async_add_entities: AddConfigEntryEntitiesCallback,
) -> None:
    """Keep one switch for each policy, as policies come and go."""
    async_add_for_each_policy(hass, entry, async_add_entities, PolicySwitch)


class PolicySwitch(PolicyEntity, SwitchEntity):
    """The switch of one policy, which only admins and automations may operate."""

    entity_domain = Platform.SWITCH
    # This keeps it from voice assistants, and from actions that target an area.
    _attr_entity_category = EntityCategory.CONFIG
    _attr_translation_key = "policy"

    @property
    def name(self) -> str:
        """What the switch does, with the policy's name."""
        return f"Watch {quoted(super().name)}"

    @property
    def is_on(self) -> bool:
        """Whether the policy is to be watched."""
        return self.policy_id not in self.runtime.switches.off

    @property
    def extra_state_attributes(self) -> dict[str, Any]:
        """Who switched it off, and when."""
        off = self.runtime.switches.off.get(self.policy_id)
        return {"off_by": off and off.by, "off_since": off and iso(off.time)}

    async def async_turn_on(self, **_kwargs: Any) -> None:
        """Watch the policy again."""
        await self._async_switch(on=True)

    async def async_turn_off(self, **_kwargs: Any) -> None:
        """Stop watching the policy, and end its episodes."""
        await self._async_switch(on=False)

    async def _async_switch(self, *, on: bool) -> None:
        context = self._context or Context()
        if context.user_id:
            user = await self.hass.auth.async_get_user(context.user_id)
            if not (user and user.is_admin):
                raise Unauthorized(context, entity_id=self.entity_id)
        by = self.runtime.caller(context)
        await self.runtime.loader.async_switch(self.policy_id, on=on, by=by)
        self.async_write_ha_state()
