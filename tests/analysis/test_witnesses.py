"""Witnesses have values that can occur, and say each thing once."""

import pytest

from .homes import analyse_text
from .test_doubts import DOOR, LAMP, do, home, rule, turns

FAN = "fan.bathroom"


def race(folder, solver, trigger, *conditions):
    rules = (
        rule(trigger, [do(action, FAN)], conditions)
        for action in ("turn_on", "turn_off")
    )
    report = analyse_text(folder, home(*rules), solver)
    (finding,) = (each for each in report.findings if each.kind == "race")
    return finding


@pytest.mark.parametrize(
    ("entity", "attribute", "test", "values"),
    [
        ("cover.a", "current_position", "< 1", [0]),
        ("light.a", "brightness", "> 254", [255]),
        ("fan.a", "percentage", "> 98.5", [99, 100]),
        ("media_player.a", "volume_level", ">= 1", [1]),
    ],
)
def test_attributes_are_in_range(tmp_path, solver, entity, attribute, test, values):
    condition = f"{{{{ state_attr('{entity}', '{attribute}') {test} }}}}"

    witness = race(tmp_path, solver, turns(DOOR), condition).witness

    assert witness.start[entity][f"attributes.{attribute}"] in values


@pytest.mark.parametrize(
    "test",
    [
        "states('sensor.humidity') | float(0) < 60",
        "states('sensor.humidity') | float(0) <= states('sensor.outside') | float(0)",
        "not is_state('person.ann', 'home')",
    ],
)
def test_a_number_or_a_place_is_not_made_up_text(tmp_path, solver, test):
    text = " ".join(
        race(tmp_path, solver, turns(DOOR), f"{{{{ {test} }}}}").witness.lines
    )

    assert "sensor.humidity is" in text or "person.ann is not_home" in text
    assert "something else" not in text
    assert "another thing" not in text


@pytest.mark.parametrize(
    ("more", "was", "line"),
    [
        ({"to": "on", "for": "06:00"}, "off", "changes to on for 6 hours"),
        ({"to": None, "for": 15}, "off", "changes to on for 15 seconds"),
        ({"to": ["on", "off"]}, "off", "changes to on"),
        ({"from": "off"}, "off", "changes from off to on"),
        ({}, "off", "changes to on"),
        ({}, "on", "is updated but stays on"),
    ],
)
def test_a_change_is_told_without_brackets(tmp_path, more, was, line):
    trigger = {"trigger": "state", "entity_id": LAMP, **more}
    test = f"{{{{ trigger.from_state.state == '{was}' and is_state('{LAMP}', 'on') }}}}"

    assert f"{LAMP} {line}." in race(tmp_path, "sat", trigger, test).witness.lines


def test_a_fix_guards_only_the_step_that_does_harm(tmp_path):
    policy = {
        "id": "dry",
        "when": "is_state('binary_sensor.damp', 'on')",
        "always": f"is_state('{FAN}', 'on')",
    }
    steps = [do("turn_on", FAN), {"delay": 600}, do("turn_off", FAN)]

    report = analyse_text(tmp_path, home(rule(turns(DOOR), steps), policies=[policy]))

    (finding,) = report.shown()
    offered = str(finding.as_dict()["fixes"])
    assert "fan.turn_off" in offered
    assert "fan.turn_on" not in offered
