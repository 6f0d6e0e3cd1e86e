"""The Now tab in a building: finding and answering, maintenance, and other users."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.async_api import expect

from .conftest import offline_context
from .test_panel import PHONE, button, switch, tab_of

POLICY = "Many at once"
PICK = """(field, value) => field.dispatchEvent(
  new CustomEvent("value-changed", {detail: {value}, bubbles: true, composed: true}))"""
ROOMS = {"bell": ("Lobby", "Street level"), "lamp": ("Studio", "Loft")}


@pytest.fixture(scope="module")
async def building(office):
    """Two of the helpers are in rooms of their own, each on a floor of its own."""
    ask, made = office.client.ask, []
    for level, (helper, (room, name)) in enumerate(ROOMS.items()):
        floor = await ask("config/floor_registry/create", name=name, level=level)
        place = {"floor_id": floor["floor_id"]}
        area = await ask("config/area_registry/create", name=room, **place)
        made += [("area", {"area_id": area["area_id"]}), ("floor", place)]
        entity = {"entity_id": f"input_boolean.{helper}", "area_id": area["area_id"]}
        await ask("config/entity_registry/update", **entity)
    yield
    for kind, key in made:
        await ask(f"config/{kind}_registry/delete", **key)


@pytest.fixture
async def now(page, office, building):  # noqa: ARG001
    """The Now tab, with a violation for each helper."""
    await switch(office, "on", "drill")
    await tab_of(page, "Now").click()
    view = page.locator("house-rules-now")
    yield view
    await view.evaluate("view => view.select(new view.constructor().selection)")
    await office.client.call("house_rules.snooze", policy="drill", duration=0)
    await switch(office, "off", "drill")


def region(within, name):
    return within.get_by_role("region", name=name, exact=True)


def rows(card):
    return card.locator(".rows > li")


async def test_searching_filtering_and_grouping(page, now):
    card, search = region(now, POLICY), now.get_by_role("searchbox")
    await search.press_sequentially("loft")
    await expect(rows(card)).to_have_count(1)
    await expect(card).to_contain_text("Studio")
    await expect(search).to_be_focused()
    await search.fill("nowhere")
    await expect(now.get_by_text("Nothing matches")).to_be_visible()
    await button(now, "Show all").click()
    await expect(search).to_have_value("")

    await button(now, "By floor").click()
    titles = now.get_by_role("heading", level=2)
    await expect(titles).to_contain_text(["Street level", "Loft", "No floor"])
    await page.set_viewport_size(PHONE)
    await button(now, "By area").click()
    await now.get_by_label("Floor", exact=True).select_option(label="Street level")
    await expect(region(now, "Studio")).to_be_hidden()
    await expect(region(now, "Lobby")).to_contain_text(POLICY)
    panel = page.locator("house-rules-panel")
    assert await panel.evaluate("panel => panel.scrollWidth") <= PHONE["width"]


async def test_one_of_many_is_found_without_turning_pages(now, office):
    paths = [f"states/input_boolean.desk_{number}" for number in range(100, 160)]
    for path in paths:
        await office.client.request("POST", path, state="off")
    card = region(now, POLICY)
    await expect(card).to_contain_text(re.compile(r"1.60 of \d+"))
    await button(card, "Next page").click()
    await expect(card).to_contain_text(re.compile(r"61.\d+ of \d+"))
    await now.get_by_role("searchbox").fill("desk 137")
    await expect(rows(card)).to_have_count(1)
    for path in paths:
        await office.client.request("DELETE", path)


async def test_a_double_tap_acknowledges_one_and_undo_takes_only_its_own(page, now):
    card = region(now, POLICY)
    answer = now.get_by_label("Answer", exact=True)
    await answer.select_option("none")  # The next row moves under the finger.
    await expect(button(card, "Snooze all…")).to_be_hidden()
    await button(card, "Acknowledge").first.dblclick(delay=60)
    await answer.select_option("acknowledged")
    await expect(rows(card)).to_have_count(1)
    await answer.select_option("")

    await card.get_by_text("Snooze all…").click()
    await button(card.locator("footer"), "1 hour").click()
    await expect(rows(card).last).to_contain_text("Snoozed by")
    await button(region(now, "Silenced"), "Undo").click()
    await expect(card).not_to_contain_text("Snoozed")
    acknowledged = re.compile(r"Acknowledged by \w+ at \d")
    await expect(card.get_by_text(acknowledged)).to_have_count(1)

    await tab_of(page, "History").click()
    await region(page, POLICY).get_by_text("Latest episodes").click()
    await expect(region(page, POLICY)).to_contain_text(re.compile(r"Snoozed by \w+ at"))
    await tab_of(page, "Now").click()


async def test_maintenance_is_planned_shown_and_ended(now):
    await button(now, "By area").click()
    await button(region(now, "Studio"), "Maintenance…").click()
    card = region(now, "Maintenance")
    await card.get_by_role("textbox", name="Comment").fill("New <b>lamp</b>")
    await card.locator("ha-switch").click()
    await button(card, "Start now").click()
    await expect(card).to_contain_text(
        re.compile(r"New <b>lamp</b>In progressHolds responses.*Studio.*Set by \w+ at")
    )
    await expect(region(now, "Studio")).to_contain_text("Under maintenance until")
    await expect(region(now, "Lobby")).not_to_contain_text("Under maintenance")
    await button(card, "End now").click()
    await expect(region(now, "Studio")).not_to_contain_text("Under maintenance")
    await card.get_by_text("Earlier maintenance").click()
    await expect(rows(card).first).to_contain_text(re.compile(r"Ended by \w+ at"))

    await button(card, "Plan…").click()
    await expect(card).to_contain_text("This covers every policy everywhere")
    later = (datetime.now(UTC) + timedelta(days=2)).date().isoformat()
    await card.locator("ha-selector-date").evaluate(PICK, later)
    await button(card, "Plan").click()
    await expect(rows(card).first).to_contain_text("Planned")
    await button(card, "Call off").click()
    await expect(rows(card).first).to_contain_text("Called off by")


async def test_a_policy_that_is_off_is_not_green(page, office):
    await tab_of(page, "Now").click()
    await office.client.call("switch.turn_off", "switch.house_rules_probe")
    await expect(page.get_by_text("1 policy is switched off")).to_be_visible()
    await expect(region(page, "Switched off")).to_contain_text("It was switched off by")
    await expect(region(page, "Not broken")).not_to_contain_text("The probe reads low")
    await office.client.call("switch.turn_on", "switch.house_rules_probe")
    await expect(page.get_by_text("Nothing is broken")).to_be_visible()


async def choose_users(client, *user_ids):
    [entry] = await client.ask("config_entries/get", domain="house_rules")
    path = "config/config_entries/options/flow"
    form = await client.request("POST", path, handler=entry["entry_id"])
    kept = {
        field["name"]: field["description"]["suggested_value"]
        for field in form["data_schema"]
        if "description" in field
    }
    await client.request(
        "POST", f"{path}/{form['flow_id']}", **kept | {"users": user_ids}
    )


@pytest.mark.usefixtures("now")
async def test_a_chosen_user_answers_until_access_is_taken_away(page, office):
    ask, login = office.client.ask, {"username": "porter", "password": office.password}
    made = await ask("config/auth/create", name="Porter", group_ids=["system-users"])
    user = {"user_id": made["user"]["id"]}
    await ask("config/auth_provider/homeassistant/create", **user, **login)
    await choose_users(office.client, user["user_id"])
    context = await offline_context(page.context.browser, office)
    try:
        other = await context.new_page()
        await other.goto(f"{office.url}/house_rules/conflicts")
        for name, value in login.items():
            await other.locator(f"input[name={name}]").fill(value)
        await other.keyboard.press("Enter")
        await button(region(other, POLICY), "Acknowledge").first.click()
        await expect(tab_of(other, "")).to_have_text([re.compile(r"Now\d+"), "History"])
        await expect(button(other, "Plan…")).to_be_hidden()
        await expect(region(page, POLICY)).to_contain_text("Acknowledged by Porter at")
        await tab_of(other, "History").click()
        await expect(region(other, POLICY)).to_be_visible()

        await choose_users(office.client)
        await expect(region(other, POLICY)).to_be_hidden()
    finally:
        await context.close()
        await ask("config/auth/delete", **user)
