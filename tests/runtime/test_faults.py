"""The clock is set, policies run wild, files are damaged and the process is killed."""

import asyncio
import gc
import json
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
from homeassistant.helpers import entity_registry as er

from custom_components.house_rules.monitor.episode_tracker import EpisodeTracker
from custom_components.house_rules.runtime.monitoring import watcher

from .conftest import WINDOW_POLICY

WINDOW = "binary_sensor.office_window"
LAMP = "    - id: lamp\n      never: is_state('light.lamp', 'on')\n"
NIGHT = """
house_rules:
  policies:
    - id: night
      never: {condition: time, after: "01:30:00", before: "02:30:00"}
"""


@pytest.fixture
def set_clock(home, monkeypatch):
    """Move the wall clock, and leave the event loop's where it is."""

    def move(seconds):
        steady = home.hass.loop.time
        monkeypatch.setattr(home.hass.loop, "time", lambda: steady() - seconds)
        home.freezer.tick(seconds)

    return move


class TestClock:
    @pytest.mark.parametrize("jump", [-(10**6), -3600, 3600, 10**8])
    @pytest.mark.parametrize(
        "policy",
        [
            "never: w.state == 'on'\n      for: 600",
            "never: {held: \"w.state == 'on'\", for: 600}",
            "never: now() - w.last_changed >= timedelta(minutes=10)",
        ],
    )
    async def test_durations_take_no_notice(self, home, set_clock, policy, jump):
        home.add_room("office", window="on")
        await home.start(
            "house_rules:\n  policies:\n    - id: long\n"
            f"      forall: {{w: {{device_class: window}}}}\n      {policy}"
        )
        await home.wait(100)
        set_clock(jump)
        await home.wait(499)
        assert not home.story
        await home.wait(1.5)
        assert home.story == ["started"]

    async def test_nights_that_were_skipped_have_no_episodes(self, home, set_clock):
        await home.start(NIGHT)
        set_clock(86_400 * 400)
        await home.wait(60)
        assert not home.story

    async def test_the_time_of_day_follows_within_a_minute(self, home, set_clock):
        await home.start(NIGHT)
        set_clock(-10 * 3600)
        await home.wait(60)
        assert home.events[0]["start"].startswith("2026-03-04T02:01")

    async def test_messages_and_dates_go_on_after_a_step_back(self, home, set_clock):
        phone = home.add_phone()
        home.add_room("office", window="on")
        await home.start(WINDOW_POLICY + "      notify: notify.phone")
        set_clock(-86_400)
        for state in ("off", "on"):
            await home.set(WINDOW, state)
        assert len(phone) == 3
        assert home.events[1]["start"] <= home.events[1]["end"] < "2026-03-04"

    @pytest.mark.parametrize(
        ("day", "spans"),
        [
            ("2026-03-29", [("00:30", "01:00")]),
            ("2026-10-25", [("23:30", "00:30"), ("01:00", "01:30")]),
        ],
    )
    async def test_daylight_saving(self, home, day, spans):
        await home.hass.config.async_set_time_zone("Europe/Oslo")
        home.freezer.move_to(f"{day} 00:00:00+02:00")
        await home.start(NIGHT)
        await home.wait(6 * 3600)
        ended = [event for event in home.events if "end" in event]
        assert [(e["start"][11:16], e["end"][11:16]) for e in ended] == spans


class TestPolicies:
    @pytest.mark.parametrize(
        "formula",
        [
            "states('binary_sensor.house_rules_liar') in ('off', 'unknown')",
            "states('sensor.house_rules_violations') == '0'",
            "states('binary_sensor.house_rules_liar') | md5 == 'off' | md5",
        ],
    )
    async def test_one_that_contradicts_its_own_sensor_is_stopped(self, home, formula):
        await home.start(f"""
            house_rules:
              policies:
                - id: liar
                  severity: critical
                  never: {formula}
        """)
        for _ in range(50):
            await home.wait(0.2)
        assert "without end" in home.repair_text("mistake_in_liar")
        assert home.story.count("started") == len(home.story) / 2 < 25

    async def test_one_may_follow_another_however_restless(self, home):
        home.add_room("office")
        await home.start(
            WINDOW_POLICY + "    - id: mirror\n"
            "      never: is_state('binary_sensor.house_rules_window_vs_cooling', 'on')"
        )
        for state in ("on", "off") * 30:
            await home.set(WINDOW, state)
            await home.wait(0.2)
        assert [event["policy"] for event in home.events].count("mirror") == 60

    async def test_one_that_grows_past_the_limit_is_stopped(self, home, monkeypatch):
        monkeypatch.setattr(watcher, "MOST_VIOLATIONS", 2)
        await home.start(WINDOW_POLICY)
        for room in ("office", "hall", "den"):
            home.add_room(room, window="on")
            await home.wait(1)
        assert home.story == ["started"] * 2 + ["unknown"] * 2
        assert "at once" in home.repair_text("mistake_in_window_vs_cooling")
        assert home.sensor("window_vs_cooling").state == "unavailable"

    async def test_a_fault_in_one_does_not_stop_the_others(self, home, monkeypatch):
        home.expects_errors, begin = True, EpisodeTracker.begin
        home.add_room("office")
        await home.start(
            WINDOW_POLICY + f"    - id: shut\n      never: is_state('{WINDOW}', 'on')"
        )
        monkeypatch.setattr(
            EpisodeTracker,
            "begin",
            lambda self, ids, moment: begin(self, ids[2:], moment),
        )
        await home.set(WINDOW, "on")
        assert [event["policy"] for event in home.events] == ["shut"]
        assert "worth reporting" in home.repair_text("mistake_in_window_vs_cooling")
        monkeypatch.undo()
        await home.reload(WINDOW_POLICY)
        assert home.sensor("window_vs_cooling").state == "on"

    async def test_entities_may_vanish_in_any_phase(self, home):
        for room in ("office", "hall", "den"):
            home.add_room(room, window="on" if room == "office" else "off")
        await home.start(WINDOW_POLICY + "      for: 60")
        await home.wait(60)
        await home.set("binary_sensor.hall_window", "on")
        await home.act(
            "snooze", policy="window_vs_cooling", entity_id="climate.den_unit"
        )
        registry = er.async_get(home.hass)
        for entity_id in [e for e in registry.entities if "house_rules" not in e]:
            registry.async_remove(entity_id)
            home.hass.states.async_remove(entity_id)
        await home.wait(4000)
        assert home.story == ["started", "removed"]


