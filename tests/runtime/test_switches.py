"""Switching a policy off and on."""

from contextlib import suppress
from itertools import product

import probatio as vol
import pytest
from homeassistant.components.homeassistant.exposed_entities import async_should_expose
from homeassistant.core import Context, callback
from homeassistant.exceptions import Unauthorized
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import label_registry as lr
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockUser, async_mock_service

from .conftest import WINDOW_POLICY

POLICY = "window_vs_cooling"
SWITCH = f"switch.house_rules_{POLICY}"
OFFICE = "binary_sensor.office_window"
YAML = f"""{WINDOW_POLICY}
      notify: notify.phone
      on_violation: [action: test.respond]
      on_restore: [action: test.restore]
"""


@pytest.fixture
async def calls(home):
    calls = {
        n: async_mock_service(home.hass, "test", n) for n in ("respond", "restore")
    }
    calls["phone"] = home.add_phone()
    home.add_room("office")
    await home.start(YAML)
    return calls


def counts(calls):
    return [len(calls[name]) for name in ("respond", "restore", "phone")]


async def switch(home, state, user=None):
    context, data = Context(user_id=user and user.id), {"entity_id": SWITCH}
    await home.hass.services.async_call("switch", f"turn_{state}", data, True, context)
    await home.wait(1)


async def test_switching_off_ends_episodes_without_an_all_clear(home, calls):
    await home.set(OFFICE, "on")
    await switch(home, "off")
    assert home.story == ["started", "switched_off"]
    assert counts(calls) == [1, 0, 1]
    assert not home.repairs
    assert not home.notifications
    await home.set(OFFICE, "off")
    await home.set(OFFICE, "on")
    await home.pass_time(3600)
    assert counts(calls) == [1, 0, 1]
    assert not home.repairs

    await switch(home, "on")
    assert home.story[2:] == ["started"]
    assert counts(calls) == [2, 0, 2]
    assert home.sensor(POLICY).state == home.hass.states.get(SWITCH).state == "on"


@pytest.mark.usefixtures("calls")
async def test_a_policy_that_is_off_is_never_shown_as_kept(home, hass_admin_user):
    hass_admin_user.name = "Admin"
    await switch(home, "off", hass_admin_user)
    sensor = home.sensor(POLICY)
    assert sensor.state == "unknown"
    assert sensor.attributes["unchecked_because"] == [
        "It was switched off by Admin at 12:00 on 2026-03-04."
    ]
    assert home.hass.states.get(SWITCH).attributes["off_by"] == "Admin"
    assert home.sensor("violations").attributes["unchecked"] == [POLICY]

    await home.set("climate.office_unit", "off")
    await home.set(OFFICE, "on")
    async_mock_service(home.hass, "climate", "set_hvac_mode")
    verdict = await home.act(
        "allows",
        action="climate.set_hvac_mode",
        target={"entity_id": "climate.office_unit"},
        data={"hvac_mode": "cool"},
    )
    assert (verdict["allowed"], verdict["understood"]) == (True, False)
    assert [each["cause"] for each in verdict["causes"]] == ["switched_off"]

    await switch(home, "on")
    assert home.sensor(POLICY).state == "off"


@pytest.mark.parametrize("crash", [False, True])
async def test_it_stays_off_across_a_restart(home, calls, crash):
    await home.set(OFFICE, "on")
    await home.wait(5)
    await switch(home, "off")
    await home.restart(crash=crash, changed={OFFICE: "off"})
    await home.pass_time(600)
    assert home.hass.states.get(SWITCH).state == "off"
    assert home.sensor(POLICY).state == "unknown"
    assert {*home.story} == {"started", "switched_off"}
    assert counts(calls) == [1, 0, 1]
    episodes = (await home.act("episodes"))["episodes"]
    assert [each["reason"] for each in episodes] == ["switched_off"]


