"""Rules against Home Assistant: random scripts end in the same states in both."""

from copy import deepcopy
from datetime import timedelta
from itertools import product
from random import Random

import pytest
from homeassistant.core import Context
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.script import DEFAULT_MAX, Script
from homeassistant.helpers.template import TemplateEnvironment
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import async_fire_time_changed

from custom_components.house_rules.analysis.rules import PARENT, USER, reading
from custom_components.house_rules.analysis.symbolic.events import TriggeringEvent
from custom_components.house_rules.analysis.symbolic.runs import EntryPath, SymbolicRun
from custom_components.house_rules.analysis.symbolic.state import State
from custom_components.house_rules.compiler.automations import CompiledAutomations
from custom_components.house_rules.compiler.context.shared_definitions import (
    SharedDefinitions,
)
from custom_components.house_rules.compiler.effects.analysis_home import AnalysisHome
from custom_components.house_rules.compiler.jinja.symbols import lift
from custom_components.house_rules.compiler.jinja.vocabulary import NOT_WHEN_LIMITED
from custom_components.house_rules.logic.formula import Const
from custom_components.house_rules.model.configuration import Automation, Configuration
from custom_components.house_rules.model.inventory import Entity, Inventory
from tests.analysis.homes import analyse_text

FLAGS = [f"input_boolean.{name}" for name in "abc"]
START = {"trigger": "homeassistant", "event": "start"}


def rule_for(actions, trigger=START, options=(), **scripts):
    config = {"triggers": trigger, "actions": actions, **dict(options)}
    automation = Automation(
        key="a", entity_id="automation.a", config=config, location=None
    )
    configuration = Configuration(
        folder="/",
        inventory=Inventory(),
        automations=(automation,),
        scripts={
            f"script.{name}": steps if isinstance(steps, dict) else {"sequence": steps}
            for name, steps in scripts.items()
        },
    )
    (rule,) = CompiledAutomations(AnalysisHome(configuration)).running
    return rule


def condition(random: Random):
    if random.random() < 0.3:
        return {"condition": "template", "value_template": "{{ kept == 'on' }}"}
    return {
        "condition": "state",
        "entity_id": random.choice(FLAGS),
        "state": random.choice(["on", "off"]),
        "enabled": random.random() < 0.9,
    }


def steps(random: Random, depth: int):
    return [step(random, depth) for _ in range(random.randint(1, 3))]


def step(random: Random, depth: int):
    flag = random.choice(FLAGS)
    verb = random.choice(["turn_on", "turn_off", "toggle", "turn_{{ kept }}"])
    call = {"action": f"input_boolean.{verb}", "target": {"entity_id": flag}}
    simple = [
        *[call] * 4,
        {**call, "enabled": False},
        condition(random),
        {"variables": {"kept": f"{{{{ states('{flag}') }}}}"}},
    ]
    if not depth or random.random() < 0.4:
        return random.choice(simple)
    one, other = steps(random, depth - 1), steps(random, depth - 1)
    options = [{"conditions": condition(random), "sequence": s} for s in (one, other)]
    return random.choice(
        [
            {"if": condition(random), "then": one, "else": other},
            {"if": condition(random), "then": [*one, {"stop": "done"}]},
            {"choose": options, "default": call},
            {"repeat": {"count": 2, "sequence": one}},
            {"sequence": one},
            {"sequence": [condition(random), simple[-1]]},
            {"parallel": [{"sequence": one}]},
            {"repeat": {"for_each": [1], "sequence": [condition(random), simple[-1]]}},
        ]
    )


