"""What the recorder and the logbook keep."""

from datetime import timedelta

import pytest
from homeassistant.components.logbook.helpers import async_determine_event_types
from homeassistant.components.logbook.processor import EventProcessor
from homeassistant.components.recorder import get_instance, history, statistics
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.components.recorder.common import (
    async_wait_recording_done,
    do_adhoc_statistics,
)

from .conftest import WINDOW_POLICY


@pytest.fixture
async def recorded(recorder_mock, home):  # noqa: ARG001
    """A minute in which the window policy was broken. Gives the time before it."""
    start = dt_util.utcnow()
    home.hass.config.components.add("frontend")
    assert await async_setup_component(home.hass, "logbook", {})
    home.add_room("office")
    await home.wait(1)
    await home.start(WINDOW_POLICY)
    await home.wait(1)
    await home.set("binary_sensor.office_window", "on")
    await home.wait(60)
    await home.set("binary_sensor.office_window", "off")
    await home.wait(300)
    await async_wait_recording_done(home.hass)
    return start


async def query(hass, function, *arguments):
    return await get_instance(hass).async_add_executor_job(function, *arguments)


async def test_sensors_have_history_and_statistics(recorded, hass):
    sensor = "binary_sensor.house_rules_window_vs_cooling"
    states = await query(
        hass, history.get_significant_states, hass, recorded, None, [sensor]
    )
    assert [state.state for state in states[sensor]][-3:] == ["off", "on", "off"]
    assert "violations" not in states[sensor][-2].attributes

    do_adhoc_statistics(hass, start=recorded)
    await async_wait_recording_done(hass)
    arguments = (hass, recorded, None, None, "5minute", None, {"max", "state"})
    kept = await query(hass, statistics.statistics_during_period, *arguments)
    assert kept["sensor.house_rules_violations"][0]["max"] == 1
    assert kept["sensor.house_rules_violations_total"][0]["state"] == 1
    assert kept["sensor.house_rules_conflicts"][0]["max"] == 0


async def test_logbook_lines(recorded, hass):
    processor = EventProcessor(hass, async_determine_event_types(hass, None, None))
    entries = await query(hass, processor.get_events, recorded, recorded + timedelta(1))
    assert [
        f"{entry['name']} {entry['message']}"
        for entry in entries
        if entry.get("domain") == "house_rules" and "message" in entry
    ] == [
        f"No cooling with a window open {verb}"
        for verb in (
            "was broken: Office window is open and Office unit is cool",
            "was restored (was: Office window is open and Office unit is cool)",
        )
    ]
