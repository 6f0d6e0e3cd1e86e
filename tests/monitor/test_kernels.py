"""The NumPy, Numba and CUDA checkers keep the same promise as the Python one."""

import ctypes
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import Const, Field, Sum, Var
from custom_components.house_rules.logic.policy import Policy
from custom_components.house_rules.monitor.backends import (
    KernelBuilder,
    cuda_source,
    numba_engine,
)
from custom_components.house_rules.monitor.backends.kernel_layout import Unsupported
from custom_components.house_rules.monitor.scheduler import KeyedGeas

from .crowd import POLICY, Crowd
from .drive import episodes, expected, monitored
from .variants import BACKENDS, DirectMonitor, Geas, Immediate

ENGINES = ["numpy", "numba", "cuda emulated", "cuda"]


def noting(backend, made):
    def make(plan, asker):
        made.append((plan, backend(plan, asker)))
        return made[-1][1]

    return make


@pytest.mark.parametrize(
    ("backend", "cases"),
    [
        ("numpy", 120),
        ("numba interpreted", 120),
        ("numba", 4),
        ("cuda emulated", 40),
        ("cuda", 80),
    ],
    indirect=["backend"],
)
def test_episodes_are_exact(backend, cases):
    made = []
    for seed in range(cases):
        for scheduler in (KeyedGeas, Geas, Immediate):
            heard = monitored(seed, noting(backend, made), scheduler)
            assert episodes(heard) == expected(seed), f"seed {seed}"
    assert sum(checker.name != "python" for _, checker in made) > len(made) / 2


def test_nvrtc_compiles_the_kernels():
    if not find_spec("nvidia") or not (package := find_spec("nvidia.cuda_nvrtc")):
        pytest.skip("NVRTC is not installed")
    folder = Path(package.submodule_search_locations[0], "lib")
    nvrtc = ctypes.CDLL(str(next(folder.glob("libnvrtc.so*"))))
    made, compiled = [], 0
    for seed in range(25):
        monitored(seed, noting(BACKENDS["plain"], made), Geas)
    options = [option.encode() for option in (*cuda_source.OPTIONS, "-arch=sm_90")]
    for plan, _ in made:
        try:
            source = cuda_source.CudaKernels(plan).source.encode()
        except Unsupported:
            continue
        program, log = ctypes.c_void_p(), ctypes.create_string_buffer(1 << 20)
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"k.cu", 0, None, None)
        failed = nvrtc.nvrtcCompileProgram(program, 2, (ctypes.c_char_p * 2)(*options))
        nvrtc.nvrtcGetProgramLog(program, log)
        assert not failed, log.value.decode()
        compiled += 1
    assert compiled > 20


def stir(crowd, steps, together=1):
    for step in range(1, steps + 1):
        first = step * together % len(crowd.robots)
        crowd.monitor.change(step, crowd.places(crowd.robots[first : first + together]))
    return crowd.story()


def checker_of(crowd):
    return crowd.monitor.watches[POLICY.id].checker.name


@pytest.mark.parametrize("backend", ENGINES, indirect=True)
@pytest.mark.parametrize("together", [1, 150])
def test_a_crowd_that_outgrows_its_columns_on_several_threads(
    backend, together, monkeypatch
):
    monkeypatch.setattr(numba_engine, "WORTH_THREADS", 0)
    story = stir(crowd := Crowd(300, backend), 900 // together, together)
    assert story == stir(Crowd(300, BACKENDS["plain"]), 900 // together, together)
    assert len(story) > 5
    assert checker_of(crowd) == backend.engines[0]


def broken_bindings(policy, backend, levels):
    monitor = DirectMonitor(0, backend=backend)
    records = {f"e{n}": {"level": level} for n, level in enumerate(levels)}
    monitor.change(0, records, [("all", element) for element in records])
    monitor.watch(policy)
    assert monitor.watches[policy.id].checker.name != "python"
    return len(monitor.reports)


def level(name):
    return build.apply("number", Field(Var(name), "level"))


@pytest.mark.parametrize("backend", ENGINES, indirect=True)
def test_more_results_than_there_was_room_for(backend):
    holds = build.compare("<", build.apply("+", level("a"), level("b")), Const(0))
    pairs = (("a", "all"), ("b", "all"))
    policy = Policy(id="p", variables=pairs, holds=holds, distinct=True)
    assert broken_bindings(policy, backend, [1] * 160) == 160 * 159 / 2


@pytest.mark.parametrize("backend", ENGINES, indirect=True)
def test_sums_are_as_exact_as_in_python(backend):
    holds = build.compare("==", Sum("x", "all", level("x")), Const(1))
    assert not broken_bindings(Policy(id="p", holds=holds), backend, [0.1] * 10)


@pytest.mark.parametrize("backend", ["numba"], indirect=True)
def test_python_stands_in_until_the_kernels_are_compiled(backend):
    jobs = []
    kernel_builder = KernelBuilder(backend.kernel_builder.cache, run=jobs.append)
    crowd, plain = (
        Crowd(200, replace(backend, kernel_builder=kernel_builder)),
        Crowd(200, BACKENDS["plain"]),
    )
    assert stir(crowd, 3, 100) == stir(plain, 3, 100)
    assert checker_of(crowd) == "python"
    jobs.pop()()
    assert stir(crowd, 4, 100) == stir(plain, 4, 100)
    assert checker_of(crowd) == "numba"
    assert list(kernel_builder.cache.glob("**/*.nbi"))