async def test_a_notifier_that_hangs_holds_up_nothing(home):
    home.hass.services.async_register("notify", "stuck", _for_ever)
    phone = home.add_phone()
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY + "      notify: [notify.stuck, notify.phone]")
    assert len(phone) == 1
    await home.wait(61)
    await home.wait(1)
    assert "TimeoutError" in home.repair_text("notify_notify.stuck")


async def _for_ever(_call):
    await asyncio.Event().wait()


async def test_a_hundred_unloads_leak_nothing(home):
    def load():
        timers = [t for t in home.hass.loop._scheduled if not t.cancelled()]  # noqa: SLF001
        signals = sum(map(len, home.hass.data["dispatcher"].values()))
        listeners = sum(home.hass.bus.async_listeners().values())
        return listeners, signals, len(timers), len(asyncio.all_tasks())

    home.add_phone()
    home.add_room("office", window="on")
    home.add("light.lamp", "off")
    await home.start(WINDOW_POLICY + "      notify: notify.phone\n" + LAMP)
    await home.act("snooze", policy="lamp", duration={"days": 1})
    loads, watchers = [], []
    for _ in range(100):
        watchers.append(weakref.ref(home.entry.runtime_data.watcher))
        await home.restart_entry()
        loads.append(load())
    assert loads[-1] == loads[1]
    assert home.story == ["started"]
    gc.collect()
    assert not any(alive() for alive in watchers[:-1])


class TestFiles:
    @pytest.fixture
    def hass_storage(self):
        """Use real files."""

    @pytest.fixture
    def hass_config_dir(self, tmp_path):
        return str(tmp_path)

    @pytest.mark.parametrize(
        "key", ["house_rules", "house_rules.episodes", "house_rules.log"]
    )
    @pytest.mark.parametrize(
        "contents",
        [
            '{"version": 1, "data": {"open": [',
            "[1, 2]",
            '{"data": {}}',
            '{"version": 1, "data": {"ignored": 3, "open": [{}], "episodes": [7]}}',
            '{"version": 99, "data": {}}',
        ],
    )
    async def test_a_damaged_one_is_set_aside(self, home, tmp_path, key, contents):
        home.expects_errors = True
        home.write(contents, f".storage/{key}")
        home.add_room("office", window="on")
        await home.start(WINDOW_POLICY)
        await home.set(WINDOW, "off")
        await home.restart_entry()
        assert home.story == ["started", "restored"]
        kept = [p for p in tmp_path.glob(".storage/*") if p.read_text() == contents]
        assert [path.name.startswith(f"{key}.") for path in kept] == [True]
        repairs = home.hass.data["issue_registry"].issues.values()
        assert any(
            kept[0].stem[-5:] in str(r.translation_placeholders) for r in repairs
        )

    async def test_one_that_cannot_be_moved_is_not_overwritten(
        self, home, tmp_path, monkeypatch
    ):
        home.expects_errors = True
        home.write("[]", ".storage/house_rules.log")
        monkeypatch.setattr(Path, "rename", lambda *_: Path("/none/such").stat())
        home.add_room("office", window="on")
        await home.start(WINDOW_POLICY)
        assert "damaged_house_rules.log" in home.repairs
        await home.set(WINDOW, "off")
        await home.restart_entry()
        assert (tmp_path / ".storage/house_rules.log").read_text() == "[]"


@pytest.mark.skipif(sys.platform != "linux", reason="It forks")
def test_sigkill_at_any_moment_loses_nothing_that_was_saved(tmp_path):
    command = [sys.executable, "-m", "tests.runtime.crashes", str(tmp_path)]
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, timeout=300
    )
    assert done.returncode == 0, done.stderr
    first, *later = map(json.loads, done.stdout.splitlines())
    assert first == {"announced": 1, "snoozed": False, "repairs": [], "logged": 0}
    assert len(later) == 12
    for life in later:
        assert (life["announced"], life["snoozed"], life["repairs"]) == (0, True, [])
    logged = [life["logged"] for life in later]
    assert logged == sorted(logged)
    assert logged[-1] > 0
