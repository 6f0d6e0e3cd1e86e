"""A dead rule names its smallest cause, at its lines, and has a fix if one is clear."""

import pytest
import yaml
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_capture_events

from tests.analysis.homes import analyse_text

GATE = """
    automation:
      - id: gate
        triggers: {trigger: state, entity_id: binary_sensor.gate, to: "on"}
        conditions:
          - {condition: state, entity_id: switch.pump, state: "on"}
          - %s
          - {condition: time, weekday: mon}
          - %s
        actions: {event: ran}
"""
OTHER = "{condition: state, entity_id: switch.fan, state: 'off'}"


def hall(state):
    return f"{{condition: state, entity_id: light.hall, state: '{state}'}}"


def lines(finding):
    return [place.line for place in finding.locations]


def test_two_conditions_of_four_contradict_each_other(tmp_path):
    (finding,) = analyse_text(tmp_path, GATE % (hall("on"), hall("off"))).findings

    assert finding.summary == (
        "“gate” can never run: the condition that light.hall is on and "
        "the condition that light.hall is off cannot both be true."
    )
    assert lines(finding)[:2] == [6, 8]
    assert "condition: or" in finding.fixes[0].yaml


def test_a_condition_contradicts_the_trigger(tmp_path):
    closed = "{condition: state, entity_id: binary_sensor.gate, state: 'off'}"

    (finding,) = analyse_text(tmp_path, GATE % (OTHER, closed)).findings

    assert "gate is off is never true when binary_sensor.gate" in finding.summary
    assert lines(finding)[0] == 8
    assert "the condition or the trigger" in finding.advice


@pytest.mark.parametrize(
    ("condition", "kind", "cause"),
    [
        (hall("On"), "dead_rule", "is never 'On', only on or off"),
        ("{condition: trigger, id: gate}", "dead_rule", "no trigger has the id 'gate'"),
        ('"{{ now().hour > 22 and now().hour < 6 }}"', "dead_rule", "`{{ now().hour"),
        ("\"{{ states('light.hall') }}\"", "template_error", "gives `on` or `off`"),
        (
            '"{{ trigger.event.data.x == 1 }}"',
            "template_error",
            "trigger does not give",
        ),
    ],
)
def test_a_single_condition_is_one_finding(tmp_path, condition, kind, cause):
    (finding,) = analyse_text(tmp_path, GATE % (condition, OTHER)).findings

    assert (finding.kind, lines(finding)[0]) == (kind, 6)
    assert cause in finding.summary


def above(limit):
    condition = {
        "condition": "numeric_state",
        "entity_id": "sensor.heat",
        "above": limit,
    }
    step = {"event": "ran", "event_data": {"above": limit}}
    return {"conditions": [condition], "sequence": [step]}


OTHER_OPTION = {"conditions": [yaml.safe_load(OTHER)], "sequence": [{"event": "other"}]}
SHADOWED = [{"choose": [above(20), OTHER_OPTION, above(30)]}]
KNOCK = {"trigger": "event", "event_type": "knock"}


@pytest.mark.parametrize(
    "home",
    [
        {"automation": [{"id": "heat", "triggers": KNOCK, "actions": SHADOWED}]},
        {"script": {"heat": {"sequence": SHADOWED}}},
        {"intent_script": {"Heat": {"action": SHADOWED}}},
    ],
)
def test_a_hidden_option_names_the_one_that_hides_it(tmp_path, home):
    (finding,) = analyse_text(tmp_path, yaml.safe_dump(home)).findings

    assert finding.summary.endswith(
        "option 3 of a 'choose' can never run: whenever it applies, "
        "option 1 of a 'choose' is taken instead."
    )
    assert "move option 3 of a 'choose' up" in finding.fixes[0].description


def heat(options, **more):
    automation = {"id": "heat", "triggers": KNOCK, "actions": [{"choose": options}]}
    return yaml.safe_dump({"automation": [automation | more]})


def test_a_hidden_option_names_the_condition_that_helps_to_hide_it(tmp_path):
    text = heat([above(20), OTHER_OPTION], conditions=above(25)["conditions"])

    (finding,) = analyse_text(tmp_path, text).findings

    assert "only past the condition that sensor.heat is above 25" in finding.summary


def test_what_a_wrong_template_explains_is_not_told_again(tmp_path):
    broken = OTHER_OPTION | {"conditions": "{{ level | int(0) < 9 }}"}
    text = heat([broken, above(20), above(30), above(40)])

    found = {f.kind: f for f in analyse_text(tmp_path, text).findings}

    assert "`level`" in found["template_error"].summary
    assert found["dead_rule"].summary.startswith("In “heat”, option 3 ")
    assert found["dead_rule"].summary.endswith("Nor can 1 more of its branches.")


def test_a_fix_of_several_parts_names_the_automation_once(tmp_path):
    text = heat([above(20), above(30), above(40)])

    (finding,) = analyse_text(tmp_path, text).findings

    assert {fix.description.count("“heat”") for fix in finding.fixes} == {1}


@pytest.mark.parametrize(
    ("entity", "state", "fix"),
    [
        ("climate.hall", "cooling", "attribute: hvac_action"),
        ("alarm_control_panel.home", "armed", "- armed_home\n- armed_away"),
    ],
)
def test_a_state_that_stands_for_something_else(tmp_path, entity, state, fix):
    trigger = {"trigger": "state", "entity_id": entity, "to": state}

    (finding,) = analyse_text(tmp_path, heat([above(20)], triggers=trigger)).findings

    assert fix in finding.fixes[0].yaml


