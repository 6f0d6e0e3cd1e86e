"""Who is told: by default, by area, floor or label, and as the panel has saved it."""

import json

import pytest
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import floor_registry as fr
from homeassistant.helpers import label_registry as lr
from pytest_homeassistant_custom_component.common import async_mock_service

from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from tests.folders import write_folder

from .test_panel import Refused, ui  # noqa: F401

OPEN = {
    "id": "open",
    "forall": {"window": {"device_class": "window"}},
    "never": "window.state == 'on'",
    "message": "Window is open",
}
ROOMS = ("Office", "Hall", "Attic")


class Building:
    """Rooms that each have a window, and three people who can be told."""

    def __init__(self, home, rooms=ROOMS):
        self.home = home
        for room in rooms:
            window = {"device_class": "window", "friendly_name": "Window"}
            home.add(self.window(room), "off", room, **window)
        self.calls = {
            name: async_mock_service(home.hass, "notify", name)
            for name in ("ann", "bob", "cy")
        }

    @staticmethod
    def window(room):
        return f"binary_sensor.{room.lower().replace(' ', '_')}"

    @staticmethod
    def yaml(*policies, **settings):
        block = {"policies": policies or [OPEN], "notifications": settings}
        return json.dumps({"house_rules": block}, indent=1)

    async def start(self, *policies, **settings):
        await self.home.start(self.yaml(*policies, **settings))

    async def set(self, state, *rooms):
        for room in rooms:
            self.home.put(self.window(room), state)
        await self.home.wait(0.125)

    async def minutes(self, count, step=1):
        for _ in range(count // step):
            await self.home.wait(60 * step)

    def heard(self):
        """Return each person's messages since this was last called."""
        heard = {
            name: [call.data["message"] for call in calls]
            for name, calls in self.calls.items()
            if calls
        }
        for calls in self.calls.values():
            calls.clear()
        return heard


@pytest.fixture
def building(home):
    return Building(home)


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({}, ["bob"]),
        ({"notify": "cy"}, ["cy"]),
        ({"notify": []}, []),
        ({"severity": "info"}, []),
    ],
)
async def test_a_policys_own_recipients_come_first(building, keys, told):
    rule = {"area": "office", "notify": "bob"}
    await building.start(OPEN | keys, notify="ann", recipients=rule)
    await building.set("on", "Office")
    assert [*building.heard()] == told


async def test_each_hears_of_their_own_rooms_and_the_default_of_the_rest(building):
    hass = building.home.hass
    floor = fr.async_get(hass).async_create("Top").floor_id
    ar.async_get(hass).async_update("attic", floor_id=floor)
    rules = [
        {"area": ["office", "attic"], "notify": "bob"},
        {"floor": floor, "notify": ["bob", "cy"]},
    ]
    await building.start(notify="ann", recipients=rules)
    await building.set("on", *ROOMS)
    assert building.heard() == {
        "ann": ["Hall: Window is open"],
        "bob": ["Office: Window is open", "Attic: Window is open"],
        "cy": ["Attic: Window is open"],
    }
    await building.set("off", "Attic")
    assert building.heard() == {
        "cy": ["Restored in Attic. This policy is still broken elsewhere."]
    }
    await building.home.restart_entry()
    await building.set("off", "Hall", "Office")
    over = ["Restored: this policy is no longer broken."]
    assert building.heard() == {"ann": over, "bob": over}


@pytest.mark.parametrize(
    "labelled", ["binary_sensor.office", "binary_sensor.house_rules_open", "office"]
)
async def test_a_label_is_an_entitys_its_areas_or_the_policys(building, labelled):
    hass = building.home.hass
    label = lr.async_get(hass).async_create("Glass").label_id
    await building.start(notify="ann", recipients={"label": label, "notify": "bob"})
    if "." in labelled:
        er.async_get(hass).async_update_entity(labelled, labels={label})
    else:
        ar.async_get(hass).async_update(labelled, labels={label})
    await building.home.wait(10)
    await building.set("on", "Office")
    assert [*building.heard()] == ["bob"]


async def test_a_missing_reading_is_told_to_its_rooms_recipients(building):
    await building.start(notify="ann", recipients={"area": "hall", "notify": "bob"})
    await building.set("unavailable", "Hall")
    await building.minutes(20, step=2)
    assert building.heard() == {"bob": ["Open: no reading from Window (Hall)"]}


async def test_sixty_policies_at_once_are_a_few_messages(home):
    rooms = [f"Room {number}" for number in range(60)]
    building = Building(home, rooms)
    never = "is_state('{}', 'on')".format
    policies = [
        {"id": f"p{number}", "never": never(building.window(room))}
        for number, room in enumerate(rooms)
    ]
    await building.start(*policies, notify="ann")
    await building.set("on", *rooms)
    messages = building.heard()["ann"]
    assert len(messages) <= 3
    assert all(f"{room}: Window is open" in "".join(messages) for room in rooms)


