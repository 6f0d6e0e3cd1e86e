"""Dropping the rows that flip no test changes no episode."""

import json
from contextlib import closing
from datetime import UTC, datetime
from random import Random

import pytest

from custom_components.house_rules.cli import main
from tests.folders import write_folder
from tests.recordings import ORIGIN, Recording

TESTS = [
    "x.value > 5",
    "3 <= x.value < 7",
    "x.value in (2, 4.5)",
    "x.state | float(0) < 4",
    "x.state == 'unavailable' or x.value >= 6",
    "not has_value(x.entity_id)",
    "x.value > 5 and x.attributes.mode == 1",
    "x.state == '4'",
    "x.value * x.value > 20",
    "x.value | round(0) == 4",
    "x.value > x.attributes.mode",
    "x.value > 5 and now() - x.last_changed > timedelta(seconds=25)",
]
STATES = [*map(str, range(10)), "4.5", "4.0", "unavailable", "nan", "low"]


def policy(key, test, **more):
    return {"id": key, "forall": {"x": f"sensor.{key}"}, "never": test} | more


@pytest.mark.parametrize("kind", ["csv", "db"])
def test_the_episodes_are_those_of_the_reference(tmp_path, capsys, kind):
    policies = [
        policy(f"p{n}_{delay}", test, **{"for": delay})
        for n, test in enumerate(TESTS)
        for delay in (0, 45)
    ]
    write_folder(tmp_path, json.dumps({"house_rules": {"policies": policies}}))
    random, rows = Random(1), []
    for second in range(0, 1500, 20):
        for each in policies:
            unit = "°F" if second > 1000 else "W"
            state = random.choice(STATES)
            state = (
                str(32 + 2 * int(state)) if unit == "°F" and state.isdigit() else state
            )
            rows.append(
                (second, f"sensor.{each['id']}", state, second // 200 % 2, unit)
            )
    path = tmp_path / kind
    if kind == "db":
        with closing(Recording(path)) as recording:
            for second, entity_id, state, mode, unit in rows:
                recording.set(
                    second, entity_id, state, mode=mode, unit_of_measurement=unit
                )
    else:
        lines = ["last_changed,entity_id,state,mode,unit_of_measurement"]
        for second, *cells in rows:
            time = datetime.fromtimestamp(ORIGIN + second, UTC)
            lines.append(",".join(map(str, (time, *cells))))
        path.write_text("\n".join(lines))

    def replay(backend):
        main(
            [
                "replay",
                str(tmp_path),
                str(path),
                "--format=json",
                f"--backend={backend}",
            ]
        )
        return json.loads(capsys.readouterr().out)

    filtered = replay("python")
    assert filtered == replay("reference")
    assert len(filtered["episodes"]) > 100
