"""What a state change costs the event loop: House Rules against template sensors.

    python -m benchmarks.live

Each figure comes from a real Home Assistant core with its default settings, running
in real time. It is the event loop thread's CPU time, less that of the same changes
in the same instance with nothing set up.
"""

import argparse
import asyncio
import statistics
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.const import EVENT_STATE_CHANGED
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component

POLICY = {
    "id": "window_vs_cooling",
    "forall": {
        "window": {"domain": "binary_sensor", "device_class": "window"},
        "ac": {"domain": "climate"},
    },
    "when": "window.area == ac.area",
    "never": "window.state == 'on' and ac.state == 'cool'",
}
WINDOW = {"device_class": "window"}
OTHERS_IN_A_ROOM = 8
#: Longer than `max_delay`, so that every change pays for a flush of its own.
PAUSE = 0.11
ROUNDS = 3

type Watching = Callable[[core.HomeAssistant, int], AbstractAsyncContextManager[None]]


class Cost(NamedTuple):
    """Microseconds for one change."""

    #: A relevant change after a pause, when the processor's caches have gone cold.
    alone: float
    #: A relevant change in a stream of them, one in each turn of the event loop.
    streamed: float
    irrelevant: float


async def furnish(folder: str, rooms: int) -> core.HomeAssistant:
    """Start a core with ten entities in each room. Odd rooms are being cooled."""
    hass = core.HomeAssistant(folder)
    loader.async_setup(hass)
    hass.config.skip_pip = True
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    entities = er.async_get(hass)
    for room in range(rooms):
        area = ar.async_get(hass).async_create(f"Room {room}")
        for entity_id, state, attributes in [
            (f"binary_sensor.window_{room}", "off", WINDOW),
            (f"climate.unit_{room}", "cool" if room % 2 else "off", {}),
            *(
                (f"binary_sensor.other_{room}_{n}", "off", {})
                for n in range(OTHERS_IN_A_ROOM)
            ),
        ]:
            domain, name = entity_id.split(".")
            entities.async_get_or_create(domain, "lab", name, suggested_object_id=name)
            entities.async_update_entity(entity_id, area_id=area.id)
            hass.states.async_set(entity_id, state, attributes)
    # Any real instance has a listener, such as the recorder, for whom events are made.
    hass.bus.async_listen(EVENT_STATE_CHANGED, core.callback(lambda _event: None))
    await hass.async_start()
    return hass


@asynccontextmanager
async def nothing(_hass: core.HomeAssistant, _rooms: int) -> AsyncIterator[None]:
    """Watch nothing."""
    yield


@asynccontextmanager
async def house_rules(hass: core.HomeAssistant, _rooms: int) -> AsyncIterator[None]:
    """Watch the window policy."""
    config = {"house_rules": {"policies": [POLICY]}}
    await async_setup_component(hass, "house_rules", config)
    await hass.async_block_till_done()
    (entry,) = hass.config_entries.async_entries("house_rules")
    if entry.state is not config_entries.ConfigEntryState.LOADED:
        await hass.config_entries.async_setup(entry.entry_id)
    yield
    await expect_alarm(hass, "binary_sensor.house_rules_window_vs_cooling")
    await hass.config_entries.async_unload(entry.entry_id)


@asynccontextmanager
async def templates(hass: core.HomeAssistant, rooms: int) -> AsyncIterator[None]:
    """Watch each room with a template sensor that names its two entities."""
    sensors = [
        {
            "name": f"Broken {room}",
            "state": f"{{{{ is_state('binary_sensor.window_{room}', 'on') "
            f"and is_state('climate.unit_{room}', 'cool') }}}}",
        }
        for room in range(rooms)
    ]
    config = Path(hass.config.path("configuration.yaml"))
    await async_setup_component(hass, "template", {})
    await hass.async_add_executor_job(
        config.write_text, repr({"template": [{"binary_sensor": sensors}]})
    )
    await hass.services.async_call("template", "reload", blocking=True)
    yield
    await expect_alarm(hass, "binary_sensor.broken_1")
    await hass.async_add_executor_job(config.write_text, "")
    await hass.services.async_call("template", "reload", blocking=True)


