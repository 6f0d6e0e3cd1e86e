"""A real Home Assistant process with House Rules installed, for demos and tests.

    async with running(Path("examples/office")) as instance:
        await instance.client.call("input_boolean.turn_on", "input_boolean.x")

It runs on a temporary copy of the folder, listens on a free loopback port and can
reach nothing but loopback. `python -m scripts.real_hass.requirements` lists the
packages that it needs.
"""

from .client import Client
from .expectations import Unmet, expect
from .instance import Instance, installed, running

__all__ = ["Client", "Instance", "Unmet", "expect", "installed", "running"]