def test_a_condition_on_an_attribute_loads_without_its_for(tmp_path):
    held = {"condition": "state", "entity_id": "fan.a", "attribute": "b", "state": "c"}
    text = heat([above(20)], conditions=held | {"for": 5})

    (finding,) = analyse_text(tmp_path, text).findings

    assert (finding.kind, yaml.safe_load(finding.fixes[0].yaml)) == ("not_loaded", held)


async def test_a_hidden_option_runs_once_it_is_moved(hass, tmp_path):
    home = {"script": {"written": {"sequence": SHADOWED}}}
    (finding,) = analyse_text(tmp_path, yaml.safe_dump(home)).findings
    home["script"]["moved"] = {"sequence": yaml.safe_load(finding.fixes[0].yaml)}
    assert await async_setup_component(hass, "script", home)
    hass.states.async_set("sensor.heat", "35")
    events = async_capture_events(hass, "ran")

    for name in home["script"]:
        await hass.services.async_call("script", name, blocking=True)
    await hass.async_block_till_done()

    assert [event.data["above"] for event in events] == [20, 30]


def test_a_scripts_variables_may_be_anything(tmp_path):
    tests = ["kind is defined and kind == 'a'", "kind == 'b'", "kind is not defined"]
    options = [OTHER_OPTION | {"conditions": f"{{{{ {test} }}}}"} for test in tests]
    script = {"variables": {"kind": "a"}, "sequence": [{"choose": options}]}

    assert not analyse_text(
        tmp_path, yaml.safe_dump({"script": {"s": script}})
    ).findings


@pytest.mark.parametrize(
    ("entity", "test", "old", "new"),
    [
        ("person.kim", {"to": "Home"}, ["not_home"], ["home"]),
        ("person.kim", {"to": "away"}, ["home"], ["not_home"]),
        (
            "cover.blind",
            {"trigger": "numeric_state", "above": 50},
            ["open", {"current_position": 9}],
            ["open", {"current_position": 90}],
        ),
        ("sensor.heat", {"from": "unavilable"}, ["unavailable"], ["20"]),
        (
            "zone.home",
            {"attribute": "persons", "to": 0},
            ["1", {"persons": ["person.kim"]}],
            ["0", {"persons": []}],
        ),
        (
            "light.hall",
            {"attribute": "brightness", "to": "255"},
            ["on", {"brightness": 1}],
            ["on", {"brightness": 255}],
        ),
    ],
)
async def test_a_value_that_never_comes(hass, tmp_path, entity, test, old, new):
    def automation(name, trigger):
        step = {"event": "ran", "event_data": {"name": name}}
        return {"id": name, "triggers": [trigger], "actions": [step]}

    trigger = {"trigger": "state", "entity_id": entity, **test}
    written = automation("written", trigger)
    (finding,) = analyse_text(
        tmp_path, yaml.safe_dump({"automation": [written]})
    ).shown()
    fix = yaml.safe_load(finding.fixes[0].yaml)
    mended = automation("mended", fix[0] if isinstance(fix, list) else trigger | fix)
    hass.states.async_set(entity, *old)
    await async_setup_component(hass, "automation", {"automation": [written, mended]})
    events = async_capture_events(hass, "ran")

    hass.states.async_set(entity, *new)
    await hass.async_block_till_done()

    assert [event.data["name"] for event in events] == ["mended"]


@pytest.mark.parametrize(
    ("steps", "cause", "fix"),
    [
        (
            [
                {"wait_for_trigger": KNOCK, "timeout": 5, "continue_on_timeout": False},
                {
                    "if": "{{ wait.completed }}",
                    "then": {"event": "a"},
                    "else": {"event": "b"},
                },
            ],
            "the wait before it times out, but that ends the run",
            {"continue_on_timeout": True},
        ),
        (
            [
                {"action": "automation.turn_off", "entity_id": "automation.own"},
                {"event": "a"},
            ],
            "that also ends its run",
            {"data": {"stop_actions": False}},
        ),
    ],
)
def test_a_step_that_ends_the_run_is_the_cause(tmp_path, steps, cause, fix):
    home = {"automation": [{"alias": "Own", "triggers": KNOCK, "actions": steps}]}

    (finding,) = analyse_text(tmp_path, yaml.safe_dump(home)).shown()

    assert cause in finding.summary
    assert yaml.safe_load(finding.fixes[0].yaml) == fix


def test_one_wrong_state_is_one_finding(tmp_path):
    lit = {"trigger": "state", "entity_id": "light.hall", "to": "On"}
    automations = [
        {"id": name, "triggers": [{**lit}, *more], "actions": {"event": name}}
        for name, more in (("dead", []), ("half dead", [KNOCK]), ("dead too", []))
    ]

    report = analyse_text(tmp_path, yaml.safe_dump({"automation": automations}))

    (shown,) = report.shown()
    assert [f.same_cause_as for f in report.findings] == [None, shown.id, shown.id]


def test_a_zone_may_be_called_away(tmp_path):
    away = "{condition: state, entity_id: person.kim, state: Away}"
    zone = "    zone: {name: Away, latitude: 1, longitude: 1}\n"

    assert not analyse_text(tmp_path, GATE % (away, OTHER) + zone).findings
