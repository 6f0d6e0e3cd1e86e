"""Boots Home Assistant core in one folder again and again, and kills it as it writes.

Each life prints what it has found. One door is open throughout, and another flaps.
"""

import asyncio
import json
import os
import signal
import sys
import time
from pathlib import Path
from random import Random

from homeassistant.core import callback
from homeassistant.helpers import issue_registry as ir
from homeassistant.setup import async_setup_component

from custom_components.house_rules.bridge.token_bucket import TokenBucket
from custom_components.house_rules.runtime.conflicts.conflict_manager import (
    ConflictManager,
)
from custom_components.house_rules.runtime.storage.throttled_store import ThrottledStore
from tests.bare_core import bare_core

POLICIES = [
    {"id": door, "never": f"is_state('binary_sensor.{door}', 'on')"}
    for door in ("steady", "flapping")
]


async def live(folder, ready):
    hass, announced = await bare_core(folder), []

    @callback
    def note(event):
        announced.append(event.data["policy"])

    def act(action, **data):
        return hass.services.async_call(
            "house_rules", action, data, blocking=True, return_response=True
        )

    hass.bus.async_listen("house_rules_violation", note)
    hass.states.async_set("binary_sensor.steady", "on")
    hass.states.async_set("binary_sensor.flapping", "off")
    await hass.async_start()
    config = {"house_rules": {"max_delay": 0, "policies": POLICIES}}
    assert await async_setup_component(hass, "house_rules", config)
    await hass.async_block_till_done()
    sensor = hass.states.get("binary_sensor.house_rules_steady")
    found = {
        "announced": announced.count("steady"),
        "snoozed": bool(sensor.attributes["silences"]),
        "repairs": [i for _, i in ir.async_get(hass).issues if "violation" not in i],
        "logged": len(
            (await act("episodes", policy="flapping", limit=9999))["episodes"]
        ),
    }
    print(json.dumps(found), flush=True)  # noqa: T201
    await act("snooze", policy="steady")
    await asyncio.sleep(0.01)
    await hass.async_block_till_done()
    os.write(ready, b".")
    while True:
        for state in ("on", "off"):
            hass.states.async_set("binary_sensor.flapping", state)
            await asyncio.sleep(0.001)


def main(folder):
    components = Path(__file__).parents[2] / "custom_components"
    Path(folder, "custom_components").symlink_to(components)
    # Write all the time, so that a kill is likely to come in the middle of it.
    changed = ThrottledStore.async_changed
    ThrottledStore.async_changed = lambda store, *_, **__: changed(
        store, TokenBucket(1, 0)
    )
    ConflictManager.async_start = lambda _conflicts: None
    random = Random(0)
    for _ in range(13):
        wait, ready = os.pipe()
        if not (child := os.fork()):
            asyncio.run(live(folder, ready))
        os.close(ready)
        assert os.read(wait, 1), "It died by itself"
        time.sleep(random.uniform(0, 0.15))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


if __name__ == "__main__":
    main(sys.argv[1])
