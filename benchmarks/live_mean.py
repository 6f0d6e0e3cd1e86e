"""What a mean for each of 200 rooms costs: one policy against `statistics` helpers.

    python -m benchmarks.live_mean [--interval SECONDS]

Each contender is a real Home Assistant core in a process of its own, and all run at
once. Every room reports at the interval, and the mean is over 15 intervals. A figure is
the process's CPU time for one reading, less that of a core with nothing set up.
"""

import argparse
import asyncio
import gc
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from homeassistant import core
from homeassistant.const import EVENT_STATE_CHANGED
from homeassistant.setup import async_setup_component

from tests.bare_core import bare_core

ROOMS = 200
LIMIT = 1000
#: The intervals in a window, and those that are measured once it is full.
WINDOW, MEASURED = 15, 5
CO2 = {"device_class": "carbon_dioxide", "unit_of_measurement": "ppm"}

type SetUp = Callable[[core.HomeAssistant, float], Awaitable[str | None]]
"""Watches the means over some seconds. Returns a sensor that room 0 turns on."""


class Cost(NamedTuple):
    """Microseconds for one reading."""

    filling: float
    full: float


async def nothing(_hass: core.HomeAssistant, _seconds: float) -> None:
    """Watch nothing."""


async def house_rules(hass: core.HomeAssistant, seconds: float) -> str:
    """Watch every room with one policy."""
    policy = {
        "id": "fresh_air",
        "forall": {"co2": {"device_class": "carbon_dioxide"}},
        "always": {"mean": "co2.value", "within": seconds, "at_most": LIMIT},
    }
    config = {"house_rules": {"policies": [policy]}}
    await async_setup_component(hass, "house_rules", config)
    return "binary_sensor.house_rules_fresh_air"


async def helpers(hass: core.HomeAssistant, seconds: float) -> str:
    """Watch each room with a `statistics` sensor and a template sensor."""
    means = [
        {
            "platform": "statistics",
            "name": f"Mean {room}",
            "entity_id": f"sensor.co2_{room}",
            "state_characteristic": "average_step",
            "max_age": {"seconds": seconds},
        }
        for room in range(ROOMS)
    ]
    tests = [
        {
            "name": f"Stale {room}",
            "state": f"{{{{ states('sensor.mean_{room}') | float(0) > {LIMIT} }}}}",
        }
        for room in range(ROOMS)
    ]
    config = {"sensor": means, "template": [{"binary_sensor": tests}]}
    for domain in config:
        await async_setup_component(hass, domain, config)
    return "binary_sensor.stale_0"


async def contend(folder: str, set_up: SetUp, interval: float) -> Cost:
    """Send the readings. Room 0 is over the limit, and the others stray near it."""
    hass, random = await bare_core(folder), Random(0)
    levels = [1500, *(random.uniform(500, 950) for _ in range(1, ROOMS))]
    for room, level in enumerate(levels):
        hass.states.async_set(f"sensor.co2_{room}", f"{level:.0f}", CO2)
    # Any real instance has a listener, such as the recorder, for whom events are made.
    hass.bus.async_listen(EVENT_STATE_CHANGED, core.callback(lambda _event: None))
    await hass.async_start()
    sensor = await set_up(hass, WINDOW * interval)
    await hass.async_block_till_done()
    gc.collect()  # Or the one that start-up has made due falls into a measurement.

    async def report(intervals: int) -> float:
        began, start = time.process_time(), hass.loop.time()
        for n in range(intervals * ROOMS):
            level = levels[n % ROOMS] + random.uniform(-100, 100)
            hass.states.async_set(f"sensor.co2_{n % ROOMS}", f"{level:.0f}", CO2)
            await asyncio.sleep(start + (n + 1) * interval / ROOMS - hass.loop.time())
        return (time.process_time() - began) / (intervals * ROOMS) * 1e6

    filling = await report(WINDOW)
    await report(1)
    cost = Cost(filling, await report(MEASURED))
    if sensor and not hass.states.is_state(sensor, "on"):
        raise SystemExit(f"{sensor} is not watching")
    await hass.async_stop()
    return cost


def run(set_up: SetUp, interval: float) -> Cost:
    """Run one contender in this process."""
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as folder:
        components = Path(__file__).parents[1] / "custom_components"
        Path(folder, "custom_components").symlink_to(components)
        return asyncio.run(contend(folder, set_up, interval))


def main() -> None:
    """Print the costs and their ratios."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--interval", type=float, default=3.0)
    interval, field = parser.parse_args().interval, (nothing, helpers, house_rules)
    with ProcessPoolExecutor(len(field)) as processes:
        bare, *costs = processes.map(run, field, [interval] * len(field))
    theirs, ours = (Cost(c.filling - bare.filling, c.full - bare.full) for c in costs)
    ratio = Cost(ours.filling / theirs.filling, ours.full / theirs.full)
    print(f"{'µs added to one reading':26}", *(f"{name:>10}" for name in Cost._fields))
    for name, cost in [
        ("Helpers and templates", theirs),
        ("House Rules", ours),
        ("House Rules / helpers", ratio),
    ]:
        print(f"{name:26}", *(f"{figure:10.2f}" for figure in cost))


if __name__ == "__main__":
    main()
