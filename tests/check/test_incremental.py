"""After any edits, the checker says what starting afresh would, and does less."""

import gc
import os

import pytest

from custom_components.house_rules.check.configuration_checker import (
    ConfigurationChecker,
    check,
)
from custom_components.house_rules.check.tracked_inputs import TrackedHome
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from tests.folders import write_folder

from .editing import Home

SEEDS = range(int(os.environ.get("HOUSE_RULES_SEEDS", "8")))


def compare(checker, folder):
    """Check a folder in both ways, and return the report."""
    home = load_folder(folder)
    policy_config = parse_policies(home.house_rules, home.inventory)
    assert not policy_config.mistakes
    policies, priorities = policy_config.policies, policy_config.priorities
    report = checker.check(home, policies, priorities)
    afresh = check(home, policies, solver="sat", priorities=priorities)
    assert report.as_dict(everything=True) == afresh.as_dict(everything=True)
    return report


@pytest.mark.parametrize("seed", SEEDS)
def test_random_edits(seed, tmp_path):
    home, checker = Home(seed), ConfigurationChecker("sat")
    reports = [compare(checker, home.write(tmp_path))]
    for _ in range(15):
        print(home.edit())  # noqa: T201
        reports.append(compare(checker, home.write(tmp_path)))
    assert any(report != reports[0] for report in reports)


def twice(condition, action="{event: done}"):
    """Return two automations, of which the second finds every cache warm."""
    return "automation:\n" + "".join(
        f"  - id: {key}\n    triggers: {{trigger: event, event_type: bell}}\n"
        f"    conditions: {condition}\n    actions: {action}\n"
        for key in "ab"
    )


RIVAL = """\
  - id: rival
    triggers: {trigger: event, event_type: bell}
    actions: {action: light.turn_off, entity_id: light.old}
"""
MEMBERS = "{{ expand('group.g') | map(attribute='entity_id') | list }}"
SHARED = {
    "domain": twice("{condition: state, entity_id: input_select.mode, state: old}")
    + "input_select: {mode: {options: [day, OLD]}}",
    "template": twice(
        "[]", f'{{action: light.turn_on, target: {{entity_id: "{MEMBERS}"}}}}'
    )
    + f"{RIVAL}group: {{g: [light.OLD]}}",
    "scene": twice("[]", "{scene: scene.s}")
    + f"{RIVAL}scene: [{{name: s, entities: {{group.g: 'on'}}}}]\n"
    + "group: {g: [light.OLD]}",
    "run by hand": twice("{condition: trigger, id: none}").replace(
        "id: a", "alias: old"
    )
    + "script:\n s:\n  sequence:"
    + " {action: automation.trigger, entity_id: automation.OLD}",
}


@pytest.mark.parametrize("text", SHARED.values(), ids=SHARED)
def test_no_cache_hides_what_a_second_automation_depends_on(tmp_path, text):
    checker = ConfigurationChecker("sat")
    before, after = (
        compare(checker, write_folder(tmp_path, text.replace("OLD", word)))
        for word in ("old", "new")
    )
    assert len(before.findings) != len(after.findings)


POLICY = """\
house_rules:
  policies:
    - id: p
      forall: {x: {entity_id: [light.a, light.b]}}
      never: x.state == 'on' and is_state('binary_sensor.door', 'on')
"""
LIGHTS = """\
automation:
  - id: lights
    triggers: {trigger: state, entity_id: light.a, to: 'off'}
    actions:
      - {action: light.turn_on, entity_id: light.a}
"""
GUARD = """\
      - condition: house_rules.allows
        options: {action: light.turn_on, target: {entity_id: light.a}}
"""
GUARDED = LIGHTS.replace("      - {action", GUARD + "      - {action")
RESPONSE = "{action: light.turn_off, target: {entity_id: '{{ x }}'}}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (POLICY + LIGHTS, f"{POLICY}      on_violation: {RESPONSE}\n{LIGHTS}"),
        (POLICY + LIGHTS, f"{POLICY}      resolve: priority\n{LIGHTS}"),
        (
            POLICY + LIGHTS,
            f"{POLICY}      on_violation: {{action: a.b, entity_id: a.c}}\n{LIGHTS}",
        ),
        (POLICY + GUARDED, POLICY.replace(" and ", " # ") + GUARDED),
    ],
    ids=["response", "resolve", "unknown response", "guard"],
)
def test_a_policy_is_edited_and_put_back(tmp_path, before, after):
    checker = ConfigurationChecker("sat")
    first, edited, last = (
        compare(checker, write_folder(tmp_path, text))
        for text in (before, after, before)
    )
    assert first == last != edited


