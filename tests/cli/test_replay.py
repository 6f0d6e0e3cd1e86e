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
from custom_components.house_rules.history.sources import (
    csv_file,
    external_sort,
    open_file,
)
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
        "sep=;\n" + HISTORY.replace(",", ";").replace("1000.5", "1.000,5"),
        HISTORY.replace("1000.5", '"1000,5"'),
        HISTORY.replace("1000.5", '"1,000.5"'),
        HISTORY.replace(",on,", ",TRUE,").replace(",off,", ",FALSE,"),
        HISTORY.replace(",on,", ",On,").replace(
            "sensor.office_co2,7", "Sensor.office_co2,7"
        ),
    ],
    ids=range(16),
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
        (
            HISTORY + 'sensor.x,"1,200",2026-01-05',
            "line 9: '1,200' can be read two ways",
        ),
        (HISTORY + "," * 200_000, "line 9: This line is longer than 131,072"),
        ("\n" + "x" * 200_000, "line 2: This line is longer than 131,072"),
        (
            'entity_id,last_changed,state\na.b,2026-01-05,"on\na.b,2026-01-06,off',
            "line 3: A quote that is not closed",
        ),
    ],
    ids=range(8),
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


@pytest.mark.parametrize(("cell", "status"), [("TRUE", 1), ("true", 1), ("FALSE", 0)])
def test_true_and_false_in_an_attribute(replay, cell, status):
    policy = "house_rules: {policies: {id: a, never: \"state_attr('a.b', 'away')\"}}"
    history = f"{HEADER},away\na.b,on,2026-01-05,{cell}"
    assert replay(history, configuration=policy)[0] == status


@pytest.mark.parametrize(
    ("old", "new", "gap"),
    [
        (",on,", ",Detected,", "not ones that binary_sensor.office_occupied can have"),
        (",700,", ",TRUE,", "in capitals for sensor.office_co2"),
    ],
)
def test_a_state_that_was_not_recorded_so_is_pointed_out(replay, old, new, gap):
    assert gap in replay(HISTORY.replace(old, new))[1]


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


@pytest.mark.parametrize(("day", "order"), [("05/01/2026", "dmy"), ("1/5/26", "mdy")])
def test_day_and_month_are_never_guessed(replay, day, order):
    history = HISTORY.replace("2026-01-05T", f"{day} ")
    assert "--dates dmy" in replay(history)[2]
    assert spans(replay(history, "--format", "json", "--dates", order)[1]) == EXPECTED
    telling = history + f"sun.sun,up,{day.replace('05', '5').replace('5', '25')}"
    assert spans(replay(telling, "--format", "json")[1]) == EXPECTED


def test_more_rows_than_are_sorted_at_once(replay, monkeypatch):
    monkeypatch.setattr(external_sort, "CHUNK_ROWS", 2)
    monkeypatch.setattr(csv_file, "_PIECE_ROWS", 1)
    assert spans(replay(HISTORY, "--format", "json")[1]) == EXPECTED


def test_a_period_begins_with_the_state_at_its_start(replay):
    period = "--start", "2026-01-05 10:30", "--end", "2026-01-05 12:30"
    _, output, _ = replay(HISTORY, "--format", "json", *period)
    assert spans(output) == [("2026-01-05T10:30:00+00:00", EXPECTED[0][1])]


@pytest.mark.parametrize(
    ("history", "options", "message"),
    [
        (HISTORY, ["--start", "2027-01-01"], "history is from 2026-01-05 09:00:00 to"),
        (HISTORY, ["--start", "2026-01-06", "--end", "2026-01-05"], "must be before"),
        (HISTORY, ["--end", "soon"], "'soon' is not a time"),
        (HISTORY + "a.b,on,9026-01-05", [], "more than 100 years"),
        (b"PK\x03\x04", [], "Save it as CSV"),
    ],
)
def test_what_cannot_be_replayed(replay, history, options, message):
    status, _, errors = replay(history, *options)
    assert status == 2
    assert message in errors


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_accents_in_a_state(replay, encoding):
    policy = "house_rules: {policies: [{id: a, never: \"is_state('a.b', 'Café')\"}]}"
    state = "Café" if encoding == "cp1252" else "Cafe\u0301"
    history = f"{HEADER}\na.b,{state},2026-01-05".encode(encoding)
    assert replay(history, configuration=policy)[0] == 1


def test_a_file_whose_encoding_changes_is_refused(replay, monkeypatch):
    monkeypatch.setattr(open_file, "_SAMPLE", 64)
    rows = "a.b,on,2026-01-05\n" * 9
    status, _, errors = replay(f"{HEADER}\n{rows}a.b,Café,2026-01-06".encode("cp1252"))
    assert status == 2
    assert "Save it as UTF-8" in " ".join(errors.split())


def test_totals_count_overlaps_once_and_rank_the_offenders(replay):
    history = f"""{HEADER}
        lock.a,unlocked,2026-01-05 09:00
        lock.a,locked,2026-01-05 10:00
        lock.b,unlocked,2026-01-05 09:30
        lock.b,locked,2026-01-05 11:00
        lock.b,unlocked,2026-01-05 12:00
        lock.b,locked,2026-01-05 13:00"""
    configuration = """
        house_rules:
          policies:
            - {id: shut, forall: {x: {domain: lock}}, always: x.state == 'locked'}
    """
    _, output, _ = replay(history, configuration=configuration)
    assert output.splitlines()[2:5] == [
        "Shut: 3 episodes, 3 h in violation (46.7% of the checked time, over 2 places)",
        "  1. lock.b: 2 h 30 min in 2 episodes",
        "  2. lock.a: 1 h in 1 episode",
    ]


def test_statistics_are_pointed_out(replay):
    means = [f"sensor.office_co2,812.3456,2026-01-04T0{h}:00:00Z" for h in range(9)]
    assert "statistics" not in replay(HISTORY)[1]
    _, output, _ = replay("\n".join([HEADER, *means, *ROWS]))
    assert "sensor.office_co2 look like hourly statistics" in output


def test_a_backend_that_cannot_run_gives_way_to_python(replay, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    _, output, errors = replay(HISTORY, "--format", "json", "--backend", "cuda")
    assert spans(output) == EXPECTED
    assert "'cuda' cannot run here" in errors


def test_only_a_terminal_sees_progress(replay, monkeypatch):
    assert replay(HISTORY)[2] == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    errors = replay(HISTORY)[2]
    assert "Reading the history" in errors
    assert "Replaying" in errors
