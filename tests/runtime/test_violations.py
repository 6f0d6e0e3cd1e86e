"""Episodes in real Home Assistant: when they start and end, and why."""

from homeassistant.const import EVENT_HOMEASSISTANT_STARTED, EVENT_HOMEASSISTANT_STOP
from homeassistant.core import CoreState, callback
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import floor_registry as fr
from homeassistant.helpers import label_registry as lr
from pytest_homeassistant_custom_component.common import MockConfigEntry

from .conftest import WINDOW_POLICY

WINDOW = "binary_sensor.office_window"
SMOKE_POLICY = """
house_rules:
  policies:
    - id: siren
      forall: {smoke: {domain: binary_sensor, device_class: smoke}}
      when: smoke.state == 'on'
      always:
        exists: {siren: {domain: siren}}
        holds: siren.state == 'on'
      if_unknown: violate
      severity: critical
"""


async def test_a_window_opened_while_cooling(home):
    home.add_room("office")
    home.add_room("hall", window="on", ac="off")
    await home.start(WINDOW_POLICY)
    assert home.sensor("window_vs_cooling").state == "off"

    await home.set(WINDOW, "on")
    (started,) = home.events
    assert started["type"] == "started"
    assert started["policy"] == "window_vs_cooling"
    assert started["binding"] == {"window": WINDOW, "ac": "climate.office_unit"}
    assert started["message"] == "Office window is open and Office unit is cool"
    assert started["start"] == "2026-03-04T12:00:00+00:00"
    assert home.sensor("window_vs_cooling").state == "on"
    assert home.sensor("violations").state == "1"

    await home.set(WINDOW, "off")
    assert home.story == ["started", "restored"]
    assert home.sensor("window_vs_cooling").state == "off"
    assert home.sensor("violations").state == "0"
    assert home.sensor("violations_total").state == "1"


async def test_two_hundred_openings_with_no_pause_are_two_hundred_episodes(home):
    home.add_room("office")
    await home.start(WINDOW_POLICY)
    for state in ["on", "off"] * 200:
        home.hass.states.async_set(WINDOW, state, {"device_class": "window"})
    await home.wait(0.125)
    assert home.story == ["started", "restored"] * 200
    assert home.sensor("violations_total").state == "200"


async def test_for_starts_the_episode_when_it_runs_out(home):
    home.add_room("office")
    await home.start(WINDOW_POLICY + '      for: "00:02:00"')
    await home.set(WINDOW, "on")
    await home.wait(100)
    home.hass.states.async_set(WINDOW, "off", {"device_class": "window"})
    await home.set(WINDOW, "on")
    await home.wait(119)
    assert not home.events
    await home.wait(5)
    assert [event["start"] for event in home.events] == [
        "2026-03-04T12:03:40.125000+00:00"
    ]


async def test_a_dropout_changes_nothing_until_its_grace_is_over(home):
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY)
    home.hass.states.async_set(WINDOW, "unavailable")
    await home.wait(59)
    await home.set(WINDOW, "on")
    await home.wait(5)
    await home.set(WINDOW, "unavailable")
    await home.wait(59)
    assert home.story == ["started"]

    await home.wait(2)
    (violation,) = home.sensor("window_vs_cooling").attributes["violations"]
    assert violation["unchecked_since"].startswith("2026-03-04T12:02:04")
    assert home.sensor("window_vs_cooling").attributes["blind_to"] == [WINDOW]
    await home.set(WINDOW, "off")
    assert home.sensor("window_vs_cooling").attributes["blind_to"] == []


async def test_two_entities_without_an_area_are_not_in_the_same_area(home):
    home.add(WINDOW, "on", device_class="window")
    home.add("climate.unit", "cool")
    await home.start(WINDOW_POLICY)
    assert not home.events
    assert home.sensor("window_vs_cooling").attributes["blind_count"] == 2


