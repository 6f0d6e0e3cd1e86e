"""The `start_maintenance` and `end_maintenance` actions."""

import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import probatio as vol
from homeassistant.const import ATTR_AREA_ID, ATTR_FLOOR_ID
from homeassistant.core import Context, HomeAssistant, callback
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import floor_registry as fr
from homeassistant.util import dt as dt_util
from homeassistant.util.ulid import ulid_now

from .action_errors import invalid_call
from .maintenance.window import MaintenanceWindow
from .runtime_data import RuntimeData
from .silence_actions import DEFAULT_DURATION, DURATION, policy_of

MOST_PENDING = 100
LONGEST = timedelta(days=366)
# A template that gives an empty list must not come to mean "everything".
_SOME = vol.All(cv.ensure_list, [cv.string], vol.Length(min=1))
START_SCHEMA = vol.Schema(
    {
        vol.Optional("policy"): _SOME,
        vol.Optional(ATTR_AREA_ID): _SOME,
        vol.Optional(ATTR_FLOOR_ID): _SOME,
        vol.Optional("start"): cv.datetime,
        vol.Exclusive("duration", "end"): DURATION,
        vol.Exclusive("until", "end"): cv.datetime,
        vol.Optional("comment", default=""): vol.All(cv.string, vol.Length(max=255)),
        vol.Optional("hold_responses", default=False): cv.boolean,
    }
)
END_SCHEMA = vol.Schema({vol.Optional("id"): cv.string})


@callback
def async_start_maintenance(
    hass: HomeAssistant, runtime: RuntimeData, data: Mapping[str, Any], context: Context
) -> MaintenanceWindow:
    """Add a window that starts now or later, and return it."""
    areas, floors = data.get(ATTR_AREA_ID, []), data.get(ATTR_FLOOR_ID, [])
    for area in {*areas} - ar.async_get(hass).areas.keys():
        raise invalid_call("no_such_area", area=area)
    for floor in {*floors} - fr.async_get(hass).floors.keys():
        raise invalid_call("no_such_floor", floor=floor)
    if len(runtime.maintenance.pending) >= MOST_PENDING:
        raise invalid_call("too_much_maintenance", limit=str(MOST_PENDING))
    start, end = _period(data, now := time.time())
    caller = runtime.caller(context)
    window = MaintenanceWindow(
        id=ulid_now(),
        start=start,
        end=end,
        policies=[policy_of(runtime, each).id for each in data.get("policy", ())],
        areas=areas,
        floors=floors,
        comment=data["comment"],
        hold_responses=data["hold_responses"],
        by=caller.name,
        user_id=caller.user_id,
        time=now,
    )
    runtime.maintenance.async_add(window)
    return window


@callback
def async_end_maintenance(
    runtime: RuntimeData, data: Mapping[str, Any], context: Context
) -> int:
    """End one window, or else all that are in progress, and return how many."""
    schedule = runtime.maintenance
    ids = {window.id for window in schedule.active}
    if (window_id := data.get("id")) is not None:
        if all(each.id != window_id for each in (*schedule.pending, *schedule.past)):
            raise invalid_call("no_such_maintenance", id=window_id)
        ids = {window.id for window in schedule.pending} & {window_id}
    schedule.async_end(ids, runtime.caller(context))
    return len(ids)


def _period(data: Mapping[str, Any], now: float) -> tuple[float, float]:
    """Return a window's start and end. Time that has passed cannot be covered."""
    start = dt_util.as_local(data["start"]).timestamp() if "start" in data else now
    end = start + data.get("duration", DEFAULT_DURATION).total_seconds()
    if "until" in data:
        end = dt_util.as_local(data["until"]).timestamp()
    if end <= (start := max(start, now)):
        raise invalid_call("empty_maintenance")
    if end > start + LONGEST.total_seconds() or start > now + LONGEST.total_seconds():
        raise invalid_call("distant_maintenance")
    return start, end
