"""`house-rules check` on a configuration that is kept in git."""

import json
import shlex
from pathlib import Path

import pytest
import yaml

from custom_components.house_rules.cli import main
from tests.folders import write_folder

from .test_check import OFFICE, RACE, ROOT, SECRETS, check  # noqa: F401

# ruff: noqa: F811 - `check` is a fixture


def races(*names):
    return "automation:\n" + "".join(
        f"  - id: {name}_{action}\n"
        f"    triggers: {{trigger: event, event_type: {name}}}\n"
        f"    actions: {{action: light.turn_{action}, entity_id: light.{name}}}\n"
        for name in names
        for action in ("on", "off")
    )


def heaters(*names):
    return (
        "house_rules:\n  policies:\n    - id: p\n"
        "      never: is_state('switch.heat', 'on') and is_state('cover.a', 'open')\n"
        "automation:\n"
    ) + "".join(
        f"  - id: {name}\n    triggers: {{trigger: event, event_type: {name}}}\n"
        "    actions: {action: switch.turn_on, entity_id: switch.heat}\n"
        for name in names
    )


@pytest.fixture
def known(tmp_path):
    return tmp_path / "known.json"


@pytest.fixture
def accept(check, tmp_path, known):
    def run(text, *options):
        write_folder(tmp_path, text)
        assert check(tmp_path, "--write-baseline", str(known), *options)[0] == 0
        return known.read_text()

    return run


@pytest.fixture
def compare(check, tmp_path, known):
    def run(text, *options):
        return check(write_folder(tmp_path, text), "--baseline", str(known), *options)

    return run


def test_only_what_is_new_is_reported(accept, compare):
    accept(races("a", "b", "c"))
    status, out, _ = compare(races("c", "b"))
    assert status == 0
    assert "Nothing new in 4 automations" in out
    assert "In the baseline: 2 hidden, 1 gone." in out

    status, out, _ = compare(races("d", "b"), "--format", "json")
    (finding,) = (report := json.loads(out))["findings"]
    assert (status, finding["baseline_state"]) == (1, "new")
    assert sorted(finding["automations"]) == ["d_off", "d_on"]
    assert report["baseline"] == {"known": 1, "gone": 2}


def test_a_baseline_changes_only_with_the_findings(accept):
    assert accept(races("a", "b")) == accept("\n# moved\n" + races("b", "a"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_json_report_is_a_baseline(check, compare, tmp_path, known, encoding):
    _, out, _ = check(write_folder(tmp_path, races("a")), "--format", "json")
    known.write_text(out, encoding)
    assert [compare(races(name))[0] for name in "ab"] == [0, 1]


def test_an_unguarded_finding_is_news_if_it_gains_an_automation(accept, compare):
    accept(heaters("a", "b"))
    assert compare(heaters("b"))[0] == 0
    status, out, _ = compare(heaters("b", "c"))
    assert status == 1
    assert "worse than in the baseline" in out


def test_a_possible_finding_is_news_once_it_is_certain(accept, compare):
    doubtful = races("a") + '    conditions: "{{ states | list | count > 3 }}"\n'
    assert "possible" in accept(doubtful, "--all")
    assert "0 hidden, 0 gone" in compare(doubtful)[1]
    assert compare(races("a"))[0] == 1
    accept(races("a"))
    assert compare(doubtful, "--all")[0] == 0


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (None, "cannot be read: No such file"),
        (b"", "line 1: This baseline is not JSON"),
        (b'{\n"version": 1,\n<<<<<<< HEAD\n', "line 3: This baseline is not JSON"),
        (b"\x89PNG\r\n", "not JSON"),
        (b"[" * 200_000, "not JSON"),
        (b"[]", "is not a baseline"),
        (b'{"version": 1, "episodes": []}', "is not a baseline"),
        (b'{"version": 1, "findings": [{"id": 3}]}', "is not a baseline"),
        (b'{"version": 2, "known": {}}', "format version 2"),
    ],
    ids=range(9),
)
def test_a_bad_baseline_is_bad_input(compare, known, contents, message):
    if contents is not None:
        known.write_bytes(contents)
    status, out, err = compare(races("a"))
    assert (status, out) == (2, "")
    assert message in err
    assert "known.json" in err


@pytest.mark.parametrize("name", ["configuration.yaml", "nowhere/known.json", "."])
def test_writing_a_baseline_loses_nothing(check, tmp_path, name):
    write_folder(tmp_path, races("a"))
    status, out, _ = check(tmp_path, "--write-baseline", str(tmp_path / name))
    assert (status, out) == (2, "")
    assert (tmp_path / "configuration.yaml").read_text() == races("a")


def test_sarif_points_into_the_repository(check, monkeypatch):
    monkeypatch.chdir(ROOT)
    status, out, _ = check(OFFICE, "--format", "sarif")
    (run,) = (log := json.loads(out))["runs"]
    (result,) = run["results"]
    assert (status, log["version"]) == (1, "2.1.0")
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert rule["id"] == result["ruleId"] == "joint_violation"
    (fingerprint,) = result["partialFingerprints"].values()
    assert fingerprint in check(OFFICE)[1]
    assert "baselineState" not in result
    for location in (*result["locations"], *result["relatedLocations"]):
        place = location["physicalLocation"]
        lines = Path(place["artifactLocation"]["uri"]).read_text().splitlines()
        assert lines[place["region"]["startLine"] - 1].lstrip().startswith("- ")


def test_sarif_says_what_is_new(accept, compare):
    accept(heaters("a"))
    text = heaters("a", "b") + races("c").removeprefix("automation:\n")
    (run,) = json.loads(compare(text, "--format", "sarif")[1])["runs"]
    states = {result["ruleId"]: result["baselineState"] for result in run["results"]}
    assert states == {"race": "new", "unguarded": "updated"}


def test_text_stays_text_in_sarif_and_secrets_stay_out(check, tmp_path):
    text = RACE.replace("id: one", "id: one\n    alias: '[a](1) {0}'")
    files = {"my rules.yaml": text, **SECRETS}
    write_folder(
        tmp_path, "homeassistant: {packages: {a: !include my rules.yaml}}", files
    )
    _, out, _ = check(tmp_path, "--format", "sarif")
    (result,) = json.loads(out)["runs"][0]["results"]
    assert r"\[a\](1) {{0}}" in result["message"]["text"]
    assert '"uri": "my%20rules.yaml"' in out
    assert "hunter2" not in out


def test_the_pre_commit_hook_runs(monkeypatch):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    program, *arguments = [*shlex.split(hook["entry"]), *hook["args"]]
    monkeypatch.chdir(OFFICE)
    assert (program, main(arguments)) == ("house-rules", 1)
