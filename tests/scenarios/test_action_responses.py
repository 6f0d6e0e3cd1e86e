"""`action_responses` gives what an action puts in a `response_variable`."""

import pytest

HOME = """
automation:
  - alias: Water
    triggers:
      - {trigger: event, event_type: morning}
      - {trigger: homeassistant, event: start}
    actions:
      - action: weather.get_forecasts
        target: {entity_id: weather.home}
        data: {type: daily}
        response_variable: days
      - if: "{{ days['weather.home'].forecast[0].precipitation < 2 }}"
        then: {action: switch.turn_on, entity_id: switch.sprinkler}
        else: {action: switch.turn_off, entity_id: switch.sprinkler}
"""


def rain(amount):
    forecast = f"{{weather.home: {{forecast: [{{precipitation: {amount}}}]}}}}"
    return f"action_responses: {{weather.get_forecasts: {forecast}}}"


def test_a_response_holds_until_a_step_changes_it_and_outlasts_a_restart(failures):
    scenario = f"""
name: a
{rain(0)}
steps:
  - event: morning
  - expect: {{switch.sprinkler: on}}
  - {rain(5)}
  - restart: true
  - expect: {{switch.sprinkler: off}}
"""
    assert not failures(HOME, scenario)


def test_its_templates_read_the_call_and_variables_that_vary(failures):
    scenario = f"""
name: a
variables: {{mm: 0}}
{rain('''"{{ mm if data.type == 'daily' else 0 }}"''')}
steps: [{{event: morning}}]
relations: {{vary: {{mm: [1, 9]}}, same: switch.sprinkler}}
"""
    (message,) = failures(HOME, scenario)
    assert "9" in message


def test_a_response_that_is_needed_and_not_given_is_noted(write, report):
    misspelt = "action_responses: {weather.get_forecast: {}}"
    scenario = f"name: a\n{misspelt}\nsteps: [{{event: morning}}]"
    (result,) = report(*write(HOME, scenario))
    note = (
        "weather.get_forecasts gave an empty response. Give one in 'action_responses'."
    )
    assert note in result["notes"]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ("forecast: {}", "'forecast' is not the name of an action"),
        ("weather.get_forecasts: [1]", "A response must be a mapping"),
        ("weather.get_forecasts: {a: '{{ 1 + }}'}", "template"),
        ("weather.get_forecasts: {a: '{{ nobody }}'}", "'nobody' is undefined"),
        ("switch.turn_on: {}", "switch.turn_on never gives a response"),
    ],
)
def test_a_mistake_has_its_line(write, command, response, cause):
    scenario = f"name: a\nsteps: [{{event: morning}}]\naction_responses:\n  {response}"
    status, *output = command(*write(HOME, scenario))
    assert status
    assert "scenarios.yaml:4" in "".join(output)
    assert cause in "".join(output)


def test_changed_sees_an_edited_response_and_what_it_sets_off(write, report):
    scenario = f"name: a\n{rain(0)}\nsteps: [{{event: morning}}]"
    folder, file = write(HOME, scenario)

    def status():
        return report(folder, file, "--changed")[0]["status"]

    assert (status(), status()) == ("passed", "skipped")
    file.write_text(scenario.replace(rain(0), rain(1)))
    assert (status(), status()) == ("passed", "skipped")
    follower = (
        "  - {triggers: {trigger: state, entity_id: switch.sprinkler}, actions: []}"
    )
    (folder / "configuration.yaml").write_text(HOME + follower)
    assert status() == "passed"
