"""No finding depends on the words that describe a trigger."""

from dataclasses import replace
from itertools import count

import pytest

from custom_components.house_rules.analysis.rules import Trigger
from custom_components.house_rules.compiler.triggers import translate_triggers

from .homes import analyse_text

HOME = """
automation:
  - id: "on"
    triggers: &held
      trigger: state
      entity_id: binary_sensor.motion
      to: "on"
      for: {wait}
    actions: {{action: light.turn_on, entity_id: light.hall}}
  - id: "off"
    triggers: *held
    actions: {{action: light.turn_off, entity_id: light.hall}}
"""


@pytest.mark.parametrize("wait", [0, 60, "\"{{ states('input_number.wait') }}\""])
def test_rewording_triggers_changes_only_summaries(tmp_path, monkeypatch, wait):
    def findings():
        report = analyse_text(tmp_path, HOME.format(wait=wait))
        return [replace(finding, summary="") for finding in report.findings]

    def reworded(**fields):
        return Trigger(**fields | {"description": f"thing {next(numbers)} happens"})

    before, numbers = findings(), count()
    monkeypatch.setattr(translate_triggers, "Trigger", reworded)

    assert [finding.kind for finding in before] == ["race"]
    assert findings() == before
