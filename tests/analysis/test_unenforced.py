"""A policy is kept only if some automation is bound to answer what breaks it."""

import pytest
import yaml

from .homes import analyse_text

SINK, BOILER = "binary_sensor.sink", "binary_sensor.boiler"
LEAK = {
    "forall": {"leak": [SINK, BOILER]},
    "when": "leak.state == 'on'",
    "always": "is_state('valve.main', 'closed')",
    "for": 300,
}
NIGHT = {
    "when": {"condition": "time", "after": "23:00:00", "before": "06:00:00"},
    "always": "is_state('lock.front', 'locked')",
    "for": 600,
}
HOT = {
    "when": "states('sensor.attic') | float(0) > 30",
    "always": "is_state('fan.attic', 'on')",
}
AWAY = {
    "when": "not is_state('person.ann', 'home') and not is_state('person.bo', 'home')",
    "always": "is_state('lock.front', 'locked')",
    "for": 300,
}
CRITICAL = {"severity": "critical"}


def act(action, entity):
    return {"action": action, "entity_id": entity}


def changes(entity, to="on", **more):
    return {"trigger": "state", "entity_id": entity, "to": to, **more}


def above(limit):
    return {"trigger": "numeric_state", "entity_id": "sensor.attic", "above": limit}


def at(time):
    return {"trigger": "time", "at": time}


def state(entity, value, **more):
    return {"condition": "state", "entity_id": entity, "state": value, **more}


def rule(trigger, *actions, **more):
    return {"triggers": [trigger], "actions": [*actions], **more}


CLOSE, LOCK = act("valve.close_valve", "valve.main"), act("lock.lock", "lock.front")
FAN = act("fan.turn_on", "fan.attic")
WET = changes([SINK, BOILER])
POLL = {"trigger": "time_pattern", "minutes": "/1"}


def home(policy, *rules):
    automations = [{"id": f"a{n}", **each} for n, each in enumerate(rules)]
    policies = {"policies": [{"id": "it", **policy}]}
    return yaml.safe_dump({"automation": automations, "house_rules": policies})


@pytest.fixture
def unenforced(tmp_path):
    """Return a home's one finding of this kind, if it has any."""

    def run(policy, *rules, more="", solver="sat"):
        report = analyse_text(tmp_path, home(policy, *rules) + more, solver)
        assert not report.coverage.undecided
        found = [f for f in report.findings if f.kind == "unenforced"]
        assert len(found) <= 1
        return found[0] if found else None

    return run


KEPT = {
    "every sensor": (LEAK, rule(WET, CLOSE)),
    "a delay that fits": (LEAK, rule(WET, {"delay": 200}, CLOSE)),
    "a poll": (LEAK, rule(POLL, CLOSE)),
    "a chain": (
        LEAK,
        rule(WET, act("input_boolean.turn_on", "input_boolean.flood")),
        rule(changes("input_boolean.flood"), CLOSE),
    ),
    "a response": (LEAK | {"on_violation": [CLOSE]},),
    "the same limit": (HOT, rule(above(30), FAN)),
    "a stricter limit": (HOT, rule(above(28), FAN)),
    "on the hour": (NIGHT, rule(at("23:00:00"), LOCK)),
    "before the hour": (NIGHT, rule(at("22:30:00"), LOCK)),
    "just after the hour": (NIGHT, rule(at("23:05:00"), LOCK)),
    "an empty room's light is off already": (
        {
            "when": "is_state('binary_sensor.den', 'off')"
            " and is_state('person.ann', 'not_home')",
            "never": "is_state('light.den', 'on')",
        },
        rule(changes("binary_sensor.den", "off"), act("light.turn_off", "light.den")),
    ),
    "only a person can": (LEAK | {"always": "is_state('binary_sensor.tap', 'off')"},),
    "only disarming would": (
        {
            "never": "is_state('alarm_control_panel.house', 'armed_away')"
            " and is_state('binary_sensor.window', 'on')"
        },
    ),
}


@pytest.mark.parametrize("case", KEPT)
def test_a_policy_that_is_kept_has_no_finding(unenforced, case):
    policy, *rules = KEPT[case]
    finding = unenforced(policy | CRITICAL, *rules)
    assert not finding, finding.summary


