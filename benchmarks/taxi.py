"""An hour of taxi reports through the general engine, with its rules as policies.

    python benchmarks/taxi.py FOLDER [--records FILE] [--backend B] [--scheduler S]
                              [--violations OUT]

FOLDER holds rules.json, patterns.json and records_11h.csv. They are replayed as a
history is, unless a scheduler is named.
"""

import argparse
import sys
import time
from pathlib import Path

sys.path.pop(0)  # In this folder, `coverage` would be our own, which breaks Numba.
sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.monitoring.engine import SCHEDULERS, available
from benchmarks.monitoring.taxis import Workload
from custom_components.house_rules.monitor.backends import BACKENDS


def _in_order(line: str) -> tuple[str, int, int]:
    rule, first, second = line.split(",")
    return rule, int(first), int(second or 0)


def main() -> None:
    """Check the workload, and print what it took on standard error."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=Path, help="default: FOLDER/records_11h.csv")
    parser.add_argument("--backend", choices=BACKENDS, default="python")
    parser.add_argument(
        "--scheduler", choices=SCHEDULERS, help="give the monitor every change"
    )
    parser.add_argument("--violations", type=Path, help="write them here")
    arguments = parser.parse_args()

    workload = Workload(arguments.folder, arguments.records)
    began = time.process_time()
    available(arguments.backend)
    backend = BACKENDS[arguments.backend]
    if arguments.scheduler:
        found = workload.check(backend, SCHEDULERS[arguments.scheduler])
    else:
        found = workload.replay(backend)
    seconds = time.process_time() - began
    if arguments.violations:
        lines = sorted(found, key=_in_order)
        arguments.violations.write_text("".join(f"{line}\n" for line in lines))
    print(
        f"{len(workload.changes)} changes, {len(found)} violations, "
        f"checking took {seconds:.2f} CPU s",
        file=sys.stderr,
    )


if __name__ == "__main__":
    main()
