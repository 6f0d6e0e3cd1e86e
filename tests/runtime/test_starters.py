"""Every starter fires when it should, and stays quiet in homes that invite mistakes."""

import pytest
from homeassistant.config_entries import SOURCE_USER
from homeassistant.const import EntityCategory
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.util.unit_system import US_CUSTOMARY_SYSTEM
from pytest_homeassistant_custom_component.common import MockConfigEntry

from custom_components.house_rules.compiler.policies.starters import catalogue
from tests.cli.test_starters_over_time import OVER_TIME

HOUR = 3600
CAPABILITIES = ("min_temp", "max_temp", "options")


def thing(entity_id, state, device_class=None, area="den", **more):
    """Return an entity. `more` is its `device`, `category`, `via` and attributes."""
    return {
        entity_id: {"state": state, "area": area, "device_class": device_class} | more
    }


def sensor(name, state, device_class, unit, **more):
    return thing(
        f"sensor.{name}", state, device_class, unit_of_measurement=unit, **more
    )


def binary(device_class, state="on", name=None, **more):
    return thing(f"binary_sensor.{name or device_class}", state, device_class, **more)


def thermostat(state="heat", name="den", **more):
    return thing(f"climate.{name}", state, **{"min_temp": 7, "max_temp": 35} | more)


def person(name, state, *trackers):
    return thing(f"person.{name}", state, area=None, device_trackers=[*trackers])


def plug(name, power, unit="W"):
    switch = thing(f"switch.{name}", "on", device=name)
    return switch | sensor(name, power, "power", unit, device=name)


def battery(level, **more):
    return sensor("battery", level, "battery", "%", **more)


def tracker(name, state, source):
    return thing(f"device_tracker.{name}", state, source_type=source)


OUT = person("ann", "not_home", "device_tracker.ann")
UNLOCKED = thing("lock.front", "unlocked")
LOCKED = thing("lock.front", "locked")
LIT = thing("light.den", "on")
DISARMED = thing("alarm_control_panel.house", "disarmed")
OCCUPIED = binary("occupancy")
VALVE = thing("valve.main", "open", "water")
GARAGE = thing("cover.garage", "open", "garage")
PROJECTOR = thing("media_player.beamer", "on", "projector")
ANN = person("ann", "home", "device_tracker.wifi", "device_tracker.phone")

#: For each starter, a home that breaks it, and then what puts that right.
FIRES = {
    "armed_when_away": (OUT | DISARMED, "alarm_control_panel.house", "armed_away"),
    "away_mode_when_away": (
        OUT | thing("input_select.mode", "Home", options=["Home", "Away", "Night"]),
        *("input_select.mode", "Away"),
    ),
    "dark_for_projector": (
        PROJECTOR | thing("cover.den", "open", "curtain"),
        *("cover.den", "closed"),
    ),
    "devices_off_when_away": (
        OUT | thing("media_player.tv", "playing", "tv"),
        *("person.ann", "home"),
    ),
    "fresh_air": (
        OCCUPIED | sensor("co2", "1800", "carbon_dioxide", "ppm"),
        *("sensor.co2", "700"),
    ),
    "frost": (thermostat("off", current_temperature=2), None, None),
    "garage_left_open": (
        GARAGE | binary("motion", area=None),
        "cover.garage",
        "closed",
    ),
    "heating_vs_cooling": (
        thermostat(hvac_action="heating") | thermostat("cool", "split"),
        *("climate.split", "off"),
    ),
    "heavy_loads": (
        plug("kettle", "3000")
        | plug("car", "4.5", "kW")
        | plug("dead", "unavailable")
        | thing("switch.virtual", "on")
        | sensor("virtual", "9", "power", "W"),
        *("sensor.kettle", "0"),
    ),
    "leak_closes_valve": (binary("moisture") | VALVE, "valve.main", "closed"),
    "leak_detected": (binary("moisture"), "binary_sensor.moisture", "off"),
    "lights_off_in_empty_rooms": (
        LIT | binary("occupancy", "off") | binary("motion", area=None),
        *("light.den", "off"),
    ),
    "lights_off_when_away": (OUT | LIT, "light.den", "off"),
    "locked_when_away": (
        OUT
        | UNLOCKED
        | person("untracked", "unknown")
        | binary("motion", "unavailable")
        | binary("smoke", "unknown"),
        *("lock.front", "locked"),
    ),
    "low_battery": (
        battery("9", category="diagnostic", device="remote")
        | tracker("phone", "home", "gps"),
        *("sensor.battery", "100"),
    ),
    "person_in_two_places": (
        ANN | tracker("wifi", "home", "router") | tracker("phone", "Work", "gps"),
        *("device_tracker.phone", "home"),
    ),
    "room_temperature": (OCCUPIED | thermostat(current_temperature=31), None, None),
    "safety_device_silent": (
        binary("smoke", "unavailable"),
        *("binary_sensor.smoke", "off"),
    ),
    "smoke_detected": (binary("smoke"), "binary_sensor.smoke", "off"),
    "smoke_sounds_siren": (
        binary("smoke") | thing("siren.hall", "unavailable"),
        *("siren.hall", "on"),
    ),
    "smoke_unlocks_doors": (binary("smoke") | LOCKED, "lock.front", "unlocked"),
    "window_vs_climate": (
        binary("window") | thermostat("auto", hvac_action="heating"),
        *("binary_sensor.window", "off"),
    ),
}

