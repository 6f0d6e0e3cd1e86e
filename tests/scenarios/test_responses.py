"""What a policy does about a violation, in a scenario."""

from tests.sandbox.test_acting import BELL, POLICY, STOP, automations, on

SCENARIO = """
- name: Bell
  steps:
    - event: bell
  violations: apart
  expect:
    - condition: house_rules.policy_holds
      options: {policy: apart}
"""


def test_a_response_runs_and_priority_is_said_not_to(write, report):
    both = automations(both=(BELL, f"{{{on('chiller')}}}, {{{on('heater')}}}"))

    (scenario,) = report(
        *write(f"{POLICY}{STOP}      resolve: priority\n{both}", SCENARIO)
    )

    assert not scenario["failures"]
    assert scenario["notes"] == ["“Apart” is not resolved by priority here."]
