"""Steps that cannot work: each fails in Home Assistant, and works once corrected."""

from contextlib import suppress
from types import SimpleNamespace

import probatio
import pytest
from homeassistant.components import mqtt
from homeassistant.components.logbook import LOG_MESSAGE_SCHEMA
from homeassistant.core import Context
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.script import Script, async_validate_actions_config
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import parse_yaml

from custom_components.house_rules.check.kinds import action_catalogue
from custom_components.house_rules.check.kinds.action_catalogue import (
    DOMAINS,
    FULLY_DESCRIBED,
    action_called,
    names_in,
)
from custom_components.house_rules.check.kinds.bad_action import fields
from custom_components.house_rules.loaders.folder.declarations import HELPERS

from .homes import automation, findings

HOME = """
input_boolean: {done: }
input_select: {mode: {options: [Day, Night]}}
input_number: {level: {min: 0, max: 100}, other: {min: 0, max: 100}}
script:
  fill:
    sequence:
      action: input_number.set_value
      entity_id: input_number.level
      data: {value: "{{ amount | default(0) }}"}
"""
DONE = "{action: input_boolean.turn_on, entity_id: input_boolean.done}"
LIGHT = f"[{{action: light.turn_on, entity_id: light.a, data: {{%s}}}}, {DONE}]"
SELECT = (
    "{action: input_select.select_option, entity_id: input_select.mode, data: {%s}}"
)
OFFER = SELECT.replace("select_option", "set_options")
SET = "{action: input_number.set_value, entity_id: input_number.%s, data: {value: %s}}"

#: Steps, what is wrong in them, what is right, and some of the fix.
MISTAKES = [
    (
        "{action: %s, entity_id: input_boolean.done}",
        "light.turn_on",
        "input_boolean.turn_on",
        "action: input_boolean.turn_on",
    ),
    ("{action: input_boolean.turn_on, %s}", "", "entity_id: input_boolean.done", None),
    (
        "{action: input_boolean.turn_on, data: {%s: input_boolean.done}}",
        "entity",
        "entity_id",
        "entity_id: input_boolean.done",
    ),
    (
        "{action: %s, entity_id: input_select.mode}",
        "homeassistant.toggle",
        "input_select.select_next",
        None,
    ),
    (LIGHT, "kelvin: 2700", "color_temp_kelvin: 2700", "color_temp_kelvin: 2700"),
    (LIGHT, "color_temp: 250", "color_temp_kelvin: 4000", "color_temp_kelvin: 4000"),
    (LIGHT, "brightnes: '{{ 5 }}'", "brightness: '{{ 5 }}'", "brightness: "),
    (LIGHT, "brightness_pct: 200", "brightness: 200", "brightness: 200"),
    (LIGHT, "rgb_color: '1,2,3'", "rgb_color: [1, 2, 3]", "rgb_color:\n- 1"),
    (SELECT, "option: Night, speed: 2", "option: Night", "option: Night"),
    (SELECT, "option: night", "option: Night", "option: Night"),
    (SELECT, "value: Night", "option: Night", "option: Night"),
    (SET % ("level", "%s"), "150", "50", None),
    (f"[{SET % ('level', 5)}, {SET % ('%s', 0)}]", "level", "other", None),
    (
        "[%s]",
        f"{SET % ('level', 60)}, {{action: script.fill}}",
        "{action: script.fill, data: {amount: 60}}",
        "amount: 60",
    ),
    (
        f"[{{action: light.turn_on, entity_id: light.a, %s}}, {DONE}]",
        "response_variable: x",
        "",
        "action: light.turn_on",
    ),
]


async def has_effect(hass, steps):
    def helpers():
        return {
            s.entity_id: s.state for s in hass.states.async_all() if "input" in s.domain
        }

    before = helpers()
    valid = await async_validate_actions_config(
        hass, cv.SCRIPT_SCHEMA(parse_yaml(steps))
    )
    with suppress(probatio.Invalid, HomeAssistantError):
        await Script(hass, valid, "test", "test").async_run(context=Context())
    return helpers() != before


@pytest.mark.parametrize(("steps", "wrong", "right", "fix"), MISTAKES)
async def test_a_mistake(hass, tmp_path, steps, wrong, right, fix):
    for domain in ("homeassistant", "light", *(config := parse_yaml(HOME))):
        assert await async_setup_component(hass, domain, config)
    assert not await has_effect(hass, steps % wrong)
    assert await has_effect(hass, steps % right)

    (finding,) = findings(tmp_path, f"{HOME}automation:\n{automation(steps % wrong)}")
    assert finding.kind == "bad_action"
    assert fix in finding.fixes[0].yaml if fix else finding.advice
    assert not findings(tmp_path, f"{HOME}automation:\n{automation(steps % right)}")


@pytest.mark.parametrize(
    "steps",
    [
        "{action: light.turn_on, entity_id: group.lights}",
        "{action: light.turn_on, target: '{{ lights }}'}",
        "{action: light.turn_on, data: '{{ data }}'}",
        "{action: light.turn_on, entity_id: switch.a, enabled: false}",
        "{action: light.turn_on, target: {area_id: a}, data: {brightness: '{{ 5 }}'}}",
        "{action: notify.phone, data: {message: !secret absent, data: {ttl: 0}}}",
        "{action: my_integration.run, entity_id: sensor.a, data: {anything: 1}}",
        "{action: script.fill, data: {entity_id: light.a}}",
        "{action: conversation.process, data: {text: Hi, agent_id: conversation.a}}",
        "{action: homeassistant.update_entity, entity_id: sensor.a}",
        f"[{SET % ('level', 5)}, {{delay: 1}}, {SET % ('level', 0)}]",
        f"[{SELECT % 'option: New'}, {OFFER % 'options: [New]'}]",
    ],
)
def test_what_works(tmp_path, steps):
    found = findings(tmp_path, f"{HOME}automation:\n{automation(steps)}")
    assert "bad_action" not in [finding.kind for finding in found]


