"""What a release has stored opens whole. The files were written by that release."""

import json
from pathlib import Path

import pytest
from pytest_homeassistant_custom_component.common import MockConfigEntry

from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.model.inventory import Inventory
from custom_components.house_rules.monitor.watch_state import fingerprint

STORES = Path(__file__).with_name("stores") / "f72d1e8"
RACE = "race_358dcabd5d45"


@pytest.fixture
async def upgraded(home):
    """The home as it was at the stop, at 12:13:20, and started again at 12:40."""
    for path in STORES.glob("house_rules*"):
        home.storage[path.name] = json.loads(path.read_text())
    MockConfigEntry(domain="house_rules", source="import").add_to_hass(home.hass)
    home.freezer.move_to("2026-03-04 12:40:00+00:00")
    home.phone = home.add_phone()
    for room, window in (("office", "on"), ("den", "on"), ("hall", "off")):
        home.add_room(room, window)
    home.add("binary_sensor.door", "unavailable", device_class="door")
    home.add("binary_sensor.motion", "off")
    home.add("light.porch", "off")
    await home.start((STORES / "configuration.yaml").read_text(), "automation")
    await home.set("binary_sensor.door", "on")
    await home.pass_time(100)
    return home


async def test_open_episodes_go_on_with_their_silences(upgraded):
    office, den = upgraded.sensor("window_vs_cooling").attributes["violations"]
    assert office["start"].startswith("2026-03-04T12:01:30")
    assert (office["acknowledged"], den["acknowledged"]) == (True, False)
    assert den["snoozed_until"].startswith("2026-03-04T14:01:30")
    assert upgraded.sensor("door_stuck").state == "on"
    assert (upgraded.story, upgraded.phone, upgraded.conflicts) == ([], [], [])


def test_what_windows_are_stored_under_does_not_change():
    written = {
        "id": "p",
        "forall": {"d": {"domain": ["cover", "lock"], "exclude": "lock.shed"}},
        "never": {"held": "d.state == 'open' or d.value > 2", "for": 60},
    }
    (policy,) = parse_policies([{"policies": written}], Inventory()).policies
    assert (fingerprint(policy.holds), fingerprint(policy.variables)) == (
        "bc746170b0323973",
        "abf2df305c09c334",
    )


async def test_a_timer_runs_on(upgraded):
    await upgraded.wait(1090)
    assert upgraded.story == []
    await upgraded.wait(20)
    (event,) = upgraded.events
    assert (event["policy"], event["start"]) == (
        "door_timer",
        "2026-03-04T13:00:00+00:00",
    )


async def test_the_log_the_ignores_and_the_trials_stay(upgraded):
    listed = (await upgraded.act("episodes", policy="window_vs_cooling"))["episodes"]
    assert [episode["reason"] for episode in listed] == [None, None, "restored"]
    assert upgraded.repairs["empty_lamps"].dismissed_version
    assert upgraded.repairs[f"conflict_{RACE}"].dismissed_version
    findings = (await upgraded.act("analyze"))["findings"]
    assert [f["trial"]["outcome"] for f in findings if f["id"] == RACE] == ["shown"]
    assert not [key for key in upgraded.repairs if key.startswith("damaged")]
