"""A building of 50 rooms, and its history as a CSV or as the recorder's database."""

import heapq
import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

POLICIES = Path(__file__).with_name("replay_policies.yaml")
ROOMS = 50
START = datetime(2026, 1, 5, tzinfo=UTC).timestamp()
#: A measurement changes once a minute, and anything else ten times less often.
MEASURED_EVERY, SWITCHED_EVERY = 60, 600

type Course = Callable[[Random], Iterator[str]]


def measured(mean: float, spread: float) -> Course:
    """Return a value that wanders about its mean, and now and then drops out."""

    def course(random: Random) -> Iterator[str]:
        value = mean
        while True:
            value += (mean - value) * 0.02 + random.gauss(0, spread * 0.2)
            yield "unavailable" if random.random() < 0.0005 else f"{value:.2f}"

    return course


def switched(usual: str, other: str, share: float) -> Course:
    """Return a state that is `other` in a share of its rows."""
    return lambda random: iter(lambda: other if random.random() < share else usual, "")


class Kind(NamedTuple):
    """What each room has one of."""

    domain: str
    device_class: str | None
    course: Course


KINDS = [
    Kind("sensor", "carbon_dioxide", measured(750, 200)),
    Kind("sensor", "humidity", measured(50, 8)),
    Kind("sensor", "temperature", measured(21, 1.7)),
    Kind("sensor", "battery", measured(60, 18)),
    Kind("sensor", "power", measured(200, 60)),
    Kind("sensor", "pm25", measured(18, 7)),
    Kind("sensor", "pressure", measured(1.8, 0.3)),
    Kind("sensor", "voltage", measured(230, 8)),
    Kind("sensor", "volume_flow_rate", measured(5, 1.7)),
    Kind("sensor", "sound_pressure", measured(45, 10)),
    Kind("sensor", "signal_strength", measured(-60, 8)),
    Kind("binary_sensor", "window", switched("off", "on", 0.1)),
    Kind("binary_sensor", "door", switched("off", "on", 0.05)),
    Kind("binary_sensor", "moisture", switched("off", "on", 0.002)),
    Kind("binary_sensor", "smoke", switched("off", "on", 0.002)),
    Kind("binary_sensor", "occupancy", switched("off", "on", 0.5)),
    Kind("climate", None, switched("off", "cool", 0.3)),
    Kind("siren", None, switched("off", "on", 0.01)),
    Kind("lock", None, switched("locked", "unlocked", 0.1)),
    Kind("switch", None, switched("off", "on", 0.2)),
    Kind("light", None, switched("off", "on", 0.3)),
    Kind("valve", None, switched("open", "closed", 0.3)),
    Kind("cover", None, switched("closed", "open", 0.3)),
    #: Its course is that of its attribute `temperature`.
    Kind("water_heater", None, switched("55", "70", 0.02)),
]
ENTITIES = {
    f"{kind.domain}.{kind.device_class or 'unit'}_{room}": (kind, room)
    for kind in KINDS
    for room in range(ROOMS)
} | {"sensor.wind_speed_0": (Kind("sensor", "wind_speed", measured(20, 9)), 0)}


class Row(NamedTuple):
    """One state."""

    time: float
    entity_id: str
    state: str
    temperature: str


def write_configuration(folder: Path) -> Path:
    """Write the policies and the registries."""
    (folder / ".storage").mkdir(parents=True, exist_ok=True)
    POLICIES.copy(folder / "configuration.yaml")
    entities = [
        {"entity_id": key, "area_id": f"room_{room}", "device_class": kind.device_class}
        for key, (kind, room) in ENTITIES.items()
    ]
    areas = [{"id": f"room_{room}"} for room in range(ROOMS)]
    stores = {"entity": {"entities": entities}, "area": {"areas": areas}}
    for name, data in stores.items():
        path = folder / ".storage" / f"core.{name}_registry"
        path.write_text(json.dumps({"version": 1, "data": data}))
    return folder


def write_history(path: Path, rows: int) -> None:
    """Write the same rows in the format that a file's suffix names."""
    pace = {
        entity_id: MEASURED_EVERY if kind.domain == "sensor" else SWITCHED_EVERY
        for entity_id, (kind, _) in ENTITIES.items()
    }
    seconds = (rows - len(pace)) / sum(1 / every for every in pace.values())
    counts = {key: 1 + int(seconds / every) for key, every in pace.items()}
    for key in islice(counts, rows - sum(counts.values())):
        counts[key] += 1
    streams = [_rows_of(key, counts[key], pace[key]) for key in ENTITIES]
    (_write_csv if path.suffix == ".csv" else _write_database)(path, streams)


def _rows_of(entity_id: str, count: int, every: float) -> Iterator[Row]:
    kind, random = ENTITIES[entity_id][0], Random(entity_id)
    for index, value in enumerate(islice(kind.course(random), count)):
        time = round(START + (index and index - 0.99 * random.random()) * every, 3)
        if kind.domain == "water_heater":
            yield Row(time, entity_id, "eco", value)
        else:
            yield Row(time, entity_id, value, "")


def _write_csv(path: Path, streams: list[Iterator[Row]]) -> None:
    """Write the rows as the history panel does, grouped by entity."""
    with path.open("w") as file:
        file.write("entity_id,state,last_changed,temperature\n")
        for stream in streams:
            for time, entity_id, state, temperature in stream:
                moment = datetime.fromtimestamp(time + 0.0005, UTC).isoformat()[:23]
                more = temperature and f",{temperature}"
                file.write(f"{entity_id},{state},{moment}Z{more}\n")


def _write_database(path: Path, streams: list[Iterator[Row]]) -> None:
    """Write the rows in the recorder's own schema, in order of time."""
    from homeassistant.components.recorder import db_schema  # noqa: PLC0415
    from sqlalchemy import NullPool, create_engine  # noqa: PLC0415

    engine = create_engine(f"sqlite:///{path}", poolclass=NullPool)
    db_schema.Base.metadata.create_all(engine)
    keys = {entity_id: key for key, entity_id in enumerate(ENTITIES, 1)}
    shared: dict[tuple[str, str], int] = {}

    def states() -> Iterator[tuple[float, int, str, int, bytes]]:
        for index, row in enumerate(heapq.merge(*streams)):
            key = shared.setdefault((row.entity_id, row.temperature), len(shared) + 1)
            yield row.time, keys[row.entity_id], row.state, key, index.to_bytes(16)

    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -200000")
        db.executemany(
            "INSERT INTO states (last_updated_ts, metadata_id, state, attributes_id,"
            " context_id_bin) VALUES (?, ?, ?, ?, ?)",
            states(),
        )
        db.executemany(
            "INSERT INTO states_meta (entity_id, metadata_id) VALUES (?, ?)",
            keys.items(),
        )
        for (entity_id, temperature), key in shared.items():
            attributes = {"friendly_name": entity_id} | (
                {"temperature": int(temperature)} if temperature else {}
            )
            db.execute(
                "INSERT INTO state_attributes (attributes_id, shared_attrs)"
                " VALUES (?, ?)",
                (key, json.dumps(attributes)),
            )
        db.execute(
            "INSERT INTO schema_changes (schema_version, changed) VALUES (?, ?)",
            (db_schema.SCHEMA_VERSION, "2026-01-01 00:00:00"),
        )
        # Or the recorder would spend its first minute catching up on statistics.
        db.execute("INSERT INTO statistics_runs (start) VALUES (datetime())")
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")
