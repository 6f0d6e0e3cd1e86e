"""The blueprints, installed as a user would, and the example dashboard."""

import asyncio
import json
from functools import partial
from pathlib import Path

import pytest
import yaml
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.template import Template
from pytest_homeassistant_custom_component.common import async_mock_service

from custom_components.house_rules.model.errors import ConfigError
from custom_components.house_rules.runtime.blueprint_installer import FOLDER

from .conftest import WINDOW_POLICY

ROOT = Path(__file__).parents[2]
WINDOW, OTHER = "binary_sensor.office_window", "binary_sensor.den_window"
POLICY = WINDOW_POLICY + "      message: '{{ window.name }} is open'\n"
NAME, MESSAGE = "No cooling with a window open", "Office window is open"
MINUTE, HOUR = 60, 3600


@pytest.fixture
async def use(home):
    """Return what makes an automation of a blueprint, in a home with two rooms."""

    async def settle():
        # The real one would wait for an automation's delay to end.
        for _ in range(50):
            await asyncio.sleep(0)

    async def start(blueprint, level="warning", **inputs):
        home.add_room("office")
        home.add_room("den")
        rules = f"{POLICY}      severity: {level}\n"
        await home.start(rules, "automation")
        await home.act("install_blueprints")
        used = {"path": f"house_rules/{blueprint}.yaml", "input": inputs}
        automation = json.dumps([{"id": "a", "alias": "A", "use_blueprint": used}])
        await home.reload(f"{rules}automation: {automation}", "automation")
        report = await home.act("analyze")
        assert [each for each in report["findings"] if each["automations"]] == []
        assert report["coverage"]["gaps"] == [] or inputs["policy"]  # A wrong one.
        assert home.hass.states.is_state("automation.a", "on")
        home.hass.async_block_till_done = settle

    yield start
    del home.hass.async_block_till_done
    await switch(home, "turn_off")


async def switch(home, action):
    target = {"entity_id": "automation.a"}
    await home.hass.services.async_call("automation", action, target, blocking=True)


def said(calls):
    return [call.data["message"] for call in calls]


async def tap(home, notification, title):
    buttons = {b["title"]: b["action"] for b in notification.data["data"]["actions"]}
    home.hass.bus.async_fire(
        "mobile_app_notification_action", {"action": buttons[title]}
    )
    await home.wait(0.125)


def unanswered(home):
    return home.sensor("window_vs_cooling").attributes["unanswered"]


def show(home, name, state, **attributes):
    """Have one of our sensors say something, until it is next written."""
    sensor = home.sensor(name)
    home.hass.states.async_set(sensor.entity_id, state, sensor.attributes | attributes)


def show_a_dropout(home):
    violations = home.sensor("window_vs_cooling").attributes["violations"]
    since = {"unchecked_since": "2026-03-04T12:05:00+00:00"}
    show(home, "window_vs_cooling", "on", violations=[v | since for v in violations])


def stop_the_policy(home):
    runtime = home.entry.runtime_data
    policy = runtime.policies["window_vs_cooling"]
    runtime.watcher._monitor.drop(policy.id)  # noqa: SLF001
    runtime.watcher._driver.async_settle()  # noqa: SLF001
    runtime.loader.async_drop(policy, ConfigError("It has failed"))


class TestInstalling:
    def test_the_repository_has_the_same_as_the_integration(self):
        def contents(folder):
            return {path.name: path.read_text() for path in folder.iterdir()}

        assert contents(ROOT / "blueprints/automation/house_rules") == contents(FOLDER)

    async def test_a_users_edits_are_kept(self, home, tmp_path):
        await home.start("house_rules:")
        assert len((await home.act("install_blueprints"))["installed"]) == 4
        folder = tmp_path / "blueprints/automation/house_rules"
        (folder / "phone.yaml").write_text("mine")
        (folder / "digest.yaml").unlink()
        again = await home.act("install_blueprints")
        assert (again["installed"], len(again["kept"])) == (
            ["house_rules/digest.yaml"],
            3,
        )
        assert (folder / "phone.yaml").read_text() == "mine"

    async def test_a_folder_that_cannot_be_written_is_named(self, home, tmp_path):
        await home.start("house_rules:")
        (tmp_path / "blueprints").write_text("a file")
        with pytest.raises(HomeAssistantError, match=r"announcement\.yaml could not"):
            await home.act("install_blueprints")


