"""`house-rules check`, as a user runs it."""

import json
import sys
from io import BytesIO, TextIOWrapper
from pathlib import Path

import pytest

from custom_components.house_rules.analysis.solver import Solver, Undecided
from custom_components.house_rules.cli import main
from tests.folders import automation, write_folder

ROOT = Path(__file__).parents[2]
OFFICE = ROOT / "examples" / "office"
RACE = """
automation:
  - id: one
    triggers: {trigger: state, entity_id: binary_sensor.door, to: "on"}
    actions: {action: text.set_value, entity_id: text.pin, data: {value: a}}
  - id: two
    triggers: {trigger: state, entity_id: binary_sensor.door, to: "on"}
    actions:
      action: text.set_value
      entity_id: text.pin
      data: {value: !secret door_code}
"""
SECRETS = {"secrets.yaml": "door_code: hunter2"}


@pytest.fixture
def check(capsys):
    def run(folder, *options):
        status = main(["check", str(folder), *options])
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize("solver", ["z3", "sat"])
def test_the_office_example_has_one_joint_violation(check, solver):
    if solver == "z3":
        pytest.importorskip("z3", reason="z3-solver is absent", exc_type=ImportError)
    status, out, err = check(OFFICE, "--format", "json", "--solver", solver)
    report = json.loads(out)
    (finding,) = report["findings"]
    assert (status, err, report["version"]) == (1, "", 1)
    assert finding["kind"] == "joint_violation"
    assert sorted(finding["automations"]) == ["cooling", "fresh_air"]
    assert {"file": "automations.yaml", "line": 1} in finding["locations"]
    assert report["coverage"] == {"automations": 6, "fully_modelled": 6, "gaps": []}


def test_text_says_what_where_how_and_what_to_do(check):
    _, out, _ = check(OFFICE)
    assert out.startswith("Automations break a policy together  joint_violation_")
    for part in ("automations.yaml:1", "How it happens", "Fix", "1 finding in 6"):
        assert part in out
    assert "\x1b" not in out


def test_a_missing_file_is_not_all_well(check, tmp_path):
    text = f"automation: {automation('a')}\nscript: !include scripts.yaml"
    status, out, _ = check(write_folder(tmp_path, text))
    assert status == 3
    assert "configuration.yaml:2: The included file 'scripts.yaml' does not" in out
    assert "Incomplete: no finding in the 1 automation that could be read." in out

    (tmp_path / "scripts.yaml").touch()
    assert check(tmp_path)[0] == 0


def test_ignored_findings_are_counted_and_do_not_fail(check, tmp_path):
    text = RACE + "house_rules: {ignore: {kinds: race}}"
    status, out, _ = check(write_folder(tmp_path, text, SECRETS))
    assert status == 0
    assert "Ignored: 1." in out


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_secret_is_analysed_but_not_printed(check, tmp_path, output):
    status, out, _ = check(write_folder(tmp_path, RACE, SECRETS), "--format", output)
    assert status == 1
    assert "door_code" in out
    assert "hunter2" not in out


@pytest.mark.parametrize(
    "work",
    [
        "check.configuration_checker.check",
        "loaders.folder.folder_configuration.load_folder",
    ],
)
def test_a_crash_is_not_a_finding_and_shows_no_secret(
    tmp_path, monkeypatch, capsys, work
):
    def crash(*_args, **_kwargs):
        raise KeyError(SECRETS)

    monkeypatch.setattr(f"custom_components.house_rules.{work}", crash)
    assert main(["check", str(write_folder(tmp_path, RACE, SECRETS))]) == 70
    error = capsys.readouterr().err
    assert "KeyError" in error
    assert "hunter2" not in error


def test_undecided_is_never_nothing_found(check, monkeypatch):
    def give_up(*_args):
        raise Undecided

    monkeypatch.setattr(Solver, "solve", give_up)
    _, out, _ = check(OFFICE)
    assert "Undecided: the solver gave up" in out
    assert "Nothing found" not in out
    _, out, _ = check(OFFICE, "--format", "json")
    assert {gap["undecided"] for gap in json.loads(out)["coverage"]["gaps"]} == {True}


