"""Writes the folders and histories that the table's replays read."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from math import sqrt
from pathlib import Path
from random import Random
from typing import Any

import yaml

HISTORY = "history.csv"
#: An index on either coordinate finds the few pairs that are near.
DISTANCE = (
    "(r.attributes.x - p.attributes.x) ** 2"
    " + (r.attributes.y - p.attributes.y) ** 2 > 0.01"
)
#: Nobody is in line with a robot and its base. No index helps with that.
LINE_OF_SIGHT = (
    "(r.attributes.x * p.attributes.y - r.attributes.y * p.attributes.x) | abs > 0.005"
)
_START = datetime(2026, 1, 5, tzinfo=UTC)
_SENSORS = 200


def crowd(folder: Path, size: int, rule: str, steps: int = 6) -> Path:
    """Write `size` people who stand still, and as many robots that keep moving."""
    random, side = Random(size), sqrt(2 * size)

    def rows(name: str, state: str, minute: int) -> Iterator[str]:
        time = _written(60 * minute)
        for number in range(size):
            x, y = random.uniform(0, side), random.uniform(0, side)
            yield f"{name}{number},{state},{time},{x:.3f},{y:.3f}\n"

    sets = {"r": {"domain": "vacuum"}, "p": {"domain": "device_tracker"}}
    lines = [*rows("device_tracker.person_", "home", 0)]
    for step in range(steps):
        lines += rows("vacuum.robot_", "cleaning", step)
    return _write(folder, {"forall": sets, "always": rule}, ",x,y", lines)


def readings(folder: Path, rows: int) -> Path:
    """Write 200 sensors' readings of CO₂, one sensor after another."""
    random = Random(rows)

    def lines() -> Iterator[str]:
        for sensor in range(_SENSORS):
            level = 700.0
            for number in range(rows // _SENSORS):
                level += random.gauss((700 - level) / 200, 12)
                time = _written(30 * number + random.random())
                yield f"sensor.co2_{sensor},{level:.1f},{time}\n"

    policy = {
        "forall": {"s": {"domain": "sensor"}},
        "always": "s.value < 1000",
        "for": 300,
    }
    return _write(folder, policy, "", lines())


def _written(seconds: float) -> str:
    moment = _START + timedelta(seconds=seconds)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _write(
    folder: Path, policy: dict[str, Any], attributes: str, lines: Iterable[str]
) -> Path:
    folder.mkdir(parents=True)
    config = {"house_rules": {"policies": [{"id": "rule", **policy}]}}
    (folder / "configuration.yaml").write_text(yaml.safe_dump(config))
    with (folder / HISTORY).open("w") as file:
        file.write(f"entity_id,state,last_changed{attributes}\n")
        file.writelines(lines)
    return folder
