"""What a state change costs the event loop: House Rules against template sensors.

    python -m benchmarks.live

Each contender is a real Home Assistant core with its default settings, in a process
of its own. They take short turns, so that a machine whose speed drifts slows them all
alike. A figure is the event loop thread's CPU time, less that of a core with nothing
set up: the median of the turns, or for the small irrelevant cost, the best.
"""

import argparse
import asyncio
import logging
import os
import sys
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from homeassistant import core
from homeassistant.const import EVENT_STATE_CHANGED
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component

from tests.bare_core import bare_core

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

type SetUp = Callable[[core.HomeAssistant, int], Awaitable[str | None]]
"""Starts to watch some rooms, and returns a sensor that room 1's window turns on."""


class Cost(NamedTuple):
    """Microseconds for one change."""

    #: A relevant change after a pause, when the processor's caches have gone cold.
    alone: float
    #: A relevant change in a stream of them, one in each turn of the event loop.
    streamed: float
    irrelevant: float


async def furnish(folder: str, rooms: int) -> core.HomeAssistant:
    """Start a core with ten entities in each room. Odd rooms are being cooled."""
    hass = await bare_core(folder)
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


async def nothing(_hass: core.HomeAssistant, _rooms: int) -> None:
    """Watch nothing."""


async def house_rules(hass: core.HomeAssistant, _rooms: int) -> str:
    """Watch the window policy."""
    config = {"house_rules": {"policies": [POLICY]}}
    await async_setup_component(hass, "house_rules", config)
    return "binary_sensor.house_rules_window_vs_cooling"


async def templates(hass: core.HomeAssistant, rooms: int) -> str:
    """Watch each room with a template sensor that names its two entities."""
    sensors = [
        {
            "name": f"Broken {room}",
            "state": f"{{{{ is_state('binary_sensor.window_{room}', 'on') "
            f"and is_state('climate.unit_{room}', 'cool') }}}}",
        }
        for room in range(rooms)
    ]
    config = {"template": [{"binary_sensor": sensors}]}
    await async_setup_component(hass, "template", config)
    return "binary_sensor.broken_1"


class Contender:
    """One core, which runs only during its turns."""

    def __init__(self, scratch: str, rooms: int, set_up: SetUp) -> None:
        logging.disable(logging.WARNING)
        folder = mkdtemp(dir=scratch)
        components = Path(__file__).parents[1] / "custom_components"
        Path(folder, "custom_components").symlink_to(components)
        self._run = asyncio.new_event_loop().run_until_complete
        self._hass = self._run(furnish(folder, rooms))
        self._run(self._start(rooms, set_up))
        self._windows = _flips("window_{}", range(0, rooms, 2))
        self._others = _flips("other_{}_0", range(rooms))

    def turn(self) -> Cost:
        """Open and close windows of rooms that are not cooled; flip other sensors."""
        self._run(asyncio.sleep(PAUSE))
        alone = [self._run(self._cost(1)) for _ in range(2)]
        return Cost(
            alone=sum(alone) / len(alone),
            streamed=self._run(self._cost(1000)),
            irrelevant=min(self._run(self._irrelevant_cost()) for _ in range(20)),
        )

    async def _start(self, rooms: int, set_up: SetUp) -> None:
        sensor = await set_up(self._hass, rooms)
        await self._hass.async_block_till_done()
        for state in ("on", "off"):
            self._hass.states.async_set("binary_sensor.window_1", state, WINDOW)
            await asyncio.sleep(3 * PAUSE)
            if sensor and not self._hass.states.is_state(sensor, state):
                raise SystemExit(f"{sensor} is not watching")

    async def _irrelevant_cost(self) -> float:
        began = time.thread_time()
        for entity_id, state in islice(self._others, 200):
            self._hass.states.async_set(entity_id, state)
        await asyncio.sleep(0)
        return (time.thread_time() - began) / 200 * 1e6

    async def _cost(self, together: int) -> float:
        began = time.thread_time()
        for entity_id, state in islice(self._windows, together):
            self._hass.states.async_set(entity_id, state, WINDOW)
            if together > 1:
                await asyncio.sleep(0)
        await asyncio.sleep(PAUSE)
        return (time.thread_time() - began) / together * 1e6


def _flips(name: str, rooms: range) -> Iterator[tuple[str, str]]:
    ids = [f"binary_sensor.{name.format(room)}" for room in rooms]
    return ((entity_id, state) for entity_id in cycle(ids) for state in ("on", "off"))


_contender = cache(Contender)


def take_turn(scratch: str, rooms: int, set_up: SetUp) -> Cost:
    """Give this process's contender a turn."""
    return _contender(scratch, rooms, set_up).turn()


def measure(
    contenders: Sequence[tuple[int, SetUp]], turns: int
) -> dict[tuple[int, SetUp], Cost]:
    """Return what each set-up adds to a core that has as many rooms."""
    if sys.platform == "linux":  # Two virtual cores need not be equally fast.
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    field = [*contenders, *{(rooms, nothing) for rooms, _ in contenders}]
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        processes = {key: stack.enter_context(ProcessPoolExecutor(1)) for key in field}
        rounds = [
            {k: p.submit(take_turn, scratch, *k).result() for k, p in processes.items()}
            for _ in range(turns)
        ]

    def added(rooms: int, set_up: SetUp) -> Cost:
        pairs = [(each[rooms, set_up], each[rooms, nothing]) for each in rounds]
        theirs, bare = zip(*pairs, strict=True)
        return Cost(
            alone=median(a.alone - b.alone for a, b in pairs),
            streamed=median(a.streamed - b.streamed for a, b in pairs),
            irrelevant=min(a.irrelevant for a in theirs)
            - min(b.irrelevant for b in bare),
        )

    return {contender: added(*contender) for contender in contenders}


def main() -> None:
    """Print the costs and their ratios."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=40)
    field = [(200, templates), (200, house_rules), (2000, house_rules)]
    theirs, ours, large = measure(field, parser.parse_args().turns).values()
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
