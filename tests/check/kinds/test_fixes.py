"""The fixes of faults in one routine: what they say, and that they add no conflict."""

import pytest
import yaml
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_capture_events

from .homes import automation, findings

ON = "{action: light.turn_on, entity_id: light.a%s}"
OFF = "{action: light.turn_off, entity_id: light.%s}"
MISSPELT = ON % ", dat: {brightness: 5}"
ONLY_IF = "[{condition: state, entity_id: switch.b, state: 'Off'}, %s]" % (ON % "")


@pytest.mark.parametrize("light", ["a", "b"])
@pytest.mark.parametrize(
    ("script", "own"),
    [
        (ONLY_IF, automation("{action: script.inner}")),
        (ONLY_IF, automation("{action: script.outer}")),
        (MISSPELT, automation("{action: script.outer}")),
        ("[]", automation(MISSPELT)),
        ("[]", automation("{event: a}") + automation(ON % "")),
    ],
)
def test_a_fix_that_would_start_a_race_is_not_offered(tmp_path, script, own, light):
    text = (
        f"script:\n  inner: {{sequence: {script}}}\n"
        "  outer: {sequence: {action: script.inner}}\n"
        f"automation:\n{own}{automation(OFF % light, 'rival')}"
    )

    found = findings(tmp_path, text)

    assert found
    assert "race" not in [finding.kind for finding in found]
    assert {bool(finding.fixes) for finding in found} == {light == "b"}


def test_a_mere_copy_is_to_be_deleted(tmp_path):
    (finding,) = findings(tmp_path, "automation:\n" + automation(ON % "") * 2)

    assert "delete the second copy" in finding.fixes[0].description
    assert finding.fixes[0].location.line == 3


def test_a_finding_does_not_speak_for_one_that_is_shown_beside_it(tmp_path):
    wrong = "{action: switch.%s, entity_id: light.a}"
    both = f"[{wrong % 'turn_on'}, {{delay: 1}},\n    {wrong % 'turn_off'}]"
    other = automation(wrong % "toggle", "b", "{trigger: event, event_type: b}")

    first, second = findings(tmp_path, f"automation:\n{automation(both)}{other}")

    assert first.summary.endswith("The same goes for “b”.")
    assert first.fixes[0].description.endswith("Do likewise in “b”.")
    assert not {*first.locations} & {*second.locations}


@pytest.mark.parametrize(
    ("own", "elsewhere", "meant"),
    [
        (", {delay: 1}, " + OFF % "a", OFF % "b", "light.a"),
        ("", OFF % "b", "light.b"),
        ("", "{event: a, event_data: {entity_id: light.c}}", "light.c"),
        ("", f"[{OFF % 'b'}, {OFF % 'c'}]", None),
    ],
)
def test_an_absent_target_is_the_only_entity_there_is(tmp_path, own, elsewhere, meant):
    text = f"script: {{s: {{sequence: {elsewhere}}}}}\nautomation:\n"
    text += automation(f"[{{action: light.turn_on}}{own}]")

    (finding,) = findings(tmp_path, text)

    targets = [yaml.safe_load(fix.yaml)["target"] for fix in finding.fixes]
    assert targets == ([{"entity_id": meant}] if meant else [])


@pytest.mark.parametrize(
    ("step", "fix"),
    [
        ("{if: %s, then: {event: a}}", "delete this 'if'"),
        ("{if: %s, then: {event: a}, else: {event: b}}", "keep only the 'else'"),
        ("{choose: [{conditions: %s, sequence: {event: a}}]}", "delete this option"),
    ],
)
def test_the_branch_of_a_deleted_trigger_can_go(tmp_path, step, fix):
    steps = "[{event: c}, %s]" % (step % "\"{{ trigger.id == 'gone' }}\"")

    (finding,) = findings(tmp_path, f"automation:\n{automation(steps)}")

    assert fix in finding.fixes[0].description


async def test_the_target_of_a_call_is_in_its_service_data(hass, tmp_path):
    called = "{trigger: event, event_type: call_service}"
    step = "{event: ran, event_data: {who: '{{ trigger.event.entity_id }}'}}"
    (finding,) = findings(tmp_path, f"automation:\n{automation(step, 'a', called)}")
    fixed = {"event": "ran", "event_data": yaml.safe_load(finding.fixes[0].yaml)}
    config = yaml.safe_load(automation(fixed, "a", called))
    assert await async_setup_component(hass, "automation", {"automation": config})
    hass.services.async_register("light", "turn_on", lambda _: None)
    events = async_capture_events(hass, "ran")

    await hass.services.async_call("light", "turn_on", {"entity_id": "light.a"})
    await hass.async_block_till_done()

    assert [event.data for event in events] == [{"who": "light.a"}]
