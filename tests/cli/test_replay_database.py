"""`house-rules replay` on the recorder's database."""

import json
import sqlite3
from contextlib import closing

import pytest

from custom_components.house_rules.cli import main
from custom_components.house_rules.history.sources import sqlite_file
from tests.folders import write_folder
from tests.recordings import Recording, spans

DOOR, SIREN = "binary_sensor.door", "siren.hall"
SHUT = "forall: {door: {domain: binary_sensor}}, never: \"door.state == 'on'\""
ANSWERS = f"always: \"has_value('{DOOR}')\""
SOUNDS = (
    f"when: \"is_state('{DOOR}', 'on')\", "
    "always: {exists: {s: {domain: siren}}, holds: \"s.state == 'on'\"}"
)


@pytest.fixture
def recording(tmp_path):
    (tmp_path / "data").mkdir()
    with closing(Recording(tmp_path / "data" / "what is ?this#")) as recording:
        yield recording


@pytest.fixture
def run(tmp_path, capsys, recording):
    def run(policy, *options, **stores):
        yaml = f"house_rules: {{policies: [{{id: rule, {policy}}}]}}"
        folder = write_folder(tmp_path / "config", yaml, **stores)
        recording.commit()
        status = main(["replay", str(folder), str(recording.path), *options])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def replay(run, recording):
    def replay(policy, *options, **stores):
        recording.set(10_000, "sun.sun", "above_horizon")
        _, output, errors = run(policy, "--format", "json", *options, **stores)
        assert output, errors
        return json.loads(output)

    return replay


def test_sets_names_and_units_come_from_the_recording(recording, replay):
    fridge = {"device_class": "temperature", "friendly_name": "Fridge"}
    recording.set(0, "sensor.a", "40", unit_of_measurement="°F", **fridge)
    recording.set(0, "sensor.b", "900", device_class="power")
    recording.set(10, "sensor.a", "50", unit_of_measurement="°F", **fridge)
    recording.set(40, "sensor.a", "41", unit_of_measurement="°F", **fridge)
    result = replay("forall: {t: {device_class: temperature}}, always: t.value < 8")
    assert spans(result) == [(10, 40, "restored")]
    assert result["policies"][0]["worst_offenders"][0]["names"] == ["Fridge"]


def test_attributes_and_last_changed_are_as_recorded(recording, replay):
    recording.set(0, "climate.a", "heat", changed=-50, temperature=19)
    recording.set(10, "climate.a", "heat", changed=-50, temperature=25)
    policy = (
        "forall: {c: climate.a}, never: c.attributes.temperature > 22 and "
        "now() - c.last_changed >= timedelta(seconds=100)"
    )
    assert spans(replay(policy)) == [(50, None, None)]


def test_a_sensor_that_repeats_itself_is_not_silent(recording, replay):
    recording.set(0, "sensor.a", "1", reported=5000)
    recording.set(9000, "sensor.a", "2", reported=9999)
    policy = (
        "forall: {s: sensor.a}, never: now() - s.last_reported >= timedelta(hours=1)"
    )
    assert spans(replay(policy)) == [(8600, 9000, "restored")]


def test_entities_come_and_go(recording, replay):
    recording.boot(-1, started=0)
    recording.set(0, DOOR, "on")
    recording.set(100, SIREN, "on")
    recording.set(200, SIREN, None)
    recording.set(300, SIREN, "on")
    recording.set(400, SIREN, "off")
    recording.set(500, DOOR, None)
    assert spans(replay(SHUT)) == [(0, 500, "removed")]
    assert [span[:2] for span in spans(replay(SOUNDS))] == [
        (0, 100),
        (200, 300),
        (400, 500),
    ]


def test_a_registered_entity_that_loses_its_state_ends_nothing(recording, replay):
    recording.set(0, DOOR, "on")
    recording.set(500, DOOR, None)
    registry = {"entities": [{"entity_id": DOOR, "id": "abc"}]}
    result = replay(SHUT, core_entity_registry=registry)
    assert spans(result) == [(0, None, None)]


@pytest.mark.parametrize("strictness", ["ignore", "violate"])
def test_a_state_that_was_purged_proves_nothing(recording, replay, strictness):
    recording.boot(-99_000, started=-98_000)
    recording.set(0, DOOR, "on")
    recording.set(100, SIREN, "off")
    result = replay(f"{SOUNDS}, if_unknown: {strictness}")
    assert spans(result) == [(100, None, None)]


def restart(recording, after, *, down=30, event=True):
    """Stop at 1,000 s. The door is unavailable until 20 s after the start."""
    recording.stop(1000)
    recording.set(1001, DOOR, "unavailable")
    recording.set(1001, SIREN, "off")
    back = 1000 + down
    recording.boot(back, started=back + 10 if event else None)
    recording.set(back + 9, DOOR, "unavailable")
    recording.set(back + 9, SIREN, "on")
    recording.set(back + 30, DOOR, after)


@pytest.mark.parametrize("event", [True, False])
@pytest.mark.parametrize("policy", [ANSWERS, SOUNDS, f"{SOUNDS}, if_unknown: violate"])
def test_a_restart_is_no_alarm(recording, replay, policy, event):
    recording.set(0, DOOR, "on")
    recording.set(0, SIREN, "on")
    restart(recording, "on", event=event)
    result = replay(policy)
    assert spans(result) == []
    assert len(result["outages"]) == 1


def test_a_device_that_does_not_come_back_is_one(recording, replay):
    recording.set(0, DOOR, "on")
    restart(recording, "unavailable")
    assert spans(replay(ANSWERS)) == [(1100, None, None)]