def test_a_mistake_in_a_policy_is_bad_input(check, tmp_path):
    text = """
        house_rules:
          policies:
            - id: p
              never: is_state('light.a', 'on')
              severity: !secret door_code
        """
    status, out, err = check(write_folder(tmp_path, text, SECRETS), "--format", "json")
    assert (status, out) == (2, "")
    assert err.startswith("configuration.yaml:5: error: ")
    assert "hunter2" not in err


@pytest.mark.parametrize(
    ("stores", "status", "message"),
    [
        ({}, 0, "warning: In the policy 'p', nothing known here matches"),
        ({"core_entity_registry": {"entities": []}}, 2, "error: There is no area"),
    ],
)
def test_only_registries_can_prove_an_area_wrong(
    check, tmp_path, stores, status, message
):
    policy = "{id: p, forall: {x: {area: attic}}, never: x.state == 'on'}"
    write_folder(tmp_path, f"house_rules: {{policies: [{policy}]}}", **stores)
    result, _, err = check(tmp_path)
    assert result == status
    assert message in err


@pytest.mark.parametrize(
    ("options", "warns"),
    [("[party]", False), ("'{{ states.zone | list }}'", False), ("[other]", True)],
)
def test_a_policy_may_name_an_option_that_a_script_adds(
    check, tmp_path, options, warns
):
    text = f"""
        input_select: {{mode: {{options: [day, night]}}}}
        script:
          more:
            sequence:
              action: input_select.set_options
              data: {{entity_id: input_select.mode, options: {options}}}
        house_rules:
          policies: [{{id: p, never: "is_state('input_select.mode', 'party')"}}]
        """
    _, _, err = check(write_folder(tmp_path, text))
    assert ("never 'party'" in err) == warns


def test_a_missing_folder_is_bad_input(check, tmp_path):
    status, out, err = check(tmp_path / "nowhere")
    assert (status, out) == (2, "")
    assert "is not a folder" in err


def test_mistakes_come_in_the_order_of_their_lines(check, tmp_path):
    text = """
        house_rules:
          policies:
            - {id: p, forall: {x: {area: attic}}, never: x.state == 'on'}
            - {id: q}
          grace: long
        """
    _, _, err = check(write_folder(tmp_path, text, core_entity_registry={}))
    assert [line.split(":")[1] for line in err.splitlines()] == ["3", "4", "5"]


def test_a_name_that_the_locale_cannot_spell_is_still_shown(tmp_path, monkeypatch):
    text = RACE.replace("id: one", "alias: Entrée")
    monkeypatch.setattr(sys, "stdout", TextIOWrapper(out := BytesIO(), "ascii"))

    assert main(["check", str(write_folder(tmp_path, text, SECRETS))]) == 1
    assert b"Entr?e" in out.getvalue()


def test_an_attribute_that_is_compared_with_a_list_is_no_trouble(tmp_path, capsys):
    (tmp_path / "configuration.yaml").write_text("""
        automation:
          - id: play
            triggers: {trigger: event, event_type: go}
            actions: {action: light.turn_on, entity_id: light.lamp}
        house_rules:
          policies:
            - id: alone
              forall: {x: media_player.box}
              never: is_state('light.lamp', 'on') and x.attributes.members == []
    """)
    assert main(["check", str(tmp_path), "--all"]) == 1
    assert "alone" in capsys.readouterr().out.lower()


@pytest.mark.parametrize(("other", "status"), [(3, 0), (0, 1)])
def test_a_counter_is_reset_to_its_initial(check, tmp_path, other, status):
    text = f"""
        counter: {{laps: {{initial: 3}}}}
        automation:
          - id: one
            triggers: {{trigger: event, event_type: go}}
            actions: {{action: counter.reset, entity_id: counter.laps}}
          - id: two
            triggers: {{trigger: event, event_type: go}}
            actions:
              action: counter.set_value
              entity_id: counter.laps
              data: {{value: {other}}}
          - id: reader
            triggers: {{trigger: state, entity_id: counter.laps}}
            actions: {{action: light.turn_on, entity_id: light.lamp}}
    """
    assert check(write_folder(tmp_path, text))[0] == status
