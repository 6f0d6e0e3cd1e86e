"""The Rules view: each way to make a policy, and to change and delete one."""

import re

import pytest
import yaml
from playwright.async_api import expect

from tests.manual import examples_by_heading

from .test_panel import DESKS, PHONE, POLICY, adder, button, pick, switch, tab_of

LAMP = "id: lamp\nname: Lamp stays off\nnever: is_state('input_boolean.lamp', 'on')\n"


async def stored(office):
    policies = (await office.client.ask("house_rules/rules"))["policies"]["items"]
    return {each["id"]: each["yaml"] for each in policies if each["yaml"]}


@pytest.fixture
async def view(page, office):
    """The list of rules. Whatever a test saves is deleted afterwards."""
    await tab_of(page, "Rules").click()
    yield page.locator("house-rules-rules")
    if await button(page, "All rules").count():  # A failed test has left its draft.
        await page.evaluate("sessionStorage.clear()")
        await page.reload()
    for key, text in (await stored(office)).items():
        opened = {"id": key, "yaml": text}
        await office.client.ask("house_rules/rules/delete", opened=opened)


@pytest.fixture
async def study(office):
    """The window and the air conditioner are in one area, and break the rule."""
    ask = office.client.ask
    area_id = (await ask("config/area_registry/create", name="Study"))["area_id"]
    for each in ("cover.office_window", "climate.air_conditioner"):
        await ask("config/entity_registry/update", entity_id=each, area_id=area_id)
    await switch(office, "on", *DESKS)
    yield
    await switch(office, "off", *DESKS)
    await ask("config/area_registry/delete", area_id=area_id)


async def begin(view, way):
    await button(view, "Add a rule").click()
    await view.get_by_role("button", name=re.compile(f"^{way} ")).click()


async def save(view):
    await button(view, "Try it").click()
    await view.get_by_role("button", name=re.compile("^Save")).click()


def row(view, name):
    return view.get_by_role("listitem", name=name)


@pytest.mark.usefixtures("study")
async def test_the_first_rule_of_the_readme(page, office, view):
    await page.goto(f"{office.url}/house_rules/rules")  # No other page has loaded.
    await begin(view, "Kinds of device")
    await view.get_by_role("textbox", name="Name").fill(POLICY)
    states = view.locator("ha-selector-state")
    await pick(view.get_by_text("Never any"), "Window (cover)")
    await pick(states.first, "Open")
    await pick(view.get_by_text("While any"), "Climate")
    await pick(states.nth(1), "Cool")
    await view.locator("ha-selector-boolean ha-switch").click()
    await view.get_by_role("spinbutton", name="mm").fill("2")
    await button(view, "Try it").click()
    for question, answer in {
        "Does it hold now?": "Office window is open",
        "Would it have fired?": "recorded",
        "Can automations break it?": "“Fresh air for the window desk” sets Office",
    }.items():
        await expect(view.get_by_role("region", name=question)).to_contain_text(answer)
    await button(view, "Save").click()

    mine = row(view, POLICY).filter(has=button(page, "Edit"))
    await expect(mine).to_contain_text("After 2 min · 2 entities")
    [saved] = map(yaml.safe_load, (await stored(office)).values())
    assert saved["when"] == "first.area == second.area"
    assert saved["never"] == "first.state == 'open' and second.state == 'cool'"
    await expect(row(view, POLICY).filter(has_text="Read-only")).to_have_count(1)


async def test_conditions_make_a_rule_that_is_watched_until_switched_off(
    page, office, view
):
    await begin(view, "Conditions")
    await view.get_by_role("textbox", name="Name").fill("Lamp stays off")
    await button(view, "Add condition").first.click()
    await page.locator("add-automation-element-dialog input").first.fill("State")
    await page.get_by_text("Tests if an entity (or attribute) is in a").click()
    await expect(page.get_by_role("dialog")).to_have_count(0)
    entity = view.locator("ha-automation-condition-state ha-entity-picker")
    await pick(entity, "Lamp", search=True)
    await pick(view.locator("ha-selector-state"), "Off")
    await view.get_by_text("Always", exact=True).click()
    await save(view)
    await expect(row(view, "Lamp stays off")).to_be_visible()

    await switch(office, "on", "lamp")
    await tab_of(page, "Now").click()
    now = page.locator("house-rules-now")
    await expect(now).to_contain_text("Lamp is on")
    await tab_of(page, "Rules").click()
    await row(view, "Lamp stays off").locator("ha-switch").click()
    await tab_of(page, "Now").click()
    await expect(now).not_to_contain_text("Lamp is on")
    await switch(office, "off", "lamp")


