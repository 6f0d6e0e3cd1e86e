"""Repairs, notifications and messages for broken policies."""

import json

import pytest
from homeassistant.components import persistent_notification
from homeassistant.helpers import issue_registry as ir
from pytest_homeassistant_custom_component.common import async_mock_service

from custom_components.house_rules.runtime import markdown

from .conftest import WINDOW_POLICY

REPAIR = "violation_window_vs_cooling"
NOTIFICATION = "house_rules_window_vs_cooling"
OFFICE, HALL = "binary_sensor.office_window", "binary_sensor.hall_window"
NOTIFYING = WINDOW_POLICY + "      notify: notify.phone\n"


def messages(calls):
    return [call.data["message"] for call in calls]


async def test_one_repair_and_one_notification_follow_the_violations(home):
    home.add_room("office")
    home.add_room("hall")
    await home.start(WINDOW_POLICY)
    await home.set(OFFICE, "on")
    await home.set(HALL, "on")
    assert list(home.repairs) == [REPAIR]
    assert list(home.notifications) == [NOTIFICATION]
    for text in (home.repair_text(REPAIR), home.notifications[NOTIFICATION]["message"]):
        assert "Office window" in text
        assert "Hall unit" in text

    await home.set(OFFICE, "off")
    assert "Office" not in home.repair_text(REPAIR)
    assert "Office" not in home.notifications[NOTIFICATION]["message"]
    await home.set(HALL, "off")
    assert not home.repairs
    assert not home.notifications


async def test_info_policies_use_only_sensors_and_events(home):
    calls = async_mock_service(home.hass, "notify", "phone")
    home.add_room("office", window="on")
    await home.start(NOTIFYING + "      severity: info")
    assert home.story == ["started"]
    assert (home.repairs, home.notifications, calls) == ({}, {}, [])


async def test_each_channel_can_be_switched_off_without_disturbing_episodes(home):
    calls = async_mock_service(home.hass, "notify", "phone")
    home.add_room("office", window="on")
    home.add_room("hall")
    await home.start(NOTIFYING)
    await home.set_options(repairs=False)
    assert not home.repairs
    assert home.notifications
    await home.set_options(persistent_notifications=False, notify=False)
    await home.set(HALL, "on")
    assert list(home.repairs) == [REPAIR]
    assert not home.notifications
    assert len(calls) == 1
    assert home.story == ["started", "started"]


async def test_an_ignore_survives_clearing_reloading_and_restarting(home, hass_storage):
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY)
    ir.async_ignore_issue(home.hass, "house_rules", REPAIR, ignore=True)
    await home.set(OFFICE, "off")
    assert not home.repairs
    await home.reload(WINDOW_POLICY)
    await home.restart_entry()
    assert hass_storage["house_rules"]["data"]["ignored"] == [REPAIR]
    await home.set(OFFICE, "on")
    assert home.repairs[REPAIR].dismissed_version

    ir.async_ignore_issue(home.hass, "house_rules", REPAIR, ignore=False)
    await home.set(OFFICE, "off")
    await home.set(OFFICE, "on")
    assert not home.repairs[REPAIR].dismissed_version


async def test_a_dismissed_notification_returns_only_for_something_new(home):
    home.add_room("office", window="on")
    home.add_room("hall", window="on")
    await home.start(WINDOW_POLICY)
    persistent_notification.async_dismiss(home.hass, NOTIFICATION)
    await home.set(HALL, "off")
    assert not home.notifications
    await home.set(HALL, "on")
    assert home.notifications


async def test_names_stay_text(home):
    home.add_room("office")
    await home.start(WINDOW_POLICY + '      message: "{{ window.name }} is open"')
    await home.set(OFFICE, "on", friendly_name="[x](http://a.b) <b>{{ 1 }}")
    assert home.events[0]["message"] == "office: [x](http://a.b) <b>{{ 1 }} is open"
    assert r"\[x\](http:\//a.b) \<b\>{{ 1 }} is open (Office unit)" in home.repair_text(
        REPAIR
    )


async def test_a_message_that_fails_gives_way_to_the_facts(home):
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY + '      message: "{{ 1 / 0 }}"')
    assert "Office window" in home.events[0]["message"]


async def test_only_restored_is_good_news(home):
    calls = async_mock_service(home.hass, "notify", "phone")
    home.add_room("office")
    await home.start(NOTIFYING)
    await home.set(OFFICE, "on")
    await home.set(OFFICE, "off")
    await home.set(OFFICE, "on")
    await home.set(OFFICE, "unavailable")
    await home.wait(61)
    assert [text.split()[0] for text in messages(calls)] == [
        "Office",
        "Restored:",
        "Office",
    ]
    assert calls[0].data["title"] == "No cooling with a window open"


