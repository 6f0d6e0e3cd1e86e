"""The Notifications view, from choosing a recipient to being told."""

import pytest
from playwright.async_api import expect

from scripts.real_hass.expectations import expect as eventually

from .test_panel import DESKS, adder, button, pick, switch, tab_of

TARGET = "notify.persistent_notification"


def section(page, title):
    return page.get_by_role("region", name=title, exact=True)


async def add_recipient(page, title):
    await pick(adder(section(page, title), "Add a recipient"), TARGET, exact=False)


async def saved(office):
    return (await office.client.ask("house_rules/notifications"))["settings"]


async def message_with(office, text):
    async def probe():
        shown = await office.client.notifications()
        sent = (m for key, m in shown.items() if not key.startswith("house_rules"))
        return next((message for message in sent if text in message), None)

    return await eventually(f"a message says '{text}'", probe)


@pytest.fixture
async def view(page, office):
    before = await office.client.notifications()
    area = await office.client.ask("config/area_registry/create", name="Scullery")
    await tab_of(page, "Notifications").click()
    await expect(section(page, "Default recipients")).to_be_visible()
    yield page
    await office.client.ask("house_rules/notifications/save", settings={})
    await office.client.ask("config/area_registry/delete", area_id=area["area_id"])
    await switch(office, "off", *DESKS)
    for key in (await office.client.notifications()).keys() - before.keys():
        await office.client.call("persistent_notification.dismiss", notification_id=key)
    await tab_of(page, "Now").click()


async def test_a_recipient_is_chosen_tested_and_told(view, office):
    await add_recipient(view, "Default recipients")
    await button(view, "Send a test").click()
    await expect(view.get_by_text(f"Sent to {TARGET}")).to_be_visible()
    await message_with(office, "This is a test")
    await button(view, "Save").click()
    await expect(button(view, "Save")).to_be_hidden()

    await switch(office, "on", *DESKS)
    message = await message_with(office, "Office window is open")
    assert message.endswith("(/house_rules/now)")


async def test_every_setting_is_saved_and_a_gap_is_named(view, office):
    await button(view, "Add a place or label").click()
    await add_recipient(view, "By area, floor or label")
    await button(view, "Save").click()
    await expect(view.get_by_role("alert")).to_contain_text("need an 'area'")
    await pick(view.locator("ha-selector-area"), "Scullery", exact=False)

    hours = section(view, "Reminders").locator("input[name=hours]").first
    await hours.fill("4")
    await hours.blur()
    await button(view, "Add an escalation").click()
    await add_recipient(view, "Escalation")
    await button(view, "Set quiet hours").click()
    await button(view, "Save").click()
    await expect(button(view, "Save")).to_be_hidden()

    settings = await saved(office)
    assert settings["recipients"][0]["area"] == ["scullery"]
    assert settings["reminders"] == {
        "warning": {"hours": 4, "minutes": 0, "seconds": 0}
    }
    assert settings["escalation"][0]["notify"] == [TARGET]
    assert settings["quiet_hours"] == {"from": "22:00:00", "to": "07:00:00"}

    await button(section(view, "Quiet hours"), "Remove").click()
    await button(view, "Discard").click()
    await button(section(view, "Escalation"), "Remove").click()
    await button(view, "Save").click()
    await expect(button(view, "Save")).to_be_hidden()
    assert await saved(office) == settings | {"escalation": []}


async def test_what_yaml_sets_is_read_only(view):
    buttons = section(view, "Buttons on the phone")
    await expect(buttons).to_contain_text("Set in YAML")
    await expect(buttons.locator("input[name=hours]")).to_have_value("2")
    await expect(buttons.locator("input[name=hours]")).to_be_disabled()
