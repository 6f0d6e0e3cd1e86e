"""Prints how fast dense policies, replay, threads and a live change are, as ratios.

    python -m benchmarks.fast_paths [--taxis FOLDER] [--only NAME ...]

Commands are timed whole, in CPU time, start-up included. The rivals in a ratio take
turns, and each counts with its best.
"""

import argparse
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from custom_components.house_rules.monitor.backends import BACKENDS

from .. import live
from . import histories

type Command = list[str | Path]
type Figure = tuple[str, float]
"""What a ratio compares, and the ratio."""

_HERE = Path(__file__).parent
_TURNS, _MORE_STEPS = 2, 8


def _best_times(commands: Mapping[str, Command]) -> dict[str, float]:
    """Return each command's CPU seconds. Replays must all print the same."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    replayed = set()
    for name, command in [*commands.items()] * _TURNS:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run(
            [sys.executable, *command], capture_output=True, check=False
        )
        times[name].append(
            sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        )
        if done.returncode != ("replay" in command):  # 1 says that there are episodes.
            raise SystemExit(f"{name} failed: {done.stderr.decode()}")
        if "replay" in command:
            replayed.add(done.stdout)
    if len(replayed) > 1:
        raise SystemExit("The backends disagree")
    best = {name: min(each) for name, each in times.items()}
    print(
        *(f"{name} {seconds:.1f} s" for name, seconds in best.items()),
        sep=", ",
        file=sys.stderr,
    )
    return best


def _replay(folder: Path, backend: str) -> Command:
    history = folder / histories.HISTORY
    options = ["--backend", backend, "--format", "json"]
    return ["-m", "house_rules.cli", "replay", folder, history, *options]


def _bare_read(folder: Path) -> Command:
    return [_HERE / "bare_read.py", folder / histories.HISTORY]


def _backends(scratch: Path, _taxis: Path | None) -> Iterator[Figure]:
    for name, rule in (
        ("distance", histories.DISTANCE),
        ("no index", histories.LINE_OF_SIGHT),
    ):
        folder = histories.crowd(scratch / name, 5_000, rule)
        times = _best_times(
            {b: _replay(folder, b) for b in ("auto", "python", "numba")}
        )
        yield (
            f"5,000 of each, {name}: auto / the best",
            times["auto"] / min(times.values()),
        )


def _crowd(scratch: Path, _taxis: Path | None) -> Iterator[Figure]:
    folder = histories.crowd(scratch, 50_000, histories.DISTANCE)
    times = _best_times(
        {"python": _replay(folder, "python"), "bare": _bare_read(folder)}
    )
    yield (
        "50,000 of each, distance: python / bare read",
        times["python"] / times["bare"],
    )


def _rows(scratch: Path, _taxis: Path | None) -> Iterator[Figure]:
    folder = histories.readings(scratch, 4_000_000)
    times = _best_times({"auto": _replay(folder, "auto"), "bare": _bare_read(folder)})
    yield "4,000,000 rows: auto / bare read", times["auto"] / times["bare"]


def _taxis(_scratch: Path, taxis: Path | None) -> Iterator[Figure]:
    if taxis:
        ours: Command = [_HERE.parent / "taxi.py", taxis, "--backend"]
        commands = {name: [*ours, name] for name in ("auto", "python", "numba")}
        times = _best_times({"yardstick": [taxis / "yardstick"], **commands})
        for name in commands:
            yield f"The taxi hour: {name} / yardstick", times[name] / times["yardstick"]


def _step(folders: Sequence[Path], backend: str, threads: int) -> float:
    """Return a step's wall time, as what `_MORE_STEPS` add to the whole command's."""
    python = [sys.executable, "-X", f"cpu_count={threads}"]

    def seconds(folder: Path) -> float:
        began = time.perf_counter()
        done = subprocess.run(
            [*python, *_replay(folder, backend)], capture_output=True, check=False
        )
        if done.returncode != 1 or done.stderr:
            raise SystemExit(f"{backend} failed: {done.stderr.decode()}")
        return time.perf_counter() - began

    short, long = (min(seconds(each) for _ in range(_TURNS)) for each in folders)
    step = (long - short) / _MORE_STEPS
    print(f"{backend} on {threads}: {step:.2f} s a step", file=sys.stderr)
    return step


def _threads(scratch: Path, _taxis: Path | None) -> Iterator[Figure]:
    folders = [
        histories.crowd(scratch / str(steps), 100_000, histories.LINE_OF_SIGHT, steps)
        for steps in (2, 2 + _MORE_STEPS)
    ]
    one, two = (_step(folders, "numba", threads) for threads in (1, 2))
    yield "A dense step of 100,000: one thread / two", one / two
    if not BACKENDS["cuda"].obstacle():
        yield (
            "A dense step of 100,000: two threads / GPU",
            two / _step(folders, "cuda", 2),
        )


def _live(_scratch: Path, _taxis: Path | None) -> Iterator[Figure]:
    added = live.measure([(200, live.house_rules), (200, live.templates)], turns=40)
    ours, theirs = added.values()
    yield "A lone live change: ours / template sensors", ours.alone / theirs.alone


_PARTS: dict[str, Callable[[Path, Path | None], Iterator[Figure]]] = {
    "backends": _backends,
    "crowd": _crowd,
    "rows": _rows,
    "taxis": _taxis,
    "threads": _threads,
    "live": _live,
}


def main() -> None:
    """Print the table. The seconds behind it go to standard error."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taxis", type=Path, help="the taxi workload's folder")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=[*_PARTS])
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for part in arguments.only:
            for name, ratio in _PARTS[part](Path(scratch, part), arguments.taxis):
                print(f"{name:48} {ratio:6.2f}", flush=True)


if __name__ == "__main__":
    main()
