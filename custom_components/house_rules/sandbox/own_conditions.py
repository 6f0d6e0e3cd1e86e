"""Our own conditions on a stage, where an inspector answers them."""

from collections.abc import Collection, Mapping
from types import SimpleNamespace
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

from ..compiler import automation_syntax
from ..model.configuration import Configuration
from ..model.yaml_nodes import leaves
from ..model.yaml_values import as_list

_OURS = (
    *(automation_syntax.ALLOWS, automation_syntax.POLICY_HOLDS),
    *(automation_syntax.POLICY_BROKEN, automation_syntax.POLICY_RESTORED),
)


class PolicyAnswers(Protocol):
    """Whoever watches the policies. No ids stand for all of them."""

    def holds(self, policies: Collection[str]) -> bool:
        """Return whether none of some policies has an open episode."""

    def allows(
        self, action: str, data: Mapping[str, Any], policies: Collection[str]
    ) -> bool:
        """Return whether an action would begin no violation."""


#: Until there is one, every question is answered with yes.
JUDGE: HassKey[PolicyAnswers] = HassKey("judge of policies")


def asks_about_policies(home: Configuration) -> bool:
    """Return whether any automation or script has such a condition or trigger."""
    return any(leaf in _OURS for _, leaf in leaves(home.routines))


class _Holds(Condition):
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
        judge = self._hass.data.get(JUDGE)
        return judge is None or judge.holds(self._policies)


class _Allows(_Holds):
    @override
    def _async_check(self, **kwargs: Unpack[ConditionCheckParams]) -> bool:
        hass, variables = self._hass, kwargs.get("variables")
        call = async_prepare_call_from_config(hass, self._options, variables)
        action = f"{call['domain']}.{call['service']}"
        data = {**call["service_data"], **(call["target"] or {})}
        judge = hass.data.get(JUDGE)
        return judge is None or judge.allows(action, data, self._policies)


CONDITIONS: dict[str, type[Condition]] = {"allows": _Allows, "policy_holds": _Holds}


async def _conditions(_hass: HomeAssistant) -> dict[str, type[Condition]]:
    return CONDITIONS


PLATFORM: Any = SimpleNamespace(async_get_conditions=_conditions)
