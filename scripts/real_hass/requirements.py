"""Prints what Home Assistant needs in order to boot, as a requirements file.

Arguments name integrations to run besides the default ones and House Rules.
"""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

import homeassistant
from homeassistant import bootstrap

from .boot import ONLINE
from .instance import INTEGRATION

CORE = Path(homeassistant.__file__).parent


def requirements(domains: Iterable[str]) -> set[str]:
    """Return the packages for some integrations and for all that they depend on."""
    packages: set[str] = set()
    waiting, seen = set(domains), set[str]()
    while waiting:
        seen.add(domain := waiting.pop())
        ours = domain == INTEGRATION.name
        folder = INTEGRATION if ours else CORE / "components" / domain
        manifest = json.loads((folder / "manifest.json").read_text())
        packages.update(manifest.get("requirements", ()))
        waiting |= set(manifest.get("dependencies", ())) - seen
    return packages


if __name__ == "__main__":
    # `hassio` is never set up, but the default integrations import it.
    defaults = {*(bootstrap.DEFAULT_INTEGRATIONS - ONLINE), "hassio", INTEGRATION.name}
    print(f"--constraint {(CORE / 'package_constraints.txt').as_uri()}")
    print(*sorted(requirements([*defaults, *sys.argv[1:]])), sep="\n")
