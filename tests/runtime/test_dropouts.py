"""A device that drops out ends nothing, starts nothing and is not good news."""

import pytest
from pytest_homeassistant_custom_component.common import async_mock_service

LEAK, OTHER = "binary_sensor.cellar", "binary_sensor.attic"
BOTH = f"['{LEAK}', '{OTHER}']"
MOISTURE = {"device_class": "moisture"}
#: Ways to say that no leak sensor may be wet. The last three are not translated.
WET = {
    "forall": {"forall": {"s": MOISTURE}, "never": "s.state == 'on'"},
    "exists": {"never": {"exists": {"s": MOISTURE}, "holds": "s.state == 'on'"}},
    "default": {"forall": {"s": MOISTURE}, "never": "s.state | default('off') == 'on'"},
    "held": {
        "forall": {"s": MOISTURE},
        "never": {"held": "s.state == 'on'", "for": 1},
    },
    "expand": {
        "never": f"expand({BOTH}) | selectattr('state', 'eq', 'on') | list | count > 0"
    },
    "domain": {
        "never": "states.binary_sensor | selectattr('state', 'eq', 'on')"
        " | selectattr('attributes.device_class', 'eq', 'moisture') | list | count > 0"
    },
    "bound": {"forall": {"s": MOISTURE}, "never": "s.state | md5 == 'on' | md5"},
}


@pytest.fixture(params=WET)
async def wet(home, request):
    """A home whose leak policy is broken, and whose owner has been told."""
    home.phone = home.add_phone()
    home.restored = async_mock_service(home.hass, "test", "restore")
    home.add(LEAK, "off", **MOISTURE)
    home.add(OTHER, "off", **MOISTURE)
    told = {"notify": "notify.phone", "on_restore": {"action": "test.restore"}}
    await home.start_with(policies=[{"id": "leak"} | WET[request.param] | told])
    await home.wait(5)
    await home.set(LEAK, "on")
    await home.pass_time(8)
    assert home.story == ["started"]
    return home


def unchecked_since(home):
    (violation,) = home.sensor("leak").attributes["violations"]
    return violation["unchecked_since"]


@pytest.mark.parametrize("silence", ["unavailable", "unknown"])
async def test_an_episode_stays_open_until_the_reading_is_back(wet, silence):
    await wet.set(LEAK, silence)
    await wet.pass_time(200, steps=20)
    assert (wet.story, wet.sensor("leak").state) == (["started"], "on")
    assert unchecked_since(wet)
    assert "When last seen" in wet.repair_text("violation_leak")
    assert (
        "could not be checked since" in wet.notifications["house_rules_leak"]["message"]
    )
    assert (len(wet.phone), wet.restored) == (1, [])

    await wet.set(LEAK, "off")
    await wet.pass_time(4)
    assert wet.story == ["started", "restored"]
    assert (len(wet.restored), wet.repairs) == (1, {})
    assert wet.phone[-1].data["message"].startswith("Restored")


async def test_one_that_is_still_there_is_no_news(wet):
    await wet.act("acknowledge", policy="leak")
    await wet.drop_out(LEAK, OTHER, seconds=63)
    await wet.pass_time(8)
    assert (wet.story, len(wet.phone), wet.repairs) == (["started"], 1, {})
    assert unchecked_since(wet) is None


async def test_a_device_that_a_restart_leaves_behind_keeps_it_open(wet):
    await wet.pass_time(20)
    await wet.restart(changed={LEAK: "unavailable"})
    await wet.pass_time(700, steps=10)
    since = unchecked_since(wet)
    await wet.restart(changed={LEAK: "unavailable"})
    await wet.pass_time(700, steps=10)
    assert wet.story == ["started"]
    assert since == unchecked_since(wet) is not None
    await wet.set(LEAK, "off")
    await wet.pass_time(4)
    assert (wet.story, len(wet.restored)) == (["started", "restored"], 1)


@pytest.mark.parametrize("meanwhile", ["reload", "clock"])
async def test_nothing_else_ends_it_meanwhile(wet, meanwhile, monkeypatch):
    await wet.set(LEAK, "unavailable")
    await wet.pass_time(100, steps=8)
    if meanwhile == "reload":
        await wet.restart_entry()
    else:
        steady = wet.hass.loop.time
        wet.freezer.tick(3600)
        monkeypatch.setattr(wet.hass.loop, "time", lambda: steady() - 3600)
        await wet.set(OTHER, "off", rssi=1)
    await wet.pass_time(200)
    assert wet.story == ["started"]


