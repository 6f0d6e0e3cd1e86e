"""`house-rules report` on a history, in each format."""

import csv
import json
import os
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

from custom_components.house_rules.cli import main
from custom_components.house_rules.report.readings import MOST_POINTS, Reading, Trace
from tests.folders import write_folder
from tests.recordings import ORIGIN, Recording

OCCUPIED, CO2 = "is_state('binary_sensor.office_occupied', 'on')", "sensor.office_co2"
FRESH = f"states('{CO2}') < 1000"
WHEN = {"when": OCCUPIED, "always": FRESH}
SPELLINGS = [
    WHEN,
    {"always": {"if": OCCUPIED, "then": FRESH}},
    {"always": f"not {OCCUPIED} or {FRESH}"},
    {"never": f"{OCCUPIED} and states('{CO2}') | float(0) >= 1000"},
    {"never": {"exists": {"c": CO2}, "holds": f"c.value >= 1000 and {OCCUPIED}"}},
]
HISTORY = f"""\
entity_id,state,last_changed,unit_of_measurement
binary_sensor.office_occupied,on,2026-01-05T09:00Z
{CO2},900,2026-01-05T09:00Z,ppm
{CO2},1100,2026-01-05T10:00Z,ppm
{CO2},1400,2026-01-05T10:20Z,ppm
{CO2},1200,2026-01-05T10:40Z,ppm
{CO2},800,2026-01-05T11:00Z,ppm
binary_sensor.office_occupied,off,2026-01-05T13:00Z
{CO2},2000,2026-01-05T13:00Z,ppm
{CO2},500,2026-01-05T19:00Z,ppm
"""


@pytest.fixture
def report(tmp_path, capsys):
    """Gives the output for one policy. JSON is parsed, and an error is text."""

    def run(*options, policy=WHEN, history=HISTORY, files=None, **stores):
        text = json.dumps({"house_rules": {"policies": [{"id": "air"} | policy]}})
        folder = write_folder(
            tmp_path / "config",
            text.replace('"!s', "!s").replace('!"', ""),
            files,
            **stores,
        )
        if isinstance(history, str):
            (tmp_path / "history.csv").write_text(history)
            history = tmp_path / "history.csv"
        options = options if "--format" in options else (*options, "--format", "json")
        status = main(
            ["report", str(folder), *([str(history)] if history else []), *options]
        )
        output, errors = capsys.readouterr()
        if status == 2:
            return errors
        return json.loads(output) if "json" in options else output

    return run


def hours(figures):
    """Return the hours applicable, in violation and unchecked."""
    kinds = "applicable", "in_violation", "unchecked"
    return tuple(round(figures[f"seconds_{kind}"] / 3600, 2) for kind in kinds)


@pytest.mark.parametrize("policy", SPELLINGS)
def test_the_share_is_of_the_time_that_it_applied(report, policy):
    (figures,) = report(policy=policy)["policies"]
    assert (hours(figures), figures["share_in_violation"]) == ((4, 1, 0), 0.25)
    assert "binary_sensor.office_occupied is on" in figures["applies_while"]


@pytest.mark.parametrize("policy", SPELLINGS)
def test_a_real_week(report, policy):
    data = Path(os.environ.get("HOUSE_RULES_DATA", "../shared"), "office")
    if not data.is_dir():
        pytest.skip("HOUSE_RULES_DATA has no office readings")
    rows = [*csv.reader((data / "readings.csv").read_text().splitlines())][1:]
    stale = [float(row[5]) >= 1000 for row in rows if row[7] == "1"]
    history = subprocess.check_output([sys.executable, data / "history"], text=True)
    (figures,) = report(policy=policy, history=history)["policies"]
    assert f"{figures['share_in_violation']:.1%}" == f"{sum(stale) / len(stale):.1%}"


def test_two_states_say_nothing_of_when_it_applies_unless_one_is_an_if(report):
    shut = f"is_state('{CO2}', '900')"
    (both,) = report(policy={"never": [OCCUPIED, shut]})["policies"]
    (implied,) = report(policy={"always": {"if": OCCUPIED, "then": f"not {shut}"}})[
        "policies"
    ]
    assert (hours(both), hours(implied)) == ((10, 1, 0), (4, 1, 0))


def test_an_episode_has_its_readings_and_the_worst(report):
    (episode,) = report()["episodes"]
    assert episode["worst"] == {"value": 1400, "limit": 1000, "unit": "ppm"}
    assert [each["value"] for each in episode["readings"]] == [1100, 1400, 1200]


def test_the_worst_of_a_range_is_the_furthest_outside_it(report):
    (figures,) = report(policy={"always": f"1300 < states('{CO2}') < 1900"})["policies"]
    assert figures["worst"] == {"value": 800, "limit": 1300, "unit": "ppm"}


@pytest.mark.parametrize(
    ("form", "worst"),
    [
        ({"mean": f"states('{CO2}')", "within": "40m", "at_most": 1000}, 1300),
        ({"total_time": OCCUPIED, "within": "1 day", "at_most": "2h"}, 4 * 3600),
    ],
)
def test_the_worst_of_a_window_is_the_windows_value(report, form, worst):
    (figures,) = report("--end", "2026-01-05 13:00", policy={"always": form})[
        "policies"
    ]
    assert figures["worst"]["value"] == pytest.approx(worst, abs=0.1)
    assert figures["seconds_unchecked"] > 0  # The window was not full at first.


