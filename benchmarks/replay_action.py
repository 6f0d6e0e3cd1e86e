"""What the action `house_rules.replay` costs a running Home Assistant.

    python -m benchmarks.replay_action [--rows 1000000]

A real core and recorder hold the history of `benchmarks.replay`. Every 10 ms a timer
changes a state, which the recorder writes, and notes how late the event loop ran it.
"""

import argparse
import asyncio
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from homeassistant import core
from homeassistant.config import async_hass_config_yaml
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import recorder
from homeassistant.setup import async_setup_component

from tests.bare_core import bare_core

from .replay_building import ENTITIES, POLICIES, write_history

TICK = 0.01


async def start(folder: str) -> core.HomeAssistant:
    """Start a core whose registries have the building."""
    hass = await bare_core(folder)
    entities = er.async_get(hass)
    for entity_id, (kind, room) in ENTITIES.items():
        name = entity_id.partition(".")[2]
        entities.async_get_or_create(kind.domain, "lab", name, suggested_object_id=name)
        area = ar.async_get(hass).async_get_or_create(f"Room {room}")
        entities.async_update_entity(
            entity_id, area_id=area.id, device_class=kind.device_class
        )
    recorder.async_initialize_recorder(hass)
    config = await async_hass_config_yaml(hass) | {"recorder": {"auto_purge": False}}
    for component in ("recorder", "house_rules"):
        await async_setup_component(hass, component, config)
    await hass.async_start()
    await hass.async_block_till_done()
    await recorder.get_instance(hass).async_block_till_done()
    return hass


async def watch(hass: core.HomeAssistant, label: str, work: Any) -> Any:
    """Print how the event loop and the recorder fare during some work."""
    task, began = asyncio.ensure_future(work), time.monotonic()
    late: list[float] = []
    backlog = 0
    while not task.done():
        due = time.monotonic() + TICK
        await asyncio.sleep(TICK)
        late.append((time.monotonic() - due) * 1000)
        hass.states.async_set("counter.ticks", str(len(late)))
        backlog = max(backlog, recorder.get_instance(hass).backlog)
    cuts = statistics.quantiles(late, n=100, method="inclusive")
    print(
        f"{label:10}{time.monotonic() - began:5.1f} s; timer late by {cuts[49]:.1f} ms"
        f" (median), {cuts[98]:.1f} (99%), {max(late):.0f} (most); backlog {backlog}"
    )
    return task.result()


async def measure(folder: str) -> None:
    """Compare an idle instance with one that is replaying."""
    hass = await start(folder)
    await watch(hass, "idle", asyncio.sleep(10))
    call = hass.services.async_call(
        "house_rules", "replay", blocking=True, return_response=True
    )
    response = await watch(hass, "replaying", call)
    print(f"{sum(each['episodes'] for each in response['policies']):,} episodes")
    await hass.async_stop()


def main() -> None:
    """Generate a history, and replay it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with TemporaryDirectory() as folder:
        components = Path(__file__).parents[1] / "custom_components"
        Path(folder, "custom_components").symlink_to(components)
        POLICIES.copy(Path(folder, "configuration.yaml"))
        write_history(Path(folder, "home-assistant_v2.db"), rows)
        asyncio.run(measure(folder))


if __name__ == "__main__":
    main()
