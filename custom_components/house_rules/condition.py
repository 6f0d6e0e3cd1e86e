"""Conditions: a policy holds, and the policies allow an action."""

from abc import abstractmethod
from typing import Any, ClassVar, Unpack, cast, override

import probatio as vol
from homeassistant.const import CONF_OPTIONS
from homeassistant.core import CoreState, HomeAssistant
from homeassistant.exceptions import ConditionErrorMessage, HomeAssistantError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.condition import (
    Condition,
    ConditionCheckParams,
    ConditionConfig,
    condition_trace_update_result,
)
from homeassistant.helpers.service import async_prepare_call_from_config
from homeassistant.helpers.typing import ConfigType, TemplateVarsType

from .bridge.predicted_writes import async_is_missing, lacks_target, likely_action
from .compiler.effects.entity_actions import EFFECTS
from .const import DOMAIN
from .model.errors import ConfigError
from .runtime.guarding.verdicts import async_check_action
from .runtime.runtime_data import RuntimeData, loaded_data, running_data
from .runtime.silence_actions import policy_of

_POLICIES = vol.All(cv.ensure_list, [cv.string])


class _PolicyCondition(Condition):
    """The base of the conditions that ask the running integration about policies."""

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

    @override
    def _async_check(self, **kwargs: Unpack[ConditionCheckParams]) -> bool:
        try:
            return self._async_answer(kwargs.get("variables"))
        except HomeAssistantError as error:
            # The trace of a step that is a condition would not show the error.
            condition_trace_update_result(error=str(error))
            raise ConditionErrorMessage(DOMAIN, str(error)) from error

    @abstractmethod
    def _async_answer(self, variables: TemplateVarsType) -> bool:
        """Return the answer, or raise an error that says why there is none."""

    def _ids(self, runtime: RuntimeData) -> list[str]:
        return [policy_of(runtime, written).id for written in self._policies]


class PolicyHolds(_PolicyCondition):
    """The `policy_holds` condition: the policies are checked, and none is broken."""

    options: ClassVar[dict[Any, Any]] = {vol.Required("policy"): _POLICIES}

    @override
    def _async_answer(self, variables: TemplateVarsType) -> bool:
        if (runtime := running_data(self._hass)) is None:
            raise HomeAssistantError("House Rules is not running")
        statuses = {runtime.status(each): each for each in self._ids(runtime)}
        if "broken" in statuses:
            return False
        if "unchecked" in statuses:  # False would make a `not` around this pass.
            raise HomeAssistantError(f"{statuses['unchecked']} cannot be checked now")
        return True


class Allows(_PolicyCondition):
    """The `allows` condition: an action would neither start nor worsen a violation."""

    options: ClassVar[dict[Any, Any]] = {
        vol.Required("action"): vol.Any(cv.service, cv.dynamic_template),
        vol.Optional("target"): vol.Any(cv.TARGET_SERVICE_FIELDS, cv.dynamic_template),
        vol.Optional("data"): vol.Any(cv.template, vol.All(dict, cv.template_complex)),
        vol.Optional("policy"): _POLICIES,
    }

    @classmethod
    @override
    async def async_validate_config(
        cls, hass: HomeAssistant, config: ConfigType
    ) -> ConfigType:
        config = await super().async_validate_config(hass, config)
        options = config[CONF_OPTIONS]
        action = options["action"]
        if not isinstance(action, str):
            return config
        if lacks_target(action, options):
            raise vol.Invalid(f"The action {action} needs a target")
        # Any other integration may add its actions later.
        domain = action.partition(".")[0]
        is_complete = domain in EFFECTS and domain in hass.config.components
        is_sure = is_complete and hass.state is CoreState.running
        if is_sure and async_is_missing(hass, action):
            cause = f"There is no action {action}"
            raise vol.Invalid(
                ConfigError(cause, suggestion=likely_action(action)).explanation
            )
        return config

    @override
    def _async_answer(self, variables: TemplateVarsType) -> bool:
        hass = self._hass
        if (runtime := loaded_data(hass)) is None:
            if hass.config_entries.async_entries(DOMAIN, include_disabled=False):
                raise HomeAssistantError("House Rules has not read its policies yet")
            return True
        call = async_prepare_call_from_config(hass, self._options, variables)
        action = f"{call['domain']}.{call['service']}"
        target = call["target"] or {}
        async_check_action(
            hass, action, {"target": target, "data": call["service_data"]}
        )
        data = {**call["service_data"], **target}
        verdict = runtime.verdicts.async_judge(action, data, self._ids(runtime))
        condition_trace_update_result(**verdict)
        return bool(verdict["allowed"])


async def async_get_conditions(_hass: HomeAssistant) -> dict[str, type[Condition]]:
    """Return the conditions."""
    return {"policy_holds": PolicyHolds, "allows": Allows}
