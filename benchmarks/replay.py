"""How fast `house-rules replay` is, and how much memory it takes.

    python -m benchmarks.replay [--rows 1000000 10000000] [--keep FOLDER]

A generated building has 20 policies, and one of them reads each row. Every figure is
that of the whole command with JSON output, in a process of its own: its CPU time, and
its peak memory less that of the same command on a history of a few thousand rows.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from .replay_building import write_configuration, write_history

START_UP_ROWS = 2_000


class Cost(NamedTuple):
    """One run of the command."""

    seconds: float
    megabytes: float
    episodes: int


def measure(folder: Path, rows: int, suffix: str, backend: str) -> Cost:
    """Run the command on a history, which is generated unless it is there."""
    history = folder / f"{rows}.{suffix}"
    # A child's peak memory counts its parent's, so this process must stay small.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as elsewhere:
        if not history.exists():
            elsewhere.submit(write_history, history, rows).result()
    command = [sys.executable, "-m", "house_rules.cli", "replay", folder, history]
    command += ["--format", "json", "--backend", backend]
    with TemporaryFile() as output:
        child = subprocess.Popen([*map(str, command)], stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1):
            raise SystemExit(f"The replay of {history} failed")
        output.seek(0)
        episodes = sum(b'"reason":' in line for line in output)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, episodes)


def main() -> None:
    """Print a line for each size and format."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--formats", nargs="+", default=["csv", "db"])
    parser.add_argument("--backend", default="python")
    parser.add_argument("--keep", type=Path, help="keep the histories here, for reuse")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = write_configuration(arguments.keep or Path(scratch))
        print("format        rows  episodes   CPU s   rows/s  start-up s  MB beyond it")
        for suffix in arguments.formats:
            idle = measure(folder, START_UP_ROWS, suffix, arguments.backend)
            for rows in arguments.rows:
                cost = measure(folder, rows, suffix, arguments.backend)
                print(
                    f"{suffix:6}{rows:12,}{cost.episodes:10,}{cost.seconds:8.1f}"
                    f"{rows / cost.seconds:9,.0f}{idle.seconds:12.1f}"
                    f"{cost.megabytes - idle.megabytes:14.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