async def test_a_critical_policy_does_not_wait_and_names_inner_witnesses(home):
    home.add("binary_sensor.smoke", "off", device_class="smoke")
    home.add("siren.hall", "off")
    home.add("siren.loft", "unavailable")
    await home.start(SMOKE_POLICY)
    home.hass.states.async_set("binary_sensor.smoke", "on", {"device_class": "smoke"})
    (event,) = home.events
    assert {fact["id"] for fact in event["facts"]} >= {"siren.loft", "siren.hall"}


async def test_sets_follow_entities_as_they_come_move_and_go(home):
    home.add_room("office")
    await home.start(WINDOW_POLICY)
    registry = er.async_get(home.hass)
    home.add("binary_sensor.skylight", "on", "loft", device_class="window")
    await home.wait(1)
    assert not home.events
    registry.async_update_entity("binary_sensor.skylight", area_id="office")
    await home.wait(1)
    assert home.story == ["started"]
    registry.async_remove("binary_sensor.skylight")
    await home.wait(1)
    assert home.story == ["started", "removed"]


async def test_sets_follow_devices_floors_and_labels(home):
    hass = home.hass
    areas, devices = ar.async_get(hass), dr.async_get(hass)
    floor = fr.async_get(hass).async_create("Upstairs")
    label = lr.async_get(hass).async_create("Quiet")
    (entry := MockConfigEntry()).add_to_hass(hass)
    device = devices.async_get_or_create(
        config_entry_id=entry.entry_id, identifiers={("test", "fan")}, name="Fan"
    )
    home.add("fan.loft", "on")
    er.async_get(hass).async_update_entity("fan.loft", device_id=device.id)
    loft = areas.async_create("Loft")
    await home.start("""
        house_rules:
          policies:
            - id: quiet
              forall: {fan: {domain: fan, floor: upstairs, label: quiet}}
              never: fan.state == 'on'
    """)
    devices.async_update_device(device.id, area_id=loft.id, labels={label.label_id})
    await home.wait(1)
    assert not home.events
    areas.async_update(loft.id, floor_id=floor.floor_id)
    await home.wait(1)
    assert home.story == ["started"]
    lr.async_get(hass).async_delete(label.label_id)
    await home.wait(1)
    assert home.story == ["started", "removed"]


async def test_every_bedroom_has_a_smoke_detector(home):
    label = lr.async_get(home.hass).async_create("Bedroom").label_id
    for room in ("Guest room", "Nursery"):
        ar.async_get(home.hass).async_create(room, labels={label})
    home.add("binary_sensor.smoke", "off", "Nursery", device_class="smoke")
    await home.start("""
        house_rules:
          policies:
            - id: detectors
              forall: {room: {areas: {label: bedroom}}}
              always:
                exists: {detector: {device_class: smoke}}
                holds: detector.area == room.id
              message: "{{ room.name }} has no smoke detector"
    """)
    (event,) = home.events
    assert event["binding"] == {"room": "guest_room"}
    assert event["message"] == "Guest room has no smoke detector"


async def test_the_clock_starts_and_ends_episodes(home):
    home.add("lock.front", "unlocked")
    await home.start("""
        house_rules:
          policies:
            - id: locked_at_night
              when: {condition: time, after: "23:00:00", before: "06:00:00"}
              always: is_state('lock.front', 'locked')
    """)
    await home.wait(11 * 3600 + 1)
    assert home.story == ["started"]
    await home.wait(8 * 3600)
    assert [home.events[-1][key] for key in ("start", "end")] == [
        "2026-03-04T23:00:00+00:00",
        "2026-03-05T06:00:00+00:00",
    ]


async def test_a_sensor_that_goes_silent(home):
    home.add("sensor.boiler", "60")
    await home.start("""
        house_rules:
          policies:
            - id: alive
              forall: {probe: sensor.boiler}
              never: now() - probe.last_reported > timedelta(minutes=10)
    """)
    await home.wait(500)
    await home.set("sensor.boiler", "60")
    await home.wait(500)
    assert not home.events
    await home.wait(101)
    assert home.story == ["started"]
    assert home.events[0]["message"] == "Boiler last reported at 12:08 on 2026-03-04"


