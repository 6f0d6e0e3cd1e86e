"""The GEAS paper's table: each scheduler with each checker, on the taxi workload.

    python -m benchmarks.monitoring.schedules FOLDER

Every change is left to the scheduler, as in the paper, though the Python checker
could tell at once that most of them need no check.
"""

import argparse
import time
from pathlib import Path

from tests.monitor.variants import Tally

from .engine import BACKENDS, SCHEDULERS
from .taxis import Workload


def main() -> None:
    """Print CPU seconds, missed violations and batch sizes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, help="use only this many")
    parser.add_argument(
        "--backends", nargs="+", choices=BACKENDS, default=["plain", "numba"]
    )
    arguments = parser.parse_args()
    workload = Workload(arguments.folder, None, arguments.records)
    names = [name for name in arguments.backends if not BACKENDS[name].obstacle()]
    for name in names:  # Nobody pays for compiling.
        Workload(arguments.folder, None, 1).check(BACKENDS[name], SCHEDULERS["geas"])
    truth = workload.check(BACKENDS["plain"], SCHEDULERS["immediate"])

    print(f"{len(workload.changes):,} changes, {len(truth):,} violations")
    print(f"{'scheduler':14}{'missed':>8}{'batch':>8}", *(f"{n:>10}" for n in names))
    for label, scheduler in SCHEDULERS.items():
        seconds, outcomes = [], set()
        for name in names:
            tally, began = Tally(BACKENDS[name]), time.process_time()
            found = workload.check(tally, scheduler)
            seconds.append(time.process_time() - began)
            outcomes.add(
                (len(truth - found), tally.steps / tally.checks, found <= truth)
            )
        ((missed, batch, nothing_false),) = outcomes
        assert nothing_false
        print(f"{label:14}{missed:8,}{batch:8.2f}", *(f"{s:10.2f}" for s in seconds))


if __name__ == "__main__":
    main()
