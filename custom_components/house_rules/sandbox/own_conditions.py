"""The sandbox's condition platform for `house_rules.allows` and `policy_holds`."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol, Unpack, override

from homeassistant.const import CONF_OPTIONS
from homeassistant.core import HomeAssistant
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.condition import (
    Condition,
    ConditionCheckParams,
    ConditionConfig,
)
from homeassistant.helpers.service import async_prepare_call_from_config
from homeassistant.helpers.typing import ConfigType
from homeassistant.util.hass_dict import HassKey

from ..compiler import automation_syntax as syntax
from ..model.configuration import Configuration
from ..model.yaml_nodes import leaves
from ..model.yaml_values import as_list

_TRIGGERS = (syntax.POLICY_BROKEN, syntax.POLICY_RESTORED)
_OURS = (syntax.ALLOWS, syntax.POLICY_HOLDS, *_TRIGGERS)


class PolicyAnswers(Protocol):
    """The monitor that these conditions ask. No policy ids means every policy."""

    def holds(self, policies: Collection[str]) -> bool:
        """Return whether none of some policies has an open episode."""

    def allows(
        self, action: str, data: Mapping[str, Any], policies: Collection[str]
    ) -> bool:
        """Return whether an action would begin no violation."""


#: Until this is set, both conditions pass.
POLICY_ANSWERS: HassKey[PolicyAnswers] = HassKey("policy answers")


def asks_about_policies(home: Configuration) -> bool:
    """Return whether any automation or script uses our conditions or triggers."""
    return any(leaf in _OURS for _, leaf in leaves(home.routines))


class _Holds(Condition):
    """The condition `house_rules.policy_holds`."""

    @classmethod
    @override
    async def async_validate_config(
        cls, hass: HomeAssistant, config: ConfigType
    ) -> ConfigType:
        return {CONF_OPTIONS: cv.template_complex(config.get(CONF_OPTIONS) or {})}

    def __init__(self, hass: HomeAssistant, config: ConditionConfig) -> None:
        super().__init__(hass, config)
        self._options = dict(config.options or {})
        self._policies = as_list(self._options.pop("policy", None))

    @override
    def _async_check(self, **kwargs: Unpack[ConditionCheckParams]) -> bool:
        monitor = self._hass.data.get(POLICY_ANSWERS)
        return monitor is None or monitor.holds(self._policies)


class _Allows(_Holds):
    """The condition `house_rules.allows`."""

    @override
    def _async_check(self, **kwargs: Unpack[ConditionCheckParams]) -> bool:
        hass, variables = self._hass, kwargs.get("variables")
        call = async_prepare_call_from_config(hass, self._options, variables)
        action = f"{call['domain']}.{call['service']}"
        data = {**call["service_data"], **(call["target"] or {})}
        monitor = hass.data.get(POLICY_ANSWERS)
        return monitor is None or monitor.allows(action, data, self._policies)


CONDITIONS: dict[str, type[Condition]] = {"allows": _Allows, "policy_holds": _Holds}


async def async_get_conditions(_hass: HomeAssistant) -> dict[str, type[Condition]]:
    """Return the conditions of this platform."""
    return CONDITIONS
