"""`house-rules check --history`, on CSV files and on databases with restarts."""

import json
from contextlib import closing
from datetime import UTC, datetime

import pytest

from custom_components.house_rules.cli import main
from tests.folders import write_folder
from tests.recordings import ORIGIN, Recording

HOUR, DAY = 3600, 86400
DOOR, HEAT, GUEST, AWAY = "binary_sensor.door", "sensor.heat", "switch.a", "switch.b"
OPENS = {"trigger": "state", "entity_id": DOOR, "to": "on"}


def when(entity_id):
    return {"condition": "state", "entity_id": entity_id, "state": "on"}


def switches(state, trigger=OPENS, *conditions, then=(), name=None):
    action = {"action": f"light.turn_{state}", "entity_id": "light.hall"}
    name = name or f"lights_{state}"
    return {
        "id": name,
        "alias": name,
        "triggers": trigger,
        "conditions": conditions,
        "actions": [action, *then],
    }


def heat(**limit):
    return {"trigger": "numeric_state", "entity_id": HEAT, **limit}


RACE = [switches("on"), switches("off")]
JUMP = [switches("on", heat(above=25)), switches("off", heat(above=30))]
APART = [switches("on", OPENS, when(GUEST)), switches("off", OPENS, when(AWAY))]


def openings(*seconds):
    opened = ((second, DOOR, "on") for second in seconds)
    return [(0, DOOR, "off"), *opened, *((s + 5, DOOR, "off") for s in seconds)]


def routine(days, hours=8):
    """Each day has guests, and later is spent away. The door opens during both."""
    rows = [(0, GUEST, "off"), (0, AWAY, "off")]
    starts = [
        (day * DAY + hour * HOUR, mode)
        for day in range(days)
        for hour, mode in ((1, GUEST), (12, AWAY))
    ]
    for start, mode in starts:
        rows += (start, mode, "on"), (start + hours * HOUR, mode, "off")
    return rows + openings(*(start + 60 for start, _ in starts))


@pytest.fixture
def run(tmp_path, capsys):
    def run(automations, history, *options, **config):
        config |= {"homeassistant": {"time_zone": "America/New_York"}}
        text = json.dumps({"automation": automations, **config})
        folder = write_folder(tmp_path / "config", text)
        if isinstance(history, list):
            lines = (
                f"{entity_id},{state},{datetime.fromtimestamp(ORIGIN + second, UTC)}\n"
                for second, entity_id, state in history
            )
            history = tmp_path / "history.csv"
            history.write_text("entity_id,state,last_changed\n" + "".join(lines))
        command = ["check", str(folder), "--solver", "sat", "--history", str(history)]
        return main([*command, *options]), *capsys.readouterr()

    return run


@pytest.fixture
def findings(run):
    def findings(automations, history, **config):
        _, output, errors = run(
            automations, history, "--all", "--format=json", **config
        )
        assert output, errors
        return json.loads(output)["findings"]

    return findings


@pytest.fixture
def finding(findings):
    def finding(automations, history, **config):
        (only,) = findings(automations, history, **config)
        return only

    return finding


def test_every_format_says_how_often_and_when_in_the_homes_time(run, finding):
    rows = openings(100, 200, DAY + 9 * HOUR)
    sentence = (
        "This would have happened 3 times in 2 days of history, "
        "most recently on Tuesday 2026-01-06 at 13:00."
    )
    found = finding(RACE, rows)
    assert (found["certainty"], found["seen"]) == ("confirmed", 3)
    assert (found["last_seen"], found["history"]) == (
        "2026-01-06T18:00:00+00:00",
        sentence,
    )
    assert sentence in " ".join(run(RACE, rows)[1].split())
    (result,) = json.loads(run(RACE, rows, "--format=sarif")[1])["runs"][0]["results"]
    assert sentence in result["message"]["text"]
    assert result["properties"]["seen"] == 3


def test_an_automation_counts_only_while_it_exists_and_is_on(finding):
    on, off = "automation.lights_on", "automation.lights_off"
    rows = [(0, on, "on"), (150, off, "on"), (250, on, "off"), (350, on, "on")]
    found = finding(RACE, rows + openings(100, 200, 300, 400))
    assert found["history"].startswith("This happened twice")


def test_a_run_that_is_still_waiting_drops_the_next(finding):
    automations = [switches("on", then=[{"delay": 150}]), switches("off")]
    assert finding(automations, openings(100, 200, 300, 400))["seen"] == 2


