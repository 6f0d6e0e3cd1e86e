"""Runs kernels on the processor's cores, compiled by Numba: Con-C in the GEAS paper."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from itertools import pairwise, repeat
from pathlib import Path
from threading import Lock

import numpy as np

from ..plan import Plan
from .columns import KernelInput, Slots
from .kernel_builder import KernelBuilder
from .kernel_loops import LoopKernels

#: The rows to try, below which starting threads takes longer than trying them.
WORTH_THREADS = 1_000_000
#: Extra room for a thread's results. Running out means doing a long search twice.
_ROOM = 1 << 20

_MODULE = """\
import math
from numba import njit
from numpy import uint64

kernel = njit(cache=True, nogil=True, error_model="numpy")

@kernel
def divide(a, b):
    return a / b if b != 0 else math.nan

@kernel
def least(a, b):
    return a if a < b or a != a else b

@kernel
def greatest(a, b):
    return a if a > b or a != a else b

@kernel
def finite(a):
    return a if a - a == 0 else math.nan

@kernel
def root(a):
    return math.sqrt(a) if a >= 0 else math.nan

{functions}

@kernel
def run(search, d, seeds, first, last, lanes, out):
    out[0] = 0
    for item in range(first, last):
        seed, lane = seeds[item // lanes], item % lanes
{dispatch}
"""
_DISPATCH = """\
        if search == {0}:
            search{0}(d, seed, lane, lanes, out, len(out))
"""
_LOADING = Lock()


class _Python(LoopKernels):
    block_size = 256
    syntax = {  # noqa: RUF012
        "true": "True",
        "nan": "math.nan",
        "and": "({} and {})",
        "or": "({} or {})",
        "not": "(not {})",
        "if": "({1} if {0} else {2})",
        "/": "divide({}, {})",
        "abs": "abs({})",
        "min": "least({}, {})",
        "max": "greatest({}, {})",
        "square": "({} ** 2)",
        "root": "root({})",
        "finite": "finite({})",
        "whole": "int({})",
        "at": "d[{}, uint64({})]",  # spares a test for a negative index
        "float": "{} = {}",
        "int": "{} = {}",
        "set": "{} = {}",
        "return": "return {}",
        "claim": "at = out[0]\nout[0] = at + 1",
        "when": "if {}:",
        "while": "while {}:",
        "for": "for {} in range({}, {}, {}):",
        "function": "@kernel\ndef {1}({2}):",
        "end": "",
        "array": "d",
        "array argument": "d",
        "slot": "{}",
        "search parameters": "d, seed, lane, lanes, out, room",
    }


class NumbaEngine:
    """An engine that runs one plan's kernels as machine code, on several threads.

    Policies of one shape share their kernels, which a machine compiles once.
    """

    def __init__(self, plan: Plan, kernel_builder: KernelBuilder) -> None:
        self.kernels = _Python(plan)
        self._threads = kernel_builder.threads
        dispatch = "".join(map(_DISPATCH.format, range(len(self.kernels.searches))))
        source = _MODULE.format(functions=self.kernels.functions, dispatch=dispatch)
        self._run = _load(source, kernel_builder.cache)
        no_seeds, out = np.empty(0, np.int64), np.empty(1, np.int64)
        self._run(0, np.empty((0, 0)), no_seeds, 0, 0, 1, out)  # compiles

    @staticmethod
    def probe() -> None:
        """Raise an error if Numba cannot be used."""
        import_module("numba")

    def search(self, number: int, seeds: Slots, columns: KernelInput) -> Slots:
        """Run a search, and return the slots of its results, one after another."""
        search, array = self.kernels.searches[number], columns.array
        threads = self._threads if len(seeds) * array.shape[1] >= WORTH_THREADS else 1
        lanes = threads if search.widest and len(seeds) < threads else 1

        def share(items: tuple[int, int], room: int = array.shape[1]) -> Slots:
            out = (np.empty if search.matches else np.zeros)(room, np.int64)
            self._run(number, array, seeds, *items, lanes, out)
            if not search.matches:
                return np.flatnonzero(out)
            end = 1 + out.item(0) * len(search.reports)
            return out[1:end] if end <= room else share(items, end)

        if threads == 1:
            return share((0, len(seeds)))
        bounds = [len(seeds) * lanes * n // threads for n in range(threads + 1)]
        with ThreadPoolExecutor(threads) as pool:
            found = pool.map(share, pairwise(bounds), repeat(array.shape[1] + _ROOM))
            return np.concatenate([*found])


def _load(source: str, cache: Path) -> Callable[..., None]:
    """Import kernels from a file, since Numba caches only what comes from one."""
    name = f"house_rules_kernels_{sha256(source.encode()).hexdigest()[:20]}"
    with _LOADING:
        if name not in sys.modules:
            path = cache / f"{name}.py"
            if not path.is_file() or path.read_text() != source:
                cache.mkdir(parents=True, exist_ok=True)
                path.write_text(source)
            spec = spec_from_file_location(name, path)
            assert spec is not None
            module = sys.modules[name] = module_from_spec(spec)
            exec(compile(source, path, "exec"), vars(module))  # noqa: S102
    run: Callable[..., None] = sys.modules[name].run
    return run
