"""Who acknowledged or snoozed an episode, and when."""

import pytest
from homeassistant.core import Context

from .conftest import WINDOW_POLICY

POLICY, OFFICE = "window_vs_cooling", "binary_sensor.office_window"
SNOOZER = """
automation:
  - alias: Quiet please
    triggers: {trigger: event, event_type: quiet}
    actions: {action: house_rules.snooze, data: {policy: window_vs_cooling}}
"""


@pytest.fixture
async def acknowledge(home, hass_admin_user):
    async def as_the_admin():
        await home.hass.services.async_call(
            "house_rules",
            "acknowledge",
            {"policy": POLICY},
            blocking=True,
            context=Context(user_id=hass_admin_user.id),
        )

    home.add_room("office")
    await home.start(WINDOW_POLICY + SNOOZER, "automation")
    return as_the_admin


async def answers(home):
    (episode,) = (await home.act("episodes"))["episodes"]
    return [(a["kind"], a["by"], a["time"][11:19]) for a in episode["answers"]]


async def test_answers_outlast_the_episode_and_restarts(home, acknowledge):
    await home.set(OFFICE, "on")
    await home.wait(60)
    await acknowledge()
    await home.wait(60)
    await acknowledge()
    home.hass.bus.async_fire("quiet")
    await home.wait(0)
    given = [
        ("acknowledge", "Mock User", "12:01:00"),
        ("snooze", "Quiet please", "12:02:00"),
    ]
    await home.restart()
    assert await answers(home) == given
    await home.set(OFFICE, "off")
    await home.restart()
    assert await answers(home) == given


async def test_an_answer_given_ahead_goes_to_the_episode(home, acknowledge):
    await acknowledge()
    home.hass.bus.async_fire("quiet")
    await home.wait(60)
    await acknowledge()
    await home.restart()
    await home.set(OFFICE, "on")
    assert await answers(home) == [
        ("snooze", "Quiet please", "12:00:00"),
        ("acknowledge", "Mock User", "12:01:00"),
    ]
