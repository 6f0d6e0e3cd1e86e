"""Each view, as an admin uses it. Every test also checks the console: see `page`."""

import re

import pytest
from playwright.async_api import expect

POLICY = "No cooling with a window open"
PHONE = {"width": 360, "height": 740}
DESKS = "window_desk_occupied", "door_desk_occupied"


def tab_of(page, view):
    return page.get_by_role("navigation", name="Views").get_by_role("link", name=view)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def adder(area, label):
    """Home Assistant's releases put a list's label on its button, or around it."""
    return button(area, label).or_(
        button(area.get_by_role("toolbar", name=label), "Add")
    )


async def pick(picker, option, *, exact=True, search=False):
    """Choose an option in one of Home Assistant's pickers."""
    await picker.click()
    box = picker.page.locator("ha-picker-combo-box")
    # It loses a choice that is made before it has finished opening.
    await expect(box).not_to_have_js_property("shown", False)
    if search:
        await box.get_by_role("textbox").fill(option)
    await box.get_by_text(option, exact=exact).first.click()
    await expect(box).to_have_count(0)


def finding(page, title):
    return page.locator(".finding", has=page.get_by_role("heading", name=title))


async def unfolded(page, title):
    await tab_of(page, "Conflicts").click()
    card = finding(page, title)
    if await card.get_attribute("open") is None:
        await card.get_by_role("heading", name=title).click()
    return card


async def switch(office, state, *helpers):
    for helper in helpers:
        await office.client.call(
            f"input_boolean.turn_{state}", f"input_boolean.{helper}"
        )


@pytest.fixture
async def broken(office):
    """The window is open and the air conditioner cools, by two automations' doing."""
    await switch(office, "on", *DESKS)
    yield
    await switch(office, "off", *DESKS)


async def test_now_follows_the_home_and_says_who_did_it(page, office):
    await tab_of(page, "Now").click()
    await expect(page.get_by_text("Nothing is broken")).to_be_visible()
    await page.get_by_text("Blind to 2 entities").click()

    await switch(office, "on", *DESKS)
    card = page.get_by_role("region", name=POLICY)
    await expect(card).to_contain_text("Office window is open while Air conditioner is")
    await expect(card).to_contain_text(
        "set by the automation “Fresh air for the window"
    )
    await expect(tab_of(page, "Now")).to_have_text("Now1")
    await expect(button(page, "Office temperature")).to_be_visible()  # Still unfolded.

    await switch(office, "off", *DESKS)
    await expect(page.get_by_text("Nothing is broken")).to_be_visible()


async def test_what_cannot_be_checked_is_never_green(page, office):
    async def probe(value):
        await office.client.call(
            "input_text.set_value", "input_text.probe", value=value
        )

    await tab_of(page, "Now").click()
    await probe("error")
    await expect(page.get_by_text("1 policy cannot be checked")).to_be_visible()
    unchecked = page.get_by_role("region", name="Cannot be checked")
    await expect(unchecked).to_contain_text("There is no reading from Probe.")
    await expect(unchecked.locator(".good")).to_have_count(0)

    card = page.get_by_role("region", name="The probe reads low")
    await probe("9")
    await expect(card).to_contain_text("Probe is 9")
    await probe("error")
    await expect(card).to_contain_text("When last seen: Probe is 9")
    await expect(card).to_contain_text("Unchecked since")
    await probe("1")
    await expect(page.get_by_text("Nothing is broken")).to_be_visible()


