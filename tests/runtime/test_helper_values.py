"""Analysis with the present values of helpers, and again when those change."""

import pytest

from custom_components.house_rules.runtime.conflicts.limit_watcher import (
    SELDOM,
    SETTLING,
)

from .conftest import InProcess
from .devices import automation, step

LIMIT, OTHER = "number.limit", "number.other"
HEAT = {"condition": "numeric_state", "entity_id": "sensor.heat"}
OPENS = "binary_sensor.door on"
RACE = [
    automation(
        "Cold", OPENS, "light.turn_on light.a", conditions=HEAT | {"below": LIMIT}
    ),
    automation(
        "Warm", OPENS, "light.turn_off light.a", conditions=HEAT | {"above": 20}
    ),
]


@pytest.fixture
def analyses(home, monkeypatch):
    asked, ask = [], InProcess.async_ask
    monkeypatch.setattr(InProcess, "async_ask", lambda *a: asked.append(a) or ask(*a))
    for helper in (LIMIT, OTHER):
        home.add(helper, "18")
    return asked


async def settle(home, helper, value):
    await home.set(helper, str(value))
    await home.pass_time(2 * SETTLING)


async def test_findings_follow_a_limit_and_nothing_else(home, analyses):
    await home.start_with(*RACE)
    assert not home.repairs
    await settle(home, LIMIT, 25)
    assert len(home.repairs) == 1
    analyses.clear()
    await settle(home, OTHER, 25)
    await home.drop_out(LIMIT, seconds=2 * SETTLING)
    await home.pass_time(2 * SETTLING)
    assert not analyses
    await settle(home, LIMIT, 19)
    assert not home.repairs


async def test_a_limit_that_keeps_changing_is_followed_ever_more_slowly(home, analyses):
    await home.start_with(*RACE)
    analyses.clear()
    for value in range(10, 22):
        await settle(home, LIMIT, value)
    assert (len(analyses), len(home.repairs)) == (5, 0)
    await home.pass_time(SELDOM)
    await home.pass_time(SETTLING)
    assert (len(analyses), len(home.repairs)) == (6, 1)


async def test_a_helper_that_an_automation_sets_causes_no_analysis(home, analyses):
    sets = step(f"number.set_value {LIMIT}", value=25)
    await home.start_with(*RACE, automation("Set", "binary_sensor.motion on", sets))
    analyses.clear()
    await settle(home, LIMIT, 25)
    assert not analyses
