"""Adding House Rules, and its options."""

from typing import Any, get_args

import probatio as vol
from homeassistant.config_entries import (
    ConfigEntry,
    ConfigFlow,
    ConfigFlowResult,
    OptionsFlow,
)
from homeassistant.core import callback
from homeassistant.helpers import selector

from .analysis.findings import Kind
from .const import (
    CHANNELS,
    CONF_IGNORED_AUTOMATIONS,
    CONF_IGNORED_KINDS,
    CONF_IGNORED_LABELS,
    DOMAIN,
    NAME,
)

OPTIONS_SCHEMA = vol.Schema(
    {
        **{
            vol.Required(channel, default=True): selector.BooleanSelector()
            for channel in CHANNELS
        },
        vol.Optional(CONF_IGNORED_KINDS): selector.SelectSelector(
            selector.SelectSelectorConfig(
                options=list(get_args(Kind.__value__)),
                multiple=True,
                mode=selector.SelectSelectorMode.DROPDOWN,
                translation_key="kind",
            )
        ),
        vol.Optional(CONF_IGNORED_AUTOMATIONS): selector.EntitySelector(
            selector.EntitySelectorConfig(domain="automation", multiple=True)
        ),
        vol.Optional(CONF_IGNORED_LABELS): selector.LabelSelector(
            selector.LabelSelectorConfig(multiple=True)
        ),
    }
)


class HouseRulesConfigFlow(ConfigFlow, domain=DOMAIN):
    """There is nothing to ask: policies are in YAML, and analysis needs none."""

    async def async_step_user(
        self, user_input: dict[str, Any] | None = None
    ) -> ConfigFlowResult:
        """Say what will happen, and add the integration."""
        if user_input is None:
            return self.async_show_form(step_id="user")
        return self.async_create_entry(title=NAME, data={})

    async def async_step_import(self, _data: dict[str, Any]) -> ConfigFlowResult:
        """Add the integration for a `house_rules:` block."""
        return self.async_create_entry(title=NAME, data={})

    @staticmethod
    @callback
    def async_get_options_flow(_entry: ConfigEntry) -> OptionsFlow:
        """Return the options flow."""
        return HouseRulesOptionsFlow()


class HouseRulesOptionsFlow(OptionsFlow):
    """How to be told, and what not to be told."""

    async def async_step_init(
        self, user_input: dict[str, Any] | None = None
    ) -> ConfigFlowResult:
        """Show the options, or save them."""
        if user_input is not None:
            return self.async_create_entry(data=user_input)
        schema = self.add_suggested_values_to_schema(
            OPTIONS_SCHEMA, self.config_entry.options
        )
        return self.async_show_form(step_id="init", data_schema=schema)
