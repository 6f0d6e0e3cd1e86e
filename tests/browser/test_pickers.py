"""Our fields in Home Assistant's own screens: set-up, automations and blueprints."""

from itertools import count

import pytest
import yaml
from playwright.async_api import expect

from .test_fixes import go, is_save
from .test_panel import POLICY, button, pick
from .test_rules import stored

DRILL = "binary_sensor.house_rules_drill"
NUMBERS = count()


@pytest.fixture
async def edit(page, office):
    """Opens an automation in the editor, and deletes it afterwards."""
    key = (
        f"picked_{next(NUMBERS)}"  # The frontend keeps an editor that it has had open.
    )
    path = f"config/automation/config/{key}"

    async def edit(**config):
        await office.client.request("POST", path, alias="Picked", **config)
        await go(page, f"/config/automation/edit/{key}")

    yield edit
    await go(page, "/house_rules/now")
    await page.locator("house-rules-now").wait_for()
    await office.client.request("DELETE", path)


async def saved(page, office):
    async with page.expect_response(is_save) as response:
        await button(page, "Save").click()
    assert (await response.value).ok
    return yaml.safe_load((office.folder / "automations.yaml").read_text())[-1]


async def select(page, region):
    row = page.get_by_role("region", name=region).get_by_role("heading").first
    await row.click(position={"x": 4, "y": 8})
    return page.locator("ha-automation-sidebar")


async def test_a_policy_is_picked_beside_those_that_were_typed(page, office, edit):
    typed = ["hatch", POLICY]
    options = {"options": {"policy": typed}}
    await edit(
        triggers=[{"trigger": "house_rules.policy_broken", **options}],
        conditions=[{"condition": "house_rules.policy_holds", **options}],
        actions=[{"event": "picked"}],
    )
    for region, title in (("When", "Policy broken"), ("And if", "Policy holds")):
        sidebar = await select(page, region)
        await expect(sidebar).to_contain_text(title)
        await pick(button(sidebar, "Add entity"), "Many at once")

    automation = await saved(page, office)

    for [part] in (automation["triggers"], automation["conditions"]):
        assert part["options"] == {"policy": [*typed, DRILL]}


async def test_a_policy_that_is_not_in_a_list_is_saved_unchanged(page, office, edit):
    trigger = {"trigger": "house_rules.policy_broken", "options": {"policy": "hatch"}}
    await edit(triggers=[trigger], actions=[{"event": "picked"}])
    sidebar = await select(page, "When")
    await sidebar.locator("ha-checkbox").nth(1).click()
    await sidebar.get_by_text("Critical", exact=True).click()

    [trigger] = (await saved(page, office))["triggers"]

    assert trigger["options"] == {"policy": "hatch", "severity": ["critical"]}
    await page.goto(f"{office.url}/house_rules")
    page.errors.clear()  # Home Assistant's picker fails on anything but a list.


async def test_a_blueprint_lists_the_policies(page, office, edit):
    await office.client.call("house_rules.install_blueprints")
    inputs = {"escalate": [{"event": "picked"}], "policy": ["hatch"]}
    await edit(use_blueprint={"path": "house_rules/escalation.yaml", "input": inputs})

    await pick(button(page, "Add entity"), "Many at once")

    automation = await saved(page, office)
    assert automation["use_blueprint"]["input"]["policy"] == ["hatch", DRILL]


async def test_set_up_ticks_the_starters_that_fit(page, office):
    [entry] = await office.client.ask("config_entries/get", domain="house_rules")
    await go(page, "/config/integrations/dashboard")
    await office.client.request(
        "DELETE", f"config/config_entries/entry/{entry['entry_id']}"
    )
    await page.goto(
        f"{office.url}/config/integrations/dashboard/add?domain=house_rules"
    )
    await button(page, "OK").click()

    await expect(page.get_by_role("checkbox", name="No frost indoors")).to_be_checked()
    unfit = page.get_by_role("checkbox", name="Found no garage doors")
    await expect(unfit).not_to_be_checked()
    await button(page, "Submit").click()

    await expect(page.locator("step-flow-create-entry")).to_be_attached()
    await page.goto(f"{office.url}/house_rules/rules")
    await expect(page.get_by_role("listitem", name="No frost indoors")).to_be_visible()
    starters = await stored(office)
    for key, text in starters.items():
        opened = {"id": key, "yaml": text}
        await office.client.ask("house_rules/rules/delete", opened=opened)
    assert "garage_left_open" not in starters
