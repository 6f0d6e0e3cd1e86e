"""Measure what conflict analysis costs a real Home Assistant core's event loop."""

import argparse
import asyncio
import logging
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from homeassistant.config import async_hass_config_yaml
from homeassistant.core import HomeAssistant
from homeassistant.setup import async_setup_component

from custom_components.house_rules.home.folder import load_folder

from .bare_core import bare_core
from .campus.convert import Converter
from .campus.generate import RULES_PER_ROOM, large_campus
from .holds import Holds


def write_campus(folder: Path, automations: int) -> None:
    """Write a configuration folder in which House Rules is installed."""
    Converter(large_campus(automations // RULES_PER_ROOM)).write(folder)
    components = Path(__file__).parents[1] / "custom_components"
    (folder / "custom_components").symlink_to(components)


async def start_campus(folder: Path) -> tuple[HomeAssistant, dict[str, Any]]:
    """Return a running core with a folder's automations, and the folder's YAML."""
    hass = await bare_core(str(folder))
    home = await hass.async_add_executor_job(load_folder, folder)
    for entity in home.inventory.entities.values():
        if state := {"switch": "off", "binary_sensor": "off", "sensor": "20"}.get(
            entity.domain
        ):
            hass.states.async_set(entity.id, state)
    config = await async_hass_config_yaml(hass)
    await async_setup_component(hass, "automation", config)
    await hass.async_start()
    await hass.async_block_till_done()
    return hass, config


async def measure(folder: Path, holds: Holds) -> None:
    """Time the first analysis, and one after an edit that brings a conflict."""
    hass, config = await start_campus(folder)
    await async_setup_component(hass, "house_rules", config)
    while not (entries := hass.config_entries.async_loaded_entries("house_rules")):  # noqa: ASYNC110
        await asyncio.sleep(0)
    conflicts = entries[0].runtime_data.conflicts

    async def report(what: str) -> None:
        await holds.longest()
        began, known = time.perf_counter(), conflicts.report
        while conflicts.report is known:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await conflicts.chore.async_wait()
        wall, cpu = await holds.longest()
        status = await hass.async_add_executor_job(
            Path(f"/proc/{conflicts.child.pid}/status").read_text
        )
        print(
            f"{what}: {time.perf_counter() - began:.1f} s, {len(conflicts.open)} "
            f"findings; longest hold {wall * 1e3:.0f} ms ({cpu * 1e3:.0f} ms of CPU); "
            f"child {int(status.split('VmRSS:')[1].split()[0]) / 1024:.0f} MB"
        )

    await report("First analysis")
    for room in (1, 2, 3):
        key = await hass.async_add_executor_job(_open_the_window, folder, room)
        await hass.services.async_call("automation", "reload", {"id": key}, True)
        await report("After saving an automation")
    await hass.async_stop()


def _open_the_window(folder: Path, room: int) -> str:
    """Have a room's airing open its window instead. Return that automation's id."""
    path = folder / "configuration.yaml"
    before, _, after = path.read_text().partition(f"switch.room{room}_fan")
    path.write_text(f"{before}switch.room{room}_window{after}")
    return before.rpartition("\n- id: ")[2].partition("\n")[0].strip("'")


def main() -> None:
    """Measure a generated campus."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--automations", type=int, default=1000)
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as folder:
        write_campus(Path(folder), parser.parse_args().automations)
        holds = Holds()
        asyncio.run(measure(Path(folder), holds), loop_factory=holds.loop)


if __name__ == "__main__":
    main()
