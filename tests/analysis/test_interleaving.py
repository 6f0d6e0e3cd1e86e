"""What comes between the runs of a fault, each next to a twin without it."""

import pytest

from .homes import analyse_text
from .test_doubts import DOOR, LAMP, do, home, rule, turns

FAN, FLAG = "switch.fan", "input_boolean.flag"


def is_(entity, state):
    return {"condition": "state", "entity_id": entity, "state": state}


def found(folder, text, solver, kind):
    findings = analyse_text(folder, text, solver).findings
    return [(sorted(f.automations), f.certainty) for f in findings if f.kind == kind]


@pytest.mark.parametrize(("cancels", "certainty"), [(0, "certain"), (1, "possible")])
def test_a_third_automation_cancels_a_for(tmp_path, solver, cancels, certainty):
    held = turns(FAN, **{"for": 30})
    text = home(
        rule(held, do("turn_on", LAMP)),
        rule(held, do("turn_off", LAMP)),
        *[rule(turns(FAN), do("turn_off", FAN))] * cancels,
    )

    assert found(tmp_path, text, solver, "race") == [(["rule0", "rule1"], certainty)]


def test_the_witness_says_what_keeps_a_third_automation_out(tmp_path, solver):
    held = turns(FAN, **{"for": 30})
    undo = rule(turns(FAN), do("turn_off", FAN))
    text = home(
        rule(held, do("turn_on", LAMP)),
        rule(held, do("turn_off", LAMP)),
        {
            **undo,
            "actions": {"if": is_(FLAG, "on"), "then": [], "else": undo["actions"]},
        },
    )

    (race,) = (
        f for f in analyse_text(tmp_path, text, solver).findings if f.kind == "race"
    )

    assert race.certainty == "certain"
    assert race.witness.start[FLAG] == {"state": "on"}


@pytest.mark.parametrize(
    ("data", "kind"), [({}, "dead_rule"), ({"stop_actions": False}, "race")]
)
def test_an_automation_that_switches_itself_off_stops(tmp_path, solver, data, kind):
    steps = [do("turn_off", "automation.once", **data), do("turn_on", LAMP)]
    text = home(
        {**rule(turns(DOOR), steps), "alias": "Once"},
        rule(turns(DOOR), do("turn_off", LAMP)),
    )

    (finding,) = analyse_text(tmp_path, text, solver).findings

    assert (finding.kind, finding.certainty) == (kind, "certain")
    assert ("stop_actions" in finding.summary) == (kind == "dead_rule")


def test_one_run_of_a_joint_violation_starts_the_next(tmp_path, solver):
    never = f"is_state('{FAN}', 'on') and is_state('{LAMP}', 'on')"
    text = home(
        rule(turns(DOOR), do("turn_on", FAN)),
        rule(turns(FAN, None), do("turn_on", LAMP)),
        policies=[{"id": "both", "never": never}],
    )

    expected = [(["rule0", "rule1"], "certain")]
    assert found(tmp_path, text, solver, "joint_violation") == expected


def test_a_doubtful_dead_branch_is_reported_beside_a_sure_one(tmp_path, solver):
    steps = [
        {"if": is_(FLAG, "off"), "then": do("turn_on", LAMP)},
        {"if": [is_(DOOR, "on"), is_(DOOR, "off")], "then": do("turn_on", FAN)},
    ]
    text = home(rule(turns(FLAG), steps), rule(turns(FLAG), do("turn_off", FLAG)))

    expected = [(["rule0"], "certain"), (["rule0"], "possible")]
    assert found(tmp_path, text, solver, "dead_rule") == expected
