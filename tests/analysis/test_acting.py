"""Automations that ask about policies, and policies that act."""

import pytest
import yaml

from custom_components.house_rules.compiler import response_automations
from custom_components.house_rules.compiler.actions import policy_conditions
from tests.folders import write_folder

from .homes import CASES, analyse, text_of

AIRING = {
    "id": "airing",
    "forall": {"window": {"domain": "cover"}, "ac": {"domain": "climate"}},
    "when": "window.area == ac.area",
    "never": "window.state == 'open' and ac.state == 'cool'",
}


def call(action, entity, **data):
    return {"action": action, "target": {"entity_id": entity}} | (
        {"data": data} if data else {}
    )


def changes(entity, to):
    return {"trigger": "state", "entity_id": entity, "to": to}


def allows(step, **more):
    return {"condition": "house_rules.allows", "options": step | more}


def own(name, **options):
    return {"trigger": f"house_rules.{name}", "options": options}


def rule(key, trigger, *steps, **more):
    return {"id": key, "triggers": [trigger], "actions": [*steps], **more}


COOL = call("climate.set_hvac_mode", "climate.r0", hvac_mode="cool")
OPEN = call("cover.open_cover", "cover.r0")
STOP = call("climate.turn_off", "{{ ac }}")
NOTIFY = {"action": "notify.phone", "data": {"message": "{{ ac.name }}"}}
HOT, STUFFY = changes("binary_sensor.hot", "on"), changes("binary_sensor.air", "on")
COOLS = rule("cool", HOT, COOL)
INSISTS = rule("insist", changes("climate.r0", "off"), COOL)


@pytest.fixture
def check(tmp_path):
    def run(*automations, solver="sat", rooms=2, others=(), scenes=(), **policy):
        config = {
            "house_rules": {"policies": [AIRING | policy, *others]},
            "automation": [*automations],
            "scene": [*scenes],
        }
        entities = [
            {"entity_id": f"{kind}.r{n}", "platform": "test", "area_id": f"r{n}"}
            for n in range(rooms)
            for kind in ("climate", "cover", "light")
        ]
        entities += (
            {"entity_id": entity, "platform": "test"}
            for entity in (HOT["entity_id"], STUFFY["entity_id"], "input_select.mode")
        )
        areas = [{"id": f"r{n}", "name": f"Room {n}"} for n in range(rooms)]
        folder = write_folder(
            tmp_path,
            yaml.safe_dump(config),
            core_entity_registry={"entities": entities},
            core_area_registry={"areas": areas},
        )
        return analyse(folder, solver)

    return run


def found(report):
    return sorted((f.kind, *sorted(f.automations)) for f in report.shown())


GUARDED = {
    "step": rule("cool", HOT, allows(COOL), COOL),
    "condition": rule("cool", HOT, COOL, conditions=[allows(COOL)]),
    "if": rule("cool", HOT, {"if": [allows(COOL)], "then": [COOL]}),
    "named policy": rule("cool", HOT, allows(COOL, policy=["airing"]), COOL),
    "after a wait": rule("cool", HOT, {"delay": 60}, allows(COOL), COOL),
    "broken by its trigger": rule(
        "cool", {"trigger": "state", "entity_id": "cover.r0"}, allows(COOL), COOL
    ),
    "area": rule("cool", HOT, allows(COOL | {"target": {"area_id": "r0"}}), COOL),
    "templates": rule(
        "cool",
        HOT,
        {"variables": {"mode": "{{ states('input_select.mode') }}", "n": 0}},
        allows(
            step := call(
                "climate.set_hvac_mode", "climate.r{{ n }}", hvac_mode="{{ mode }}"
            )
        ),
        step,
    ),
    "scene": rule(
        "cool",
        HOT,
        allows(call("scene.turn_on", "scene.cold")),
        {"scene": "scene.cold"},
    ),
}


@pytest.mark.parametrize("automation", GUARDED.values(), ids=GUARDED)
def test_guarded_automations_break_nothing(check, solver, automation):
    scenes = [{"name": "cold", "entities": {"climate.r0": "cool"}}]
    air = rule("air", STUFFY, allows(OPEN), OPEN)

    report = check(automation, air, solver=solver, scenes=scenes)

    assert not report.findings
    assert report.coverage.fully_modelled == 2


@pytest.mark.parametrize(
    "guard",
    [
        allows(COOL, policy="dark"),
        allows(COOL | {"target": {"entity_id": "climate.r1"}}),
        allows(COOL | {"data": {"hvac_mode": "heat"}}),
        allows({"action": "script.cool"}),
        allows(call("unheard.of", "climate.r0")),
    ],
    ids=["policy", "entity", "value", "script", "unknown"],
)
def test_a_guard_on_something_else_is_no_guard(check, guard):
    dark = {"id": "dark", "never": "is_state('light.r0', 'on')"}

    report = check(rule("cool", HOT, guard, COOL), others=[dark])

    assert found(report) == [("unguarded", "cool")]
    assert not report.coverage.gaps


