"""Time conflict analysis on real homes, on a large campus and against Algorithm 1."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.worker.garbage_collection import collect_seldom
from tests.analysis.campus.algorithm_1 import joint_conflicts
from tests.analysis.campus.analyse import Solver, analyse, configuration_of
from tests.analysis.campus.convert import Converter
from tests.analysis.campus.generate import (
    FAULTY_EVERY,
    RULES_PER_ROOM,
    crowded_room,
    large_campus,
)


def timed[T](work: Callable[[], T]) -> tuple[T, float]:
    """Return a result, and the CPU seconds that it took."""
    start = time.process_time()
    return work(), time.process_time() - start


def homes(folder: Path, solver: Solver) -> None:
    """Time each home once, largest first: it is the one that finds every cache cold."""
    paths = folder.glob("*/configuration.yaml")
    loaded = [timed(partial(load_folder, path.parent)) for path in paths]
    for home, loading in sorted(loaded, key=lambda each: -len(each[0].automations)):
        report, seconds = timed(partial(analyse, home, solver))
        print(
            f"{Path(home.folder).name}: {report.coverage.automations} automations, "
            f"{report.coverage.fully_modelled} fully modelled, "
            f"{len(report.shown())} findings; "
            f"loading {loading:.2f} s, analysis {seconds:.2f} s"
        )


def campus(automations: int, solver: Solver) -> None:
    """Time the whole command, from the start of its process to its output."""
    rooms = automations // RULES_PER_ROOM
    with TemporaryDirectory() as folder:
        Converter(large_campus(rooms)).write(Path(folder))
        command = ["house_rules.cli", "check", folder, "--solver", solver]
        output = subprocess.run(
            [sys.executable, "-m", *command, "--format", "json"],
            stdout=subprocess.PIPE,
            check=False,
        )
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    report = json.loads(output.stdout)
    kinds = Counter(finding["kind"] for finding in report["findings"])
    print(
        f"{report['coverage']['automations']} automations: "
        f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1024:.0f} MB; "
        f"{len(range(0, rooms, FAULTY_EVERY))} joint violations planted; "
        f"found {dict(kinds)}; {len(report['coverage']['gaps'])} gaps"
    )


def baseline(overlapping: int, solver: Solver) -> None:
    """Time Algorithm 1 for one new app, and House Rules for the whole room."""
    room = crowded_room(overlapping)
    conflicts, theirs = timed(partial(joint_conflicts, room, app=0))
    configuration = configuration_of(room)
    runs = [timed(partial(analyse, configuration, solver)) for _ in range(5)]
    (report, first), ours = runs[0], statistics.median(s for _, s in runs)
    joint = {frozenset(f.automations) for f in report.shown()}
    if joint != {conflict.rules for conflict in conflicts}:
        raise SystemExit(f"The two disagree: {joint} and {conflicts}")
    print(
        f"{overlapping} overlapping rules: Algorithm 1 {theirs:.2f} s, House Rules "
        f"{ours:.4f} s ({theirs / ours:.0f} times faster); "
        f"its first run {first:.4f} s ({theirs / first:.0f} times)"
    )


def main() -> None:
    """Make one measurement, so that each has a process of its own."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solver", choices=("z3", "sat"), default="sat")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--homes", type=Path, help="a folder of configuration folders")
    what.add_argument("--campus", type=int, metavar="AUTOMATIONS")
    what.add_argument("--overlapping", type=int, metavar="RULES")
    arguments = parser.parse_args()
    collect_seldom()  # As in the command and in the child process.
    if arguments.homes:
        homes(arguments.homes, arguments.solver)
    elif arguments.campus:
        campus(arguments.campus, arguments.solver)
    else:
        baseline(arguments.overlapping, arguments.solver)


if __name__ == "__main__":
    main()
