"""Translated conditions pass, fail and raise when Home Assistant's do."""

from random import Random

import pytest
from homeassistant.components.binary_sensor import device_condition as binary
from homeassistant.exceptions import ConditionError
from homeassistant.helpers import condition
from homeassistant.helpers import config_validation as cv
from homeassistant.setup import async_setup_component

from custom_components.house_rules.compiler.conditions.translate_conditions import (
    translate_condition,
)
from custom_components.house_rules.compiler.jinja.scope import Scope
from custom_components.house_rules.logic.formula import Opaque
from custom_components.house_rules.model.errors import ConfigError
from custom_components.house_rules.model.inventory import Entity, Inventory
from custom_components.house_rules.model.yaml_values import parse_duration

from .home import shuffle
from .world import Snapshot

TRIGGER = {"id": "1"}
SCOPE = Scope(Inventory(), variables={"trigger": TRIGGER, "minutes": 5})


def state(entity_id, wanted, **more):
    return {"condition": "state", "entity_id": entity_id, "state": wanted, **more}


def numeric(entity_id, **more):
    return {"condition": "numeric_state", "entity_id": entity_id, **more}


LEAVES = [
    state("light.a", "on"),
    state("Light.A, light.b", ["off", "unavailable"]),
    state(["light.a", "light.b"], "on", match="any"),
    state("light.a", "input_select.mode"),
    state("light.a", [5, 200], attribute="level"),
    state("light.a", "rainbow", attribute="effect"),
    state("light.b", "on", **{"for": "00:05"}),
    state("light.b", "off", **{"for": {"minutes": "{{ minutes }}"}}),
    state("light.b", "off", **{"for": "{{ states('input_number.limit') | int * 60 }}"}),
    state("light.b", "on", enabled=False),
    state("light.b", "on", enabled="{{ 1 > 2 }}"),
    numeric("sensor.x", above=5),
    numeric(["sensor.x", "sensor.y"], above="0", below=5.5),
    numeric("sensor.x", below="input_number.limit"),
    numeric("light.a", attribute="level", above=5),
    numeric("sensor.y", value_template="{{ state.state | float * 2 }}", above=10),
    numeric("sensor.y", value_template="{{ states('sensor.x') }}", below=6),
    *(
        {"condition": "time", **bounds}
        for bounds in (
            {"after": "22:00", "before": "06:00:00"},
            {"after": "06:00:00", "before": "18:30", "weekday": ["sat", "sun"]},
            {"after": "07:00", "before": "07:00"},
            {"before": "00:00"},
            {"before": "12:00"},
            {"after": "22:30", "before": "00:00", "weekday": "mon"},
            {"after": "input_datetime.wake"},
            {"after": "18:00", "before": "input_datetime.wake"},
        )
    ),
    *(
        {"condition": "sun", **bounds}
        for bounds in (
            {"after": "sunset"},
            {"after": "sunset", "before": "sunrise", "after_offset": "-01:00:00"},
            {"after": "sunrise", "before": "sunset", "before_offset": {"hours": -2}},
            {"options": {"before": "sunrise", "before_offset": 3600}},
        )
    ),
    {"condition": "zone", "entity_id": "person.p", "zone": "zone.home"},
    {"condition": "zone", "entity_id": "person.p", "zone": ["zone.home", "zone.work"]},
    {"condition": "trigger", "id": [0, 1]},
    {"condition": "trigger", "id": "other"},
    {"condition": "template", "value_template": "{{ states('sensor.x') | float > 5 }}"},
    {"condition": "template", "value_template": "{{ 1 }}"},
    "{{ is_state('light.b', 'on') }}",
]


def random_condition(random, depth):
    if not depth:
        return random.choice(LEAVES)
    parts = [
        random_condition(random, random.randrange(depth))
        for _ in range(random.randint(1, 3))
    ]
    connective = random.choice(("and", "or", "not"))
    return random.choice(
        (
            {"condition": connective, "conditions": parts},
            {connective: parts},
            {connective: parts[0]},
            {"condition": parts},
        )
    )


async def checker(hass, raw):
    config = await condition.async_validate_condition_config(
        hass, cv.CONDITION_SCHEMA(raw)
    )
    return await condition.async_from_config(hass, config)