#: For each starter, the homes in which it must say nothing.
QUIET = {
    "armed_when_away": {
        "spare partition": OUT
        | DISARMED
        | thing("alarm_control_panel.b", "armed_away"),
        "no panel": OUT,
    },
    "away_mode_when_away": {
        "on holiday": OUT
        | thing("input_select.a", "Holiday", options=["Home", "Away"]),
        "another list": OUT | thing("input_select.a", "Home", options=["Home", "Work"]),
    },
    "dark_for_projector": {
        "another room": PROJECTOR | thing("cover.hall", "open", "curtain", "hall"),
    },
    "devices_off_when_away": {
        "idle stick, radio for the dog": OUT
        | thing("media_player.stick", "idle", "tv")
        | thing("media_player.radio", "playing", "speaker"),
    },
    "fresh_air": {
        "empty room": binary("occupancy", "off")
        | binary("motion", area="hall")
        | sensor("co2", "1800", "carbon_dioxide", "ppm"),
    },
    "frost": {
        "fridge, garden, no reading": sensor("garden", "-5", "temperature", "°C")
        | thermostat("cool", "fridge", current_temperature=3, min_temp=1, max_temp=9)
        | thermostat(name="new", current_temperature=0)
        | thermostat(name="car", current_temperature=-3, via="tessie"),
    },
    "garage_left_open": {"working there": GARAGE | binary("motion")},
    "heating_vs_cooling": {
        "idle, or elsewhere": thermostat(hvac_action="idle")
        | thermostat("cool", "split")
        | thermostat(name="hall", area="hall"),
    },
    "heavy_loads": {
        "mains meter, solar inverter": plug("kettle", "3000")
        | sensor("mains", "9000", "power", "W", device="meter")
        | plug("inverter", "8", "kW")
        | sensor("string", "8", "power", "kW", device="inverter"),
    },
    "leak_closes_valve": {
        "rain": binary("moisture", via="ecowitt") | VALVE,
        "sprinkler": binary("moisture")
        | thing("valve.a", "open", "water", via="rachio"),
    },
    "leak_detected": {"rain": binary("moisture", via="ecowitt")},
    "lights_off_in_empty_rooms": {
        "sitting still": LIT | binary("motion", "off"),
        "one sees somebody": LIT | binary("occupancy", "off") | binary("motion"),
    },
    "lights_off_when_away": {
        "indicator": OUT | thing("light.router", "on", category="config"),
    },
    "locked_when_away": {
        "no person": UNLOCKED,
        "nobody tracked": UNLOCKED | person("admin", "unknown"),
        "one at home": UNLOCKED | OUT | person("bob", "home", "device_tracker.bob"),
        "tracker lost": UNLOCKED | OUT | person("bob", "unknown", "device_tracker.bob"),
        "guest": UNLOCKED | OUT | binary("motion"),
        "fire": UNLOCKED | OUT | binary("smoke"),
        "child lock, car": OUT
        | thing("lock.child", "unlocked", category="config")
        | thing("lock.car", "unlocked", via="volvo"),
    },
    "low_battery": {
        "phone": battery("5", via="mobile_app"),
        "robot": battery("5", device="a") | thing("vacuum.a", "docked", device="a"),
        "home battery": battery("5", device="a") | plug("a", "0"),
        "on mains": battery("0") | binary("battery", "off"),
    },
    "person_in_two_places": {
        "phone asleep, somebody else's": ANN
        | tracker("wifi", "not_home", "router")
        | tracker("phone", "home", "gps")
        | tracker("car", "not_home", "gps"),
    },
    "room_temperature": {
        "computer, sauna": OCCUPIED
        | thermostat(current_temperature=21)
        | sensor("cpu", "70", "temperature", "°C")
        | thermostat(name="sauna", current_temperature=85, min_temp=40, max_temp=110),
        "no area": binary("occupancy", area=None)
        | thermostat(current_temperature=12, area=None),
    },
    "safety_device_silent": {
        "never gone off": binary("smoke", "unknown")
        | binary("moisture", "off")
        | binary("door", "unavailable"),
    },
    "smoke_detected": {"never gone off": binary("smoke", "unknown")},
    "smoke_sounds_siren": {
        "one of two": binary("smoke")
        | thing("siren.a", "on")
        | thing("siren.b", "off"),
        "no smoke": binary("smoke", "unavailable") | thing("siren.a", "unavailable"),
    },
    "smoke_unlocks_doors": {"no smoke": binary("smoke", "unknown") | LOCKED},
    "window_vs_climate": {
        "idle, on a schedule, a fan": binary("window")
        | thermostat(hvac_action="idle")
        | thermostat("auto", "valve")
        | thermostat("fan_only", "split"),
        "no area": binary("window", area=None) | thermostat(area=None),
    },
}


