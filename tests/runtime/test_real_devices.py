"""Blame, live conflicts and responses, with Home Assistant's own entity classes."""

import json

import pytest
from homeassistant.exceptions import ServiceValidationError
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import (
    MockConfigEntry,
    async_mock_service,
)

from custom_components.house_rules.bridge.refused_calls import FEATURES

from .devices import Devices, automation, step
from .test_live_conflicts import kinds, pulse

BLIND, UNIT, GROUP = "cover.blind", "climate.unit", "light.both"
NUMBER = {"min": 0, "max": 100, "initial": 50}


def store(helper, value):
    domain = helper.partition(".")[0]
    action, key = (
        ("set_value", "value")
        if domain == "input_number"
        else ("select_option", "option")
    )
    return step(f"{domain}.{action} {helper}", **{key: value})


def switched(name):
    return {
        "name": name,
        "state": f"{{{{ is_state('input_boolean.{name}', 'on') }}}}",
        **{
            f"turn_{s}": step(f"input_boolean.turn_{s} input_boolean.{name}")
            for s in ("on", "off")
        },
    }


#: The blind sets off when it is told to, and the test says when it gets there.
HOME = {
    "input_boolean": dict.fromkeys(("left", "right", "relay")),
    "input_number": {"position": NUMBER, "tilt": NUMBER},
    "input_select": {
        "motor": {"options": ["closed", "opening", "closing"]},
        "menu": {"options": ["Choose", "Film"]},
    },
    "template": [
        {
            "light": [switched("left"), switched("right")],
            "switch": [switched("relay")],
            "cover": {
                "name": "Blind",
                "state": "{{ states('input_select.motor') }}",
                "position": "{{ states('input_number.position') }}",
                "tilt": "{{ states('input_number.tilt') }}",
                "open_cover": store("input_select.motor", "opening"),
                "close_cover": store("input_select.motor", "closing"),
                "set_cover_position": store("input_number.position", "{{ position }}"),
                "set_cover_tilt_position": store("input_number.tilt", "{{ tilt }}"),
            },
        }
    ],
    "light": {
        "platform": "group",
        "name": "Both",
        "entities": ["light.left", "light.right"],
    },
    "climate": {
        "platform": "generic_thermostat",
        "name": "Unit",
        "heater": "switch.relay",
        "target_sensor": "input_number.tilt",
        "target_temp": 20,
        "initial_hvac_mode": "off",
    },
}


class Real(Devices):
    def __init__(self, home):
        self.home, self.hass = home, home.hass

    async def start(self, *automations, position=50, lock=None, **house_rules):
        self.home.add("sensor.a", "off")
        numbers = {"position": NUMBER | {"initial": position}, "tilt": NUMBER}
        config = HOME | {
            "input_number": numbers,
            "template": HOME["template"] + ([{"lock": lock}] if lock else []),
            "automation": automations,
            "house_rules": house_rules,
        }
        await self.home.start(json.dumps(config), "homeassistant", *HOME, "automation")
        await self.run(1)

    def attributes(self, entity_id, *names):
        return [self.hass.states.get(entity_id).attributes[name] for name in names]


@pytest.fixture
def real(home):
    return Real(home)


AJAR = {"id": "ajar", "never": f"states('{BLIND}') in ['open', 'opening']"}


async def test_ordinary_helpers_and_groups(home, real, hass_admin_user):
    menu = "input_select.menu"
    await real.start(
        automation("Menu", f"{menu} Film", store(menu, "Choose")),
        automation(
            "Relay", "switch.relay on", {"delay": 0.2}, "switch.turn_off switch.relay"
        ),
        automation("Time-out", f"{GROUP} on", {"delay": 3}, f"light.turn_off {GROUP}"),
    )
    await real.by_hand(
        hass_admin_user, "input_select.select_option", menu, 1, option="Film"
    )
    await real.by_hand(hass_admin_user, "switch.turn_on", "switch.relay", 1)
    await real.by_hand(hass_admin_user, "light.turn_on", GROUP, 5)
    assert [*map(real.state, (menu, "switch.relay", GROUP))] == ["Choose", "off", "off"]
    await home.wait(120)
    assert await kinds(home) == []


async def test_a_veto_through_a_group_is_one_override(home, real, hass_admin_user):
    await real.start(automation("Veto", f"{GROUP} on", f"light.turn_off {GROUP}"))
    await real.by_hand(hass_admin_user, "light.turn_on", GROUP, 2)
    assert await kinds(home) == ["manual_override"]


async def test_a_person_whose_cover_is_still_opening_is_not_overruled(
    home, real, hass_admin_user
):
    await real.start(
        policies=AJAR | {"on_violation": step(f"cover.close_cover {BLIND}")}, position=0
    )
    await real.by_hand(hass_admin_user, "cover.open_cover", BLIND, 2)
    assert (real.state(BLIND), home.events[-1]["blame"][0]["by"]) == (
        "opening",
        "person",
    )


async def test_nor_is_one_whose_cover_passes_a_limit(home, real, hass_admin_user):
    glare = {"id": "glare", "never": f"state_attr('{BLIND}', 'current_position') > 80"}
    await real.start(
        policies=glare | {"on_violation": step(f"cover.close_cover {BLIND}")}
    )
    await real.by_hand(hass_admin_user, "cover.open_cover", BLIND, 6)
    await real.set("input_number.position", "85", then=1)
    assert (home.story, real.state(BLIND)) == (["started"], "opening")


