"""A policy's `variables`, in its formulas, its message and its responses."""

import json

import pytest
from pytest_homeassistant_custom_component.common import async_mock_service

from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.logic.formula import Opaque
from custom_components.house_rules.logic.policy import nodes_of
from custom_components.house_rules.model.inventory import Inventory
from tests.manual import examples_by_heading

ROOMS = {"room": {"domain": "sensor"}}


def policy(**keys):
    return {"id": "rule", "forall": ROOMS, "always": "room.value >= limit"} | keys


async def test_a_limit_for_each_room(home):
    for name, area in {"a": "bedroom", "b": "bathroom", "c": "den", "d": None}.items():
        home.add(f"sensor.{name}", "18", area, device_class="temperature")
    await home.start(examples_by_heading("docs/policies.md")["Variables"])
    assert sorted(event["message"] for event in home.events) == [
        "D is below 19°",
        "bathroom: B is below 21°",
        "den: C is below 19°",
    ]


@pytest.mark.parametrize(
    "variables",
    [
        {"limit": 20},
        {"limit": "20"},
        {"limit": "{{ base + 2 }}", "base": 18},
        {"limit": "base + 2", "base": 18},
        {"limit": "limits[room.area]", "limits": {"den": 20}},
        {"limit": "limits.get(room, 5)", "limits": {"sensor.a": 20}},
        {"limit": "limits[room.area]", "limits": {"den": "room.attributes.least"}},
        {"limit": "states('input_number.least') | int"},
        {"limit": "20 if room.area == name else 5", "name": "den"},
        {"limit": "20 if area_name(room.entity_id) in names else 5", "names": ["den"]},
    ],
)
async def test_ways_to_give_one(home, variables):
    calls = async_mock_service(home.hass, "test", "heat")
    home.add("sensor.a", "20", "den", least=20)
    home.add("input_number.least", "20")
    step = {"action": "test.heat", "data": {"to": "{{ limit + 1 }}"}}
    rule = policy(variables=variables, message="Under {{ limit }}", on_violation=step)
    await home.start_with(policies=[rule])
    assert not home.events
    await home.set("sensor.a", "19")
    assert [event["message"] for event in home.events] == ["den: Under 20"]
    assert [call.data["to"] for call in calls] == [21]


async def test_one_follows_what_it_reads(home):
    home.add("sensor.a", "20")
    home.add("input_number.least", "20")
    variables = {"limit": "{{ states('input_number.least') }}"}
    await home.start_with(policies=[policy(variables=variables)])
    await home.set("input_number.least", "21")
    await home.set("input_number.least", "19")
    assert home.story == ["started", "restored"]


async def test_text_stays_text(home):
    home.add("sensor.a", "1")
    text = 'it\'s 100%} \\ "cold" }} here'
    variables = {"limit": 5, "text": text, "whole": "{{ room.name }}: {{ text }}"}
    await home.start_with(policies=[policy(variables=variables, message="{{ whole }}")])
    assert home.events[0]["message"] == f"A: {text}"


async def test_a_misspelt_area_is_pointed_out(home):
    home.add("sensor.a", "20", "kitchen")
    variables = {"limits": {"kitchin": 22}, "limit": "limits.get(room.area, 19)"}
    await home.start_with(policies=[policy(variables=variables)])
    assert "Did you mean 'kitchen'?" in home.repair_text("mistake_missing_in_rule")


def test_many_rooms_are_understood_and_policies_keep_their_own_values():
    limits = {f"room_{number}": 18 + number % 9 for number in range(500)}
    variables = {"limits": limits, "limit": "limits.get(room.area, 19)"}
    total = {"sum": {"x": {"domain": "sensor"}}, "of": "x.value", "at_most": "limit"}
    written = [
        policy(id="a", variables=variables),
        policy(id="b", variables={"limit": 5}),
        policy(id="c", variables=variables, always=total),
    ]
    a, b, _ = policies = parse_policies([{"policies": written}], Inventory()).policies
    assert a.holds != b.holds
    assert not any(isinstance(node, Opaque) for node in nodes_of(policies))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"variables": [1]}, "Give each variable its value"),
        ({"variables": {"limit": "a + 1", "a": "limit - 1"}}, "depends on itself"),
        ({"variables": {"limit": 1, "room": 1}}, "'room' is already in use"),
        ({"variables": {"limit": 1, "my limit": 1}}, "cannot be the name"),
        ({"variables": {"limit": None}}, "A value is missing"),
        ({"variables": {"limt": 1}}, "Did you mean 'limt'?"),
        ({"variables": {"limit": "room.aera"}}, "Did you mean 'area'?"),
        ({"variables": {"limit": "warm"}}, "compares a number with text"),
        ({"variables": {"limit": "{% if 1 %}2{% endif %}"}}, "a if test else b"),
        (
            {"variables": {"limit": "states('a.b') + 1"}, "message": "{{ limit }}"},
            "Put | float after the state",
        ),
    ],
)
def test_mistakes(keys, cause):
    written = json.loads(json.dumps({"policies": [policy(**keys)]}))
    (mistake,) = parse_policies([written], Inventory()).mistakes
    assert cause in str(mistake)


async def test_an_entity_id_is_not_taken_for_its_reading(home):
    home.add("sensor.co2", "1500")
    home.add("input_number.limit", "1000")
    policy = {"id": "p", "variables": {"limit": "input_number.limit"}}
    await home.start_with(
        policies=[policy | {"always": "states('sensor.co2') < limit"}]
    )
    assert "write states(" in home.repair_text(*home.repairs)