async def test_building_blocks_mean_what_they_do_in_home_assistant(hass):
    await async_setup_component(
        hass, "input_boolean", {"input_boolean": dict.fromkeys("abc")}
    )
    random = Random(1)
    for _ in range(150):
        actions = [{"variables": {"kept": "off"}}, *steps(random, 2), *steps(random, 2)]
        before = {reading(flag): Const(hass.states.get(flag).state) for flag in FLAGS}
        state = State(lambda _: None).set(before)
        rule = rule_for(actions)

        run = SymbolicRun(EntryPath(rule, *rule.starts), TriggeringEvent(state, state))
        script = Script(hass, cv.SCRIPT_SCHEMA(actions), "test", "test")
        await script.async_run(context=Context())

        assert not rule.gaps
        for flag in FLAGS:
            assert run.state.read(reading(flag)).value == hass.states.get(flag).state


def turn_on(flag=FLAGS[0], **more):
    return {"action": "input_boolean.turn_on", "entity_id": flag, **more}


async def both_outcomes(hass, actions, **scripts):
    """Return a rule, and the flags that are on after it and after the real run."""
    config = {
        "input_boolean": dict.fromkeys("abc"),
        "script": {
            name: steps if isinstance(steps, dict) else {"sequence": steps}
            for name, steps in scripts.items()
        },
        "automation": {
            "alias": "a",
            "triggers": {"trigger": "event", "event_type": "go"},
            "actions": actions,
        },
    }
    rule = rule_for(deepcopy(actions), **deepcopy(scripts))
    for domain in (*config, "homeassistant", "scene"):
        assert await async_setup_component(hass, domain, config)
    hass.bus.async_fire("go")
    await hass.async_block_till_done()
    off = State(lambda _: None).set({reading(flag): Const("off") for flag in FLAGS})
    run = SymbolicRun(EntryPath(rule, *rule.starts), TriggeringEvent(off, off))
    return (
        rule,
        [flag for flag in FLAGS if run.state.read(reading(flag)) is Const("on")],
        [flag for flag in FLAGS if hass.states.is_state(flag, "on")],
    )


@pytest.mark.parametrize("place", ["step", "condition"])
@pytest.mark.parametrize(
    "template",
    [
        *("{{ 1 < 2 }}", "{{ 0 }}", "{{ 'off' }}", "{{ 'false' }}", "{{ [] }}"),
        *("{{ wanted }}", "{{ not wanted }}", "{{ trigger is defined }}"),
        *("{{ wanted > 0 }}", "{{ now().hour < 25 }}", "{{ true or now() }}"),
        "{{ is_state('input_boolean.c', 'off') }}",
        "{{ states.input_boolean.c.state == 'off' }}",
    ],
)
async def test_enabled_is_a_limited_template_with_no_variables(hass, place, template):
    never = {"condition": "template", "value_template": "{{ 0 }}", "enabled": template}
    step = {"if": [never], "then": turn_on()}
    actions = [
        {"variables": {"wanted": True}},
        turn_on(enabled=template) if place == "step" else step,
        turn_on(FLAGS[1]),
    ]

    rule, modelled, real = await both_outcomes(hass, actions)

    assert modelled == real
    assert bool(rule.gaps) == (FLAGS[1] not in real)


@pytest.mark.parametrize(
    ("template", "starts"), [("{{ yes }}", 1), ("{{ no }}", 0), ("{{ now() }}", 0)]
)
def test_a_trigger_is_enabled_by_its_trigger_variables(template, starts):
    trigger = {**START, "enabled": template}

    rule = rule_for([], trigger, {"trigger_variables": {"yes": True}})

    assert len(rule.starts) == starts


async def test_the_names_that_a_limited_template_lacks_are_home_assistants(hass):
    limited = TemplateEnvironment(hass, limited=True)

    assert {
        name
        for table in (limited.globals, limited.filters, limited.tests)
        for name, function in table.items()
        if getattr(function, "__name__", "") == "unsupported"
    } == NOT_WHEN_LIMITED


SET, IF_SET = {"variables": {"x": 1}}, {"if": "{{ x == 1 }}", "then": turn_on()}
COUNT = {"variables": {"x": "{{ x + 1 }}"}}


