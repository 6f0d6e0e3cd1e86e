"""Each of the manual's recipes fires and clears, exactly as it is printed."""

import pytest
from homeassistant.helpers import area_registry as ar
from pytest_homeassistant_custom_component.common import async_mock_service

from tests.manual import examples_by_heading

from .devices import Devices

RECIPES = examples_by_heading("docs/recipes.md")
TESTED = set()
MINUTE, HOUR = 60, 3600


def recipe(heading):
    """Give a test the YAML under a heading."""
    TESTED.add(heading)
    return pytest.mark.parametrize("yaml", [RECIPES[heading]], ids=["recipe"])


@pytest.fixture
def home(home):
    """A home in which one episode must have started and ended by the test's end."""
    yield home
    assert home.story == ["started", "restored"]


def test_every_recipe_has_a_test():
    assert set(RECIPES) == TESTED


async def test_the_first_ten_minutes(home, hass_admin_user):
    (yaml,) = examples_by_heading("docs/getting-started.md").values()
    devices = Devices(home, "instant")
    home.add("light.hall", "off")
    await home.start("house_rules:")
    await home.reload(yaml)
    await devices.by_hand(hass_admin_user, "light.turn_on", "light.hall")
    assert home.sensor("hall_light").state == "on"
    (notification,), (repair,) = home.notifications.values(), home.repairs
    assert hass_admin_user.name in notification["message"]
    assert hass_admin_user.name in home.repair_text(repair)
    await devices.by_hand(hass_admin_user, "light.turn_off", "light.hall")
    assert home.sensor("hall_light").state == "off"
    assert not home.notifications
    assert not home.repairs


async def test_the_readme(home):
    (yaml,) = examples_by_heading("README.md").values()
    home.add_room("office")
    await home.start(yaml)
    await home.set("binary_sensor.office_window", "on")
    await home.wait(2 * MINUTE)
    await home.set("binary_sensor.office_window", "off")


@recipe("Tell me when a door is left open")
async def test_door(home, yaml):
    phone = home.add_phone()
    home.add("binary_sensor.back_door", "off", device_class="door")
    await home.start(yaml)
    await home.set("binary_sensor.back_door", "on")
    await home.wait(4 * MINUTE)
    assert not phone
    await home.wait(MINUTE)
    assert "Back door has been open for five minutes" in phone[0].data["message"]
    await home.set("binary_sensor.back_door", "off")


@recipe("Pause the heating while a window is open")
async def test_heating(home, yaml):
    devices = Devices(home, "instant")
    home.add_room("office", ac="heat")
    home.add_room("hall", ac="heat")
    await home.start(yaml)
    await devices.set("binary_sensor.office_window", "on")
    await home.pass_time(HOUR)
    assert devices.state("climate.office_unit") == "off"
    assert devices.state("climate.hall_unit") == "heat"
    await devices.set("binary_sensor.office_window", "off")
    assert devices.state("climate.office_unit") == "heat"


@recipe("Check that the door is locked at night")
async def test_lock(home, yaml):
    home.add("lock.front", "unlocked")
    await home.start(yaml)
    await home.pass_time(10 * HOUR)
    assert not home.story
    await home.pass_time(2 * HOUR)
    await home.set("lock.front", "locked")


@recipe("Warn once when the freezer is too warm")
async def test_freezer(home, yaml):
    home.add("sensor.freezer", "-18")
    await home.start(yaml)
    for reading in ("-11", "-13", "-11", "-17"):
        await home.set("sensor.freezer", reading)


@recipe("Close the valve on a leak")
async def test_leak(home, yaml):
    phone = async_mock_service(home.hass, "notify", "mobile_app_phone")
    closings = async_mock_service(home.hass, "valve", "close_valve")
    home.add("valve.mains", "open")
    home.add("binary_sensor.sink", "off", device_class="moisture")
    await home.start(yaml)
    await home.set("binary_sensor.sink", "on")
    assert [call.data["entity_id"] for call in closings] == [["valve.mains"]]
    assert phone[0].data["data"]["priority"] == "high"
    await home.set("binary_sensor.sink", "off")


@recipe("Notice when something has not happened")
async def test_pump(home, yaml):
    home.add("switch.pool_pump", "on")
    await home.start(yaml)
    await home.set("switch.pool_pump", "off")
    await home.pass_time(23 * HOUR)
    assert not home.story
    await home.pass_time(2 * HOUR)
    await home.set("switch.pool_pump", "on")


@recipe("Raise the alarm on smoke")
async def test_smoke(home, yaml):
    phone = async_mock_service(home.hass, "notify", "mobile_app_phone")
    home.add("binary_sensor.hall", "off", device_class="smoke")
    await home.start(yaml)
    await home.set("binary_sensor.hall", "on")
    assert phone[0].data["data"]["priority"] == "high"
    await home.set("binary_sensor.hall", "off")


@recipe("Give each room its own limit")
async def test_limits(home, yaml):
    for room, level in {"bathroom": "75", "cellar": "65", "den": "55"}.items():
        home.add(f"sensor.{room}", level, room, device_class="humidity")
    await home.start(yaml)
    await home.set("sensor.den", "65")
    assert home.events[0]["message"] == "Den is above 60%"
    await home.set("sensor.den", "55")


@recipe("Notice a freezer that warms quickly")
async def test_freezer_rise(home, yaml):
    home.add("sensor.freezer", "-20", unit_of_measurement="°C")
    await home.start(yaml)
    for reading in ("-19", "-18", "-17"):
        await home.pass_time(11 * MINUTE)
        await home.set("sensor.freezer", reading)
    assert not home.story
    await home.set("sensor.freezer", "-15")
    assert home.events[0]["message"] == "The freezer has warmed by 3 °C"
    await home.pass_time(11 * MINUTE)


