"""Conditions: a policy holds, and the policies allow an action."""

from typing import Any, ClassVar, Unpack, cast, override

import probatio as vol
from homeassistant.const import CONF_OPTIONS
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import ConditionErrorMessage, HomeAssistantError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.condition import (
    Condition,
    ConditionCheckParams,
    ConditionConfig,
    condition_trace_update_result,
)
from homeassistant.helpers.service import async_prepare_call_from_config
from homeassistant.helpers.typing import ConfigType

from .const import DOMAIN
from .runtime.house import House, running_house

_POLICIES = vol.All(cv.ensure_list, [cv.string])


class _PolicyCondition(Condition):
    """A question for the running integration, about some policies."""

    options: ClassVar[dict[Any, Any]]

    @classmethod
    @override
    async def async_validate_config(
        cls, hass: HomeAssistant, config: ConfigType
    ) -> ConfigType:
        schema = vol.Schema({vol.Required(CONF_OPTIONS): cls.options})
        return cast("ConfigType", schema(config))

    def __init__(self, hass: HomeAssistant, config: ConditionConfig) -> None:
        super().__init__(hass, config)
        self._options = dict(config.options or {})
        self._policies: list[str] = self._options.pop("policy", [])

    def _insist_on_policies(self, house: House | None) -> House:
        if house is None:
            raise ConditionErrorMessage(DOMAIN, "House Rules is not running")
        for policy_id in self._policies:
            if policy_id not in house.policies:
                cause = f"No policy with the id {policy_id} is being watched"
                raise ConditionErrorMessage(DOMAIN, cause)
        return house


class PolicyHolds(_PolicyCondition):
    """None of some policies has an open episode."""

    options: ClassVar[dict[Any, Any]] = {vol.Required("policy"): _POLICIES}

    @override
    def _async_check(self, **kwargs: Unpack[ConditionCheckParams]) -> bool:
        house = self._insist_on_policies(running_house(self._hass))
        return not any(map(house.violations.of, self._policies))


class Allows(_PolicyCondition):
    """An action would begin no violation. Until policies are watched, none would."""

    options: ClassVar[dict[Any, Any]] = {
        vol.Required("action"): vol.Any(cv.service, cv.dynamic_template),
        vol.Optional("target"): vol.Any(cv.TARGET_SERVICE_FIELDS, cv.dynamic_template),
        vol.Optional("data"): vol.Any(cv.template, vol.All(dict, cv.template_complex)),
        vol.Optional("policy"): _POLICIES,
    }

    @override
    def _async_check(self, **kwargs: Unpack[ConditionCheckParams]) -> bool:
        if (house := running_house(self._hass)) is None:
            return True
        self._insist_on_policies(house)
        try:
            call = async_prepare_call_from_config(
                self._hass, self._options, kwargs.get("variables")
            )
        except HomeAssistantError as error:
            raise ConditionErrorMessage(DOMAIN, str(error)) from error
        action = f"{call['domain']}.{call['service']}"
        data = {**call["service_data"], **(call["target"] or {})}
        if reasons := house.async_objections(action, data, self._policies):
            condition_trace_update_result(reasons=reasons)
        return not reasons


async def async_get_conditions(_hass: HomeAssistant) -> dict[str, type[Condition]]:
    """Return the conditions."""
    return {"policy_holds": PolicyHolds, "allows": Allows}
