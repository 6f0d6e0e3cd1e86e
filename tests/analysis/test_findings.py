"""What a finding says, besides that there is one."""

import json

import pytest
import yaml

from custom_components.house_rules.analysis.kinds import joint_violation
from custom_components.house_rules.analysis.priorities import Priorities

from .homes import CASES, analyse, analyse_text, text_of

WINDOW = "joint_window_opened_after_guarded_cooling"


def test_a_witness_can_be_replayed():
    (finding,) = analyse(CASES / "clean_nested_thresholds_need_a_jump").findings

    event, *runs = finding.witness.events
    assert float(finding.witness.start["sensor.terrace_lux"]["state"]) <= 30000
    assert float(event.states[event.source]["state"]) > 60000
    assert [run.automation for run in runs] == ["shade_half", "shade_full"]
    assert runs[1].states["cover.terrace_blind"]["attributes.current_position"] == 10


def test_a_report_is_plain_json():
    report = analyse(CASES / WINDOW).as_dict()

    assert json.loads(json.dumps(report)) == report
    assert report["coverage"] == {"automations": 2, "fully_modelled": 2, "gaps": []}
    assert {"file": "configuration.yaml", "line": 6} in report["findings"][0][
        "locations"
    ]


def test_an_id_survives_other_edits(tmp_path):
    config = yaml.safe_load(text_of(WINDOW))
    config["automation"][0]["alias"] = "Another name"
    config["automation"].reverse()
    config["automation"] += yaml.safe_load(text_of("clean_trigger_ids_select_branch"))[
        "automation"
    ]

    (edited,) = analyse_text(tmp_path, yaml.safe_dump(config)).findings

    assert edited.id == analyse(CASES / WINDOW).findings[0].id


def test_what_rests_on_something_opaque_is_shown_only_on_request():
    report = analyse(CASES / "clean_opaque_conditions")

    (finding,) = report.shown(everything=True)
    assert (finding.kind, finding.certainty) == ("race", "possible")
    assert not finding.deserves_repair
    assert report.coverage.fully_modelled == 0


@pytest.mark.parametrize(
    ("severity", "repair"), [("warning", False), ("critical", True)]
)
def test_unguarded_is_a_repair_only_if_critical(tmp_path, severity, repair):
    config = yaml.safe_load(text_of("unguarded_window_never_checked"))
    config["house_rules"]["policies"][0]["severity"] = severity

    findings = analyse_text(tmp_path, yaml.safe_dump(config)).findings

    (finding,) = (each for each in findings if each.kind == "unguarded")
    assert finding.deserves_repair is repair


@pytest.mark.parametrize("looks_again", [False, True])
def test_a_stale_write_does_not_look_again(tmp_path, looks_again):
    check = "{condition: state, entity_id: binary_sensor.desk, state: 'off'},"
    home = f"""
        automation:
          - id: timeout
            triggers: {{trigger: state, entity_id: binary_sensor.door, to: "on"}}
            actions: [{{delay: 60}}, {check if looks_again else ""}
                      {{action: light.turn_off, entity_id: light.study}}]
          - id: work
            triggers: {{trigger: state, entity_id: binary_sensor.desk, to: "on"}}
            actions: {{action: light.turn_on, entity_id: light.study}}
        """

    report = analyse_text(tmp_path, home)

    assert [f.kind for f in report.findings] == ([] if looks_again else ["stale_write"])
    assert not report.shown()


@pytest.mark.parametrize(
    "case",
    [
        "loop_keepalive_against_cutoff",
        "override_chain_through_helper",
        "race_setpoint_weekdays_overlap",
    ],
)
def test_pasting_a_fix_removes_the_finding(tmp_path, case):
    fix, *_ = analyse(CASES / case).findings[0].fixes
    config = yaml.safe_load(text_of(case))
    (automation,) = (a for a in config["automation"] if a["id"] == fix.automation)

    automation.setdefault("conditions", []).extend(yaml.safe_load(fix.yaml))

    assert not analyse_text(tmp_path, yaml.safe_dump(config)).findings


@pytest.mark.parametrize(
    ("case", "pasted"),
    [
        ("violation_script_field", {"level": 25}),
        ("dead_unknown_trigger_id", {"id": "motion"}),
        ("dead_impossible_state", {"to": "on"}),
    ],
)
def test_a_fix_may_change_a_value(case, pasted):
    (finding,) = analyse(CASES / case).findings

    assert yaml.safe_load(finding.fixes[0].yaml) == pasted


def test_no_fix_is_offered_that_would_leave_a_rule_dead():
    (finding,) = analyse(CASES / "violation_window_opened_in_same_area").findings

    assert not finding.fixes


def test_only_the_lower_priority_is_asked_to_yield():
    priorities = Priorities(automations={"workday_warmup": 2})

    report = analyse(CASES / "race_setpoint_weekdays_overlap", priorities=priorities)

    (finding,) = report.findings
    assert [fix.automation for fix in finding.fixes] == ["rest_day_setback"]
    assert finding.summary.endswith("“rest_day_setback” should yield.")


def test_the_higher_priority_undoes_the_other_first():
    priorities = Priorities(automations={"cool_office": 2})

    (finding,) = analyse(CASES / WINDOW, priorities=priorities).findings

    assert ["cover.close_cover" in fix.yaml for fix in finding.fixes] == [True, True]
    assert {fix.automation for fix in finding.fixes}.isdisjoint({"cool_office"})


def test_a_search_that_is_cut_short_is_reported(monkeypatch):
    monkeypatch.setattr(joint_violation, "MOST_SEQUENCES", 1)

    report = analyse(CASES / "joint_three_loads_on_one_circuit")

    assert [gap.undecided for gap in report.coverage.gaps] == [True]


def test_like_entities_are_first_tried_in_one_state(tmp_path, solver):
    """Asked as it stands, this keeps Z3 busy for minutes."""
    sensors = {"entity_id": [f"sensor.room_{n}" for n in range(40)]}
    policy = {
        "id": "even",
        "forall": {"a": sensors, "b": {**sensors}},
        "never": "a.value - b.value > 25",
    }
    text = json.dumps({"house_rules": {"policies": [policy]}})

    report = analyse_text(tmp_path, text, solver)

    assert (report.findings, report.coverage.gaps) == ((), ())
