"""`house-rules check` prints no code, and its baselines hide no new fault."""

import json
import re

import pytest

from tests.folders import write_folder
from tests.runtime.test_ignores import LOCK, PORCH, RACE, racing
from tests.runtime.test_secrets import DISARMING

from .test_check import check  # noqa: F401

# ruff: noqa: F811 - `check` is a fixture

KEYPAD = """
input_text:
  word: {mode: password}
automation:
  - id: a
    triggers: &keypad {trigger: event, event_type: keypad, event_data: {pin: "918273"}}
    conditions: "{{ is_state('input_text.word', 'sesame') }}"
    actions: {action: lock.unlock, entity_id: lock.door}
  - id: b
    triggers: *keypad
    actions: {action: lock.lock, entity_id: lock.door}
"""


@pytest.mark.parametrize("text", [DISARMING.replace("CODE", "918273"), KEYPAD])
@pytest.mark.parametrize("form", ["text", "json", "sarif"])
def test_a_code_that_is_written_out_is_not_printed(check, tmp_path, text, form):
    status, out, err = check(write_folder(tmp_path, text), "--format", form)
    assert status == 1
    assert "REDACTED" in out
    assert "918273" not in out + err
    assert "sesame" not in out + err


def test_a_witness_does_not_give_a_secret_threshold_away(check, tmp_path):
    trigger = "{trigger: numeric_state, entity_id: sensor.t, above: !secret level}"
    text = re.sub("{trigger: event.*", trigger, KEYPAD)
    write_folder(tmp_path, text, {"secrets.yaml": "level: 4321"})
    _, out, _ = check(tmp_path, "--format", "json")
    assert "about !secret level" in out
    assert "432" not in out


def test_an_override_names_every_entity_that_is_lost(check, tmp_path):
    text = """
        automation:
          - id: a
            triggers: {trigger: event, event_type: noon}
            actions:
              - {action: light.turn_on, entity_id: light.porch}
              - {action: lock.lock, entity_id: lock.door}
          - id: b
            mode: parallel
            triggers:
              - {trigger: state, entity_id: light.porch, to: "on", id: light}
              - {trigger: state, entity_id: lock.door, to: locked}
            actions:
              if: {condition: trigger, id: light}
              then: {action: light.turn_off, entity_id: light.porch}
              else: {action: lock.unlock, entity_id: lock.door}
        """
    _, out, _ = check(write_folder(tmp_path, text), "--format", "json")
    (finding,) = json.loads(out)["findings"]
    assert finding["subjects"] == ["light.porch", "lock.door"]


def test_a_known_race_over_another_entity_is_news(check, tmp_path):
    known = str(tmp_path / "known.json")
    check(write_folder(tmp_path, racing(PORCH)), "--write-baseline", known)
    assert check(tmp_path, "--baseline", known)[0] == 0
    write_folder(tmp_path, racing(PORCH | LOCK, apart=True))
    status, out, _ = check(tmp_path, "--baseline", known)
    assert status == 1
    assert f"(worse than in the baseline)  {RACE}+light.porch+lock.door" in out


def test_a_baseline_without_subjects_hides_the_whole_finding(check, tmp_path):
    entry = {"id": RACE, "kind": "race", "certainty": "certain"}
    entry |= {"automations": ["a", "b"], "policies": [], "entities": ["light.porch"]}
    known = tmp_path / "known.json"
    known.write_text(json.dumps({"version": 1, "findings": [entry]}))
    write_folder(tmp_path, racing(PORCH | LOCK, apart=True))
    assert check(tmp_path, "--baseline", str(known))[0] == 0
