"""The table of actions does what Home Assistant's own entities do."""

from pathlib import Path
from random import Random

import pytest
from homeassistant import components
from homeassistant.components.alarm_control_panel import AlarmControlPanelState
from homeassistant.components.climate import HVACMode
from homeassistant.components.cover import CoverState
from homeassistant.components.lawn_mower import LawnMowerActivity
from homeassistant.components.light import ColorMode, LightEntity
from homeassistant.components.lock import LockState
from homeassistant.components.media_player import MediaPlayerState
from homeassistant.components.vacuum import VacuumActivity
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import load_yaml_dict
from pytest_homeassistant_custom_component.common import setup_test_component_platform

from custom_components.house_rules.compiler.effects.action_effects import (
    device_action,
    is_inert,
    scene_writes,
    writes_of,
)
from custom_components.house_rules.compiler.effects.entity_actions import EFFECTS
from custom_components.house_rules.logic.formula import Const
from custom_components.house_rules.logic.functions import number
from custom_components.house_rules.model.domain_states import domain_of
from custom_components.house_rules.model.inventory import Entity, Inventory
from tests.compiler.jinja.world import Snapshot, is_modelled

HELPERS = {
    "counter": {"step": 2, "minimum": 0, "maximum": 5, "initial": 1},
    "input_boolean": {},
    "input_datetime": {"has_time": True},
    "input_number": {"min": 0, "max": 3, "step": 1.5},
    "input_select": {"options": ["a", "b", "c"]},
    "input_text": {},
    "timer": {"duration": 60},
}
CALLS = [
    *(
        (action, {})
        for action in ("counter.increment", "counter.decrement", "counter.reset")
    ),
    *((f"input_boolean.{name}", {}) for name in EFFECTS["input_boolean"]),
    *((f"timer.{name}", {}) for name in ("start", "pause", "cancel", "finish")),
    *(
        (f"input_select.select_{name}", {})
        for name in ("first", "last", "next", "previous")
    ),
    ("counter.set_value", {"value": "4"}),
    ("input_datetime.set_datetime", {"time": "7:30"}),
    ("input_number.increment", {}),
    ("input_number.decrement", {}),
    ("input_number.set_value", {"value": "1.5"}),
    ("input_select.select_option", {"option": "b"}),
    ("input_select.select_next", {"cycle": False}),
    ("input_text.set_value", {"value": 12}),
    ("light.turn_off", {}),
    ("light.toggle", {"brightness_pct": 50}),
    *(
        ("light.turn_on", data)
        for data in (
            {},
            {"brightness": 0},
            {"brightness": "80"},
            {"brightness_pct": 30},
            {"brightness_step_pct": 10},
        )
    ),
]


class Lamp(LightEntity):
    _attr_name = "it"
    _attr_is_on = False
    _attr_color_mode = ColorMode.BRIGHTNESS
    _attr_supported_color_modes = frozenset({ColorMode.BRIGHTNESS})

    async def async_turn_on(self, **data):
        self._attr_is_on, self._attr_brightness = True, data.get("brightness", 255)

    async def async_turn_off(self, **_):
        self._attr_is_on = False


def entity(entity_id, **capabilities):
    return Entity(id=entity_id, name="", capabilities=capabilities)


def assert_done(writes, before, after):
    for write in writes:
        if is_modelled(write.value):
            happens = before.value(write.when)
            expected = before.value(write.value if happens else write.target)
            actual = after.value(write.target)
            assert expected in (actual, number(actual)), write


@pytest.fixture
async def home(hass):
    setup_test_component_platform(hass, "light", [Lamp()])
    await async_setup_component(hass, "light", {"light": {"platform": "test"}})
    for domain, config in HELPERS.items():
        assert await async_setup_component(hass, domain, {domain: {"it": config}})
    await hass.async_block_till_done()
    yield hass
    await hass.services.async_call("timer", "cancel", {"entity_id": "timer.it"}, True)


async def test_actions_agree_with_real_entities(home):
    random = Random(9)
    for action, data in random.choices(CALLS, k=400):
        domain, name = action.split(".")
        target = entity(f"{domain}.it", **HELPERS.get(domain, {}))
        writes = writes_of(action, target, {k: Const(v) for k, v in data.items()})
        before = Snapshot(home)
        await home.services.async_call(
            domain, name, {"entity_id": target.id, **data}, True
        )
        assert writes
        assert_done(writes, before, Snapshot(home))


async def test_scenes_agree_with_real_entities(home):
    await async_setup_component(home, "scene", {})
    await home.async_block_till_done()
    for entity_id, wanted in (
        ("light.it", {"state": "on", "brightness": 40}),
        ("light.it", {"state": False, "brightness": 40}),
        ("input_boolean.it", {"state": True}),
        ("input_select.it", {"state": "c"}),
        ("input_number.it", {"state": "3"}),
        ("timer.it", {"state": "active"}),
    ):
        before, writes = Snapshot(home), scene_writes(entity(entity_id), wanted)
        await home.services.async_call(
            "scene", "apply", {"entities": {entity_id: dict(wanted)}}, True
        )
        assert writes
        assert_done(writes, before, Snapshot(home))


def test_every_action_in_the_table_exists():
    for domain, actions in EFFECTS.items():
        described = load_yaml_dict(
            Path(components.__file__).parent / domain / "services.yaml"
        )
        assert set(actions) <= set(described), domain


@pytest.mark.parametrize(
    ("domain", "states"),
    [
        ("alarm_control_panel", AlarmControlPanelState),
        ("climate", HVACMode),
        ("cover", CoverState),
        ("lawn_mower", LawnMowerActivity),
        ("lock", LockState),
        ("media_player", MediaPlayerState),
        ("vacuum", VacuumActivity),
    ],
)
def test_a_domain_lists_all_of_its_states(domain, states):
    assert set(domain_of(entity(f"{domain}.it")).states) == set(states)


def constants(writes):
    return {write.field: write.value.value for write in writes}


def test_a_position_says_whether_a_cover_is_open():
    cover = entity("cover.it")
    closed = writes_of("cover.set_cover_position", cover, {"position": Const(0)})
    assert closed == writes_of("cover.close_cover", cover, {})
    half = scene_writes(cover, {"state": "open", "current_position": 50})
    assert constants(half) == {"raw_state": "open", "attributes.current_position": 50}


def test_an_action_leaves_alone_what_it_is_not_for():
    assert writes_of("light.turn_on", entity("switch.it"), {}) == ()
    assert writes_of("homeassistant.turn_on", entity("lock.it"), {}) == ()
    assert constants(writes_of("homeassistant.turn_on", entity("switch.it"), {})) == {
        "raw_state": "on"
    }
    assert writes_of("some.thing", entity("switch.it"), {}) is None
    assert is_inert("notify.phone")
    assert not is_inert("some.thing")


def test_a_device_action_is_a_plain_one():
    cover = Entity(id="cover.it", name="", registry_id="f" * 32)
    raw = {
        "device_id": "d",
        "domain": "cover",
        "entity_id": "f" * 32,
        "type": "set_tilt_position",
        "position": 5,
    }
    plain = ("cover.set_cover_tilt_position", "cover.it", {"tilt_position": 5})
    assert device_action(raw, Inventory(entities={cover.id: cover})) == plain
    assert device_action(raw, Inventory()) is None
