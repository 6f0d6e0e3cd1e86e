"""Measure the CPU time and memory of `house-rules check`, against one home's."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import yaml

type Yaml = dict[str, Any]


class Cost(NamedTuple):
    """What one check took, from the start of its process, and what came of it."""

    seconds: float
    megabytes: float
    automations: int
    findings: int
    undecided: int


def heaters(count: int = 12) -> Yaml:
    """Return automations that each switch on a heater, of which three may be on."""
    ids = [f"switch.heater_{number}" for number in range(count)]
    policy = {"count": {"heater": ids}, "holds": "heater.state == 'on'", "at_most": 3}
    return {
        "house_rules": {"policies": [{"id": "few_heaters", "always": policy}]},
        "automation": [
            _automation(
                number,
                {"trigger": "numeric_state", "entity_id": f"sensor.room_{number}"}
                | {"below": 18},
                {"action": "switch.turn_on", "entity_id": heater},
            )
            for number, heater in enumerate(ids)
        ],
    }


def dimmers(count: int = 8) -> Yaml:
    """Return automations that each react to one light, and dim it."""
    trigger = {"trigger": "state", "entity_id": "light.hall"}
    return {"automation": [_automation(n, trigger, _dim(n)) for n in range(count)]}


def crowd(count: int = 50) -> Yaml:
    """Return automations that have one trigger, and each set one light differently."""
    trigger = {"trigger": "state", "entity_id": "binary_sensor.motion", "to": "on"}
    return {"automation": [_automation(n, trigger, _dim(n)) for n in range(count)]}


SHAPES = (heaters, dimmers, crowd)


def _automation(number: int, trigger: Yaml, action: Yaml) -> Yaml:
    return {"id": f"number_{number}", "triggers": trigger, "actions": action}


def _dim(number: int) -> Yaml:
    data = {"brightness": 10 + 4 * number}
    return {"action": "light.turn_on", "entity_id": "light.hall", "data": data}


def cost(folder: Path, *options: str) -> Cost:
    """Check a folder in a process of its own, with the solver of Home Assistant OS."""
    arguments = ["check", str(folder), "--solver", "sat", "--format", "json", *options]
    command = [sys.executable, "-m", "house_rules.cli", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        report = json.load(process.stdout)
        *_, used = os.wait4(process.pid, 0)
    return Cost(
        seconds=used.ru_utime + used.ru_stime,
        megabytes=used.ru_maxrss / 1024,
        automations=report["coverage"]["automations"],
        findings=len(report["findings"]),
        undecided=sum(gap["undecided"] for gap in report["coverage"]["gaps"]),
    )


def shape_folders(parent: Path) -> Iterator[Path]:
    """Write a configuration folder for each shape."""
    for shape in SHAPES:
        (folder := parent / shape.__name__).mkdir()
        (folder / "configuration.yaml").write_text(yaml.safe_dump(shape()))
        yield folder


def main() -> None:
    """Print a line for the reference home, for each shape and for any other homes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the folder to compare with")
    parser.add_argument("homes", type=Path, nargs="*", help="other folders")
    parser.add_argument("--all", action="store_true", help="as for `check`")
    arguments = parser.parse_args()
    options, reference = ["--all"] if arguments.all else [], None
    with TemporaryDirectory() as parent:
        folders = [arguments.reference, *shape_folders(Path(parent)), *arguments.homes]
        for folder in dict.fromkeys(folders):
            each = cost(folder, *options)
            reference = reference or each
            print(
                f"{folder.name}: {each.seconds / reference.seconds:.2f} times "
                f"({each.seconds:.1f} s), {each.megabytes:.0f} MB; {each.automations} "
                f"automations, {each.findings} findings, {each.undecided} undecided",
                flush=True,
            )


if __name__ == "__main__":
    main()
