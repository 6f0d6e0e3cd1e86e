"""Plant faults in homes, and list the mutants that misbehave when they are run."""

import argparse
import asyncio
import json
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

from custom_components.house_rules.sandbox.sandbox_process import Sandbox

from .mutations import OPERATORS, load_homes, mutants
from .trial import MutantTester

COPYING = ("flipped_copy", "overlapping_shifts")


async def judge(homes: Path, seed: int, sample: int) -> dict[str, Any]:
    """Return how many mutants of each kind were tried, and the faulty ones."""
    loaded = load_homes(homes)
    candidates = [(name, m) for name, home in loaded.items() for m in mutants(home)]
    Random(seed).shuffle(candidates)
    chosen = []
    for operator in OPERATORS:
        # Few edits in place do any harm, so more of those are tried.
        limit = sample * (1 if operator in COPYING else 4)
        chosen += [c for c in candidates if c[1].operator == operator][:limit]

    faulty: list[dict[str, Any]] = []
    async with Sandbox() as sandbox:
        for name, home in loaded.items():
            tester = MutantTester(home, sandbox)
            faulty += [
                {"home": name, "mutant": mutant.name} | asdict(fault)
                for its_home, mutant in chosen
                if its_home == name and (fault := await tester.fault(mutant, seed))
            ]
            print(f"{name}: {len(faulty)} faulty so far", file=sys.stderr)
    tried = Counter(mutant.operator for _, mutant in chosen)
    return {"seed": seed, "tried": tried, "faulty": faulty}


def main() -> None:
    """Write the verdicts to standard output, as JSON for `score`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="a folder of configuration folders")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--sample", type=int, default=200, help="mutants to try of each sort"
    )
    arguments = parser.parse_args()
    verdicts = asyncio.run(judge(arguments.homes, arguments.seed, arguments.sample))
    json.dump(verdicts, sys.stdout, indent=1)


if __name__ == "__main__":
    main()
