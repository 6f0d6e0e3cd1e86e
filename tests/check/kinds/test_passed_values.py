"""Faults in what one routine hands to another: an event's data, a blueprint's input."""

import pytest
import yaml
from homeassistant.setup import async_setup_component

from .homes import automation, findings


def relay(sent, template="{{ trigger.event.data.room }}", more=""):
    heard = f"{{trigger: event, event_type: news, {more}}}"
    return (
        f"script: {{send: {{sequence: {{event: news, event_data: {sent}}}}}}}\n"
        "automation:\n"
    ) + automation(f'{{event: ran, event_data: {{a: "{template}"}}}}', "a", heard)


@pytest.mark.parametrize(
    ("sent", "fix"),
    [
        ("{room: den}", None),
        ("{floor: 1}", "{{ trigger.event.data.room | default('') }}"),
        ("{rooom: den}", "{{ trigger.event.data.rooom }}"),
    ],
)
async def test_an_event_is_fired_without_a_key(hass, tmp_path, caplog, sent, fix):
    for domain in (config := yaml.safe_load(relay(sent))):
        assert await async_setup_component(hass, domain, config)
    await hass.services.async_call("script", "send", blocking=True)
    await hass.async_block_till_done()

    found = findings(tmp_path, relay(sent))

    assert ("has no attribute 'room'" in caplog.text) == bool(fix)
    assert [yaml.safe_load(f.fixes[0].yaml)["a"] for f in found] == [fix] * bool(fix)


@pytest.mark.parametrize(
    "text",
    [
        relay("{}", "{{ trigger.event.data.room | default(1) }}"),
        relay("{}", "{{ 1 if trigger.event.data.room else 2 }}"),
        relay("{sort: a}", more="event_data: {sort: b}"),
        relay("{'{{ 1 }}': a}"),
    ],
)
def test_an_event_may_lack_what_is_not_relied_on(tmp_path, text):
    assert not findings(tmp_path, text)


def from_blueprint(folder, steps, entity):
    blueprint = (
        "blueprint: {name: B, domain: script, input: {thing: }}\n"
        f"fields: {{length: {{}}}}\nsequence: {steps}\n"
    )
    use = f"{{use_blueprint: {{path: b.yaml, input: {{thing: {entity}}}}}}}"
    files = {"blueprints/script/b.yaml": blueprint}
    return findings(folder, f"script: {{one: {use}, two: {use}}}", files)


TURN_ON = "{action: light.turn_on, entity_id: !input thing}"
COUNT = "{event: a, event_data: {n: '{{ %s | default(0) }}'}}"
IS_ON = "{condition: state, entity_id: switch.b, state: 'on'}"


@pytest.mark.parametrize(
    ("step", "entity", "cause"),
    [
        (TURN_ON, "sensor.a", "does nothing to sensor.a"),
        (COUNT % "lenght", "light.a", "The variable there is `length`"),
        ("{if: '{{ lenght is defined }}', then: {event: a}}", "light.a", "`length`"),
    ],
)
def test_a_blueprints_fault_counts_if_every_run_meets_it(tmp_path, step, entity, cause):
    (finding,) = from_blueprint(tmp_path, f"[{step}]", entity)

    assert cause in finding.summary
    assert finding.summary.endswith("The same goes for the script “two”.")
    assert not from_blueprint(tmp_path, f"[{{if: {IS_ON}, then: {step}}}]", entity)


def test_a_blueprint_that_takes_an_input_for_a_variable(tmp_path):
    wait = "{wait_template: '{{ is_state(thing, \"on\") }}'}"
    (finding,) = from_blueprint(tmp_path, f"[{TURN_ON}, {wait}]", "light.a")

    assert "reads `thing`, which nothing has defined" in finding.summary
    defined = "{variables: {thing: !input thing}}"
    assert not from_blueprint(tmp_path, f"[{defined}, {wait}]", "light.a")


def test_a_sound_blueprint(tmp_path):
    assert not from_blueprint(tmp_path, f"[{TURN_ON}, {COUNT % 'length'}]", "light.a")
    assert not from_blueprint(tmp_path, f"[{IS_ON}, {TURN_ON}]", "sensor.a")