class TestPhone:
    @pytest.fixture
    async def phone(self, home, use):
        calls = home.add_phone()
        await use("phone", notify="notify.phone")
        await home.set(WINDOW, "on")
        return calls

    async def test_it_tells_and_clears(self, home, phone):
        await home.set(OTHER, "on")
        await home.set(WINDOW, "off")
        assert said(phone) == [MESSAGE, "Den window is open", "clear_notification"]
        first, second, cleared = (call.data["data"]["tag"] for call in phone)
        assert first == cleared != second
        assert phone[0].data["title"] == NAME

    async def test_a_lapse_is_told_and_not_cleared(self, home, phone):
        ending = {"type": "ended", "reason": "restored", "lapsed": True, "ending": "So"}
        home.hass.bus.async_fire("house_rules_violation", home.events[0] | ending)
        await home.wait(1)
        assert said(phone) == [MESSAGE, "So"]
        assert phone[0].data["data"]["tag"] == phone[1].data["data"]["tag"]

    @pytest.mark.parametrize(
        ("level", "interruption"), [("warning", "active"), ("critical", "critical")]
    )
    async def test_it_follows_a_name_and_wakes_a_phone_if_critical(
        self, home, use, level, interruption
    ):
        calls = home.add_phone()
        await use("phone", level, notify="notify.phone", policy=[NAME])
        await home.set(WINDOW, "on")
        assert calls[0].data["data"]["push"] == {"interruption-level": interruption}

    async def test_a_reminder_does_not_claim_what_is_not_known(self, home, phone):
        await tap(home, phone[0], "Snooze")
        await home.wait(HOUR)
        show_a_dropout(home)
        await home.wait(1)
        assert phone[-1].data["title"] == "Broken when last checked"

    async def test_a_tap_acknowledges_one_episode_even_after_a_restart(
        self, home, phone
    ):
        await home.set(OTHER, "on")
        await switch(home, "turn_off")
        await home.restart_entry()
        await switch(home, "turn_on")
        while not home.entry.runtime_data.is_running:  # noqa: ASYNC110
            await asyncio.sleep(0)
        await tap(home, phone[0], "Acknowledge")
        violations = home.sensor("window_vs_cooling").attributes["violations"]
        assert {v["binding"]["window"]: v["acknowledged"] for v in violations} == {
            WINDOW: True,
            OTHER: False,
        }
        assert said(phone)[2:] == ["clear_notification"]

    @pytest.mark.parametrize("lasts", [True, False])
    async def test_a_snooze_reminds_of_what_lasts(self, home, phone, lasts):
        await tap(home, phone[0], "Snooze")
        assert unanswered(home) == 0
        await home.set(WINDOW, "on" if lasts else "off")
        await home.wait(HOUR)
        await home.wait(1)
        assert said(phone).count(MESSAGE) == 1 + lasts
        if lasts:
            await tap(home, phone[-1], "Acknowledge")
            assert unanswered(home) == 0

    @pytest.mark.parametrize("title", ["Acknowledge", "Snooze"])
    async def test_a_late_tap_does_not_silence_the_next_episode(
        self, home, phone, title
    ):
        await home.set(WINDOW, "off")
        await tap(home, phone[0], title)
        await home.set(WINDOW, "on")
        await tap(home, phone[0], title)
        assert unanswered(home) == 1
        assert said(phone) == [MESSAGE, "clear_notification", MESSAGE]

    async def test_it_is_quiet_about_the_snoozed_and_others_buttons(self, home, phone):
        await home.act("snooze", policy="window_vs_cooling")
        await home.set(OTHER, "on")
        for data in (
            {},
            {"action": 5},
            {"action": "HOUSE_RULES SNOOZE automation.b x y"},
        ):
            home.hass.bus.async_fire("mobile_app_notification_action", data)
        await home.set(WINDOW, "unavailable")
        await home.wait(2 * MINUTE)
        assert said(phone) == [MESSAGE]

    @pytest.mark.parametrize(
        ("level", "policy"), [("info", []), ("warning", ["other"])]
    )
    async def test_it_is_quiet_about_other_policies(self, home, use, level, policy):
        calls = home.add_phone()
        await use("phone", level, notify="notify.phone", policy=policy)
        await home.set(WINDOW, "on")
        assert (home.story, calls) == (["started"], [])


