"""Anything can be changed while it runs. The classes are the paper's six iterations."""

import asyncio
from itertools import count

import pytest
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er

from custom_components.house_rules.model import pacing
from custom_components.house_rules.monitor.backends.kernel_checker import KernelChecker
from custom_components.house_rules.monitor.watch import Watch
from custom_components.house_rules.runtime.monitoring import watcher

from .conftest import DENSE_POLICY, WINDOW_POLICY

WINDOW = "binary_sensor.office_window"
EDITED = WINDOW_POLICY.replace("== 'cool'", "in ['cool', 'dry']")
LAMP = """
    - id: lamp
      never: is_state('light.lamp', 'on')
"""
NIGHT = """
    - id: night
      never: {condition: time, after: "20:00:00"}
"""


def held(form, minutes, test="w.state == 'on'"):
    key = {"held": "for", "was": "within"}[form]
    return f"""
        house_rules:
          policies:
            - id: draught
              forall: {{w: {{device_class: window}}}}
              never: {{{form}: "{test}", {key}: {{minutes: {minutes}}}}}
    """


def monitor(home):
    return home.entry.runtime_data.watcher._monitor  # noqa: SLF001


def watches(home):
    return dict(monitor(home).watches)


async def last_reconfiguration(home):
    return (await home.diagnostics())["reconfigurations"][-1]


@pytest.fixture
def stepwise(monkeypatch):
    """Let the event loop run after every step of a reconfiguration."""
    monkeypatch.setattr(pacing, "SLICE", -1)


class TestOverview:
    async def test_diagnostics_show_the_structure_and_how_it_came_about(self, home):
        home.add_room("office", window="on")
        await home.start(WINDOW_POLICY + "      for: 60")
        await home.set_options(repairs=False)
        await home.reload(WINDOW_POLICY + "      for: 60\n  backend: reference")
        diagnostics = await home.diagnostics()
        (policy,) = diagnostics["policies"]
        assert (policy["checker"], policy["timers"]) == ("reference", 1)
        causes = [each["cause"] for each in diagnostics["reconfigurations"]]
        assert causes == ["start", "options", "reload"]


class TestStructuralChanges:
    async def test_a_reload_adds_replaces_and_removes(self, home):
        home.add_room("office")
        await home.start(WINDOW_POLICY + LAMP)
        await home.reload(EDITED + NIGHT)
        done = await last_reconfiguration(home)
        assert (done["added"], done["removed"]) == (["night"], ["lamp"])
        assert done["replaced"] == ["window_vs_cooling"]

    @pytest.mark.usefixtures("stepwise")
    async def test_every_state_on_the_way_is_the_old_or_the_new(self, home):
        for room in range(20):
            home.add_room(f"room_{room}")
        await home.start(WINDOW_POLICY + LAMP)
        seen = [watches(home)]
        reload = asyncio.ensure_future(home.reload(EDITED + NIGHT))
        while not reload.done():
            await asyncio.sleep(0)
            seen += [watches(home)] * (watches(home) != seen[-1])
        assert [list(each)[1] for each in seen] == ["lamp", "night"]

    async def test_what_no_policy_reads_any_more_is_let_go(self, home):
        home.add_room("office")
        home.add("light.lamp", "off")
        await home.start(WINDOW_POLICY + LAMP)
        await home.reload("house_rules:\n  policies:" + LAMP)
        store = monitor(home).store
        assert (list(store.records), list(store.sets)) == (["light.lamp"], [])


