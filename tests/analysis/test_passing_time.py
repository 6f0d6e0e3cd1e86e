"""Violations that the passing of time completes, after an automation has run."""

import pytest

from .homes import analyse_text
from .test_doubts import at, do, rule, turns
from .test_ordinary_breaches import (
    BRIEFLY,
    DARK_AT_NIGHT,
    DARK_BY_DAY,
    DARKEN,
    LAMP,
    LIGHT,
    LIT,
    ROOM,
    SWITCH,
    having,
)

EVENING = rule(at("20:00:00"), [LIGHT])
SUNSET = rule({"trigger": "sun", "event": "sunset", "offset": -3600}, [LIGHT])
ON_WEEKDAYS = {"condition": "time", "weekday": ["mon", "tue", "wed", "thu", "fri"]}


def shown(folder, solver, *rules, policy):
    report = analyse_text(folder, having(*rules, policy=policy), solver)
    assert not report.coverage.gaps
    return [(finding.kind, *finding.automations) for finding in report.shown()]


def after(seconds):
    return rule(turns(LAMP, **{"for": seconds}), [DARKEN])


@pytest.mark.parametrize(
    ("others", "is_left_on"),
    [
        ([], True),
        ([rule(at("22:00:00"), [DARKEN])], False),
        ([rule(at("23:00:00"), [DARKEN])], False),
        ([rule(at("23:30:00"), [DARKEN])], True),
        ([rule(at("19:00:00"), [DARKEN])], True),
        ([rule(at("22:00:00"), [DARKEN], [ON_WEEKDAYS])], True),
        (
            [
                rule(at("22:00:00"), [do("turn_on", SWITCH)]),
                rule(turns(SWITCH), [DARKEN]),
            ],
            False,
        ),
        ([after(7200)], False),
        ([after(14400)], True),
        ([rule(turns(ROOM, "off"), [DARKEN])], False),
    ],
)
def test_what_is_left_on_for_the_night(tmp_path, solver, others, is_left_on):
    found = shown(tmp_path, solver, EVENING, *others, policy=DARK_AT_NIGHT)

    assert found == [("violation", "rule0")] * is_left_on


@pytest.mark.parametrize(
    ("others", "is_left_on"),
    [
        ([], True),
        ([rule(at("20:05:00"), [DARKEN])], False),
        ([rule(at("20:15:00"), [DARKEN])], True),
        ([after(300)], False),
        ([after(900)], True),
    ],
)
def test_what_is_left_on_for_longer_than_it_may(tmp_path, solver, others, is_left_on):
    found = shown(tmp_path, solver, EVENING, *others, policy=BRIEFLY)

    assert found == [("violation", "rule0")] * is_left_on


@pytest.mark.parametrize(
    ("lighting", "policy", "is_fault"),
    [
        (rule(at("06:00:00"), [LIGHT]), DARK_AT_NIGHT, False),
        (rule(at("04:55:00"), [LIGHT]), {**DARK_AT_NIGHT, "for": 600}, False),
        (rule(at("04:45:00"), [LIGHT]), {**DARK_AT_NIGHT, "for": 600}, True),
        (rule(at("02:00:00"), [LIGHT]), DARK_BY_DAY, True),
        (SUNSET, DARK_AT_NIGHT, True),
        (EVENING, {"id": "late", "never": [LIT, "now().hour >= 22"]}, True),
    ],
)
def test_the_forbidden_hours_must_be_near(tmp_path, solver, lighting, policy, is_fault):
    found = shown(tmp_path, solver, lighting, policy=policy)

    assert found == [("violation", "rule0")] * is_fault


@pytest.mark.parametrize(
    ("time", "is_left_on"), [("22:55:00", False), ("09:00:00", True)]
)
def test_a_schedule_follows_a_run_at_dusk(tmp_path, time, is_left_on):
    rules = SUNSET, rule(at(time), [DARKEN])

    found = shown(tmp_path, "sat", *rules, policy=DARK_AT_NIGHT)

    assert found == [("violation", "rule0")] * is_left_on


def test_the_example_says_that_time_passes(tmp_path):
    text = having(EVENING, policy={**DARK_AT_NIGHT, "for": 600})

    (finding,) = analyse_text(tmp_path, text).shown()

    assert finding.witness.lines[-2:] == (
        "Time passes until 23:00.",
        "The policy “Night” is broken 10 minutes later.",
    )
