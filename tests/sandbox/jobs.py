"""What the tests run inside the sandbox."""

import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from custom_components.house_rules.sandbox.simulated_home import SimulatedHome
from custom_components.house_rules.sandbox.timeline import Timeline


@dataclass
class Played:
    timeline: Timeline
    settled: bool
    final: dict
    components: set

    def state(self, entity_id, field="state"):
        return self.final[entity_id].get(field)

    @property
    def runs(self):
        return [(e.seconds, e.subject) for e in self.timeline.of_kind("run")]

    @property
    def errors(self):
        return [e.data["message"] for e in self.timeline.of_kind("error")]


async def play(home, *steps, **setting):
    """Call the simulation's methods, each given as a name and arguments, and settle."""
    async with SimulatedHome(home, **setting) as simulation:
        for name, *arguments in steps:
            if hasattr(pending := getattr(simulation, name)(*arguments), "__await__"):
                await pending
        settled = await simulation.settle()
        final = {
            e: simulation.get(e) for e in simulation.hass.states.async_entity_ids()
        }
        loaded = {e.split(".")[2] for e in sys.modules if ".components." in e}
        return Played(simulation.timeline, settled, final, loaded)


async def try_to_get_out(_home, port, file):
    """Return the attempts that were refused."""
    attempts = {
        "connect": lambda: socket.socket().connect(("127.0.0.1", port)),
        "program": lambda: subprocess.run([sys.executable, "-c", ""], check=False),
        "write": lambda: Path(file).write_text("changed"),
        "remove": Path(file).unlink,
        "memory": lambda: bytearray(2 << 30),
        "own folder": lambda: Path("note").write_text("fine"),
    }
    refused = []
    for name, attempt in attempts.items():
        try:
            attempt()
        except PermissionError, MemoryError:
            refused.append(name)
    return refused


async def can_allocate(_home, size):
    try:
        return len(bytes(size)) == size
    except MemoryError:
        return False


async def where(_home):
    return Path.cwd()


async def spin(_home):
    while True:
        pass
