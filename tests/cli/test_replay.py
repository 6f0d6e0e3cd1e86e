"""`house-rules replay`, as a user runs it."""

import csv
import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from custom_components.house_rules.cli import main
from tests.folders import write_folder

FRESH_AIR = """
house_rules:
  policies:
    - id: fresh_air
      name: CO2 stays under 1000 while occupied
      when: is_state('binary_sensor.office_occupied', 'on')
      always: states('sensor.office_co2') < 1000
"""
HISTORY = """\
entity_id,state,last_changed
sensor.office_co2,900.5,2026-01-05T09:00:00.000Z
sensor.office_co2,1000.5,2026-01-05T10:00:00.000Z
sensor.office_co2,700,2026-01-05T11:30:00.000Z
sensor.office_co2,1200,2026-01-05T12:00:00.000Z
binary_sensor.office_occupied,on,2026-01-05T09:00:00.000Z
binary_sensor.office_occupied,off,2026-01-05T12:00:00.000Z
binary_sensor.office_occupied,on,2026-01-05T13:00:00.000Z
"""
EXPECTED = [
    ("2026-01-05T10:00:00+00:00", "2026-01-05T11:30:00+00:00"),
    ("2026-01-05T13:00:00+00:00", None),
]


@pytest.fixture
def replay(tmp_path, capsys):
    def run(history, *options, configuration=FRESH_AIR):
        folder = write_folder(tmp_path / "config", configuration)
        path = tmp_path / "history.csv"
        path.write_bytes(history if isinstance(history, bytes) else history.encode())
        status = main(["replay", str(folder), str(path), *options])
        return status, *capsys.readouterr()

    return run


def spans(output):
    return [(e["start"], e["end"]) for e in json.loads(output)["episodes"]]


@pytest.mark.parametrize("backend", ["auto", "python", "reference"])
def test_rows_of_one_instant_are_one_change(replay, backend):
    status, output, _ = replay(HISTORY, "--format", "json", "--backend", backend)
    assert (status, spans(output)) == (1, EXPECTED)
    assert json.loads(output)["version"] == 1


def test_text_for_people(replay):
    _, output, _ = replay(HISTORY)
    assert "CO2 stays under 1000 while occupied: 2 episodes" in output
    assert "2026-01-05 10:00:00  for 1 h 30 min" in output


def test_never_broken(replay):
    status, output, _ = replay(HISTORY.replace(",on,", ",off,"))
    assert status == 0
    assert "never broken" in output


HEADER, *ROWS = HISTORY.splitlines()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + HISTORY.replace("\n", "\r\n"),
        HISTORY.replace("\n", "\r"),
        HISTORY.encode("utf-16"),
        HISTORY.replace(",", ";").replace(".5", ",5"),
        HISTORY.replace(",", "\t"),
        HISTORY.replace(",", ", "),
        "History of the office\n\n" + HISTORY + "\n,,\n",
        HISTORY.replace("T", " ").replace(".000Z", "").replace("-", "/"),
        HISTORY.replace("last_changed", "Last changed"),
        "\n".join([HEADER, *reversed(ROWS)]),
        "\n".join(",".join(reversed(line.split(","))) for line in (HEADER, *ROWS)),
    ],
    ids=range(11),
)
def test_histories_as_people_save_them(replay, saved):
    assert spans(replay(saved, "--format", "json")[1]) == EXPECTED


@pytest.mark.parametrize(
    ("history", "message"),
    [
        ("a,b,c\n1,2,3", "line 1: There is no header"),
        (HISTORY + "sensor.x,1,01/02/2026", "line 9: '01/02/2026' is not a time"),
        (HISTORY + "sensor.x,1", "line 9: This row has 2 cells"),
        (HISTORY + "Office,1,2026-01-05", "line 9: 'Office' is not an entity id"),
    ],
)
def test_bad_input_names_the_file_line_and_cause(replay, history, message):
    status, output, errors = replay(history, "--format", "json")
    assert (status, output) == (2, "")
    assert f"history.csv, {message}" in errors


def test_attribute_columns(replay):
    history = (
        "entity_id,state,last_changed,temperature\n"
        "climate.den,heat,2026-01-05T09:00:00Z,21\n"
        "climate.den,heat,2026-01-05T10:00:00Z,25\n"
    )
    configuration = """
        house_rules:
          policies:
            - id: thrift
              forall: {unit: {domain: climate}}
              never: unit.attributes.temperature > 22
    """
    _, output, _ = replay(history, "--format", "json", configuration=configuration)
    (episode,) = json.loads(output)["episodes"]
    assert episode["binding"] == {"unit": "climate.den"}


def test_what_the_history_cannot_tell_is_reported(replay):
    configuration = """
        house_rules:
          policies:
            - id: odd
              never:
                - state_attr('light.den', 'brightness') > 5
                - states('sensor.office_co2') | regex_search('^1')
    """
    status, output, _ = replay(HISTORY, "--format", "json", configuration=configuration)
    causes = " ".join(gap["cause"] for gap in json.loads(output)["gaps"])
    assert status == 0
    for named in ("light.den", "brightness", "regex_search"):
        assert named in causes


def test_a_real_week_matches_a_direct_scan_of_its_readings(replay):
    data = Path(os.environ.get("HOUSE_RULES_DATA", "../shared"), "office")
    if not data.is_dir():
        pytest.skip("HOUSE_RULES_DATA has no office readings")
    expected, start = [], None
    for row in list(csv.reader((data / "readings.csv").read_text().splitlines()))[1:]:
        time = datetime.fromisoformat(row[1]).replace(tzinfo=UTC).isoformat()
        broken = row[7] == "1" and float(row[5]) >= 1000
        if broken and not start:
            start = time
        elif start and not broken:
            expected.append((start, time))
            start = None
    expected += [(start, None)] if start else []
    history = subprocess.check_output([sys.executable, data / "history"])
    assert len(expected) == 10
    assert spans(replay(history, "--format", "json")[1]) == expected