async def test_a_flapping_sensor_does_not_flood_the_phone(home):
    calls = async_mock_service(home.hass, "notify", "phone")
    home.add_room("office")
    home.add_room("hall")
    await home.start(NOTIFYING)
    for state in ["on", "off"] * 30:
        await home.set(OFFICE, state)
    await home.set(HALL, "on")
    assert len(calls) == 6
    await home.wait(300)
    (digest,) = messages(calls[6:])
    assert digest.splitlines() == [
        "Hall window is open and Hall unit is cool",
        "Office window is open and Office unit is cool (now over)",
        "and 26 more since the last message",
    ]


async def test_notify_entities_and_failing_targets(home):
    calls = async_mock_service(home.hass, "notify", "send_message")
    home.add("notify.tablet", "unknown")
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY + "      notify: [notify.gone, notify.tablet]")
    assert [call.data["entity_id"] for call in calls] == ["notify.tablet"]
    assert "notify_notify.gone" in home.repairs
    await home.reload(WINDOW_POLICY)
    assert list(home.repairs) == [REPAIR]


async def test_hundreds_of_violations_are_one_short_message_and_small_attributes(home):
    calls = async_mock_service(home.hass, "notify", "phone")
    for number in range(300):
        home.add_room(f"room_{number}", window="on")
    await home.start(NOTIFYING)
    sensor = home.sensor("window_vs_cooling")
    assert sensor.attributes["count"] == 300
    assert len(json.dumps(dict(sensor.attributes))) < 4096
    assert "and 280 more" in home.repair_text(REPAIR)
    assert len(calls) == 1


async def test_a_notify_entity_that_is_unavailable_is_a_repair(home):
    async_mock_service(home.hass, "notify", "send_message")
    home.add("notify.phone", "unavailable")
    home.add_room("office", window="on")
    await home.start(NOTIFYING)
    assert "Phone is unavailable" in home.repair_text("notify_notify.phone")


@pytest.mark.parametrize(
    ("features", "heading"), [(0, ["No cooling with a window open"]), (1, [])]
)
async def test_a_target_that_shows_no_title_still_names_the_rule(
    home, features, heading
):
    calls = async_mock_service(home.hass, "notify", "send_message")
    home.add("notify.phone", "unknown", supported_features=features)
    home.add_room("office", window="on")
    await home.start(NOTIFYING)
    assert messages(calls)[0].splitlines()[:-1] == heading


async def test_a_new_target_hears_no_good_news_while_an_old_violation_lasts(home):
    calls = async_mock_service(home.hass, "notify", "phone")
    home.add_room("office", window="on")
    home.add_room("hall")
    await home.start(WINDOW_POLICY)
    await home.reload(NOTIFYING)
    await home.set(HALL, "on")
    await home.set(HALL, "off")
    assert messages(calls) == ["Hall window is open and Hall unit is cool"]
    await home.set(OFFICE, "off")
    assert messages(calls)[1].startswith("Restored")


@pytest.mark.parametrize("slip", ["{{ door.name }}", "{{ window.nmae }}"])
async def test_a_slip_in_a_message_is_logged_once(home, caplog, slip):
    home.add_room("office", window="on")
    home.add_room("hall", window="on")
    await home.start(WINDOW_POLICY + f'      message: "{slip} is open"')
    assert caplog.text.count("The message of window_vs_cooling") == 1
    assert "Template variable" not in caplog.text


@pytest.mark.parametrize(
    ("plain", "escaped"),
    [("1. floor", r"1\. floor"), ("12) hall", r"12\) hall"), ("2.5 kW", "2.5 kW")],
)
def test_a_name_that_begins_with_a_number_is_no_list(plain, escaped):
    assert markdown.text(plain) == escaped


async def test_a_misspelt_target_is_reported_before_it_is_needed(home):
    home.add_room("office")
    home.add_phone()
    await home.start(WINDOW_POLICY + "      notify: [phone, phoen]\n")
    assert not home.repairs
    await home.wait(60)
    assert [*home.repairs] == ["notify_notify.phoen"]
    assert "Did you mean `notify.phone`?" in home.repair_text("notify_notify.phoen")
    home.put("notify.phoen", "unknown")
    await home.wait(60)
    assert not home.repairs


async def test_a_thermostats_setting_is_told_with_its_unit(home):
    home.add("climate.den", "heat", temperature=27.5)
    never = "state_attr('climate.den', 'temperature') > 25"
    await home.start_with(policies={"id": "hot", "never": never})
    assert home.events[0]["message"] == "The temperature of Den is 27.5 °C"


async def test_an_events_facts_have_the_fields_that_a_variable_has(home):
    home.add("lock.door", "unavailable")
    await home.start_with(policies={"id": "gone", "always": "has_value('lock.door')"})
    fact = {"id": "lock.door", "field": "state", "value": "unavailable"}
    assert home.events[0]["facts"] == [fact]
