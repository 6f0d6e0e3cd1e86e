"""Triggers: a policy was broken, a policy was restored, a conflict appeared."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast, get_args, override

import probatio as vol
from homeassistant.const import CONF_OPTIONS
from homeassistant.core import CALLBACK_TYPE, Event, HomeAssistant, callback
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.trigger import Trigger, TriggerActionRunner, TriggerConfig
from homeassistant.helpers.typing import ConfigType

from .analysis.report.findings import Kind
from .const import EVENT_CONFLICT, EVENT_VIOLATION
from .logic.policy import Severity
from .runtime.runtime_data import loaded_data


def _any_of(choices: Any) -> Any:
    return vol.All(cv.ensure_list, [vol.In(get_args(choices.__value__))])


class _EventTrigger(Trigger):
    """The base of the triggers that fire on one of our events, filtered by options."""

    event: ClassVar[str]
    #: What the event's data must be.
    required: ClassVar[Mapping[str, str]] = {}
    options: ClassVar[Mapping[str, Any]]

    @classmethod
    @override
    async def async_validate_config(
        cls, hass: HomeAssistant, config: ConfigType
    ) -> ConfigType:
        options = {vol.Optional(key): check for key, check in cls.options.items()}
        schema = vol.Schema({vol.Optional(CONF_OPTIONS, default=dict): options})
        return cast("ConfigType", schema(config))

    def __init__(self, hass: HomeAssistant, config: TriggerConfig) -> None:
        super().__init__(hass, config)
        chosen = {
            key: values for key, values in (config.options or {}).items() if values
        }
        self._wanted = chosen | {key: [value] for key, value in self.required.items()}

    @override
    async def async_attach_runner(
        self, run_action: TriggerActionRunner, did_not_trigger: Any = None
    ) -> CALLBACK_TYPE:
        @callback
        def async_fired(event: Event[Any]) -> None:
            # `id` and `entity_id` mean something else in a trigger.
            data = {k: v for k, v in event.data.items() if k not in ("id", "entity_id")}
            about = event.data.get("policy") or event.data.get("kind")
            run_action(data | {"event": event}, f"{self.event} {about}", event.context)

        return self._hass.bus.async_listen(self.event, async_fired, self._is_wanted)

    @callback
    def _is_wanted(self, data: Mapping[str, Any]) -> bool:
        wanted = self._wanted
        if "policy" in wanted and (runtime := loaded_data(self._hass)):
            wanted = wanted | {"policy": [*map(runtime.id_of, wanted["policy"])]}
        return all(data.get(key) in values for key, values in wanted.items())


class PolicyBroken(_EventTrigger):
    """The `policy_broken` trigger, which fires when an episode starts."""

    event = EVENT_VIOLATION
    required: ClassVar[Mapping[str, str]] = {"type": "started"}
    options: ClassVar[Mapping[str, Any]] = {
        "policy": vol.All(cv.ensure_list, [cv.string]),
        "severity": _any_of(Severity),
    }


class PolicyRestored(PolicyBroken):
    """The `policy_restored` trigger: a broken policy holds, or no longer applies."""

    required: ClassVar[Mapping[str, str]] = {"reason": "restored"}


class ConflictFound(_EventTrigger):
    """The `conflict_found` trigger, which fires for each new finding."""

    event = EVENT_CONFLICT
    options: ClassVar[Mapping[str, Any]] = {"kind": _any_of(Kind)}


async def async_get_triggers(_hass: HomeAssistant) -> dict[str, type[Trigger]]:
    """Return the triggers."""
    return {
        "policy_broken": PolicyBroken,
        "policy_restored": PolicyRestored,
        "conflict_found": ConflictFound,
    }
