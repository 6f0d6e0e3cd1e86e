"""Tests and times the CUDA checker on a real GPU.

    python -m benchmarks.monitoring.gpu

It needs only Python 3.12, NumPy, Numba and CuPy.
"""

import argparse
from dataclasses import replace
from importlib import import_module
from random import Random

from custom_components.house_rules.monitor.backends import (
    Backend,
    BackendChoice,
    CheckerSwitch,
    KernelBuilder,
)
from custom_components.house_rules.monitor.columnar.completeness import complete_rows
from custom_components.house_rules.monitor.columnar.involvement import Involvement
from custom_components.house_rules.monitor.scheduler import KeyedGeas
from tests.monitor.crowd import POLICY, Crowd
from tests.monitor.variants import Immediate

from .dense import compare
from .engine import BACKENDS, available

SIZES = (1_000, 10_000, 30_000, 100_000, 200_000)


def _story(backend: Backend) -> object:
    """Return a crowd's episodes as a few robots move at a time, and then many."""
    crowd = Crowd(2_000, backend)
    for step, together in enumerate([2_000, *[1, 3, 40] * 100, 900], 1):
        robots = crowd.robots[step * 5 :][:together]
        crowd.monitor.change(step, crowd.places(robots))
    return crowd.story()


def _searches_agree(backend: BackendChoice) -> bool:
    """Return whether a search of a history's columns finds the rows that NumPy does."""
    random = Random(0)
    sets = {over: {f"{over}{n}" for n in range(2_000)} for over in ("robots", "people")}
    table = import_module("tests.monitor.tables").RecordTable.random(
        random, sets, lambda _: {axis: random.uniform(0, 300) for axis in "xy"}
    )
    ours, theirs = (
        Involvement(POLICY, (), each).find(table, complete_rows(POLICY, table)).bound
        for each in (backend, BACKENDS["numpy"])
    )
    return bool((ours == theirs).all() and not ours.all())


def main() -> None:
    """Run the tests' random cases against their oracle, then the dense benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--sizes", type=int, nargs="*", default=SIZES)
    arguments = parser.parse_args()
    cuda, cases = available("cuda"), import_module("tests.monitor.drive")
    switches: list[CheckerSwitch] = []
    cuda = replace(cuda, kernel_builder=KernelBuilder(on_switch=switches.append))
    for seed in range(arguments.cases):
        for scheduler in (KeyedGeas, Immediate):
            found = cases.episodes(cases.monitored(seed, cuda, scheduler))
            if found != cases.expected(seed):
                raise SystemExit(f"Case {seed} has the wrong episodes")
    if _story(cuda) != _story(BACKENDS["plain"]):
        raise SystemExit("The crowd has the wrong episodes")
    if not _searches_agree(cuda):
        raise SystemExit("A search of columns finds the wrong rows")
    if errors := [switch.error for switch in switches if switch.error]:
        raise SystemExit(f"Python had to take over from the GPU: {errors[0]!r}")
    print(
        f"{arguments.cases} random cases have exactly the oracle's episodes, "
        f"with {len(switches)} checkers on the GPU"
    )
    compare(arguments.sizes, [("numba", 2), ("cuda", 1)])


if __name__ == "__main__":
    main()
