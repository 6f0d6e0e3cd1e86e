"""Whatever a history file holds, it is either replayed or refused with a cause."""

import sqlite3
from contextlib import closing, suppress

import pytest

from custom_components.house_rules.cli import main
from tests.folders import write_folder
from tests.fuzzing import mutate_text, seeds
from tests.recordings import Recording

POLICIES = """
house_rules:
  policies:
    - id: air
      forall: {x: {domain: sensor}}
      when: is_state('light.a', 'on')
      always: x.value < 1000 or x.attributes.level > 2
      for: 5
    - id: fresh
      forall: {x: {domain: sensor}}
      always: now() - x.last_changed < timedelta(seconds=25) and x.unit != 'W'
"""
CSV = b"""\
entity_id,state,last_changed,level,unit_of_measurement,device_class,friendly_name
sensor.a,900.5,2026-01-05T09:00:00.000Z,1,K,temperature,Air
sensor.a,1000.5,2026-01-05 10:00:00,,ppm,,
sensor.a,"700,5",31/01/2026 11:30,TRUE,,,"A, b"
light.a,on,1767603600
light.a,off,5 Jan 2026 1:00 PM
"""
TREND_LOG = b"""\
Trend report
Date,Time (UTC+1),A [ppm],light.a,A,Date,B
,,ppm,,%,,K
31/01/2026,09:00,900.5,on,1,2026-01-31,5
31/01/2026,10:00,"1000,5 ppm",,N/A
31/01/2026,11:00 AM,700,off,,2026-02-01,6
Total,,2601
"""
PIECES = [
    *(bytes([byte]) for byte in b',;"\n\r\t\0\xff/-+.09 :TZ'),
    *(b"\xff\xfe", b"nan", b"1e999", b"9" * 400, b"\xd9\xa3", b"\xc2\xb2", b"{}"),
]
VALUES = [
    *(None, 0, -1, 1.5, 2**62, 1e300, float("inf"), "", "x", "a.b", b"\xff", "[1]"),
    '{"unit_of_measurement": [1], "device_class": {}, "friendly_name": 5}',
    '{"level": {"a": [null]}, "friendly_name": ["x"], "device_class": [[]]}',
]
TABLES = ["states", "states_meta", "state_attributes", "recorder_runs", "events"]


@pytest.fixture
def replay(tmp_path, capsys):
    folder = write_folder(tmp_path / "config", POLICIES)

    def run(path):
        status = main(["replay", str(folder), str(path)])
        output, errors = capsys.readouterr()
        assert "house-rules: " in errors if status == 2 else output
        return status

    return run


@pytest.fixture
def database(tmp_path):
    recording = Recording(tmp_path / "original.db")
    for boot in (0, 100):
        recording.boot(boot, started=boot + 1)
        recording.set(boot + 2, "light.a", "on")
        for second in (10, 20, 60):
            recording.set(boot + second, "sensor.a", str(second * 55), level=1)
        recording.stop(boot + 90)
    recording.close()
    return recording.path.read_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE states SET last_changed_ts = 'x'",
        "UPDATE states SET last_updated_ts = 1e300",
        "UPDATE states SET attributes_id = 'x'",
        "UPDATE recorder_runs SET start = 5",
        "UPDATE events SET time_fired_ts = NULL",
    ],
)
def test_a_value_of_the_wrong_kind_is_damage(replay, database, tmp_path, damage):
    (path := tmp_path / "history.db").write_bytes(database)
    with closing(sqlite3.connect(path, autocommit=True)) as db:
        db.execute(damage)
    assert replay(path) == 2


@pytest.mark.parametrize("original", [CSV, TREND_LOG], ids=["history", "trend log"])
def test_mutated_csv(replay, tmp_path, original):
    statuses, path = set(), tmp_path / "history.csv"
    for random in seeds(150):
        path.write_bytes(mutate_text(random, original, PIECES))
        statuses.add(replay(path))
    assert statuses >= {1, 2}


def test_mutated_values_in_a_database(replay, database, tmp_path):
    statuses, path = set(), tmp_path / "history.db"
    for random in seeds(50):
        path.write_bytes(database)
        with closing(sqlite3.connect(path, autocommit=True)) as db:
            db.execute("PRAGMA synchronous = OFF")
            for table in random.choices(TABLES, k=2):
                found = db.execute(f"SELECT * FROM {table}")  # noqa: S608
                rows, names = found.fetchall(), [c[0] for c in found.description]
                used = [n for i, n in enumerate(names) if rows[0][i] or "_ts" in n]
                change = f"UPDATE {table} SET {random.choice(used)} = ? WHERE rowid = ?"  # noqa: S608
                with suppress(sqlite3.IntegrityError):
                    row = random.randint(1, len(rows))
                    db.execute(change, (random.choice(VALUES), row))
        statuses.add(replay(path))
    assert statuses >= {1, 2}


def test_mutated_bytes_in_a_database(replay, database, tmp_path):
    statuses, path = set(), tmp_path / "history.db"
    used = [at for at, byte in enumerate(database) if byte]
    for random in seeds(50):
        data = bytearray(database)
        for at in random.choices(used[random.choice([0, -1500]) :], k=3):
            data[at] = random.randrange(256)
        path.write_bytes(data)
        statuses.add(replay(path))
    assert statuses >= {1, 2}
