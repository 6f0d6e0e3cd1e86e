"""Findings are shown while the analysis that found them is still under way."""

import asyncio
from dataclasses import replace

import pytest
from homeassistant.helpers import issue_registry as ir
from pytest_homeassistant_custom_component.common import (
    async_capture_events,
    async_fire_time_changed,
)

from custom_components.house_rules.runtime.conflicts import conflict_manager
from custom_components.house_rules.runtime.conflicts.conflict_repairs import (
    MOST_NEW_REPAIRS,
    SUMMARY,
)

from .conftest import InProcess
from .test_conflicts import races


@pytest.fixture
def pause_after(home, monkeypatch):
    """Analyse an edit, stop at its last few findings, and return how to go on."""
    ask, paused, go_on = InProcess.async_ask, asyncio.Event(), asyncio.Event()

    async def edit(yaml, found):
        async def slowly(child, question, on_partial):
            report = await ask(child, question)
            await on_partial(replace(report, findings=report.findings[-found:]))
            paused.set()
            await go_on.wait()
            return report

        await home.reload(yaml, "automation")
        monkeypatch.setattr(InProcess, "async_ask", slowly)
        conflicts = home.entry.runtime_data.conflicts
        analysis, before = (
            asyncio.create_task(conflicts.async_analyse()),
            conflicts.report,
        )
        await paused.wait()
        home.freezer.tick(conflict_manager.EARLY_DELAY + 1)
        async_fire_time_changed(home.hass)
        # Waiting for every task would wait for the paused analysis too.
        for _ in range(200):
            await asyncio.sleep(0)
        if conflicts.report is before:
            go_on.set()
            pytest.fail("The early findings were not shown")

        async def finish():
            go_on.set()
            await analysis
            await home.hass.async_block_till_done()

        return finish

    return edit


async def test_an_early_finding_joins_the_old_repairs_which_never_flicker(
    home, pause_after
):
    await home.start(races(2), "automation")
    changes = async_capture_events(home.hass, ir.EVENT_REPAIRS_ISSUE_REGISTRY_UPDATED)

    finish = await pause_after(races(4), found=1)
    sensor = home.sensor("conflicts")
    assert (sensor.state, sensor.attributes["complete"]) == ("3", False)
    assert len(home.repairs) == 3

    await finish()
    sensor = home.sensor("conflicts")
    assert (sensor.state, sensor.attributes["complete"]) == ("4", True)
    assert len(home.repairs) == len(home.conflicts) == 4
    assert "remove" not in {change.data["action"] for change in changes}


async def test_early_findings_count_towards_the_most_new_repairs(home, pause_after):
    await home.start(races(1), "automation")

    finish = await pause_after(races(MOST_NEW_REPAIRS + 3), found=6)
    await finish()

    assert len(home.repairs.keys() - {SUMMARY}) == 1 + 6
    assert SUMMARY in home.repairs
