"""Entities are added, renamed and reloaded, and none of that breaks a policy."""

import asyncio

from homeassistant.const import EVENT_HOMEASSISTANT_STARTED
from homeassistant.core import CoreState
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import label_registry as lr

from .conftest import WINDOW_POLICY

ONLINE = """
house_rules:
  policies:
    - id: online
      forall: {helper: {domain: [light, input_boolean]}}
      always: has_value(helper.entity_id)
"""
SHUT = """
house_rules:
  policies:
    - id: shut
      forall: {window: {device_class: window}}
      never: window.state == 'on'
"""
TEMPLATE = """
template:
  - binary_sensor: {name: Skylight, device_class: window, state: "{{ true }}"}
"""
HELPER = "input_boolean:\n  guests:\n"


async def test_a_new_entity_is_not_offline_before_its_first_state(home):
    await home.start(ONLINE)
    home.add("light.new", "off", "office")
    await home.wait(1)
    assert not home.events
    await home.set("light.new", "unavailable")
    assert home.story == ["started"]


async def test_an_entity_keeps_its_state_while_it_gets_a_new_id(home):
    home.add("light.old", "off")
    await home.start(ONLINE + HELPER, "input_boolean")
    registry = er.async_get(home.hass)
    registry.async_update_entity("light.old", new_entity_id="light.new")
    registry.async_update_entity(
        "input_boolean.guests", new_entity_id="input_boolean.visitors"
    )
    await home.wait(1)
    assert not home.events
    await home.set("light.new", "unavailable")
    assert [event["binding"] for event in home.events] == [{"helper": "light.new"}]


async def test_an_entity_with_no_unique_id_outlasts_its_reload(home):
    await home.start(SHUT + TEMPLATE, "template")
    await home.reload(SHUT + TEMPLATE, "template")
    await home.wait(100)
    assert home.story == ["started"]
    await home.reload(SHUT, "template")
    await home.wait(10)
    assert home.story == ["started", "removed"]


async def test_an_entity_may_say_what_it_is_before_it_has_a_value(home):
    await home.start(SHUT)
    await home.set("binary_sensor.hatch", "unknown")
    await home.set("binary_sensor.hatch", "unknown", device_class="window")
    await home.set("binary_sensor.hatch", "on", device_class="window")
    assert home.story == ["started"]


async def test_the_total_is_the_same_under_a_new_id(home):
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY)
    er.async_get(home.hass).async_update_entity(
        "sensor.house_rules_violations_total", new_entity_id="sensor.total"
    )
    await home.wait(1)
    assert home.hass.states.get("sensor.total").state == "1"


async def test_a_home_that_moves_keeps_its_episodes(home):
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY)
    await home.hass.config.async_update(latitude=51.5, longitude=0)
    await home.wait(1)
    assert home.story == ["started"]


async def test_a_home_that_moves_sees_the_sun_where_it_is(home):
    await home.hass.config.async_update(latitude=51.5, longitude=0)
    await home.start("""
        house_rules:
          policies:
            - id: daylight
              never: {condition: sun, after: sunset}
    """)
    assert not home.events
    await home.hass.config.async_update(longitude=90)
    await home.wait(1)
    assert home.story == ["started"]


async def test_a_reload_during_set_up_is_not_lost(home):
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY)
    await asyncio.gather(home.reload(SHUT), home.restart_entry())
    assert home.sensor("shut").state == "on"


async def test_a_large_home_is_read_whole_though_it_changes_meanwhile(home):
    windows = [f"binary_sensor.window_{number}" for number in range(1200)]
    await home.start(SHUT)
    for window in windows:
        home.hass.states.async_set(window, "off", {"device_class": "window"})

    async def open_some():
        for window in windows[::12]:
            await asyncio.sleep(0)
            home.hass.states.async_set(window, "on", {"device_class": "window"})

    await asyncio.gather(home.restart_entry(), open_some())
    await home.wait(1)
    assert home.sensor("shut").attributes["count"] == 100


async def test_opaque_templates_follow_the_registries(home):
    label = lr.async_get(home.hass).async_create("Night").label_id
    home.add("light.porch", "on")
    await home.start("""
        house_rules:
          policies:
            - id: dark
              never: label_entities('night') | select('is_state', 'on') | list != []
    """)
    er.async_get(home.hass).async_update_entity("light.porch", labels={label})
    await home.wait(1)
    assert home.story == ["started"]


async def test_opaque_templates_wait_for_devices_after_a_start(home):
    home.hass.set_state(CoreState.starting)
    for name in ("early", "dead"):
        home.add(f"sensor.{name}", "unavailable")
    home.add("sensor.wrong", "jam")
    await home.start("""
        house_rules:
          policies:
            - {id: early, always: "states('sensor.early') | md5 == 'ok' | md5"}
            - {id: dead, always: "states('sensor.dead') | md5 == 'ok' | md5"}
            - {id: wrong, always: "states('sensor.wrong') | md5 == 'ok' | md5"}
    """)
    home.hass.set_state(CoreState.running)
    home.hass.bus.async_fire(EVENT_HOMEASSISTANT_STARTED)
    await home.wait(20)
    await home.set("sensor.early", "ok")
    assert [event["policy"] for event in home.events] == ["wrong"]
    await home.wait(45)
    assert [event["policy"] for event in home.events] == ["wrong", "dead"]


async def test_a_device_condition_follows_its_entity_to_a_new_id(home):
    registry = er.async_get(home.hass)
    home.add("light.old", "off")
    await home.start(f"""
        house_rules:
          policies:
            - id: dark
              never:
                condition: device
                device_id: lamp
                domain: light
                entity_id: {registry.async_get("light.old").id}
                type: is_on
    """)
    registry.async_update_entity("light.old", new_entity_id="light.new")
    await home.set("light.new", "on")
    await home.wait(60)
    assert list(home.repairs) == ["violation_dark"]


async def test_unloading_leaves_no_listener(home):
    entries, bus = home.hass.config_entries, home.hass.bus
    home.add("sensor.alarm", "2026-03-04T12:10:00+00:00", device_class="timestamp")
    await home.start("house_rules:")
    await entries.async_unload(home.entry.entry_id)
    before = bus.async_listeners()
    await home.reload("""
        house_rules:
          policies:
            - {id: condition, never: {condition: time, after: sensor.alarm}}
            - {id: template, never: states.sensor | count | string | md5 == 'a'}
            - {id: silence, forall: {s: sensor.alarm}, never: s.last_reported > now()}
    """)
    await entries.async_setup(home.entry.entry_id)
    await home.wait(1)
    assert home.sensor("template").state == "off"
    await entries.async_unload(home.entry.entry_id)
    after = bus.async_listeners()
    assert not [kind for kind in after if after[kind] > before.get(kind, 0)]
