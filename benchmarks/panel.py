"""What the panel's commands cost with 1,000 findings and 10,000 episodes.

    python -m benchmarks.panel

A real core has 1,000 pairs of automations that race, and 500 windows that have each
broken one of ten policies 20 times. Commands go through a real connection's handlers.
"""

import asyncio
import json
import logging
import statistics
import time
from tempfile import TemporaryDirectory
from typing import Any

from homeassistant.auth.models import User
from homeassistant.components.websocket_api import ActiveConnection
from homeassistant.components.websocket_api.http import WebSocketAdapter
from homeassistant.core import HomeAssistant
from homeassistant.setup import async_setup_component

from tests.bare_core import bare_core

from .holds import Holds

FINDINGS, WINDOWS, POLICIES, OPENINGS, TRIES = 1_000, 500, 10, 20, 9
DRAFT = "{id: a, forall: {w: {domain: binary_sensor}}, never: w.state == 'on'}"
COMMANDS: dict[str, dict[str, Any]] = {
    "now": {},
    "conflicts": {"search": "light"},
    "history": {"days": 1},
    "draft/read": {"yaml": DRAFT},
    "draft/check": {"yaml": DRAFT},
}


async def crowded_home(folder: str) -> HomeAssistant:
    """Return a home that has been analysed, in which every window is open."""
    hass = await bare_core(folder)
    windows = [f"binary_sensor.window_{n}" for n in range(WINDOWS)]
    for window in windows:
        hass.states.async_set(window, "off")
    automations = [
        {
            "id": f"{state}_{n}",
            "triggers": {"trigger": "event", "event_type": f"bell_{n}"},
            "actions": {"action": f"light.turn_{state}", "entity_id": f"light.l{n}"},
        }
        for n in range(FINDINGS)
        for state in ("on", "off")
    ]
    policies = [
        {
            "id": f"p{n}",
            "forall": {"w": windows[n::POLICIES]},
            "never": "w.state == 'on'",
        }
        for n in range(POLICIES)
    ]
    config = {"automation": automations, "house_rules": {"policies": policies}}
    for domain in ("homeassistant", *config):
        assert await async_setup_component(hass, domain, config)
    await hass.async_start()
    await hass.async_block_till_done()
    for state in ("on", "off") * OPENINGS + ("on",):
        for window in windows:
            hass.states.async_set(window, state)
        await asyncio.sleep(0.2)
    await hass.async_block_till_done()
    return hass


async def main(holds: Holds) -> None:
    """Print a row for each command."""
    with TemporaryDirectory() as folder:
        hass = await crowded_home(folder)
        replies = asyncio.Queue[Any]()
        admin = User(name="Admin", perm_lookup=None, is_owner=True, is_active=True)  # type: ignore[arg-type]
        logger = WebSocketAdapter(logging.getLogger(__name__), {"connid": 0})
        connection = ActiveConnection(
            logger, hass, replies.put_nowait, admin, None, None
        )
        for sensor in ("conflicts", "violations_total"):
            print(hass.states.get(f"sensor.house_rules_{sensor}"))
        print("| Command | CPU, ms | Longest hold of the loop, ms | Answer, kB |")
        for name, fields in COMMANDS.items():
            spent, held = [], []
            for _ in range(TRIES):
                await holds.longest()
                began = time.process_time()
                asked: dict[str, Any] = {
                    "id": connection.last_id + 1,
                    "type": f"house_rules/{name}",
                }
                connection.async_handle(fields | asked)
                reply = await replies.get()
                spent.append(time.process_time() - began)
                held.append((await holds.longest())[1])
            assert json.loads(reply)["success"], reply
            cpu, hold = (1000 * statistics.median(each) for each in (spent, held))
            print(f"| `{name}` | {cpu:.0f} | {hold:.1f} | {len(reply) / 1000:.0f} |")
        await hass.async_stop()


if __name__ == "__main__":
    asyncio.run(main(holds := Holds()), loop_factory=holds.loop)