class TestEscalation:
    @pytest.fixture
    async def neighbour(self, home, use):
        calls = home.add_phone()
        step = {
            "action": "notify.phone",
            "data": {"message": "{{ title }}: {{ message }}"},
        }
        await use("escalation", escalate=[step])
        await home.set(WINDOW, "on")
        await home.wait(10 * MINUTE)
        return calls

    async def test_it_escalates_once(self, home, neighbour):
        await home.set(OTHER, "on")
        await home.set(OTHER, "off")
        assert neighbour == []
        for _ in range(3):
            await home.wait(15 * MINUTE)
        assert said(neighbour) == [f"{NAME}: {MESSAGE}"]

    @pytest.mark.parametrize("mishap", [show_a_dropout, stop_the_policy])
    async def test_not_knowing_does_not_call_it_off(self, home, neighbour, mishap):
        mishap(home)
        for _ in range(3):
            await home.wait(15 * MINUTE)
        assert said(neighbour) == [f"{NAME}: {MESSAGE} (it cannot be checked now)"]

    async def test_it_is_quiet_once_acknowledged(self, home, neighbour):
        await home.act("acknowledge", policy="window_vs_cooling")
        await home.wait(HOUR)
        assert neighbour == []

    async def test_each_episode_has_its_own_time(self, home, neighbour):
        await home.set(WINDOW, "off")
        await home.set(WINDOW, "on")
        await home.wait(10 * MINUTE)
        assert neighbour == []
        await home.wait(10 * MINUTE)
        assert len(neighbour) == 1

    async def test_a_snooze_puts_it_off(self, home, neighbour):
        await home.act("snooze", policy="window_vs_cooling", duration=10 * MINUTE)
        await home.wait(6 * MINUTE)
        await home.wait(5 * MINUTE)
        assert neighbour == []
        await home.wait(15 * MINUTE)
        assert len(neighbour) == 1


class TestAnnouncement:
    INPUTS = {"voice": "tts.voice", "speakers": ["media_player.hall"]}  # noqa: RUF012

    @pytest.mark.parametrize(
        ("hours", "level", "spoken"),
        [(0, "warning", True), (12, "warning", False), (12, "critical", True)],
    )
    async def test_at_night_it_speaks_only_if_critical(
        self, home, use, hours, level, spoken
    ):
        calls = async_mock_service(home.hass, "tts", "speak")
        await use("announcement", level, **self.INPUTS)
        await home.wait(hours * HOUR)
        await home.set(WINDOW, "on")
        assert said(calls) == [MESSAGE] * spoken

    async def test_of_many_at_once_it_speaks_of_three(self, home, use):
        calls = async_mock_service(home.hass, "tts", "speak")
        for room in range(6):
            home.add_room(f"room_{room}")
        await use("announcement", **self.INPUTS)
        for room in range(6):
            await home.set(f"binary_sensor.room_{room}_window", "on")
        for _ in range(6):
            await home.wait(10)
        assert len(calls) == 3