@pytest.mark.parametrize(
    "actions",
    [
        [{"parallel": [SET, turn_on(FLAGS[1])]}, IF_SET],
        [{"parallel": [{"sequence": [SET, IF_SET]}, {"sequence": [SET, IF_SET]}]}],
        [{"parallel": [IF_SET, SET]}],
        [
            {"parallel": [{"wait_template": "{{ true }}"}]},
            {"if": "{{ wait is defined }}", "then": turn_on()},
        ],
        [{"action": "script.sets"}, IF_SET],
        [{"repeat": {"while": "{{ x < 1 }}", "sequence": COUNT}}, IF_SET],
        [{"repeat": {"count": 9, "sequence": SET}}, IF_SET],
    ],
)
async def test_variables_have_home_assistants_scopes(hass, actions):
    actions = [{"variables": {"x": 0}}, *actions]

    rule, modelled, real = await both_outcomes(hass, actions, sets=[SET])

    assert not rule.gaps
    assert modelled == real


@pytest.mark.parametrize(
    "actions",
    [
        [{"parallel": [{"sequence": [{"delay": 1}, SET]}, IF_SET]}],
        [{"parallel": [{"sequence": [{"delay": 1}, IF_SET]}, SET]}],
        [{"parallel": [{"sequence": [{"delay": 1}, SET]}, COUNT]}, IF_SET],
        [{"repeat": {"count": 9, "sequence": COUNT}}, IF_SET],
    ],
)
def test_a_variable_that_depends_on_timing_or_on_many_turns_is_a_gap(actions):
    assert rule_for([{"variables": {"x": 0}}, *actions]).gaps


def test_max_limits_the_runs():
    assert rule_for([], START, {"mode": "queued", "max": 2}).most_runs == 2
    assert rule_for([], START, {"mode": "queued"}).most_runs == DEFAULT_MAX


def toggle(flag):
    return {"action": "input_boolean.toggle", "entity_id": flag}


@pytest.mark.parametrize("mode", ["single", "restart", "queued"])
async def test_a_script_cannot_wait_for_itself(hass, mode):
    sequence = [toggle(FLAGS[0]), {"action": "script.again"}, toggle(FLAGS[1])]

    rule, modelled, real = await both_outcomes(
        hass, {"action": "script.again"}, again={"mode": mode, "sequence": sequence}
    )

    assert not rule.gaps
    assert modelled == real == FLAGS[:2]


async def test_a_single_automation_cannot_run_itself(hass):
    again = {"action": "automation.trigger", "entity_id": "automation.a"}

    rule, modelled, real = await both_outcomes(hass, [toggle(FLAGS[0]), again])

    assert not rule.gaps
    assert modelled == real == FLAGS[:1]


async def test_a_script_that_starts_itself_again_is_a_loop(hass):
    is_off = {"condition": "state", "entity_id": FLAGS[1], "state": "off"}
    sequence = [
        toggle(FLAGS[0]),
        is_off,
        turn_on(FLAGS[1]),
        {"action": "script.again"},
    ]

    rule, modelled, real = await both_outcomes(
        hass,
        {"action": "script.again"},
        again={"mode": "parallel", "sequence": sequence},
    )

    assert not rule.gaps
    assert modelled == real == [FLAGS[1]]


def test_a_script_that_calls_itself_with_ever_new_data_is_a_gap():
    call = {"action": "script.again", "data": {"n": "{{ n | default(0) + 1 }}"}}

    rule = rule_for(call, again={"mode": "parallel", "sequence": [turn_on(), call]})

    assert [gap.cause for gap in rule.gaps] == ["script.again calls itself"]


