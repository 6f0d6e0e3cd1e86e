"""Measure what conflict analysis costs a real Home Assistant core's event loop."""

import argparse
import asyncio
import logging
import os
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from homeassistant.config import async_hass_config_yaml
from homeassistant.core import HomeAssistant
from homeassistant.setup import async_setup_component

from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from tests.analysis.campus.convert import Converter
from tests.analysis.campus.generate import RULES_PER_ROOM, large_campus
from tests.bare_core import bare_core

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
    """Time the first analysis, some after edits, and one in a new process."""
    hass, config = await start_campus(folder)
    await async_setup_component(hass, "house_rules", config)
    entries = partial(hass.config_entries.async_loaded_entries, "house_rules")
    await _until(lambda: entries() and entries()[0].runtime_data.conflicts.worker.pid)
    conflicts = entries()[0].runtime_data.conflicts

    async def follow(what: str, *, fresh: bool = False) -> None:
        await holds.longest()  # Set-up and Home Assistant's own reloading end here.
        began, known = time.perf_counter(), conflicts.report
        spent = 0.0 if fresh else _usage(conflicts.worker.pid)[0]
        await _until(lambda: conflicts.report is not known)
        await conflicts.job.async_wait()
        wall, cpu = await holds.longest()
        seconds, megabytes = _usage(conflicts.worker.pid)
        kinds = Counter(finding.kind for finding in conflicts.open)
        print(
            f"{what}: {time.perf_counter() - began:.1f} s, {dict(kinds)}; "
            f"longest hold {wall * 1e3:.0f} ms ({cpu * 1e3:.0f} ms of CPU); "
            f"child {seconds - spent:.2f} s of CPU, {megabytes:.0f} MB"
        )

    await follow("At start-up", fresh=True)
    for room in (1, 2, 3):
        key = await hass.async_add_executor_job(_spoil, folder, room)
        await hass.services.async_call("automation", "reload", {"id": key}, True)
        await follow("After saving an automation")
    await conflicts.worker.async_end()
    conflicts.job.async_request(0.01)
    await follow("In a new process", fresh=True)
    await hass.async_stop()


def _usage(pid: int) -> tuple[float, float]:
    """Return a process's CPU seconds and its resident megabytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 2**20


async def _until(test: Callable[[], object]) -> None:
    while not test():  # noqa: ASYNC110 - nothing announces these
        await asyncio.sleep(0.01)


def _spoil(folder: Path, room: int) -> str:
    """Have a room's airing run its heater instead. Return that automation's id."""
    path = folder / "configuration.yaml"
    before, _, after = path.read_text().partition(f"switch.room{room}_fan")
    path.write_text(f"{before}switch.room{room}_heater{after}")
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
