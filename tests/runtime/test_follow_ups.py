"""Reminders, escalation and quiet hours, through restarts. The day begins at 12:00."""

from datetime import datetime, time, timedelta

import pytest
from homeassistant.exceptions import HomeAssistantError
from homeassistant.util import dt as dt_util

from custom_components.house_rules.compiler.policies.notification_settings import (
    QuietHours,
)

from .test_recipients import OPEN, Building, building  # noqa: F401

# ruff: noqa: F811

FIRST = "Office: Window is open"
REMINDER = f"Still broken:\n{FIRST}, since 12:00"
ESCALATION = f"Nobody has acknowledged this:\n{FIRST}, since 12:00"
OVER = "Restored: this policy is no longer broken."
TO_BOB = {"after": "15 minutes", "notify": "bob"}
QUIET = {"from": "12:05", "to": "13:00"}
INTERRUPTIONS = ["reload", "restart", "crash"]


async def interrupt(building, how, **settings):
    """Disturb House Rules in one of the ways that it must survive, for a minute."""
    home = building.home
    await home.wait(5)
    await home.wait(5)
    if how == "reload":
        await home.reload(building.yaml(**settings))
        await home.wait(50)
    else:
        await home.restart(down=30, connect=20, crash=how == "crash")


@pytest.mark.parametrize("how", INTERRUPTIONS)
async def test_each_message_comes_once_and_on_time(building, how):
    settings = {"notify": "ann", "reminders": "10 minutes", "escalation": TO_BOB}
    await building.start(**settings)
    await building.set("on", "Office")
    story = {}
    for minute in range(1, 23):
        if minute in (1, 11, 16):
            await interrupt(building, how, **settings)
        else:
            await building.minutes(1)
        if heard := building.heard():
            story[minute] = heard
    assert story == {
        1: {"ann": [FIRST]},
        10: {"ann": [REMINDER]},
        15: {"bob": [ESCALATION]},
        20: {"ann": [REMINDER], "bob": [REMINDER]},
    }
    await building.set("off", "Office")
    await building.minutes(30, step=10)
    assert building.heard() == {"ann": [OVER], "bob": [OVER]}


@pytest.mark.parametrize(("state", "heard"), [("on", [ESCALATION]), ("off", None)])
async def test_what_came_due_while_down_waits_for_the_devices(building, state, heard):
    await building.start(escalation=TO_BOB)
    await building.set("on", "Office")
    await building.home.restart(down=7200, changed={"binary_sensor.office": state})
    await building.minutes(3)
    assert building.heard().get("bob") == heard


async def test_an_acknowledgement_ends_them(building):
    await building.start(notify="ann", reminders="10 minutes", escalation=TO_BOB)
    await building.set("on", "Office")
    await building.home.act("acknowledge", policy="open")
    await building.minutes(60, step=5)
    assert building.heard() == {"ann": [FIRST]}


@pytest.mark.parametrize("down", [0, 1800])
async def test_a_snooze_starts_the_wait_again(building, down):
    await building.start(notify="ann", escalation=TO_BOB)
    await building.set("on", "Office")
    await building.minutes(10, step=5)
    await building.home.act("snooze", policy="open", duration={"minutes": 30})
    if down:
        await building.home.restart(down=down, connect=0)
    else:
        await building.minutes(30, step=5)
    await building.minutes(14, step=2)
    assert {name: len(each) for name, each in building.heard().items()} == {"ann": 2}
    await building.minutes(2)
    assert building.heard() == {"bob": [ESCALATION]}


async def test_maintenance_holds_them_for_its_own_area(building):
    await building.start(notify="ann", reminders="10 minutes", escalation=TO_BOB)
    await building.set("on", "Office", "Hall")
    building.heard()
    await building.home.act("start_maintenance", area_id="hall", duration=1080)
    await building.minutes(15, step=5)
    assert building.heard() == {"ann": [REMINDER], "bob": [ESCALATION]}
    await building.minutes(4)
    assert building.heard() == {"ann": ["Hall: Window is open"]}


async def test_each_severity_has_its_own(building):
    step = TO_BOB | {"severity": "critical"}
    await building.start(notify="ann", reminders={"critical": "5m"}, escalation=step)
    await building.set("on", "Office")
    await building.minutes(30, step=5)
    assert building.heard() == {"ann": [FIRST]}


async def test_sixty_rooms_that_break_one_by_one_share_their_reminders(home):
    rooms = [f"Room {number}" for number in range(60)]
    building = Building(home, rooms)
    await building.start(notify="ann", reminders="1 hour", escalation=TO_BOB)
    for room in rooms:
        await building.set("on", room)
        await home.wait(10)
    await building.minutes(20)
    assert [len(each) for each in building.heard().values()] == [5, 4]
    await building.minutes(60, step=5)
    for (message,) in building.heard().values():
        assert message.endswith("and 55 more")