@pytest.mark.parametrize("first", [[], [turn_on(FLAGS[2])]])
async def test_a_script_gives_its_response(hass, first):
    is_on = {"condition": "state", "entity_id": FLAGS[2], "state": "on"}
    pick = [
        {"variables": {"answer": {"flag": FLAGS[1]}}},
        {"if": is_on, "then": {"stop": "", "response_variable": "answer"}},
    ]
    actions = [
        *first,
        {"action": "script.pick", "response_variable": "picked"},
        {
            "action": "input_boolean.turn_on",
            "target": {"entity_id": "{{ picked.flag | default('input_boolean.a') }}"},
        },
    ]

    rule, modelled, real = await both_outcomes(hass, actions, pick=pick)

    assert not rule.gaps
    assert modelled == real


SNAPSHOT = {
    "action": "scene.create",
    "data": {
        "scene_id": "before",
        "snapshot_entities": FLAGS[:2],
        "entities": {FLAGS[2]: "on"},
    },
}
RESTORE = {"action": "scene.turn_on", "entity_id": "scene.before"}


async def test_a_snapshot_puts_entities_back(hass):
    actions = [turn_on(), SNAPSHOT, toggle(FLAGS[:2]), RESTORE]

    rule, modelled, real = await both_outcomes(hass, actions)

    assert not rule.gaps
    assert modelled == real == [FLAGS[0], FLAGS[2]]


def written_by(rule):
    return {
        (write.entity, getattr(write.value, "value", None))
        for step in rule.starts[0].steps
        for write in getattr(step, "writes", ())
    }


def test_another_runs_snapshot_may_hold_any_state():
    rule = rule_for(RESTORE, save=[SNAPSHOT])

    assert not rule.gaps
    assert written_by(rule) == {*product(FLAGS[:2], ("on", "off")), (FLAGS[2], "on")}


def test_a_snapshot_of_computed_entities_is_a_gap():
    data = {"scene_id": "before", "snapshot_entities": "{{ lights }}"}

    assert rule_for(RESTORE, save=[{**SNAPSHOT, "data": data}]).gaps


def test_a_name_with_a_fixed_start_is_one_of_the_actions_that_match():
    step = turn_on(action="input_boolean.turn_{{ states('sensor.wish') }}")

    rule = rule_for(step)

    assert not rule.gaps
    assert written_by(rule) == {(FLAGS[0], "on"), (FLAGS[0], "off")}


@pytest.mark.parametrize("place", ["trigger", "condition", "step", "nowhere"])
def test_a_target_has_the_values_that_were_tested_for(place):
    trigger = {"trigger": "event", "event_type": "go"}
    test = {"condition": "{{ trigger.event.data.flag in ['input_boolean.a'] }}"}
    if place == "trigger":
        trigger["event_data"] = {"flag": FLAGS[0]}
    actions = [*[test] * (place == "step"), turn_on("{{ trigger.event.data.flag }}")]

    rule = rule_for(actions, trigger, {"conditions": [test] * (place == "condition")})

    assert bool(rule.gaps) == (place == "nowhere")
    assert written_by(rule) == (set() if rule.gaps else {(FLAGS[0], "on")})


def test_the_items_of_an_events_list_can_be_tested():
    step = {"if": "{{ repeat.item.kind == 'bin' }}", "then": turn_on()}
    loop = {"for_each": "{{ trigger.event.data.entries }}", "sequence": step}

    rule = rule_for({"repeat": loop}, {"trigger": "event", "event_type": "go"})

    assert not rule.gaps
    assert written_by(rule) == {(FLAGS[0], "on")}


def test_triggers_share_their_steps_if_they_differ_only_in_a_message():
    actions = [
        {"variables": {"why": "{{ trigger.id }}", "text": "Because {{ why }}"}},
        {"action": "script.tell", "data": {"words": "{{ text }}", "flag": FLAGS[0]}},
    ]
    tell = [
        {"action": "notify.me", "data": {"message": "{{ words }}"}},
        {"action": "input_boolean.turn_on", "target": {"entity_id": "{{ flag }}"}},
    ]

    rule = rule_for(actions, [START, START], tell=tell)

    assert rule.starts[0].steps is rule.starts[1].steps
    assert written_by(rule) == {(FLAGS[0], "on")}


