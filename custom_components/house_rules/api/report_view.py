"""The commands of the Report tab: a period's figures, its episodes, and its files."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

import probatio as vol
from homeassistant.core import HomeAssistant
from homeassistant.helpers import config_validation as cv
from homeassistant.util import dt as dt_util

from ..report import figures, spreadsheet
from ..report.model import Report, Selection
from ..report.page import as_html, card, episode_card
from ..report.totals import start_of
from ..runtime.action_errors import invalid_call
from ..runtime.report_action import async_report
from ..runtime.runtime_data import RuntimeData
from .ws_command import PAGED, Json, command, page

POLICIES_A_PAGE = 10
EPISODES_A_PAGE = 6
_DAY = vol.All(cv.date, vol.Clamp(date(1971, 1, 1), date(9000, 1, 1)))
_SCOPE: dict[object, object] = {
    vol.Required("first"): _DAY,
    vol.Required("last"): _DAY,
    **{
        vol.Optional(key, default=list): [str]
        for key in ("policies", "areas", "floors")
    },
}
_FILES: dict[str, Callable[[Report], str]] = {
    "html": as_html,
    "csv": partial(spreadsheet.figures_as_csv, by=("area", "day")),
    "episodes": spreadsheet.episodes_as_csv,
}


@command("report", PAGED | _SCOPE)
async def policies(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return a page of policies, the most broken first, and the home's places."""
    report = await _async_report(hass, runtime, message)

    def work() -> Json:
        rows = {p.id: report.rows(p)[0] for p in report.reported}
        ranked = sorted(
            report.reported, key=lambda p: -(rows[p.id]["share_in_violation"] or 0)
        )
        describe, inventory = partial(card, report), report.inventory
        return {
            "policies": page(ranked, message["offset"], POLICIES_A_PAGE, describe),
            "legend": figures.LEGEND,
            "floors": dict(inventory.floors),
            "areas": {key: area.name for key, area in inventory.areas.items()},
        }

    return await hass.async_add_executor_job(work)


@command("report_episodes", PAGED | _SCOPE)
async def episodes(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return a page of episodes with their plots, the latest first."""
    report = await _async_report(hass, runtime, message)

    def work() -> Json:
        listed = [each for p in report.reported for each in report.listed(p)][::-1]
        return page(
            listed,
            message["offset"],
            EPISODES_A_PAGE,
            lambda episode: episode_card(report.episode(episode)),
        )

    return await hass.async_add_executor_job(work)


@command("report_file", _SCOPE | {vol.Required("kind"): vol.In(_FILES)})
async def file(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return the report as a file's text."""
    report = await _async_report(hass, runtime, message)
    return {"text": await hass.async_add_executor_job(_FILES[message["kind"]], report)}


async def _async_report(
    hass: HomeAssistant, runtime: RuntimeData, message: Json
) -> Report:
    first, last, zone = (
        message["first"],
        message["last"],
        dt_util.get_default_time_zone(),
    )
    if first > min(last, dt_util.now().date()):
        raise invalid_call("empty_period")
    period = start_of(first, zone), start_of(last + timedelta(1), zone)
    selection = Selection(message["policies"], message["areas"], message["floors"])
    return await async_report(hass, runtime, period, selection)
