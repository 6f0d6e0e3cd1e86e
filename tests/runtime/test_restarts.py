"""What a restart keeps, and what it does not say twice."""

from functools import partial

import pytest
from homeassistant.components import persistent_notification
from homeassistant.helpers.storage import Store

from custom_components.house_rules.runtime.violations import episode_log

from .conftest import WINDOW_POLICY

POLICY, WINDOW = "window_vs_cooling", "binary_sensor.office_window"
NOTIFY = "      notify: notify.phone\n"
LONG_OPEN = """
house_rules:
  policies:
    - id: draught
      forall: {{w: {{device_class: window}}}}
      never: {}
"""
#: As the first release with each format wrote it.
VERSION_1 = {
    "house_rules": {"ignored": ["empty_lamps"], "announced": [], "summarised": []},
    "house_rules.episodes": {
        "open": [
            {
                "policy": POLICY,
                "name": "No cooling with a window open",
                "severity": "warning",
                "binding": {"window": WINDOW, "ac": "climate.office_unit"},
                "start": 1772620000.0,
                "facts": [{"id": WINDOW, "field": "state", "value": "on"}],
                "message": "Office window is open",
                "blame_text": "",
                "blame": [],
                "names": ["Office window", "Office unit"],
                "acknowledged": True,
                "told": True,
                "dismissed": False,
            }
        ],
        "silences": [
            {"kind": "snooze", "policy": POLICY, "elements": [], "until": 1772630000.0}
        ],
        "timers": [],
    },
    "house_rules.log": {
        "episodes": [
            {
                "policy": POLICY,
                "binding": {"window": WINDOW, "ac": "climate.office_unit"},
                "start": 1772610000.0,
                "end": 1772610060.0,
                "reason": "restored",
                "message": "Office window is open",
                "blame_text": "",
            }
        ]
    },
}


async def test_after_a_crash_what_the_log_has_ended_stays_so(home, hass_storage):
    (stale,) = VERSION_1["house_rules.episodes"]["open"]
    (logged,) = VERSION_1["house_rules.log"]["episodes"]
    ended = logged | {"start": stale["start"]}
    twin = ended | {"binding": {"window": WINDOW, "ac": "climate.other_unit"}}
    stored = VERSION_1 | {"house_rules.log": {"episodes": [ended, twin]}}
    for key, data in stored.items():
        hass_storage[key] = {"key": key, "version": 1, "data": data}
    home.add_room("office")
    await home.start(WINDOW_POLICY)
    assert home.story == []


async def test_the_first_formats_open_whole(home, hass_storage):
    for key, data in VERSION_1.items():
        hass_storage[key] = {"key": key, "version": 1, "data": data}
    home.add_room("office", window="on")
    await home.start(
        WINDOW_POLICY
        + "    - {id: lamps, forall: {l: {domain: light}}, never: l.state == 'on'}"
    )
    (violation,) = home.sensor(POLICY).attributes["violations"]
    assert violation["start"] == "2026-03-04T10:26:40+00:00"
    assert violation["acknowledged"]
    assert violation["snoozed_until"] == "2026-03-04T13:13:20+00:00"
    assert home.repairs["empty_lamps"].dismissed_version
    listed = (await home.act("episodes", policy=POLICY))["episodes"]
    assert [episode["reason"] for episode in listed] == [None, "restored"]
    assert not home.events


async def test_an_episode_goes_on_while_its_devices_connect(home):
    phone = home.add_phone()
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY + NOTIFY)
    await home.reboot(partial(home.put, WINDOW, "unavailable"))
    await home.wait(30)
    assert home.sensor(POLICY).state == "on"
    await home.set(WINDOW, "on")
    await home.wait(1000)
    assert (home.story, len(phone)) == (["started"], 1)
    assert home.repairs
    assert home.notifications
    await home.set(WINDOW, "off")
    assert home.story == ["started", "restored"]
    assert phone[-1].data["message"].startswith("Restored")
    assert home.sensor("violations_total").state == "1"


async def test_an_episode_that_is_over_afterwards_ends(home):
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY)
    await home.reboot(partial(home.put, WINDOW, "off"))
    assert home.story == ["started", "restored"]
    assert not home.repairs


