"""Every kind of fix: applied, undone, and pasted into Home Assistant's own editor."""

import json
import re
from pathlib import Path

import pytest
import yaml
from playwright.async_api import expect

from .test_panel import button, tab_of

FIXABLE = Path(__file__).parents[1] / "fixable"
FILES = "automations.yaml", "scripts.yaml"
RELOADED = "input_boolean", "template", "script", "automation", "house_rules"


@pytest.fixture(scope="module", autouse=True)
async def fixable(office):
    """Adds the faults of `tests/fixable` to the office, for a while."""

    async def load(texts):
        for name, text in texts.items():
            (office.folder / name).write_text(text)
        for domain in RELOADED:
            await office.client.call(f"{domain}.reload")

    names = "configuration.yaml", "automations.yaml"
    own = {name: (office.folder / name).read_text() for name in names}
    added = {name: (FIXABLE / name).read_text() for name in (*FILES, "fixable.yaml")}
    package = "  packages:\n    fixable: !include fixable.yaml\n"
    await load(
        {
            **added,
            "configuration.yaml": own[names[0]].replace("  packages:\n", package),
            "automations.yaml": own[names[1]] + added["automations.yaml"],
        }
    )
    yield
    await load(own)
    for entity in await office.client.ask("get_states"):
        if entity["attributes"].get("restored"):
            gone = {"entity_id": entity["entity_id"]}
            await office.client.ask("config/entity_registry/remove", **gone)
    await analysed(office)


async def analysed(office):
    call = {"domain": "house_rules", "service": "analyze", "return_response": True}
    await office.client.ask("call_service", **call)


def saved(office):
    return [yaml.safe_load((office.folder / name).read_text()) for name in FILES]


def meaning(files):
    """Return the files' entries without what only the editor's own ways change."""
    automations, scripts = files
    entries = (*automations, *scripts.values())
    text = json.dumps([entry | {"id": None} for entry in entries], default=str)
    return json.loads(text.replace(', "data": {}', ""))


def is_save(response):
    return response.request.method == "POST" and "/api/config/" in response.url


async def go(page, url):
    """Follow a link, without the seconds that loading the frontend again would take."""
    await page.evaluate(
        """url => {
          history.pushState(null, "", url);
          dispatchEvent(new CustomEvent("location-changed"));
        }""",
        url,
    )


async def copied(page, revision):
    await page.evaluate("navigator.clipboard.writeText('')")
    for copy in await button(revision, "Copy").all():
        await copy.click()
    text = await page.evaluate("navigator.clipboard.readText()")
    return await revision.get_by_role("link").get_attribute("href"), text


async def first_fix(page, about):
    await tab_of(page, "Conflicts").click()
    card = page.locator(".finding", has=page.locator("summary p", has_text=about))
    if await card.get_attribute("open") is None:
        await card.get_by_role("heading", level=2).click()
    return card.locator(".fix").first


async def by_hand(page, steps):
    """Do as a user would. A step selects a row, pastes, or chooses from a menu."""
    menu = page.locator("hass-subpage")
    for step in steps:
        match step:
            case (region, row):
                rows = page.get_by_role("region", name=region).get_by_role("heading")
                await rows.nth(row).click(position={"x": 4, "y": 8})
                menu = page.locator("ha-automation-sidebar")
            case "paste over":
                await page.locator("ha-yaml-editor .cm-content").click()
                await page.keyboard.press("Control+A")
                await page.keyboard.press("Control+V")
            case "append":
                await page.get_by_role("heading", name="When", exact=True).click()
                await page.keyboard.press("Control+V")
                await button(page, "Append").click()
            case item:
                await button(menu, "Menu").first.click()
                await menu.get_by_role("menuitem", name=item).first.click()
    async with page.expect_response(is_save) as response:
        await button(page, "Save").click()
    assert (await response.value).ok
    await expect(page).not_to_have_url(re.compile("/new$"))


OVER = "Edit in YAML", "paste over"
ACTION, SECOND_ACTION = ("Then do", 0), ("Then do", 1)
#: By words of a finding, what its fix says to do, and how that is done.
KINDS = {
    "Replaced condition": ("Replace the condition (state)", ("And if", 0), *OVER),
    "Replaced action": ("Replace the second action", SECOND_ACTION, *OVER),
    "Added condition": ("Add this condition", "append"),
    "Added trigger": ("Add this trigger after the trigger", "append"),
    "Deleted action": ("Delete the first action (if)", ACTION, "Delete"),
    "Refused step": ("Replace the action (switch.turn_on)", ACTION, "paste over"),
    "Several, first": ("Add this action before the", ACTION, "Duplicate", *OVER),
    "Boiler off on fumes": ("Create an automation", *OVER),
    "Script step": ("Replace the second action", ("Sequence", 1), *OVER),
    "Whole script": ("Replace the whole script", *OVER),
}