@pytest.mark.usefixtures("calls")
async def test_it_stays_off_through_a_typo_but_not_once_deleted(home):
    await switch(home, "off")
    await home.reload(YAML.replace("never:", "nevre:"))
    await home.reload(YAML)
    assert home.hass.states.get(SWITCH).state == "off"
    await home.reload("house_rules:")
    assert home.hass.states.get(SWITCH) is None
    await home.reload(YAML)
    assert home.hass.states.get(SWITCH).state == "on"


@pytest.mark.usefixtures("calls")
async def test_only_an_admin_may_switch_it(home):
    group = await home.hass.auth.async_get_group("system-users")
    user = MockUser(groups=[group]).add_to_hass(home.hass)
    with pytest.raises(Unauthorized):
        await switch(home, "off", user)
    assert home.hass.states.get(SWITCH).state == "on"


@pytest.mark.usefixtures("calls")
async def test_switching_everything_leaves_it_alone(home):
    hass = home.hass
    assert await async_setup_component(hass, "homeassistant", {})
    area, label = (
        ar.async_get(hass).async_create("A"),
        lr.async_get(hass).async_create("L"),
    )
    entry = er.async_get(hass).async_update_entity(SWITCH, labels={label.label_id})
    dr.async_get(hass).async_update_device(entry.device_id, area_id=area.id)
    every = [SWITCH, "switch.kettle"]
    hass.states.async_set("group.everything", "on", {"entity_id": every})
    targets = [
        {"entity_id": "all"},
        {"entity_id": "group.everything"},
        {"area_id": area.id},
        {"device_id": entry.device_id},
        {"label_id": label.label_id},
        {"entity_id": every},
    ]
    group = await hass.auth.async_get_group("system-users")
    guest = Context(user_id=MockUser(groups=[group]).add_to_hass(hass).id)
    for state, other in (("on", "off"), ("off", "on")):
        await switch(home, state)
        actions = product(("switch", "homeassistant"), (f"turn_{other}", "toggle"))
        for action, target, context in product(actions, targets, (None, guest)):
            with suppress(vol.Invalid):  # `homeassistant` does not take `all`.
                await hass.services.async_call(*action, dict(target), True, context)
            assert hass.states.get(SWITCH).state == state, (action, target)
    assert not async_should_expose(hass, "conversation", SWITCH)


@pytest.mark.usefixtures("calls")
@pytest.mark.parametrize("domain", ["switch", "homeassistant"])
async def test_one_run_can_name_it_and_then_switch_everything(home, domain):
    hass = home.hass
    assert await async_setup_component(hass, "homeassistant", {})

    async def run(context):
        call = hass.services.async_call
        await call(domain, "turn_off", {"entity_id": SWITCH.upper()}, True, context)
        await call("switch", "turn_on", {"entity_id": "all"}, True, context)

    hass.bus.async_listen(
        "go", callback(lambda e: hass.async_create_task(run(e.context)))
    )
    hass.bus.async_fire("go")
    await home.wait(1)
    assert hass.states.get(SWITCH).state == "off"


async def test_a_scene_does_not_switch_a_critical_policy_off_silently(home):
    home.add_room("office")
    await home.start(f"{WINDOW_POLICY}      severity: critical\n")
    assert await async_setup_component(home.hass, "scene", {})
    await home.hass.async_block_till_done()  # Its actions come with its platform.
    scene = {"entities": {SWITCH: "off"}}
    await home.hass.services.async_call("scene", "apply", scene, True)
    assert "It was switched off at 12:00" in str(home.notifications)
    await switch(home, "on")
    assert not home.notifications


@pytest.mark.usefixtures("calls")
async def test_a_mistake_in_another_policy_does_not_keep_a_deleted_one(home):
    await switch(home, "off")
    await home.reload("house_rules: {policies: [{id: other, nevre: true}]}")
    assert home.hass.states.get(SWITCH) is home.sensor(POLICY) is None
    await home.reload(YAML)
    assert home.hass.states.get(SWITCH).state == "on"
