"""The `acknowledge` and `snooze` actions, which silence violations."""

import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import probatio as vol
from homeassistant.const import ATTR_ENTITY_ID
from homeassistant.core import Context, callback
from homeassistant.helpers import config_validation as cv
from homeassistant.util import dt as dt_util

from ..compiler.policies.policy_names import likely_id
from ..logic.policy import Policy
from .action_errors import invalid_call
from .runtime_data import RuntimeData
from .violations.silences import SilenceScope

DEFAULT_DURATION = timedelta(hours=1)
DURATION = vol.All(cv.positive_time_period, vol.Range(max=timedelta(days=3660)))
_SCOPE = vol.Schema(
    {
        vol.Required("policy"): cv.string,
        vol.Optional(ATTR_ENTITY_ID, default=[]): cv.entity_ids,
        vol.Optional("binding", default={}): {cv.string: cv.string},
    }
)
ACKNOWLEDGE_SCHEMA = _SCOPE.extend({vol.Optional("duration"): DURATION})
SNOOZE_SCHEMA = _SCOPE.extend(
    {
        vol.Exclusive("duration", "end"): DURATION,
        vol.Exclusive("until", "end"): cv.datetime,
    }
)


@callback
def async_acknowledge(
    runtime: RuntimeData, data: Mapping[str, Any], context: Context
) -> int:
    """Acknowledge, and return the number of open episodes that this is for."""
    scope = _scope(runtime, data)
    # A late tap on an old message must not silence the next emergency.
    is_critical = runtime.policies[scope.policy].severity == "critical"
    wait = data.get("duration", timedelta() if is_critical else DEFAULT_DURATION)
    lapse = time.time() + wait.total_seconds()
    return runtime.announcer.silences.async_acknowledge(
        scope, lapse, runtime.caller(context)
    )


@callback
def async_snooze(
    runtime: RuntimeData, data: Mapping[str, Any], context: Context
) -> int:
    """Snooze, and return the number of open episodes that this is for."""
    scope, now = _scope(runtime, data), time.time()
    until = now + data.get("duration", DEFAULT_DURATION).total_seconds()
    if "until" in data and (until := dt_util.as_local(data["until"]).timestamp()) < now:
        raise invalid_call("past_snooze")
    return runtime.announcer.silences.async_snooze(
        scope, until, runtime.caller(context)
    )


def policy_of(runtime: RuntimeData, written: str) -> Policy:
    """Return the policy that has an id or a name, or raise an error."""
    policies = runtime.policies.values()
    if policy := runtime.policies.get(meant := runtime.id_of(written)):
        return policy
    is_stopped = any(each.policy == meant for each in runtime.policy_config.mistakes)
    if not is_stopped and (suggestion := likely_id(written, policies)):
        raise invalid_call("misspelt_policy", policy=written, suggestion=suggestion)
    raise invalid_call("no_such_policy", policy=written)


def _scope(runtime: RuntimeData, data: Mapping[str, Any]) -> SilenceScope:
    policy = policy_of(runtime, data["policy"])
    sets = dict(policy.variables)
    for variable in data["binding"].keys() - sets.keys():
        raise invalid_call("no_such_variable", policy=policy.id, variable=variable)
    elements = frozenset({*data["binding"].values(), *data[ATTR_ENTITY_ID]})
    # An element may have left its set since it was silenced.
    silences = runtime.announcer.silences.of(policy.id)
    for element in elements.difference(*(scope.elements for _, scope, _ in silences)):
        if not any(element in runtime.watcher.members(over) for over in sets.values()):
            raise invalid_call("not_in_policy", policy=policy.id, element=element)
    return SilenceScope(policy.id, elements)
