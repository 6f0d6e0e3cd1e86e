"""Guards, policies' triggers and their responses work in a simulation."""

import pytest

from custom_components.house_rules.check.configuration_checker import check
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.compiler.response_automations import with_responses
from custom_components.house_rules.sandbox.confirm import confirm
from custom_components.house_rules.sandbox.options import PACES
from custom_components.house_rules.sandbox.policy_monitor import SandboxMonitor
from custom_components.house_rules.sandbox.simulated_home import SimulatedHome

POLICY = """
house_rules:
  policies:
    - id: apart
      forall: {heater: {entity_id: switch.heater}}
      never: heater.state == 'on' and is_state('switch.chiller', 'on')
"""
STOP = """\
      on_violation:
        action: switch.turn_off
        target: {entity_id: "{{ heater.entity_id }}"}
"""
BELL = "{trigger: event, event_type: bell}"


def on(name):
    return f"action: switch.turn_on, target: {{entity_id: switch.{name}}}"


def guarded(name):
    return f"{{condition: house_rules.allows, options: {{{on(name)}}}}}, {{{on(name)}}}"


def automations(**rules):
    return "automation:\n" + "".join(
        f"  - {{id: {key}, triggers: {trigger}, actions: [{steps}]}}\n"
        for key, (trigger, steps) in rules.items()
    )


def policies_of(home):
    return parse_policies(home.house_rules, home.inventory).policies


async def ring(home, policies, pace=PACES[0]):
    """Return the switches that are on after the bell, and how many episodes began."""
    async with SimulatedHome(with_responses(home, policies), pace=pace) as simulation:
        await SandboxMonitor.watch(simulation, policies)
        simulation.fire("bell")
        await simulation.settle()
        states = simulation.hass.states.async_all("switch")
        lit = {state.object_id for state in states if state.state == "on"}
        return lit, len([*simulation.timeline.of_kind("broken")])


@pytest.mark.parametrize("pace", PACES, ids=lambda pace: pace.name)
def test_only_the_first_of_two_guarded_automations_acts(sandbox, home_of, pace):
    rules = automations(a=(BELL, guarded("heater")), b=(BELL, guarded("chiller")))
    home = home_of(POLICY + rules)

    assert sandbox.run(ring, home, policies_of(home), pace) == ({"heater"}, 0)


def test_responses_triggers_and_conditions_follow_an_episode(sandbox, home_of):
    holds = "{condition: house_rules.policy_holds, options: {policy: apart}}"
    rules = automations(
        both=(BELL, f"{{{on('chiller')}}}, {{{on('heater')}}}"),
        broken=("{trigger: house_rules.policy_broken}", f"{{{on('alarm')}}}"),
        other=(
            "{trigger: house_rules.policy_broken, options: {severity: info}}",
            f"{{{on('never')}}}",
        ),
        restored=(
            "{trigger: house_rules.policy_restored}",
            f"{holds}, {{{on('calm')}}}",
        ),
    )
    home = home_of(POLICY + STOP + rules)

    assert sandbox.run(ring, home, policies_of(home)) == (
        {"chiller", "alarm", "calm"},
        1,
    )


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (
            automations(
                a=(BELL, guarded("heater")),
                b=("{trigger: event, event_type: noon}", f"{{{on('chiller')}}}"),
            ),
            "joint_violation",
        ),
        (
            STOP
            + automations(
                insist=(
                    "{trigger: state, entity_id: switch.heater, to: 'off'}",
                    f"{{{on('heater')}}}",
                ),
            ),
            "loop",
        ),
    ],
    ids=["guard", "response"],
)
def test_their_findings_are_confirmed(sandbox, home_of, text, kind):
    home = home_of(POLICY + text)
    policies = policies_of(home)
    (finding,) = check(home, policies).shown()

    trial = sandbox.wait_for(confirm(sandbox.sandbox, home, finding, policies))

    assert (finding.kind, trial.outcome) == (kind, "shown"), trial
