"""A violation says who probably set each of its facts."""

import pytest

from custom_components.house_rules.bridge.attribution import actors
from custom_components.house_rules.logic.fields import RAW_STATE

from .devices import Devices, automation, step

WINDOW, UNIT = "cover.window", "climate.unit"
POLICY = {
    "id": "draught",
    "forall": {"window": {"domain": "cover"}, "ac": {"domain": "climate"}},
    "never": "window.state == 'open' and ac.state == 'cool'",
}
COOL = step(f"climate.set_hvac_mode {UNIT}", hvac_mode="cool")
FRESH_AIR = automation("Fresh air", "sensor.desk_1 on", f"cover.open_cover {WINDOW}")
COOLING = automation("Cool the office", "sensor.desk_2 on", COOL)


@pytest.fixture(autouse=True)
def office(home):
    home.add(WINDOW, "closed", "office")
    home.add(UNIT, "off", "office")
    for desk in ("sensor.desk_1", "sensor.desk_2"):
        home.add(desk, "off")


def culprits(home):
    blame = [event for event in home.events if event["type"] == "started"][-1]["blame"]
    return {each["entity_id"]: (each["by"], each["name"]) for each in blame}


async def test_every_channel_names_the_automations(home, devices):
    phone = home.add_phone()
    await home.start_with(FRESH_AIR, COOLING, policies=POLICY | {"notify": "phone"})
    await devices.set("sensor.desk_1", "on")
    await home.wait(172)
    await devices.set("sensor.desk_2", "on")
    said = "Window set by “Fresh air” at 12:00; Unit set by “Cool the office” at 12:03."
    assert home.events[0]["blame_text"] == said
    assert home.events[0]["blame"][0]["id"] == "automation.fresh_air"
    assert said in phone[0].data["message"]
    assert said in home.repair_text("violation_draught")
    assert said in home.notifications["house_rules_draught"]["message"]
    await home.reboot()
    assert said in home.repair_text("violation_draught")


async def test_what_the_analyser_foresaw_becomes_confirmed(home, devices):
    await home.start_with(FRESH_AIR, COOLING, policies=POLICY)
    for _ in range(2):
        for entity_id, state in [(WINDOW, "closed"), (UNIT, "off")]:
            home.put(entity_id, state)
        for desk in ("sensor.desk_1", "sensor.desk_2"):
            await devices.set(desk, "off", then=0)
            await devices.set(desk, "on")
    (finding,) = (await home.act("analyze"))["findings"]
    assert (finding["kind"], finding["certainty"]) == ("joint_violation", "confirmed")
    assert (finding["seen"], finding["last_seen"][:16]) == (2, "2026-03-04T12:00")
    assert "seen to happen 2 times" in home.repair_text(f"conflict_{finding['id']}")
    assert len(home.conflicts) == 1


async def test_a_person_and_their_script(home, devices, hass_admin_user):
    script = {"chill": {"alias": "Chill", "sequence": [COOL]}}
    await home.start_with(script=script, policies=POLICY)
    await devices.by_hand(hass_admin_user, "cover.open_cover", None, area_id="office")
    await devices.by_hand(hass_admin_user, "script.chill", None)
    assert culprits(home) == {
        WINDOW: ("person", "Mock User"),
        UNIT: ("script", "Chill"),
    }
    assert "Mock User with “Chill”" in home.events[0]["blame_text"]


async def test_a_scene_by_itself_and_as_an_automations_step(home, devices):
    scene = [{"name": "Breeze", "entities": {UNIT: "cool"}}]
    evening = automation("Evening", "sensor.desk_1 on", "scene.turn_on scene.breeze")
    home.put(WINDOW, "open")
    await home.start_with(evening, scene=scene, policies=POLICY)
    await home.hass.services.async_call(
        "scene", "turn_on", {"entity_id": "scene.breeze"}
    )
    await devices.run(8)
    assert culprits(home) == {WINDOW: ("unknown", None), UNIT: ("scene", "Breeze")}
    await devices.set(UNIT, "off")
    await devices.set("sensor.desk_1", "on")
    assert culprits(home)[UNIT] == ("automation", "Evening")


