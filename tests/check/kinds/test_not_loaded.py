"""What Home Assistant refuses to load is found, and nothing else."""

import os
import random
from copy import deepcopy

import probatio
import pytest
from homeassistant.components.automation.config import async_validate_config_item
from homeassistant.exceptions import HomeAssistantError
from homeassistant.util.yaml import parse_yaml

from custom_components.house_rules import cli
from custom_components.house_rules.check.kinds.not_loaded.validation import rejections
from custom_components.house_rules.model.configuration import Routine
from custom_components.house_rules.model.yaml_nodes import mappings
from tests.folders import write_folder

from .homes import automation, findings


async def loads(hass, config):
    try:
        await async_validate_config_item(hass, "", deepcopy(config))
    except probatio.Invalid, HomeAssistantError:
        return False
    return True


DOOR = "entity_id: binary_sensor.door"
#: A part of an automation, with what is wrong in it and what the fix writes for that.
MISTAKES = [
    ("triggers", f"{{trigger: state, {DOOR}, %s}}", "to: on", "to: 'on'"),
    ("triggers", f"{{trigger: state, {DOOR}, %s}}", "state: open", "to: open"),
    ("triggers", f"{{%s, {DOOR}}}", "trigger: sate", "trigger: state"),
    ("triggers", "{trigger: time, %s}", "at: 7:30", "at: '07:30:00'"),
    ("triggers", "{trigger: time, %s}", "at: 22:30:00", "at: '22:30:00'"),
    ("triggers", "{trigger: time_pattern, %s}", "minute: /5", "minutes: /5"),
    (
        "triggers",
        "{%s, target: {entity_id: light.a}}",
        "trigger: light.turn_on",
        "trigger: light.turned_on",
    ),
    (
        "more",
        f"conditions: {{%s, {DOOR}, state: x}}",
        "platform: state",
        "condition: state",
    ),
    (
        "more",
        f"conditions: {{or: [{{condition: state, {DOOR}, %s}}]}}",
        "to: x",
        "state: x",
    ),
    ("more", "%s", "mode: restrat", "mode: restart"),
    ("actions", "{action: light.turn_on, %s}", "flash: short", "data:\n  flash: short"),
    ("actions", "{if: '{{ a }}', then: [], %s}", "els: []", "else: []"),
]


@pytest.mark.parametrize(("where", "part", "wrong", "right"), MISTAKES)
async def test_a_mistake_and_its_fix(hass, tmp_path, where, part, wrong, right):
    written = automation(**{where: part % wrong})
    inline = right.replace("\n  flash: short", " {flash: short}")
    assert not await loads(hass, parse_yaml(written)[0])
    assert await loads(hass, parse_yaml(automation(**{where: part % inline}))[0])
    (finding,) = findings(tmp_path, f"automation:\n{written}")
    assert finding.kind == "not_loaded"
    assert [fix.yaml for fix in finding.fixes] == [f"{right}\n"]


SOUND = """
id: a
mode: queued
variables: {limit: 3}
triggers:
  - {trigger: state, entity_id: light.a, from: "off", for: {minutes: 1}, id: lit}
  - {platform: numeric_state, entity_id: sensor.a, above: 3}
  - {trigger: time, at: "07:00:00"}
  - {trigger: time_pattern, minutes: /5}
  - {trigger: sun, event: sunset, offset: "-00:30:00"}
  - {trigger: template, value_template: "{{ is_state('light.a', 'on') }}"}
  - {trigger: zone, entity_id: person.a, zone: zone.home, event: enter}
  - {trigger: homeassistant, event: start}
  - {trigger: light.turned_on, target: {area_id: hall}, options: {for: "00:01:00"}}
conditions:
  - "{{ limit > 2 }}"
  - {condition: sun, after: sunset}
  - or: [{condition: time, after: "22:00"}, {condition: trigger, id: lit}]
  - {condition: switch.is_off, target: {entity_id: switch.a}}
actions:
  - {action: light.turn_on, target: {entity_id: light.a}, data: {brightness: 3}}
  - {condition: state, entity_id: light.a, state: "on"}
  - {wait_for_trigger: {trigger: event, event_type: x}, timeout: 5, enabled: false}
  - choose:
      - conditions: {condition: numeric_state, entity_id: sensor.a, below: 1}
        sequence: {delay: 1}
    default: {stop: done}
  - repeat: {count: 2, sequence: [{parallel: [{event: x}, [{scene: scene.a}]]}]}
"""
VALUES = [None, True, 5, "{{ 1 + }}", "{{ 1 }}", [], {}, ["x"], {"x": 1}, "sensor.b"]


