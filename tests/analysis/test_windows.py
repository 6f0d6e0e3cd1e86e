"""What the analysis makes of policies over time: sure findings, and gaps."""

from random import Random

import pytest

from .homes import analyse_text
from .test_doubts import DOOR, at, do, home, rule, turns

PUMP, FAN = "switch.pump", "fan.extractor"
ON, OFF = do("turn_on", PUMP), do("turn_off", PUMP)
RUNS = f"is_state('{PUMP}', 'on')"
SUNNY = "{{ is_state('binary_sensor.sunny', 'on') }}"
HOUR = 3600


def run(trigger, seconds, conditions=()):
    return rule(trigger, [ON, {"delay": seconds}, OFF], conditions)


def every(minutes):
    return {"trigger": "time_pattern", "minutes": f"/{minutes}"}


def quota(statistic, within, limit, **more):
    always = {statistic: RUNS, "within": within, "at_most": limit}
    return {"id": "quota", "always": always, **more}


@pytest.fixture
def found(tmp_path):
    def analyse(policy, *rules):
        report = analyse_text(tmp_path, home(*rules, policies=[policy]))
        (gap,) = report.coverage.gaps
        assert "depends on the past" in gap.cause
        analyse.findings = [f for f in report.shown() if f.policies]
        return [(finding.kind, *finding.automations) for finding in analyse.findings]

    return analyse


BROKEN, JOINTLY = [("violation", "rule0")], [("joint_violation", "rule0", "rule1")]


@pytest.mark.parametrize(
    ("within", "rules", "expected"),
    [
        ("today", [run(at("10:00"), 3 * HOUR)], BROKEN),
        ("today", [run(turns(DOOR), 3 * HOUR)], BROKEN),
        ("today", [run(turns(DOOR), 2 * HOUR)], []),
        ("today", [rule(at("10:00"), [ON]), rule(at("13:00"), [OFF])], BROKEN),
        ("today", [rule(at("10:00"), [ON]), rule(at("12:00"), [OFF])], []),
        ("today", [run(at("22:30"), 3 * HOUR, [SUNNY])], []),
        ("today", [run(at("23:00"), 5 * HOUR, [SUNNY])], BROKEN),
        ("24 hours", [run(at("22:30"), 3 * HOUR, [SUNNY])], BROKEN),
        ("today", [run(at("10:00"), 3 * HOUR), rule(at("11:00"), [OFF])], []),
        ("today", [run(at("08:00"), 5400), run(at("18:00"), 5400)], JOINTLY),
        ("today", [run(at("08:00"), 5400), run(at("18:00"), 5400, [SUNNY])], []),
        ("today", [run(every(30), 300)], BROKEN),
        ("today", [run(every(30), 150)], []),
        ("today", [run(every(30), 300), rule(turns(DOOR), [OFF])], []),
        ("this_week", [run(at("10:00"), HOUR)], BROKEN),
    ],
)
def test_two_hours_at_most(found, within, rules, expected):
    assert found(quota("total_time", within, "02:00:00"), *rules) == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([run(every(5), 60)], BROKEN),
        ([run(every(10), 60)], []),
        ([run(every(5), 400)], []),
        ([rule(every(5), [ON])], []),
        ([run(every(5), 60, [SUNNY])], []),
        ([run(turns(DOOR), 60)], []),
    ],
)
def test_six_starts_an_hour(found, rules, expected):
    assert found(quota("starts", HOUR, 6), *rules) == expected


def test_a_limit_from_the_variables_of_each_binding(found):
    policy = quota("total_time", "today", "limits.get(pump, '4 hours')") | {
        "forall": {"pump": PUMP},
        "variables": {"limits": {PUMP: "02:00:00"}},
    }
    assert found(policy, run(turns(DOOR), 3 * HOUR)) == BROKEN


def test_a_run_is_told_with_its_length(found):
    found(quota("total_time", "today", 2 * HOUR), run(turns(DOOR), 3 * HOUR))
    assert "that lasts for more than 2 hours" in found.findings[0].summary


def test_a_schedule_is_told_with_its_total(found):
    found(quota("starts", HOUR, 6), run(every(5), 60))
    assert "12 starts in 1 hour, and the limit is 6" in found.findings[0].summary


@pytest.mark.parametrize("seed", range(12))
def test_schedules_add_up_as_a_count_of_their_minutes_does(found, seed):
    random = Random(seed)
    starts = random.sample(range(0, 1440, 120), 4)
    runs = [(start + 61, random.randrange(10, 110)) for start in starts]
    day = [any((m - s) % 1440 < length for s, length in runs) for m in range(1440)]
    span = random.choice([240, 600, 2000])
    total = max(sum((day * 3)[first : first + span]) for first in range(1440))
    rules = [run(at(f"{s // 60:02}:{s % 60:02}"), 60 * length) for s, length in runs]
    is_over = seed % 2
    policy = quota("total_time", span * 60, total * 60 - is_over)
    assert bool(found(policy, *rules)) == is_over


def follows(until, seconds=600):
    return {"id": "follows", "never": {"after": RUNS, "until": until}, "for": seconds}


AIRED = f"is_state('{FAN}', 'on')"
STILL = f"{{{{ is_state('{FAN}', 'off') }}}}"


def airs_after(seconds):
    return rule(turns(DOOR), [ON, {"delay": seconds}, do("turn_on", FAN)], [STILL])


@pytest.mark.parametrize(
    ("until", "automation", "expected"),
    [
        (AIRED, airs_after(1200), BROKEN),
        (AIRED, airs_after(300), []),
        (f"is_state('{PUMP}', 'off')", run(turns(DOOR), 1200), BROKEN),
        (f"is_state('{PUMP}', 'off')", run(turns(DOOR), 300), []),
        # The pump was on already, so nothing is awaited.
        (AIRED, rule(turns(DOOR), [do("turn_off", FAN)], [f"{{{{ {RUNS} }}}}"]), []),
        ("is_state('binary_sensor.flow', 'on')", rule(turns(DOOR), [ON]), []),
    ],
)
def test_what_must_follow_in_time(found, until, automation, expected):
    assert found(follows(until), automation) == expected


@pytest.mark.parametrize(
    ("statistic", "side", "seconds", "expected"),
    [
        ("max", "at_most", 60, BROKEN),
        ("mean", "at_most", 1200, BROKEN),
        ("mean", "at_most", 60, []),
        ("min", "at_most", 60, []),
        ("change", "at_most", 1200, []),
        ("max", "at_least", 1200, []),
    ],
)
def test_a_setting_that_is_too_high(found, statistic, side, seconds, expected):
    always = {statistic: "states('number.flow')", "within": 600, side: 50}
    high, low = (do("set_value", "number.flow", value=value) for value in (80, 50))
    boost = rule(turns(DOOR), [high, {"delay": seconds}, low])
    assert found({"id": "flow", "always": always}, boost) == expected


def test_automations_that_ask_about_such_a_policy_are_not_called_dead(tmp_path):
    asks = {"condition": "house_rules.policy_holds", "options": {"policy": "quota"}}
    broken = {"trigger": "house_rules.policy_broken", "options": {"policy": "quota"}}
    rules = (
        rule(turns(DOOR), [do("turn_on", FAN)], [{"not": [asks]}]),
        rule(broken, [do("turn_on", "light.lamp")]),
    )
    policy = quota("starts", HOUR, 6, on_violation=[OFF])
    report = analyse_text(tmp_path, home(*rules, policies=[policy]))
    assert not report.findings
    assert not any(gap.undecided for gap in report.coverage.gaps)
