import shutil
import sys
from dataclasses import replace

import pytest

from custom_components.house_rules.monitor.backends import KernelBuilder

from . import emulated_cupy
from .variants import BACKENDS

ENGINE = "custom_components.house_rules.monitor.backends.cuda_engine"


@pytest.fixture
def emulated_gpu(monkeypatch):
    """Run the CUDA kernels on the processor."""
    if not shutil.which("c++"):
        pytest.skip("running CUDA kernels without a GPU needs a C++ compiler")
    monkeypatch.setitem(sys.modules, "cupy", emulated_cupy)
    monkeypatch.delitem(sys.modules, ENGINE, raising=False)
    yield
    sys.modules.pop(ENGINE, None)


@pytest.fixture
def backend(request, tmp_path, monkeypatch):
    """The backend that a test's parameter names, such as "cuda emulated"."""
    name, _, environment = request.param.partition(" ")
    if environment == "emulated":
        request.getfixturevalue("emulated_gpu")
    if obstacle := BACKENDS[name].obstacle():
        pytest.skip(f"{name} cannot run here: {obstacle}")
    request.getfixturevalue("own_kernels")
    if environment == "interpreted":  # the same source, less a second of compiling
        monkeypatch.setattr("numba.config.DISABLE_JIT", True)
    return replace(BACKENDS[name], kernel_builder=KernelBuilder(tmp_path, threads=3))
