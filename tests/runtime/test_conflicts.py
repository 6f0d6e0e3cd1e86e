"""Conflicts among loaded automations, as the user hears of them."""

import pytest
from homeassistant.components import persistent_notification
from homeassistant.const import EVENT_HOMEASSISTANT_STARTED
from homeassistant.core import CoreState
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers import label_registry as lr

from custom_components.house_rules.runtime.conflicts import conflict_news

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


async def test_no_part_of_a_secret_template_is_quoted(home):
    text = """
        house_rules:
        automation:
          - id: a
            triggers: {trigger: event, event_type: go}
            actions:
              action: persistent_notification.create
              data: {message: !secret link}"""
    home.write("link: 'https://example.org/{{ hunter2 }}'", "secrets.yaml")

    await home.start(text, "automation")

    (entry,) = home.hass.config_entries.async_entries("house_rules")
    report = entry.runtime_data.conflicts.report
    assert report.coverage.automations == 1
    assert "hunter2" not in repr(report)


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
    office.entry.runtime_data.conflicts.job.seconds = 2
    await office.hass.services.async_call(
        "automation", "turn_off", {"entity_id": "automation.fresh_air"}, blocking=True
    )
    await office.wait(90)
    assert office.sensor("conflicts").state == "1"
    await office.wait(20)
    assert office.sensor("conflicts").state == "0"


def news(home):
    """Return the notification of new conflicts, and dismiss it as a user would."""
    notification = home.notifications.get(conflict_news.NOTIFICATION)
    persistent_notification.async_dismiss(home.hass, conflict_news.NOTIFICATION)
    return notification and f"{notification['title']}\n{notification['message']}"


async def test_an_edit_gives_one_notification_of_what_is_new(home):
    await home.start(races(1), "automation")
    assert not home.notifications
    await reload(home, races(3))
    assert len(home.notifications) == 1
    text = news(home)
    assert text.startswith("2 new conflicts")
    assert [f"edit/on_{n}" in text for n in range(3)] == [False, True, True]
    await reload(home, races(3).replace("bell_1", "knock"))
    assert not news(home)


async def test_the_notification_goes_with_its_conflicts(home):
    await home.start(races(1), "automation")
    await reload(home, races(3))
    await reload(home, races(4))
    assert home.notifications[conflict_news.NOTIFICATION]["title"] == "3 new conflicts"
    await reload(home, races(2))
    text = home.notifications[conflict_news.NOTIFICATION]["message"]
    assert [f"edit/on_{n}" in text for n in range(4)] == [False, True, False, False]
    await reload(home, races(1))
    assert not home.notifications


async def test_a_dismissed_notification_stays_away_as_its_conflicts_go(home):
    await home.start(races(1), "automation")
    await reload(home, races(13))
    assert "(/house_rules/conflicts) has examples" in news(home)
    await reload(home, races(2))
    assert not home.notifications


async def test_a_mistake_that_is_made_again_is_news(home):
    await home.start(races(2), "automation")
    await reload(home, races(2).replace("bell_1", "knock", 1))
    await reload(home, races(2))
    assert news(home).startswith("A new conflict")


async def test_neither_a_first_install_nor_a_restart_notifies(home):
    await home.start(races(12), "automation")
    assert not home.notifications
    await home.hass.config_entries.async_unload(home.entry.entry_id)
    await reload(home, races(13))
    await home.restart_entry()
    await reload(home, races(13))
    assert not home.notifications
    assert len(home.conflicts) == 13


async def test_a_conflict_that_is_switched_on_is_news_only_after_a_long_time(home):
    async def switch(state):
        target = {"entity_id": home.hass.states.async_entity_ids("automation")[-1]}
        await home.hass.services.async_call("automation", f"turn_{state}", target)
        await home.wait(120)

    await home.start(races(2), "automation")
    await switch("off")
    await home.restart_entry()
    await home.wait(conflict_news.REMEMBERED - 600)
    await switch("on")
    assert (news(home), len(home.conflicts)) == (None, 2)
    await switch("off")
    await home.wait(conflict_news.REMEMBERED)
    await switch("on")
    assert news(home).startswith("A new conflict")


async def test_an_ignored_conflict_is_never_news(home):
    await home.start(races(1), "automation")
    (issue_id,) = home.repairs
    ir.async_ignore_issue(home.hass, "house_rules", issue_id, ignore=True)
    await reload(home, races(0))
    await home.wait(conflict_news.REMEMBERED)
    await reload(home, races(1))
    assert not home.notifications


@pytest.mark.parametrize(
    "options", [{"ignored_kinds": ["race"]}, {"persistent_notifications": False}]
)
async def test_options_silence_the_notification(home, options):
    await home.start(races(0), "automation")
    await home.set_options(**options)
    await reload(home, races(1))
    assert not home.notifications


@pytest.mark.parametrize("severity", ["critical", "warning"])
async def test_another_unguarded_automation_is_news_if_that_is_grave(home, severity):
    def heating(*keys):
        return (
            f"house_rules:\n  policies:\n    - id: p\n      severity: {severity}\n"
            "      never: is_state('switch.heat', 'on') and is_state('cover.a', 'open')"
            "\nautomation:\n"
        ) + "".join(
            f"  - id: {key}\n    triggers: {{trigger: event, event_type: {key}}}\n"
            "    actions: {action: switch.turn_on, entity_id: switch.heat}\n"
            for key in keys
        )

    await home.start(heating("early"), "automation")
    await reload(home, heating("early", "late"))
    text = news(home) or ""
    assert ("edit/late" in text, "early" in text) == (severity == "critical", False)


async def test_conflicts_with_one_cause_are_each_news_once(home):
    def heating(*keys):
        targets = {"cool": "switch.cool"} | dict.fromkeys(keys, "switch.heat")
        return (
            "house_rules:\n  policies:\n    - id: p\n"
            "      never:\n"
            "        - is_state('switch.heat', 'on')\n"
            "        - is_state('switch.cool', 'on')\n"
            "automation:\n"
        ) + "".join(
            f"  - id: {key}\n    triggers: {{trigger: event, event_type: {key}}}\n"
            f"    actions: {{action: switch.turn_on, entity_id: {target}}}\n"
            for key, target in targets.items()
        )

    await home.start(heating(*"abcde"), "automation")
    assert home.sensor("conflicts").state == "1"
    await reload(home, heating(*"bcde"))
    assert not news(home)
    await reload(home, heating(*"bcdef"))
    assert news(home).startswith("A new conflict")


@pytest.mark.parametrize("rewritten", [None, "code: other\nlevel: 4321", "a: ["])
async def test_secrets_are_analysed_but_not_shown(home, rewritten):
    def setting(key, value):
        return f"""
          - id: {key}
            triggers:
              trigger: numeric_state
              entity_id: sensor.t
              above: !secret level
            actions:
              action: text.set_value
              entity_id: text.pin
              data: {{value: {value} }}"""

    first = f"\n        house_rules:\n        automation:{setting('a', 'plain')}"
    home.write("code: hunter2\nlevel: 4321\nunused: plain", "secrets.yaml")
    await home.start(first, "automation")
    await home.reload(first + setting("b", "!secret code"), "automation")
    if rewritten:
        home.write(rewritten, "secrets.yaml")
    await home.wait(2)
    (issue_id,) = home.repairs
    for shown in (home.repair_text(issue_id), news(home), repr(home.conflicts)):
        assert "!secret level" in shown
        assert "plain" in shown
        assert "hunter2" not in shown
        assert "4321" not in shown
