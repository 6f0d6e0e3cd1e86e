"""Acknowledging and snoozing."""

import pytest
from homeassistant.exceptions import ServiceValidationError

from .conftest import WINDOW_POLICY

POLICY = "window_vs_cooling"
OFFICE, HALL = "binary_sensor.office_window", "binary_sensor.hall_window"


@pytest.fixture
async def phone(home):
    calls = home.add_phone()
    home.add_room("office")
    home.add_room("hall")
    await home.start(WINDOW_POLICY + "      notify: notify.phone")
    return calls


def is_quiet(home):
    alerts = [key for key in home.repairs if key.startswith("violation_")]
    return not (alerts or home.notifications)


async def test_an_acknowledgement_lasts_until_its_episode_ends(home, phone):
    await home.set(OFFICE, "on")
    assert await home.act("acknowledge", policy=POLICY) == {"violations": 1}
    await home.wait(10**5)
    assert is_quiet(home)
    sensor = home.sensor(POLICY)
    assert (sensor.state, sensor.attributes["unanswered"]) == ("on", 0)
    await home.set(HALL, "on")
    assert "Office" not in home.repair_text(f"violation_{POLICY}")
    await home.set(OFFICE, "off")
    await home.set(OFFICE, "on")
    assert "Office" in home.repair_text(f"violation_{POLICY}")
    assert len(phone) == 3


async def test_an_acknowledgement_ahead_of_time_is_for_one_episode(home, phone):
    await home.act("acknowledge", policy=POLICY, binding={"window": OFFICE})
    await home.set(OFFICE, "on")
    assert home.events[0]["acknowledged"]
    await home.set(OFFICE, "off")
    assert not phone
    await home.set(OFFICE, "on")
    assert len(phone) == 1


async def test_an_acknowledgement_ahead_of_time_lapses(home, phone):
    await home.act("acknowledge", policy=POLICY)
    await home.wait(3601)
    assert home.sensor(POLICY).attributes["silences"] == []
    await home.set(OFFICE, "on")
    assert len(phone) == 1


@pytest.mark.parametrize(("data", "quiet"), [({}, False), ({"duration": 60}, True)])
async def test_a_late_acknowledgement_does_not_silence_the_next_fire(home, data, quiet):
    home.add_room("office")
    await home.start(WINDOW_POLICY + "      severity: critical")
    await home.act("acknowledge", policy=POLICY, **data)
    await home.set(OFFICE, "on")
    assert is_quiet(home) == quiet


async def test_what_outlasts_a_snooze_is_announced_then(home, phone):
    await home.act("snooze", policy=POLICY, duration="00:30:00")
    await home.set(OFFICE, "on")
    await home.set(HALL, "on")
    await home.set(HALL, "off")
    await home.wait(1790)
    assert is_quiet(home)
    assert not phone
    assert home.events[0]["snoozed_until"] == "2026-03-04T12:30:00+00:00"
    await home.wait(10)
    assert [call.data["message"].count("window") for call in phone] == [1]
    assert home.repairs
    assert home.notifications
    assert home.story == ["started", "started", "restored"]


async def test_a_snooze_of_one_binding_leaves_the_others(home, phone):
    await home.act("snooze", policy=POLICY, entity_id=OFFICE, until="2026-03-05 08:00")
    await home.set(OFFICE, "on")
    await home.set(HALL, "on")
    assert [call.data["message"][:4] for call in phone] == ["Hall"]
    assert home.sensor(POLICY).attributes["silences"] == [
        {"type": "snooze", "entities": [OFFICE], "until": "2026-03-05T08:00:00+00:00"}
    ]


@pytest.mark.parametrize("action", ["acknowledge", "snooze"])
async def test_a_snooze_of_no_time_undoes_either(home, phone, action):
    await home.set(OFFICE, "on")
    await home.act(action, policy=POLICY, entity_id=OFFICE)
    await home.act("snooze", policy=POLICY, duration=0)
    assert home.repairs
    assert len(phone) == 2


async def test_a_message_that_is_waiting_is_not_sent_once_silenced(home, phone):
    for state in ("on", "off") * 3 + ("on",):
        await home.set(OFFICE, state)
    sent = len(phone)
    await home.act("acknowledge", policy=POLICY)
    await home.wait(1000)
    assert len(phone) == sent


@pytest.mark.usefixtures("phone")
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"policy": "windows"}, "No policy with the id windows"),
        ({"binding": {"door": OFFICE}}, "no variable called door"),
        ({"entity_id": "light.lamp"}, "no violations about light.lamp"),
        ({"until": "2026-03-04 11:00"}, "in the past"),
    ],
)
async def test_a_slip_is_an_error(home, data, cause):
    with pytest.raises(ServiceValidationError, match=cause):
        await home.act("snooze", **{"policy": POLICY} | data)
