"""Replay the findings of some homes in the sandbox: how many show, and how quickly."""

import argparse
import asyncio
import re
import statistics
import time
from collections import Counter
from pathlib import Path

from custom_components.house_rules.analysis.report.findings import Finding, Trial
from custom_components.house_rules.check.configuration_checker import check
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.model.configuration import Configuration
from custom_components.house_rules.sandbox.confirm import can_replay, confirm
from custom_components.house_rules.sandbox.sandbox_process import Sandbox
from custom_components.house_rules.sandbox.simulated_home import SimulatedHome

TARGET = 0.3
OUTCOMES = ("shown", "not_shown", "not_tried")

type Result = tuple[Finding, Trial, float]


async def cpu_seconds(_home: Configuration) -> float:
    """Return the CPU time that the sandbox's process has used."""
    return time.process_time()


async def ten_minutes(home: Configuration) -> None:
    """Simulate a whole home for ten minutes."""
    async with SimulatedHome(home) as simulation:
        await simulation.wait(600)


async def measure(folders: list[Path]) -> list[Result]:
    """Try every finding. Print those that do not show."""
    results = []
    async with Sandbox() as sandbox:
        for number, folder in enumerate(folders):
            home = load_folder(folder)
            policies = parse_policies(home.house_rules, home.inventory).policies
            if not number:
                await sandbox.run(ten_minutes, home)
                print(f"Start-up: {await sandbox.run(cpu_seconds, home):.1f} s")
            for finding in filter(can_replay, check(home, policies).findings):
                began = await sandbox.run(cpu_seconds, home)
                trial = await confirm(sandbox, home, finding, policies)
                seconds = await sandbox.run(cpu_seconds, home) - began
                results.append((finding, trial, seconds))
                if trial.outcome != "shown":
                    print(folder.name, finding.id, finding.certainty, trial.verdict)
    return results


def report(results: list[Result]) -> None:
    """Print the outcomes by kind, the reasons for not trying, and the times."""
    counts = Counter((f.kind, f.certainty, t.outcome) for f, t, _ in results)
    print(f"\n{'':26}", *(f"{outcome:>10}" for outcome in OUTCOMES))
    for kind, certainty in sorted({key[:2] for key in counts}):
        row = (counts[kind, certainty, outcome] for outcome in OUTCOMES)  # type: ignore[index]
        print(f"{kind:16}{certainty:10}", *(f"{count:10}" for count in row))
    untried = (trial.verdict for _, trial, _ in results if trial.outcome == "not_tried")
    reasons = Counter(re.sub(r"“.*”| \(.*", "…", verdict) for verdict in untried)
    for reason, count in reasons.most_common():
        print(f"{count:4}  {reason}")
    for name, times in (
        ("All", [seconds for *_, seconds in results]),
        ("Shown", [seconds for _, t, seconds in results if t.outcome == "shown"]),
    ):
        within = sum(seconds < TARGET for seconds in times)
        print(
            f"{name}: CPU for a witness: median {statistics.median(times):.3f} s, "
            f"most {max(times):.2f} s; {within} of {len(times)} under {TARGET} s"
        )


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, nargs="+", help="folders of folders")
    found = (p for root in parser.parse_args().homes for p in sorted(root.iterdir()))
    folders = [path for path in found if (path / "configuration.yaml").exists()]
    report(asyncio.run(measure(folders)))