def test_a_script_that_only_notifies_is_not_followed():
    tell = [{"if": condition(Random(1)), "then": {"action": "notify.me"}}] * 40

    rule = rule_for(
        {"action": "script.outer"},
        outer={"sequence": {"action": "script.tell"}},
        tell=tell,
    )

    assert [s.action for s in rule.starts[0].steps if hasattr(s, "action")] == [
        "notify.me"
    ]


def test_a_trigger_with_no_entities_never_fires():
    rule = rule_for(turn_on(), [{"trigger": "state", "entity_id": []}, START])

    assert not rule.gaps
    assert [start.trigger.id for start in rule.starts] == ["1"]


def test_a_retried_action_is_that_action():
    step = turn_on(action="retry.action", data={"action": "input_boolean.turn_off"})

    assert written_by(rule_for(step)) == {(FLAGS[0], "off")}


@pytest.mark.parametrize(
    ("on_error", "is_modelled"),
    [
        ({"action": "notify.phone"}, True),
        ({"action": "script.tell"}, True),
        ({"action": "script.act"}, False),
        (turn_on(), False),
        ({"event": "failed"}, False),
    ],
)
def test_a_retried_action_may_only_tell_of_its_failure(on_error, is_modelled):
    data = {"action": "input_boolean.turn_off", "on_error": [on_error]}
    step = turn_on(action="retry.action", data=data)

    rule = rule_for(step, tell=[{"action": "notify.phone"}], act=[turn_on()])

    assert (not rule.gaps) == is_modelled
    assert written_by(rule) == ({(FLAGS[0], "off")} if is_modelled else set())


@pytest.mark.parametrize("in_script", [False, True])
@pytest.mark.parametrize(
    "items",
    [
        *("not_set", "none", "5", "'a, b'", "{'a': 1}", "[]", "['a']"),
        "['a'] if is_state('input_boolean.c', 'off') else 'a'",
        "['a'] if is_state('input_boolean.c', 'on') else not_set",
    ],
)
async def test_a_repeat_for_each_of_no_list_ends_the_run(hass, items, in_script):
    repeat = {"repeat": {"for_each": f"{{{{ {items} }}}}", "sequence": [turn_on()]}}
    first = {"action": "script.loop"} if in_script else repeat

    rule, modelled, real = await both_outcomes(
        hass, [first, turn_on(FLAGS[1])], loop=[repeat]
    )

    assert modelled == real
    assert not rule.gaps


@pytest.mark.parametrize("template", ["now().hour == 5", "is_state('', 'on')"])
def test_a_template_trigger_that_reads_no_entity_gives_none(template):
    trigger = {"trigger": "template", "value_template": f"{{{{ {template} }}}}"}
    step = {"if": "{{ trigger.entity_id is not none }}", "then": turn_on()}

    rule = rule_for(step, trigger)

    assert not rule.gaps
    assert not written_by(rule)


def test_scripts_that_multiply_are_cut_short():
    scripts = {f"s{n}": [{"action": f"script.s{n + 1}"}] * 4 for n in range(30)}

    rule = rule_for({"action": "script.s0"}, **scripts, s30=[{"delay": 1}])

    assert [gap.cause for gap in rule.gaps] == [
        "It has too many steps to follow them all"
    ]


def test_paths_do_not_multiply():
    random = Random(1)
    toggle = {"action": "input_boolean.toggle", "entity_id": FLAGS[0]}

    rule = rule_for([{"if": condition(random), "then": toggle} for _ in range(60)])

    assert not rule.gaps
    assert len(rule.starts[0].steps) < 300


