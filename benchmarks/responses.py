"""Measure how much longer responses make the event loop's longest hold.

Some thousands of bindings flap in a real core, without responses and then with them.
"""

import argparse
import asyncio
import gc
import logging
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from homeassistant.core import ServiceCall, callback
from homeassistant.setup import async_setup_component

from tests.bare_core import bare_core

from .holds import Holds

POLICY = {
    "id": "shut",
    "severity": "info",
    "forall": {"door": {"domain": "binary_sensor", "device_class": "door"}},
    "never": "door.state == 'on'",
}
TELL = {"action": "notify.phone", "data": {"message": "{{ door }}"}}
#: The states that change in one turn of the event loop.
CHANGES_AT_ONCE = 10


async def measure(
    folder: Path, holds: Holds, policy: dict[str, Any], bindings: int, flaps: int
) -> tuple[float, int]:
    """Return the longest hold in CPU seconds, and the number of responses made."""
    components = Path(__file__).parents[1] / "custom_components"
    (folder / "custom_components").symlink_to(components)
    hass, calls = await bare_core(str(folder)), 0

    @callback
    def count(_call: ServiceCall) -> None:
        nonlocal calls
        calls += 1

    async def set_all(state: str) -> None:
        for n in range(bindings):
            door = f"binary_sensor.door_{n}"
            hass.states.async_set(door, state, {"device_class": "door"})
            if not n % CHANGES_AT_ONCE:
                await asyncio.sleep(0)
        await asyncio.sleep(0.2)

    hass.services.async_register("notify", "phone", count)
    await set_all("off")
    await hass.async_start()
    config = {"house_rules": {"backend": "python", "policies": policy}}
    await async_setup_component(hass, "house_rules", config)
    await hass.async_block_till_done()
    gc.collect()
    gc.freeze()  # Or a full collection of Home Assistant's own objects is all one sees.
    await holds.longest()
    for state in ("on", "off") * flaps:
        await set_all(state)
    await hass.async_block_till_done()
    _, cpu = await holds.longest()
    await hass.async_stop()
    return cpu, calls


def main() -> None:
    """Measure both, and print the ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bindings", type=int, default=5000)
    parser.add_argument("--flaps", type=int, default=6)
    parser.add_argument(
        "--no-gc", action="store_true", help="leave out Python's garbage collection"
    )
    arguments = parser.parse_args()
    if arguments.no_gc:
        gc.disable()
    logging.disable(logging.WARNING)
    longest = []
    for responses in ({}, {"on_violation": TELL, "on_restore": TELL}):
        with TemporaryDirectory() as folder:
            holds, began = Holds(), time.perf_counter()
            size = arguments.bindings, arguments.flaps
            work = measure(Path(folder), holds, POLICY | responses, *size)
            hold, calls = asyncio.run(work, loop_factory=holds.loop)
        longest.append(hold)
        print(
            f"{calls} responses in {time.perf_counter() - began:.0f} s: "
            f"longest hold {hold * 1e3:.0f} ms of CPU"
        )
    print(f"Responses make it {longest[1] / longest[0]:.1f} times as long")


if __name__ == "__main__":
    main()
