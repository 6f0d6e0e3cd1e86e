"""The actions. All but `acknowledge` and `snooze` are for admins alone."""

from functools import partial

import probatio as vol
from homeassistant.config_entries import ConfigEntryState
from homeassistant.const import SERVICE_RELOAD
from homeassistant.core import (
    HomeAssistant,
    ServiceCall,
    ServiceResponse,
    SupportsResponse,
    callback,
)
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.service import async_register_admin_service

from .config import YAML_BLOCKS, async_read_blocks
from .const import DOMAIN
from .runtime import report_action, silence_actions
from .runtime.access import async_require_access
from .runtime.action_errors import failed_call, invalid_call
from .runtime.blueprint_installer import async_install_blueprints
from .runtime.guarding.verdicts import async_check_action
from .runtime.maintenance_actions import (
    END_SCHEMA,
    START_SCHEMA,
    async_end_maintenance,
    async_start_maintenance,
)
from .runtime.replay_action import REPLAY_SCHEMA, async_replay
from .runtime.runtime_data import RuntimeData, loaded_data, running_data
from .runtime.silence_actions import ACKNOWLEDGE_SCHEMA, SNOOZE_SCHEMA, policy_of

_ANALYZE_SCHEMA = vol.Schema({vol.Optional("all", default=False): cv.boolean})
_ALLOWS_SCHEMA = vol.Schema(
    {
        vol.Required("action"): cv.service,
        vol.Optional("target", default=dict): cv.TARGET_SERVICE_FIELDS,
        vol.Optional("data", default=dict): dict,
        vol.Optional("policy", default=list): vol.All(cv.ensure_list, [cv.string]),
    }
)


@callback
def async_register_services(hass: HomeAssistant) -> None:
    """Register the actions."""
    optional, only = SupportsResponse.OPTIONAL, SupportsResponse.ONLY
    async_register_admin_service(hass, DOMAIN, SERVICE_RELOAD, _async_reload)
    for name, action, schema, response in (
        ("analyze", _async_analyze, _ANALYZE_SCHEMA, optional),
        ("replay", _async_replay, REPLAY_SCHEMA, only),
        ("start_maintenance", _async_start_maintenance, START_SCHEMA, optional),
        ("end_maintenance", _async_end_maintenance, END_SCHEMA, optional),
        ("allows", _async_allows, _ALLOWS_SCHEMA, only),
        ("episodes", _async_episodes, report_action.EPISODES_SCHEMA, only),
        ("report", _async_report, report_action.REPORT_SCHEMA, only),
        ("install_blueprints", _async_install_blueprints, vol.Schema({}), optional),
    ):
        async_register_admin_service(hass, DOMAIN, name, action, schema, response)
    register = partial(hass.services.async_register, DOMAIN, supports_response=optional)
    register("acknowledge", _async_acknowledge, ACKNOWLEDGE_SCHEMA)
    register("snooze", _async_snooze, SNOOZE_SCHEMA)


def _running(hass: HomeAssistant) -> RuntimeData:
    return _required(running_data(hass))


def _required(runtime: RuntimeData | None) -> RuntimeData:
    if runtime is None:
        raise invalid_call("not_running")
    return runtime


async def _async_reload(call: ServiceCall) -> None:
    hass = call.hass
    await async_read_blocks(hass)
    for entry in hass.config_entries.async_entries(DOMAIN):
        # An entry that is being set up has read the old blocks.
        async with entry.setup_lock:
            if entry.state is ConfigEntryState.LOADED:
                await entry.runtime_data.loader.async_load(hass.data[YAML_BLOCKS])


async def _async_analyze(call: ServiceCall) -> ServiceResponse:
    runtime = _running(call.hass)
    if (report := await runtime.conflicts.async_analyse()) is None:
        raise failed_call("analysis_failed")
    if not call.return_response:
        return None
    as_dict = partial(report.as_dict, everything=call.data["all"])
    return await call.hass.async_add_executor_job(as_dict)


async def _async_replay(call: ServiceCall) -> ServiceResponse:
    runtime = _running(call.hass)
    ids = [policy_of(runtime, each).id for each in call.data.get("policy", ())]
    return await async_replay(call.hass, runtime, {**call.data, "policy": ids})


async def _async_acknowledge(call: ServiceCall) -> ServiceResponse:
    await async_require_access(call.hass, call.context)
    count = silence_actions.async_acknowledge(
        _running(call.hass), call.data, call.context
    )
    return {"violations": count} if call.return_response else None


async def _async_snooze(call: ServiceCall) -> ServiceResponse:
    await async_require_access(call.hass, call.context)
    count = silence_actions.async_snooze(_running(call.hass), call.data, call.context)
    return {"violations": count} if call.return_response else None


async def _async_start_maintenance(call: ServiceCall) -> ServiceResponse:
    runtime = _required(loaded_data(call.hass))
    window = async_start_maintenance(call.hass, runtime, call.data, call.context)
    return window.as_dict() if call.return_response else None


async def _async_end_maintenance(call: ServiceCall) -> ServiceResponse:
    runtime = _required(loaded_data(call.hass))
    count = async_end_maintenance(runtime, call.data, call.context)
    return {"windows": count} if call.return_response else None


async def _async_allows(call: ServiceCall) -> ServiceResponse:
    runtime, data = _required(loaded_data(call.hass)), call.data
    async_check_action(call.hass, data["action"], data)
    policies = [policy_of(runtime, each).id for each in data["policy"]]
    return runtime.verdicts.async_judge(
        data["action"], data["data"] | data["target"], policies
    )


async def _async_install_blueprints(call: ServiceCall) -> ServiceResponse:
    paths = await async_install_blueprints(call.hass)
    return paths if call.return_response else None


async def _async_episodes(call: ServiceCall) -> ServiceResponse:
    return await report_action.async_respond_with_episodes(
        _running(call.hass), call.data
    )


async def _async_report(call: ServiceCall) -> ServiceResponse:
    runtime = _running(call.hass)
    return await report_action.async_respond_with_report(call.hass, runtime, call.data)
