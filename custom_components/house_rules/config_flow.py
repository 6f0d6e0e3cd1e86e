"""The config flow that adds House Rules, and its options flow."""

from collections.abc import Collection, Mapping
from operator import attrgetter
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
from .compiler.policies.starter_suggestions import suggest
from .compiler.policies.starters import Starter, catalogue
from .loaders.live.registries import async_read_inventory
from .runtime.blueprint_installer import async_install_blueprints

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


async def _async_suggestions(hass: HomeAssistant) -> list[Starter]:
    """Return the starters that fit the devices. This also caches `catalogue()`."""
    names = await hass.async_add_executor_job(
        suggest, await async_read_inventory(hass), hass.config.units.temperature_unit
    )
    return [catalogue()[name] for name in names]


def _starters_field(suggested: Collection[Starter]) -> dict[Any, Any]:
    """Return a choice of all the starters, with the suggested ones first."""
    labels = {starter.id: f"{starter.name} (suggested)" for starter in suggested}
    for starter in sorted(catalogue().values(), key=attrgetter("name")):
        labels.setdefault(starter.id, starter.name)
    config = selector.SelectSelectorConfig(
        options=[
            selector.SelectOptionDict(value=name, label=label)
            for name, label in labels.items()
        ],
        multiple=True,
        mode=selector.SelectSelectorMode.DROPDOWN,
    )
    return {vol.Optional(const.CONF_STARTERS): selector.SelectSelector(config)}


def _described(suggested: Collection[Starter]) -> Mapping[str, str]:
    lines = [f"- **{starter.name}.** {starter.description}" for starter in suggested]
    heading = "Starter policies that fit your devices, and what each reports:\n"
    return {"suggestions": "\n".join([heading, *lines]) if lines else ""}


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
        suggested = await _async_suggestions(self.hass)
        fields = _starters_field(suggested)
        fields[vol.Required(CONF_BLUEPRINTS, default=False)] = bool
        return self.async_show_form(
            step_id="user",
            data_schema=vol.Schema(fields),
            description_placeholders=_described(suggested),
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
        options = self.config_entry.options
        suggested = await _async_suggestions(self.hass)
        schema = vol.Schema(_starters_field(suggested) | OPTIONS_SCHEMA.schema)
        chosen = options.get(const.CONF_STARTERS, ())
        unused = [starter for starter in suggested if starter.id not in chosen]
        return self.async_show_form(
            step_id="init",
            data_schema=self.add_suggested_values_to_schema(schema, options),
            description_placeholders=_described(unused),
        )