async def test_every_kind_of_fix_is_applied_undone_and_pasted(page, office):
    await page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    await analysed(office)
    before, blocks = saved(office), []
    for about, (instruction, *steps) in KINDS.items():
        fix = await first_fix(page, about)
        await expect(fix).to_contain_text(instruction)
        revisions = await fix.locator(".revision").all()
        blocks += [(*await copied(page, each), steps) for each in revisions]
        await button(fix, "Apply").click()
        await expect(fix).to_be_hidden()
        await analysed(office)
    applied = saved(office)

    undo = button(page.get_by_role("region", name="Applied fixes"), "Undo")
    for left in range(len(KINDS), 0, -1):
        await expect(undo).to_have_count(left)
        await undo.last.click()
    await expect(undo).to_have_count(0)
    assert saved(office) == before

    for url, text, steps in blocks:
        await page.evaluate("text => navigator.clipboard.writeText(text)", text)
        await go(page, url)
        await by_hand(page, steps)
        await go(page, "/house_rules/now")
        await page.locator("house-rules-now").wait_for()
    assert meaning(saved(office)) == meaning(applied)


async def test_a_refusal_says_why_and_saves_nothing(page, office):
    await analysed(office)
    fix = await first_fix(page, "No cooling with a window open")
    # The button goes if the view refreshes after the edit, so it is held on to.
    apply = await button(fix, "Apply").element_handle()
    path = office.folder / "automations.yaml"
    text = path.read_text()
    path.write_text(edited := text.replace("hvac_mode: cool", "hvac_mode: dry"))

    try:
        await apply.evaluate("button => button.click()")
        for place in (page.locator("notification-manager"), fix):
            await expect(place).to_contain_text("is not as it was analysed")
        assert path.read_text() == edited
    finally:
        path.write_text(text)


async def test_elsewhere_there_is_a_block_and_the_reason(page):
    fix = await first_fix(page, "Reading lamp")
    await expect(fix).to_contain_text("is not in automations.yaml")
    await expect(button(fix, "Apply")).to_have_count(0)
    for role in ("button", "link"):
        await expect(fix.get_by_role(role)).to_have_count(1)


async def test_diagrams_have_whole_names_the_values_at_issue_and_cycles(page):
    await first_fix(page, "Reading lamp")
    race = page.locator(".finding", has_text="Reading lamp").locator(".diagram")
    assert sorted(await race.locator(".value").all_text_contents()) == ["100%", "20%"]
    names = await race.locator(".automation").all_text_contents()
    assert sorted(name[-3:] for name in names) == ["dim", "ull"]

    loop = page.locator(".finding", has_text="Relay 1").locator(".diagram")
    await expect(loop.locator(".automation")).to_have_count(4)
    await expect(loop.locator("path")).to_have_count(4)
    await expect(loop.locator(".hint")).to_have_count(0)


async def test_search_is_in_what_is_shown_and_survives_back(page):
    await tab_of(page, "Conflicts").click()
    search = page.get_by_role("searchbox", name="Search conflicts")
    await search.fill("bright_id")
    await expect(page.get_by_text("Nothing matches")).to_be_visible()
    await search.fill(words := "automations together desk")
    await expect(page.locator(".finding")).to_have_count(1)

    await (await first_fix(page, "door desk")).get_by_role("link").first.click()
    await expect(page.locator("ha-automation-editor")).to_be_visible()
    await page.go_back()

    await expect(search).to_have_value(words)
    await expect(page.locator(".finding")).to_have_count(1)
    await search.clear()


async def test_a_new_conflict_is_announced_with_a_link_to_the_panel(page, office):
    text = (await office.client.notifications())["house_rules_new_conflicts"]
    assert "Reading lamp" in text
    await go(page, re.findall(r"\[The panel\]\((.*?)\)", text)[0])
    await expect(page.locator(".finding", has_text="Reading lamp")).to_be_visible()


async def test_a_dashboard_titled_house_rules_leads_to_the_panel(page, office):
    example = Path(__file__).parents[2] / "examples/dashboard.yaml"
    place = {"url_path": "house-rules"}
    made = await office.client.ask(
        "lovelace/dashboards/create", title="House Rules", **place
    )
    config = yaml.safe_load(example.read_text())
    await office.client.ask("lovelace/config/save", config=config, **place)
    await page.locator("ha-sidebar [href='/house-rules']").first.click()

    await expect(page.get_by_text("Office temperature works, but")).to_be_visible()
    await page.locator("hui-tile-card", has_text="Conflicts").click()

    await expect(page.locator(".finding").first).to_be_visible()
    await office.client.ask("lovelace/dashboards/delete", dashboard_id=made["id"])
