"""The report of a running home, and the period of `episodes`."""

import json

import pytest
from homeassistant.core import Context
from homeassistant.exceptions import ServiceValidationError
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import floor_registry as fr

from custom_components.house_rules.cli import main
from custom_components.house_rules.runtime.reporting import totals_store

AIR = """
house_rules:
  policies:
    - id: air
      forall: {co2: {device_class: carbon_dioxide}, seen: {device_class: occupancy}}
      when: co2.area == seen.area and seen.state == 'on'
      always: co2.value < 1000
"""
HOUR = 3600
DEN, DEN_CO2 = "binary_sensor.den", "sensor.den_co2"
#: The home starts at noon, so the morning is unchecked.
TODAY = {"start": "2026-03-04 12:00"}


@pytest.fixture
async def rooms(home):
    for room in ("den", "hall"):
        home.add(f"binary_sensor.{room}", "off", room, device_class="occupancy")
        kind = {"device_class": "carbon_dioxide", "unit_of_measurement": "ppm"}
        home.add(f"sensor.{room}_co2", "500", room, **kind)
    floor = fr.async_get(home.hass).async_create("Upstairs")
    ar.async_get(home.hass).async_update("den", floor_id=floor.floor_id)
    await home.start(AIR)
    return home


async def last(home, entity_id, state, length):
    """Have a state last for some hours."""
    home.put(entity_id, state)
    await home.wait(10)
    await home.pass_time(length * HOUR - 10)


async def figures(home, **fields):
    (policy,) = (await home.act("report", **TODAY | fields))["policies"]
    return policy


def hours(row, *kinds):
    kinds = kinds or ("applicable", "in_violation", "unchecked")
    return tuple(round(row[f"seconds_{kind}"] / HOUR, 1) for kind in kinds)


async def test_by_floor_area_and_day(rooms):
    await last(rooms, DEN, "on", 9)
    await last(rooms, DEN_CO2, "1500", 1)
    await last(rooms, DEN_CO2, "1200", 4)
    await last(rooms, DEN, "off", 2)
    policy = await figures(rooms)
    assert (hours(policy), policy["episodes"]) == ((14, 5, 24), 1)
    assert policy["worst"] == {"value": 1500, "limit": 1000, "unit": "ppm"}
    assert {r["area"]: hours(r) for r in policy["areas"]} == {
        "den": (14, 5, 12),
        "hall": (0, 0, 12),
    }
    assert [row["floor_name"] for row in policy["floors"]] == [None, "Upstairs"]
    days = (await figures(rooms, floor="Upstairs"))["days"]
    assert [(hours(day), day["worst"]["value"]) for day in days] == [
        ((12, 3, 12), 1500),
        ((2, 2, 0), 1200),
    ]
    assert (await figures(rooms, start="2026-03-05 01:00"))["episodes"] == 1


async def test_dropouts_and_downtime_are_unchecked(rooms):
    await last(rooms, DEN, "on", 1)
    await last(rooms, DEN_CO2, "1500", 1)
    await rooms.restart(down=2 * HOUR)
    await last(rooms, DEN_CO2, "1100", 1)
    rooms.put(DEN_CO2, "unavailable")
    await rooms.wait(61)
    await rooms.wait(10)
    await rooms.pass_time(3 * HOUR - 71)
    await last(rooms, DEN_CO2, "500", 1)
    response = await rooms.act("report", area="den", **TODAY)
    assert hours(response["policies"][0]) == (4, 2, 12 + 2 + 3)
    (episode,) = response["episodes"]
    assert [each["value"] for each in episode["readings"]] == [1500, 1100]


async def test_a_crash_loses_only_the_time_since_the_last_save(rooms):
    await last(rooms, DEN, "on", 14)
    await rooms.wait(1)
    await rooms.wait(600)
    await rooms.restart(down=HOUR, crash=True)
    assert hours(await figures(rooms, area="den")) == (14, 0, 13.2)


async def test_time_that_the_clock_skips_is_unchecked(rooms, monkeypatch):
    await last(rooms, DEN, "on", 1)
    loop_time = rooms.hass.loop.time
    rooms.freezer.tick(5 * HOUR)
    monkeypatch.setattr(rooms.hass.loop, "time", lambda: loop_time() - 5 * HOUR)
    assert hours(await figures(rooms, area="den")) == (1, 0, 17)


async def test_a_policy_with_a_mistake_is_never_kept(rooms):
    await rooms.reload(AIR.replace("'on'", "'On'"))
    await last(rooms, DEN, "on", 2)
    assert hours(await figures(rooms, area="den"), "unchecked") == (14,)


async def test_hours_of_the_day_and_a_window(home):
    home.add("switch.pump", "off")
    await home.start("""
        house_rules:
          policies:
            - id: pump
              when: {condition: time, after: "13:00:00", before: "17:00:00"}
              always:
                total_time: is_state('switch.pump', 'on')
                within: 1h
                at_most: 30m
    """)
    await last(home, "switch.pump", "off", 2)
    home.put("switch.pump", "on")
    for _ in range(16):
        await home.wait(900)
    policy = await figures(home)
    assert hours(policy, "applicable", "in_violation") == (4, 2.5)
    assert policy["worst"] == {"value": HOUR, "limit": 1800, "unit": "s"}