@pytest.mark.freeze_time("2026-06-01 02:30:00+00:00")
@pytest.mark.parametrize("side", ["before", "after"])
async def test_an_offset_counts_only_on_its_own_side(hass, tmp_path, side):
    condition = f"{{condition: sun, after: sunset, {side}_offset: '-02:00:00'}}"
    steps = f"[{condition}, {DONE}]"
    assert await async_setup_component(hass, "input_boolean", parse_yaml(HOME))
    works = await has_effect(hass, steps)
    assert works == (side == "after")
    assert len(findings(tmp_path, f"automation:\n{automation(steps)}")) == (not works)


def test_stray_keys_are_named_together_and_once(tmp_path):
    step = "{action: notify.%s, data: {message: Hi, ttl: 0, priority: high}}"
    steps = f"[{step % 'phone'}, {step % 'tablet'}]"
    (finding,) = findings(tmp_path, f"automation:\n{automation(steps)}")
    assert finding.summary.endswith("it takes no `ttl` or `priority`.")
    assert finding.fixes[0].yaml.count("ttl: 0") == 2


def test_nothing_is_left_to_paste_once_the_only_key_is_deleted(tmp_path):
    step = "{action: input_number.increment, entity_id: input_number.a, data: {by: 1}}"
    (finding,) = findings(tmp_path, f"automation:\n{automation(step)}")
    assert "delete `by`" in finding.fixes[0].description
    assert not finding.fixes[0].yaml


def test_a_key_that_is_written_twice(tmp_path):
    steps = "{action: light.turn_on, entity_id: light.a, entity_id: light.b}"
    assert parse_yaml(steps)["entity_id"] == "light.b"
    (finding,) = findings(tmp_path, f"automation:\n{automation(steps)}")
    assert "`entity_id` is written twice" in finding.summary


def test_ids_tell_faults_apart_and_survive_moved_lines(tmp_path):
    steps = [f"{{action: light.turn_on, entity_id: switch.{name}}}" for name in "ab"]
    ids = [
        {f.id for f in findings(tmp_path, f"{top}automation:\n{automation(written)}")}
        for top, order in (("", 1), ("#\n#\n", -1))
        for written in [f"[{', '.join(steps[::order])}]"]
    ]
    assert len(ids[0]) == 2
    assert ids[0] == ids[1]


def test_a_fix_that_would_start_a_race_is_not_offered(tmp_path):
    wrong = automation("{action: light.turn_on, entity_id: switch.a}")
    rival = automation("{action: switch.turn_off, entity_id: switch.a}", "b")
    (finding,) = findings(tmp_path, f"automation:\n{wrong}{rival}")
    assert not finding.fixes


async def test_the_catalogue_has_every_field_that_home_assistant_takes(hass):
    domains = {*HELPERS, *(action.partition(".")[0] for action in FULLY_DESCRIBED)}
    schemas = {
        "mqtt.publish": mqtt.MQTT_PUBLISH_SCHEMA,
        "logbook.log": LOG_MESSAGE_SCHEMA,
    }
    for domain in domains - {"mqtt", "logbook", "tts"}:
        assert await async_setup_component(hass, domain, {})
        for name, service in hass.services.async_services_for_domain(domain).items():
            schemas[f"{domain}.{name}"] = service.schema
    assert len(schemas) > 40
    for action, schema in schemas.items():
        if (ours := action_called(action)) and ours.schema:
            keys = [*keys_of(schema)]
            required = {
                str(k) for k in keys_of(ours.schema) if isinstance(k, probatio.Required)
            }
            assert {*map(str, keys)} <= {*map(str, keys_of(ours.schema))}, action
            assert required <= {
                str(key) for key in keys if isinstance(key, probatio.Required)
            }, action


def keys_of(schema):
    if isinstance(schema, dict):
        yield from schema
    elif hasattr(schema, "validators"):
        yield from (key for part in schema.validators for key in keys_of(part))
    elif hasattr(schema, "schema"):
        yield from keys_of(schema.schema)


def test_every_action_of_home_assistants_own_can_be_read():
    actions = [f"{domain}.{name}" for domain in DOMAINS for name in names_in(domain)]

    assert all(map(action_called, actions))


def test_an_action_may_be_registered_by_keywords(monkeypatch):
    def register(hass):
        hass.services.async_register(
            domain="own", service="run", service_func=print, schema=cv.template
        )

    module = SimpleNamespace(async_setup_services=register)
    monkeypatch.setattr(action_catalogue, "core_module", lambda _: module)

    schema, _ = action_catalogue._registered("own")["run"]  # noqa: SLF001
    assert schema is cv.template


def test_a_schema_may_take_plain_text_as_a_template(tmp_path, monkeypatch):
    schema = probatio.Schema({"filename": cv.template, "entity_id": object})
    action = action_catalogue.Action(schema=schema)
    monkeypatch.setattr(fields, "action_called", lambda _: action)
    step = "{action: camera.snapshot, entity_id: camera.a, data: {filename: a.jpg}}"

    assert not findings(tmp_path, f"automation:\n{automation(step)}")