@pytest.mark.parametrize(
    ("after", "down", "expected"),
    [
        ("on", 30, [(120, None, None)]),
        ("off", 30, [(120, 1060, "restored")]),
        ("on", 5000, [(120, None, None)]),
    ],
)
def test_an_episode_outlasts_a_restart(recording, replay, after, down, expected):
    recording.set(0, DOOR, "on")
    restart(recording, after, down=down)
    assert spans(replay(f"{SHUT}, for: 120")) == expected


OPEN = f"is_state('{DOOR}', 'on')"
AGE = f"now() - states.{DOOR}.last_changed"


@pytest.mark.parametrize(
    "policy",
    [
        f'never: "{OPEN}", for: 3000',
        f'never: {{held: "{OPEN}", for: 3000}}',
        f'never: "{OPEN} and {AGE} > timedelta(seconds=3000)"',
    ],
)
@pytest.mark.parametrize("period", [(), ("--start", "2026-01-05 09:45")])
def test_the_past_outlasts_a_restart(recording, replay, policy, period):
    recording.set(0, DOOR, "on")
    restart(recording, "on", down=1020)
    assert spans(replay(policy, *period)) == [(3000, None, None)]


def test_a_restart_is_no_change(recording, replay):
    recording.set(0, DOOR, "on")
    restart(recording, "on")
    just_moved = f'never: "{AGE} < timedelta(minutes=2)"'
    assert spans(replay(just_moved)) == [(0, 120, "restored")]


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (f'never: "{OPEN}"', f"no reading from {DOOR}"),
        (f"never: \"is_state('{SIREN}', 'loud')\"", "never 'loud'"),
        (f"never: {{was: \"is_state('{SIREN}', 'on')\", within: 9 days}}", "shorter"),
    ],
)
def test_what_could_not_be_checked_is_not_never_broken(recording, run, policy, cause):
    recording.set(0, SIREN, "off")
    for second, state in [(0, "off"), (100, "unavailable"), (2000, "off")]:
        recording.set(second, DOOR, state)
    text = " ".join(run(policy)[1].split())
    assert cause in text
    assert "could not be fully checked" in text
    assert "never broken" not in text


def test_no_timer_runs_after_a_crash(recording, replay, run):
    recording.set(0, DOOR, "on")
    recording.set(100, SIREN, "off")
    recording.boot(7300, started=7300)
    recording.set(7300, DOOR, "off")
    assert spans(replay(f"{SHUT}, for: 120")) == []
    assert "Not watched for 2 h, over 1 restart" in run(SHUT)[1]


@pytest.mark.parametrize("slice_rows", [1, 2, 1000])
def test_start_and_end_cut_the_episodes(recording, replay, monkeypatch, slice_rows):
    monkeypatch.setattr(sqlite_file, "_SLICE_ROWS", slice_rows)
    for second, state in [(0, "on"), (700, "off"), (800, "on"), (3000, "off")]:
        recording.set(second, SIREN, "off")
        recording.set(second, DOOR, state)
    period = "--start", "2026-01-05 09:10", "--end", "2026-01-05T10:20+01:00"
    result = replay(f"{SHUT}, for: 120", *period)
    assert spans(result) == [(600, 700, "restored"), (920, None, None)]
    assert result["policies"][0]["seconds_in_violation"] == 380


def test_what_is_not_recorded_is_a_gap_and_no_alarm(recording, replay):
    recording.set(0, "light.a", "on")
    dim = "state_attr('light.a', 'brightness') | int(0) < 9"
    result = replay(f"never: \"{dim} or not has_value('sensor.excluded')\"")
    causes = " ".join(gap["cause"] for gap in result["gaps"])
    assert spans(result) == []
    assert "brightness" in causes
    assert "sensor.excluded" in causes


@pytest.mark.parametrize("running", [True, False])
def test_the_database_is_left_as_it_was(recording, run, running):
    def files():
        kept = recording.path.parent.iterdir()
        return {p.name: p.name.endswith("-shm") or p.read_bytes() for p in kept}

    recording.set(0, DOOR, "on")
    recording.commit()
    if not running:
        recording.close()
    before = files()
    assert len(before) == (3 if running else 1)
    assert run(SHUT)[0] == 1
    assert files() == before


def test_an_empty_database(run):
    assert run(SHUT)[:2] == (0, "The history is empty.\n")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        ("DROP TABLE recorder_runs", "not Home Assistant's recorder's"),
        ("ALTER TABLE states DROP last_reported_ts", "before Home Assistant 2024.4"),
        ("DROP TABLE states_meta", "cannot be read: no such table: states_meta"),
        (None, "is damaged"),
    ],
)
def test_a_database_that_cannot_be_used(recording, run, spoil, message):
    recording.set(0, DOOR, "on")
    recording.close()
    if spoil:
        with closing(sqlite3.connect(recording.path)) as db:
            db.execute(spoil)
    else:
        recording.path.write_bytes(recording.path.read_bytes()[:9000])
    status, output, errors = run(SHUT)
    assert (status, output) == (2, "")
    assert message in errors


def test_damage_among_the_rows(recording, run):
    for second in range(300):
        recording.set(second, DOOR, f"state {second} ".ljust(200, "."))
    recording.close()
    data = bytearray(recording.path.read_bytes())
    page = data.index(b"state 150 ") // 4096 * 4096
    data[page : page + 4096] = bytes(4096)
    recording.path.write_bytes(data)
    status, output, errors = run(SHUT)
    assert (status, output) == (2, "")
    assert "is damaged" in errors
