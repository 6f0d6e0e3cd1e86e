"""Maintenance windows."""

import pytest
from homeassistant.core import Context
from homeassistant.exceptions import ServiceValidationError
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import floor_registry as fr
from probatio import Invalid
from pytest_homeassistant_custom_component.common import async_mock_service

from .conftest import WINDOW_POLICY

POLICY = "window_vs_cooling"
OFFICE, HALL = "binary_sensor.office_window", "binary_sensor.hall_window"
YAML = f"""{WINDOW_POLICY}
      notify: notify.phone
      on_violation: {{action: test.log, data: {{did: "respond {{{{ ac.area }}}}"}}}}
      on_restore: {{action: test.log, data: {{did: "restore {{{{ ac.area }}}}"}}}}
    - {{id: other, never: "is_state('input_boolean.drill', 'on')"}}
"""


@pytest.fixture
async def site(home):
    """An office upstairs, and a hall on no floor."""
    home.phone, calls = home.add_phone(), async_mock_service(home.hass, "test", "log")
    home.done = lambda: [call.data["did"] for call in calls]
    home.add_room("office")
    home.add_room("hall")
    home.add("input_boolean.drill", "off")
    floor = fr.async_get(home.hass).async_create("Upstairs")
    ar.async_get(home.hass).async_update("office", floor_id=floor.floor_id)
    await home.start(YAML)
    return home


def told(home):
    return [call.data["message"].split()[0] for call in home.phone]


def unanswered(home, policy=POLICY):
    return home.sensor(policy).attributes["unanswered"]


@pytest.mark.parametrize(
    ("scope", "left"),
    [
        ({}, (0, 0)),
        ({"area_id": "office"}, (1, 1)),
        ({"floor_id": "upstairs"}, (1, 1)),
        ({"floor_id": "upstairs", "area_id": "hall"}, (0, 1)),
        ({"policy": "other"}, (2, 0)),
        ({"policy": [POLICY, "other"]}, (0, 0)),
        ({"policy": "other", "area_id": "office"}, (2, 1)),
    ],
)
async def test_what_a_window_covers(site, scope, left):
    await site.set(OFFICE, "on")
    await site.act("start_maintenance", **scope)
    await site.set(HALL, "on")
    await site.set("input_boolean.drill", "on")
    assert (unanswered(site), unanswered(site, "other")) == left
    assert site.sensor(POLICY).state == "on"


@pytest.mark.parametrize(
    ("policy", "is_covered"),
    [
        ({"never": "is_state('light.hall', 'on') and is_state('sun.sun', 'up')"}, True),
        (
            {"never": "is_state('light.hall', 'on') and is_state('light.den', 'on')"},
            False,
        ),
        (
            {
                "never": {
                    "exists": {"l": {"domain": "light"}},
                    "holds": "l.state == 'on'",
                }
            },
            False,
        ),
        ({"never": "is_state('light.hall', 'on')", "severity": "critical"}, True),
        (
            {
                "forall": {"lamp": "light.hall"},
                "never": "lamp.state == 'on' and is_state('sun.sun', 'up')",
                "severity": "critical",
            },
            False,
        ),
        (
            {
                "forall": {"lamp": {"domain": "light"}},
                "when": "lamp.area == 'hall'",
                "never": {
                    "exists": {"l": {"domain": "light"}},
                    "holds": "l.state == 'on'",
                },
                "severity": "critical",
            },
            False,
        ),
    ],
)
async def test_an_area_does_not_cover_what_may_be_elsewhere(home, policy, is_covered):
    home.add("light.hall", "on", "hall")
    home.add("light.den", "on", "den")
    home.add("sun.sun", "up")
    await home.start_with(policies={"id": "lit"} | policy)
    await home.act("start_maintenance", area_id="hall")
    assert unanswered(home, "lit") == (not is_covered)


async def test_one_set_ahead_starts_and_ends_on_time(site):
    await site.act(
        "start_maintenance", start="2026-03-04 13:00", until="2026-03-04 14:00"
    )
    await site.set(OFFICE, "on")
    await site.wait(3599)
    assert (told(site), unanswered(site)) == (["Office"], 1)
    await site.wait(1)
    await site.set(HALL, "on")
    await site.set(HALL, "off")
    await site.wait(3599)
    assert (told(site), site.repairs, site.notifications) == (["Office"], {}, {})
    await site.wait(1)
    assert (told(site), unanswered(site)) == (["Office", "Office"], 1)
    assert site.done() == ["respond office", "respond hall", "restore hall"]


