"""Policies that are saved in the panel: beside YAML, after restarts, with mistakes."""

# ruff: noqa: F811

import asyncio
from unittest.mock import patch

import pytest
from homeassistant.helpers.storage import Store
from homeassistant.util.file import WriteError

from .conftest import WINDOW_POLICY
from .test_panel import Refused, ui  # noqa: F401

STORE = "house_rules.policies"
SHUT = """# Mind the cat.
id: shut
forall: {window: windows}
never: window.state == 'on'
"""
OPENED = {"id": "shut", "yaml": SHUT}


def stored(home):
    policies = home.storage.get(STORE, {"data": {"policies": {}}})["data"]["policies"]
    return {key: each["yaml"] for key, each in policies.items()}


def put_in_store(home, **texts):
    policies = {key: {"yaml": text} for key, text in texts.items()}
    home.storage[STORE] = {"version": 1, "key": STORE, "data": {"policies": policies}}


async def rows(ui, **fields):
    return (await ui.ask("rules", **fields))["policies"]["items"]


@pytest.fixture
async def office(home):
    home.add_room("office", window="on", ac="off")
    await home.start(WINDOW_POLICY)
    return home


async def test_a_policy_keeps_its_episode_until_it_is_deleted(office, ui):
    assert await ui.ask("rules/save", yaml=SHUT) == {"done": True}
    await office.wait(1)
    assert office.sensor("shut").state == "on"
    edited = SHUT + "name: All shut\nnotify: phone\n"
    await ui.ask("rules/save", yaml=edited, opened=OPENED)
    await office.reload(WINDOW_POLICY)
    await office.restart()
    assert (office.story, stored(office)) == (["started"], {"shut": edited})
    mine, written = await rows(ui)
    assert (mine["yaml"], mine["recipients"]) == (edited, ["notify.phone"])
    assert mine["switch"] == "switch.house_rules_shut"
    assert (written["yaml"], written["where"]) == (None, "configuration.yaml, line 5")
    assert await rows(ui, search="ALL") == [mine]

    await ui.ask("rules/delete", opened={"id": "shut", "yaml": edited})
    await office.wait(1)
    assert (office.story, stored(office)) == (["started", "removed"], {})
    assert office.sensor("shut") is None


async def test_a_new_id_replaces_the_old_one(office, ui):
    await ui.ask("rules/save", yaml=SHUT)
    await ui.ask("rules/save", yaml=SHUT.replace("shut", "closed"), opened=OPENED)
    assert [*stored(office)] == ["closed"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "{id: window_vs_cooling, never: false}",
            "configuration.yaml, line 5, already has the id 'window_vs_cooling'",
        ),
        ("{id: shut, never: false}", "Another policy already has the id 'shut'"),
        ("{id: a, nevr: false}", "Did you mean 'never'"),
        ("[{id: a, never: false}, {id: b, never: false}]", "one at a time"),
        ("{grace: 5, policies: {id: a, never: false}}", "'grace' cannot be saved"),
        ("{id: a, never: false, on_violation: {delay: x}}", "Home Assistant rejects"),
        ("{id: a, never: false, message: !secret code}", "!secret works only"),
        ("", "There is no policy"),
    ],
)
async def test_what_cannot_run_is_refused_and_changes_nothing(office, ui, text, cause):
    await ui.ask("rules/save", yaml=SHUT)
    with pytest.raises(Refused, match=cause):
        await ui.ask("rules/save", yaml=text)
    await office.wait(1)
    assert (stored(office), office.story) == ({"shut": SHUT}, ["started"])
    assert not [key for key in office.repairs if key.startswith("mistake")]


async def test_a_disk_that_cannot_be_written_is_no_success(office, ui):
    office.expects_errors = True
    failing = patch.object(Store, "_async_write_data", side_effect=WriteError)
    with failing, pytest.raises(Refused, match="cannot be written"):
        await ui.ask("rules/save", yaml=SHUT)
    assert [row["id"] for row in await rows(ui)] == ["window_vs_cooling"]
    assert "shut" not in office.entry.runtime_data.policies


async def test_of_two_admins_the_second_is_shown_the_other_version(office, ui):
    await ui.ask("rules/save", yaml=SHUT)
    first, second = SHUT + "name: First", SHUT + "name: Second"
    await ui.send("house_rules/rules/save", yaml=first, opened=OPENED)
    await ui.send("house_rules/rules/save", yaml=second, opened=OPENED)
    await ui.send("house_rules/rules/save", yaml="{id: other, never: false}")
    replies = [await ui.reply() for _ in range(3)]
    winner = stored(office)["shut"]
    assert [r for r in replies if not r["done"]] == [{"done": False, "theirs": winner}]
    assert stored(office).keys() == {"shut", "other"}
    assert not (await ui.ask("rules/delete", opened=OPENED))["done"]


