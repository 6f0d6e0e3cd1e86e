"""Nothing in the sandbox reaches out of it."""

import json
import socket

import pytest

from custom_components.house_rules.sandbox.confinement import MEMORY
from custom_components.house_rules.sandbox.sandbox_process import Sandbox
from custom_components.house_rules.worker.worker_process import WorkerEnded

from .conftest import EMPTY
from .jobs import can_allocate, play, spin, try_to_get_out, where


def test_actions_that_reach_out_are_only_recorded(sandbox, home_of, tmp_path):
    names = [
        "shell_command.touch",
        "rest_command.call",
        "homeassistant.restart",
        "homeassistant.stop",
        "automation.reload",
        "python_script.anything",
    ]
    home = home_of(f"""
        shell_command: {{touch: touch {tmp_path}/touched}}
        automation:
          - id: a
            triggers: {{trigger: event, event_type: go}}
            actions: {[{"action": name} for name in names]}
    """)
    played = sandbox.run(play, home, ("fire", "go"), ("wait", 60), ("fire", "go"))
    assert [m.subject for m in played.timeline.of_kind("action")] == names * 2
    assert played.errors == []
    assert not (tmp_path / "touched").exists()


def test_other_integrations_are_never_loaded(sandbox, home_of):
    home = home_of("""
        automation:
          - id: a
            triggers:
              - {trigger: event, event_type: go}
              - triggers: [{trigger: litejet, number: 1}]
              - {trigger: device, domain: deconz, device_id: d, type: press}
            actions:
              - {device_id: d, domain: rfxtrx, type: send_command}
              - wait_for_trigger: {trigger: knx.telegram}
                timeout: 5
              - if: {condition: device, domain: zwave_js, device_id: d, type: value}
                then: {action: switch.turn_on, entity_id: switch.x}
          - {id: invalid, triggers: {trigger: state}, actions: []}
    """)
    played = sandbox.run(play, home, ("fire", "go"))
    assert played.runs == [(0, "a")]
    assert played.errors == []
    assert not played.components & {"litejet", "deconz", "rfxtrx", "knx", "zwave_js"}
    assert {key: [*map(str, gaps)] for key, gaps in played.timeline.gaps.items()} == {
        "a": [
            "Its litejet trigger is a stand-in",
            "Its deconz device trigger is a stand-in",
            "Its knx.telegram trigger is a stand-in",
            "Its zwave_js device condition never passes here",
        ],
        "invalid": ["Home Assistant found it invalid"],
    }


@pytest.mark.usefixtures("socket_enabled")
def test_sockets_programs_files_and_memory_are_refused(sandbox, tmp_path):
    (file := tmp_path / "mine").write_text("kept")
    with socket.create_server(("127.0.0.1", 0)) as server:
        refused = sandbox.run(try_to_get_out, EMPTY, server.getsockname()[1], file)
    assert refused == ["connect", "program", "write", "remove", "memory"]
    assert file.read_text() == "kept"


async def test_the_allocator_of_home_assistant_os_leaves_room_and_has_a_limit(
    home_of, monkeypatch
):
    monkeypatch.setenv("PYTHONMALLOC", "mimalloc")
    step = {"action": "switch.turn_on", "entity_id": "switch.x"}
    for _ in range(10):
        step = {"choose": [{"conditions": "{{ true }}", "sequence": [step]}]}
    trigger = {"trigger": "event", "event_type": "go"}
    automation = {"id": "a", "triggers": trigger, "actions": step}
    home = home_of(json.dumps({"automation": [automation]}))
    async with Sandbox() as sandbox:
        played = await sandbox.run(play, home, ("fire", "go"))
        assert (played.errors, played.state("switch.x")) == ([], "on")
        assert await sandbox.run(can_allocate, EMPTY, MEMORY // 2)
        assert not await sandbox.run(can_allocate, EMPTY, MEMORY)


async def test_a_job_that_computes_for_ever_is_ended_and_nothing_is_left():
    async with Sandbox(cpu_seconds=1) as sandbox:
        folder = await sandbox.run(where, EMPTY)
        with pytest.raises(WorkerEnded, match="CPU time limit"):
            await sandbox.run(spin, EMPTY)
    assert not folder.exists()