@pytest.mark.parametrize("form", ["exists", "expand"])
@pytest.mark.parametrize("restarts", [False, True])
async def test_a_sensor_that_was_dead_already_keeps_nothing_open(home, form, restarts):
    home.add(LEAK, "off", **MOISTURE)
    home.add(OTHER, "unavailable", **MOISTURE)
    await home.start_with(policies=[{"id": "leak"} | WET[form]])
    await home.pass_time(100)
    await home.set(LEAK, "on")
    if restarts:
        await home.restart()
    await home.pass_time(100)
    await home.set(LEAK, "off")
    await home.pass_time(8)
    assert home.story == ["started", "restored"]
    assert home.sensor("leak").state == "unknown"


@pytest.mark.parametrize("form", ["exists", "expand"])
async def test_a_second_witness_that_falls_silent_keeps_it_open(home, form):
    home.add(LEAK, "on", **MOISTURE)
    home.add(OTHER, "off", **MOISTURE)
    await home.start_with(policies=[{"id": "leak"} | WET[form]])
    for entity_id, state in ((OTHER, "on"), (OTHER, "unavailable"), (LEAK, "off")):
        await home.set(entity_id, state)
        await home.pass_time(100)
    assert home.story == ["started"]


async def test_another_reading_can_show_that_it_is_over(home):
    home.add_room("office", window="on")
    never = "is_state('binary_sensor.office_window', 'on') and is_state('climate.office_unit', 'cool')"  # noqa: E501
    await home.start_with(policies=[{"id": "draught", "never": never}])
    await home.set("binary_sensor.office_window", "unavailable")
    await home.pass_time(100)
    await home.set("climate.office_unit", "off")
    assert home.story == ["started", "restored"]
    assert home.sensor("draught").state == "off"


async def test_an_attribute_that_no_longer_applies_is_no_dropout(home):
    home.add("light.hall", "on", brightness=255)
    never = "state_attr('light.hall', 'brightness') > 200"
    await home.start_with(policies=[{"id": "glare", "never": never}])
    await home.set("light.hall", "off", brightness=None)
    assert home.story == ["started", "unknown"]
    assert home.sensor("glare").state == "off"


async def test_a_measurement_that_goes_missing_is_one(home):
    home.add("climate.den", "off", current_temperature=2)
    never = "state_attr('climate.den', 'current_temperature') | float(20) < 4"
    await home.start_with(policies=[{"id": "frost", "never": never}])
    await home.set("climate.den", "off", current_temperature=None)
    assert home.story == ["started"]
    await home.set("climate.den", "off", current_temperature=9)
    assert home.story == ["started", "restored"]


@pytest.fixture(
    params=[
        "expand('lock.front', 'lock.back')",
        "expand('lock.front', 'lock.back') | rejectattr('state', 'eq', 'unknown')",
        "states.lock",
    ],
    ids=["expand", "handling", "domain"],
)
async def locked(home, request):
    """A home whose two locks must be locked, by a template that is not translated."""
    home.add("lock.front", "locked")
    home.add("lock.back", "locked")
    always = (
        f"{request.param} | selectattr('state', 'eq', 'locked') | list | count == 2"
    )
    await home.start_with(policies=[{"id": "locked", "always": always}])
    await home.pass_time(100)
    return home


async def test_a_brief_dropout_beside_an_update_breaks_no_template(locked):
    await locked.set("lock.back", "locked", rssi=3)
    await locked.drop_out("lock.front", seconds=5)
    await locked.drop_out("lock.front", "lock.back", seconds=20)
    await locked.pass_time(5, steps=20)
    assert locked.story == []


@pytest.mark.parametrize("connect", [20, 50])
async def test_nor_does_a_restart(locked, connect):
    await locked.restart(connect=connect)
    await locked.pass_time(100, steps=20)
    assert (locked.story, locked.sensor("locked").state) == ([], "off")


async def test_nor_does_one_that_resets_the_timestamps_that_it_reads(home):
    home.add(LEAK, "off")
    await home.wait(3600)
    recent = "selectattr('last_changed', 'gt', now() - timedelta(minutes=2))"
    never = f"expand('{LEAK}') | {recent} | list | count > 0"
    await home.start_with(policies=[{"id": "moved", "never": never}])
    await home.restart()
    await home.pass_time(300, steps=20)
    assert home.story == []
    await home.set(LEAK, "on")
    assert home.story == ["started"]