async def test_an_episode_ends_if_its_policy_has_gone_but_not_for_a_typo(home):
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY)
    await home.reboot(partial(home.write, WINDOW_POLICY.replace("never", "nevr")))
    await home.reboot()
    await home.reload(WINDOW_POLICY)
    assert home.story == ["started"]
    await home.reboot(partial(home.write, "house_rules:"))
    assert home.story == ["started", "removed"]


@pytest.mark.parametrize(
    "formula",
    [
        "{held: \"w.state == 'on'\", for: {minutes: 10}}",
        "w.state == 'on' and now() - w.last_changed > timedelta(minutes=10)",
        "has_value(w.entity_id) and now() - w.last_reported > timedelta(minutes=10)",
    ],
)
@pytest.mark.parametrize("wait", [300, 900])
async def test_a_restart_is_no_cure_for_what_has_lasted_long(home, formula, wait):
    home.add_room("office", window="on")
    await home.start(LONG_OPEN.format(formula))
    await home.wait(700)
    await home.reboot(partial(home.put, WINDOW, "unavailable"))
    await home.wait(20)
    await home.set(WINDOW, "on")
    await home.wait(wait)
    assert home.story == ["started"]
    await home.set(WINDOW, "off")
    await home.wait(1)
    assert home.story == ["started", "restored"]


@pytest.mark.parametrize("away", [100, 1020, 50_000])
async def test_a_timer_outlasts_a_stop(home, away):
    def stay_away():
        home.put(WINDOW, "unavailable")
        home.freezer.tick(away)

    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY + "      for: 86400")
    await home.wait(400)
    await home.reboot(stay_away)
    await home.set(WINDOW, "on")
    await home.wait(86_000 - away - 1)
    assert not home.story
    await home.wait(1)
    assert home.story == ["started"]


async def test_a_timer_is_dropped_if_its_violation_is_over(home):
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY + "      for: 100")
    await home.wait(90)
    await home.reboot(partial(home.put, WINDOW, "unavailable"))
    for state in ("off", "on"):
        await home.set(WINDOW, state)
        await home.wait(30)
    assert not home.story


@pytest.mark.parametrize("action", ["acknowledge", "snooze"])
@pytest.mark.parametrize("window", ["on", "off"])
async def test_silences_stay(home, action, window):
    home.add_room("office", window=window)
    await home.start(WINDOW_POLICY)
    await home.act(action, policy=POLICY, entity_id=WINDOW)
    await home.reboot()
    await home.set(WINDOW, "on")
    assert (home.repairs, home.notifications) == ({}, {})
    await home.wait(3600)
    assert bool(home.repairs) == (action == "snooze")


async def test_a_dismissed_notification_stays_away(home):
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY)
    persistent_notification.async_dismiss_all(home.hass)
    await home.reboot()
    assert not home.notifications


async def test_the_log_stays_and_a_restless_policy_cannot_empty_it(home, monkeypatch):
    monkeypatch.setattr(episode_log, "MOST_EPISODES", 5)
    home.add_room("office")
    home.add("light.lamp", "on")
    await home.start(
        WINDOW_POLICY + "    - id: lamp\n      never: is_state('light.lamp', 'on')"
    )
    await home.set("light.lamp", "off")
    for state in ("on", "off") * 10:
        await home.set(WINDOW, state)
    await home.reboot()
    listed = (await home.act("episodes"))["episodes"]
    assert [episode["policy"] for episode in listed] == [POLICY] * 4 + ["lamp"]
    assert listed[0]["end"] == home.events[-1]["end"]


async def test_a_restless_policy_does_not_wear_out_the_disk(home):
    home.add_room("office")
    await home.start(WINDOW_POLICY)
    for state in ("on", "off") * 180:
        await home.set(WINDOW, state)
        await home.wait(10)
    written = [call.args[0].key for call in Store._async_write_data.call_args_list]  # noqa: SLF001
    assert 10 < written.count("house_rules.episodes") <= 6 + 12
    assert written.count("house_rules.past") <= 10 + 60
    assert 1 < written.count("house_rules.log") <= 3 + 1