def test_a_write_in_the_same_instant_is_not_taken_for_the_state_before(finding):
    lit = {"trigger": "state", "entity_id": "light.hall", "to": "on"}
    rows = [(0, "light.hall", "off"), (100, "light.hall", "on")]
    rows += [(100, "light.hall", "off"), (150, "light.hall", "on")]
    found = finding([switches("on"), switches("off", lit)], rows + openings(100, 200))
    assert (found["kind"], found["seen"]) == ("override", 1)


def test_a_time_in_a_helper_is_followed_as_it_changes(finding):
    wake = {"trigger": "time", "at": "input_datetime.wake"}
    rows = [(0, wake["at"], "07:00:00"), (DAY + 5 * HOUR, wake["at"], "10:30:00")]
    automations = [switches("on", wake), switches("off", wake)]
    found = finding(automations, [*rows, (2 * DAY, DOOR, "off")])
    assert (found["seen"], found["last_seen"]) == (3, "2026-01-06T15:30:00+00:00")


def test_other_triggers_make_the_count_a_lower_bound(finding):
    either = OPENS | {"entity_id": [DOOR, "binary_sensor.gate"]}
    rows = [
        *openings(100),
        *((s, "binary_sensor.gate", v) for s, _, v in openings(200)),
    ]
    found = finding([switches("on", either), switches("off", either)], rows)
    assert "at least once" in found["history"]


@pytest.mark.parametrize(
    ("values", "seconds", "certainty"),
    [
        ((20, 26, 31, 20), 100, "possible"),
        ((20, 31), 100, "confirmed"),
        ((20, 31), HOUR, "possible"),  # These are hourly means.
    ],
)
def test_a_jump_has_to_be_seen(finding, values, seconds, certainty):
    found = finding(JUMP, [(n * seconds, HEAT, v) for n, v in enumerate(values)])
    assert found["certainty"] == certainty
    assert (found["doubt"] is None) == (certainty == "confirmed")


def test_what_does_not_matter_stays_possible_though_it_is_seen(finding):
    unread = json.dumps(RACE).replace("light.", "input_boolean.")
    found = finding(json.loads(unread), openings(100))
    assert (found["certainty"], found["seen"]) == ("possible", 1)


@pytest.mark.parametrize(
    ("rows", "certainty"),
    [
        (routine(8), "possible"),
        (routine(5), "certain"),
        (routine(8, hours=1), "certain"),
        ([row for row in routine(8) if row[1] != AWAY], "certain"),
        ([row for row in routine(8) if row[1] != DOOR or row[0] < DAY], "certain"),
        ([*routine(8), (HOUR + 30, AWAY, "on"), (HOUR + 90, AWAY, "off")], "confirmed"),
    ],
    ids=["apart", "short", "sparse", "unrecorded", "seldom fired", "once together"],
)
def test_only_a_full_history_hides_a_finding(finding, rows, certainty):
    assert finding(APART, rows)["certainty"] == certainty


def test_a_hidden_finding_no_longer_stands_for_one_with_its_cause(run):
    third = switches("off", OPENS, when("switch.c"), name="third")
    _, output, _ = run([*APART, third], routine(8), "--format=json")
    (shown,) = json.loads(output)["findings"]
    assert {*shown["automations"]} == {"lights_on", "third"}


def test_a_limit_has_its_last_recorded_value_whatever_happened_before(finding):
    limit = "input_number.limit"
    cold = {"condition": "numeric_state", "entity_id": HEAT, "below": limit}
    warm = {"condition": "numeric_state", "entity_id": HEAT, "above": 20}
    automations = [switches("on", OPENS, cold), switches("off", OPENS, warm)]
    rows = [(0, HEAT, 22), (0, limit, 25), *openings(100)]
    helper = {"input_number": {"limit": {"min": 0, "max": 30, "initial": 10}}}
    assert finding(automations, rows, **helper)["certainty"] == "confirmed"
    lowered = finding(automations, [*rows, (200, limit, 18)], **helper)
    assert lowered["certainty"] == "possible"


