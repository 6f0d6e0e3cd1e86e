"""Messages reach a phone: with priority, within its daily limit, and after failures."""

import logging

import pytest
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from pytest_homeassistant_custom_component.common import (
    MockConfigEntry,
    async_mock_service,
)

PHONE = "notify.mobile_app_pixel"


def policy(name, severity="critical", notify=PHONE):
    never = f"is_state('binary_sensor.{name}', 'on')"
    return {"id": name, "never": never, "severity": severity, "notify": notify}


async def start(home, *policies):
    for each in policies:
        home.add(f"binary_sensor.{each['id']}", "off")
    await home.start_with(policies=policies)


async def wait(home, minutes):
    for _ in range(minutes):
        await home.wait(60)


class Phone:
    """The companion app's action, which can be made to fail."""

    def __init__(self, home):
        self.pushes, self.failure, self.attempts = [], None, 0
        home.hass.services.async_register("notify", "mobile_app_pixel", self._push)

    async def _push(self, call):
        self.attempts += 1
        if self.failure == "raised":
            raise HomeAssistantError("Not connected")
        if self.failure == "logged":
            logger = logging.getLogger("homeassistant.components.mobile_app.notify")
            logger.warning("Timeout sending notification to Pixel")
        else:
            self.pushes.append(call.data)

    @property
    def text(self):
        return "\n".join(push["message"] for push in self.pushes)


def send(home, text, *, about, critical=False):
    sender = home.entry.runtime_data.announcer.sender
    sender.async_send(PHONE, about, text, critical=critical, about=about)


async def test_only_a_critical_message_to_the_app_has_priority(home):
    phone, other = Phone(home), home.add_phone()
    leak = policy("leak", notify=[PHONE, "notify.phone"])
    await start(home, leak, policy("door", "warning"))
    await home.set("binary_sensor.leak", "on")
    await home.set("binary_sensor.door", "on")
    critical, warning = phone.pushes
    assert (critical["data"]["priority"], critical["data"]["ttl"]) == ("high", 0)
    assert critical["data"]["push"]["sound"]["critical"] == 1
    assert "priority" not in warning["data"]
    assert "data" not in other[0].data


async def test_the_apps_entity_gets_its_messages_through_its_action(home):
    phone, plain = Phone(home), async_mock_service(home.hass, "notify", "send_message")
    entry = MockConfigEntry(domain="mobile_app", data={"device_name": "Pixel"})
    entry.add_to_hass(home.hass)
    er.async_get(home.hass).async_get_or_create(
        "notify", "mobile_app", "1", config_entry=entry, suggested_object_id="mine"
    )
    home.put("notify.mine", "unknown", supported_features=1)
    await start(home, policy("leak", notify="mine"), policy("door", "warning", "mine"))
    await home.set("binary_sensor.leak", "on")
    await home.set("binary_sensor.door", "on")
    assert [push["data"].get("priority") for push in phone.pushes] == ["high", None]
    assert not plain


async def test_a_day_of_flapping_leaves_room_for_another_policy(home):
    phone = Phone(home)
    flapping = policy("door", "warning"), policy("pump"), policy("tank")
    await start(home, *flapping, policy("smoke"))
    for turn in range(24 * 30):
        for each in flapping:
            home.put(f"binary_sensor.{each['id']}", "off" if turn % 2 else "on")
        await home.wait(120)
    assert len(phone.pushes) < 365
    assert max(len(push["message"].encode()) for push in phone.pushes) < 3000
    await home.restart_entry()
    await home.set("binary_sensor.smoke", "on")
    assert "Smoke is on" in phone.pushes[-1]["message"]


async def test_what_must_wait_is_merged_in_order_and_outlasts_a_reload(home):
    phone = Phone(home)
    await start(home, policy("door", "warning"))
    for number in range(40):
        send(home, f"<{number}>", about="door")
        await home.wait(0)
    sent = len(phone.pushes)
    assert sent < 30
    await home.restart_entry()
    assert len(phone.pushes) == sent
    await wait(home, 21)
    assert len(phone.pushes) == sent + 1
    assert phone.pushes[-1]["message"].splitlines() == [
        f"{30 - sent} earlier messages, then",
        *(f"12:00 <{number}>" for number in range(30, 40)),
    ]


async def test_good_news_does_not_overtake_a_critical_message_or_push_it_out(home):
    phone = Phone(home)
    await start(home, policy("leak"))
    phone.failure = "raised"
    send(home, "Dry", about="leak")
    send(home, "Wet", about="leak", critical=True)
    for number in range(20):
        send(home, f"Note {number}", about="leak")
    await home.wait(0)
    phone.failure = None
    await home.wait(45)
    (push,) = phone.pushes
    assert push["message"].index("Wet") < push["message"].index("Note 19")
    assert push["data"]["priority"] == "high"


@pytest.mark.parametrize("failure", ["raised", "logged"])
async def test_a_failed_message_is_sent_again(home, failure):
    phone = Phone(home)
    await start(home, policy("leak"))
    phone.failure = failure
    await home.set("binary_sensor.leak", "on")
    await wait(home, 30)
    assert f"notify_{PHONE}" in home.repairs
    assert phone.attempts < 15
    phone.failure = None
    await wait(home, 10)
    assert phone.text == "12:00 Leak is on"
    assert f"notify_{PHONE}" not in home.repairs


async def test_a_message_waits_through_a_restart_for_a_target_that_is_late(home):
    phone = Phone(home)
    await start(home, policy("leak"))
    phone.failure = "raised"
    await home.set("binary_sensor.leak", "on")
    await home.reboot(
        lambda: home.hass.services.async_remove("notify", "mobile_app_pixel")
    )
    await home.wait(20)
    assert f"notify_{PHONE}" not in home.repairs
    phone = Phone(home)
    await home.wait(10)
    await wait(home, 10)
    assert phone.text == "Leak is on"


async def test_an_undelivered_critical_message_is_stored_before_any_stop(
    home, hass_storage
):
    Phone(home).failure = "raised"
    await start(home, policy("leak"))
    await home.set("binary_sensor.leak", "on")
    await home.wait(2)
    assert "Leak is on" in str(hass_storage["house_rules.outbox"])


async def test_messages_to_a_target_that_is_no_longer_named_are_given_up(home, caplog):
    await start(home, policy("leak"))
    await home.set("binary_sensor.leak", "on")
    await home.reload("house_rules:")
    await home.wait(25 * 3600)
    assert not home.repairs
    assert f"Giving up on 1 messages to {PHONE}" in caplog.text


async def test_names_stay_text_in_a_persistent_notification(home):
    calls = async_mock_service(home.hass, "notify", "persistent_notification")
    await start(home, policy("leak", notify="persistent_notification"))
    await home.set("binary_sensor.leak", "on", friendly_name="[Tap](/x) *here*")
    assert calls[0].data["message"].startswith(r"\[Tap\](/x) \*here\* is on")
