"""The `replay` action: validates a call, and replays the recorder's history."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from math import inf
from typing import Any

import probatio as vol
from homeassistant.core import HomeAssistant
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.recorder import async_migration_in_progress
from homeassistant.util import dt as dt_util

from ..compiler.policies.policy_config import PolicyConfig
from .action_errors import failed_call, invalid_call
from .monitoring.recorder_replay import async_replay_recorder, is_recording
from .runtime_data import RuntimeData

PERIOD = vol.Schema(
    {
        vol.Optional("start"): cv.datetime,
        vol.Optional("end"): cv.datetime,
        vol.Optional("duration"): cv.positive_time_period,
    }
)
REPLAY_SCHEMA = PERIOD.extend(
    {
        vol.Optional("policy"): vol.All(cv.ensure_list, [cv.string]),
        vol.Optional("limit", default=100): vol.All(
            vol.Coerce(int), vol.Range(0, 1000)
        ),
    }
)


async def async_replay(
    hass: HomeAssistant,
    runtime: RuntimeData,
    data: Mapping[str, Any],
    draft: PolicyConfig | None = None,
) -> dict[str, Any]:
    """Return the response to a call. Unloading the entry or stopping cancels it."""
    policy_config, period = (
        _chosen(draft or runtime.policy_config, data),
        period_of(data),
    )
    if not is_recording(hass):
        is_upgrading = async_migration_in_progress(hass)
        raise invalid_call("recorder_upgrading" if is_upgrading else "no_recorder")
    configuration, limit = runtime.watcher.configuration(), data["limit"]
    work = async_replay_recorder(hass, configuration, policy_config, period, limit)
    try:
        return await runtime.entry.async_create_background_task(hass, work, "replay")
    except asyncio.CancelledError:
        if (caller := asyncio.current_task()) and caller.cancelling():
            raise
        raise failed_call("replay_cancelled") from None


def _chosen(policy_config: PolicyConfig, data: Mapping[str, Any]) -> PolicyConfig:
    policies = {policy.id: policy for policy in policy_config.policies}
    if not (chosen := dict.fromkeys(data.get("policy") or policies)):
        raise invalid_call("no_policies")
    return replace(policy_config, policies=tuple(policies[key] for key in chosen))


def period_of(data: Mapping[str, Any]) -> tuple[float, float]:
    """Return a call's start and end. One that it leaves open is infinite."""
    if {"start", "end", "duration"} <= data.keys():
        raise invalid_call("overdetermined_period")
    now = time.time()
    start, end = _timestamp(data.get("start"), -inf), _timestamp(data.get("end"), inf)
    if "duration" in data and "start" in data:
        end = start + data["duration"].total_seconds()
    elif "duration" in data:
        start = (end if "end" in data else now) - data["duration"].total_seconds()
    if start >= min(end, now):
        raise invalid_call("empty_period")
    return start, end


def _timestamp(moment: datetime | None, default: float) -> float:
    if moment is None:
        return default
    zone = moment.tzinfo or dt_util.get_default_time_zone()
    return moment.replace(tzinfo=zone).timestamp()
