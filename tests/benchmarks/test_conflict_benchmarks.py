"""The benchmarks measure what they claim to, on small inputs of our own."""

import json
import subprocess
import sys
from pathlib import Path

from tests.analysis.campus.algorithm_1 import Conflict, joint_conflicts
from tests.analysis.campus.analyse import analyse, configuration_of
from tests.analysis.campus.generate import crowded_room, large_campus
from tests.folders import write_folder

HOME = """
automation:
  - id: evening
    triggers: {trigger: state, entity_id: binary_sensor.motion, to: "on"}
    conditions: {condition: state, entity_id: input_boolean.dark, state: "on"}
    actions: {action: light.turn_on, entity_id: light.hall}
  - id: daytime
    triggers: {trigger: state, entity_id: binary_sensor.motion, to: "on"}
    conditions: {condition: state, entity_id: input_boolean.dark, state: "off"}
    actions:
      - {action: light.turn_off, entity_id: light.hall}
      - {delay: 60}
      - {action: fan.turn_off, entity_id: fan.hall}
"""


def run(module, *arguments):
    command = [sys.executable, "-m", f"benchmarks.mutants.{module}", *arguments]
    root = Path(__file__).parents[2]
    return subprocess.check_output(command, cwd=root, text=True)


def test_mutants_are_judged_by_running_them_and_then_found(tmp_path):
    write_folder(tmp_path / "home", HOME)
    verdicts = tmp_path / "verdicts.json"
    verdicts.write_text(run("judge", tmp_path))

    # Reversing the fan comes after a delay, so it is no race.
    assert {
        fault["mutant"] for fault in json.loads(verdicts.read_text())["faulty"]
    } == {
        f"{automation}/{operator}/0"
        for automation in ("evening", "daytime")
        for operator in ("flipped_copy", "overlapping_shifts", "dropped_guard")
    }
    assert "Found 100.0%" in run("score", tmp_path, verdicts)


def test_algorithm_1_reports_only_the_smallest_subset():
    pair = frozenset({"app0_rule1", "app1_rule1"})
    assert joint_conflicts(crowded_room(4), 0) == {Conflict(pair, "room_window_ac")}


def test_the_generated_campus_has_exactly_its_planted_conflicts():
    report = analyse(configuration_of(large_campus(rooms=11)), "sat")
    assert sorted(
        sorted(f.automations) for f in report.findings if f.deserves_repair
    ) == [
        ["app0_rule1", "app0_rule3"],
        ["app10_rule1", "app10_rule3"],
    ]