async def test_any_change_loads_just_if_home_assistant_says_so(hass):
    dice, outcomes = random.Random(1), set()
    sound = parse_yaml(SOUND)
    for _ in range(int(os.environ.get("HOUSE_RULES_SEEDS", "8")) * 40):
        config = deepcopy(sound)
        node = dice.choice([*mappings(config)])
        key, change = dice.choice([*node]), dice.choice(["drop", "rename", "set"])
        if change == "set":
            node[key] = deepcopy(dice.choice(VALUES))
        elif (value := node.pop(key)) and change == "rename":
            node[f"{key}x"] = value
        routine = Routine(
            key="a", entity_id="automation.a", config=config, location=None
        )
        try:
            outcomes.add(expected := await loads(hass, config))
        except TypeError, AttributeError:
            continue  # Home Assistant itself stumbles.
        assert (not rejections(routine)) == expected, node
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    "written",
    [
        automation(triggers="{trigger: my_integration.pressed, anything: 1}"),
        automation(triggers="{trigger: device, domain: zha, device_id: x, type: y}"),
        automation(triggers="{trigger: webhook, webhook_id: !secret absent}"),
        automation(triggers="{trigger: time, at: !secret absent}"),
        automation(triggers="{trigger: time}", more="initial_state: false"),
        "  - {id: a, use_blueprint: {path: absent.yaml}}",
    ],
)
def test_what_a_folder_cannot_judge_or_is_disabled(tmp_path, written):
    assert not findings(tmp_path, f"automation:\n{written}", everything=True)


def test_what_is_refused_races_with_nothing(tmp_path):
    on, off = (f"{{action: light.turn_{x}, entity_id: light.a}}" for x in ("on", "off"))
    text = f"automation:\n{automation(on)}{automation(off, 'b', more='mode: x')}"
    assert [f.kind for f in findings(tmp_path, text)] == ["not_loaded"]


def test_scripts_and_intent_scripts(tmp_path):
    text = """
    script: {one: {sequence: {delay: soon}}, two: {alias: Two},
             No-3: {sequence: []}}
    intent_script: {Hello: {speech: {text: "{{ x "}}}
    """
    found = findings(tmp_path, text)
    assert {f.automations[0] for f in found} == {
        *("script.one", "script.two", "script.no_3", "intent_script.Hello")
    }


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("automation: !include automations.yaml", "'automations.yaml' does not exist"),
        ("frontend: {themes: !include_dir_merge_named themes}", "Nothing found"),
    ],
)
def test_the_verdict_names_an_absent_file(tmp_path, capsys, text, verdict):
    cli.main(["check", str(write_folder(tmp_path, text))])
    said = capsys.readouterr().out.split("\n\n")[-1]
    assert verdict in said
    assert ("Nothing found" in said) != ("Incomplete" in said)


@pytest.mark.parametrize(
    "step",
    [
        "{action: lock.unlock, entity_id: lock.a, code: '918273'}",
        "{action: lock.unlock, entity_id: lock.a, data: {cod: !secret pin}}",
        "{delay: !secret pin}",
    ],
)
def test_no_secret_is_quoted(tmp_path, capsys, step):
    text = f"intent_script: {{A: {{action: {step}}}}}\nautomation:\n{automation(step)}"
    write_folder(tmp_path, text, {"secrets.yaml": "pin: x918273"})
    assert cli.main(["check", str(tmp_path), "--all", "--format", "json"]) == 1
    assert "918273" not in capsys.readouterr().out
