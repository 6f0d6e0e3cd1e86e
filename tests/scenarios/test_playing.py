"""Steps, expectations, policies, models and settling."""

import math

import pytest

from .homes import HALL, MOTION, home, rule, turn, when

VISIT = """
name: Visit
steps:
  - set: {binary_sensor.motion: on}
  - expect: {light.hall: on}
  - delay: 1 minute
    set: {binary_sensor.motion: off}
"""
POLICY = """
house_rules:
  policies:
    - {id: dark, name: Dark, never: "is_state('light.hall', 'on')", for: %s}
"""


@pytest.mark.parametrize(
    ("more", "failure"),
    [
        ("expect: {light.hall: off}", None),
        ("  - {delay: '00:05:00', expect: {light.hall: off}}", None),
        ("  - {delay: 298, expect: {light.hall: off}}", "to be off, but it is on."),
        ("settle: false\nexpect: {light.hall: {state: on, brightness: 255}}", None),
        ("settle: false\nexpect: {light.hall: {brightness: 9}}", "is brightness 255."),
        ("expect: is_state('light.hall', 'on')", "`, but light.hall is off."),
        ("expect: states('light.hall') | float > 1", "but that fails"),
        (
            "expect: {condition: state, entity_id: light.hall, state: 'off', for: 30}",
            None,
        ),
        ("expect: {not: [{condition: time, before: '13:00'}]}", "Expected `{"),
        ("always: {light.hall: off}", "Expected always light.hall to be off"),
        ("always: now().minute < 3", "Expected always `now().minute < 3`."),
        ("never: {light.hall: on}", "Expected never light.hall to be on"),
        ("never: {light.hall: unavailable}", None),
        ("expect: {called: light.turn_off, entity_id: light.hall}", None),
        (
            "expect: {called: light.turn_off, entity_id: light.a}",
            "called with entity_id",
        ),
        ("expect: {called: notify.phone}", "notify.phone, but there was none."),
        ("never: {called: light.turn_off}", "Expected never a call of light.turn_off"),
    ],
)
def test_expectations(failures, more, failure):
    found = failures(HALL, VISIT + more)
    assert [failure in message for message in found] == ([True] if failure else [])


def test_at_is_the_homes_clock_through_midnight_and_a_change_of_time(failures):
    night = home(
        rule("wake", "trigger: time, at: '06:30'", turn("light.bed", "on")),
        more="homeassistant: {time_zone: Europe/Amsterdam}",
    )
    scenario = """
        name: Night
        time: 2026-03-28 23:00
        steps:
          - {at: "06:29:58", expect: {light.bed: off}}
          - {at: "06:30", expect: [{light.bed: on}, now().day == 29]}
    """
    assert failures(night, scenario) == []


@pytest.mark.parametrize(
    ("trigger", "step"),
    [
        (
            "trigger: event, event_type: e, event_data: {a: 1}",
            "event: e, event_data: {a: 1}",
        ),
        ("trigger: webhook, webhook_id: w", "trigger: webhook, webhook_id: w"),
        ("trigger: mqtt, topic: a/+", "trigger: mqtt, topic: a/b, payload: x"),
        ("trigger: mqtt, topic: a/+", "action: mqtt.publish, data: {topic: a/b}"),
        ("trigger: homeassistant, event: start", "event: homeassistant_started"),
        (
            "trigger: device, domain: zha, device_id: d, type: press",
            "trigger: device, device_id: d, type: press",
        ),
        (
            when("switch.a", "on"),
            "action: switch.toggle, target: {entity_id: switch.a}",
        ),
        (
            "trigger: webhook, webhook_id: w",
            "action: automation.trigger, entity_id: all",
        ),
        (
            "trigger: switch.turned_on, target: {entity_id: switch.a}",
            "set: {switch.a: on}",
        ),
    ],
)
def test_every_kind_of_step(failures, trigger, step):
    scenario = f"{{name: a, steps: [{{{step}}}], expect: {{light.a: on}}}}"
    assert failures(home(rule("it", trigger, turn("light.a", "on"))), scenario) == []


def test_slow_devices_are_seen_late(failures):
    check = "condition: state, entity_id: light.hall, state: 'on'"
    copy = home(
        rule(
            "it",
            when(MOTION, "on"),
            turn("light.hall", "on"),
            check,
            turn("fan.a", "on"),
        )
    )
    assert failures(copy, VISIT + "expect: {fan.a: on}") == []
    assert failures(copy, VISIT + "expect: {fan.a: off}\ndevices: late") == []


