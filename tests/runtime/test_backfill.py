"""What the recorder gives a policy that is new, and the total after a crash."""

import pytest
from pytest_homeassistant_custom_component.components.recorder.common import (
    async_wait_recording_done,
)

from .test_over_time import CO2, DAILY, EMPTIED, MEAN, PUMP, began, furnish
from .test_panel import Panel
from .test_past import DOOR, DOORS, HOUR, for_long, start

EXCLUDED = "binary_sensor.unrecorded"


@pytest.fixture
def persistent_database():
    return True


@pytest.fixture
def recorder_config():
    return {"exclude": {"entities": [EXCLUDED]}}


@pytest.fixture
def recorded(recorder_mock, home):  # noqa: ARG001
    return home


async def add_policy(home, policy):
    await async_wait_recording_done(home.hass)
    await home.reload(str({"house_rules": {"policies": {"id": "new"} | policy}}))
    await home.wait(0.125)
    await home.hass.async_block_till_done(wait_background_tasks=True)


@pytest.mark.parametrize("form", ["for", "held", "was", "last_changed"])
async def test_a_new_policy_counts_what_was_recorded(recorded, form):
    await start(recorded, "off")
    await recorded.wait(5 * HOUR)
    await recorded.set(DOOR, "on")
    await recorded.wait(HOUR)
    await recorded.drop_out(DOOR, seconds=300)
    await recorded.wait(HOUR - 300)
    await add_policy(recorded, {"forall": DOORS} | for_long(3 * HOUR)[form])
    await recorded.wait(HOUR - 5)
    assert (recorded.story, recorded.sensor("new").state) == ([], "off")
    await recorded.wait(10)
    assert recorded.story == ["started"]


async def test_what_was_not_recorded_is_not_made_up(recorded):
    recorded.add(EXCLUDED, "on")
    await start(recorded)
    await recorded.wait(5 * HOUR)
    was = {"was": f"states('{EXCLUDED}') | default('on') == 'off'", "within": HOUR}
    await add_policy(recorded, {"always": was})
    assert (recorded.story, recorded.sensor("new").state) == ([], "unknown")


async def test_the_total_never_falls_below_what_statistics_have_seen(recorded):
    await start(recorded, "off", open={"never": "d.state == 'on'"})
    for state in ("on", "off") * 16:
        await recorded.set(DOOR, state)
        await recorded.wait(3)
    await async_wait_recording_done(recorded.hass)
    totals = []
    recorded.hass.bus.async_listen(
        "state_changed",
        lambda _event: totals.append(recorded.sensor("violations_total").state),
    )
    await recorded.restart(crash=True)
    assert {total for total in totals if total.isdigit()} == {"16"}


async def test_a_new_total_and_mean_begin_with_what_was_recorded(recorded):
    furnish(recorded)
    await recorded.start("house_rules:")
    await recorded.wait(HOUR)
    await recorded.set(PUMP, "on")
    await recorded.wait(1.5 * HOUR)
    await add_policy(recorded, MEAN)
    assert recorded.sensor("new").state == "off"
    await add_policy(recorded, DAILY)
    await recorded.wait(HOUR)
    assert began(recorded) == pytest.approx(3 * HOUR, abs=1)


async def test_a_new_policy_awaits_what_should_follow_a_recorded_event(recorded):
    furnish(recorded, pump="on")
    await recorded.start("house_rules:")
    await recorded.wait(HOUR)
    await recorded.set(PUMP, "off")
    await recorded.wait(600)
    await add_policy(recorded, EMPTIED)
    await recorded.wait(HOUR)
    assert began(recorded) == pytest.approx(1.5 * HOUR, abs=1)


async def test_a_draft_is_checked_with_its_recorded_past(
    recorded, hass_ws_client, hass_admin_user
):
    furnish(recorded, pump="on")
    await recorded.start("house_rules:")
    await recorded.wait(3 * HOUR)
    await recorded.set(CO2, "1100")
    await recorded.wait(60)
    await async_wait_recording_done(recorded.hass)
    auth = recorded.hass.auth
    token = await auth.async_create_refresh_token(hass_admin_user, "http://localhost/")
    ui = Panel(
        await hass_ws_client(recorded.hass, auth.async_create_access_token(token))
    )
    draft = str([{"id": "air"} | MEAN, {"id": "pump"} | DAILY])
    air, pump = (await ui.ask("draft/check", yaml=draft))["policies"]
    assert (air["violations"]["items"], air["unchecked_because"]) == ([], [])
    assert pump["violations"]["items"] == [
        "Pump has been on for 3 h 1 min in the last 24 hours (limit: 2 h)"
    ]
    assert recorded.events == []