async def test_who_set_it_and_who_ended_it_is_recorded(site, hass_admin_user):
    async def act(action, **data):
        context = Context(user_id=hass_admin_user.id)
        call = site.hass.services.async_call
        return await call("house_rules", action, data, True, context, None, True)

    hass_admin_user.name = "Admin"
    await site.set(OFFICE, "on")
    window = await act("start_maintenance", comment="Painting")
    assert (window["by"], window["comment"]) == ("Admin", "Painting")
    await site.wait(60)
    assert await act("end_maintenance", id=window["id"]) == {"windows": 1}
    await site.restart()
    [episode] = (await site.act("episodes"))["episodes"]
    assert [(a["kind"], a["by"], a["time"][11:16]) for a in episode["answers"]] == [
        ("maintenance", "Admin", "12:00"),
        ("unsnooze", "Admin", "12:01"),
    ]
    assert site.entry.runtime_data.maintenance.past[0].ended_by == "Admin"
    assert await act("end_maintenance", id=window["id"]) == {"windows": 0}


async def test_windows_that_touch_leave_no_gap(site):
    await site.act("start_maintenance", until="2026-03-04 12:30", hold_responses=True)
    await site.act("start_maintenance", start="2026-03-04 12:30", hold_responses=True)
    await site.set(OFFICE, "on")
    await site.pass_time(3600)
    assert told(site) == site.done() == []


async def test_a_device_that_is_moved_out_is_no_longer_covered(site):
    await site.act("start_maintenance", floor_id="upstairs", hold_responses=True)
    await site.set(OFFICE, "on")
    ar.async_get(site.hass).async_update("office", floor_id=None)
    await site.pass_time(20)
    assert (told(site), site.done()) == (["Office"], ["respond office"])


async def test_a_device_that_is_taken_down_meanwhile_is_not_reported(site):
    await site.act("start_maintenance", area_id="office")
    await site.set(OFFICE, "unavailable")
    await site.pass_time(3500)
    assert (site.sensor(POLICY).state, site.repairs) == ("unknown", {})
    await site.pass_time(2000)
    assert "unchecked" in site.repairs


class TestHeldResponses:
    async def hold(self, site):
        await site.act("start_maintenance", area_id="office", hold_responses=True)

    async def test_only_what_still_stands_is_responded_to(self, site):
        await self.hold(site)
        for state in ("on", "off", "on"):
            await site.set(OFFICE, state)
        await site.set(HALL, "on")
        assert site.done() == ["respond hall"]
        await site.act("end_maintenance")
        await site.wait(1)
        assert site.done() == ["respond hall", "respond office"]
        await site.set(OFFICE, "off")
        assert site.done()[2:] == ["restore office"]

    async def test_what_came_and_went_gets_neither_response(self, site):
        await self.hold(site)
        for state in ("on", "off") * 2:
            await site.set(OFFICE, state)
        await site.pass_time(4000)
        assert site.done() == told(site) == []

    @pytest.mark.parametrize("states", [["off"], ["off", "on", "off"]])
    async def test_an_earlier_response_is_put_back_afterwards(self, site, states):
        await site.set(OFFICE, "on")
        await self.hold(site)
        for state in states:
            await site.set(OFFICE, state)
        await site.restart()
        await site.pass_time(3000)
        assert site.done() == ["respond office"]
        await site.pass_time(1000)
        assert site.done() == ["respond office", "restore office"]

    @pytest.mark.parametrize("crash", [False, True])
    @pytest.mark.parametrize("down", [120, 7200])
    async def test_a_restart_loses_nothing(self, site, crash, down):
        await self.hold(site)
        await site.set(OFFICE, "on")
        await site.wait(10)
        await site.restart(crash=crash, down=down)
        await site.pass_time(100)
        assert bool(site.done()) == bool(told(site)) == (down > 3600)
        await site.pass_time(3600)
        assert (site.done(), len(told(site))) == (["respond office"], 1)


async def test_what_was_told_before_is_told_again_if_it_ended_while_down(site):
    await site.set(OFFICE, "on")
    await site.act("start_maintenance")
    await site.restart(down=7200)
    await site.pass_time(100)
    assert len(site.phone) == 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"area_id": "attic"}, "attic"),
        ({"floor_id": "cellar"}, "cellar"),
        ({"policy": "windows"}, "No policy with the id windows"),
        ({"area_id": []}, "length"),
        ({"duration": 0}, "must end after it starts"),
        ({"start": "2026-03-04 10:00"}, "in the future"),
        ({"start": "2062-03-04 10:00"}, "within a year"),
    ],
)
async def test_a_slip_is_an_error(site, data, cause):
    with pytest.raises((ServiceValidationError, Invalid), match=cause):
        await site.act("start_maintenance", **data)
    assert site.entry.runtime_data.maintenance.pending == []