async def test_opaque_templates_follow_what_they_read(home):
    home.add("sensor.printer", "ready")
    home.add("input_text.pattern", "^jam")
    await home.start("""
        house_rules:
          policies:
            - id: no_errors
              forall: {printer: sensor.printer}
              never: printer.state | regex_search(states('input_text.pattern'))
    """)
    await home.set("sensor.printer", "jammed")
    assert home.story == ["started"]
    await home.set("input_text.pattern", "^empty")
    assert home.story == ["started", "restored"]
    await home.set("sensor.printer", "empty")
    await home.set("input_text.pattern", "(")
    assert home.story == ["started", "restored", "started", "unknown"]


async def test_a_condition_that_only_home_assistant_can_evaluate(home):
    home.add("sensor.alarm", "2026-03-04T12:10:00+00:00", device_class="timestamp")
    await home.start("""
        house_rules:
          policies:
            - id: asleep
              never: {condition: time, after: sensor.alarm}
    """)
    assert not home.events
    await home.wait(630)
    assert home.story == ["started"]
    await home.set("sensor.alarm", "2026-03-04T14:00:00+00:00")
    assert home.story == ["started", "restored"]


async def test_a_listener_may_put_things_right_at_once(home):
    home.add_room("office")
    await home.start(WINDOW_POLICY)

    @callback
    def close_the_window(_event):
        home.hass.states.async_set(WINDOW, "off", {"device_class": "window"})

    home.hass.bus.async_listen("house_rules_violation", close_the_window)
    await home.set(WINDOW, "on")
    await home.wait(1)
    assert home.story == ["started", "restored"]


async def test_our_own_sensors_are_in_no_set_unless_named(home):
    home.add("binary_sensor.leak", "on", device_class="problem")
    await home.start("""
        house_rules:
          policies:
            - id: no_problems
              forall: {sensor: {device_class: problem}}
              never: sensor.state == 'on'
    """)
    await home.wait(1)
    assert [event["binding"] for event in home.events] == [
        {"sensor": "binary_sensor.leak"}
    ]


async def test_no_false_alarms_while_home_assistant_starts(home):
    hass = home.hass
    hass.set_state(CoreState.starting)
    home.add_room("office", window="on")
    home.add("sensor.early", "unavailable")
    home.add("sensor.dead", "unavailable")
    await home.start(
        WINDOW_POLICY
        + """
    - id: online
      forall: {probe: [sensor.early, sensor.dead]}
      always: has_value(probe.entity_id)
    - id: late
      never: is_state('switch.late', 'on')
"""
    )
    await home.wait(30)
    assert home.sensor("online").state == "unknown"
    assert not home.events

    hass.set_state(CoreState.running)
    hass.bus.async_fire(EVENT_HOMEASSISTANT_STARTED)
    await home.wait(20)
    await home.set("sensor.early", "5")
    await home.set("switch.late", "off")
    assert [event["policy"] for event in home.events] == ["window_vs_cooling"]
    assert set(home.repairs) == {"violation_window_vs_cooling"}

    await home.wait(45)
    assert [event["binding"] for event in home.events[1:]] == [{"probe": "sensor.dead"}]
    assert set(home.repairs) == {"violation_window_vs_cooling", "violation_online"}


async def test_no_false_alarms_while_home_assistant_stops(home):
    home.add("binary_sensor.smoke", "off", device_class="smoke")
    home.add("siren.hall", "off")
    await home.start(SMOKE_POLICY)
    home.hass.bus.async_fire(EVENT_HOMEASSISTANT_STOP)
    await home.set("binary_sensor.smoke", "on")
    assert not home.events


async def test_a_policy_is_not_blind_to_what_it_has_a_fallback_for(home):
    home.add("climate.unit", "heat", current_temperature=20)
    home.add("sensor.den", "19")
    home.add("sensor.shed", "unavailable")
    await home.start("""
        house_rules:
          policies:
            - id: frost
              forall: {t: [climate.unit, sensor.den, sensor.shed]}
              never: t.value | float(t.attributes.current_temperature) < 4
    """)
    assert home.sensor("frost").attributes["blind_to"] == ["sensor.shed"]