def test_a_guard_does_not_stop_another_automation_from_running_second(check):
    report = check(GUARDED["step"], rule("air", STUFFY, OPEN))

    assert found(report) == [("joint_violation", "air", "cool")]


@pytest.mark.parametrize(
    "policy",
    [
        {"for": 60},
        {
            "never": [
                {"held": "window.state == 'open'", "for": 60},
                "ac.state == 'cool'",
            ]
        },
        {"when": {"condition": "time", "after": "23:00:00"}},
    ],
    ids=["for", "held", "clock"],
)
def test_a_guard_keeps_a_policy_about_time(check, policy):
    assert found(check(COOLS, **policy)) == [("unguarded", "cool")]
    guarded = check(GUARDED["step"], **policy).findings
    assert {finding.kind for finding in guarded} <= {"unenforced"}


def test_a_guard_that_always_refuses_leaves_a_dead_rule(check):
    report = check(INSISTS | {"conditions": [allows(COOL)]}, never="ac.state == 'cool'")

    assert found(report) == [("dead_rule", "insist")]


def test_a_guard_that_no_policy_bears_on_leaves_no_dead_branch(check):
    lamp = call("light.turn_on", "light.r0")
    step = {"if": [allows(lamp)], "then": [lamp], "else": [{"event": "refused"}]}

    assert not check(rule("lamp", HOT, step)).findings


@pytest.mark.parametrize("options", [{"policy": "gone"}, {"action": "{{ lipsum() }}"}])
def test_a_guard_that_cannot_be_worked_out_is_a_gap(check, options):
    report = check(rule("cool", HOT, allows(COOL, **options), COOL))

    assert not report.shown()
    assert report.coverage.fully_modelled == 0


def test_a_guard_on_too_many_bindings_is_a_gap(check, monkeypatch):
    monkeypatch.setattr(policy_conditions, "MOST_CASES", 1)

    report = check(GUARDED["step"], when="true")

    assert not report.shown()
    assert report.coverage.fully_modelled == 0


@pytest.mark.parametrize(
    "case",
    ["joint_window_opened_after_guarded_cooling", "unguarded_window_never_checked"],
)
def test_the_first_fix_is_the_guard_and_the_second_a_plain_condition(tmp_path, case):
    (finding,) = analyse(CASES / case).findings
    guard, plain = finding.fixes
    config = yaml.safe_load(text_of(case))
    automations = {each["id"]: each for each in config["automation"]}

    for key, pasted in zip(
        finding.automations, yaml.safe_load(guard.yaml), strict=True
    ):
        steps = automations[key].get("actions") or automations[key]["action"]
        assert pasted["condition"] == "house_rules.allows"
        steps.insert(-1, pasted)

    assert "put this before the step" in guard.description
    assert "house_rules" not in plain.yaml
    assert not analyse(write_folder(tmp_path, yaml.safe_dump(config))).shown()


def test_the_guard_of_a_fix_lets_later_steps_run(check):
    (finding,) = check(
        rule("cool", HOT, COOL, call("light.turn_on", "light.r0"))
    ).findings

    assert yaml.safe_load(finding.fixes[0].yaml) == [
        {"if": [allows(COOL)], "then": [COOL]}
    ]


@pytest.mark.parametrize(("delay", "races"), [(0, False), (60, True)])
def test_a_policy_holds_until_its_episode_starts(check, delay, races):
    holds = {"condition": "house_rules.policy_holds", "options": {"policy": "airing"}}
    both = "{{ is_state('cover.r1', 'open') and is_state('climate.r1', 'cool') }}"

    report = check(
        rule("on", HOT, call("light.turn_on", "light.r0"), conditions=[holds]),
        rule("off", HOT, call("light.turn_off", "light.r0"), conditions=[both]),
        **{"for": delay},
    )

    assert found(report) == ([("race", "off", "on")] if races else [])
    assert not report.coverage.gaps


@pytest.mark.parametrize(
    ("one", "other", "races"),
    [
        (own("policy_broken"), own("policy_broken", policy="airing"), True),
        (own("policy_broken"), changes("cover.r1", "open"), True),
        (own("policy_broken"), changes("cover.r1", "closed"), False),
        (own("policy_broken"), own("policy_restored"), False),
        (own("policy_broken"), own("policy_broken", severity="warning"), True),
        (own("policy_restored"), changes("cover.r1", "closed"), True),
        (own("conflict_found"), own("conflict_found", kind="loop"), True),
        (own("conflict_found", kind="race"), own("conflict_found", kind="loop"), False),
    ],
)
def test_when_our_own_triggers_fire_together(check, one, other, races):
    report = check(
        rule("on", one, call("light.turn_on", "light.r0")),
        rule("off", other, call("light.turn_off", "light.r0")),
    )

    assert found(report) == ([("race", "off", "on")] if races else [])
    assert not report.coverage.gaps


def test_a_trigger_for_another_severity_does_not_fire(check):
    report = check(
        rule("on", own("policy_broken"), call("light.turn_on", "light.r0")),
        rule(
            "off",
            own("policy_broken", severity="info"),
            call("light.turn_off", "light.r0"),
        ),
    )

    assert not report.findings


