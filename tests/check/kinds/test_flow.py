"""Waits, modes and dropouts: what is reported, and what Home Assistant really does."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

import pytest
import yaml
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_fire_time_changed

from custom_components.house_rules.check.configuration_checker import (
    ConfigurationChecker,
)
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from tests.analysis.homes import analyse_text
from tests.folders import write_folder

ON = "{action: switch.turn_on, entity_id: switch.pump}"
OFF = "{action: switch.turn_off, entity_id: switch.pump}"
TOGGLE = "{action: switch.toggle, entity_id: switch.pump}"
TELL = "{action: notify.phone, data: {message: Hello}}"
DOOR = "binary_sensor.door"
OPENS = f"{{trigger: state, entity_id: {DOOR}, to: 'on', id: opens}}"
SHUTS = f"{{trigger: state, entity_id: {DOOR}, to: 'off', id: shuts}}"
ANY = f"{{trigger: state, entity_id: {DOOR}}}"
PRESS = "{trigger: state, entity_id: event.button}"
WARM = "{trigger: numeric_state, entity_id: sensor.tank, above: 60}"
COOL = "{trigger: numeric_state, entity_id: sensor.tank, below: 50}"


def rule(triggers, actions, more="", key="a"):
    return f"{{id: {key}, triggers: [{triggers}], actions: [{actions}], {more}}}"


def home(*rules, more=""):
    return f"automation: [{', '.join(rules)}]\n{more}"


def by_trigger(then, otherwise):
    test = "{condition: trigger, id: opens}"
    return f"{{if: [{test}], then: [{then}], else: [{otherwise}]}}"


def say(text, action="script.say"):
    if action == "script.say":
        return f"{{action: script.say, data: {{text: {text}}}}}"
    data = f"{{variables: {{text: {text}}}}}"
    return f"{{action: script.turn_on, entity_id: script.say, data: {data}}}"


def script(more=""):
    tell = "{action: notify.phone, data: {message: '{{ text }}'}}"
    return f"script: {{say: {{sequence: [{tell}, {{delay: 5}}], {more}}}}}"


def loop(key, test, steps="{delay: 10}"):
    return f'{{repeat: {{{key}: "{{{{ {test} }}}}", sequence: [{steps}]}}}}'


@dataclass
class Fault:
    kind: str
    written: str
    #: The text to replace in it, and the correction.
    edit: tuple[str, str]
    #: Each is an entity with its new state, or the seconds that pass.
    events: list
    #: The actions that are called, as it is written and once it is corrected.
    wrong: list[str]
    right: list[str]
    #: Part of the YAML of its fix.
    fix: str | None


OPEN_AND_SHUT = [(DOOR, "on"), 30, (DOOR, "off"), 600]
STEP = "{variables: {n: '{{ n + 1 }}'}}"
FAULTS = {
    "duration": Fault(
        "never_ends",
        home(rule(OPENS, f"{{wait_template: '00:00:45'}}, {ON}")),
        ("wait_template", "delay"),
        OPEN_AND_SHUT,
        [],
        ["turn_on"],
        "delay:",
    ),
    "state that it never has": Fault(
        "never_ends",
        home(
            rule(
                OPENS,
                "{wait_for_trigger: {trigger: state, entity_id: cover.gate, "
                f"to: close}}}}, {ON}",
            )
        ),
        ("to: close", "to: closed"),
        [(DOOR, "on"), ("cover.gate", "closed")],
        [],
        ["turn_on"],
        "to: closed",
    ),
    "state of the trigger": Fault(
        "never_ends",
        home(rule(OPENS, f"{loop('until', "trigger.to_state.state == 'off'")}, {ON}")),
        ("trigger.to_state.state", "states(trigger.entity_id)"),
        OPEN_AND_SHUT,
        [],
        ["turn_on"],
        "states(trigger.entity_id)",
    ),
    "state in a variable": Fault(
        "never_ends",
        home(
            rule(
                OPENS,
                f"{{wait_template: \"{{{{ door == 'off' }}}}\"}}, {ON}",
                f"variables: {{door: \"{{{{ states('{DOOR}') }}}}\"}}",
            )
        ),
        ("door ==", f"states('{DOOR}') =="),
        OPEN_AND_SHUT,
        [],
        ["turn_on"],
        None,
    ),
    "counter": Fault(
        "never_ends",
        home(rule(OPENS, f"{loop('while', 'n < 2')}, {ON}", "variables: {n: 0}")),
        ("{delay: 10}", f"{{delay: 10}}, {STEP}"),
        OPEN_AND_SHUT,
        [],
        ["turn_on"],
        None,
    ),
    "two automations call a script": Fault(
        "dropped_run",
        home(rule(OPENS, say("A")), rule(OPENS, say("B"), key="b"), more=script()),
        ("{sequence", "{mode: queued, sequence"),
        OPEN_AND_SHUT,
        ["phone"],
        ["phone", "phone"],
        "mode: queued",
    ),
    "one automation starts a script twice": Fault(
        "dropped_run",
        home(rule(OPENS, f"{say('A', 'on')}, {say('B', 'on')}"), more=script()),
        ("{sequence", "{mode: queued, sequence"),
        OPEN_AND_SHUT,
        ["phone"],
        ["phone", "phone"],
        "mode: queued",
    ),
    "two triggers": Fault(
        "dropped_run",
        home(
            rule(
                "{trigger: state, entity_id: cover.gate, from: open, id: opens}, "
                "{trigger: state, entity_id: cover.gate, to: closed}",
                by_trigger(ON, TELL),
            )
        ),
        ("id: a", "mode: queued, id: a"),
        [("cover.gate", "closed")],
        ["turn_on"],
        ["turn_on", "phone"],
        "mode: queued",
    ),
    "stop during the wait": Fault(
        "dropped_run",
        home(rule(f"{OPENS}, {SHUTS}", by_trigger(f"{{delay: 120}}, {ON}", OFF))),
        ("id: a", "mode: restart, id: a"),
        OPEN_AND_SHUT,
        ["turn_on"],
        ["turn_off"],
        "mode: restart",
    ),
    "stop that the run waits for": Fault(
        "dropped_run",
        home(
            rule(
                f"{OPENS}, {SHUTS}",
                by_trigger(f"{ON}, {{wait_for_trigger: [{SHUTS}]}}", OFF),
            )
        ),
        ("id: a", "mode: restart, id: a"),
        OPEN_AND_SHUT,
        ["turn_on"],
        ["turn_on", "turn_off"],
        "mode: restart",
    ),
    "replayed event": Fault(
        "fragile",
        home(rule(PRESS, ON)),
        ("event.button", "event.button, not_from: unavailable, not_to: unavailable"),
        [("event.button", "unavailable"), ("event.button", "2026-01-01T10:00:00")],
        ["turn_on", "turn_on"],
        [],
        "not_from",
    ),
    "wall switch": Fault(
        "fragile",
        home(rule(ANY, TOGGLE)),
        (DOOR, f"{DOOR}, not_from: unavailable, not_to: unavailable"),
        [(DOOR, "unavailable"), (DOOR, "off")],
        ["toggle", "toggle"],
        [],
        "not_to",
    ),
    "wall switch with two triggers": Fault(
        "fragile",
        home(rule(f"{OPENS}, {SHUTS}", TOGGLE)),
        (DOOR, f"{DOOR}, not_from: unavailable"),
        [(DOOR, "unavailable"), (DOOR, "off")],
        ["toggle"],
        [],
        "not_from",
    ),
    "delayed start": Fault(
        "stale_write",
        home(rule(WARM, f"{{delay: 120}}, {ON}"), rule(COOL, OFF, key="b")),
        ("{delay: 120}", "{delay: 120}, " + WARM.replace("trigger", "condition")),
        [("sensor.tank", "61"), 30, ("sensor.tank", "49"), 600],
        ["turn_off", "turn_on"],
        ["turn_off"],
        "above: 60",
    ),
}


def shown(tmp_path, text):
    return analyse_text(tmp_path, text, everything=False).shown()


@pytest.mark.parametrize("name", FAULTS)
def test_a_sure_fault_is_shown_with_its_fix(tmp_path, name):
    fault = FAULTS[name]
    [finding] = shown(tmp_path, fault.written)
    assert finding.kind == fault.kind
    assert fault.fix in finding.fixes[0].yaml if fault.fix else finding.advice
    assert not shown(tmp_path, fault.written.replace(*fault.edit))


@pytest.mark.parametrize("is_corrected", [False, True])
@pytest.mark.parametrize("name", FAULTS)
async def test_home_assistant_misbehaves_until_it_is_corrected(
    hass, freezer, name, is_corrected
):
    fault, called = FAULTS[name], []

    async def device(call):
        await asyncio.sleep(0)  # No real device answers without yielding.
        called.append(call.service)

    async def settle():
        for _ in range(30):
            await asyncio.sleep(0)

    for action in ("turn_on", "turn_off", "toggle"):
        hass.services.async_register("switch", action, device)
    hass.services.async_register("notify", "phone", device)
    first = {DOOR: "off", "cover.gate": "open", "sensor.tank": "55"}
    for entity_id, state in (first | {"event.button": "2026-01-01T10:00:00"}).items():
        hass.states.async_set(entity_id, state)
    text = fault.written.replace(*fault.edit) if is_corrected else fault.written
    for domain in ("script", "automation"):
        assert await async_setup_component(hass, domain, yaml.safe_load(text))

    for event in fault.events:
        if isinstance(event, tuple):
            hass.states.async_set(*event)
            await settle()
        for _ in range(0 if isinstance(event, tuple) else event // 30):
            freezer.tick(timedelta(seconds=30))
            async_fire_time_changed(hass)
            await settle()
    assert called == (fault.right if is_corrected else fault.wrong)
    await hass.services.async_call(
        "automation", "turn_off", {"entity_id": "all"}, blocking=True
    )


IS_RECENT = "as_timestamp(now()) - as_timestamp(trigger.to_state.state, 0) < 5"
IS_NEW = "trigger.to_state.state != states('input_text.last')"
START, STOP = rule(OPENS, f"{{delay: 120}}, {ON}"), rule(SHUTS, OFF, key="b")
SOUND = {
    "throttle": home(rule(OPENS, f"{TELL}, {{delay: 300}}")),
    "timed run": home(
        rule(f"{OPENS}, {SHUTS}", by_trigger(f"{ON}, {{delay: 120}}, {OFF}", OFF))
    ),
    "same event during a timed run": home(
        rule(
            "{trigger: event, event_type: car, event_data: {command: start}}",
            f"{ON}, {{wait_for_trigger: {{trigger: event, event_type: car, "
            "event_data: {command: stop}}, timeout: 600, continue_on_timeout: false}, "
            f"{OFF}",
        )
    ),
    "brief wait": home(
        rule(f"{OPENS}, {SHUTS}", by_trigger(f"{{delay: 2}}, {ON}", OFF))
    ),
    "drops are expected": home(
        rule(
            f"{OPENS}, {SHUTS}",
            by_trigger(f"{{delay: 120}}, {ON}", OFF),
            "max_exceeded: silent",
        )
    ),
    "wider trigger as a fallback": home(rule(f"{OPENS}, {ANY}", by_trigger(ON, OFF))),
    "two triggers with the same work": home(rule(f"{ANY}, {OPENS}", ON)),
    "calls in turn": home(rule(OPENS, f"{say('A')}, {say('B')}"), more=script()),
    "calls far apart": home(
        rule(OPENS, f"{say('A', 'on')}, {{delay: 9}}, {say('B', 'on')}"), more=script()
    ),
    "equal calls": home(
        rule(OPENS, say("A")), rule(OPENS, say("A"), key="b"), more=script()
    ),
    "calls on different events": home(
        rule(OPENS, say("A")), rule(SHUTS, say("B"), key="b"), more=script()
    ),
    "endless on purpose": home(rule(OPENS, loop("while", "true"))),
    "loop with a limit": home(rule(OPENS, loop("while", "repeat.index < 5"))),
    "wait as a delay": home(rule(OPENS, f"{{wait_template: '', timeout: 5}}, {ON}")),
    "one of two states is real": home(
        rule(
            OPENS,
            "{wait_for_trigger: {trigger: state, entity_id: vacuum.robot, "
            "to: [docked, charging]}}",
        )
    ),
    "recent events only": home(rule(PRESS, ON, f'conditions: "{{{{ {IS_RECENT} }}}}"')),
    "new events only": home(rule(PRESS, ON, f'conditions: "{{{{ {IS_NEW} }}}}"')),
    "dropout alert": home(
        rule("{trigger: state, entity_id: event.button, to: unavailable}", TELL)
    ),
    "push button": home(rule(OPENS, TOGGLE)),
    "helper that toggles": home(
        rule("{trigger: state, entity_id: input_boolean.flip}", TOGGLE)
    ),
    "delayed stop": home(
        rule(SHUTS, f"{{delay: 120}}, {OFF}"), rule(OPENS, ON, key="b")
    ),
    "start that ends by itself": home(
        rule(OPENS, f"{{delay: 120}}, {ON}, {{delay: 60}}, {OFF}"), STOP
    ),
    "stop that ends the start": home(
        START.replace("id: a", "alias: a, id: a"),
        rule(
            SHUTS,
            f"{OFF}, {{action: automation.turn_off, entity_id: automation.a}}",
            key="b",
        ),
    ),
    "stop that comes later still": home(
        START, rule(SHUTS.replace("id: shuts", "for: 300"), OFF, key="b")
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_habit_is_not_shown(tmp_path, name):
    assert not shown(tmp_path, SOUND[name])


RISKS = {
    "no pause": home(rule(OPENS, loop("while", f"is_state('{DOOR}', 'on')", TELL))),
    "any trigger": home(
        rule(
            "{trigger: mqtt, topic: cameras}",
            TELL.replace("Hello", "'{{ trigger.payload }}'"),
        )
    ),
    "reconnection": home(rule(SHUTS, TELL)),
    "attribute update": home(rule("{trigger: state, entity_id: person.kim}", ON)),
    "lost stop": home(rule(SHUTS.replace("id: shuts", "for: 900"), OFF)),
    "restart": home(
        rule(
            f"{OPENS}, {PRESS.replace('event.', 'input_button.')}",
            by_trigger(
                f"{ON}, {{delay: 60}}, {OFF}",
                "{action: light.turn_on, entity_id: light.hall}",
            ),
            "mode: restart",
        )
    ),
}


@pytest.mark.parametrize("signature", RISKS)
def test_a_risk_is_shown_on_request(tmp_path, signature):
    [finding] = analyse_text(tmp_path, RISKS[signature]).findings
    assert (finding.signature, finding.shown_by_default) == (signature, False)


def test_the_automations_of_one_button_are_one_finding(tmp_path):
    [finding] = shown(tmp_path, home(rule(PRESS, ON), rule(PRESS, TELL, key="b")))
    assert finding.summary.endswith("The same goes for “b”.")


def test_an_edit_of_a_script_alone_is_noticed(tmp_path):
    fault, checker = (
        FAULTS["two automations call a script"],
        ConfigurationChecker("sat"),
    )
    for text in (fault.written, fault.written.replace(*fault.edit), fault.written):
        report = checker.check(load_folder(write_folder(tmp_path, text)), ())
        assert report.as_dict() == analyse_text(tmp_path, text).as_dict()
