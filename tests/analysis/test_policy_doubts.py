"""Breaches that an owner would not call faults, each next to its twin that is one."""

import pytest

from .homes import analyse_text
from .test_doubts import AWAY, DARK_WHEN_AWAY, DOOR, LAMP, do, flags, home, rule, turns

ROOM = "binary_sensor.room"
SWITCH = "input_boolean.switch"
TAP = {
    "trigger": "event",
    "event_type": "mobile_app_notification_action",
    "event_data": {"action": "YES"},
}
LIGHT, LEAVE = do("turn_on", LAMP), do("turn_on", AWAY)
ASKED = "a person asks for just that"


def doubts(folder, kind, *rules, policy=DARK_WHEN_AWAY):
    report = analyse_text(folder, home(*rules, policies=[policy]))
    return [finding.doubt for finding in report.findings if finding.kind == kind]


@pytest.mark.parametrize(
    ("automation", "doubt"),
    [
        (rule(TAP, [LIGHT]), ASKED),
        (rule(turns(DOOR), [{"wait_for_trigger": TAP}, LIGHT]), ASKED),
        (rule(turns(SWITCH), [LIGHT, do("turn_off", SWITCH)]), ASKED),
        (rule(turns(DOOR), [LIGHT, {"wait_for_trigger": TAP}]), None),
        (rule(turns(SWITCH), [LIGHT]), None),
        (rule(TAP, [LEAVE]), None),
    ],
)
def test_a_person_may_have_what_they_ask_for(tmp_path, automation, doubt):
    assert doubts(tmp_path, "unguarded", automation) == [doubt]


@pytest.mark.parametrize(("trigger", "doubt"), [(TAP, ASKED), (turns(ROOM), None)])
def test_so_may_they_after_another_automation(tmp_path, trigger, doubt):
    dark = f"{{{{ is_state('{LAMP}', 'off') }}}}"
    rules = rule(turns(DOOR), [LEAVE], [dark]), rule(trigger, [LIGHT])

    assert doubts(tmp_path, "joint_violation", *rules) == [doubt]


def test_a_critical_policy_holds_against_a_request(tmp_path):
    policy = {**DARK_WHEN_AWAY, "severity": "critical"}

    assert doubts(tmp_path, "unguarded", rule(TAP, [LIGHT]), policy=policy) == [None]


@pytest.mark.parametrize(("checks", "doubted"), [("abc", False), ("abcd", True)])
def test_many_checks_may_imply_the_one_that_is_missing(tmp_path, checks, doubted):
    (doubt,) = doubts(tmp_path, "unguarded", rule(turns(DOOR), [LIGHT], flags(*checks)))

    assert bool(doubt) == doubted


@pytest.mark.parametrize("kind", ["unguarded", "joint_violation"])
@pytest.mark.parametrize(("state", "doubted"), [("off", True), ("on", False)])
def test_a_light_that_follows_its_room_is_off_before_a_mode_begins(
    tmp_path, kind, state, doubted
):
    at_home = f"{{{{ is_state('{AWAY}', 'off') }}}}"
    rules = [
        rule(turns(DOOR), [LEAVE]),
        rule(turns(ROOM, state, **{"for": "00:05:00"}), [do("turn_off", LAMP)]),
    ]
    if kind == "joint_violation":
        rules.append(rule(turns("binary_sensor.motion"), [LIGHT], [at_home]))

    (doubt,) = doubts(tmp_path, kind, *rules)

    assert bool(doubt) == doubted


@pytest.mark.parametrize(
    ("sensor", "doubted"),
    [("sensor.porch_illuminance", True), ("sensor.porch_humidity", False)],
)
def test_a_light_sensor_stands_in_for_the_sun(tmp_path, sensor, doubted):
    policy = {
        "id": "day",
        "never": f"is_state('sun.sun', 'above_horizon') and is_state('{LAMP}', 'on')",
    }
    low = {"condition": "numeric_state", "entity_id": sensor, "below": 10}
    lighting = rule(turns(DOOR), [LIGHT], [low])

    (doubt,) = doubts(tmp_path, "unguarded", lighting, policy=policy)

    assert bool(doubt) == doubted


@pytest.mark.parametrize(("mended", "doubted"), [(LAMP, True), ("light.other", False)])
def test_a_mode_may_be_followed_up_under_conditions(tmp_path, mended, doubted):
    at_home = f"{{{{ is_state('{AWAY}', 'off') }}}}"

    (doubt,) = doubts(
        tmp_path,
        "joint_violation",
        rule(turns("binary_sensor.motion"), [LIGHT], [at_home]),
        rule(turns(DOOR), [LEAVE]),
        rule(turns(AWAY), [do("turn_off", mended)], flags("empty")),
    )

    assert bool(doubt) == doubted


def test_so_is_one_that_is_switched_off_in_a_branch(tmp_path):
    follow = {
        "if": [{"condition": "state", "entity_id": ROOM, "state": "off"}],
        "then": [{"delay": 120}, do("turn_off", LAMP)],
    }
    rules = rule(turns(DOOR), [LEAVE]), rule(turns(ROOM, None), [follow])

    assert doubts(tmp_path, "unguarded", *rules) == [
        "“rule1” may well have seen to that by then"
    ]