@pytest.mark.parametrize(
    ("delay", "more", "expected"),
    [
        (0, "", ["The policy “Dark” is broken."]),
        (120, "", ["The policy “Dark” is broken."]),
        (600, "", []),
        (0, "violations: dark", []),
        (0, "ignore: dark", []),
        (
            600,
            "violations: dark",
            ["Expected the policy 'dark' to be broken, but it held."],
        ),
    ],
)
def test_a_violation_fails_unless_it_is_expected(failures, delay, more, expected):
    assert failures(HALL + POLICY % delay, VISIT + more) == expected


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("steps: [{set: {light.hall: on}}]", ["The policy “Dark” is broken."]),
        ("start: {light.hall: on}", ["The policy “Dark” is broken."]),
        ("steps: [{set: {fan.a: on}}]\nexpect: now().minute < 2", []),
    ],
)
def test_settling_waits_for_a_policy_that_is_concerned(failures, scenario, expected):
    assert failures(HALL + POLICY % 900, f"name: a\n{scenario}") == expected


def test_a_policy_that_only_resting_states_break_is_a_note(write, report, failures):
    fridge = (
        HALL
        + "house_rules: {policies: {id: a, always: \"is_state('switch.a', 'on')\"}}"
    )
    (result,) = report(*write(fridge, VISIT))
    assert (result["status"], len(result["notes"])) == ("passed", 1)
    assert failures(fridge, VISIT + "start: {switch.a: off}")


@pytest.mark.parametrize("pause", [[], ["delay: 2"], ["delay: 300"]])
def test_a_home_that_never_settles_is_reported_with_its_cycle(write, report, pause):
    restart = "mode: restart"
    loop = home(
        rule(
            "ping", when("light.a", "on"), *pause, turn("light.a", "off"), more=restart
        ),
        rule(
            "pong", when("light.a", "off"), *pause, turn("light.a", "on"), more=restart
        ),
        rule("idle", when("light.b", "on"), turn("light.c", "on")),
    )
    scenario = "{name: a, steps: [{set: {light.b: on, light.a: on}}], settle: 1 hour}"
    ((failure,),) = (each["failures"] for each in report(*write(loop, scenario)))
    assert (failure["kind"], sorted(failure["cycle"])) == (
        "unsettled",
        ["ping", "pong"],
    )


def test_a_cycle_through_a_model_is_reported(failures):
    lux = "trigger: numeric_state, entity_id: sensor.lux"
    flicker = home(
        rule("dark", f"{lux}, below: 20", turn("light.a", "on")),
        rule("bright", f"{lux}, above: 50", turn("light.a", "off")),
    )
    scenario = """
        name: Dusk
        settle: 2 minutes
        models:
          model: illuminance
          entity_id: sensor.lux
          lamps: {entity_id: light.a, intensity: 400, distance: 2}
    """
    (message,) = failures(flicker, scenario)
    assert all(word in message for word in ("never settles", "“dark”", "“bright”"))


def test_neither_an_open_wait_nor_a_schedule_elsewhere_is_unrest(failures):
    busy = home(
        rule(
            "wait",
            when(MOTION, "on"),
            turn("light.hall", "on"),
            "wait_template: '{{ 0 }}'",
        ),
        rule(
            "tick",
            "trigger: time_pattern, minutes: /1",
            "action: fan.toggle, entity_id: fan.a",
        ),
    )
    assert failures(busy, VISIT) == []


def test_settling_waits_for_its_own_scripts_and_timers_only(failures):
    later = "script: {later: {sequence: [{delay: 200}, {action: timer.start, %s}]}}"
    timer = "entity_id: timer.a, data: {duration: 200}"
    busy = home(
        rule(
            "it", when(MOTION, "on"), "action: script.turn_on, entity_id: script.later"
        ),
        rule("end", "trigger: event, event_type: timer.finished", turn("fan.a", "on")),
        rule("other", "trigger: time, at: '12:00:10'", "delay: 3000"),
        more=later % timer,
    )
    scenario = """
        name: a
        steps: [{set: {binary_sensor.motion: on}}]
        expect: [{fan.a: on}, now().hour == 12 and now().minute < 10]
    """
    assert failures(busy, scenario) == []


def test_settling_waits_for_a_schedule_that_reads_what_the_scenario_sets(failures):
    is_on = "condition: state, entity_id: switch.a, state: 'on'"
    slow = home(
        rule("it", "trigger: time_pattern, minutes: /10", is_on, turn("fan.a", "on"))
    )
    scenario = "{name: a, time: '08:01', start: {switch.a: on}, expect: {fan.a: on}}"
    assert failures(slow, scenario) == []