@pytest.mark.parametrize(
    "step",
    [
        STOP,
        call("climate.turn_off", "{{ ac.entity_id }}"),
        call("cover.close_cover", ["{{ window }}"]),
        {"action": "climate.turn_off", "target": {"area_id": "{{ window.area }}"}},
        {"if": "{{ window.state == 'open' }}", "then": [STOP]},
    ],
)
@pytest.mark.parametrize("delay", [0, 60])
def test_a_response_puts_right_and_overrides_nothing(check, step, delay):
    report = check(COOLS, on_violation=[step], **{"for": delay})

    assert not report.findings
    assert (report.coverage.automations, report.coverage.gaps) == (1, ())


def test_so_does_an_automation_that_the_policy_triggers(check):
    step = call("climate.turn_off", "{{ trigger.binding.ac }}")

    assert not check(COOLS, rule("stop", own("policy_broken"), step)).findings


@pytest.mark.parametrize(
    ("policy", "shown"),
    [
        ({"on_violation": [NOTIFY]}, True),
        ({"on_violation": [call("unheard.of", "{{ ac }}")]}, False),
        ({"resolve": "priority"}, False),
    ],
)
def test_whether_other_answers_leave_a_policy_unguarded(check, policy, shown):
    (finding,) = check(COOLS, **policy).findings

    assert (finding.kind, finding.shown_by_default) == ("unguarded", shown)


def test_priority_does_not_undo_by_opening(check):
    shuts = rule("shut", HOT, call("cover.close_cover", "cover.r0"))
    never = "window.state == 'closed' and ac.state == 'cool'"

    assert found(check(shuts, never=never, resolve="priority")) == [
        ("unguarded", "shut")
    ]


@pytest.mark.parametrize("delay", [0, 60])
def test_no_answer_hides_a_violation(check, delay):
    policy = {"on_violation": [STOP], "resolve": "priority", "for": delay}

    assert found(check(rule("both", HOT, OPEN, COOL), **policy)) == [
        ("violation", "both")
    ]


@pytest.mark.parametrize("delay", [0, 60])
def test_a_response_loops_with_an_automation_that_insists(check, solver, delay):
    report = check(INSISTS, solver=solver, on_violation=[STOP], **{"for": delay})

    assert found(report) == [("loop", "airing.on_violation", "insist")]
    (finding,) = report.shown()
    assert "“Airing (on_violation)”" in finding.summary
    assert {place.file for place in finding.locations} == {"configuration.yaml"}


def test_a_guard_ends_that_loop(check):
    polite = INSISTS | {"conditions": [allows(COOL)]}

    assert not check(polite, on_violation=[STOP]).findings


def test_responses_loop_with_each_other(check):
    again = call("climate.set_hvac_mode", "{{ ac }}", hvac_mode="cool")

    report = check(on_violation=[STOP], on_restore=[again])

    assert ("loop", "airing.on_restore", "airing.on_violation") in found(report)


def test_a_lamp_that_shows_the_policy_is_no_fault(check):
    on, off = (call(f"light.turn_{verb}", "light.r0") for verb in ("on", "off"))

    assert not check(on_violation=[on], on_restore=[off]).findings


@pytest.mark.parametrize(
    "policy",
    [
        {"never": {"held": "window.state == 'open'", "for": 60}},
        {"when": {"condition": "time", "after": "23:00:00"}},
        {"clear_when": "window.state == 'closed'"},
        {"forall": {"window": {"domain": "valve"}, "ac": {"domain": "climate"}}},
    ],
    ids=["held", "clock", "clear_when", "empty set"],
)
def test_a_response_to_what_time_brings_is_not_dead(check, policy):
    assert not check(on_violation=[NOTIFY], on_restore=[NOTIFY], **policy).findings


def test_a_response_may_break_another_policy_and_gets_a_fix(check):
    dark = {
        "id": "dark",
        "never": "is_state('light.r0', 'on') and is_state('a.b', 'c')",
    }
    on = call("light.turn_on", "light.r0")

    (finding,) = check(on_violation=[on], others=[dark]).findings

    assert (finding.automations, finding.policies) == (
        ("airing.on_violation",),
        ("dark",),
    )
    assert [yaml.safe_load(fix.yaml)[0].keys() for fix in finding.fixes] == [
        {"condition", "options"},
        {"if", "then"},
    ]


@pytest.mark.parametrize("shared", [False, True])
def test_bindings_are_left_out_only_if_they_set_the_same_entity(check, shared):
    rooms = response_automations.MOST_ALIKE + 2
    last = f"climate.r{rooms - 1}"
    insists = rule(
        "insist", changes(last, "off"), COOL | {"target": {"entity_id": last}}
    )
    steps = [
        STOP,
        call("light.turn_on", "light.r0" if shared else "light.{{ ac.area }}"),
    ]

    report = check(insists, rooms=rooms, on_violation=steps)

    assert bool(report.coverage.gaps) is shared
    assert [f.kind for f in report.shown()] == ([] if shared else ["loop"])
