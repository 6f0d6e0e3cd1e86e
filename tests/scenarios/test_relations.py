"""Each relation holds for a sound home, and finds a small pair for a faulty one."""

import shutil
from pathlib import Path

import pytest

from .homes import HALL, MOTION, home, rule, turn, when

STREETLIGHT = Path(__file__).parents[2] / "examples" / "streetlight"


def lights(scenario):
    (failure,) = scenario["failures"]
    return [case["values"]["sensor.illuminance"] for case in failure["pair"]]


def test_the_papers_two_visitors_settle_at_10_and_0_4375(report):
    (paper,) = report(STREETLIGHT, STREETLIGHT / "scenarios.yaml", "--only", "paper")
    assert lights(paper) == [10, 0.4375]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_generator_finds_the_streetlights_fault_by_itself(report, seed):
    arguments = STREETLIGHT, STREETLIGHT / "scenarios.yaml", "--only", "any visitor"
    (found,) = report(*arguments, "--seed", seed)
    near, far = lights(found)
    # The lamp stays at 7, so this is d. Shrinking ends next to the faulty bound.
    assert (near, found["failures"][0]["seed"]) == (10, seed)
    assert 5 < 7 / far < 10.1


def test_the_relations_hold_once_the_streetlight_is_mended(report, tmp_path):
    folder = shutil.copytree(STREETLIGHT, tmp_path / "mended")
    file = folder / "automations.yaml"
    file.write_text(file.read_text().replace("d <= 5 ", "d <= 25 "))
    results = report(folder, folder / "scenarios.yaml")
    assert [(r["status"], r["cases"]) for r in results] == [
        ("passed", 2),
        ("passed", 11),
    ]


def test_a_range_is_shrunk_to_the_threshold_and_to_the_steps_it_takes(failures):
    is_dark = "condition: numeric_state, entity_id: sensor.lux, below: 37"
    dim = home(rule("it", when(MOTION, "on"), is_dark, turn("light.hall", "on")))
    scenario = """
        name: a
        start: {sensor.lux: 5}
        steps:
          - set: {light.hall: off}
          - set: {binary_sensor.motion: on}
          - set: {binary_sensor.motion: off}
        relations:
          - {vary: {sensor.lux: {min: 0, max: %d}}, same: light.hall, cases: 4}
    """
    assert failures(dim, scenario % 36) == []
    assert failures(dim, scenario % 100) == [
        (
            "light.hall ends at on with sensor.lux = 5, but at off with "
            "sensor.lux = 37. That takes only the steps on line 5."
        )
    ]


def test_another_time_of_day(failures):
    after_sunset = "condition: time, after: '21:00'"
    evening = home(
        rule("it", when(MOTION, "on"), after_sunset, turn("light.hall", "on"))
    )
    scenario = """
        name: a
        time: "23:00"
        steps: [{set: {binary_sensor.motion: on}}]
        relations: {time: {after: "21:00", before: "%s"}, same: light.hall, cases: 3}
    """
    assert failures(evening, scenario % "00:00") == []
    assert failures(evening, scenario % "06:00") == [
        "light.hall ends at on starting at 23:00, but at off starting at 00:00."
    ]


def rooms(second_light):
    return home(
        rule("one", when("binary_sensor.bed_motion", "on"), turn("light.bed", "on")),
        rule("two", when("binary_sensor.den_motion", "on"), turn(second_light, "on")),
        rule("off", when("switch.night", "on"), turn("light.den", "off")),
    )


@pytest.mark.parametrize(
    "swap",
    [
        "[bed, den]",
        "{light.bed: light.den, binary_sensor.bed_motion: binary_sensor.den_motion}",
    ],
)
def test_rooms_swapped(failures, swap):
    scenario = f"""
        name: a
        steps: [{{set: {{binary_sensor.bed_motion: on}}}}]
        relations: {{swap: {swap}, same: [light.bed, states.light.den.state]}}
    """
    assert failures(rooms("light.den"), scenario) == []
    (message,) = failures(rooms("light.bed"), scenario)
    assert message.startswith(
        "light.bed ends at on as written, but light.den at off with"
    )
    assert "{{ states.light.bed.state }} at on" in message


def test_areas_swapped(failures):
    areas = {
        "light.a": "east",
        "switch.b": "east",
        "light.c": "west",
        "switch.d": "west",
    }
    stores = {
        "core_area_registry": {
            "areas": [{"id": a, "name": a} for a in ("east", "west")]
        },
        "core_entity_registry": {
            "entities": [
                {"entity_id": e, "id": e, "area_id": a} for e, a in areas.items()
            ]
        },
    }
    east = home(rule("one", when("switch.b", "on"), turn("light.a", "on")))
    scenario = """
        name: a
        steps: [{set: {switch.b: on}}]
        relations: {swap: [east, west], same: light.a}
    """
    assert failures(east, scenario, **stores) == [
        "light.a ends at on as written, but light.c at off with east and west swapped."
    ]


def test_independent_steps_reordered(failures):
    is_shut = "condition: state, entity_id: binary_sensor.window, state: 'off'"
    cool = rule("cool", when("switch.hot", "on"), is_shut, turn("fan.a", "on"))
    stop = rule("stop", when("binary_sensor.window", "on"), turn("fan.a", "off"))
    scenario = """
        name: a
        steps:
          - set: {light.a: on}
          - {delay: 5, set: {binary_sensor.window: on}}
          - {delay: 5, set: {light.a: off}}
          - {delay: 5, set: {switch.hot: on}}
        relations: {reorder: all, same: [fan.a, light.a], cases: 6}
    """
    assert failures(home(cool, stop), scenario) == []
    assert failures(home(cool), scenario) == [
        (
            "fan.a ends at off with binary_sensor.window on, then switch.hot on, "
            "but at on with switch.hot on, then binary_sensor.window on. "
            "That takes only the steps on lines 4, 6."
        )
    ]


def test_a_sensor_that_drops_out_and_returns(failures):
    scenario = """
        name: a
        steps:
          - set: {binary_sensor.motion: on}
          - {delay: 60, action: light.turn_off, entity_id: light.hall}
        relations: {dropout: binary_sensor.motion, same: light.hall, cases: 6}
    """
    assert failures(HALL.replace("to: 'on',", "to: 'on', from: 'off',"), scenario) == []
    (message,) = failures(HALL, scenario)
    assert "at on with binary_sensor.motion unavailable for 1 second," in message


def test_a_follow_up_that_breaks_a_policy_fails(failures):
    policy = """house_rules: {policies: {id: night, never: [
        "is_state('light.hall', 'on')", {condition: time, before: '06:00'}]}}"""
    scenario = """
        name: a
        steps: [{set: {binary_sensor.motion: on}}]
        relations: {time: ["03:00"], same: light.hall}
    """
    assert failures(HALL + policy, scenario) == [
        "Starting at 03:00: The policy “Night” is broken."
    ]