def furnish(home, things):
    hass, owner = home.hass, MockConfigEntry()
    owner.add_to_hass(hass)
    for entity_id, written in things.items():
        attributes = {key: value for key, value in written.items() if value is not None}
        state, area = attributes.pop("state"), attributes.pop("area", None)
        device, category = (attributes.pop(key, None) for key in ("device", "category"))
        if device:
            device = dr.async_get(hass).async_get_or_create(
                config_entry_id=owner.entry_id, identifiers={("test", device)}
            )
        domain, name = entity_id.split(".")
        er.async_get(hass).async_get_or_create(
            domain,
            attributes.pop("via", "test"),
            entity_id,
            suggested_object_id=name,
            original_name=name,
            capabilities={k: attributes[k] for k in CAPABILITIES if k in attributes},
            device_id=device and device.id,
            entity_category=category and EntityCategory(category),
        )
        area = area and ar.async_get(hass).async_get_or_create(area).id
        er.async_get(hass).async_update_entity(entity_id, area_id=area)
        hass.states.async_set(entity_id, state, attributes)


def change(home, entity_id, state=None, **attributes):
    old = home.hass.states.get(entity_id)
    home.hass.states.async_set(
        entity_id, state or old.state, old.attributes | attributes
    )


async def watch(home, things, starters):
    """Start at noon in Greenwich, and wait for longer than the starters do."""
    home.hass.config.latitude, home.hass.config.longitude = 51.5, 0
    furnish(home, things)
    await home.start_with(starters=starters)
    policies = home.entry.runtime_data.policies.values()
    assert len(policies) == len(starters)
    await home.wait(max(HOUR, *(policy.delay for policy in policies)) + 1)


def test_every_starter_is_in_both_tables():
    assert FIRES.keys() == QUIET.keys() == catalogue().keys() - OVER_TIME