def test_temperature_follows_newtons_law(failures):
    expected = round(30 - 20 * math.exp(-1), 2)
    scenario = f"""
        name: Heating
        start: {{sensor.room: 10, sensor.garden: 0, switch.heater: on}}
        models:
          - model: temperature
            entity_id: sensor.room
            outside: sensor.garden
            time_constant: 1 hour
            precision: 2
            heaters: {{entity_id: switch.heater, rate: 30}}
        steps: [{{delay: "01:00:05"}}]
        settle: false
        expect: {{sensor.room: {expected}}}
    """
    assert failures("", scenario) == []


def test_a_template_model_feeds_back_and_goes_on_from_a_step(failures):
    full = "trigger: numeric_state, entity_id: sensor.level, above: 79"
    scenario = """
        name: Tank
        variables: {flow: 0.5}
        start: {sensor.level: 0, switch.pump: on}
        models:
          - model: template
            entity_id: sensor.level
            every: 10
            state: "{{ previous + flow * elapsed * is_state('switch.pump', 'on') }}"
        steps:
          - {delay: 25, expect: {sensor.level: 10}}
          - set: {sensor.level: 61}
        expect: {sensor.level: 81, switch.pump: off}
    """
    assert (
        failures(home(rule("stop", full, turn("switch.pump", "off"))), scenario) == []
    )


def test_an_automation_that_fails_or_is_invalid_is_noted(write, report):
    broken = home(
        rule("crash", when(MOTION, "on"), "delay: '{{ 1 / 0 }}'"),
        rule("invalid", when(MOTION, "on"), "nonsense: 1"),
    )
    scenario = "{name: a, steps: [{set: {binary_sensor.motion: on}}]}"
    (result,) = report(*write(broken, scenario))
    assert [note.split()[0] for note in result["notes"]] == ["“invalid”:", "“crash”"]


def test_helpers_start_as_their_initial_says(failures):
    helpers = """
        counter: {c: {initial: 3}}
        input_boolean: {b: {initial: true}}
        input_datetime: {d: {has_time: true, initial: "07:30:00"}}
        input_number: {n: {min: 0, max: 9, initial: 5}}
        input_select: {s: {options: [x, y], initial: y}}
        input_text: {t: {initial: hello}, u: {initial: !secret absent}}
    """
    scenario = """
        name: Start
        steps:
          - {action: counter.increment, entity_id: counter.c}
          - {action: counter.reset, entity_id: counter.c}
        expect:
          counter.c: 3
          input_boolean.b: on
          input_datetime.d: "07:30:00"
          input_number.n: 5
          input_select.s: y
          input_text.t: hello
          input_text.u: unknown
    """
    assert failures(helpers, scenario) == []


@pytest.mark.parametrize(
    "helper",
    [
        "input_number: {a: {min: 9, max: 1}}",
        "input_number: {a: {min: 0, max: 1, initial: 5}}",
        "input_select: {a: {options: [x], initial: z}}",
        "input_datetime: {a: {has_time: true, initial: 7:30:00}}",
        "timer: {a: {duration: long}}",
        "counter: {a: {step: [1]}}",
    ],
)
def test_an_invalid_helper_is_a_note(write, report, helper):
    scenario = f"{{name: Start, never: {{{helper.split(':')[0]}.a: unavailable}}}}"
    (result,) = report(*write(helper, scenario))
    assert result["status"] == "passed"
    assert result["notes"] == ["“a”: Its settings are invalid, so it has none here."]


@pytest.mark.parametrize(
    "oddity", ["group: {g: {entities: [lamp, light.a]}}", "person: [{name: ''}]"]
)
def test_what_gives_no_entity_id_does_not_stop_the_simulation(failures, oddity):
    scenario = "{name: Start, start: {light.a: on}, expect: {light.a: on}}"
    assert failures(oddity, scenario) == []


def test_a_home_may_name_an_id_that_no_entity_can_have(failures):
    reads = "delay: \"{{ states('sensor.date__time') | int(1) }}\""
    configuration = home(rule("a", when(MOTION, "on"), reads, turn("light.hall", "on")))
    scenario = (
        f"{{name: a, steps: [set: {{{MOTION}: on}}], expect: {{light.hall: on}}}}"
    )
    assert not failures(configuration, scenario)