def outcome(check):
    try:
        return check.async_check(variables=SCOPE.variables) is not False
    except ConditionError:
        return None


async def test_conditions_agree_with_home_assistant(hass, freezer):
    await async_setup_component(hass, "zone", {})
    hass.states.async_set("zone.work", "0")
    random = Random(3)
    written = [*LEAVES, *(random_condition(random, 2) for _ in range(120))]
    cases = [
        (raw, await checker(hass, raw), translate_condition(raw, SCOPE))
        for raw in written
    ]
    for _ in range(40):
        shuffle(hass, freezer, random)
        world = Snapshot(hass)
        for raw, check, formula in cases:
            assert world.value(formula) == outcome(check), raw


@pytest.mark.parametrize(
    "raw",
    [
        90,
        1.5,
        "90",
        "1:30",
        "-00:10:05",
        "+1:02:03.5",
        {"hours": 1, "minutes": "30"},
        {"days": 1, "milliseconds": 250},
    ],
)
def test_durations_are_read_as_home_assistant_reads_them(raw):
    assert parse_duration(raw) == cv.time_period(raw).total_seconds()


@pytest.mark.parametrize(
    "raw", ["5 min", "1:2:3:4", {}, {"minute": 1}, None, [], "nan", 1e99]
)
def test_what_is_not_a_duration_is_a_mistake(raw):
    with pytest.raises(ConfigError):
        parse_duration(raw)


@pytest.mark.parametrize(
    ("device", "plain"),
    [
        (
            {"domain": "light", "type": "is_off", "for": {"seconds": 5}},
            state("a.b", "off", **{"for": 5}),
        ),
        ({"domain": "binary_sensor", "type": "is_no_motion"}, state("a.b", "off")),
        ({"domain": "binary_sensor", "type": "is_not_locked"}, state("a.b", "on")),
        (
            {"domain": "climate", "type": "is_hvac_mode", "hvac_mode": "heat"},
            state("a.b", "heat"),
        ),
        (
            {"domain": "device_tracker", "type": "is_not_home"},
            {"not": state("a.b", "home")},
        ),
        ({"domain": "sensor", "type": "is_power", "above": 3}, numeric("a.b", above=3)),
        (
            {"domain": "cover", "type": "is_position", "below": 3},
            numeric("a.b", attribute="current_position", below=3),
        ),
    ],
)
def test_a_device_condition_is_a_plain_one(device, plain):
    scope = Scope(
        Inventory(entities={"a.b": Entity(id="a.b", name="B", registry_id="f" * 32)})
    )
    raw = {"condition": "device", "device_id": "d", "entity_id": "f" * 32, **device}
    assert translate_condition(raw, scope) is translate_condition(plain, scope)
    assert isinstance(translate_condition(raw, SCOPE), Opaque)


def test_every_binary_sensor_condition_has_the_right_state():
    for wanted, kinds in (("on", binary.IS_ON), ("off", binary.IS_OFF)):
        for kind in kinds:
            raw = {"condition": "device", "domain": "binary_sensor", "type": kind}
            formula = translate_condition({**raw, "entity_id": "a.b"}, SCOPE)
            assert formula is translate_condition(state("a.b", wanted), SCOPE), kind


def test_equal_conditions_that_are_not_understood_are_one_unknown():
    one = translate_condition({"condition": "moon.is_waxing", "alias": "One"}, SCOPE)
    assert isinstance(one, Opaque)
    assert one is translate_condition(
        {"alias": "Two", "condition": "moon.is_waxing"}, SCOPE
    )


@pytest.mark.parametrize(
    "raw",
    [
        state("light.a", True),
        state("kitchen", "on"),
        numeric("sensor.x"),
        {"condition": "time", "after": 1320},
        {"condition": "and"},
        {"state": "on"},
        7,
    ],
)
def test_what_home_assistant_refuses_is_a_mistake(raw):
    with pytest.raises(Exception, match=r"."):
        cv.CONDITION_SCHEMA(raw)
    with pytest.raises(ConfigError):
        translate_condition(raw, SCOPE)
