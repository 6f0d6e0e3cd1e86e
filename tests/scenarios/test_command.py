"""What `house-rules test` prints, and what it makes of bad input."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest

from .homes import HALL, MOTION, home, rule, when

ROOT = Path(__file__).parents[2]
OFFICE = ROOT / "examples" / "office"


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def test_the_office_example_in_a_process_of_its_own(tmp_path):
    before = snapshot(OFFICE)
    result = subprocess.run(
        [
            *(sys.executable, "-m", "house_rules.cli", "test"),
            *("examples/office", "examples/office/scenarios.yaml"),
        ],
        cwd=ROOT,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (result.returncode, result.stderr) == (1, "")
    assert result.stdout.splitlines()[:3] == [
        "passed  One person comes and goes",
        "FAILED  Both desks are taken",
        "  examples/office/scenarios.yaml:34",
    ]
    assert "12:10:00  “Cooling for the door desk” sets Air conditioner" in result.stdout
    assert result.stdout.endswith("2 scenarios: 1 failed, 1 passed.\n")
    assert snapshot(OFFICE) == before


def test_json_and_junit(write, command):
    scenarios = """
        - {name: "<a> & \\x01", expect: {light.hall: on}}
        - {name: b, expect: {light.hall: off}}
    """
    paths = write(HALL, scenarios)
    status, out, _ = command(*paths, "--format", "json")
    data = json.loads(out)
    assert (status, data["version"]) == (1, 1)
    assert data["summary"] == {"passed": 1, "failed": 1, "skipped": 0}
    assert data["scenarios"][1]["location"] == {"file": str(paths[1]), "line": 2}

    _, out, _ = command(*paths, "--format", "junit", "--changed")
    (suite,) = ET.fromstring(out)  # noqa: S314
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == [
        "2",
        "1",
        "1",
    ]
    failed, skipped = suite.findall("testcase")
    assert failed.get("name") == "<a> & ?"
    assert "but it is off" in failed.find("failure").get("message")
    assert skipped.find("skipped") is not None


def test_a_folder_with_includes_and_anchors(write, command):
    files = {
        "tests/_start.yaml": "light.hall: on",
        "tests/a.yaml": "name: a\nstart: &s !include _start.yaml\nexpect: *s",
        "tests/more/b.yml": "- &b {name: b}\n- {<<: *b, name: c}",
    }
    folder, _ = write(HALL, "", files)
    expected = "passed  a\npassed  b\npassed  c\n\n3 scenarios: 3 passed.\n"
    assert command(folder, folder / "tests") == (0, expected, "")


@pytest.mark.parametrize("form", ["text", "json", "junit"])
def test_no_secret_is_printed_or_recorded(write, command, tmp_path, form):
    write_it = "action: text.set_value, entity_id: text.a, data: {value: !secret pin}"
    scenario = """
        name: a
        start: {text.a: !secret word}
        steps: [{set: {binary_sensor.motion: on}}]
        expect: {text.a: !secret word}
        relations: {vary: {binary_sensor.motion: [on]}, same: text.a}
    """
    secrets = {"secrets.yaml": "pin: '090210'\nword: hunter2"}
    paths = write(home(rule("it", when(MOTION, "on"), write_it)), scenario, secrets)
    status, out, err = command(*paths, "--format", form)
    kept = "".join(file.read_text() for file in tmp_path.glob("cache/*/*"))
    assert (status, "!secret pin" in out, "!secret word" in out) == (1, True, True)
    assert not re.search(r"90210|hunter2", out + err + kept)


STEP = "steps:\n  - "
MODEL = "models:\n  - "
RELATION = "relations:\n  - "


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("stpes: []", 2, "Did you mean 'steps'?"),
        ("expect: a\nexpect: b", 3, "'expect' is here twice"),
        ("time: 22:30", 2, "a time of day in quotes"),
        ("time: '2026-13-45 10:00'", 2, "'time' cannot be"),
        ("start:\n  light.hall: onn", 3, "Did you mean 'on'?"),
        ("start:\n  hall: on", 3, "not an entity id"),
        ("start:\n  input_number.level: 11", 3, "is at most 10"),
        ("start: {light.hall: '{{ x }}'}", 2, "'x' is undefined"),
        ("start: !include nothing.yaml", 2, "does not exist"),
        ("start: [", 3, "not valid YAML"),
        ("violations: nope", 2, "no policy with the id 'nope'"),
        ("settle: soon", 2, "not a duration"),
        ("expect:\n  - states('a') = 1", 3, "To compare, write =="),
        ("expect:\n  - conditon: state", 3, "Did you mean 'condition'?"),
        ("expect: []", 2, "cannot be empty"),
        (STEP + "{at: '10:00'}", 3, "needs a 'time'"),
        (STEP + "{delay: 400 days}", 3, "a year at most"),
        (STEP + "{set: on}", 3, "as in a scene"),
        (STEP + "{set: {light.hall: on}, event: e}", 3, "a step each"),
        (STEP + "{light.hall: on}", 3, "not a key of a step"),
        (STEP + "turn it on", 3, "must be a mapping"),
        (MODEL + "{model: lux}", 3, "not one of illuminance"),
        (MODEL + "{model: illuminance, entity_id: sensor.a}", 3, "needs 'lamps'"),
        (RELATION + "{time: any}", 3, "needs 'same'"),
        (RELATION + "{varry: a, same: a.b}", 3, "Did you mean 'vary'?"),
        (RELATION + "{vary: {x: [1]}, same: a.b}", 3, "not among the 'variables'"),
        (RELATION + "{vary: {a.b: {min: 3, max: 1}}, same: a.b}", 3, "'max' above"),
        (RELATION + "{vary: {a.b: [1]}, where: 1 > 2, same: a.b}", 3, "left to try"),
        (RELATION + "{swap: [a, b], same: a.c}", 3, "swaps nothing"),
        (RELATION + "{swap: [hall, den], same: light.hall}", 3, "no clear counterpart"),
        (RELATION + "{reorder: all, same: a.b}", 3, "no two independent steps"),
        # These show only once Home Assistant is running.
        ("expect:\n  - {condition: state}", 3, "rejects this condition"),
        ("expect:\n  - {condition: stat}", 3, "Did you mean 'state'?"),
        ("always:\n  - light.hall: '{{ x }}'", 3, "'x' is undefined"),
        (STEP + "{action: light.turn_onn}", 3, "Did you mean 'light.turn_on'?"),
        (STEP + "{action: light.turn_on, data: {brightness: a}}", 3, "rejects this"),
        (STEP + "{trigger: webhook, webhook_id: a}", 3, "Nothing waits for"),
        (
            MODEL + "{model: temperature, entity_id: a.b, outside: a.c}",
            3,
            "never gives",
        ),
    ],
)
def test_a_mistake_is_told_by_file_line_and_cause(write, command, text, line, cause):
    configuration = HALL + "input_number: {level: {min: 0, max: 10}}"
    status, out, err = command(*write(configuration, f"name: a\n{text}\n"))
    told = " ".join((out + err).split())
    assert status == 2
    assert re.search(rf"scenarios.yaml:{line}\b", told), told
    assert cause in told


def test_an_unknown_entity_is_a_warning(write, command):
    status, _, err = command(*write(HALL, "name: a\nexpect: {light.hal: off}"))
    assert status == 0
    assert ":2: warning: " in err
    assert "light.hal. Did you mean 'light.hall'?" in err


def test_nothing_to_run_is_bad_input(write, command):
    folder, empty = write(HALL, "", {"one.yaml": "name: a"})
    assert command(folder, empty)[0] == command(folder, folder / "none")[0] == 2
    assert command(folder, folder / "one.yaml", "--only", "b")[0] == 2
    assert command(folder, folder / "one.yaml", "--cache", folder / "cache")[0] == 2