class TestDigest:
    async def test_it_counts_a_day(self, home, use):
        calls = home.add_phone()
        await use("digest", notify="notify.phone")
        for state in ("on", "off", "on"):
            await home.set(WINDOW, state)
        await home.wait(7 * HOUR + 1)
        await home.wait(HOUR)
        await home.set(WINDOW, "off")
        await home.wait(23 * HOUR)
        await home.wait(24 * HOUR)
        assert said(calls) == [
            f"{NAME}: broken 2 times, and still is. {MESSAGE}",
            f"{NAME}: broken once",
        ]

    @pytest.mark.parametrize(
        ("state", "words"),
        [("unknown", "cannot be checked"), ("unavailable", "is not being watched")],
    )
    async def test_it_names_what_is_not_checked(self, home, use, state, words):
        calls = home.add_phone()
        await use("digest", notify="notify.phone", good_news=True)
        await home.wait(HOUR)
        show(home, "window_vs_cooling", state)
        show(home, "violations", "0", unchecked=["window_vs_cooling", "hidden"])
        await home.wait(6 * HOUR + 1)
        assert said(calls) == [f"hidden: cannot be checked\n{NAME}: {words}"]

    async def test_it_does_not_claim_that_an_unchecked_episode_lasts(self, home, use):
        calls = home.add_phone()
        await use("digest", notify="notify.phone")
        await home.set(WINDOW, "on")
        await home.wait(HOUR)
        show_a_dropout(home)
        await home.wait(6 * HOUR + 1)
        assert "still was when it could last be checked." in said(calls)[0]

    @pytest.mark.parametrize("good_news", [False, True])
    async def test_it_is_quiet_on_a_good_day_unless_asked(self, home, use, good_news):
        calls = home.add_phone()
        await use("digest", notify="notify.phone", good_news=good_news)
        await home.wait(7 * HOUR + 1)
        assert said(calls) == ["No policy was broken."] * good_news


def dashboard_cards():
    (view,) = yaml.safe_load((ROOT / "examples/dashboard.yaml").read_text())["views"]
    return [card for section in view["sections"] for card in section["cards"]]


def dashboard_texts(home):
    texts = (card["content"] for card in dashboard_cards() if "content" in card)
    templates = (Template(text, home.hass) for text in texts)
    return [each.async_render(parse_result=False, strict=True) for each in templates]


async def test_the_dashboard_says_why_each_blind_spot_is_one(home):
    for number in range(13):
        home.add_room(f"room_{number:02}", window="unavailable")
    home.add("binary_sensor.a_window", "off", device_class="window")
    await home.start(POLICY)
    await home.wait(2 * MINUTE)
    _, _, first, second, *_, last = dashboard_texts(home)[1].splitlines()
    assert first.startswith("- A window works, but lacks an area")
    assert (second, last) == ("- Room 00 window has no reading", "- and 4 more")

    await home.set("binary_sensor.room_00_window", "off")
    await home.wait(MINUTE)
    assert "Room 00" not in dashboard_texts(home)[1]


async def test_the_dashboard_shows_names_as_text(home):
    cards, rendered = dashboard_cards(), partial(dashboard_texts, home)
    assert rendered() == ["House Rules is not running.", "Not known."]
    home.add_room("office")
    await home.start(POLICY)
    named = {
        e for card in cards for e in card.get("entities", [card.get("entity")]) if e
    }
    assert all(map(home.hass.states.get, named))
    assert rendered() == ["No policy is broken.", "None."]
    home.add_room("den", window="unavailable")
    await home.set(WINDOW, "on", friendly_name="<b>[a](b)")
    await home.wait(2 * MINUTE)
    assert rendered() == [
        f"**{NAME}**\n\n" + r"- office\: \<b\>\[a\]\(b\) is open, since Wed 12:00",
        f"**{NAME}**\n\n- Den window has no reading",
    ]
    show_a_dropout(home)
    assert rendered()[0].endswith("since Wed 12:00, unchecked since Wed 12:05")
    await home.set(WINDOW, "off")
    for state, why in [("unknown", ""), ("unavailable", " (it has a mistake)")]:
        show(home, "window_vs_cooling", state)
        assert rendered()[0] == f"**Not checked**\n\n- {NAME}{why}"
