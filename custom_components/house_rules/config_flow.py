"""The config flow that adds House Rules, and its options flow."""

from collections.abc import Mapping
from typing import Any, get_args

import probatio as vol
from homeassistant.config_entries import (
    ConfigEntry,
    ConfigFlow,
    ConfigFlowResult,
    OptionsFlow,
)
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import selector

from . import const
from .analysis.report.findings import Kind
from .compiler.policies.starter_suggestions import obstacles
from .compiler.policies.starters import catalogue
from .loaders.live.registries import async_read_inventory
from .runtime.blueprint_installer import async_install_blueprints
from .runtime.runtime_data import loaded_data

CONF_BLUEPRINTS = "blueprints"

OPTIONS_SCHEMA = vol.Schema(
    {
        **{
            vol.Required(channel, default=True): selector.BooleanSelector()
            for channel in const.CHANNELS
        },
        vol.Optional(const.CONF_IGNORED_KINDS): selector.SelectSelector(
            selector.SelectSelectorConfig(
                options=list(get_args(Kind.__value__)),
                multiple=True,
                mode=selector.SelectSelectorMode.DROPDOWN,
                translation_key="kind",
            )
        ),
        vol.Optional(const.CONF_IGNORED_AUTOMATIONS): selector.EntitySelector(
            selector.EntitySelectorConfig(domain="automation", multiple=True)
        ),
        vol.Optional(const.CONF_IGNORED_LABELS): selector.LabelSelector(
            selector.LabelSelectorConfig(multiple=True)
        ),
    }
)


async def _async_obstacles(hass: HomeAssistant) -> dict[str, str | None]:
    """Return why each starter does not fit. This also caches `catalogue()`."""
    return await hass.async_add_executor_job(
        obstacles, await async_read_inventory(hass), hass.config.units.temperature_unit
    )


def _starters_field(why_not: Mapping[str, str | None]) -> dict[Any, Any]:
    """Return a list of starters, each with what it reports or why it does not fit."""
    options = []
    for name, obstacle in why_not.items():
        starter = catalogue()[name]
        label = f"{starter.name}. {starter.description}"
        if obstacle:
            label = f"{starter.name} (does not fit). {obstacle}"
        options.append(selector.SelectOptionDict(value=name, label=label))
    config = selector.SelectSelectorConfig(
        options=options, multiple=True, mode=selector.SelectSelectorMode.LIST
    )
    return {vol.Optional(const.CONF_STARTERS): selector.SelectSelector(config)}


async def _async_users(hass: HomeAssistant) -> dict[str, str]:
    """Return the names of the people who are not admins, by their user ids."""
    users = await hass.auth.async_get_users()
    people = (user for user in users if not (user.is_admin or user.system_generated))
    return {user.id: user.name or user.id for user in people}


def _users_field(users: Mapping[str, str]) -> dict[Any, Any]:
    options = [selector.SelectOptionDict(value=k, label=v) for k, v in users.items()]
    config = selector.SelectSelectorConfig(options=options, multiple=True, sort=True)
    field = {vol.Optional(const.CONF_USERS): selector.SelectSelector(config)}
    return field if users else {}


class HouseRulesConfigFlow(ConfigFlow, domain=const.DOMAIN):
    """The dialog that adds the integration. All its fields are optional."""

    async def async_step_user(
        self, user_input: dict[str, Any] | None = None
    ) -> ConfigFlowResult:
        """Say what will happen, offer starters, and add the integration."""
        if user_input is not None:
            if user_input.pop(CONF_BLUEPRINTS, False):
                await async_install_blueprints(self.hass)
            return self.async_create_entry(
                title=const.NAME, data={}, options=user_input
            )
        why_not = await _async_obstacles(self.hass)
        fitting = [name for name, obstacle in why_not.items() if not obstacle]
        fields = {vol.Required(CONF_BLUEPRINTS, default=False): bool}
        fields |= _starters_field(why_not)
        return self.async_show_form(
            step_id="user",
            data_schema=self.add_suggested_values_to_schema(
                vol.Schema(fields), {const.CONF_STARTERS: fitting}
            ),
        )

    async def async_step_import(self, _data: dict[str, Any]) -> ConfigFlowResult:
        """Add the integration for a `house_rules:` block."""
        return self.async_create_entry(title=const.NAME, data={})

    @staticmethod
    @callback
    def async_get_options_flow(_entry: ConfigEntry) -> OptionsFlow:
        """Return the options flow."""
        return HouseRulesOptionsFlow()


class HouseRulesOptionsFlow(OptionsFlow):
    """The options dialog: starter policies, notification channels and ignore lists."""

    async def async_step_init(
        self, user_input: dict[str, Any] | None = None
    ) -> ConfigFlowResult:
        """Show the options, or save them."""
        if user_input is not None:
            return self.async_create_entry(data=user_input)
        options, users = dict(self.config_entry.options), await _async_users(self.hass)
        # A user who has been deleted is not in the list, and would fail the form.
        options[const.CONF_USERS] = [*users.keys() & options.get(const.CONF_USERS, ())]
        why_not = await _async_obstacles(self.hass)
        if runtime := loaded_data(self.hass):  # The panel looks after those it stores.
            chosen = options.get(const.CONF_STARTERS, ())
            for name in runtime.editor.stored.keys() - chosen:
                why_not.pop(name, None)
        fields = OPTIONS_SCHEMA.schema | _users_field(users) | _starters_field(why_not)
        schema = vol.Schema(fields)
        return self.async_show_form(
            step_id="init",
            data_schema=self.add_suggested_values_to_schema(schema, options),
        )
