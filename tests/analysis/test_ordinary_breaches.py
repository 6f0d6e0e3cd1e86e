"""Breaches that an owner would not call faults, each next to its twin that is one."""

import pytest
import yaml

from .homes import analyse_text
from .test_doubts import AWAY, DARK_WHEN_AWAY, DOOR, LAMP, at, do, home, rule, turns

ROOM = "binary_sensor.room"
SWITCH = "input_boolean.switch"
ROBOT = "vacuum.robot"
TAP = {"trigger": "event", "event_type": "remote", "event_data": {"button": 1}}
GOES_OUT = turns("person.ann", "not_home")
WARM = {"trigger": "numeric_state", "entity_id": "sensor.porch", "above": 25}
LIGHT, DARKEN, LEAVE = do("turn_on", LAMP), do("turn_off", LAMP), do("turn_on", AWAY)
LIT = f"is_state('{LAMP}', 'on')"
NIGHT = {"condition": "time", "after": "23:00:00", "before": "05:00:00"}
DARK_AT_NIGHT = {"id": "night", "when": NIGHT, "never": LIT}
DARK_BY_DAY = {
    "id": "day",
    "when": "is_state('sun.sun', 'above_horizon')",
    "never": LIT,
}
BRIEFLY = {"id": "briefly", "never": {"held": LIT, "for": 600}}


def having(*rules, policy=DARK_WHEN_AWAY, **more):
    return home(*rules, policies=[policy]) + (yaml.safe_dump(more) if more else "")


def button(meant):
    return having(rule(TAP if meant else turns(DOOR), [LIGHT]))


def answer(meant):
    ask = {"wait_for_trigger": TAP}
    return having(rule(turns(DOOR), [ask, LIGHT] if meant else [LIGHT, ask]))


def push_button(meant):
    steps = [LIGHT, *[do("turn_off", SWITCH)] * meant]
    policy = {"id": "shut", "never": [LIT, f"is_state('{DOOR}', 'on')"]}
    return having(rule(turns(SWITCH), steps), policy=policy)


def mode_on_request(meant):
    return having(rule(TAP, [LIGHT if meant else LEAVE]))


def button_after_a_mode(meant):
    leave = rule(turns(DOOR), [LEAVE], [f"{{{{ not {LIT} }}}}"])
    return having(leave, rule(TAP if meant else turns(ROOM), [LIGHT]))


def only_adjusts(meant):
    leave = rule(turns(ROOM), [LEAVE])
    return having(leave, rule(WARM, [LIGHT], [f"{{{{ {LIT} }}}}"] * meant))


def room_empties(meant):
    empty = turns(ROOM, "off", **{"for": 300 if meant else 7200})
    return having(rule(GOES_OUT, [LEAVE]), rule(empty, [DARKEN]))


def mode_follows_a_sensor(meant):
    return having(rule(turns(ROOM, "off") if meant else GOES_OUT, [LEAVE]))


def mode_says_nobody_is_in(meant):
    leave = rule(GOES_OUT if meant else at("22:00:00"), [DARKEN, LEAVE])
    return having(leave, rule(turns(ROOM), [LIGHT]))


def vacuum_finishes(meant):
    busy = f"is_state('{ROBOT}', 'cleaning')" if meant else LIT
    policy = {"id": "quiet", "never": [busy, f"is_state('{AWAY}', 'on')"]}
    return having(rule(GOES_OUT, [LEAVE]), policy=policy)


def motion_clears(meant):
    clear = turns(ROOM, "off", **{"for": 60 if meant else 900})
    return having(rule(turns(ROOM), [LIGHT]), rule(clear, [DARKEN]), policy=BRIEFLY)


def waits_for_motion_to_clear(meant):
    wait = {"wait_for_trigger": turns(ROOM, "off")} if meant else {"delay": 900}
    return having(rule(turns(ROOM), [LIGHT, wait, DARKEN]), policy=BRIEFLY)


def measurement_takes_its_time(meant):
    policy = {"id": "limit", "never": LIT, "for": 7200 if meant else 600}
    return having(rule(at("06:00:00"), [LIGHT]), rule(WARM, [DARKEN]), policy=policy)


def bedtime_routine(meant):
    others = [rule(turns(SWITCH), [DARKEN])] * meant
    return having(rule(at("20:00:00"), [LIGHT]), *others, policy=DARK_AT_NIGHT)


def empty_house(meant):
    policy = {"id": "out", "never": [LIT, "is_state('person.ann', 'not_home')"]}
    return having(rule(turns(ROOM) if meant else WARM, [LIGHT]), policy=policy)


def chosen_hour(meant):
    return having(rule(turns(SWITCH if meant else ROOM), [LIGHT]), policy=DARK_AT_NIGHT)


