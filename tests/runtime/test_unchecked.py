"""A policy that cannot be checked is never shown as fine, and in time is told of."""

import pytest
from homeassistant.helpers import issue_registry as ir
from homeassistant.setup import async_setup_component

from custom_components.house_rules.runtime.monitoring import watcher

from .conftest import WINDOW_POLICY
from .test_dropouts import LEAK, MOISTURE, OTHER, WET

MINUTE = 60


def leak(form="forall", **more):
    return {"id": "leak", "notify": "notify.phone"} | WET[form] | more


def ignore(home, issue_id):
    ir.async_ignore_issue(home.hass, "house_rules", issue_id, ignore=True)


@pytest.fixture
def phone(home):
    home.add(LEAK, "off", **MOISTURE)
    home.add(OTHER, "off", **MOISTURE)
    return home.add_phone()


@pytest.mark.parametrize(
    ("policy", "because"),
    [
        ({"never": f"is_state('{LEAK}', 'wet')"}, "never 'wet'"),
        ({"never": "is_state('binary_sensor.celar', 'on')"}, "binary_sensor.celar"),
        ({"forall": {"x": {"domain": "fan"}}, "never": "x.state == 'on'"}, "Nothing"),
        ({"never": f"state_attr('{LEAK}', 'current_level') > 3"}, "no reading from"),
        ({"never": f"(states('{LEAK}') | md5) > 3"}, "fails"),
        ({"never": {"was": f"is_state('{LEAK}', 'on')", "within": 900}}, "looks back"),
    ],
)
@pytest.mark.usefixtures("phone")
async def test_it_is_a_third_state_everywhere(home, hass_ws_client, policy, because):
    await home.start_with(policies=[{"id": "p"} | policy])
    await home.wait(1)
    sensor = home.sensor("p")
    assert sensor.state == "unknown"
    assert because in sensor.attributes["unchecked_because"][0]
    assert home.sensor("violations").attributes["unchecked"] == ["p"]

    client = await hass_ws_client()
    await client.send_json_auto_id({"type": "house_rules/now"})
    now = (await client.receive_json())["result"]
    assert (now["unchecked"], now["calm"]["items"][0]["status"]) == (1, "unchecked")
    draft = {"type": "house_rules/draft/check", "yaml": str({"id": "q"} | policy)}
    await client.send_json_auto_id(draft)
    (tried,) = (await client.receive_json())["result"]["policies"]
    assert because in tried["unchecked_because"][0]


@pytest.mark.parametrize(("added", "state"), [("party", "off"), ("other", "unknown")])
async def test_an_option_that_a_script_adds_is_no_mistake(home, added, state):
    mode = "input_select.mode"
    helpers = {"input_select": {"mode": {"options": ["day", "night"]}}}
    assert await async_setup_component(home.hass, "input_select", helpers)
    data = {"entity_id": mode, "options": [added]}
    script = {"sequence": {"action": "input_select.set_options", "data": data}}
    assert await async_setup_component(home.hass, "script", {"script": {"s": script}})

    policy = {"id": "p", "never": f"is_state('{mode}', 'party')"}
    await home.start_with(policies=[policy])
    await home.wait(1)

    assert home.sensor("p").state == state


@pytest.mark.usefixtures("phone")
async def test_a_policy_that_a_typo_has_stopped_counts(home):
    await home.start_with(policies=[{"id": "p", "nevr": "true"}])
    assert home.sensor("violations").attributes["unchecked"] == ["p"]


@pytest.mark.usefixtures("phone")
async def test_a_window_that_has_filled_is_checked(home):
    was = {"was": f"is_state('{LEAK}', 'on')", "within": 900}
    await home.start_with(policies=[{"id": "p", "never": was}])
    await home.wait(901)
    assert home.sensor("p").state == "off"


async def test_a_silent_sensor_counts_only_while_it_matters(home):
    home.add_room("office", window="unavailable", ac="off")
    await home.start(WINDOW_POLICY)
    assert home.sensor("window_vs_cooling").state == "off"
    await home.set("climate.office_unit", "cool")
    assert home.sensor("window_vs_cooling").state == "unknown"
    await home.set("binary_sensor.office_window", "off")
    assert home.sensor("window_vs_cooling").state == "off"


@pytest.mark.parametrize("form", [form for form in WET if form != "held"])
@pytest.mark.parametrize(("severity", "minutes"), [("critical", 5), ("warning", 15)])
async def test_one_that_stays_blind_is_told_of_once(
    home, phone, form, severity, minutes
):
    await home.start_with(policies=[leak(form, severity=severity)])
    await home.wait(5)
    home.put(LEAK, "unavailable")
    await home.set(OTHER, "unavailable")
    await home.pass_time(MINUTE + 4, steps=16)
    assert home.sensor("leak").state == "unknown"
    await home.wait(minutes * MINUTE - 10)
    assert (home.repairs, phone) == ({}, [])
    await home.pass_time(20)
    assert "no reading from Attic and Cellar" in home.repair_text("unchecked")
    await home.restart()
    await home.pass_time(3600)
    assert [call.data["message"] for call in phone] == [
        "Leak: no reading from Attic and Cellar"
    ]
    assert "unchecked" in home.repairs
    home.put(LEAK, "off")
    await home.set(OTHER, "off")
    await home.pass_time(10)
    assert (home.repairs, home.sensor("leak").state) == ({}, "off")