def test_a_restart_is_no_event_and_no_dropout_and_ends_a_wait(finding, tmp_path):
    with closing(Recording(tmp_path / "recorder.db")) as recording:
        recording.set(0, DOOR, "off")
        recording.set(0, HEAT, "10")
        recording.set(100, DOOR, "on")
        recording.stop(130)
        recording.boot(140, started=150)
        recording.set(145, DOOR, "on")
        recording.set(145, HEAT, "unavailable")
        recording.set(155, HEAT, "22")
        for second, state in [(300, "off"), (400, "on"), (500, "off")]:
            recording.set(second, DOOR, state)
    held = OPENS | {"for": 60}
    assert (
        finding([switches("on", held), switches("off", held)], recording.path)["seen"]
        == 1
    )
    dropout = [
        switches("on", heat(above=20)),
        switches("off", heat(below=25), when(AWAY)),
    ]
    assert finding(dropout, recording.path)["certainty"] == "possible"
    rows = [(0, HEAT, 10), (100, HEAT, "unavailable"), (200, HEAT, 22)]
    assert finding(dropout, rows)["certainty"] == "certain"


def test_bad_histories_are_refused(run, tmp_path):
    for history, cause in [
        (tmp_path / "missing.csv", "cannot be read"),
        ([], "Nothing was recorded"),
        (openings(200 * 365 * DAY), "more than 100 years"),
    ]:
        status, output, errors = run(RACE, history)
        assert (status, output) == (2, "")
        assert cause in errors


DARK = f"is_state('light.hall', 'on') and is_state('{AWAY}', 'on')"


def policy(**more):
    return {"house_rules": {"policies": [{"id": "dark", "never": DARK, **more}]}}


def lit(*periods):
    """The door opens and the light comes on, for each (start, seconds)."""
    rows = [(0, "light.hall", "off"), *openings(*(start for start, _ in periods))]
    for start, seconds in periods:
        rows += (start + 1, "light.hall", "on"), (start + seconds, "light.hall", "off")
    return rows


@pytest.mark.parametrize(("more", "seen"), [({}, 3), ({"for": 60}, 1)])
def test_a_violation_counts_if_it_outlasts_the_policys_for(finding, more, seen):
    rows = [(0, AWAY, "off"), (500, AWAY, "on")]
    rows += lit((100, 99), (1000, 30), (1040, 30), (2000, 99))
    found = finding([switches("on", OPENS, when(AWAY))], rows, **policy(**more))
    assert (found["kind"], found["seen"]) == ("violation", seen)


def test_an_unguarded_run_counts_only_when_it_breaks_the_policy(finding):
    rows = [
        (0, AWAY, "off"),
        (500, AWAY, "on"),
        *lit((100, 99), (1000, 30), (2000, 99)),
    ]
    found = finding([switches("on", OPENS)], rows, **policy())
    assert (found["kind"], found["seen"]) == ("unguarded", 2)


@pytest.mark.parametrize(
    ("severity", "certainty"), [("warning", "possible"), ("critical", "certain")]
)
def test_a_critical_policys_finding_is_never_hidden(finding, severity, certainty):
    automation = switches("on", OPENS, when(GUEST), when(AWAY))
    rows = [*routine(8), (0, "light.hall", "off")]
    found = finding([automation], rows, **policy(severity=severity))
    assert found["certainty"] == certainty


@pytest.mark.parametrize(("between", "status"), [("unavailable", 1), ("on", 0)])
def test_a_message_after_a_dropout_is_shown_once_it_has_happened(run, between, status):
    tells = {
        "id": "tells",
        "triggers": OPENS | {"to": "off"},
        "actions": {"action": "notify.phone", "data": {"message": "Shut"}},
    }
    rows = [(0, DOOR, "off"), (HOUR, DOOR, between), (HOUR + 60, DOOR, "off")]
    assert run([tells], rows)[0] == status


@pytest.mark.parametrize(
    ("states", "conditions", "is_shown"),
    [
        (["20", "unavailable", "21"], [], True),
        (["unavailable", "20", "21"], [], False),
        (["20", "unavailable", "21"], [when(GUEST)], False),
    ],
)
def test_a_missing_default_is_shown_if_its_entity_drops_out(
    run, states, conditions, is_shown
):
    step = {"variables": {"heat": f"{{{{ states('{HEAT}') | float }}}}"}}
    rows = [(n * 600, HEAT, state) for n, state in enumerate(states)]
    automations = [switches("on", OPENS, *conditions, then=[step])]

    _, output, _ = run(automations, rows, "--format=json")

    said = [found["history"] for found in json.loads(output)["findings"]]
    assert ["did happen here once" in each for each in said] == [True] * is_shown
