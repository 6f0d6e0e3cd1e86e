"""Diagnostics: ids and counts, with no states, messages or other configured text."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from homeassistant.core import HomeAssistant

from .loaders.secrets.known_secrets import known_secrets
from .logic.policy import Policy
from .runtime.runtime_data import HouseRulesEntry, RuntimeData

_SAFE_KEYS = ("id", "kind", "certainty", "automations", "policies", "locations")


async def async_get_config_entry_diagnostics(
    hass: HomeAssistant, entry: HouseRulesEntry
) -> dict[str, Any]:
    """Return what a bug report needs."""
    runtime = entry.runtime_data
    analysis = None
    if report := runtime.conflicts.report:
        as_dict = partial(report.as_dict, everything=True)
        analysis = await hass.async_add_executor_job(as_dict)
    data = {
        "running": runtime.is_running,
        "options": dict(entry.options),
        "tuning": asdict(runtime.policy_config.tuning),
        "policies": [_policy(runtime, policy) for policy in runtime.policies.values()],
        "reconfigurations": list(runtime.loader.reconfigurer.record),
        "mistakes": [
            {"policy": mistake.policy, "location": str(mistake.location)}
            for mistake in runtime.policy_repairs.mistakes
        ],
        "analysis": analysis
        and {
            "solver": analysis["solver"],
            "findings": [{k: f[k] for k in _SAFE_KEYS} for f in analysis["findings"]],
            "coverage": analysis["coverage"]
            | {"gaps": len(analysis["coverage"]["gaps"])},
        },
    }
    redacted: dict[str, Any] = _redacted(data, known_secrets(hass).text)
    return redacted


def _redacted(data: Any, hide: Callable[[str], str]) -> Any:
    """Return JSON with its secrets hidden. Even the id of an entity may be one."""
    match data:
        case dict():
            return {hide(key): _redacted(item, hide) for key, item in data.items()}
        case list() | tuple():
            return [_redacted(item, hide) for item in data]
    return hide(data) if isinstance(data, str) else data


def _policy(runtime: RuntimeData, policy: Policy) -> dict[str, Any]:
    watcher = runtime.watcher
    return {
        "id": policy.id,
        "severity": policy.severity,
        "location": str(policy.location),
        "checker": watcher.checker(policy.id),
        "sets": {str(s): len(watcher.members(s)) for s in policy.sets},
        "blind_to": sorted(watcher.blind_to(policy.id)),
        "timers": watcher.timers(policy.id),
        "silences": len(runtime.announcer.silences.of(policy.id)),
        "violations": [
            dict(v.episode.binding) for v in runtime.violations.of(policy.id)
        ],
    }
