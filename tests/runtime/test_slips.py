"""Faults inside one automation, script or intent script, in a running home."""

import pytest
from homeassistant.config_entries import ConfigEntryState
from pytest_homeassistant_custom_component.common import (
    MockConfigEntry,
    async_mock_service,
)

from custom_components.house_rules.runtime.conflicts.name_watcher import (
    ACTIONS_DELAY,
    SETTLING,
)

BELL = {"trigger": "event", "event_type": "bell"}


@pytest.fixture
def absent_names_are_expected():
    """Here they are not."""


def calling(action, key="a", **more):
    return {"id": key, "triggers": BELL, "actions": {"action": action, **more}}


def texts(home):
    return [home.repair_text(key).replace("\\", "") for key in home.repairs]


async def test_what_was_refused_has_a_repair(home):
    home.expects_errors = True
    door = {"trigger": "state", "entity_id": "binary_sensor.door", "to": True}
    await home.start_with(
        {"id": "door", "triggers": door, "actions": []},
        {"id": "custom", "triggers": {"trigger": "absent"}, "actions": []},
        script={"late": {"sequence": {"delay": "soon"}}},
    )
    said = "".join(texts(home))
    assert len(home.repairs) == 3
    assert "to: 'on'" in said
    assert "(/config/automation/edit/door)" in said
    assert "invalid trigger 'absent'" in said
    assert "(/config/script/show/script.late)" in said


async def test_names_are_missing_only_after_the_start_up(home):
    async_mock_service(home.hass, "light", "turn_on")
    uses = [calling("light.turn_on", key, entity_id="light.hal") for key in "abc"]
    home.add("light.hall", "off")
    await home.start_with(*uses, calling("notify.phone", "d", data={"message": "x"}))
    assert not home.repairs
    await home.wait(SETTLING + 1)
    entity, action = texts(home)
    assert "light.hal does not exist" in entity
    assert "the action notify.phone does not exist" in action

    home.add_phone()
    await home.wait(ACTIONS_DELAY + 1)
    assert len(home.repairs) == 1


async def test_an_integration_that_has_yet_to_connect(home):
    MockConfigEntry(domain="hub", state=ConfigEntryState.SETUP_RETRY).add_to_hass(
        home.hass
    )
    await home.start_with(calling("hub.reboot"))
    await home.wait(SETTLING + 1)
    assert not home.repairs


async def test_an_intent_script(home):
    await home.start(
        """
        house_rules:
        intent_script:
          Light:
            action:
              - delay: {seconds: 1}
              - {action: light.turn_on, target: {entity_id: switch.lamp}}
        """,
        "intent_script",
    )
    (text,) = texts(home)
    assert "the intent script “Light”" in text

    await home.reload("house_rules:\nintent_script: {}", "intent_script")
    await home.wait(2)
    assert not home.repairs
