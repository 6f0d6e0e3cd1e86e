"""On random histories, the report equals a scan of every minute."""

import csv
import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from custom_components.house_rules.cli import main
from tests.folders import write_folder

ROOMS = ("attic", "den", "hall")
ZONE = ZoneInfo("Europe/Amsterdam")
#: The clocks go back in the first night.
START = datetime(2026, 10, 24, 18, tzinfo=UTC)
MINUTES = 36 * 60
CO2, SEEN = {"c": {"domain": "sensor"}}, {"o": {"domain": "binary_sensor"}}
TOGETHER, OCCUPIED, FRESH = "o.area == c.area", "o.state == 'on'", "c.value < 1000"
BY_DAY = {"condition": "time", "after": "08:00:00", "before": "17:30:00"}
SPELLINGS = {
    "by_when": {"when": [TOGETHER, OCCUPIED], "always": FRESH},
    "by_if": {"when": TOGETHER, "always": {"if": OCCUPIED, "then": FRESH}},
    "by_never": {"never": [TOGETHER, OCCUPIED, "c.value >= 1000"]},
    "by_default": {"when": TOGETHER, "never": [OCCUPIED, "c.value | float(0) >= 1000"]},
    "by_exists": {
        "forall": CO2,
        "when": {"exists": SEEN, "holds": [TOGETHER, OCCUPIED]},
        "always": FRESH,
    },
    "by_day": {"forall": CO2, "never": ["c.value >= 1000", BY_DAY]},
}
POLICIES = [{"id": key, "forall": SEEN | CO2} | its for key, its in SPELLINGS.items()]
CONFIGURATION = json.dumps(
    {
        "homeassistant": {"time_zone": str(ZONE)},
        "house_rules": {"grace": 0, "policies": POLICIES},
    }
)


def random_history(seed):
    """Return the state of each entity at each minute."""
    rng, states, minutes = random.Random(seed), {}, []
    for minute in range(MINUTES + 1):
        for room in ROOMS:
            for entity_id, values in (
                (f"binary_sensor.{room}", ["on", "off"] * 4),
                (f"sensor.{room}", [str(rng.randrange(600, 1400)) for _ in range(8)]),
            ):
                if not minute or rng.random() < 0.02:
                    states[entity_id] = rng.choice([*values, "unavailable"])
        minutes.append(dict(states))
    return minutes


def scan(minutes, *, by_the_clock):
    """Return the seconds of each kind, and the worst value, by area and day."""
    seconds, worst = Counter(), {}
    for minute, states in enumerate(minutes[:-1]):
        local = (START + timedelta(minutes=minute)).astimezone(ZONE)
        for room in ROOMS:
            key = room, f"{local:%F}"
            applies = {"on": True, "off": False}.get(states[f"binary_sensor.{room}"])
            if by_the_clock:
                applies = "08:00" <= f"{local:%R}" < "17:30"
            co2 = states[f"sensor.{room}"]
            if applies is False:
                seconds[*key, "seconds_not_applicable"] += 60
            elif applies is None or co2 == "unavailable":
                seconds[*key, "seconds_unchecked"] += 60
            else:
                seconds[*key, "seconds_applicable"] += 60
                if int(co2) >= 1000:
                    seconds[*key, "seconds_in_violation"] += 60
                    worst[key] = max(int(co2), worst.get(key, 0))
    return seconds, worst


@pytest.mark.parametrize("seed", range(3))
def test_every_spelling_gives_the_figures_of_a_scan(seed, tmp_path, capsys):
    minutes, lines = random_history(seed), ["entity_id,state,last_changed"]
    for minute, states in enumerate(minutes):
        time = (START + timedelta(minutes=minute)).isoformat()
        lines += (
            f"{entity_id},{state},{time}"
            for entity_id, state in states.items()
            if minute in (0, MINUTES) or minutes[minute - 1][entity_id] != state
        )
    entities = [
        {"entity_id": e, "id": e, "platform": "x", "area_id": e.partition(".")[2]}
        for e in minutes[0]
    ]
    folder = write_folder(
        tmp_path,
        CONFIGURATION,
        {"history.csv": "\n".join(lines)},
        core_entity_registry={"entities": entities},
        core_area_registry={"areas": [{"id": room, "name": room} for room in ROOMS]},
    )

    def run(command, *options):
        main([command, str(folder), str(folder / "history.csv"), *options])
        output, errors = capsys.readouterr()
        assert not errors
        return output

    rows = [*csv.DictReader(run("report", "--format", "csv")[1:].splitlines())]
    replayed = json.loads(run("replay", "--format", "json"))["policies"]
    assert len(replayed) == len(SPELLINGS)
    for summary in replayed:
        policy = summary["policy"]
        seconds, worst = scan(minutes, by_the_clock=policy == "by_day")
        own = {(r["area_name"], r["day"]): r for r in rows if r["policy"] == policy}
        assert seconds == Counter(
            {
                (*key, kind): float(cell)
                for key, row in own.items()
                for kind, cell in row.items()
                if kind.startswith("seconds_")
            }
        ), policy
        assert worst == {
            key: float(row["worst_value"])
            for key, row in own.items()
            if row["worst_value"]
        }, policy
        for kind in ("seconds_applicable", "seconds_unchecked"):
            total = sum(n for key, n in seconds.items() if key[2] == kind)
            assert summary[kind] == total, policy
