"""The dialog of a conflict's repair, with the real sandbox behind it."""

import json
from pathlib import Path

import pytest
from homeassistant.components.repairs import repairs_flow_manager

from custom_components.house_rules.analysis.report.findings import Trial
from custom_components.house_rules.runtime.conflicts import trials

from .test_conflicts import OFFICE, SCRIPT

RACE = """
house_rules:
input_text: {note: }
automation:
  - id: one
    alias: One *star*
    triggers: {trigger: event, event_type: bell}
    conditions: "{{ states('input_text.note') != 'locked' }}"
    actions:
      action: input_text.set_value
      entity_id: input_text.note
      data: {value: a}
  - id: two
    triggers: {trigger: event, event_type: bell}
    actions:
      action: input_text.set_value
      entity_id: input_text.note
      data: {value: !secret code}
"""
BYSTANDER = "  - {id: three, triggers: {trigger: event, event_type: x}, actions: []}\n"
TEXTS = Path(trials.__file__).parents[2] / "translations" / "en.json"


@pytest.fixture
async def repair(home):
    home.write("code: hunter2", "secrets.yaml")
    await home.start(RACE, "repairs", "input_text", "automation")
    (issue_id,) = home.repairs
    return issue_id


@pytest.fixture
def outcome(monkeypatch):
    """Have trials come out as a test says, with no sandbox."""

    def will_be(name):
        async def confirm(*_):
            return Trial(outcome=name, verdict=f"It was {name}.")

        monkeypatch.setattr(trials, "confirm", confirm)

    return will_be


async def choose(home, issue_id, option):
    flows = repairs_flow_manager(home.hass)
    step = await flows.async_init("house_rules", context={"issue_id": issue_id})
    texts = json.loads(TEXTS.read_text())["issues"]["conflict_race"]["fix_flow"]
    assert option in texts["step"][step["step_id"]]["menu_options"]
    step = await flows.async_configure(step["flow_id"], {"next_step_id": option})
    if step["type"] == "progress":
        assert step["progress_action"] in texts["progress"]
        await home.hass.async_block_till_done(wait_background_tasks=True)
        step = await flows.async_configure(step["flow_id"])
    assert step["type"] == "abort"
    return texts["abort"][step["reason"]].format(
        **step["description_placeholders"] or {}
    )


async def certainties(home):
    report = await home.act("analyze", all=True)
    return [finding["certainty"] for finding in report["findings"]]


async def test_a_conflict_is_seen_to_happen_and_the_home_is_untouched(home, repair):
    text = await choose(home, repair, "sandbox")
    assert text.startswith("It happened in the sandbox")
    assert r"- `12:00:00.0` “One \*star\*” sets note to a." in text
    assert "“two” sets note to !secret code" in text
    assert "hunter2" not in text + home.repair_text(repair)
    assert text in home.repair_text(repair)
    assert await certainties(home) == ["confirmed"]
    assert home.hass.states.get("input_text.note").state == "unknown"


async def test_the_fixes_have_a_page_of_their_own(home):
    for entity_id in ("cover.window", "climate.unit", "sensor.heat", "sensor.co2"):
        home.add(entity_id, "unknown", "office")
    await home.start(OFFICE + SCRIPT, "repairs", "script", "automation")
    flows, (issue_id,) = repairs_flow_manager(home.hass), home.repairs
    first = await flows.async_init("house_rules", context={"issue_id": issue_id})
    assert first["menu_options"] == ["fixes", "sandbox", "ignore"]
    assert "```yaml" not in first["description_placeholders"]["details"]
    second = await flows.async_configure(first["flow_id"], {"next_step_id": "fixes"})
    assert second["menu_options"] == ["sandbox", "ignore"]
    assert "```yaml" in second["description_placeholders"]["fixes"]


async def test_an_outcome_lasts_until_its_automations_change(home, repair, outcome):
    outcome("shown")
    await choose(home, repair, "sandbox")
    await home.reload(RACE + BYSTANDER, "automation")
    await home.restart_entry()
    assert await certainties(home) == ["confirmed"]
    await home.reload(RACE.replace("value: a", "value: b"), "automation")
    assert await certainties(home) == ["certain"]


async def test_a_demoted_conflict_loses_its_repair(home, repair, outcome):
    outcome("not_shown")
    assert "It was not" in await choose(home, repair, "sandbox")
    assert (home.repairs, home.sensor("conflicts").state) == ({}, "0")
    assert await certainties(home) == ["possible"]


async def test_one_that_cannot_be_tried_stays_as_it_is(home, repair, outcome):
    outcome("not_tried")
    assert "It was not" in await choose(home, repair, "sandbox")
    assert [*home.repairs] == [repair]
    assert await certainties(home) == ["certain"]


async def test_the_dialog_can_ignore_and_stop_ignoring(home, repair):
    assert await choose(home, repair, "ignore") == "This conflict is now ignored."
    await home.restart_entry()
    assert home.repairs[repair].dismissed_version
    assert home.sensor("conflicts").state == "0"
    await choose(home, repair, "unignore")
    assert home.sensor("conflicts").state == "1"


async def test_unloading_ends_a_trial(home, repair):
    flows = repairs_flow_manager(home.hass)
    step = await flows.async_init("house_rules", context={"issue_id": repair})
    await flows.async_configure(step["flow_id"], {"next_step_id": "sandbox"})
    assert await home.hass.config_entries.async_unload(home.entry.entry_id)
    await home.hass.async_block_till_done(wait_background_tasks=True)
    assert (await flows.async_configure(step["flow_id"]))["reason"] == "gone"