async def test_a_save_finishes_if_the_connection_is_lost(office):
    saving = office.entry.runtime_data.editor.async_change(None, ("shut", SHUT))
    task = office.hass.async_create_task(saving)
    await asyncio.sleep(0)
    task.cancel()
    await office.wait(1)
    assert (stored(office), office.story) == ({"shut": SHUT}, ["started"])


async def test_stored_mistakes_leave_the_rest_running_and_can_be_deleted(home, ui):
    faulty = {
        "syntax": "id: [",
        "typo": "id: typo\nnevr: true",
        "listed": "- - 1",
        "other": "{id: shut, never: false}",
        "window_vs_cooling": "{id: window_vs_cooling, never: false}",
    }
    put_in_store(home, shut=SHUT, **faulty)
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY)
    await home.wait(1)
    assert home.sensor("shut").state == home.sensor("window_vs_cooling").state == "on"
    assert "typo, line 2" in home.repair_text("mistake_in_typo")
    assert "Delete one" in home.repair_text("mistake_in_window_vs_cooling")
    listed = {row["id"]: row for row in await rows(ui) if row["yaml"]}
    for key, text in faulty.items():
        assert listed[key]["mistakes"]
        await ui.ask("rules/delete", opened={"id": key, "yaml": text})
    await home.wait(1)
    assert home.story == ["started", "started"]
    assert not [key for key in home.repairs if key.startswith("mistake")]


async def test_a_mistake_in_the_yaml_keeps_no_deleted_policy_running(office, ui):
    await ui.ask("rules/save", yaml=SHUT)
    await office.reload(WINDOW_POLICY + "    - never: true\n")
    await ui.ask("rules/delete", opened=OPENED)
    await office.wait(1)
    assert office.story == ["started", "removed"]


async def test_its_sets_are_its_own(office, ui):
    own = "sets: {windows: {domain: climate}}\npolicies:\n- "
    await ui.ask("rules/save", yaml=own + "{id: a, forall: {w: windows}, never: true}")
    await ui.ask("rules/save", yaml=SHUT)
    await office.wait(1)
    assert [event["binding"] for event in office.events] == [
        {"w": "climate.office_unit"},
        {"window": "binary_sensor.office_window"},
    ]


async def test_a_starter_from_the_options_can_be_adjusted_and_deleted(office, ui):
    await office.set_options(starters=["frost", "low_battery"])
    offered = (await ui.ask("rules/starters"))["starters"]
    assert not [each for each in offered if "frost" in each["yaml"]]
    [frost], [battery] = [await rows(ui, search=each) for each in ("frost", "batter")]
    assert (frost["for"], frost["limits"]) == (1800, ["below 4 °C"])

    text = "starters: {frost: {below: 6, for: 60}}"
    await ui.ask("rules/save", yaml=text, opened={k: frost[k] for k in ("id", "yaml")})
    await ui.ask("rules/delete", opened={k: battery[k] for k in ("id", "yaml")})
    await office.wait(1)
    [frost] = await rows(ui, search="frost")
    assert (frost["for"], frost["limits"]) == (60, ["below 6 °C"])
    assert office.entry.options["starters"] == []
    assert office.sensor("low_battery") is None
    await office.set_options()
    assert office.sensor("frost")


async def test_removing_the_integration_keeps_them(office, ui):
    await ui.ask("rules/save", yaml=SHUT)
    await office.hass.config_entries.async_remove(office.entry.entry_id)
    assert stored(office) == {"shut": SHUT}


@pytest.mark.parametrize(
    "text", [SHUT, "- {id: shut, never: true}", "starters: {frost: }", WINDOW_POLICY]
)
async def test_a_copy_loads_beside_a_block_that_is_there(office, ui, text):
    there = WINDOW_POLICY.replace("id: window_vs_cooling", "id: there")
    read = await ui.ask("draft/read", yaml=text)
    await office.reload(there + read["block"])
    config = office.entry.runtime_data.policy_config
    assert not config.mistakes
    assert {policy.id for policy in config.policies} == {"there", *read["policies"]}
    again = await ui.ask("draft/read", yaml=read["block"])
    assert again["block"] == read["block"]