async def test_a_cover_is_turned_back_on_its_way(real):
    up = automation("Up", "sensor.a on", f"cover.open_cover {BLIND}")
    await real.start(up, policies=AJAR | {"resolve": "priority"}, position=0)
    await pulse(real, "sensor.a", 2)
    assert real.state(BLIND) == "closing"


async def test_the_guard_waits_for_a_cover_that_takes_long(home, real, hass_admin_user):
    never = f"is_state('{BLIND}', 'open') and is_state('{GROUP}', 'on')"
    await real.start(policies={"id": "moths", "never": never}, position=0)
    await real.by_hand(hass_admin_user, "cover.open_cover", BLIND, 1)
    await home.wait(45)
    assert not (await home.act("allows", **step(f"light.turn_on {GROUP}")))["allowed"]


@pytest.mark.parametrize("name", ["position", "tilt_position"])
async def test_to_undo_one_of_a_covers_positions_opens_nothing(home, real, name):
    up = automation(
        "Up", "sensor.a on", step(f"cover.set_cover_{name} {BLIND}", **{name: 90})
    )
    glare = {"id": "glare", "never": f"state_attr('{BLIND}', 'current_{name}') > 80"}
    await real.start(up, policies=glare | {"resolve": "priority"})
    await pulse(real, "sensor.a", 2)
    assert (home.story, real.state(BLIND)) == (["started", "restored"], "open")
    assert real.attributes(BLIND, "current_position", "current_tilt_position") == [
        50,
        50,
    ]


async def test_a_thermostat_that_is_turned_on_has_its_blame(
    home, real, hass_admin_user
):
    policy = {"id": "summer", "always": f"is_state('{UNIT}', 'off')"}
    await real.start(
        policies=policy | {"on_violation": step(f"climate.turn_off {UNIT}")}
    )
    assert not (await home.act("allows", **step(f"climate.turn_on {UNIT}")))["allowed"]
    await real.by_hand(hass_admin_user, "climate.turn_on", UNIT, 2)
    assert (real.state(UNIT), home.events[0]["blame"][0]["by"]) == ("heat", "person")


SAFE = {
    "name": "Safe",
    "state": "locked",
    "code_format": "{{ '[0-9]{4}$' }}",
    "lock": [],
    "unlock": [],
}


@pytest.mark.parametrize(
    ("action", "data"),
    [
        (f"climate.set_hvac_mode {UNIT}", {"hvac_mode": "cool"}),
        (f"climate.set_temperature {UNIT}", {"hvac_mode": "heat", "temperature": 99}),
        ("lock.unlock lock.safe", {}),
        ("lock.unlock lock.safe", {"code": "12"}),
    ],
)
async def test_a_call_that_is_refused_is_not_the_devices_fault(
    home, real, action, data
):
    await real.start(lock=SAFE)
    action, entity_id = action.split()
    with pytest.raises(ServiceValidationError):
        await home.hass.services.async_call(
            *action.split("."), data | {"entity_id": entity_id}, blocking=True
        )
    await home.wait(120)
    assert await kinds(home) == []


async def test_a_lock_that_is_given_its_code_has_to_follow(home, real, hass_admin_user):
    await real.start(lock=SAFE)
    await real.by_hand(hass_admin_user, "lock.unlock", "lock.safe", 1, code="1234")
    await home.wait(120)
    assert await kinds(home) == ["no_effect"]


async def test_the_features_that_actions_need_are_home_assistants(hass):
    for action, needs in FEATURES.items():
        domain, name = action.split(".")
        assert await async_setup_component(hass, domain, {})
        handler = hass.services.async_services()[domain][name].job.target
        assert {*handler.keywords["required_features"]} == {*needs}, action


async def test_a_deaf_switch_shown_as_a_light_is_one_fault(home, hass_admin_user):
    home.add("switch.plug", "off")
    options = {"entity_id": "switch.plug", "target_domain": "light", "invert": False}
    entry = MockConfigEntry(
        domain="switch_as_x", title="Plug", options=options, minor_version=3
    )
    entry.add_to_hass(home.hass)
    await home.start("house_rules:", "homeassistant", "switch_as_x")
    calls = async_mock_service(home.hass, "switch", "turn_on")
    [light] = home.hass.states.async_entity_ids("light")
    await Real(home).by_hand(hass_admin_user, "light.turn_on", light, 1)
    await home.wait(120)
    assert (len(calls), await kinds(home)) == (1, ["no_effect"])


async def test_a_counter_is_reset_to_its_own_initial_value(home):
    config = {
        "counter": {"lives": {"initial": 3}},
        "house_rules": {
            "policies": {"id": "few", "never": "states('counter.lives') > 2"}
        },
    }
    await home.start(json.dumps(config), "counter")
    await home.hass.services.async_call(
        "counter", "decrement", {"entity_id": "counter.lives"}, blocking=True
    )
    answer = await home.act("allows", **step("counter.reset counter.lives"))
    assert not answer["allowed"]
