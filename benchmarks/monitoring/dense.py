"""How each checker copes with a policy that no index helps.

    python -m benchmarks.monitoring.dense

In one step, every robot moves, and each is compared with every person. Times
are of the whole step, from the records to the episodes: the best of a few.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace

from custom_components.house_rules.monitor.backends import Backend, KernelBuilder
from tests.monitor.crowd import Crowd

from .engine import BACKENDS

SIZES = (100, 300, 1_000, 3_000, 10_000, 30_000)
#: No more steps are timed after this many seconds. The first step also adds the rows.
ENOUGH = 10


def measure(size: int, backend: Backend) -> tuple[float, object]:
    """Return the seconds of a step in which every robot moves, and its episodes."""
    crowd, times, story = Crowd(size, backend), [], None
    for turn in range(1, 6):
        places = crowd.places(crowd.robots)
        began = time.perf_counter()
        crowd.monitor.change(turn, places)
        times.append(time.perf_counter() - began)
        story = crowd.story() if turn == 2 else story
        if turn > 1 and sum(times) > ENOUGH:
            break
    return min(times), story


def compare(sizes: Sequence[int], contenders: Sequence[tuple[str, int]]) -> None:
    """Print a table for some backends, each with its number of threads."""
    print(f"{'each set':>8}", *(f"{f'{n} x{t}':>18}" for n, t in contenders))
    for size in sizes:
        results = []
        for name, threads in contenders:
            backend = replace(
                BACKENDS[name], kernel_builder=KernelBuilder(threads=threads)
            )
            results.append(measure(size, backend))
        slowest, expected = results[0]
        if any(story != expected for _, story in results):
            raise SystemExit(f"The checkers disagree at {size} elements")
        cells = (f"{s * 1000:9.2f} ms {slowest / s:4.1f}x" for s, _ in results)
        print(f"{size:8,}", *cells)


def main() -> None:
    """Compare plain Python with every engine that can run here."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    everyone = [("plain", 1), ("numpy", 1), ("numba", 1), ("numba", 2), ("cuda", 1)]
    here = [each for each in everyone if not BACKENDS[each[0]].obstacle()]
    compare(parser.parse_args().sizes, here)


if __name__ == "__main__":
    main()