@pytest.mark.parametrize(
    "action",
    [
        "light.turn_on",
        {"repeat": 3},
        {"variables": 3},
        {"action": "light.turn_on", "data": {"brightness": "{{ 1 +"}},
        {"event": "ping", "event_data": 3},
        {"choose": [{"conditions": 3, "sequence": []}]},
    ],
)
def test_a_malformed_step_is_a_gap_and_not_a_crash(action):
    assert rule_for([action]).gaps


@pytest.mark.parametrize(("data", "seconds"), [({}, 300), ({"duration": 20}, 20)])
def test_a_timer_runs_for_its_configured_time_unless_given_another(data, seconds):
    timer = Entity(id="timer.t", name="T", capabilities={"duration": "00:05:00"})
    home = Configuration(folder="/", inventory=Inventory(entities={timer.id: timer}))

    (write,) = SharedDefinitions(AnalysisHome(home)).timer_length(
        "timer.start", timer.id, lift(data)
    )

    assert write.value.value == seconds


@pytest.mark.parametrize(("command_class", "gaps"), [(112, 0), ("135", 0), (37, 1)])
def test_a_z_wave_setting_sets_no_entity(command_class, gaps):
    data = {"entity_id": "switch.a", "command_class": command_class, "value": 1}

    assert len(rule_for([{"action": "zwave_js.set_value", "data": data}]).gaps) == gaps


@pytest.mark.parametrize("unique", ["context.id", "now().timestamp()"])
def test_a_run_can_wait_for_the_answer_to_its_own_notification(unique):
    answer = {
        "trigger": "event",
        "event_type": "tap",
        "event_data": {"id": "{{ yes }}"},
    }
    actions = [
        {"variables": {"yes": f"{{{{ 'YES_' ~ {unique} }}}}"}},
        {"wait_for_trigger": answer},
        {"condition": "{{ wait.trigger.event.data.id == yes }}"},
        {"action": "light.turn_on", "entity_id": "light.a"},
    ]

    assert not rule_for(actions).gaps


@pytest.mark.parametrize(
    "trigger",
    [
        {"trigger": "event", "event_type": "go"},
        {"trigger": "time_pattern", "seconds": "*"},
    ],
)
async def test_what_a_run_sets_has_the_context_that_it_really_has(hass, trigger):
    actions = {"action": "input_boolean.turn_on", "entity_id": FLAGS[0]}
    config = {"automation": {"triggers": trigger, "actions": actions}}
    await async_setup_component(hass, "input_boolean", {"input_boolean": {"a": None}})
    await async_setup_component(hass, "automation", config)
    hass.bus.async_fire("go", context=Context(user_id="ann"))
    async_fire_time_changed(hass, dt_util.utcnow() + timedelta(seconds=2))
    await hass.async_block_till_done()
    await hass.services.async_call(
        "automation", "turn_off", {"entity_id": "all"}, blocking=True
    )
    real = hass.states.get(FLAGS[0])

    rule = rule_for([actions], trigger)
    off = State(lambda _: None).set({reading(FLAGS[0]): Const("off")})
    after = SymbolicRun(
        EntryPath(rule, rule.starts[0]), TriggeringEvent(off, off)
    ).state

    assert real.state == "on"
    for field, value in (
        (USER, real.context.user_id),
        (PARENT, real.context.parent_id),
    ):
        assert (after.read(reading(FLAGS[0], field)).value is None) is (value is None)


@pytest.mark.parametrize(("most", "loops"), [(1, False), (2, True)])
def test_a_run_beyond_max_is_dropped_and_so_makes_no_loop(tmp_path, most, loops):
    text = f"""
        input_boolean: {{a: }}
        automation:
          - mode: queued
            max: {most}
            triggers: {{trigger: state, entity_id: input_boolean.a, to: null}}
            actions:
              - {{action: input_boolean.toggle, entity_id: input_boolean.a}}
              - delay: 1
        """

    findings = analyse_text(tmp_path, text).findings

    assert any(f.kind == "loop" and f.certainty == "certain" for f in findings) == loops