@pytest.mark.parametrize("name", FIRES)
async def test_it_is_suggested_fires_and_is_restored(home, caplog, name):
    things, entity_id, state = FIRES[name]
    await watch(home, things, [name])
    assert home.story == ["started"]
    assert not [key for key in home.repairs if key.startswith(("empty", "mis"))]
    assert "has a fault" not in caplog.text
    if entity_id:
        change(home, entity_id, state)
    else:
        change(home, "climate.den", current_temperature=20)
    await home.wait(1)
    assert home.story == ["started", "restored"]
    assert name in await suggested(home)


@pytest.mark.parametrize(
    ("name", "case"), [(name, case) for name in QUIET for case in QUIET[name]]
)
async def test_it_stays_quiet(home, name, case):
    await watch(home, QUIET[name][case], [name])
    assert home.story == []


async def test_a_restart_neither_ends_nor_repeats_an_episode(home):
    names = ["fresh_air", "locked_when_away", "low_battery", "safety_device_silent"]
    things = {key: value for name in names for key, value in FIRES[name][0].items()}
    await watch(home, things | binary("occupancy", "off"), names[1:])
    before = home.hass.states.async_all(["lock", "person", "sensor"])
    before = [state for state in before if "house_rules" not in state.entity_id]
    await home.reboot(lambda: [home.put(s.entity_id, "unavailable") for s in before])
    await home.wait(30)
    for state in before:
        home.hass.states.async_set(state.entity_id, state.state, state.attributes)
    await home.wait(13 * HOUR)
    assert home.story == ["started"] * 3


@pytest.mark.parametrize(
    ("name", "entity_id", "wobble"),
    [
        ("low_battery", "sensor.battery", {"state": "17"}),
        ("fresh_air", "sensor.co2", {"state": "1350"}),
        ("frost", "climate.den", {"current_temperature": 5}),
        ("window_vs_climate", "climate.den", {"hvac_action": "idle"}),
        ("locked_when_away", "binary_sensor.motion", {"state": "on"}),
    ],
)
async def test_a_wobble_does_not_end_an_episode(home, name, entity_id, wobble):
    await watch(home, FIRES[name][0], [name])
    change(home, entity_id, **wobble)
    await home.wait(HOUR)
    assert home.story == ["started"]


@pytest.mark.parametrize("after_dark", [False, True])
async def test_lights_may_be_on_after_dark(home, after_dark):
    await home.wait(9 * HOUR)
    await watch(home, OUT | LIT, {"lights_off_when_away": {"after_dark": after_dark}})
    assert home.story == ["started"] * after_dark


async def test_defaults_follow_the_unit_system(home):
    def in_fahrenheit(name, degrees):
        return thermostat(
            name=name, current_temperature=degrees, min_temp=45, max_temp=95
        )

    things = OCCUPIED | in_fahrenheit("den", 70) | in_fahrenheit("loft", 36)
    await watch(home, things, ["frost", "room_temperature"])
    await home.hass.config.async_update(unit_system="us_customary")
    await home.wait(1)
    await home.wait(HOUR)
    assert home.hass.config.units is US_CUSTOMARY_SYSTEM
    assert [e["binding"] for e in home.events] == [{"thermometer": "climate.loft"}] * 2


async def test_settings_adjust_a_starter(home):
    calls = home.add_phone()
    things = (
        sensor("cellar", "42", "temperature", "°F")
        | sensor("shed", "1", "temperature", "°C", area="garden")
        | sensor("fridge", "3", "temperature", "°C")
        | thing("input_boolean.winter", "off")
    )
    settings = {
        "thermometers": {"device_class": "temperature"},
        "exclude": ["sensor.fridge", {"area": "garden"}],
        "below": 8,
        "when": "is_state('input_boolean.winter', 'on')",
        "for": 5,
        "severity": "critical",
        "notify": "notify.phone",
    }
    await watch(home, things, {"frost": settings})
    assert home.events == []
    await home.set("input_boolean.winter", "on")
    await home.wait(5)
    assert [(e["binding"], e["severity"]) for e in home.events] == [
        ({"thermometer": "sensor.cellar"}, "critical")
    ]
    assert calls[0].data["message"].startswith("den: cellar reads 5.6°, so pipes")