@recipe("Run a pump for two hours a day at most")
async def test_pump_hours(home, yaml):
    devices = Devices(home, "instant")
    home.add("switch.pump", "on")
    await home.start(yaml)
    for state in ("off", "on"):
        await home.pass_time(90 * MINUTE)
        await devices.set("switch.pump", state)
    await home.pass_time(29 * MINUTE)
    assert not home.story
    await home.pass_time(2 * MINUTE)
    assert devices.state("switch.pump") == "off"
    await home.pass_time(9 * HOUR)


@recipe("Allow a compressor six starts an hour")
async def test_compressor(home, yaml):
    home.add("binary_sensor.compressor", "off")
    await home.start(yaml)
    for _ in range(7):
        assert not home.story
        for state in ("on", "off"):
            await home.wait(4 * MINUTE)
            await home.set("binary_sensor.compressor", state)
    await home.pass_time(HOUR)


@recipe("Keep the mean CO₂ low while a room is occupied")
async def test_mean_co2(home, yaml):
    co2 = {"device_class": "carbon_dioxide", "unit_of_measurement": "ppm"}
    home.add("sensor.office", "600", "office", **co2)
    home.add("sensor.hall", "1500", "hall", **co2)
    home.add("binary_sensor.desk", "on", "office", device_class="occupancy")
    await home.start(yaml)
    await home.pass_time(20 * MINUTE)
    await home.set("sensor.office", "1600")
    await home.pass_time(5 * MINUTE)
    assert not home.story
    await home.pass_time(10 * MINUTE)
    assert home.events[0]["message"].startswith("Office has averaged 1")
    await home.set("sensor.office", "600")
    await home.pass_time(15 * MINUTE)


@recipe("Notice heating that has no effect")
async def test_heating_without_effect(home, yaml):
    cold = {"hvac_action": "heating", "current_temperature": 16, "temperature": 21}
    home.add("climate.den", "heat", **cold)
    home.add("climate.hall", "heat", **cold | {"current_temperature": 21})
    await home.start(yaml)
    await home.pass_time(59 * MINUTE)
    assert not home.story
    await home.pass_time(2 * MINUTE)
    await home.set("climate.den", "heat", current_temperature=17)


@pytest.mark.parametrize(("state", "hours"), [("20.1", 12), ("unavailable", 1)])
@recipe("Notice a sensor that is stuck or silent")
async def test_stuck_sensor(home, yaml, state, hours):
    home.add("sensor.loft", "20", device_class="temperature")
    await home.start(yaml)
    await home.set("sensor.loft", state)
    await home.pass_time(hours * HOUR - 5 * MINUTE)
    assert not home.story
    await home.pass_time(10 * MINUTE)
    await home.set("sensor.loft", "20.2")


@recipe("Notice water that flows all night")
async def test_night_flow(home, yaml):
    home.add("sensor.water_flow", "0.2")
    await home.start(yaml)
    await home.pass_time(16 * HOUR)
    assert not home.story
    await home.pass_time(3 * HOUR, steps=6)
    assert home.story == ["started"]
    await home.set("sensor.water_flow", "0")


@recipe("Remind me to empty the washing machine")
async def test_wash(home, yaml):
    running, door = "binary_sensor.washer_running", "binary_sensor.washer_door"
    home.add(running, "off")
    home.add(door, "on")
    await home.start(yaml)
    for entity_id, state in (door, "off"), (running, "on"), (running, "off"):
        await home.pass_time(HOUR)
        assert not home.story
        await home.set(entity_id, state)
    await home.pass_time(31 * MINUTE)
    await home.set(door, "on")


@recipe("Keep a circuit within its load")
async def test_circuit(home, yaml):
    power = {"device_class": "power", "unit_of_measurement": "W"}
    home.add("sensor.kettle", "2000", labels=["kitchen_circuit"], **power)
    home.add("sensor.oven", "0", labels=["kitchen_circuit"], **power)
    home.add("sensor.charger", "7000", **power)
    await home.start(yaml)
    assert not home.story
    await home.set("sensor.oven", "2000")
    await home.set("sensor.kettle", "0")


@recipe("Check that every bedroom has a smoke detector")
async def test_detectors(home, yaml):
    for name in ("main", "guest"):
        ar.async_get(home.hass).async_create(name, labels={"bedroom"})
    home.add("binary_sensor.main_smoke", "off", "main", device_class="smoke")
    await home.start(yaml)
    assert [event["binding"] for event in home.events] == [{"room": "guest"}]
    home.add("binary_sensor.guest_smoke", "off", "guest", device_class="smoke")
    await home.pass_time(MINUTE)


@recipe("Stop an automation from breaking a policy")
async def test_guard(home, yaml):
    devices = Devices(home, "instant")
    home.add("binary_sensor.desk", "off")
    for room, state in {"hall": "on", "den": "on", "study": "off"}.items():
        home.add(f"switch.{room}_heater", state)
    await home.start(yaml, "automation")
    await devices.set("binary_sensor.desk", "on")
    assert not devices.calls
    await devices.set("binary_sensor.desk", "off")
    await devices.set("switch.den_heater", "off")
    await devices.set("binary_sensor.desk", "on")
    assert devices.state("switch.study_heater") == "on"
    assert not home.story
    await devices.set("switch.den_heater", "on")
    await devices.set("switch.den_heater", "off")