@pytest.mark.parametrize("locks", ["expand('lock.front', 'lock.back')", "states.lock"])
async def test_a_long_dropout_leaves_a_template_unknown(home, locks):
    home.add("lock.front", "locked")
    home.add("lock.back", "locked")
    always = f"{locks} | selectattr('state', 'eq', 'locked') | list | count == 2"
    await home.start_with(policies=[{"id": "locked", "always": always}])
    await home.restart(connect=90)
    await home.pass_time(700)
    await home.wait(5)
    await home.set("lock.front", "unavailable")
    await home.pass_time(40)
    assert home.sensor("locked").state == "off"
    await home.set("lock.back", "unavailable")
    await home.pass_time(40)
    await home.restart()
    await home.pass_time(700)
    assert home.sensor("locked").state == "unknown"
    for lock in ("lock.front", "lock.back"):
        await home.set(lock, "locked")
        await home.wait(5)
    assert (home.story, home.sensor("locked").state) == ([], "off")
    await home.set("lock.back", "unlocked")
    await home.wait(2)
    assert home.story == ["started"]


async def test_a_low_battery_is_found_despite_its_dropouts(home):
    home.add("sensor.battery", "5", device_class="battery")
    await home.start_with(starters=["low_battery"])
    await home.wait(8 * 3600)
    await home.drop_out("sensor.battery", seconds=90)
    await home.wait(4 * 3600 - 91)
    assert home.story == []
    await home.wait(2)
    assert home.story == ["started"]


async def test_a_timer_that_runs_out_unseen_waits_for_the_reading(home):
    home.add(LEAK, "on", **MOISTURE)
    home.add(OTHER, "on", **MOISTURE)
    await home.start_with(policies=[{"id": "leak", "for": 100} | WET["forall"]])
    home.put(LEAK, "unavailable")
    await home.set(OTHER, "unavailable")
    await home.pass_time(300)
    assert home.story == []
    await home.set(OTHER, "off")
    await home.set(LEAK, "on")
    assert [event["binding"] for event in home.events] == [{"s": LEAK}]


async def test_a_policy_that_only_lapses_is_not_called_restored(home):
    phone = home.add_phone()
    home.add(LEAK, "on", **MOISTURE)
    home.add("valve.main", "open", device_class="water")
    await home.start_with(starters={"leak_closes_valve": {"notify": "notify.phone"}})
    await home.pass_time(64)
    await home.set(LEAK, "off")
    assert (home.story, home.events[-1]["lapsed"]) == (["started", "restored"], True)
    said = phone[-1].data["message"]
    assert said == home.events[-1]["ending"]
    assert said.startswith("No longer applies, but was not put right. Cellar is ")
    assert said.endswith("Main is open.")


async def test_a_message_follows_its_reading(home):
    home.add("sensor.freezer", "-9.5", unit_of_measurement="°C")
    policy = {"id": "warm", "never": "states('sensor.freezer') > -10"}
    await home.start_with(policies=[policy])
    for degrees in range(-9, 21):
        await home.set("sensor.freezer", str(degrees))
    await home.wait(5)
    assert "Freezer is 20 °C" in home.repair_text("violation_warm")
    assert "Freezer is 20 °C" in home.notifications["house_rules_warm"]["message"]
    assert home.sensor("warm").attributes["violations"][0]["message"].endswith("20 °C")
    assert [event["message"] for event in home.events] == ["Freezer is -9.5 °C"]


async def test_and_any_other_entity_that_it_names(home):
    home.add("sensor.freezer", "-9.5")
    home.add(LEAK, "on")
    message = "Freezer is {{ states('sensor.freezer') }}"
    policy = {"id": "warm", "never": f"is_state('{LEAK}', 'on')", "message": message}
    await home.start_with(policies=[policy])
    await home.set("sensor.freezer", "20")
    assert "Freezer is 20" in home.repair_text("violation_warm")


async def test_brief_violations_of_many_pairs_do_not_stop_a_policy(home):
    for number in range(101):
        home.add(f"light.l{number}", "on")
        home.add(f"switch.s{number}", "on")
    home.add("input_boolean.away", "off")
    policy = {
        "id": "pairs",
        "severity": "critical",
        "forall": {"a": {"domain": "light"}, "b": {"domain": "switch"}},
        "never": "a.state == b.state and is_state('input_boolean.away', 'on')",
        "for": 600,
    }
    await home.start_with(policies=[policy])
    for state in ("on", "off"):
        await home.set("input_boolean.away", state)
        await home.wait(1)
    assert (home.sensor("pairs").state, home.repairs) == ("off", {})