async def suggested(home):
    form = await home.hass.config_entries.options.async_init(home.entry.entry_id)
    choices = form["data_schema"].schema["starters"].config["options"]
    assert len(choices) == len(catalogue())
    return {each["value"] for each in choices if "does not fit" not in each["label"]}


async def test_only_what_fits_is_suggested(home):
    furnish(
        home,
        binary("window", area="hall")
        | binary("window", name="loose", area=None)
        | thermostat()
        | binary("smoke")
        | battery("50", device="robot")
        | thing("vacuum.robot", "docked", device="robot")
        | thing("input_select.radio", "Jazz", options=["Jazz", "News"])
        | UNLOCKED,
    )
    await home.start("house_rules:")
    assert await suggested(home) == {
        "frost",
        "heating_without_effect",
        "short_cycling",
        "safety_device_silent",
        "smoke_detected",
        "smoke_unlocks_doors",
    }


async def test_a_starter_says_what_the_home_lacks_until_it_has_it(home):
    home.add("sensor.chest", "-5", device_class="temperature")
    await home.start_with(starters=["freezer_warming"])
    await home.pass_time(HOUR)
    assert [*home.repairs] == ["empty_freezer_warming"]
    assert "given the label Freezer" in home.repair_text("empty_freezer_warming")
    assert "freezer_warming" not in await suggested(home)
    er.async_get(home.hass).async_update_entity("sensor.chest", labels={"freezer"})
    await home.pass_time(2 * HOUR)
    assert [event["message"] for event in home.events] == ["Chest has warmed to -5.0°"]
    assert "empty_freezer_warming" not in home.repairs


async def test_sound_devices_leave_the_starters_over_time_checked_and_quiet(home):
    things = (
        thermostat(hvac_action="idle", current_temperature=20, temperature=20)
        | sensor("den", "20.1", "temperature", "°C")
        | sensor("water", "12.5", "water", "m³")
    )
    names = ["heating_without_effect", "stuck_sensor", "water_all_night"]
    furnish(home, things)
    await home.start_with(starters=names)
    await home.pass_time(20 * HOUR, steps=20)
    assert [home.sensor(name).state for name in names] == ["off"] * 3
    await home.pass_time(6 * HOUR)
    (event,) = home.events
    assert event["message"].startswith("den has shown the same reading for a day")


async def test_the_options_switch_a_starter_on_and_off_at_once(home):
    furnish(home, FIRES["smoke_unlocks_doors"][0])
    await home.start("house_rules:")
    await home.set_options(starters=["smoke_unlocks_doors"])
    await home.wait(30)
    assert home.sensor("smoke_unlocks_doors").state == "on"
    assert (await home.diagnostics())["reconfigurations"][-1]["cause"] == "options"
    await home.reload("house_rules: {starters: {smoke_unlocks_doors: {name: Out}}}")
    assert home.sensor("smoke_unlocks_doors").name.endswith("Out")
    await home.reload("house_rules:")
    assert home.story == ["started"]
    await home.set_options()
    assert home.story == ["started", "removed"]
    assert home.sensor("smoke_unlocks_doors") is None


async def test_adding_the_integration_offers_starters_and_blueprints(home, tmp_path):
    furnish(home, GARAGE)
    flows = home.hass.config_entries.flow
    form = await flows.async_init("house_rules", context={"source": SOURCE_USER})
    key, field = [*form["data_schema"].schema.items()][-1]
    assert key.description["suggested_value"] == ["garage_left_open"]
    labels = {each["value"]: each["label"] for each in field.config["options"]}
    assert next(iter(labels)) == "garage_left_open"
    assert labels["window_vs_climate"].endswith("Found no windows and no thermostats.")
    answers = {"starters": ["garage_left_open"], "blueprints": True}
    await flows.async_configure(form["flow_id"], answers)
    await home.wait(0)
    await home.wait(HOUR)
    assert home.story == ["started"]
    assert (tmp_path / "blueprints/automation/house_rules/phone.yaml").exists()