async def test_a_place_that_does_not_exist_is_a_repair(building):
    home = building.home
    await building.start(recipients=[{"area": ["Office", "hall"], "notify": "bob"}])
    said = home.repair_text("recipients_missing")
    assert "configuration.yaml, line" in said
    assert "no area with the id 'Office'. Did you mean 'office'?" in said
    await home.reload(building.yaml(recipients={"area": "hall", "notify": "bob"}))
    assert not home.repairs
    ar.async_get(home.hass).async_delete("hall")
    await home.wait(0)
    assert "'hall'" in home.repair_text("recipients_missing")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("notfy: bob", "Did you mean 'notify'?"),
        ("notify: light.lamp", "expected a notify entity or action"),
        ("recipients: {notify: bob}", "need an 'area', a 'floor' or a 'label'"),
        ("recipients: {area: hall}", "needs someone to 'notify'"),
        ("reminders: 30", "between a minute and a year"),
        ("reminders: {info: 1h}", "'info' is not a key"),
        ("escalation: {notify: bob}", "needs 'after'"),
        ("quiet_hours: {from: 22:00, to: 07:00}", "a time in quotes"),
        ("quiet_hours: {from: '24:30', to: '07:00'}", "expected a time from"),
        ("quiet_hours: {from: '22:00'}", "two different times"),
        ("bob", "must be a mapping"),
    ],
)
async def test_a_mistake_is_named_and_the_last_good_settings_stay(building, line, said):
    home = building.home
    await building.start(notify="ann")
    policies = json.dumps([OPEN])
    await home.reload(
        f"house_rules:\n  notifications:\n    {line}\n  policies: {policies}"
    )
    assert said in home.repair_text("mistake_yaml")
    assert "configuration.yaml, line 3" in home.repair_text("mistake_yaml")
    await building.set("on", "Office")
    assert [*building.heard()] == ["ann"]


def test_the_command_line_does_without_a_recipient_that_is_a_missing_secret(tmp_path):
    block = "house_rules:\n  notifications:\n    notify:\n      - !secret phone\n"
    folder = load_folder(write_folder(tmp_path, block))
    assert not parse_policies(folder.house_rules, folder.inventory).mistakes


async def test_the_settings_of_two_blocks_are_joined(building):
    await building.home.start(
        f"""
        house_rules:
          policies: {json.dumps([OPEN])}
          notifications: {{notify: ann, snooze_for: 1h}}
        house_rules annex:
          notifications: {{notify: bob, snooze_for: 2h}}
        """
    )
    await building.set("on", "Office")
    assert [*building.heard()] == ["ann", "bob"]
    assert "has a different 'snooze" in building.home.repair_text("mistake_yaml")


EVERYTHING = {
    "notify": "ann",
    "recipients": {"area": "hall", "notify": "bob"},
    "reminders": {"minutes": 90},
    "escalation": {"after": "15 minutes", "notify": "cy", "severity": "critical"},
    "quiet_hours": {"from": "22:00", "to": "7:00"},
    "snooze_for": "2 days",
}


async def test_the_panel_saves_what_yaml_means(building, ui, hass_storage):  # noqa: F811
    home = building.home
    await building.start(**EVERYTHING)
    from_yaml = home.entry.runtime_data.announcer.settings.current
    shown = await ui.ask("notifications")
    assert shown["in_yaml"] == [*EVERYTHING]
    await home.reload(building.yaml())
    await ui.ask("notifications/save", settings=shown["settings"])
    await home.wait(0)
    assert hass_storage["house_rules.notifications"]["version"] == 1
    await home.restart_entry()
    assert home.entry.runtime_data.announcer.settings.current == from_yaml
    assert await ui.ask("notifications") == shown | {"in_yaml": []}


async def test_new_recipients_hear_what_nobody_has_and_yaml_wins(building, ui):  # noqa: F811
    await building.start()
    await building.set("on", "Office")
    await ui.ask("notifications/save", settings={"notify": ["bob"]})
    await building.home.wait(0)
    assert building.heard() == {"bob": ["Office: Window is open"]}
    await building.home.reload(building.yaml(notify="ann"))
    await ui.ask("notifications/save", settings={})
    await building.set("on", "Hall")
    assert building.heard() == {"ann": ["Hall: Window is open"]}
    await building.home.reload(building.yaml())
    assert (await ui.ask("notifications"))["settings"]["notify"] == ["notify.bob"]


async def test_a_faulty_save_changes_nothing(building, ui):  # noqa: F811
    await building.start()
    with pytest.raises(Refused, match="needs 'after'"):
        await ui.ask("notifications/save", settings={"notify": "a", "escalation": [{}]})
    assert (await ui.ask("notifications"))["settings"]["notify"] == []


async def test_a_test_passes_quiet_hours_and_says_what_failed(building, ui):  # noqa: F811
    await building.start(quiet_hours={"from": "11:00", "to": "13:00"})
    answer = await ui.ask("notifications/test", notify=["ann", "notify.dee"])
    assert answer["errors"] == {
        "notify.ann": None,
        "notify.dee": "There is no notify.dee",
    }
    assert building.heard()["ann"][0].startswith("This is a test")


async def test_only_the_yaml_has_its_secrets_hidden(building, ui):  # noqa: F811
    building.home.write("phone: notify.ann", "secrets.yaml")
    escalation = "{escalation: {after: 5m, notify: !secret phone }}"
    await building.home.start(f"house_rules:\n  notifications: {escalation}")
    await ui.ask("notifications/save", settings={"notify": ["notify.ann"]})
    shown = (await ui.ask("notifications"))["settings"]
    assert shown["notify"] == ["notify.ann"]  # The next save sends this back.
    assert shown["escalation"][0]["notify"] == ["!secret phone"]