async def test_a_starter_is_adjusted_on_a_phone_and_deleted(page, office, view):
    await page.set_viewport_size(PHONE)
    await button(view, "Add a rule").click()
    await view.get_by_text("that do not fit").click()
    await expect(view).to_contain_text("Found no garage doors")
    await view.get_by_role("button", name="No frost indoors").click()
    await view.get_by_role("spinbutton", name="Below").fill("6")
    await view.get_by_role("spinbutton", name="mm").fill("10")
    await view.get_by_text("Entities", exact=True).click()
    field = view.locator("ha-selector-entity").first
    entity = field.get_by_role("listitem").or_(button(field, "Select an entity"))
    await pick(entity, "Office temperature", exact=False, search=True)
    await pick(adder(view, "Recipients"), "notify.persistent_notification")
    sets = view.get_by_role("region", name="Sets")
    await expect(button(sets, "Office temperature")).to_be_visible()
    assert await view.evaluate("view => view.scrollWidth") <= PHONE["width"]
    await save(view)
    await expect(row(view, "No frost indoors")).to_contain_text(
        "After 10 min · below 6 °C · 1 entity · tells notify.persistent_notification"
    )
    await button(row(view, "No frost indoors"), "Edit").click()
    await button(view, "Delete").click()
    await button(view, "Delete it").click()
    await expect(row(view, "Many at once")).to_be_visible()
    assert await stored(office) == {}


async def test_yaml_is_marked_copied_and_kept_through_the_form(page, view):
    await begin(view, "YAML")
    field = view.get_by_role("textbox", name="Policy in YAML")
    await field.fill("id: hatch\nnevr: w.state == 'open'\nclear_when: true\nforall:")
    await field.press_sequentially("\nw:\ndomain: cover")  # Each line indents itself.
    await expect(view.locator("#mistakes")).to_contain_text("Did you mean 'never'?")
    await expect(view.locator(".lines .critical")).to_have_text("2")
    await button(view, "Line 2").click()
    await page.keyboard.type("never: w.state == 'open'")
    typed = yaml.safe_load(await field.input_value())

    await button(view, "Form").click()
    await expect(view).to_contain_text("shown in YAML: clear_when.")
    await view.get_by_role("textbox", name="Name").fill("Shut")
    await button(view, "YAML").click()
    assert yaml.safe_load(await field.input_value()) == typed | {"name": "Shut"}
    await page.context.grant_permissions(["clipboard-read"])
    await button(view, "Copy").click()
    copied = yaml.safe_load(await page.evaluate("navigator.clipboard.readText()"))
    assert copied == {"house_rules hatch": {"policies": [typed | {"name": "Shut"}]}}
    await save(view)
    await expect(view.locator(".notice")).to_contain_text("already has the id 'hatch'")

    await field.fill(examples_by_heading("README.md")["Install"])
    await button(view, "Form").click()
    await expect(view).to_contain_text("Window (binary sensor)")
    await button(view, "All rules").click()
    await button(view, "Discard them").click()


async def test_the_second_of_two_admins_sees_both_versions(office, view):
    await office.client.ask("house_rules/rules/save", yaml=LAMP)
    await button(row(view, "Lamp stays off"), "Edit").click()
    await view.get_by_role("textbox", name="Name").fill("Mine")
    theirs, opened = LAMP + "severity: info\n", {"id": "lamp", "yaml": LAMP}
    await office.client.ask("house_rules/rules/save", yaml=theirs, opened=opened)
    await save(view)
    await expect(view.locator(".notice pre")).to_have_text(theirs)
    assert await stored(office) == {"lamp": theirs}
    await button(view, "Replace it with mine").click()
    await expect(row(view, "Mine")).to_be_visible()


async def test_the_condition_editor_lists_the_policies_and_the_actions(page, view):
    await begin(view, "Conditions")
    await button(view, "Add condition").first.click()
    await page.locator("add-automation-element-dialog input").first.fill("Policies all")
    await page.get_by_text("Tests that an action would neither break").click()
    editor = page.locator("ha-automation-condition-platform")
    await pick(editor.locator("ha-selector-select"), "automation.toggle")
    await editor.locator("ha-checkbox").last.click()
    await pick(editor.locator("ha-selector-entity"), "Many at once")
    await button(view, "YAML").click()
    field = view.get_by_role("textbox", name="Policy in YAML")
    assert yaml.safe_load(await field.input_value())["never"][0]["options"] == {
        "action": "automation.toggle",
        "policy": ["binary_sensor.house_rules_drill"],
    }
    await button(view, "All rules").click()
    await button(view, "Discard them").click()
