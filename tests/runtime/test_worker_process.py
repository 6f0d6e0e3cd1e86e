"""The child process, for real."""

import asyncio
import inspect
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from homeassistant.components.climate import HVACMode
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.template import Template
from homeassistant.util.read_only_dict import ReadOnlyDict
from pytest_homeassistant_custom_component.common import (
    MockConfigEntry,
    async_fire_time_changed,
)

from custom_components.house_rules.runtime.conflicts import conflict_manager
from custom_components.house_rules.worker import memory_limit
from custom_components.house_rules.worker.delta_pickle import Payload
from custom_components.house_rules.worker.worker_process import (
    WorkerEnded,
    WorkerProcess,
)

from .fragile import Fragile
from .nimble import Busy, Echo, Idle, Inside
from .test_conflicts import GUARD, OFFICE, SCRIPT, analyze, office, races, reload  # noqa: F401

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def analysis_in_process(monkeypatch):
    monkeypatch.setattr(conflict_manager, "AnalysisWorker", Fragile)


def exists(pid):
    """Return whether a process runs, or has yet to be waited for."""
    with suppress(ProcessLookupError):
        os.kill(pid, 0)
        return True
    return False


async def ask_once(worker, question):
    child = WorkerProcess(worker)
    try:
        return await child.async_ask(Payload(question))
    finally:
        await child.async_end()


async def test_a_part_is_sent_once():
    child, kept, dropped = WorkerProcess(Echo), {"a": 1}, {"b": 2}
    for items, again in [
        ([kept, dropped], [False, False]),
        ([kept, {"b": 2}], [True, False]),
        ([dropped, kept], [False, True]),
    ]:
        assert await child.async_ask(Payload(items, items)) == (items, again)
    await child.async_end()


async def test_the_objects_of_integrations_arrive_as_plain_data(hass):
    sent = [HVACMode.COOL, ReadOnlyDict(a=1), Template("{{ 1 }}", hass), Path("a")]
    items, _ = await ask_once(Echo, sent)
    assert repr(items) == repr(["cool", {"a": 1}, "{{ 1 }}", "a"])


async def test_it_has_our_path_a_low_priority_and_no_integration(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path / "deps")
    path, niceness, modules = await ask_once(Inside, None)
    assert path == sys.path
    assert niceness > os.nice(0)
    assert "homeassistant" not in modules


async def test_cancelling_a_question_ends_the_process():
    child = WorkerProcess(Busy)
    task = asyncio.create_task(child.async_ask(Payload(None)))
    while not (pid := child.pid):  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert not exists(pid)


async def test_stopping_as_it_starts_ends_the_process():
    child = WorkerProcess(Busy)
    task = asyncio.create_task(child.async_ask(Payload(None)))
    await asyncio.sleep(0)
    child.stop()
    with pytest.raises(WorkerEnded):
        await task


async def test_a_process_that_cannot_start_says_why(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(WorkerEnded, match="could not be started: No such file"):
        await ask_once(Echo, [])


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it finishes first")
def test_it_dies_with_a_parent_that_is_killed(tmp_path):
    (tmp_path / "busy.py").write_text(f"import os\n{inspect.getsource(Busy)}")
    program = f"""if True:
        import asyncio, sys
        sys.path.append({str(tmp_path)!r})
        from busy import Busy
        from house_rules.worker.worker_process import Payload, WorkerProcess
        asyncio.run(WorkerProcess(Busy).async_ask(Payload(None)))
    """
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE) as parent:
        pid = int(parent.stderr.readline())
        parent.kill()
        # The pipe closes once the child, which shares it, is gone too.
        closed, _, _ = select.select([parent.stderr], [], [], 20)
        if not closed:
            os.kill(pid, signal.SIGKILL)
        assert closed


async def fail(home, fault):
    """Have the next analysis go wrong, and return the repair."""
    home.write(fault, "fault")
    analysis = asyncio.create_task(analyze(home))
    while Path(home.hass.config.path("fault")).exists():  # noqa: ASYNC240
        await home.hass.async_add_executor_job(time.sleep, 0.01)
    if fault == "hang":
        home.freezer.tick(conflict_manager.TIME_LIMIT)
        async_fire_time_changed(home.hass)
    with pytest.raises(HomeAssistantError):
        await analysis
    return f"{home.repairs['analysis'].translation_key} {home.repair_text('analysis')}"


