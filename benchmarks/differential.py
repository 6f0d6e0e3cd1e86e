"""Compare the analyser with Home Assistant core. Fail if they ever disagree."""

import argparse
import asyncio
import os
import shelve
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from custom_components.house_rules.sandbox.sandbox_process import Sandbox
from tests.sandbox.differential.comparison import compare, text_of
from tests.sandbox.differential.scoring import DISAGREEMENTS, OF_FAULTS, OF_FINDINGS
from tests.sandbox.differential.verdicts import KINDS, LOOKS


async def _run(arguments: argparse.Namespace, folder: Path) -> bool:
    counts, homes = Counter[tuple[str, str]](), Counter[str]()
    seeds = arguments.seeds or range(arguments.first, arguments.first + arguments.homes)
    trials = exhaustive = 0
    with shelve.open(arguments.cache or str(folder / "verdicts")) as cache:  # noqa: S301
        async with Sandbox() as sandbox:
            for seed in seeds:
                scores, verdict = await compare(
                    seed,
                    sandbox,
                    folder,
                    cache,
                    arguments.solver,
                    LOOKS[: arguments.looks],
                )
                trials += verdict.trials
                exhaustive += verdict.exhaustive
                counts.update((score.kind, score.outcome) for score in scores)
                homes.update({s.kind for s in scores if s.outcome in OF_FAULTS})
                for s in scores:
                    if s.outcome in DISAGREEMENTS:
                        print(f"{seed}: {s.outcome} {s.kind}: {s.about}", flush=True)
    columns = (*OF_FAULTS, *OF_FINDINGS)
    print("| kind | homes |", " | ".join(columns), "|")
    for kind in KINDS:
        cells = " | ".join(str(counts[kind, column]) for column in columns)
        print(f"| `{kind}` | {homes[kind]} | {cells} |")
    print(f"{len(seeds)} homes, {exhaustive} of them tried in every way")
    print(f"{trials} trials, {sum(os.times()[:4]):.0f} CPU seconds")
    return not any(outcome in DISAGREEMENTS for _, outcome in counts)


def main() -> int:
    """Print each disagreement and a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", help="only these homes")
    parser.add_argument("--first", type=int, default=600_000, help="the first seed")
    parser.add_argument("--homes", type=int, default=2000)
    parser.add_argument("--solver", choices=("z3", "sat"), default="sat")
    parser.add_argument("--cache", help="a file for verdicts, to resume or score again")
    parser.add_argument("--looks", type=int, help="fewer are quick, and less sure")
    parser.add_argument("--show", action="store_true", help="only print the homes")
    arguments = parser.parse_args()
    if arguments.show:
        print(*map(text_of, arguments.seeds), sep="---\n")
        return 0
    with TemporaryDirectory() as folder:
        return 0 if asyncio.run(_run(arguments, Path(folder))) else 1


if __name__ == "__main__":
    sys.exit(main())
