"""The commands of the Now tab: searching, filtering, grouping and answering."""

import time

import pytest
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import floor_registry as fr

from custom_components.house_rules.runtime.violations.answers import Answer

from .conftest import WINDOW_POLICY
from .test_panel import ui  # noqa: F401

POLICY = "window_vs_cooling"
ATTIC = "binary_sensor.attic_window"
LEAK = """
    - id: leak
      name: Dry floors
      severity: critical
      never: is_state('input_boolean.leak', 'on')
"""


@pytest.fixture
async def site(home, ui):  # noqa: F811
    home.ui = ui
    floors = fr.async_get(home.hass)
    for name, level in (("Top", 2), ("Ground", 0)):
        floors.async_create(name, level=level)
    for room, floor in {
        "attic": "top",
        "shop": "ground",
        "hall": "ground",
        "shed": None,
    }.items():
        home.add_room(room, window="on")
        ar.async_get(home.hass).async_update(room, floor_id=floor)
    home.add("input_boolean.leak", "on")
    await home.start(WINDOW_POLICY + LEAK)
    return home


async def groups(site, **selection):
    now = await site.ui.ask("now", **selection)
    return [(g["title"], g["violations"]["total"]) for g in now["groups"]["items"]]


async def areas(site, **selection):
    return [title for title, _ in await groups(site, group_by="area", **selection)]


async def test_grouping(site):
    assert await groups(site) == [
        ("Dry floors", 1),
        ("No cooling with a window open", 4),
    ]
    assert await groups(site, group_by="floor") == [
        ("Ground", 2),
        ("Top", 1),
        ("No floor", 2),
    ]
    assert await areas(site) == ["hall", "shop", "attic", "shed", "No area"]


async def test_searching_and_filtering(site):
    await site.act("acknowledge", policy=POLICY, entity_id=ATTIC)
    await site.act("snooze", policy="leak")
    assert await areas(site, search="COOLING ground") == ["hall", "shop"]
    assert await areas(site, search="binary_sensor") == []
    assert await areas(site, floor="top") == ["attic"]
    assert await areas(site, area="shed") == ["shed"]
    assert await areas(site, severity="critical") == ["No area"]
    assert await areas(site, answer="none") == ["hall", "shop", "shed"]
    assert await areas(site, answer="acknowledged") == ["attic"]
    assert await areas(site, answer="snoozed") == ["No area"]


async def test_a_group_is_acknowledged_only_as_far_as_it_is_shown(site):
    asked = {"floor": "ground", "group": POLICY}
    await site.ui.ask("acknowledge_group", acknowledged=True, **asked)
    assert await areas(site, answer="acknowledged") == ["hall", "shop"]
    await site.ui.ask("acknowledge_group", acknowledged=False, **asked)
    assert await areas(site, answer="acknowledged") == []
    assert site.sensor(POLICY).attributes["unanswered"] == 4


async def test_a_late_tap_does_not_silence_the_next_episode(site):
    [binding] = [e["binding"] for e in site.events if ATTIC in e["binding"].values()]
    await site.set(ATTIC, "off")
    await site.ui.ask("acknowledge", policy=POLICY, binding=binding, acknowledged=True)
    await site.set(ATTIC, "on")
    assert await areas(site, answer="acknowledged") == []


async def test_snooze_all_and_its_undo_leave_other_answers_alone(site):
    await site.act("acknowledge", policy=POLICY, entity_id=ATTIC)
    shop = {"entity_id": "binary_sensor.shop_window", "duration": {"days": 7}}
    await site.act("snooze", policy=POLICY, **shop)
    await site.act("snooze", policy=POLICY)
    await site.ui.ask("undo", policy=POLICY, kind="snooze", elements=[])
    assert await areas(site, answer="none") == ["hall", "shed", "No area"]
    await site.act("snooze", policy=POLICY, duration=5)
    await site.pass_time(10)
    assert await areas(site, answer="none") == ["hall", "shed", "No area"]


async def test_every_snooze_can_be_undone_also_once_its_entity_is_gone(home, ui):  # noqa: F811
    for number in range(70):
        home.add_room(f"room{number}", window="on")
    await home.start(WINDOW_POLICY)
    windows = [f"binary_sensor.room{number}_window" for number in range(25)]
    for window in windows:
        await home.act("snooze", policy=POLICY, entity_id=window)
    for window in windows[-2:]:
        er.async_get(home.hass).async_remove(window)
        home.hass.states.async_remove(window)
    await home.pass_time(10)

    now = await ui.ask("now", silences=20, offsets={POLICY: 500})
    assert len(now["groups"]["items"][0]["violations"]["items"]) == 68 - 60
    assert [each["elements"][0] for each in now["silences"]["items"]] == windows[20:]
    await ui.ask("undo", policy=POLICY, kind="snooze", elements=windows[-1:])
    await home.act("snooze", policy=POLICY, entity_id=windows[-2], duration=0)
    assert (await ui.ask("now"))["silences"]["total"] == 23


async def test_a_policy_that_is_off_has_a_list_of_its_own(site):
    switch = {"entity_id": "switch.house_rules_leak"}
    await site.hass.services.async_call("switch", "turn_off", switch, blocking=True)
    now = await site.ui.ask("now")
    assert [(p["id"], p["status"]) for p in now["calm"]["items"]] == [("leak", "off")]
    assert (now["switched_off"], now["unchecked"]) == (1, 1)


async def test_a_snooze_from_a_phone_is_shown_and_can_be_undone(site):
    runtime = site.entry.runtime_data
    answer = Answer("snooze", time.time() + 600, time.time(), "Porter")
    runtime.announcer.silences.async_answer(runtime.violations.of("leak"), answer)
    now = await site.ui.ask("now", answer="snoozed")
    [violation] = now["groups"]["items"][0]["violations"]["items"]
    assert violation["own_snooze"]["by"] == "Porter"
    await site.ui.ask("undo_own_snooze", policy="leak", binding={})
    assert await areas(site, answer="snoozed") == []