@pytest.mark.usefixtures("broken")
async def test_acknowledging_and_snoozing_by_keyboard(page, office):
    async def is_announced():
        return POLICY in str(await office.client.ask("persistent_notification/get"))

    await tab_of(page, "Now").press("Enter")
    card = page.get_by_role("region", name=POLICY)
    await button(card, "Acknowledge").press("Enter")
    await expect(card).to_contain_text("Acknowledged")
    assert not await is_announced()
    for key in ("Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(card).not_to_contain_text("Acknowledged")
    assert await is_announced()

    await button(card, "Acknowledge").focus()
    for key in ("Tab", "Enter", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(card).to_contain_text("Snoozed by")
    assert not await is_announced()
    await button(card, "Undo").press("Enter")
    await expect(card).not_to_contain_text("Snoozed")
    assert await is_announced()


async def test_many_violations_have_one_answer(page, office):
    await switch(office, "on", "drill")
    await tab_of(page, "Now").click()
    card = page.get_by_role("region", name="Many at once")
    await button(card, "Acknowledge all").click()
    for each in await button(card, "Acknowledge").all():
        await expect(each).to_be_disabled()
    await switch(office, "off", "drill")
    await expect(card).to_be_hidden()


async def test_it_stays_live_through_a_lost_connection(page, office):
    # What the automation editor subscribed to cannot be ended on a new connection.
    await page.goto(f"{office.url}/house_rules")
    await expect(page.get_by_text("Nothing is broken")).to_be_visible()
    async with page.expect_websocket():
        await page.locator("home-assistant").evaluate(
            "root => root.hass.connection.reconnect(true)"
        )
    await switch(office, "on", "drill")
    await expect(page.get_by_role("region", name="Many at once")).to_be_visible()
    await switch(office, "off", "drill")
    await expect(page.get_by_text("Nothing is broken")).to_be_visible()
    # Home Assistant's sidebar may end a subscription of the old connection, and fail.
    page.errors[:] = [error for error in page.errors if error != "Object"]


async def test_a_conflict_is_drawn_told_copied_and_confirmed(page):
    card = await unfolded(page, "Automations together break a policy")
    diagram = card.get_by_role("img", name=re.compile(f"Office window.*{POLICY}"))
    assert sorted(await diagram.locator(".value").all_text_contents()) == [
        "cool",
        "open",
    ]
    await expect(card.locator(".steps li").last).to_contain_text("is now broken")

    await page.context.grant_permissions(["clipboard-read"])
    await button(card, "Copy").first.click()
    copied = await page.evaluate("navigator.clipboard.readText()")
    assert copied == await card.locator(".difference").first.text_content()

    await button(card, "Confirm in sandbox").click()
    await card.get_by_text("What happened in the sandbox").click()
    await expect(card.locator(".log")).to_contain_text("Office window")

    await card.get_by_role("link", name="Cooling for the door desk").first.click()
    await expect(page.locator("ha-automation-editor")).to_contain_text(
        "Cooling for the"
    )
    await page.go_back()
    await expect(card).to_be_visible()


async def test_ignoring_searching_and_coverage(page, office):
    race = await unfolded(page, "Automations race for one device")
    await button(race, "Ignore").click()
    await expect(race).to_be_hidden()
    assert (await office.client.states())["sensor.house_rules_conflicts"] == "1"
    await button(page, "Ignored (1)").click()
    await button(await unfolded(page, "Automations race"), "Stop ignoring").click()
    await button(page, "Open (2)").click()

    search = page.get_by_role("searchbox", name="Search conflicts")
    await search.press_sequentially("lamp")
    await expect(page.locator(".finding")).to_have_count(1)
    await expect(search).to_have_value("lamp")
    await search.clear()

    coverage = page.get_by_role("region", name="Coverage")
    await coverage.get_by_text("not understood").click()
    await expect(coverage.get_by_role("link", name="Lottery")).to_be_visible()


@pytest.mark.usefixtures("broken")
async def test_history_has_a_timeline_and_the_worst_offenders(page):
    await tab_of(page, "History").click()
    await button(page, "Hour").click()
    card = page.get_by_role("region", name=POLICY)
    timeline = card.get_by_role("img", name="Timeline")
    await expect(timeline.locator("span").last).to_be_visible()
    await expect(card.get_by_role("table")).to_contain_text("Office window, Air cond")
    await card.get_by_text("Latest episodes").click()
    await expect(card.get_by_role("listitem").first).to_contain_text("still open")


async def test_names_and_messages_stay_text(page, office):
    await switch(office, "on", "hatch")
    for view, numbers in {"Now": "134", "History": "134", "Conflicts": "2"}.items():
        await tab_of(page, view).click()
        for number in numbers:
            markup = f"<img src=x onerror=alert({number})>"
            await expect(page.locator("house-rules-panel main")).to_contain_text(markup)
        await expect(page.locator("house-rules-panel img")).to_have_count(0)
    await switch(office, "off", "hatch")


@pytest.mark.usefixtures("broken")
async def test_a_phone_fits_every_view_and_reaches_the_sidebar(page):
    await page.set_viewport_size(PHONE)
    panel = page.locator("house-rules-panel")
    for link in await tab_of(page, "").all():
        await expect(link).to_be_in_viewport(ratio=1)
    for view in ("Now", "Conflicts", "History", "Rules"):
        await tab_of(page, view).click()
        await expect(tab_of(page, view)).to_have_attribute("aria-current", "page")
        await expect(panel.locator(".card").first).to_be_visible()
        assert await panel.evaluate("panel => panel.scrollWidth") <= PHONE["width"]
    await button(panel, "Sidebar toggle").click()
    await expect(
        page.locator("ha-sidebar").get_by_text("House Rules").first
    ).to_be_in_viewport()
    await page.keyboard.press("Escape")


async def test_it_stays_open_while_the_integration_reloads(page, office):
    await tab_of(page, "Now").click()
    [entry] = await office.client.ask("config_entries/get", domain="house_rules")
    path = f"config/config_entries/entry/{entry['entry_id']}/reload"
    await office.client.request("POST", path)
    await switch(office, "on", *DESKS)
    await expect(page.get_by_role("region", name=POLICY)).to_contain_text("is cooling")
    await switch(office, "off", *DESKS)


async def test_a_conflicts_repair_has_its_choices_in_sight(page, office):
    await page.goto(f"{office.url}/config/repairs")
    await page.get_by_role("listitem").filter(has_text="Together they").first.click()
    menu = page.locator("step-flow-menu")
    choices = menu.get_by_role("listitem").or_(menu.locator("ha-list-item"))
    await expect(choices.filter(has_text="Ignore: this is").first).to_be_in_viewport()
    await choices.filter(has_text="Show how to fix it").first.click()
    await expect(page.get_by_text("house_rules.allows").first).to_be_visible()
    await page.goto(f"{office.url}/house_rules")
