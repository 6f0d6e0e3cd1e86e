"""Automations, scripts and their blueprints."""

import pytest

from custom_components.house_rules.compiler.automations import CompiledAutomations
from custom_components.house_rules.compiler.effects.analysis_home import AnalysisHome
from custom_components.house_rules.model.errors import locate
from tests.folders import automation

BLUEPRINTS = {
    "blueprints/automation/me/motion.yaml": """
        blueprint:
          name: Motion light
          domain: automation
          input:
            sensor:
            more:
              input:
                light: {default: light.hall}
        mode: restart
        trigger:
          - platform: state
            entity_id: !input sensor
        action:
          - service: light.turn_on
            entity_id: !input light
        """,
    "blueprints/script/flash.yaml": """
        blueprint: {name: Flash, domain: script, input: {light: }}
        sequence:
          - {action: light.toggle, entity_id: !input light}
        """,
}


def test_blueprint_is_filled_in_from_inputs_and_defaults(load):
    (loaded,) = load(
        """
        automation:
          - id: a
            mode: queued
            use_blueprint: {path: me/motion.yaml, input: {sensor: binary_sensor.hall}}
        """,
        BLUEPRINTS,
    ).automations
    assert loaded.config == {
        "id": "a",
        "mode": "queued",
        "trigger": [{"platform": "state", "entity_id": "binary_sensor.hall"}],
        "action": [{"service": "light.turn_on", "entity_id": "light.hall"}],
    }
    assert loaded.location.file.endswith("configuration.yaml")
    assert locate(loaded.config["action"][0]).file.endswith("motion.yaml")


def test_own_key_replaces_the_blueprints_in_either_spelling(load):
    use = "use_blueprint: {path: me/motion.yaml, input: {sensor: sun.sun}}"
    (loaded,) = load(f"automation: {{actions: [], {use}}}", BLUEPRINTS).automations
    assert "action" not in loaded.config


def test_blueprints_that_ship_with_home_assistant_need_not_be_in_the_folder(load):
    inputs = "{motion_entity: binary_sensor.hall, light_target: {area_id: hall}}"
    use = f"{{path: homeassistant/motion_light.yaml, input: {inputs}}}"
    (loaded,) = load(f"automation: {{use_blueprint: {use}}}").automations
    assert loaded.config["mode"] == "restart"


def test_script_blueprint(load):
    use = "use_blueprint: {path: flash.yaml, input: {light: light.porch}}"
    scripts = load(f"script: {{flash: {{{use}}}}}", BLUEPRINTS).scripts
    assert scripts["script.flash"]["sequence"][0]["entity_id"] == "light.porch"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("use_blueprint: {path: no.yaml}", "The blueprint 'no.yaml' does not exist"),
        (
            "use_blueprint: {path: me/motion.yaml}",
            "The blueprint 'me/motion.yaml' needs the input 'sensor'",
        ),
        ("triggers: []", "It has no 'actions'"),
    ],
)
def test_an_automation_that_cannot_load_spoils_only_itself(load, body, cause):
    text = f"automation: [{{id: bad, {body}}}, {automation('good')}]"
    configuration = load(text, BLUEPRINTS)
    assert [a.key for a in configuration.automations] == ["good"]
    assert [(u.automation, u.cause) for u in configuration.unloaded] == [("bad", cause)]


def test_keys_and_entity_ids(load):
    renamed = {
        "entity_id": "automation.new",
        "platform": "automation",
        "unique_id": "r",
    }
    configuration = load(
        f"""
        automation:
          - {automation("r", "alias: Old")}
          - {automation("a", "alias: Hall light")}
          - {{alias: Hall light, triggers: [], actions: []}}
          - {{triggers: [], actions: []}}
        """,
        core_entity_registry={"entities": [renamed]},
    )
    assert [(a.key, a.entity_id) for a in configuration.automations] == [
        ("r", "automation.new"),
        ("a", "automation.hall_light"),
        ("Hall light", "automation.hall_light_2"),
        ("automation.automation_3", "automation.automation_3"),
    ]


@pytest.mark.parametrize(
    ("written", "disabled_by", "last_state", "enabled"),
    [
        ("", None, "on", True),
        ("", None, "off", False),
        ("", "user", "on", False),
        ("initial_state: false", None, "on", False),
        ("initial_state: 'off'", None, "on", False),
        ("initial_state: true", None, "off", True),
    ],
)
def test_disabled_automations(load, written, disabled_by, last_state, enabled):
    entity = {"entity_id": "automation.a"}
    entry = entity | {"platform": "automation", "unique_id": "a"}
    (loaded,) = load(
        f"automation: {automation('a', written)}",
        core_entity_registry={"entities": [entry | {"disabled_by": disabled_by}]},
        core_restore_state=[{"state": entity | {"state": last_state}}],
    ).automations
    assert loaded.enabled == enabled


def test_a_missing_secret_is_an_id_in_a_trigger_and_unknown_in_an_action(load):
    home = load("""
        automation:
          - triggers:
              - {trigger: event, event_type: scan, event_data: {tag: !secret front}}
              - {trigger: event, event_type: scan, event_data: {tag: !secret front}}
              - {trigger: event, event_type: scan, event_data: {tag: !secret back}}
            actions:
              action: number.set_value
              data: {entity_id: number.limit, value: !secret limit}
        """)

    (rule,) = CompiledAutomations(AnalysisHome(home)).rules

    front, again, back = (start.trigger.fires for start in rule.starts)
    assert front is again is not back
    assert [gap.cause for gap in rule.gaps] == [
        "What number.limit is set to is not understood"
    ]
