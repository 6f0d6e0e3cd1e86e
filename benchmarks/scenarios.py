"""Time ten-minute scenarios, against playing each on the whole home.

Each sets an entity that one of the home's state triggers waits for.
"""

import argparse
import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from random import Random

from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.logic.policy import Location
from custom_components.house_rules.model.configuration import Configuration
from custom_components.house_rules.model.yaml_values import split_ids
from custom_components.house_rules.sandbox.sandbox_process import Sandbox
from custom_components.house_rules.scenarios.runner import Runner, job
from custom_components.house_rules.scenarios.scenario import Act, Case, ScenarioStep
from custom_components.house_rules.scenarios.suite import Scenario
from custom_components.house_rules.scenarios.trigger_dependencies import triggers_of


async def cpu_seconds(_home: Configuration) -> float:
    """Return the sandbox's CPU time so far."""
    return time.process_time()


def cases_of(home: Configuration) -> Iterator[Case]:
    """Yield a case for each state trigger that names a state."""
    for automation in home.automations:
        for kind, trigger in triggers_of(automation.config):
            if kind == "state" and trigger.get("to") in ("on", "home", "open"):
                entity_id = split_ids(trigger["entity_id"])[0]
                step = ScenarioStep(
                    0, Act("set", entity_id, {"state": str(trigger["to"])})
                )
                yield Case(steps=(step,), length=600, settle_within=None)


async def measure(sandbox: Sandbox, folder: Path, count: int) -> None:
    """Print the mean CPU time of a scenario, in both processes together."""
    home = load_folder(folder)
    policy_config = parse_policies(home.house_rules, home.inventory)
    cases = Random(1).choices([*cases_of(home)], k=count)
    runner = Runner(sandbox, home, policy_config)
    # The sandbox cannot import a job from `__main__`.
    clock = resolve_name("benchmarks.scenarios:cpu_seconds")

    async def mean(play: Callable[[Case], Awaitable[object]]) -> float:
        before = await sandbox.run(clock, home) + time.process_time()
        for case in cases:
            await play(case)
        after: float = await sandbox.run(clock, home) + time.process_time()
        return float(after - before) / count

    def whole(case: Case) -> Awaitable[object]:
        return sandbox.run(job, home, case, policy_config.policies, 60)

    await whole(cases[0])  # It imports what this home needs.
    place = Location(str(folder), 1)
    ours = await mean(lambda case: runner.run(Scenario("", place, case, ())))
    size = f"{len(home.automations)} automations"
    print(f"{folder.name}, {size}: {ours:.3f} s; whole home {await mean(whole):.3f} s")


async def main() -> None:
    """Measure each folder on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=10, help="scenarios for each")
    arguments = parser.parse_args()
    async with Sandbox() as sandbox:
        for folder in arguments.folders:
            await measure(sandbox, folder, arguments.count)


if __name__ == "__main__":
    asyncio.run(main())
