"""Each cause of a dead rule stops it in Home Assistant too, while a twin runs."""

from itertools import product

import pytest
import yaml
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_capture_events

from tests.analysis.homes import analyse_text

GATE = "{trigger: state, entity_id: binary_sensor.gate, to: 'on', id: opens}"
RAN = "{event: ran, event_data: {by: NAME}}"
STATE = "{condition: state, entity_id: %s, state: %s}"
HALL = STATE % ("light.hall", "'on'")
#: The states that each test goes through, in every combination.
STATES = {
    "alarm_control_panel.home": ("disarmed", "armed_away"),
    "binary_sensor.plug": ("on", "off"),
    "climate.den": ("off", "heat"),
    "light.hall": ("on", "off"),
}


def steps(conditions):
    return f"conditions: [{conditions}], actions: [{RAN}]"


#: An automation's conditions and actions, what is wrong, what is right, and the cause.
CAUSES = [
    (
        steps(f"{HALL}, {STATE}"),
        ("light.hall", "'off'"),
        ("binary_sensor.plug", "'off'"),
        "cannot both be true",
    ),
    (steps(STATE % ("binary_sensor.gate", "%s")), "'off'", "'on'", "never true when"),
    (steps("{condition: trigger, id: %s}"), "shuts", "opens", "no trigger has the id"),
    (
        steps('"{{ now().hour >= 12 %s now().hour < 12 }}"'),
        "and",
        "or",
        "is never true",
    ),
    (steps(STATE % ("climate.den", "%s")), "'on'", "[heat, cool]", "is never 'on'"),
    (steps(STATE % ("binary_sensor.plug", "%s")), "Unplugged", "'off'", "'Unplugged'"),
    (
        steps(STATE % ("alarm_control_panel.home", "%s")),
        "armed",
        "[armed_home, armed_away]",
        "is never 'armed'",
    ),
    (
        steps("{condition: state, entity_id: climate.den, state: heating, %s}"),
        "",
        "attribute: hvac_action",
        "its attribute `hvac_action`",
    ),
    (
        (
            "actions: [{wait_for_trigger: {trigger: event, event_type: knock},"
            " timeout: 0, continue_on_timeout: %s},"
            f" {{if: '{{{{ wait.completed }}}}', then: {{event: a}}, else: {RAN}}}]"
        ),
        "false",
        "true",
        "times out, but that ends the run",
    ),
    (
        (
            "actions: [{action: automation.turn_off, entity_id: automation.NAME,"
            f" data: {{stop_actions: %s}}}}, {RAN}]"
        ),
        "true",
        "false",
        "that also ends its run",
    ),
]


def automation(name, body, key=None):
    text = f"{{id: {key or name}, alias: {name}, triggers: {GATE}, {body}}}"
    return yaml.safe_load(text.replace("NAME", name))


async def runners(hass, *automations):
    """Return the names of the automations that run in any of the states."""
    hass.states.async_set("binary_sensor.gate", "off")
    config = {"automation": [*automations]}
    assert await async_setup_component(hass, "automation", config)
    events = async_capture_events(hass, "ran")
    for states in product(*STATES.values()):
        for entity, state in zip(STATES, states, strict=True):
            hass.states.async_set(entity, state, {"hvac_action": "heating"})
        for state in ("on", "off"):
            hass.states.async_set("binary_sensor.gate", state)
            await hass.async_block_till_done()
    return {event.data["by"] for event in events}


def shown(folder, *automations):
    return analyse_text(folder, yaml.safe_dump({"automation": [*automations]})).shown()


@pytest.mark.parametrize(("body", "wrong", "right", "cause"), CAUSES)
async def test_a_cause(hass, tmp_path, body, wrong, right, cause):
    dead, twin = automation("dead", body % wrong), automation("twin", body % right)

    (finding,) = shown(tmp_path, dead, twin)

    assert (finding.kind, finding.automations) == ("dead_rule", ("dead",))
    assert cause in finding.summary
    assert await runners(hass, dead, twin) == {"twin"}


@pytest.mark.parametrize("is_fixed", [False, True])
async def test_a_repeated_id(hass, tmp_path, is_fixed):
    first, second = (automation(name, steps(""), "a") for name in ("first", "second"))
    (finding,) = shown(tmp_path, first, second)

    second |= yaml.safe_load(finding.fixes[0].yaml) if is_fixed else {}

    assert ("second" in await runners(hass, first, second)) is is_fixed