DOUBTED = {
    "an unknown action": (LEAK, rule(WET, {"action": "{{ states('sensor.what') }}"})),
    "a sensor that may be a group": (LEAK, rule(changes("binary_sensor.any"), CLOSE)),
    "a response that only tells": (LEAK | {"on_violation": [{"event": "wet"}]},),
    "a poll that looks back": (
        LEAK,
        rule(POLL, CLOSE, conditions=[state(SINK, "on", **{"for": 100})]),
    ),
    "a count of people": (AWAY, rule(changes("zone.home", "0"), LOCK)),
    "a chosen time": (NIGHT, rule(at("input_datetime.bed"), LOCK)),
    "a reading right on the limit": (
        HOT | {"when": "states('sensor.attic') | float(0) >= 30"},
        rule(above(30), FAN),
    ),
}


@pytest.mark.parametrize("case", DOUBTED)
def test_what_may_be_an_answer_makes_it_only_possible(unenforced, case):
    policy, *rules = DOUBTED[case]
    assert unenforced(policy | CRITICAL, *rules).certainty == "possible"


#: Each with a part of its summary, and of its first fix.
FAULTS = {
    "a sensor left out": (
        [LEAK, rule(changes(SINK), CLOSE)],
        f"{BOILER} changes to on",
        f"entity_id: {BOILER}",
    ),
    "a long for": (
        [LEAK, rule(WET | {"for": 600}, CLOSE)],
        "but not within 5 minutes",
        "for: '00:04:00'",
    ),
    "a long delay": (
        [LEAK, rule(WET, {"delay": 600}, CLOSE)],
        "but not within 5 minutes",
        "delay: '00:04:00'",
    ),
    "nothing at all": (
        [LEAK | CRITICAL],
        "The same goes for binary_sensor.",
        "valve.close_valve",
    ),
    "a laxer limit": ([HOT, rule(above(35), FAN)], "sensor.attic changes to", None),
    "a condition": (
        [LEAK, rule(WET, CLOSE, conditions=[state("person.ann", "not_home")])],
        "only in other circumstances",
        None,
    ),
    "a person left out": (
        [AWAY, rule(changes("person.ann", "not_home"), LOCK)],
        "person.bo changes to not_home",
        "entity_id: person.bo",
    ),
    "too late at night": (
        [NIGHT, rule(at("23:30:00"), LOCK)],
        "but not within 10 minutes",
        None,
    ),
    "no schedule": ([NIGHT | CRITICAL], "the time passes 23:00", "at: '23:00:00'"),
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_explained_and_fixed(unenforced, case, solver):
    parts, summary, fix = FAULTS[case]
    finding = unenforced(*parts, solver=solver)
    assert finding.shown_by_default, finding.summary
    assert summary in finding.summary
    assert fix in finding.fixes[0].yaml if fix else finding.advice


def test_a_policy_that_nothing_answers_may_be_meant_only_to_warn(unenforced):
    assert unenforced(LEAK).on_request


def test_a_switch_may_hold_back_all_but_a_critical_answer(unenforced):
    answer = rule(WET, CLOSE, conditions=[state("input_boolean.automatic", "on")])
    assert not unenforced(LEAK, answer).shown_by_default
    assert unenforced(LEAK | CRITICAL, answer).shown_by_default


def test_an_absent_file_may_have_the_answer(unenforced):
    more = "automation ui: !include automations.yaml"
    assert unenforced(LEAK | CRITICAL, more=more).certainty == "possible"


def test_a_dead_answer_is_reported_once(unenforced):
    assert not unenforced(LEAK | CRITICAL, rule(changes([SINK, BOILER], "wet"), CLOSE))


def test_a_pasted_automation_keeps_the_policy(unenforced):
    (fix,) = unenforced(LEAK | CRITICAL).fixes
    assert not unenforced(LEAK | CRITICAL, *yaml.safe_load(fix.yaml))


def test_a_fix_unlocks_only_if_the_policy_asks_for_that(unenforced):
    smoke = "is_state('binary_sensor.smoke', 'on')"
    locked = "is_state('lock.front', 'locked')"
    escape = unenforced({"when": smoke, "never": locked} | CRITICAL)
    assert "lock.unlock" in escape.fixes[0].yaml
    quiet = unenforced({"when": locked, "never": smoke} | CRITICAL)
    assert not quiet or not quiet.fixes


def test_no_trigger_is_added_to_an_automation_that_also_unlocks(unenforced):
    answer = rule(changes(SINK), CLOSE, act("lock.unlock", "lock.front"))
    (fix,) = unenforced(LEAK, answer).fixes
    assert fix.description == "Add this automation."


def test_no_fix_is_offered_that_starts_a_race(unenforced):
    rival = rule(changes(BOILER), act("valve.open_valve", "valve.main"))
    finding = unenforced(LEAK | CRITICAL, rival)
    assert finding.advice
    assert not finding.fixes
