"""On random homes, Z3 and python-sat find the same faults."""

from random import Random

import pytest
import yaml

from .homes import analyse_text

SWITCHES = ["light.a", "switch.b", "input_boolean.c"]
LEVEL = "input_number.level"
POLICIES = [
    {"id": "both", "never": "is_state('light.a', 'on') and is_state('switch.b', 'on')"},
    {"id": "low", "always": f"states('{LEVEL}') | float(0) < 8", "for": 30},
    {
        "id": "night",
        "when": {"condition": "time", "after": "22:00:00", "before": "06:00:00"},
        "always": "is_state('input_boolean.c', 'off')",
    },
]


def trigger(random: Random):
    state = {"trigger": "state", "entity_id": random.choice([*SWITCHES, LEVEL])}
    return random.choice(
        [
            state,
            {
                **state,
                "entity_id": "light.a",
                "to": "on",
                "for": random.choice([0, 10]),
            },
            {**state, "entity_id": random.choice(SWITCHES), "to": "off"},
            {
                "trigger": "numeric_state",
                "entity_id": LEVEL,
                "above": random.randrange(9),
            },
            {"trigger": "time", "at": random.choice(["07:00:00", "23:00:00"])},
            {"trigger": "time_pattern", "minutes": "/30"},
            {"trigger": "sun", "event": "sunset"},
            {"trigger": "event", "event_type": "ping"},
        ]
    )


def condition(random: Random):
    entity = random.choice(SWITCHES)
    state = {
        "condition": "state",
        "entity_id": entity,
        "state": random.choice(["on", "off"]),
    }
    return random.choice(
        [
            state,
            {**state, "for": 20},
            {
                "condition": "numeric_state",
                "entity_id": LEVEL,
                "below": random.randrange(9),
            },
            {"condition": "time", "after": "20:00:00", "weekday": ["sat"]},
            {"condition": "sun", "after": "sunset"},
        ]
    )


def action(random: Random):
    verb = random.choice(["turn_on", "turn_off", "toggle"])
    call = {"action": f"homeassistant.{verb}", "entity_id": random.choice(SWITCHES)}
    value = {"value": random.randrange(11)}
    return random.choice(
        [
            *[call] * 4,
            {"action": "input_number.set_value", "entity_id": LEVEL, "data": value},
            {"action": "input_number.increment", "entity_id": LEVEL},
            {"if": condition(random), "then": call},
            {"delay": 15},
            {"wait_for_trigger": trigger(random), "timeout": 60},
            {"event": "ping"},
        ]
    )


def home(random: Random) -> str:
    automations = [
        {
            "id": f"rule_{number}",
            "mode": random.choice(["single", "restart", "queued"]),
            "triggers": [trigger(random)],
            "conditions": [condition(random) for _ in range(random.randrange(2))],
            "actions": [action(random) for _ in range(random.randint(1, 3))],
        }
        for number in range(4)
    ]
    return yaml.safe_dump(
        {
            "input_number": {"level": {"min": 0, "max": 10}},
            "house_rules": {"policies": [random.choice(POLICIES)]},
            "automation": automations,
        }
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_solvers_agree(tmp_path, seed):
    pytest.importorskip("z3", reason="z3-solver is absent", exc_type=ImportError)
    text = home(Random(seed))

    z3, sat = (analyse_text(tmp_path, text, solver) for solver in ("z3", "sat"))

    assert {f.id for f in z3.shown()} == {f.id for f in sat.shown()}