def rooms(count, edit=("", "")):
    """Return rooms that have a policy, a trigger and a script in common."""
    return (
        "house_rules:\n  policies:\n    - id: p\n"
        "      forall: {x: {domain: light}}\n"
        "      never: x.state == 'on' and is_state('sun.sun', 'above_horizon')\n"
        "script:\n  common: {sequence: {action: siren.turn_on, entity_id: siren.all}}\n"
        "automation:\n"
        + "".join(
            f"  - id: {action}_{n}\n"
            "    triggers: {trigger: event, event_type: bell}\n"
            "    actions:\n"
            f"      - {{action: light.turn_{action}, entity_id: light.l{n}}}\n"
            "      - action: script.common\n"
            for n in range(count)
            for action in ("on", "off")
        )
    ).replace(*edit, 1)


def test_moved_lines_cost_no_work(tmp_path):
    checker = ConfigurationChecker("sat")
    before = compare(checker, write_folder(tmp_path, rooms(2)))
    after = compare(checker, write_folder(tmp_path, "#\n#\n" + rooms(2)))
    assert checker.memo.done == 0
    lines = [[p.line for p in r.findings[0].locations] for r in (before, after)]
    assert [line + 2 for line in lines[0]] == lines[1]


@pytest.mark.parametrize(
    "edit",
    [
        ("light.turn_off", "light.toggle"),
        ("id: on_0\n", "id: on_0\n    alias: Bright\n"),
        ("id: on_0\n", "id: on_0\n    initial_state: false\n"),
    ],
    ids=["action", "alias", "disabled"],
)
def test_the_work_for_an_edit_does_not_grow_with_the_home(tmp_path, edit):
    def work(count):
        checker = ConfigurationChecker("sat")
        compare(checker, write_folder(tmp_path, rooms(count)))
        compare(checker, write_folder(tmp_path, rooms(count, edit)))
        return checker.memo.done

    assert 0 < work(2) == work(5)


def test_the_homes_of_earlier_rounds_are_let_go(tmp_path):
    def houses():
        gc.collect()
        return sum(type(each) is TrackedHome for each in gc.get_objects())

    checker, text, before = ConfigurationChecker("sat"), rooms(3), houses()
    for n in range(3):
        text = text.replace(f"id: on_{n}\n", f"id: on_{n}\n    alias: Edited\n")
        compare(checker, write_folder(tmp_path, text))
    assert houses() - before <= 1


def test_a_new_entity_does_not_disturb_device_automations(tmp_path):
    def home(count):
        step = "{device_id: d, domain: light, type: turn_on, entity_id: r0}"
        entities = [
            {"entity_id": f"light.l{n:03}", "id": f"r{n}", "platform": "test"}
            for n in range(count)
        ]
        text = f"automation: {{triggers: {{trigger: tag}}, actions: {step}}}"
        return write_folder(tmp_path, text, core_entity_registry={"entities": entities})

    checker = ConfigurationChecker("sat")
    compare(checker, home(100))
    compare(checker, home(101))
    assert checker.memo.done == 0


def automations(*rules):
    """Return automations, each from its id, its trigger and its steps."""
    return "automation:\n" + "".join(
        f"  - {{id: {key}, triggers: {trigger}, actions: [{steps}]}}\n"
        for key, trigger, steps in rules
    )


ON, OFF = (f"{{action: light.turn_{x}, entity_id: light.a}}" for x in ("on", "off"))
LIT = "{trigger: state, entity_id: light.a, to: 'on', id: light}"
#: A loop, and an automation that puts a stop to it.
LOOP = [
    ("undo", LIT, OFF),
    (
        "redo",
        "{trigger: state, entity_id: light.a, to: 'off', for: 5}",
        f"{{condition: state, entity_id: switch.go, state: 'on'}}, {ON}, {{event: go}}",
    ),
]
STOP = (
    "stop",
    "{trigger: event, event_type: go}",
    "{action: switch.turn_off, entity_id: switch.go}",
)


@pytest.mark.parametrize(
    ("bystander", "kind"),
    [
        (("start", "{trigger: event, event_type: bell}", ON), "override"),
        (("typo", LIT, "{condition: trigger, id: lihgt}, {event: lit}"), "dead_rule"),
    ],
    ids=["an override that it hid", "a fix beside it"],
)
def test_what_depends_on_a_loop_is_redone_when_that_is_stopped(
    tmp_path, bystander, kind
):
    checker = ConfigurationChecker("sat")
    looping, stopped = (
        {f.kind for f in compare(checker, write_folder(tmp_path, text)).shown()}
        for text in (automations(bystander, *LOOP), automations(bystander, *LOOP, STOP))
    )
    assert "loop" in looping - stopped
    assert kind in stopped
