"""Every line about a violation names its room, and notifications lead to the panel."""

import pytest

from .conftest import WINDOW_POLICY
from .test_panel import ui  # noqa: F401

POLICY = "window_vs_cooling"
WORDED = WINDOW_POLICY + '      message: "{{ window.name }} is open"\n'


def add_room(home, room, window="Window"):
    key = room.lower().replace(" ", "_")
    opening = {"friendly_name": window, "device_class": "window"}
    home.add(f"binary_sensor.{key}", "on", room, **opening)
    home.add(f"climate.{key}", "cool", room, friendly_name="Unit")


@pytest.mark.parametrize("policy", [WINDOW_POLICY, WORDED])
async def test_two_rooms_with_the_same_names_read_differently(home, policy):
    phone = home.add_phone()
    add_room(home, "Office")
    add_room(home, "Hall")
    await home.start(policy + "      notify: phone\n")
    places = [
        home.events,
        home.sensor(POLICY).attributes["violations"],
        (await home.act("episodes"))["episodes"],
        home.repair_text(f"violation_{POLICY}"),
        home.notifications[f"house_rules_{POLICY}"]["message"],
        phone[0].data["message"],
    ]
    for text in map(str, places):
        assert "Office: Window is open" in text
        assert "Hall: Window is open" in text


@pytest.mark.parametrize(
    ("room", "window", "message"),
    [
        ("Office", "Big office window", "Big office window is open"),
        ("Room 1", "Room 12 window", "Room 1: Room 12 window is open"),
        ("Hall", "Shallow window", "Hall: Shallow window is open"),
        ("Küche (EG)", "KÜCHE (EG) links", "KÜCHE (EG) links is open"),
    ],
)
async def test_a_room_is_named_once(home, room, window, message):
    opening = {"friendly_name": window, "device_class": "window"}
    home.add("binary_sensor.window", "on", room, **opening)
    home.add("climate.unit", "cool", room)
    await home.start(WORDED)
    assert home.events[0]["message"] == message


async def test_a_policy_without_variables_names_the_rooms_of_its_facts(home):
    home.add("switch.kettle", "on", "Kitchen")
    home.add("switch.dryer", "on", "Cellar")
    never = "is_state('switch.kettle', 'on') and is_state('switch.dryer', 'on')"
    await home.start_with(
        policies={"id": "load", "never": never, "message": "Too much"}
    )
    assert home.events[0]["message"] == "Kitchen and Cellar: Too much"


async def test_a_missing_reading_names_its_room(home):
    phone = home.add_phone()
    add_room(home, "Office")
    await home.start(WINDOW_POLICY + "      notify: phone\n")
    await home.set("binary_sensor.office", "unavailable")
    await home.pass_time(1600)
    assert "no reading from Window (Office)" in phone[-1].data["message"]
    assert "Window (Office)" in str(home.sensor(POLICY).attributes["unchecked_because"])


async def test_the_worst_offenders_have_their_rooms(home, ui):  # noqa: F811
    add_room(home, "Office")
    await home.start(WINDOW_POLICY)
    await home.wait(60)
    (policy,) = (await ui.ask("history", days=1))["policies"]["items"]
    (worst,) = policy["worst_offenders"]
    assert (worst["names"], worst["rooms"]) == (["Window", "Unit"], ["Office"])


async def test_a_notification_links_to_the_panel(home):
    add_room(home, "Office")
    await home.start(WINDOW_POLICY)
    (notification,) = home.notifications.values()
    assert notification["message"].endswith("[Open House Rules](/house_rules/now)")
