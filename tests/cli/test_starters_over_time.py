"""The starters that need a window, replayed over hours of made-up readings."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from custom_components.house_rules.cli import main
from tests.folders import write_folder

OVER_TIME = {
    *("freezer_warming", "heating_without_effect", "short_cycling", "stuck_sensor"),
    *("wash_not_emptied", "water_all_night"),
}
HOUR = 60
START = datetime(2026, 1, 15, tzinfo=UTC)
COLUMNS = ("hvac_action", "current_temperature", "temperature", "unit_of_measurement")


def entity(entity_id, device_class=None, **more):
    return {"entity_id": entity_id, "original_device_class": device_class} | more


def every(step, until, reading):
    """Return readings by the minute. One is a state, or that and then `COLUMNS`."""
    return {minute: reading(minute) for minute in range(0, until + 1, step)}


@pytest.fixture
def replay(tmp_path, capsys):
    def run(starter, entities, *readings, units="metric"):
        """Return the minutes at which each episode starts and ends."""
        write_folder(
            tmp_path,
            f"homeassistant: {{unit_system: {units}}}\n"
            f"house_rules: {{starters: [{starter}]}}",
            core_entity_registry={"entities": entities},
            core_device_registry={"devices": [{"id": "one"}]},
        )
        rows = [("entity_id", "last_changed", "state", *COLUMNS)] + [
            (each["entity_id"], START + timedelta(minutes=minute), *cells)
            for each, own in zip(entities, readings, strict=True)
            for minute, value in own.items()
            for cells in [value if isinstance(value, tuple) else (value,)]
        ]
        history = tmp_path / "history.csv"
        history.write_text("\n".join(",".join(map(str, row)) for row in rows))
        main(["replay", str(tmp_path), str(history), "--format", "json"])
        output, errors = capsys.readouterr()
        assert not errors

        def minutes(time):
            return time and (datetime.fromisoformat(time) - START) // timedelta(
                minutes=1
            )

        assert "Nothing matches" not in output
        episodes = json.loads(output)["episodes"]
        return [(minutes(each["start"]), minutes(each["end"])) for each in episodes]

    return run


DAYS = 48 * HOUR
THERMOMETER = entity("sensor.b", "temperature", device_id="one")
HYGROMETER = entity("sensor.a", "humidity", device_id="one")
MOVING = every(30, DAYS, lambda minute: 20 + minute % 7 / 10)


def same(value):
    return {0: value, DAYS: value}


@pytest.mark.parametrize(
    ("entities", "readings", "expected"),
    [
        ([THERMOMETER], [same(21.3)], [(25 * HOUR, None)]),
        ([THERMOMETER], [{0: 21.3, 30 * HOUR: 21.4}], [(25 * HOUR, 30 * HOUR)]),
        ([THERMOMETER, HYGROMETER], [same(21), same(50)], [(25 * HOUR, None)]),
        (
            [THERMOMETER],
            [same("unavailable") | {0: 21, 5: "unavailable"}],
            [(1446, None)],
        ),
        ([THERMOMETER], [MOVING], []),
        ([THERMOMETER], [same(21.5)], []),
        ([THERMOMETER, HYGROMETER], [MOVING, same(99.9)], []),
        (
            [THERMOMETER, entity("climate.a", device_id="one")],
            [same(21.3), same("off")],
            [],
        ),
        (
            [THERMOMETER, entity("sensor.c", "temperature", platform="template")],
            [MOVING, same(5.2)],
            [],
        ),
    ],
    ids=[
        "stuck",
        "moves again",
        "one device",
        "silent",
        "working",
        "set point",
        "fog",
        "thermostat",
        "helper",
    ],
)
def test_stuck_sensor(replay, entities, readings, expected):
    assert replay("stuck_sensor", entities, *readings) == expected


def defrosts(minute):
    """Swing by two degrees, and leap to near thawing for 45 minutes in 6 hours."""
    return -2 if minute % 360 >= 315 else -19 + minute % 40 / 20


@pytest.mark.parametrize("units", ["metric", "us_customary"])
@pytest.mark.parametrize(
    ("degrees", "hour"),
    [
        (lambda minute: -18 + max(minute - 300, 0) / 40, 8),
        (lambda _: 5, 1),
        (defrosts, None),
        (lambda minute: min(-30 + minute / 30, -18), None),
        (lambda _: -13, None),
    ],
    ids=["failing", "thawed", "defrosting", "after fast freezing", "set high"],
)
def test_freezer_warming(replay, units, degrees, hour):
    freezer = entity("sensor.a", "temperature", labels=["freezer"])
    readings = every(5, 14 * HOUR, lambda minute: (degrees(minute), "", "", "", "°C"))
    garden = entity("sensor.b", "temperature"), every(30, 600, lambda m: m / 30 - 20)
    found = replay(
        "freezer_warming", [freezer, garden[0]], readings, garden[1], units=units
    )
    assert [(start // HOUR, end) for start, end in found] == [(hour, None)] * bool(hour)


@pytest.mark.parametrize(
    ("action", "period", "minutes", "fires"),
    [
        ("cooling", 6, 180, True),
        ("cooling", 10, 180, False),
        ("cooling", 2, 20, False),
        ("heating", 5, 180, False),
        ("heating", 4, 180, True),
    ],
    ids=["compressor", "six an hour", "played with", "pulsed heater", "boiler"],
)
def test_short_cycling(replay, action, period, minutes, fires):
    def reading(minute):
        return "auto", action if minute % period and minute < minutes else "idle"

    found = replay("short_cycling", [entity("climate.a")], every(1, 5 * HOUR, reading))
    assert [end is not None for _, end in found] == [True] * fires


@pytest.mark.parametrize(
    ("action", "degrees", "expected"),
    [
        ("heating", lambda minute: 17 - minute / 200, [(270, None)]),
        ("heating", lambda minute: 15 + minute // 200, []),
        ("heating", lambda _: 20.5, []),
        ("heating", lambda _: 0, []),
        ("idle", lambda _: 17, []),
    ],
    ids=["no effect", "slow floor", "holding", "no reading", "idle"],
)
def test_heating_without_effect(replay, action, degrees, expected):
    readings = every(10, 6 * HOUR, lambda minute: ("heat", action, degrees(minute), 21))
    assert replay("heating_without_effect", [entity("climate.a")], readings) == expected


def test_a_warm_room_whose_valve_is_turned_right_up_is_no_fault(replay):
    readings = every(10, 6 * HOUR, lambda _: ("heat", "heating", 22, 30))
    assert replay("heating_without_effect", [entity("climate.a")], readings) == []


@pytest.mark.parametrize(
    ("flows", "expected"),
    [
        (lambda minute: minute < 7 * HOUR, [(5 * HOUR, 7 * HOUR + 20)]),
        (lambda minute: minute % HOUR == 0, []),
        (lambda minute: 2 * HOUR <= minute < 4.5 * HOUR, []),
        (lambda minute: minute > 4 * HOUR, []),
    ],
    ids=["running toilet", "flushes", "softener", "busy day"],
)
def test_water_all_night(replay, flows, expected):
    total = every(10, 12 * HOUR, lambda m: sum(map(flows, range(0, m + 1, 10))) / 1000)
    meters = [entity("sensor.total", "water"), entity("sensor.today", "water")]
    assert replay("water_all_night", meters, total, total) == expected


WASH = {0: 0, 20: 2000, 40: 3, 80: 300, 120: 1, 400: 1}
TURNS = {at + n: watts for at in range(130, 390, 15) for n, watts in enumerate((60, 1))}


@pytest.mark.parametrize("unit", ["W", "kW"])
@pytest.mark.parametrize(
    ("power", "door", "fires"),
    [
        (WASH, {0: "off", 300: "on"}, True),
        (WASH | TURNS, {0: "off", 300: "on"}, True),
        (WASH, {0: "off", 150: "on", 151: "off"}, False),
        ({0: 0, 20: 30, 21: 2, 400: 2}, {0: "off"}, False),
    ],
    ids=["forgotten", "turning now and then", "emptied", "delayed start"],
)
def test_wash_not_emptied(replay, unit, power, door, fires):
    labelled = {"labels": ["washing_machine"]}
    parts = [
        entity("sensor.a", "power", unit_of_measurement=unit, **labelled),
        entity("binary_sensor.a", "door", **labelled),
    ]
    power = {at: watts / (1000 if unit == "kW" else 1) for at, watts in power.items()}
    assert replay("wash_not_emptied", parts, power, door) == [(194, 300)] * fires


def test_the_analysis_finds_no_fault_with_them(tmp_path, capsys):
    labelled = {"labels": ["freezer", "washing_machine"]}
    entities = [
        THERMOMETER | labelled,
        HYGROMETER,
        entity("climate.a"),
        entity("sensor.water", "water"),
        entity("sensor.power", "power", **labelled),
        entity("binary_sensor.door", "door", **labelled),
    ]
    write_folder(
        tmp_path,
        json.dumps({"house_rules": {"starters": sorted(OVER_TIME)}}),
        core_entity_registry={"entities": entities},
        core_device_registry={"devices": [{"id": "one"}]},
    )
    main(["check", str(tmp_path), "--all", "--format", "json"])
    output, errors = capsys.readouterr()
    assert (json.loads(output)["findings"], errors) == ([], "")
