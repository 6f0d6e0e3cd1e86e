"""Compares the episodes with a plain scan's, and watches memory and the event loop.

A turn is one pass of the event loop, with ten changes in it. Its length is taken by the
wall clock, so it includes waiting for the GIL: run this on an idle machine. Python's
garbage collections go through all of Home Assistant's objects, and are given apart.
"""

import argparse
import asyncio
import gc
import json
import logging
import os
import sys
import time
from array import array
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from homeassistant.core import Event, HomeAssistant, callback
from homeassistant.setup import async_setup_component

from benchmarks.live import furnish
from custom_components.house_rules.monitor.backends import BACKENDS

from . import building

IN_A_TURN = 10


class Tally:
    """Episodes in constant memory: for each policy, a count and a sum of hashes."""

    def __init__(self) -> None:
        self.counts, self.hashes = Counter[str](), Counter[str]()
        self.started = 0

    def add(self, policy: str, *rest: object) -> None:
        """Note an episode that has ended."""
        self.counts[policy] += 1
        self.hashes[policy] += hash(rest)

    @callback
    def hear(self, event: Event[Any]) -> None:
        """Note an event."""
        data = event.data
        if data["type"] == "started":
            self.started += 1
        else:
            entities, span = (*data["binding"].values(),), (data["start"], data["end"])
            self.add(data["policy"], entities, *span, data["reason"])


class Turns:
    """Times the event loop's turns."""

    def __init__(self) -> None:
        self.count = self.late = 0
        self.longest = self.longest_collection = 0.0
        self._began = self._collecting = time.perf_counter()
        gc.callbacks.append(self._collect)

    def next(self) -> None:
        """End one turn, and begin another."""
        self._began, began = time.perf_counter(), self._began
        self.longest = max(self.longest, self._began - began)
        self.late += self._began - began > 0.05
        self.count += 1

    def _collect(self, phase: str, _info: object) -> None:
        self._collecting, began = time.perf_counter(), self._collecting
        if phase == "stop":
            self._began += (seconds := self._collecting - began)
            self.longest_collection = max(self.longest_collection, seconds)


class Run:
    """One core under load."""

    def __init__(self, hass: HomeAssistant, count: int, reloads: int) -> None:
        self.hass, self.count, self.reloads = hass, count, reloads
        self.heard = Tally()
        self.times = array("d", bytes(8 * (count + 100)))
        self.turns: Turns
        self.memory: list[float] = []
        names = ("auto", "reference", "python", "numba")
        self.backends = [name for name in names if not BACKENDS[name].obstacle()]

    def configure(self, edition: int) -> dict[str, Any]:
        """Write an edition of the policies. Every other one has a new backend."""
        backend = self.backends[edition // 2 % len(self.backends)]
        block = {"backend": backend, "policies": building.policies(edition)}
        text = json.dumps({"house_rules": block})
        Path(self.hass.config.path("configuration.yaml")).write_text(text)
        return {"house_rules": block}

    async def reload(self, edition: int) -> None:
        """Move on to an edition."""
        await self.hass.async_add_executor_job(self.configure, edition)
        await self.hass.services.async_call("house_rules", "reload", blocking=True)
        self.memory.append(_megabytes())

    async def play(self) -> None:
        """Make every change, with reloads under way among them."""
        hass, between = self.hass, self.count // self.reloads
        for number in range(building.THERMOMETERS):
            hass.states.async_set(f"sensor.heat_{number}", "20")
        hass.bus.async_listen("house_rules_violation", self.heard.hear)
        await async_setup_component(hass, "house_rules", self.configure(0))
        while not hass.states.is_state("sensor.house_rules_violations", "0"):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        await asyncio.sleep(building.HELD)
        self.turns = Turns()
        async with asyncio.TaskGroup() as reloads:
            for number, change in enumerate(building.changes(self.count)):
                if number % between == between // 2:
                    reloads.create_task(self.reload(number // between + 1))
                self.times[number] = now = time.time()
                hass.states.async_set(*change, timestamp=now)
                if number % IN_A_TURN == 0:
                    await asyncio.sleep(0)
                    self.turns.next()
        await asyncio.sleep(0.5)
        await hass.async_stop()

    def expected(self) -> Tally:
        """Return the plain scan's episodes."""
        tally, stream = Tally(), building.changes(self.count)
        for policy, entities, *span in building.episodes(stream, self.times):
            times = (datetime.fromtimestamp(t, UTC).isoformat() for t in span)
            tally.add(policy, entities, *times, "restored")
        return tally


def _megabytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


async def stress(folder: str, count: int, reloads: int) -> Run:
    """Return a finished run."""
    run = Run(await furnish(folder, building.ROOMS), count, reloads)
    await run.play()
    return run


def main() -> int:
    """Print the figures, and fail if an episode differs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=1_000_000)
    parser.add_argument("--reloads", type=int, default=100)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as folder:
        components = Path(__file__).parents[2] / "custom_components"
        Path(folder, "custom_components").symlink_to(components)
        run = asyncio.run(stress(folder, options.changes, options.reloads))
    heard, expected, turns = run.heard, run.expected(), run.turns
    same = heard.hashes == expected.hashes and heard.started == expected.counts.total()
    print(f"{len(run.memory)} reloads, through the backends {', '.join(run.backends)}")
    for policy, count in sorted(expected.counts.items()):
        print(f"  {policy:8}{heard.counts[policy]:9,} episodes of {count:,}")
    print("The same bindings, starts and ends:", "yes" if same else "NO")
    every = max(len(run.memory) // 10, 1)
    print(
        "MB after each tenth:", *(f"{mb:.0f}" for mb in run.memory[every - 1 :: every])
    )
    print(f"Turns over 50 ms: {turns.late} of {turns.count:,}")
    print(f"Longest turn: {turns.longest * 1000:.0f} ms")
    print(f"Longest garbage collection: {turns.longest_collection * 1000:.0f} ms")
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main())