@pytest.mark.usefixtures("stepwise")
class TestDataIntegrity:
    @pytest.mark.parametrize(
        "load",
        [lambda turn: 0 if turn < 3 else 10, lambda turn: turn // 4],
        ids=["step", "ramp"],
    )
    async def test_no_change_is_lost_doubled_or_out_of_order(self, home, load):
        rooms = [f"room_{number}" for number in range(12)]
        for room in rooms:
            home.add_room(room)
        await home.start(WINDOW_POLICY)
        flips, expected = count(), {room: [] for room in rooms}
        for yaml in (EDITED, EDITED + "  backend: reference", WINDOW_POLICY):
            reload, turn = asyncio.ensure_future(home.reload(yaml)), 0
            before = watches(home)
            while watches(home) == before:
                await asyncio.sleep(0)
                if monitor(home).store.buffer is None:
                    continue
                for _ in range(load(turn := turn + 4)):
                    story = expected[room := rooms[next(flips) * 5 % 12]]
                    state = "off" if len(story) % 2 else "on"
                    home.put(f"binary_sensor.{room}_window", state)
                    story.append("restored" if len(story) % 2 else "started")
            await reload
        await home.wait(1)
        heard = {room: [] for room in rooms}
        for event, word in zip(home.events, home.story, strict=True):
            heard[event["binding"]["ac"][8:-5]].append(word)
        assert heard == expected
        assert len(home.events) > 20

    async def test_an_entity_that_comes_while_sets_are_filled_is_in_them(self, home):
        await home.start("house_rules:")
        reload, rooms = asyncio.ensure_future(home.reload(WINDOW_POLICY)), 0
        while not watches(home):
            await asyncio.sleep(0)
            if monitor(home).store.sets and rooms < 30:
                home.add_room(f"room_{(rooms := rooms + 1)}", window="on")
        await reload
        await home.wait(1)
        assert len(home.events) == rooms > 2


class TestStateTransfer:
    @pytest.mark.parametrize(
        "edit",
        [
            EDITED,
            WINDOW_POLICY + "      severity: critical\n",
            WINDOW_POLICY + "      for: 600\n",
            WINDOW_POLICY.replace("{window:", "{w:").replace("window.", "w."),
            WINDOW_POLICY.replace(
                "window: windows, ac: {domain: climate}",
                "ac: {domain: climate}, window: windows",
            ),
            WINDOW_POLICY.replace("house_rules:", "house_rules:\n  grace: 5"),
            WINDOW_POLICY.replace("house_rules:", "house_rules:\n  backend: reference"),
        ],
    )
    async def test_an_open_episode_is_not_announced_again(self, home, edit):
        phone, notify = home.add_phone(), "      notify: notify.phone"
        home.add_room("office", window="on")
        await home.start(WINDOW_POLICY + notify)
        await home.wait(10)
        await home.reload(edit + notify)
        await home.wait(1000)
        assert (home.story, len(phone)) == (["started"], 1)
        await home.set(WINDOW, "off")
        assert (home.story, len(phone)) == (["started", "restored"], 2)
        assert home.events[0]["start"] == home.events[1]["start"]

    async def test_an_edit_that_ends_an_episode_is_no_good_news(self, home):
        home.add_room("office", window="on")
        await home.start(WINDOW_POLICY)
        await home.reload(WINDOW_POLICY.replace("'cool'", "'heat'"))
        assert home.story == ["started", "removed"]

    @pytest.mark.parametrize(("seconds", "left"), [(600, 200), (900, 500), (300, 0)])
    async def test_a_timer_counts_from_where_it_began(self, home, seconds, left):
        home.add_room("office", window="on")
        await home.start(WINDOW_POLICY + "      for: 600")
        await home.wait(400)
        await home.reload(EDITED + f"      for: {seconds}")
        await home.wait(max(left - 1, 0))
        assert bool(home.story) == (not left)
        await home.wait(1)
        assert home.story == ["started"]

    @pytest.mark.parametrize("minutes", [10, 15])
    async def test_held_remembers(self, home, minutes):
        home.add_room("office", window="on")
        await home.start(held("held", 10))
        await home.wait(400)
        await home.reload(held("held", minutes) + "          severity: info")
        await home.wait(minutes * 60 - 401)
        assert not home.story
        await home.wait(1)
        assert home.story == ["started"]

    async def test_was_remembers(self, home):
        home.add_room("office", window="on")
        await home.start(held("was", 10))
        await home.set(WINDOW, "off")
        await home.wait(100)
        await home.reload(held("was", 5))
        await home.wait(199)
        assert home.story == ["started"]
        await home.wait(1)
        assert home.story == ["started", "restored"]

    async def test_an_episode_outlasts_a_window_that_has_to_fill_again(self, home):
        home.add_room("office", window="on")
        await home.start(held("held", 10))
        await home.wait(700)
        await home.reload(held("held", 10, "w.state != 'off'"))
        await home.wait(700)
        assert home.story == ["started"]

    async def test_acknowledgements_and_snoozes_stay(self, home):
        home.add_room("office", window="on")
        home.add_room("hall")
        await home.start(WINDOW_POLICY)
        await home.act("acknowledge", policy="window_vs_cooling")
        await home.act(
            "snooze", policy="window_vs_cooling", entity_id="climate.hall_unit"
        )
        await home.reload(EDITED)
        await home.set("binary_sensor.hall_window", "on")
        assert home.sensor("window_vs_cooling").attributes["count"] == 2
        assert (home.repairs, home.notifications) == ({}, {})

    async def test_a_renamed_entity_keeps_its_history(self, home):
        home.add_room("office", window="on")
        await home.start(WINDOW_POLICY)
        await home.set(WINDOW, "off")
        await home.set(WINDOW, "on")
        await home.act("snooze", policy="window_vs_cooling", entity_id=WINDOW)
        new = "binary_sensor.skylight"
        er.async_get(home.hass).async_update_entity(WINDOW, new_entity_id=new)
        home.hass.states.async_remove(WINDOW)
        await home.set(new, "on", device_class="window")
        assert home.story == ["started", "restored", "started"]
        listed = (await home.act("episodes"))["episodes"]
        assert [episode["binding"]["window"] for episode in listed] == [new, new]
        await home.set(new, "off", device_class="window")
        await home.set(new, "on", device_class="window")
        assert home.events[-1]["snoozed_until"]

    async def test_a_new_time_zone_keeps_the_episodes(self, home):
        home.add_room("office", window="on")
        await home.start(WINDOW_POLICY + NIGHT)
        await home.hass.config.async_update(time_zone="Pacific/Guam")
        await home.wait(1)
        assert [each["policy"] for each in home.events] == [
            "window_vs_cooling",
            "night",
        ]


class TestTransactions:
    @pytest.mark.parametrize("step", ["__init__", "fill", "take_over"])
    async def test_a_failure_at_any_step_changes_nothing(self, home, monkeypatch, step):
        working = getattr(Watch, step)

        def failing(watch, *arguments, **options):
            working(watch, *arguments, **options)
            if watch.policy.id == "night":
                raise MemoryError

        home.expects_errors = True
        home.add_room("office", window="on")
        await home.start(WINDOW_POLICY)
        before = watches(home)
        monkeypatch.setattr(Watch, step, failing)
        with pytest.raises(HomeAssistantError, match="night could not be set up"):
            await home.reload(WINDOW_POLICY.replace("'cool'", "'heat'") + NIGHT)
        assert watches(home) == before
        assert (await last_reconfiguration(home))["failed"] == "night"
        await home.set(WINDOW, "off")
        assert home.story == ["started", "restored"]

    @pytest.mark.parametrize(
        ("right", "wrong", "repair"),
        [
            ("never:", "nevr:", "mistake_in_window_vs_cooling"),
            ("== 'on'", "=== 'on'", "mistake_in_window_vs_cooling"),
            ("device_class:", "device_clas:", "mistake_in_window_vs_cooling"),
            (
                "when: window",
                "when: {condition: x.y} #",
                "mistake_in_window_vs_cooling",
            ),
            ("- id:", "- idd:", "mistake_yaml"),
            ("policies:", "polices:", "mistake_yaml"),
        ],
    )
    async def test_a_mistake_keeps_the_last_good_version(
        self, home, right, wrong, repair
    ):
        home.add_room("office", window="on")
        await home.start(WINDOW_POLICY)
        for _ in range(2):
            await home.reload(WINDOW_POLICY.replace(right, wrong))
        assert repair in home.repairs
        await home.set(WINDOW, "off")
        assert home.story == ["started", "restored"]
        await home.reload(WINDOW_POLICY)
        assert not home.repairs

    async def test_an_edit_past_the_limit_is_refused(self, home, monkeypatch):
        monkeypatch.setattr(watcher, "MOST_VIOLATIONS", 8)
        for room in ("office", "hall", "den"):
            home.add_room(room, window="on")
        await home.start(WINDOW_POLICY)
        await home.reload(WINDOW_POLICY.replace("when:", "#"))
        repair = home.repairs["mistake_in_window_vs_cooling"]
        assert repair.translation_key == "mistake_in_running_policy"
        assert "violations at once" in home.repair_text("mistake_in_window_vs_cooling")
        assert home.story == ["started"] * 3

    @pytest.mark.usefixtures("stepwise")
    async def test_unloading_in_the_middle_leaves_nothing_running(self, home):
        for room in range(50):
            home.add_room(f"room_{room}")
        await home.start(WINDOW_POLICY.replace("when:", "when: now().hour > 3 and"))
        store = monitor(home).store
        await home.hass.config.async_update(time_zone="Asia/Tokyo")
        for _ in range(10):
            await asyncio.sleep(0)
        assert store.buffer is not None
        await home.hass.config_entries.async_unload(home.entry.entry_id)
        await home.set("binary_sensor.room_0_window", "on")
        assert (home.events, home.repairs, store.buffer) == ([], {}, None)

    @pytest.mark.usefixtures("own_kernels")
    async def test_a_backend_that_fails_gives_way_to_python(self, home, monkeypatch):
        pytest.importorskip("numba", reason="Numba is not installed")
        monkeypatch.setattr("numba.config.DISABLE_JIT", True)
        home.add_room("office")
        await home.start(DENSE_POLICY + "  backend: numba")
        await home.hass.async_block_till_done(wait_background_tasks=True)
        await home.set(WINDOW, "on")
        monkeypatch.delattr(KernelChecker, "_suspects")
        await home.set(WINDOW, "off")
        assert home.story == ["started", "restored"]
        assert (await last_reconfiguration(home))["new"] == "python"
        assert "backend_failed" in home.repairs


class TestIdentity:
    async def test_an_untouched_policy_keeps_the_very_same_checker(self, home):
        home.add_room("office")
        await home.start(WINDOW_POLICY + NIGHT + LAMP)
        before = {key: watch.checker for key, watch in watches(home).items()}

        def kept():
            return {
                k for k, watch in watches(home).items() if watch.checker is before[k]
            }

        ar.async_get(home.hass).async_update("office", name="Study")
        home.add_room("hall")
        await home.set_options(repairs=False)
        await home.reload(WINDOW_POLICY + "      message: Shut it" + NIGHT + LAMP)
        assert kept() == {"window_vs_cooling", "night", "lamp"}
        await home.reload(EDITED + NIGHT + LAMP)
        assert kept() == {"night", "lamp"}
        await home.hass.config.async_update(time_zone="Europe/Oslo")
        await home.wait(1)
        assert kept() == {"lamp"}


async def test_reloading_the_entry_reads_the_policies_again(home):
    await home.start(WINDOW_POLICY)
    home.write(WINDOW_POLICY + LAMP)
    await home.restart_entry()
    assert home.sensor("lamp")
