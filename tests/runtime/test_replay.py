"""The `replay` action, and the command, on what a real recorder wrote."""

import asyncio
import json
import threading

import pytest
from homeassistant.components.recorder import get_instance
from homeassistant.core import Context
from homeassistant.exceptions import HomeAssistantError, Unauthorized
from pytest_homeassistant_custom_component.components.recorder.common import (
    async_wait_recording_done,
)

from custom_components.house_rules.cli import main
from custom_components.house_rules.history.replay.replayer import Replayer
from custom_components.house_rules.runtime.monitoring import recorder_replay

from .conftest import WINDOW_POLICY

WINDOW = "binary_sensor.office_window"
POLICIES = (
    WINDOW_POLICY
    + """
    - id: doors_close
      forall: {door: {device_class: door}}
      never: door.state == 'on'
    - id: sensors_answer
      forall: {sensor: {domain: sensor}}
      never: now() - sensor.last_reported > timedelta(minutes=10)
"""
)


@pytest.fixture
def persistent_database():
    return True


@pytest.fixture
def recorder_config():
    return {"exclude": {"entities": ["binary_sensor.attic_window"]}}


@pytest.fixture
async def recorded(recorder_mock, home):  # noqa: ARG001
    """From 12:00, the office window is open for the 2nd minute and from the 4th on."""
    home.add_room("office")
    await home.start(POLICIES)
    for state in ("on", "off", "on"):
        await home.wait(60)
        home.hass.states.async_set(WINDOW, state, {"device_class": "window"})
    await home.wait(120)
    return home


async def replay(home, context=None, **data):
    return await home.hass.services.async_call(
        "house_rules",
        "replay",
        data,
        blocking=True,
        context=context,
        return_response=True,
    )


def minutes(response):
    return [
        (e["start"][11:16], e["end"] and e["end"][11:16]) for e in response["episodes"]
    ]


async def test_replay_finds_what_live_watching_did(recorded, monkeypatch):
    monkeypatch.setattr(recorder_replay, "SLICE_ROWS", 2)
    response = await replay(recorded, policy="window_vs_cooling")
    assert recorded.story == ["started", "restored", "started"]
    assert minutes(response) == [("12:01", "12:02"), ("12:03", None)]
    (summary,) = response["policies"]
    assert (summary["episodes"], summary["seconds_in_violation"]) == (2, 180)
    assert summary["worst_offenders"][0]["binding"] == recorded.events[0]["binding"]


async def test_the_period_and_the_limit(recorded):
    for data, expected in [
        ({"duration": "00:01:00"}, [("12:04", None)]),
        ({"start": "2026-03-04 12:00:30", "duration": 60}, [("12:01", None)]),
        ({"end": "2026-03-04T13:02:30+01:00"}, [("12:01", "12:02")]),
        ({"end": "2020-01-01 00:00:00"}, []),
        ({"limit": 1}, [("12:03", None)]),
    ]:
        response = await replay(recorded, **data)
        assert minutes(response) == expected
    assert response["episodes_omitted"] == 1
    assert response["policies"][0]["episodes"] == 2


async def test_an_entity_that_is_gone_and_the_command(
    recorded, recorder_db_url, capsys
):
    hass = recorded.hass
    hass.states.async_set("binary_sensor.shed", "on", {"device_class": "door"})
    await recorded.wait(60)
    hass.states.async_remove("binary_sensor.shed")
    await recorded.wait(60)
    (episode,) = (await replay(recorded, policy=["doors_close"]))["episodes"]
    assert episode["reason"] == "removed"

    await async_wait_recording_done(hass)
    database = recorder_db_url.removeprefix("sqlite:///")
    command = ["replay", hass.config.config_dir, database, "--format", "json"]
    assert await hass.async_add_executor_job(main, command) == 1
    assert json.loads(capsys.readouterr().out)["episodes"] == [episode]


async def test_reports_that_the_recorder_has_not_stored_count(recorded):
    for state in "1111222222":
        recorded.hass.states.async_set("sensor.steady", state)
        await recorded.wait(300)
    assert minutes(await replay(recorded, policy="sensors_answer")) == []


async def test_an_excluded_entity_is_named(recorded):
    recorded.add_room("attic", window="on")
    response = await replay(recorded, policy="window_vs_cooling")
    assert [gap["cause"] for gap in response["gaps"]] == [
        "The recorder is set to exclude binary_sensor.attic_window"
    ]


async def test_refusals(recorded, hass_read_only_user, monkeypatch):
    with pytest.raises(Unauthorized):
        await replay(recorded, Context(user_id=hass_read_only_user.id))
    monkeypatch.setattr(recorder_replay, "MOST_EPISODES", 1)
    noon = "2026-03-04 12:00:00"
    for data, message in [
        ({"policy": "typo"}, "No policy with the id typo"),
        ({"start": noon, "end": noon}, "before the end"),
        ({"start": noon, "end": noon, "duration": 5}, "at most two"),
        ({}, "more than 1 episodes"),
    ]:
        with pytest.raises(HomeAssistantError, match=message):
            await replay(recorded, **data)


async def test_a_database_that_fails(recorded):
    def spoil():
        with recorder.engine.begin() as db:
            db.exec_driver_sql("DROP TABLE recorder_runs")

    recorder = get_instance(recorded.hass)
    await async_wait_recording_done(recorded.hass)
    await recorder.async_add_executor_job(spoil)
    with pytest.raises(HomeAssistantError, match="could not be read: no such table"):
        await replay(recorded)


async def test_unloading_cancels_it(recorded, monkeypatch):
    hass, steps = recorded.hass, Replayer.steps
    under_way, unloaded = asyncio.Event(), threading.Event()

    def slow_steps(player):
        for share in steps(player):
            hass.loop.call_soon_threadsafe(under_way.set)
            unloaded.wait(10)
            yield share

    monkeypatch.setattr(Replayer, "steps", slow_steps)
    call = asyncio.create_task(replay(recorded))
    await under_way.wait()
    await hass.config_entries.async_unload(recorded.entry.entry_id)
    unloaded.set()
    with pytest.raises(HomeAssistantError, match="cancelled"):
        await call


async def test_without_a_recorder(home):
    await home.start(POLICIES)
    with pytest.raises(HomeAssistantError, match="recorder is not running"):
        await replay(home)