async def test_what_follows_a_command_is_not_put_down_to_it(home, devices):
    await home.start_with(FRESH_AIR, policies=POLICY)
    await devices.set("sensor.desk_1", "on")
    context = home.hass.states.get(WINDOW).context
    for state in ("closed", "open"):
        home.freezer.tick(1)
        home.hass.states.async_set(WINDOW, state, context=context)
    await devices.set(UNIT, "cool")
    assert set(culprits(home).values()) == {("unknown", None)}
    assert home.events[0]["blame_text"] == ""


async def test_a_thermostat_may_choose_its_mode(home, devices):
    home.put(WINDOW, "open")
    on = automation("On", "sensor.desk_1 on", f"climate.turn_on {UNIT}")
    await home.start_with(on, policies=POLICY)
    await devices.set("sensor.desk_1", "on")
    assert culprits(home)[UNIT] == ("automation", "On")


async def test_a_needless_command_takes_no_blame(home, devices):
    again = automation("Again", "sensor.desk_2 on", f"cover.open_cover {WINDOW}")
    await home.start_with(FRESH_AIR, again, policies=POLICY)
    await devices.set("sensor.desk_1", "on")
    await devices.set("sensor.desk_2", "on")
    await devices.set(UNIT, "cool")
    assert culprits(home)[WINDOW] == ("automation", "Fresh air")


async def test_an_attribute_is_put_down_to_whoever_set_it(home, devices):
    home.add("light.lamp", "off")
    on = automation("On", "sensor.desk_1 on", "light.turn_on light.lamp")
    up = automation(
        "Up", "sensor.desk_2 on", step("light.turn_on light.lamp", brightness=200)
    )
    glare = {"id": "glare", "never": "state_attr('light.lamp', 'brightness') > 100"}
    await home.start_with(on, up, policies=glare)
    await devices.set("sensor.desk_1", "on")
    await devices.set("sensor.desk_2", "on")
    assert culprits(home) == {"light.lamp": ("automation", "Up")}
    for brightness in (50, 200):
        await home.set("light.lamp", "on", brightness=brightness)
    assert culprits(home) == {"light.lamp": ("unknown", None)}


async def test_a_command_that_met_an_unavailable_device_takes_no_blame(home):
    devices = Devices(home, "instant")
    devices.deaf.add(WINDOW)
    home.put(WINDOW, "unavailable")
    home.put(UNIT, "cool")
    await home.start_with(FRESH_AIR, policies=POLICY)
    await devices.set("sensor.desk_1", "on")
    await devices.set(WINDOW, "open")
    assert culprits(home)[WINDOW] == ("unknown", None)


async def test_the_commands_to_an_entity_go_with_it(home):
    await home.start_with(FRESH_AIR)
    await Devices(home, "instant").set("sensor.desk_1", "on", then=1)
    commands = home.entry.runtime_data._observer.commands  # noqa: SLF001
    assert commands.setter(WINDOW, RAW_STATE)
    home.hass.states.async_remove(WINDOW)
    assert commands.setter(WINDOW, RAW_STATE) is None


async def test_memory_is_bounded_but_keeps_what_is_still_so(home, monkeypatch):
    monkeypatch.setattr(actors, "RECENT", 5)
    devices = Devices(home, "instant")
    busy = automation("Busy", "sensor.desk_2 on", {"event": "nothing"})
    forall = POLICY["forall"] | {"window": "sensor.contact"}
    await home.start_with(FRESH_AIR, busy, policies=POLICY | {"forall": forall})
    await devices.set("sensor.desk_1", "on", then=1)
    # As a template sensor does, it takes the context of the change that it follows.
    context = home.hass.states.get(WINDOW).context
    home.hass.states.async_set("sensor.contact", "open", context=context)
    for state in ("on", "off") * 40:
        await devices.set("sensor.desk_2", state, then=0.25)
    await devices.set(UNIT, "cool", then=1)
    assert culprits(home)["sensor.contact"] == ("automation", "Fresh air")
    assert len(home.entry.runtime_data._observer.actors._actors) < 15  # noqa: SLF001


async def test_blame_outlasts_changes_of_attributes(home, devices):
    await home.start_with(COOLING, policies=POLICY)
    await devices.set("sensor.desk_2", "on")
    home.put(UNIT, "cool", hvac_action="cooling")
    await devices.set(WINDOW, "open")
    assert culprits(home)[UNIT] == ("automation", "Cool the office")
