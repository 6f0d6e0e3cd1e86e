"""The `report` and `episodes` actions, which tell of a period that was watched."""

from collections.abc import Mapping
from heapq import nlargest
from math import inf
from operator import itemgetter
from typing import Any

import probatio as vol
from homeassistant.core import HomeAssistant
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import floor_registry as fr
from homeassistant.util import dt as dt_util

from ..loaders.secrets.known_secrets import known_secrets
from ..logic.formula import TRUE
from ..logic.policy import Policy
from ..model.inventory import Area
from ..model.pacing import paced
from ..report.episodes import ReportedEpisode, overlaps, places_of
from ..report.model import Report, Selection
from ..report.totals import whole_days
from .action_errors import invalid_call
from .replay_action import PERIOD, period_of
from .reporting.totals_store import MOST_DAYS
from .runtime_data import RuntimeData
from .silence_actions import policy_of
from .violations.episode_log import MOST_EPISODES, public

_DAY = 86_400
_DEFAULT_DAYS = 30
_NAMES = vol.All(cv.ensure_list, [cv.string])
_LIMIT = vol.All(vol.Coerce(int), vol.Range(0, MOST_EPISODES))
EPISODES_SCHEMA = PERIOD.extend(
    {vol.Optional("policy"): cv.string, vol.Optional("limit", default=100): _LIMIT}
)
REPORT_SCHEMA = PERIOD.extend(
    {
        **{
            vol.Optional(key, default=list): _NAMES
            for key in ("policy", "area", "floor")
        },
        vol.Optional("limit", default=100): _LIMIT,
    }
)


async def async_respond_with_report(
    hass: HomeAssistant, runtime: RuntimeData, data: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the response to a call of `report`."""
    areas, floors = ar.async_get(hass), fr.async_get(hass)

    def area_id(written: str) -> str:
        area = areas.async_get_area(written) or areas.async_get_area_by_name(written)
        if area is None:
            raise invalid_call("no_such_area", area=written)
        return area.id

    def floor_id(written: str) -> str:
        floor = floors.async_get_floor(written) or floors.async_get_floor_by_name(
            written
        )
        if floor is None:
            raise invalid_call("no_such_floor", floor=written)
        return floor.floor_id

    selection = Selection(
        [_policy_id(runtime, each) for each in data["policy"]],
        [*map(area_id, data["area"])],
        [*map(floor_id, data["floor"])],
    )
    report = await async_report(hass, runtime, period_of(data), selection)
    return await hass.async_add_executor_job(report.as_dict, data["limit"])


async def async_report(
    hass: HomeAssistant,
    runtime: RuntimeData,
    period: tuple[float, float],
    selection: Selection,
) -> Report:
    """Return the report of the whole days in a period. Use it in an executor."""
    now, zone = await runtime.meter.async_catch_up(), dt_util.get_default_time_zone()
    start, end = period
    if start == -inf:
        start = min(end, now) - _DEFAULT_DAYS * _DAY
    if (start := max(start, now - 2 * MOST_DAYS * _DAY)) >= end:
        raise invalid_call("period_too_old")
    first, last, start, end = whole_days(start, end, now, zone)
    days = await runtime.meter.store.async_days(first, last, selection.policies)
    log = runtime.announcer.log.everything([*runtime.violations.everything()])
    entries = [
        e async for e in paced(log) if overlaps(e["start"], e["end"], start, end)
    ]
    episodes = await hass.async_add_executor_job(
        lambda: [*map(ReportedEpisode.from_log, entries)]
    )
    return Report(
        start=start,
        end=end,
        zone=zone,
        policies=[*runtime.policies.values()],
        inventory=runtime.watcher.inventory(),
        days=days,
        episodes=episodes,
        selection=selection,
        hide=known_secrets(hass).for_another_thread(),
    )


async def async_respond_with_episodes(
    runtime: RuntimeData, data: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the response to a call of `episodes`: the latest to start come first."""
    policy_id = _policy_id(runtime, data["policy"]) if "policy" in data else None
    period, element = period_of(data), runtime.watcher.element
    log = runtime.announcer.log.everything([*runtime.violations.everything()])
    entries = [
        entry
        async for entry in paced(log)
        if policy_id in (None, entry["policy"])
        and overlaps(entry["start"], entry["end"], *period)
    ]

    def placed(entry: dict[str, Any]) -> dict[str, Any]:
        key = entry["policy"]
        policy = runtime.policies.get(key) or Policy(id=key, holds=TRUE)
        area = element(places_of(policy, element)(entry["binding"]).area)
        floor = area.floor if isinstance(area, Area) else None
        return public(entry) | {"area": area and area.id, "floor": floor}

    latest = nlargest(data["limit"], entries, key=itemgetter("start"))
    return {"episodes": [placed(entry) async for entry in paced(latest)]}


def _policy_id(runtime: RuntimeData, written: str) -> str:
    """Return a policy's id. One that has been removed still has its episodes."""
    if any(entry["policy"] == written for entry in runtime.announcer.log):
        return written
    return policy_of(runtime, written).id