async def test_a_fault_is_a_repair_until_the_next_edit(office):  # noqa: F811
    office.expects_errors = True
    (conflict,) = office.repairs
    child = office.entry.runtime_data.conflicts.worker
    pid = child.pid
    assert await fail(office, "hang") == "analysis_timed_out 15"
    assert not exists(pid)
    assert "analysis_ended It crashed: Segmentation" in await fail(office, "crash")
    assert "memory ran out" in await fail(office, "kill")
    assert "analysis_failed ZeroDivisionError" in await fail(office, "raise")

    assert child.pid is None
    assert conflict in office.repairs
    assert office.sensor("conflicts").state == "1"
    await office.set("cover.window", "open")
    await office.set("climate.unit", "cool")
    assert office.story == ["started"]

    await reload(office, OFFICE + GUARD + SCRIPT)
    assert not office.repairs.keys() & {"analysis", conflict}


async def test_what_a_killed_analysis_had_found_is_kept(home):
    home.write("kill", "late_fault")
    await home.start(races(1), "automation")

    (finding,) = home.conflicts
    assert home.repairs.keys() == {"analysis", f"conflict_{finding['id']}"}
    sensor = home.sensor("conflicts")
    assert (sensor.state, sensor.attributes["complete"]) == ("1", False)


@pytest.mark.parametrize(
    ("file", "limit", "minutes"),
    [
        ("memory.max", "max", 30),
        ("memory.max", 8 << 30, 30),
        ("memory.max", 1 << 30, 10),
        ("memory/memory.limit_in_bytes", 1 << 30, 10),
    ],
)
async def test_the_process_serves_edits_and_ends_when_they_do(
    home, monkeypatch, file, limit, minutes
):
    host = {"SC_PHYS_PAGES": 64 << 18, "SC_PAGE_SIZE": 4096}
    monkeypatch.setattr(memory_limit, "os", SimpleNamespace(sysconf=host.get))
    monkeypatch.setattr(memory_limit, "CGROUP", Path(home.hass.config.config_dir))
    monkeypatch.setattr(conflict_manager, "AnalysisWorker", Idle)
    home.write(f"{limit}\n", file)
    await home.start("house_rules:")
    child = home.entry.runtime_data.conflicts.worker
    pid = child.pid
    await home.wait(minutes * 60 - 1)
    await analyze(home)
    await home.wait(minutes * 60 - 1)
    assert child.pid == pid
    await home.wait(2)
    assert not exists(pid)
    assert not home.repairs


async def test_the_process_ends_though_the_last_analysis_never_reached_it(
    home, monkeypatch
):
    monkeypatch.setattr(conflict_manager, "AnalysisWorker", Idle)
    await home.start("house_rules:")
    analysis = home.entry.runtime_data.conflicts
    pid = analysis.worker.pid
    unreadable = Mock(
        side_effect=conflict_manager.UnsupportedVersion("a private attribute")
    )
    monkeypatch.setattr(conflict_manager, "async_read_configuration", unreadable)
    assert await analysis.async_analyse() is None
    await home.wait(conflict_manager.LINGER + 1)
    assert not exists(pid)


async def test_unloading_in_mid_analysis_leaves_no_process(home, monkeypatch):
    started, start = asyncio.Queue(), asyncio.create_subprocess_exec

    async def noting(*arguments, **options):
        started.put_nowait(process := await start(*arguments, **options))
        return process

    monkeypatch.setattr(conflict_manager, "AnalysisWorker", Busy)
    monkeypatch.setattr(asyncio, "create_subprocess_exec", noting)
    (entry := MockConfigEntry(domain="house_rules")).add_to_hass(home.hass)
    for _ in range(100):
        assert await home.hass.config_entries.async_setup(entry.entry_id)
        process = await started.get()
        assert await home.hass.config_entries.async_unload(entry.entry_id)
        assert not exists(process.pid)
    assert started.empty()
    assert not home.repairs