def template_may_know(meant):
    sensor = {"binary_sensor": [{"name": "Room", "state": "{{ now().hour == 9 }}"}]}
    lighting = rule(turns(ROOM), [LIGHT])
    return having(lighting, policy=DARK_AT_NIGHT, template=[sensor] * meant)


def light_sensor(meant):
    kind = {"sensor.porch": {"device_class": "illuminance" if meant else "humidity"}}
    return having(
        rule(WARM, [LIGHT]), policy=DARK_BY_DAY, homeassistant={"customize": kind}
    )


def early_sunrise(meant):
    dawn = {"trigger": "sun", "event": "sunrise", "offset": 3600 if meant else -3600}
    return having(rule(dawn, [LIGHT]), policy=DARK_AT_NIGHT)


def timeout(meant):
    wait = {"wait_for_trigger": turns(ROOM), "timeout": 3600 if meant else 10800}
    policy = {**DARK_AT_NIGHT, "when": {**NIGHT, "after": "22:00:00"}}
    return having(rule(at("20:00:00"), [wait, LIGHT]), policy=policy)


def copied_setting(meant):
    level = "{{ states('input_number.level') | float }}" if meant else 30
    heat = do("set_temperature", "climate.hall", temperature=level)
    policy = {"id": "mild", "never": "state_attr('climate.hall', 'temperature') > 25"}
    return having(rule(at("06:00:00"), [heat]), policy=policy)


TWINS = [
    (button, "unguarded", "a person asks"),
    (answer, "unguarded", "a person asks"),
    (push_button, "unguarded", "a person asks"),
    (mode_on_request, "unguarded", "a person asks"),
    (button_after_a_mode, "joint_violation", "a person asks"),
    (room_empties, "unguarded", "ordinarily puts it right"),
    (mode_follows_a_sensor, "unguarded", "has ordinarily switched it off"),
    (mode_says_nobody_is_in, "joint_violation", "someone to be about"),
    (only_adjusts, "joint_violation", "what is already so"),
    (vacuum_finishes, "unguarded", "has ordinarily finished"),
    (motion_clears, "violation", "ordinarily puts it right"),
    (waits_for_motion_to_clear, "violation", "puts it right"),
    (measurement_takes_its_time, "violation", "ordinarily puts it right"),
    (bedtime_routine, "violation", "ordinarily puts it right"),
    (empty_house, "unguarded", "someone to be about"),
    (chosen_hour, "unguarded", "may never let it run"),
    (template_may_know, "unguarded", "may never let it run"),
    (light_sensor, "unguarded", "may never let it run"),
    (early_sunrise, "unguarded", "a very early or late sunrise"),
    (timeout, "unguarded", "to wait for hours"),
    (copied_setting, "violation", "a particular setting"),
]


@pytest.mark.parametrize(("write", "kind", "doubt"), TWINS)
def test_only_the_twin_that_is_a_fault_is_shown(tmp_path, write, kind, doubt):
    meant, fault = (analyse_text(tmp_path / str(m), write(m)) for m in (True, False))

    assert not meant.shown()
    assert any(f.kind == kind and doubt in f.doubt for f in meant.findings)
    (finding,) = fault.shown()
    assert finding.policies
    assert finding.situation


@pytest.mark.parametrize("meant", [True, False])
@pytest.mark.parametrize("write", [light_sensor, empty_house, room_empties, button])
def test_what_an_entity_is_called_makes_no_difference(tmp_path, write, meant):
    def verdicts(name, text):
        findings = analyse_text(tmp_path / name, text).findings
        return [
            (f.id, f.certainty, f.situation.is_harmless) for f in findings if f.policies
        ]

    renamed = text = write(meant)
    for old, new in {
        "sensor.porch": "sensor.sun_elevation_illuminance_lux",
        ROOM: "binary_sensor.away_button",
        DOOR: "binary_sensor.motion_occupancy",
        AWAY: "input_boolean.x",
        LAMP: "light.vacuum",
    }.items():
        renamed = renamed.replace(old, new)

    assert renamed != text
    assert verdicts("renamed", renamed) == verdicts("plain", text) != []


@pytest.mark.parametrize("steps", [[LIGHT], [LIGHT, do("turn_off", SWITCH)]])
def test_a_button_is_no_excuse_under_a_critical_policy(tmp_path, steps):
    policy = {**DARK_WHEN_AWAY, "severity": "critical"}
    pressed = rule(turns(SWITCH) if steps[1:] else TAP, steps)

    (finding,) = analyse_text(tmp_path, having(pressed, policy=policy)).shown()

    assert finding.kind == "unguarded"