async def test_reminders_leave_room_for_news(building):
    await building.start(notify="ann", reminders="1 minute")
    await building.set("on", "Office")
    await building.minutes(60)
    assert len(building.heard()["ann"]) < 15
    await building.set("on", "Hall")
    assert building.heard() == {"ann": ["Hall: Window is open"]}


@pytest.mark.parametrize("how", INTERRUPTIONS)
async def test_what_quiet_hours_held_is_told_when_they_end(building, how):
    settings = {"notify": "ann", "quiet_hours": QUIET, "escalation": TO_BOB}
    await building.start(**settings)
    await building.minutes(10, step=5)
    await building.set("on", "Office", "Hall", "Attic")
    await building.minutes(5, step=5)
    await building.set("off", "Hall")
    await building.home.act(
        "acknowledge", policy="open", entity_id="binary_sensor.attic"
    )
    await interrupt(building, how, **settings)
    await building.minutes(42, step=6)
    await building.minutes(1)
    assert not building.heard()
    await building.minutes(14)
    over = "Hall: Window is open (12:10 to 12:15, now over)"
    assert building.heard() == {
        "ann": [f"During quiet hours:\n{FIRST}, since 12:10\n{over}"]
    }
    await building.minutes(2)
    assert [*building.heard()] == ["bob"]


async def test_what_ends_during_a_restart_is_not_lost_either(building):
    await building.start(notify="ann", quiet_hours=QUIET)
    await building.minutes(10, step=5)
    await building.set("on", "Office")
    await building.home.restart(down=600, changed={"binary_sensor.office": "off"})
    await building.minutes(45, step=5)
    (message,) = building.heard()["ann"]
    assert f"{FIRST} (12:10 to 12:20, now over)" in message


async def test_they_hold_follow_ups_and_the_all_clear(building):
    rule = {"area": "hall", "notify": "cy"}
    settings = {"reminders": "10 minutes", "escalation": TO_BOB, "recipients": rule}
    await building.start(notify="ann", quiet_hours=QUIET, **settings)
    await building.set("on", "Office", "Hall")
    building.heard()
    await building.minutes(10, step=5)
    await building.set("off", "Hall")
    await building.home.restart_entry()
    await building.minutes(45, step=5)
    assert not building.heard()
    await building.minutes(5)
    assert building.heard() == {
        "ann": [REMINDER],
        "bob": [ESCALATION],
        "cy": ["Restored in Hall. This policy is still broken elsewhere."],
    }


async def test_a_critical_policy_passes_them(building):
    critical = OPEN | {"severity": "critical"}
    await building.start(critical, notify="ann", quiet_hours=QUIET, escalation=TO_BOB)
    await building.minutes(10, step=5)
    await building.set("on", "Office")
    await building.minutes(15, step=5)
    await building.set("off", "Office")
    assert {name: each[1:] for name, each in building.heard().items()} == {
        "ann": [OVER],
        "bob": [OVER],
    }


async def test_they_hold_a_retry_and_the_notice_of_a_missing_reading(building):
    async def fail(_call):
        raise HomeAssistantError

    services = building.home.hass.services
    working = services.async_services_for_domain("notify")["ann"].job.target
    services.async_register("notify", "ann", fail)
    await building.start(notify="ann", quiet_hours=QUIET)
    await building.set("on", "Office")
    await building.set("unavailable", "Hall", "Attic")
    await building.minutes(6)
    services.async_register("notify", "ann", working)
    await building.minutes(30, step=5)
    await building.set("off", "Attic")
    await building.minutes(20, step=5)
    assert not building.heard()
    await building.minutes(5)
    said = "\n".join(building.heard()["ann"])
    assert FIRST in said
    assert "no reading from Window (Hall)" in said
    assert "Attic" not in said


@pytest.mark.parametrize("day", ["2026-03-28", "2026-10-24"])
@pytest.mark.parametrize(("start", "end"), [(22, 7), (13, 15), (0, 6), (20, 0)])
async def test_they_follow_the_local_clock_when_it_changes(hass, day, start, end):
    await hass.config.async_set_time_zone("Europe/Berlin")
    quiet = QuietHours(time(start), time(end))
    hours = {(start + each) % 24 for each in range((end - start) % 24)}
    first = datetime.fromisoformat(f"{day}T00:00Z")
    moments = [first + timedelta(minutes=30 * step) for step in range(144)]
    loud = [each for each in moments if dt_util.as_local(each).hour not in hours]
    for moment in moments[:96]:
        following = next(each for each in loud if each >= moment)
        expected = None if moment in loud else following.timestamp()
        assert quiet.end_after(moment.timestamp()) == expected
