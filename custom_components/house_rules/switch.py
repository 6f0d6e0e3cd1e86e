"""One switch for each policy. While it is off, the policy is not watched."""

import logging
from typing import Any

from homeassistant.components import persistent_notification
from homeassistant.components.switch import SwitchEntity
from homeassistant.const import EntityCategory, Platform
from homeassistant.core import Context, HomeAssistant, callback
from homeassistant.exceptions import Unauthorized
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .const import DOMAIN
from .entity import PolicyEntity, async_add_for_each_policy
from .model.formatting import iso, quoted
from .runtime import markdown
from .runtime.runtime_data import HouseRulesEntry

PARALLEL_UPDATES = 0
_LOGGER = logging.getLogger(__name__)


async def async_setup_entry(
    hass: HomeAssistant,
    entry: HouseRulesEntry,
    async_add_entities: AddConfigEntryEntitiesCallback,
) -> None:
    """Keep one switch for each policy, as policies come and go."""
    entry.async_on_unload(entry.runtime_data.switch_calls.async_listen())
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

    async def async_will_remove_from_hass(self) -> None:
        """Take the notification down."""
        persistent_notification.async_dismiss(self.hass, self._notification_id)

    @property
    def _notification_id(self) -> str:
        return f"{DOMAIN}.switched_off.{self.policy_id}"

    async def _async_switch(self, *, on: bool) -> None:
        context = self._context or Context()
        if not await self.runtime.switch_calls.async_is_meant(self.entity_id, context):
            _LOGGER.info(
                "%s obeys only an action that names policies' switches alone",
                self.entity_id,
            )
            return
        if context.user_id:
            user = await self.hass.auth.async_get_user(context.user_id)
            if not (user and user.is_admin):
                raise Unauthorized(context, entity_id=self.entity_id)
        by = self.runtime.caller(context)
        await self.runtime.loader.async_switch(self.policy_id, on=on, by=by)
        self.async_write_ha_state()
        self._async_notify()

    @callback
    def _async_notify(self) -> None:
        """Say that a critical policy is off: a scene or a loop can do that unmeant."""
        policy = self.runtime.policies.get(self.policy_id)
        off = self.runtime.switches.off.get(self.policy_id)
        if off and policy and policy.severity == "critical":
            persistent_notification.async_create(
                self.hass,
                markdown.with_panel_link(markdown.text(off.sentence), "rules"),
                f"{quoted(policy.name)} is not being watched",
                self._notification_id,
            )
        else:
            persistent_notification.async_dismiss(self.hass, self._notification_id)