async def test_a_bridge_is_one_piece_of_news_and_its_restart_none(home, phone):
    await home.start_with(policies=[leak(id=f"leak_{n}") for n in range(30)])
    await home.drop_out(LEAK, OTHER, seconds=4 * MINUTE)
    await home.pass_time(3600)
    assert (home.repairs, phone) == ({}, [])
    await home.set(LEAK, "unavailable")
    await home.wait(20)
    await home.set(OTHER, "unavailable")
    await home.pass_time(3600, steps=120)
    assert ([*home.repairs], len(phone)) == (["unchecked"], 1)


async def test_a_detector_that_has_never_spoken_is_no_fault(home, phone):
    home.put(LEAK, "unknown")
    await home.start_with(policies=[leak(severity="critical")])
    await home.pass_time(3600)
    assert (home.sensor("leak").state, home.repairs, phone) == ("unknown", {}, [])


@pytest.mark.usefixtures("phone")
async def test_an_ignore_covers_only_what_was_listed(home):
    await home.start_with(policies=[leak()])
    await home.set(LEAK, "unavailable")
    await home.pass_time(3600)
    ignore(home, "unchecked")
    await home.restart()
    await home.pass_time(3600)
    assert home.repairs["unchecked"].dismissed_version
    await home.set(OTHER, "unavailable")
    await home.pass_time(3600)
    assert not home.repairs["unchecked"].dismissed_version
    await home.set(OTHER, "off")
    assert home.repairs["unchecked"].dismissed_version


@pytest.mark.parametrize(
    ("severity", "stays"), [("critical", False), ("warning", True)]
)
@pytest.mark.usefixtures("phone")
async def test_an_ignore_of_a_critical_violation_is_for_that_one(home, severity, stays):
    await home.start_with(policies=[leak(severity=severity)])
    await home.set(LEAK, "on")
    ignore(home, "violation_leak")
    await home.restart()
    assert home.repairs["violation_leak"].dismissed_version
    await home.set(LEAK, "off")
    await home.wait(90 * 86_400)
    await home.set(LEAK, "on")
    assert bool(home.repairs["violation_leak"].dismissed_version) == stays


async def test_a_policy_that_is_stopped_tells_its_targets(home, phone, monkeypatch):
    monkeypatch.setattr(watcher, "MOST_VIOLATIONS", 1)
    await home.start_with(policies=[leak(severity="critical")])
    await home.set(LEAK, "on")
    await home.set(OTHER, "on")
    assert (
        phone[-1].data["message"].startswith("This policy is no longer being watched")
    )


@pytest.mark.usefixtures("phone")
async def test_has_value_leaves_out_some_sensors_but_not_all(home):
    await home.start_with(policies=[leak(when="has_value(s.entity_id)")])
    for entity_id, state in ((LEAK, "off"), (OTHER, "unknown")):
        await home.set(entity_id, "unavailable")
        await home.pass_time(100)
        assert home.sensor("leak").state == state


async def test_a_measurement_that_a_restart_leaves_unknown_is_told_of(home):
    home.add("sensor.freezer", "-20")
    await home.start_with(
        policies=[{"id": "p", "never": "states('sensor.freezer') > -9"}]
    )
    await home.restart(changed={"sensor.freezer": "unknown"})
    await home.pass_time(3600)
    assert "Freezer" in home.repair_text("unchecked")


async def test_an_ignore_ends_once_the_reading_has_long_been_back(home, phone):
    await home.start_with(policies=[leak()])
    await home.set(LEAK, "unavailable")
    await home.pass_time(3600)
    ignore(home, "unchecked")
    for days, is_ignored in ((2, True), (90, False)):
        await home.set(LEAK, "off")
        await home.pass_time(days * 86_400)
        await home.set(LEAK, "unavailable")
        await home.pass_time(3600)
        assert bool(home.repairs["unchecked"].dismissed_version) == is_ignored
    assert len(phone) == 2


async def test_a_second_outage_is_told_of_a_day_after_the_first(home, phone):
    await home.start_with(policies=[leak(severity="critical")])
    await home.drop_out(LEAK, seconds=900)
    await home.pass_time(3600)
    await home.set(LEAK, "unavailable")
    await home.pass_time(3600)
    assert ("unchecked" in home.repairs, len(phone)) == (True, 1)
    await home.pass_time(30 * 86_400)
    assert len(phone) == 2


@pytest.mark.parametrize(("away", "back", "messages"), [(840, 1, 1), (90, 600, 0)])
async def test_a_sensor_that_comes_and_goes(home, phone, away, back, messages):
    await home.start_with(policies=[leak()])
    for _ in range(10):
        await home.drop_out(LEAK, seconds=away)
        await home.wait(back)
    assert len(phone) == messages
