"""A CSV gives the same rows, or the same error, with PyArrow and without it."""

import sys
from datetime import UTC
from random import Random

import pytest

from custom_components.house_rules.history.sources import csv_file, csv_lines
from custom_components.house_rules.history.sources.open_file import open_history
from custom_components.house_rules.history.sources.row_maker import rows_of
from custom_components.house_rules.history.sources.rows import Wanted
from custom_components.house_rules.history.sources.time_parser import TimeParser
from custom_components.house_rules.model.errors import ConfigError

IDS = ["sensor.a", "Sensor.B ", "light.c", "lock.d"]
STATES = ["1", "2.5", "on", "TRUE", "", "NA", "null", "é", " 7"]
NUMBERS = ["", "0.1", "-4", "+3.", "1e-3", "0x1", "1e999"]
TIMES = ["2026-01-05T09:00:{:02}.5Z", "2026-01-05T10:00:{:02}+01:00"]
HEADER = "entity_id,state,last_changed,level"
HARMLESS = [
    "",
    ",,,",
    HEADER,
    'sensor.a,"two\nlines",2026-01-05T09:00:00Z,',
    "sensor.a,1,2026-01-05 09:00:03",
    "sensor.a,1,2026-01-05 09:00:03,4",
]
WRONG = ["nobody,1,2026-01-05T09:00:00Z,", "sensor.a,1,soon,", "sensor.a,1", "x" * 500]


def read(path):
    try:
        with open_history(path, TimeParser(UTC), lambda _share: None) as history:
            (run,) = history.runs
            batches = rows_of(history, run, Wanted([*history.entities], ["level"]))
            rows = [row for batch in batches for row in batch]
            return rows, history.caveats, history.latest_attributes(history.entities)
    except ConfigError as error:
        return error.location.line


@pytest.mark.parametrize("seed", range(40))
def test_both_readers_agree(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(csv_lines, "LONGEST_LINE", 400)
    monkeypatch.setattr(csv_lines, "_LOTS_AT_ONCE", 3)
    monkeypatch.setattr(csv_file, "_PIECE_ROWS", 17)
    random = Random(seed)
    pick = random.choice
    levels = ["", *(f",{cell}" for cell in pick([STATES, NUMBERS, NUMBERS[:-2]]))]
    rows = [
        f"{pick(IDS)},{pick(STATES)},{pick(TIMES).format(n % 60)}{pick(levels)}"
        for n in range(200)
    ]
    rows.insert(random.randrange(100, 200), pick(HARMLESS))
    if wrong := seed % 2 and pick(WRONG):
        rows.insert(random.randrange(200), wrong)
    lines = "\n".join([HEADER, *rows]).split("\n")
    path = tmp_path / "history.csv"
    path.write_bytes(pick(["\n", "\r\n", "\r"]).join(lines).encode())

    found = read(path)
    monkeypatch.setitem(sys.modules, "pyarrow", None)

    assert read(path) == found
    if wrong:
        assert found == lines.index(wrong) + 1
    else:
        assert len(found[0]) >= 200


@pytest.mark.parametrize("has_arrow", [True, False])
def test_of_columns_with_one_name_the_last_filled_counts(
    has_arrow, tmp_path, monkeypatch
):
    """The history panel has `temperature` for thermostats and for water heaters."""
    if not has_arrow:
        monkeypatch.setitem(sys.modules, "pyarrow", None)
    cells = ["1", "1,", ",2", "1,2", "low,2", "1,high", "low,", "low,high", ","]
    lines = (f"sensor.a,1,{TIMES[0].format(n)},{own}" for n, own in enumerate(cells))
    path = tmp_path / "history.csv"
    path.write_text("\n".join([f"{HEADER},level", *lines]))

    levels = [row.attributes.get("level") for row in read(path)[0]]

    assert levels == [1, 1, 2, 2, 2, "high", "low", "high", None]