async def test_snoozes_and_acknowledgements(rooms, hass_admin_user):
    rooms.put(DEN, "on")
    await last(rooms, DEN_CO2, "1500", 0.1)
    context = Context(user_id=hass_admin_user.id)
    call = rooms.hass.services.async_call
    await call("house_rules", "acknowledge", {"policy": "air"}, True, context)
    await rooms.act("snooze", policy="air", duration=HOUR)
    await rooms.pass_time(2 * HOUR)
    policy = await figures(rooms)
    assert hours(policy, "in_violation", "snoozed") == (2.1, 1)
    assert policy["acknowledged_by"] == [
        {"by": "Mock User", "acknowledged": 1, "median_seconds_to_acknowledge": 360}
    ]


async def test_a_renamed_entity_takes_its_episode_along(rooms):
    rooms.put(DEN, "on")
    await last(rooms, DEN_CO2, "1500", 1)
    attributes = rooms.hass.states.get(DEN_CO2).attributes
    er.async_get(rooms.hass).async_update_entity(DEN_CO2, new_entity_id="sensor.air")
    rooms.hass.states.async_remove(DEN_CO2)
    rooms.put("sensor.air", "1500", **attributes)
    await rooms.wait(10)
    await rooms.pass_time(HOUR)
    rooms.put("sensor.air", "500", **attributes)
    await rooms.wait(10)
    await rooms.pass_time(HOUR)
    assert hours(await figures(rooms, area="den")) == (3, 2, 12)


async def test_entities_that_come_move_and_go(home):
    home.add("lock.a", "locked", "den")
    await home.start("""
        house_rules:
          policies: {id: shut, forall: {x: {domain: lock}}, never: x.state == 'open'}
    """)
    await last(home, "lock.a", "locked", 1)
    home.add("lock.b", "locked", "hall")
    await last(home, "lock.b", "locked", 2)
    home.add("lock.a", "locked", "attic")
    await last(home, "lock.a", "locked", 4)
    er.async_get(home.hass).async_remove("lock.b")
    home.hass.states.async_remove("lock.b")
    await last(home, "lock.a", "locked", 1)
    home.put("lock.a", "unavailable")
    await home.wait(61)
    await home.pass_time(HOUR)
    areas = (await figures(home))["areas"]
    applied = {row["area"]: round(hours(row)[0]) for row in areas}
    assert applied == {"den": 3, "hall": 6, "attic": 5}


async def test_only_so_many_days_are_kept(rooms, monkeypatch):
    monkeypatch.setattr(totals_store, "MOST_DAYS", 2)
    await last(rooms, DEN, "on", 4 * 24)
    await rooms.restart_entry()
    days = (await figures(rooms, area="den"))["days"]
    assert [hours(day, "applicable")[0] for day in days] == [0, 0, 24, 24, 12]


async def test_a_damaged_day_is_unchecked(rooms):
    await last(rooms, DEN, "on", 24)

    def damage():
        rooms.storage["house_rules.report"]["data"]["days"]["2026-03-04"] = "AAAA"

    await rooms.reboot(damage)
    assert hours(await figures(rooms, area="den")) == (12, 0, 24)


async def test_the_command_reads_the_same_totals(rooms, capsys):
    rooms.put(DEN, "on")
    await last(rooms, DEN_CO2, "1500", 20)
    expected = await figures(rooms)
    await rooms.restart_entry()
    for key, stored in rooms.storage.items():
        if key.startswith("house_rules"):
            rooms.write(json.dumps(stored), f".storage/{key}")
    command = ["report", rooms.hass.config.config_dir, "--format", "json"]
    assert await rooms.hass.async_add_executor_job(main, command) == 1
    report = json.loads(capsys.readouterr().out)
    assert report["policies"][0]["days"] == expected["days"]
    assert report["episodes"][0]["worst"]["value"] == 1500


async def test_episodes_of_a_period_with_their_places(rooms):
    rooms.put(DEN, "on")
    for _ in range(3):
        await last(rooms, DEN_CO2, "1500", 1)
        await last(rooms, DEN_CO2, "500", 1)
    listed = await rooms.act("episodes", start="2026-03-04 14:30", duration=HOUR)
    (episode,) = listed["episodes"]
    assert episode["start"] == "2026-03-04T14:00:00+00:00"
    assert (episode["area"], episode["floor"]) == ("den", "upstairs")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"area": "attic"}, "no area"),
        ({"floor": "den"}, "no floor"),
        ({"start": "2027-01-01 00:00"}, "in the past"),
        ({"end": "2001-01-01 00:00"}, "that far"),
    ],
)
async def test_bad_fields_are_refused(rooms, fields, message):
    with pytest.raises(ServiceValidationError, match=message):
        await rooms.act("report", **fields)


async def test_maintenance_is_snoozed_time_and_a_policy_that_is_off_is_unchecked(rooms):
    await rooms.act("start_maintenance", area_id="den", duration={"hours": 2})
    await last(rooms, DEN, "on", 1)
    await last(rooms, DEN_CO2, "1500", 1)
    await last(rooms, DEN_CO2, "1400", 2)
    switch = {"entity_id": "switch.house_rules_air"}
    await rooms.hass.services.async_call("switch", "turn_off", switch, blocking=True)
    await last(rooms, DEN_CO2, "500", 3)
    policy = await figures(rooms, area="den")
    assert hours(policy, "applicable", "in_violation", "snoozed") == (4, 3, 1)
    assert hours(policy, "unchecked") == (12 + 3,)
