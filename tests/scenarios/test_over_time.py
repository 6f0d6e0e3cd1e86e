"""A scenario's virtual time fills a policy's window."""

import pytest

PUMP = """
input_boolean: {pump: {}}
house_rules:
  policies:
    - id: short_runs
      always:
        total_time: is_state('input_boolean.pump', 'on')
        within: today
        at_most: 2h
"""


@pytest.mark.parametrize(("second", "violations"), [(3600, ""), (3601, "short_runs")])
def test_runs_add_up_across_a_restart(failures, second, violations):
    on, off = (f"set: {{input_boolean.pump: '{state}'}}" for state in ("on", "off"))
    steps = on, f"delay: 3600, {off}", "restart: true", on, f"delay: {second}, {off}"
    listed = ", ".join(f"{{{step}}}" for step in steps)
    assert not failures(
        PUMP, f"{{name: a, steps: [{listed}], violations: [{violations}]}}"
    )
