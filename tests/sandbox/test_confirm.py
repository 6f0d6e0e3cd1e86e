"""Findings are confirmed by seeing them happen, and by nothing less."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from custom_components.house_rules.check.configuration_checker import check
from custom_components.house_rules.cli import main
from custom_components.house_rules.cli.check import confirmation
from custom_components.house_rules.cli.check.findings_text import describe
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.model.redaction import Redactor
from custom_components.house_rules.sandbox.confirm import can_replay, confirm
from tests.folders import write_folder

OURS = Path(__file__).parents[1] / "cases"
SHARED = Path(os.environ.get("HOUSE_RULES_DATA", "/nowhere")) / "cases"
FAULTY = ("joint", "loop", "override", "race", "unguarded", "violation")
CASES = [
    c for root in (OURS, SHARED) for k in FAULTY for c in sorted(root.glob(f"{k}_*"))
]
MOTION = "{trigger: state, entity_id: binary_sensor.motion, to: 'on'}"


def rivals(trigger=MOTION, first="", second="", more=""):
    """Return two automations that race, each after some steps of its own."""
    return f"""
automation:
  - id: one
    triggers: {trigger}
    actions: [{first} {{action: light.turn_on, entity_id: light.hall}}]
  - id: two
    triggers: {trigger}
    actions: [{second} {{action: light.turn_off, entity_id: light.hall}}]
{more}"""


@pytest.fixture
def tried(sandbox):
    """Return the findings of one home, once they are tried in that or another."""

    def run(home, simulated=None):
        policies = parse_policies(home.house_rules, home.inventory).policies
        return [
            f.after(
                sandbox.wait_for(
                    confirm(sandbox.sandbox, simulated or home, f, policies)
                )
            )
            for f in filter(can_replay, check(home, policies).findings)
        ]

    return run


def sentences(finding):
    return [entry.text for entry in finding.trial.timeline]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_faults_of_every_case_are_confirmed(tried, case):
    findings = tried(load_folder(case))
    assert findings
    for finding in findings:
        assert finding.certainty == "confirmed", finding.trial
        assert finding.trial.devices == "instant"


def test_a_timeline_tells_who_set_off_whom(tried):
    (finding,) = tried(load_folder(OURS / "override_chain_through_helper"))
    assert sentences(finding) == [
        "“morning_heat” runs.",
        "“morning_heat” sets climate.bedroom to heat.",
        "“flag_waste” runs, set off by “morning_heat”.",
        "“flag_waste” sets input_boolean.heat_wasted to on.",
        "“stop_waste” runs, set off by “flag_waste”.",
        "“stop_waste” sets climate.bedroom to off.",
    ]
    assert finding.trial.timeline[0].time.startswith("2026-06-10T07:00:00")


@pytest.mark.parametrize(
    ("case", "old", "new"),
    [
        ("race_area_target", "light.turn_off", "light.turn_on"),
        ("loop_toggles_itself", "light.toggle", "light.turn_off"),
        ("override_chain_through_helper", 'hvac_mode: "off"', "hvac_mode: heat"),
        ("violation_unlock_inside_the_night", "lock.unlock", "lock.lock"),
        ("joint_count_of_heaters", "switch.turn_on", "switch.turn_off"),
        ("unguarded_window_never_checked", "hvac_mode: cool", "hvac_mode: dry"),
    ],
)
def test_a_fault_that_is_not_there_is_demoted(tried, tmp_path, case, old, new):
    text = (OURS / case / "configuration.yaml").read_text()
    assert old in text
    home = load_folder(OURS / case)
    mended = load_folder(write_folder(tmp_path, text.replace(old, new)))
    findings = tried(home, replace(home, automations=mended.automations))
    assert {(f.certainty, f.trial.outcome) for f in findings} == {
        ("possible", "not_shown")
    }
    assert "bug in House Rules" in findings[0].trial.verdict


@pytest.mark.parametrize(
    "trigger",
    [
        "{trigger: webhook, webhook_id: hook}",
        "{trigger: tag, tag_id: abc}",
        "{trigger: conversation, command: lights}",
        "{trigger: calendar, entity_id: calendar.work, event: end, offset: -60}",
        "{trigger: device, domain: zha, device_id: d, type: press, subtype: 1}",
        "{trigger: device, domain: switch, device_id: d, entity_id: switch.x, type: turned_on}",  # noqa: E501
        "{trigger: event, event_type: bell, event_data: {a: {b: [1]}}}",
        "{trigger: homeassistant, event: start}",
        "{trigger: homeassistant, event: shutdown}",
        "{trigger: mqtt, topic: a/+, payload: go}",
        "{trigger: state, entity_id: sun.sun, to: below_horizon}",
        "{trigger: state, entity_id: sensor.x}",
        "{trigger: state, entity_id: cover.x, to: open, for: '01:00:00'}",
        "{trigger: sun, event: sunrise, offset: '-00:30:00'}",
        "{trigger: template, value_template: \"{{ states('sensor.x') | int > 4 }}\"}",
        "{trigger: time, at: input_datetime.alarm}",
        "{trigger: time, at: sensor.next_alarm}",
        "{trigger: time_pattern, minutes: 17}",
        "{trigger: zone, entity_id: person.ann, zone: zone.work, event: enter}",
        "{trigger: zone, entity_id: person.ann, zone: zone.home, event: leave}",
    ],
)
def test_every_sort_of_trigger_can_be_simulated(tried, home_of, trigger):
    (finding,) = tried(home_of(rivals(trigger)))
    assert finding.certainty == "confirmed", finding.trial


@pytest.mark.parametrize("site", ["", "homeassistant: {latitude: 52, longitude: 5}"])
@pytest.mark.parametrize(
    "condition",
    [
        "{condition: sun, after: sunset}",
        "{condition: sun, before: sunrise}",
        "{condition: time, weekday: sun, after: '23:00:00'}",
        "{condition: template, value_template: '{{ now().month == 2 and now().day > 28 }}'}",  # noqa: E501
    ],
)
def test_the_clock_is_set_as_a_witness_needs(tried, home_of, condition, site):
    (finding,) = tried(home_of(rivals(first=f"{condition},", more=site)))
    assert finding.certainty == "confirmed", finding.trial


def test_a_time_pattern_is_met_inside_a_window(tried, home_of):
    window = "{condition: time, after: '08:59:00', before: '23:00:00'},"
    (finding,) = tried(home_of(rivals("{trigger: time_pattern, minutes: /30}", window)))
    assert finding.certainty == "confirmed", finding.trial


@pytest.mark.parametrize(
    "test",
    [
        "trigger.to_state.context.user_id is not none",
        "(now() - states.switch.x.last_changed).total_seconds() < 60",
        "(now() - states.switch.x.last_changed).total_seconds() > 6000",
    ],
)
def test_who_and_when_are_simulated(tried, home_of, test):
    condition = f"{{condition: template, value_template: '{{{{ {test} }}}}'}},"
    (finding,) = tried(home_of(rivals(first=condition)))
    assert finding.certainty == "confirmed", finding.trial


@pytest.mark.parametrize(
    "wait",
    [
        "{delay: 90}",
        "{wait_for_trigger: {trigger: event, event_type: ok, event_data: {a: b}}}",
        "{wait_for_trigger: {trigger: state, entity_id: switch.x, to: 'on'}}",
        "{wait_for_trigger: {trigger: state, entity_id: switch.x, to: 'off'}}",
        '{wait_template: \'{{ is_state("switch.x", "on") }}\'}',
        '{wait_template: \'{{ is_state("switch.x", "off") }}\'}',
        "{wait_template: '{{ now().hour == 19 }}'}",
    ],
)
def test_a_stale_write_is_seen_after_any_wait(tried, home_of, wait):
    home = home_of(rivals(first=f"{wait},").replace("to: 'on'}\n", "to: 'off'}\n", 1))
    (finding,) = tried(home)
    assert finding.kind == "stale_write"
    assert finding.certainty == "confirmed", (finding.trial, finding.witness)


@pytest.mark.parametrize(("word", "certainty"), [("a", "confirmed"), ("b", "possible")])
def test_an_opaque_condition_is_put_to_the_test(tried, home_of, word, certainty):
    test = f"distance(0, 0, 0, 1) > 5 and 'a' == '{word}' * (distance(0, 0) > 1)"
    opaque = f'{{condition: template, value_template: "{{{{ {test} }}}}"}},'
    home = home_of(rivals(first=opaque))
    assert [finding.certainty for finding in check(home, ()).findings] == ["possible"]
    (finding,) = tried(home)
    assert (finding.certainty, finding.shown_by_default) == (certainty, word == "a")
    assert "bug" not in finding.trial.verdict


def test_a_fault_that_others_prevent_is_not_confirmed(tried, home_of):
    home = home_of("""
        automation:
          - id: blink
            triggers: {trigger: state, entity_id: light.hall}
            actions: [{delay: 5}, {action: light.toggle, entity_id: light.hall}]
            mode: queued
          - id: brake
            triggers: {trigger: state, entity_id: light.hall}
            actions: {action: automation.turn_off, entity_id: automation.automation_0}
    """)
    (finding,) = tried(replace(home, automations=home.automations[:1]), home)
    assert finding.trial.outcome == "not_tried"
    assert "others get in its way" in finding.trial.verdict


def test_a_fault_may_take_slow_devices(tried, home_of):
    # Each holds back if the other has been first, unless the switch is slow to say so.
    claim = (
        "{condition: state, entity_id: switch.taken, state: 'off'},"
        "{action: switch.turn_on, entity_id: switch.taken},"
    )
    (finding,) = tried(home_of(rivals()), home_of(rivals(first=claim, second=claim)))
    assert (finding.certainty, finding.trial.devices) == ("confirmed", "slow")


def test_a_doubt_outlives_a_confirmation(tried, home_of):
    def needs(*names):
        test = "{{condition: state, entity_id: switch.{}, state: 'on'}},"
        return "".join(map(test.format, names))

    (finding,) = tried(home_of(rivals(first=needs("a", "b"), second=needs("c", "d"))))
    assert finding.doubt
    assert (finding.certainty, finding.shown_by_default) == ("confirmed", False)


@pytest.mark.parametrize(
    ("yaml", "reason"),
    [
        (rivals("{trigger: litejet, number: 1}"), "cannot make a litejet trigger fire"),
        (
            rivals(first="{action: notify.x, data: {message: '{{ nothing.here }}'}},"),
            "“one” stops on an error there ('nothing' is undefined)",
        ),
        (
            rivals(
                first="{condition: device, domain: zwave_js, device_id: d, type: t},"
            ),
            "Its zwave_js device condition never passes here",
        ),
    ],
)
def test_what_cannot_be_staged_changes_nothing(tried, home_of, yaml, reason):
    home = home_of(yaml)
    (before,), (after,) = filter(can_replay, check(home, ()).findings), tried(home)
    assert (after.trial.outcome, after.certainty) == ("not_tried", before.certainty)
    assert reason in after.trial.verdict


def test_a_witness_that_rests_on_a_secret_is_not_tried(sandbox, tried, home_of):
    trigger = "{trigger: state, entity_id: sensor.keypad, to: !secret code}"
    home = home_of(rivals(trigger), {"secrets.yaml": "code: hunter2"})
    assert [finding.certainty for finding in tried(home)] == ["confirmed"]

    # A running home keeps its findings redacted, so the trigger never fires.
    (finding,) = check(home, ()).findings
    witness = Redactor(home.secrets).report(finding.witness)
    finding = replace(finding, witness=replace(witness, is_redacted=True))
    trial = sandbox.wait_for(confirm(sandbox.sandbox, home, finding, ()))
    assert trial.outcome == "not_tried"
    assert trial.verdict == "It could not be tried: its witness rests on a secret."
    assert finding.after(trial).certainty == "certain"


def test_the_command_line_confirms_and_owns_up(tmp_path, capsys, monkeypatch):
    other = rivals("{trigger: event, event_type: bell}").replace("id: t", "id: other_t")
    other = other.replace("id: o", "id: x_o").replace("automation:", "automation two:")
    folder = write_folder(tmp_path, rivals() + other.replace("hall", "porch"))

    async def without_the_bell(sandbox, home, finding, policies):
        *others, last = home.automations
        home = replace(home, automations=(*others, replace(last, enabled=False)))
        return await confirm(sandbox, home, finding, policies)

    monkeypatch.setattr(confirmation, "confirm", without_the_bell)
    assert main(["check", str(folder), "--confirm", "--format", "json"]) == 1
    report = json.loads(capsys.readouterr().out)
    (finding,), (demoted,) = report["findings"], report["sandbox"]["demoted"]
    assert (finding["certainty"], demoted["certainty"]) == ("confirmed", "possible")

    text = describe(report, every_gap=False)
    assert "Race (confirmed)" in text
    assert "12:00:00.0  “two” sets light.hall to off." in text
    assert demoted["id"] in text.partition("Did not happen in the sandbox")[2]
    assert "In the sandbox: 1 happened, 1 did not, 0 could not be tried." in text


@pytest.mark.parametrize(
    "case", sorted(OURS.parent.glob("slips/unenforced_*")), ids=lambda case: case.name
)
def test_an_unenforced_policy_is_seen_to_break_until_corrected(tried, case):
    written, corrected = (load_folder(case / name) for name in ("written", "corrected"))
    (finding,) = tried(written)
    assert (finding.kind, finding.certainty) == ("unenforced", "confirmed")
    trial = tried(written, corrected)[0].trial
    assert trial.outcome == "not_shown", trial.verdict


def test_the_clock_is_seen_to_break_an_unenforced_policy(tried, tmp_path):
    home = """
house_rules:
  policies:
    - id: night
      when: {condition: time, after: "23:00:00", before: "06:00:00"}
      always: is_state('lock.front', 'locked')
      for: 600
automation:
  - triggers: {trigger: time, at: "23:%s:00"}
    actions: {action: lock.lock, entity_id: lock.front}
"""
    late, prompt = (
        load_folder(write_folder(tmp_path / m, home % m)) for m in ("30", "05")
    )
    assert tried(late)[0].certainty == "confirmed"
    assert tried(late, prompt)[0].trial.outcome == "not_shown"
