"""Tests and times the CUDA checker on a real GPU.

    python -m benchmarks.monitoring.gpu

It needs only Python 3.12, NumPy and CuPy, and compares with Numba if that is there.
"""

from importlib import import_module

from custom_components.house_rules.monitor.scheduler import KeyedGeas
from tests.monitor.variants import Immediate

from .dense import SIZES, compare
from .engine import BACKENDS, available

CASES = 200


def main() -> None:
    """Run the tests' random cases against their oracle, then the dense benchmark."""
    cuda, cases = available("cuda"), import_module("tests.monitor.drive")
    for seed in range(CASES):
        for scheduler in (KeyedGeas, Immediate):
            found = cases.episodes(cases.monitored(seed, cuda, scheduler))
            if found != cases.expected(seed):
                raise SystemExit(f"Case {seed} has the wrong episodes")
    print(f"{CASES} random cases have exactly the oracle's episodes")
    rivals = [("numpy", 1), ("numba", 2), ("cuda", 1)]
    compare(SIZES, [each for each in rivals if not BACKENDS[each[0]].obstacle()])


if __name__ == "__main__":
    main()
