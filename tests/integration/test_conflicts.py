"""Conflicts among loaded automations, as the user hears of them."""

import pytest
from homeassistant.const import EVENT_HOMEASSISTANT_STARTED
from homeassistant.core import CoreState
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers import label_registry as lr

OFFICE = """
house_rules:
  policies:
    - id: no_cooling_outdoors
      forall: {window: {domain: cover}, ac: {domain: climate}}
      when: window.area == ac.area
      never: window.state == 'open' and ac.state == 'cool'
automation:
  - id: cool
    alias: Cool the office
    triggers: {trigger: numeric_state, entity_id: sensor.heat, above: 27}
    conditions: {condition: state, entity_id: cover.window, state: closed}
    actions:
      action: climate.set_hvac_mode
      target: {entity_id: climate.unit}
      data: {hvac_mode: cool}
  - id: air
    alias: Fresh *air*
    triggers: {trigger: numeric_state, entity_id: sensor.co2, above: 1200}
    actions: {action: script.air}
"""
SCRIPT = """
script:
  air:
    sequence: {action: cover.open_cover, target: {area_id: office}}
"""
GUARD = "    conditions: {condition: state, entity_id: climate.unit, state: 'off'}\n"


def races(count):
    return "house_rules:\nautomation:\n" + "".join(
        f"  - id: {action}_{number}\n"
        f"    triggers: {{trigger: event, event_type: bell_{number}}}\n"
        f"    actions: {{action: light.turn_{action}, entity_id: light.l{number}}}\n"
        for number in range(count)
        for action in ("on", "off")
    )


@pytest.fixture
async def office(home):
    home.add("cover.window", "closed", "office")
    home.add("climate.unit", "off", "office")
    home.add("sensor.heat", "20")
    home.add("sensor.co2", "500")
    await home.start(OFFICE + SCRIPT, "script", "automation")
    return home


async def reload(home, yaml, domain="automation"):
    await home.reload(yaml, domain)
    await home.wait(2)


async def test_a_conflict_is_a_sensor_an_event_and_a_repair(office):
    (finding,) = office.conflicts
    assert finding["kind"] == "joint_violation"
    assert set(finding["automations"]) == {"cool", "air"}
    assert office.sensor("conflicts").state == "1"
    text = office.repair_text(f"conflict_{finding['id']}")
    assert r"[Fresh \*air\*](/config/automation/edit/air)" in text
    assert "configuration.yaml, line" in text
    assert "```yaml" in text


async def test_reloading_an_automation_clears_and_brings_back_its_conflict(office):
    await reload(office, OFFICE + GUARD + SCRIPT)
    assert not office.repairs
    assert office.sensor("conflicts").state == "0"
    await reload(office, OFFICE + SCRIPT)
    assert len(office.repairs) == 1


async def test_reloading_a_script_is_noticed(office):
    await reload(office, OFFICE + SCRIPT.replace("open_cover", "close_cover"), "script")
    assert not office.repairs


async def test_moving_a_device_is_noticed(office):
    er.async_get(office.hass).async_update_entity("climate.unit", area_id=None)
    await office.wait(600)
    assert not office.repairs


async def test_an_automation_that_is_off_is_not_reported(office):
    await office.hass.services.async_call(
        "automation", "turn_off", {"entity_id": "automation.fresh_air"}, blocking=True
    )
    await office.wait(2)
    assert not office.repairs


async def test_nothing_is_said_twice(office):
    await reload(office, OFFICE.replace("Cool the office", "Chill") + SCRIPT)
    await office.restart_entry()
    assert len(office.conflicts) == 1
    assert len(office.repairs) == 1


async def test_an_ignored_conflict_stays_ignored_and_is_not_counted(office):
    (issue_id,) = office.repairs
    ir.async_ignore_issue(office.hass, "house_rules", issue_id, ignore=True)
    assert office.sensor("conflicts").state == "0"
    await reload(office, OFFICE + GUARD + SCRIPT)
    await office.restart_entry()
    await reload(office, OFFICE + SCRIPT)
    assert office.repairs[issue_id].dismissed_version
    assert len(office.conflicts) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"ignored_kinds": ["joint_violation"]},
        {"ignored_automations": ["automation.fresh_air"]},
        {"ignored_labels": ["meant"]},
        {"conflict_repairs": False},
    ],
)
async def test_options_silence_conflicts(office, options):
    label = lr.async_get(office.hass).async_create("Meant").label_id
    er.async_get(office.hass).async_update_entity(
        "automation.fresh_air", labels={label}
    )
    await office.set_options(**options)
    assert not office.repairs
    await office.set_options()
    assert len(office.repairs) == 1


async def test_many_new_findings_share_a_repair_until_few_are_left(home):
    await home.start(races(12), "automation")
    assert list(home.repairs) == ["conflict_summary"]
    assert home.sensor("conflicts").state == "12"
    await reload(home, races(13))
    assert len(home.repairs) == 2
    await reload(home, races(10))
    assert len(home.repairs) == 10
    assert "conflict_summary" not in home.repairs


async def test_contradicting_policies(home):
    home.add("sensor.level", "5")
    await home.start("""
        house_rules:
          policies:
            - {id: high, severity: info, always: "states('sensor.level') > 9"}
            - {id: low, severity: info, always: "states('sensor.level') < 7"}
    """)
    (finding,) = home.conflicts
    assert finding["kind"] == "policy_contradiction"
    assert list(home.repairs) == [f"conflict_{finding['id']}"]


async def test_a_summary_is_not_repeated_as_its_own_example(home):
    home.add("sensor.level", "5")
    await home.start("""
        house_rules:
          policies:
            - id: both
              severity: info
              always: states('sensor.level') > 9 and states('sensor.level') < 7
    """)
    (finding,) = home.conflicts
    assert home.repair_text(f"conflict_{finding['id']}").count(finding["summary"]) == 1


async def test_analysis_waits_for_home_assistant_to_start(home):
    home.hass.set_state(CoreState.starting)
    await home.start(races(1), "automation")
    assert home.sensor("conflicts").state == "unknown"
    home.hass.set_state(CoreState.running)
    home.hass.bus.async_fire(EVENT_HOMEASSISTANT_STARTED)
    await home.wait(2)
    assert home.sensor("conflicts").state == "1"


async def analyze(home):
    return await home.hass.services.async_call(
        "house_rules", "analyze", blocking=True, return_response=True
    )


async def test_the_analyze_action_responds_with_the_report(office):
    report = await analyze(office)
    assert [finding["kind"] for finding in report["findings"]] == ["joint_violation"]
    assert report["coverage"]["fully_modelled"] == 2


async def test_a_changed_private_api_stops_analysis_but_not_monitoring(office):
    automations = office.hass.data.pop("automation")
    with pytest.raises(HomeAssistantError):
        await analyze(office)
    office.hass.data["automation"] = automations
    assert office.repairs["analysis"].translation_key == "unsupported_version"
    await office.set("cover.window", "open")
    await office.set("climate.unit", "cool")
    assert office.story == ["started"]
    await analyze(office)
    assert "analysis" not in office.repairs


async def test_a_slow_analysis_is_not_run_for_every_switch_of_an_automation(office):
    office.entry.runtime_data.conflicts.chore.seconds = 2
    await office.hass.services.async_call(
        "automation", "turn_off", {"entity_id": "automation.fresh_air"}, blocking=True
    )
    await office.wait(90)
    assert office.sensor("conflicts").state == "1"
    await office.wait(20)
    assert office.sensor("conflicts").state == "0"
