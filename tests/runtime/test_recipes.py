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