async def expect_alarm(hass: core.HomeAssistant, sensor: str) -> None:
    """Make sure that what was measured was really watching."""
    for state in ("on", "off"):
        hass.states.async_set("binary_sensor.window_1", state, WINDOW)
        await asyncio.sleep(3 * PAUSE)
        if not hass.states.is_state(sensor, state):
            raise SystemExit(f"{sensor} did not turn {state}")


async def measure(hass: core.HomeAssistant, rooms: int, changes: int) -> Cost:
    """Open and close windows in rooms that are not cooled, and flip other sensors."""
    await hass.async_block_till_done()
    await asyncio.sleep(1)
    windows = [f"binary_sensor.window_{room}" for room in range(0, rooms, 2)]
    others = [f"binary_sensor.other_{room}_0" for room in range(rooms)]

    async def cost(entity_ids: list[str], together: int, times: int) -> float:
        """Return the median cost of a change, if each few are followed by a pause."""
        attributes = WINDOW if entity_ids is windows else {}
        flips = ((e, state) for e in cycle(entity_ids) for state in ("on", "off"))
        costs = []
        for _ in range(times):
            began = time.thread_time()
            for entity_id, state in islice(flips, together):
                hass.states.async_set(entity_id, state, attributes)
                if together > 1:
                    await asyncio.sleep(0)
            await asyncio.sleep(PAUSE)
            costs.append((time.thread_time() - began) / together)
        return statistics.median(costs) * 1e6

    return Cost(
        alone=await cost(windows, 1, changes),
        streamed=await cost(windows, 1000, 7),
        irrelevant=await cost(others, 5000, 7),
    )


async def compare(
    folder: str, rooms: int, changes: int, rivals: list[Watching]
) -> list[Cost]:
    """Return what each way of watching adds: the median of a few turns each."""
    added: list[list[Cost]] = [[] for _ in rivals]
    hass = await furnish(folder, rooms)
    for _ in range(ROUNDS):
        costs = []
        for watching in (nothing, *rivals):
            async with watching(hass, rooms):
                costs.append(await measure(hass, rooms, changes))
        for turns, cost in zip(added, costs[1:], strict=True):
            turns.append(Cost(*map(float.__sub__, cost, costs[0], strict=True)))
    await hass.async_stop()
    return [Cost(*map(statistics.median, zip(*each, strict=True))) for each in added]


def run(rooms: int, changes: int, rivals: list[Watching]) -> list[Cost]:
    """Compare in this process, which can hold one core only."""
    with TemporaryDirectory() as folder:
        components = Path(__file__).parents[1] / "custom_components"
        Path(folder, "custom_components").symlink_to(components)
        Path(folder, "configuration.yaml").touch()
        return asyncio.run(compare(folder, rooms, changes, rivals))


def main() -> None:
    """Print the costs and their ratios."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=60, help="in each turn")
    changes = parser.parse_args().changes // 2 * 2
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        ours, theirs = pool.submit(run, 200, changes, [house_rules, templates]).result()
        (large,) = pool.submit(run, 2000, changes, [house_rules]).result()
    print(f"{'µs added to one change':26}", *(f"{name:>10}" for name in Cost._fields))
    for name, cost in [
        ("200 template sensors", theirs),
        ("House Rules, 200 rooms", ours),
        ("House Rules, 2,000 rooms", large),
    ]:
        print(f"{name:26}", *(f"{figure:10.2f}" for figure in cost))
    for name, cost, other in [
        ("House Rules / templates", ours, theirs),
        ("2,000 rooms / 200 rooms", large, ours),
    ]:
        ratios = cost.alone / other.alone, cost.streamed / other.streamed
        print(f"{name:26}", *(f"{ratio:10.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
