"""Each backend inside Home Assistant."""

import logging
import sys
import threading
from pathlib import Path

import pytest

from custom_components.house_rules.diagnostics import async_get_config_entry_diagnostics
from custom_components.house_rules.monitor.backends import KernelBuilder
from tests.monitor.conftest import ENGINE, emulated_gpu  # noqa: F401

from .conftest import DENSE_POLICY, WINDOW_POLICY


async def break_and_restore(home, backend):
    """Return the checker that saw it."""
    home.add_room("office")
    home.add_room("hall", window="on")
    await home.start(DENSE_POLICY + f"  backend: {backend}")
    await home.hass.async_block_till_done(wait_background_tasks=True)
    for state in ("on", "off"):
        await home.set("binary_sensor.office_window", state)
    await home.set("binary_sensor.hall_window", "off")
    assert home.story == ["started", "started", "restored", "restored"]
    diagnostics = await async_get_config_entry_diagnostics(home.hass, home.entry)
    return diagnostics["policies"][0]["checker"]


@pytest.mark.usefixtures("own_kernels")
async def test_numba_compiles_off_the_event_loop_and_leaves_nothing(home, monkeypatch):
    pytest.importorskip("numba", reason="Numba is not installed")
    logging.getLogger("numba").setLevel(logging.INFO)
    threads, build = [], KernelBuilder._build  # noqa: SLF001
    monkeypatch.setattr(
        KernelBuilder,
        "_build",
        lambda *a: threads.append(threading.get_ident()) or build(*a),
    )
    assert await break_and_restore(home, "numba") == "numba"
    assert threads
    assert threading.get_ident() not in threads
    assert not home.repairs
    is_cached = Path(home.hass.config.cache_path("house_rules")).exists
    assert is_cached()
    await home.hass.config_entries.async_remove(home.entry.entry_id)
    assert not is_cached()


@pytest.mark.usefixtures("emulated_gpu")
async def test_cuda(home):
    assert await break_and_restore(home, "cuda") == "cuda"
    assert not home.repairs


@pytest.mark.parametrize(("backend", "package"), [("numba", "numba"), ("cuda", "cupy")])
async def test_one_that_cannot_run_says_why_and_falls_back(
    home, monkeypatch, backend, package
):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, ENGINE, raising=False)
    assert await break_and_restore(home, backend) == "python"
    assert f"'{package}' is not installed" in home.repair_text("backend")
    await home.reload(WINDOW_POLICY)
    assert not home.repairs