def test_a_long_trace_is_thinned_out_and_keeps_its_peak():
    trace = Trace()
    for second in range(5000):
        value = 9999 if second == 1234 else second % 97
        trace.add(second, Reading(value, value, 0))
    assert len(trace.points) <= MOST_POINTS
    assert (trace.worst.value, trace.points[-1].time) == (9999, 4999)
    assert Trace.from_stored(trace.stored()) == trace


class TestWhatWasNotSeenIsNotKept:
    def test_a_period_beyond_the_history(self, report):
        (figures,) = report("--start", "2026-01-04", "--end", "2026-01-07")["policies"]
        assert [*map(hours, figures["days"])] == [(0, 0, 24), (4, 1, 14), (0, 0, 24)]

    def test_the_time_that_home_assistant_was_down(self, report, tmp_path):
        recording = Recording(tmp_path / "recorder.db")
        for start in (0, 7200):
            recording.boot(start, started=start + 1)
            recording.set(start, CO2, "1200")
            recording.set(start + 3600, CO2, "1300")
            recording.stop(start + 3601)
        recording.close()
        found = report(policy={"always": FRESH}, history=recording.path)
        assert hours(found["policies"][0]) == (2, 2, 1)
        assert found["policies"][0]["episodes"] == 1

    @pytest.mark.parametrize(
        "test",
        [
            "states('sensor.absent') | float(0) > 5",
            f"state_attr('{CO2}', 'absent') == 5",
            "is_state('binary_sensor.office_occupied', 'On')",
            f"states('{CO2}') | regex_findall('x') | batch(2) | list",
        ],
    )
    def test_a_policy_that_could_not_have_been_broken(self, report, test):
        assert hours(report(policy={"never": test})["policies"][0]) == (0, 0, 10)
        assert "Not checked" in report("--format", "text", policy={"never": test})

    def test_a_dropout_is_a_violation_if_the_policy_says_so(self, report):
        history = HISTORY.replace(",800,", ",unavailable,")
        policy = WHEN | {"if_unknown": "violate"}
        assert hours(report(history=history)["policies"][0]) == (2.02, 1.02, 1.98)
        assert hours(report(history=history, policy=policy)["policies"][0]) == (4, 3, 0)


def test_a_replayed_episode_has_the_answers_that_it_got_at_the_time(report):
    start = ORIGIN + 3600
    answers = [
        {"kind": "acknowledge", "time": start + 120, "until": None, "by": "Ana"},
        {"kind": "snooze", "time": start + 1800, "until": start + 9999, "by": "Bo"},
    ]
    logged = {"policy": "air", "binding": {}, "start": start + 0.1, "end": start + 3600}
    log = {"episodes": [logged | {"reason": "restored", "answers": answers}]}
    (figures,) = report(**{"house_rules.log": log})["policies"]
    assert figures["seconds_snoozed"] == 1800
    assert figures["acknowledged_by"] == [
        {"by": "Ana", "acknowledged": 1, "median_seconds_to_acknowledge": 120}
    ]


@pytest.mark.parametrize(
    "name",
    ["=1+1", "+A1", "-2", "@SUM(A1)", " =A1", "007", "1.10", "3/4", "May 1", "1E5"],
)
def test_a_name_stays_text_in_a_spreadsheet(report, name):
    text = report("--format", "csv", "--by", "episode", policy=WHEN | {"name": name})
    (row,) = csv.DictReader(text.removeprefix("\ufeff").splitlines())
    assert row["name"] == f"'{name}"
    assert (row["policy"], row["start"]) == ("air", "2026-01-05 10:00:00")


@pytest.mark.parametrize("name", ["Decking", "Market 2", "May", "Room 101"])
def test_a_name_that_is_only_text_is_left_as_it_is(report, name):
    text = report("--format", "csv", policy=WHEN | {"name": name})
    assert [row["name"] for row in csv.DictReader(text.splitlines())] == [name]


def test_the_page_has_no_markup_from_a_name_and_needs_nothing_else(report):
    name, tags, texts = '"><script>alert(1)</script>{{ 7 * 7 }}', [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(
        (tag, dict(attributes))
    )
    parser.handle_data = texts.append
    history = HISTORY.replace("ppm", "<img src=x>")
    parser.feed(
        page := report(
            "--format", "html", policy=WHEN | {"name": name}, history=history
        )
    )
    assert name in texts
    assert "1,400 <img src=x>" in texts
    assert {"svg", "polyline"} < {tag for tag, _ in tags}
    assert not [t for t, its in tags if t in ("script", "link") or "src" in its]
    assert "url(" not in page


@pytest.mark.parametrize("kind", ["text", "json", "csv", "html"])
def test_a_secret_limit_is_not_shown(report, kind):
    test = {"condition": "numeric_state", "entity_id": CO2, "below": "!secret limit!"}
    files = {"secrets.yaml": "limit: 1037"}
    shown = str(report("--format", kind, policy={"always": test}, files=files))
    assert "2000" in shown.replace(",", "")
    assert "1037" not in shown.replace(",", "")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--policy", "aire"), "There is no policy 'aire'. Did you mean 'air'?"),
        (("--area", "den"), "There is no area 'den'"),
        (("--by", "episode", "--by", "day"), "cannot go with"),
        (("--start", "2027-01-01"), "Nothing was recorded in that time"),
        (("--start", "1971-01-01", "--end", "2999-01-01"), "more than 100 years"),
    ],
)
def test_bad_input_names_the_cause(report, options, message):
    assert message in report(*options)


def test_with_no_history_and_no_totals_it_says_what_to_give(report):
    assert "Give a history to replay" in report(history=None)
