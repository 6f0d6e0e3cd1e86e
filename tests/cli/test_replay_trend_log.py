"""`house-rules replay` on the wide CSV files of building systems and spreadsheets."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from custom_components.house_rules.history.sources.open_file import open_history
from custom_components.house_rules.history.sources.time_parser import TimeParser

from .test_replay import replay, spans  # noqa: F401 (a fixture)

POLICY = """
house_rules:
  policies:
    - id: fresh_air
      when: states('sensor.office_mode') == 'Occupied'
      always: states('sensor.office_co2') < 1000
"""
LOG = """\
Time,Office: CO2,Office Mode
2026-01-15 09:00,900.5,Occupied
2026-01-15 10:00,1000.5,Occupied
2026-01-15 11:30,700,Occupied
2026-01-15 12:00,1200,Empty
2026-01-15 13:00,1200,Occupied
"""
EXPECTED = [
    ("2026-01-15T10:00:00+00:00", "2026-01-15T11:30:00+00:00"),
    ("2026-01-15T13:00:00+00:00", None),
]
HEADER, *ROWS = LOG.splitlines()


def lines(*rows):
    return "\n".join(rows)


def columns(change):
    """Return the log with each row's cells changed. The header's number is 0."""
    rows = enumerate(line.split(",") for line in (HEADER, *ROWS))
    return lines(*(",".join(change(number, *cells)) for number, cells in rows))


def split(number, time):
    return time.split() if number else ["Datum", "Uhrzeit"]


SAVED = {
    "plain": LOG,
    "semicolons": LOG.replace(",", ";").replace(".5", ",5"),
    "points for thousands": LOG.replace(",", ";")
    .replace(".5", ",5")
    .replace("1200", "1.200"),
    "commas for thousands": LOG.replace("1200", '"1,200"'),
    "spaces for thousands": LOG.replace("1200", "1\N{NO-BREAK SPACE}200"),
    "typographic minus": LOG.replace("700", "\N{MINUS SIGN}7"),
    "two lines in a cell": LOG.replace("Empty", '"Empty\nfor lunch"'),
    "tabs": LOG.replace(",", "\t").encode("utf-16"),
    "titles": lines("Trend report", "Exported,2026-02-01 08:00", "2026-02-01", "", LOG),
    "padded title": lines("Trend report,,", ",,", LOG),
    "units row": lines(HEADER, ",ppm,", *ROWS),
    "logger's rows": lines("Site,Office,3", HEADER, "TS,ppm,-", ",Avg,Smp", *ROWS),
    "unit in brackets": LOG.replace("CO2", "CO2 [ppm]"),
    "unit after a comma": LOG.replace("Office: CO2", '"Office: CO2, ppm"'),
    "unit on a second line": LOG.replace("Office: CO2", '"Office: CO2\n(ppm)"'),
    "unit in each cell": columns(lambda n, t, c, m: [t, c + " ppm" * bool(n), m]),
    "entity ids": lines(",sensor.office_co2,Sensor.Office_Mode", *ROWS),
    "dotted names": lines("Time,OFFICE.CO2,OFFICE.MODE", *ROWS),
    "date and time": columns(lambda n, t, c, m: [*split(n, t), c, m]),
    "time and date": columns(lambda n, t, c, m: [*split(n, t)[::-1], c, m]),
    "date at midnight": columns(lambda n, t, c, m: [*split(n, t), c, m]).replace(
        "-15,", "-15 00:00:00,"
    ),
    "time last": columns(lambda _, t, c, m: [c, m, t]),
    "row numbers": columns(lambda n, *cells: [str(n or "#"), *cells]),
    "row numbers from R": columns(lambda n, *cells: [*[str(n)] * bool(n), *cells]),
    "a time for each point": lines(
        "Time,Office CO2,Time,Office Mode",
        "2026-01-15 09:00,900,2026-01-15 09:00,Occupied",
        "2026-01-15 10:00,1001,2026-01-15 12:00,Empty",
        "2026-01-15 11:30,700,2026-01-15 13:00,Occupied",
        "2026-01-15 12:00,1200,,",
    ),
    "changes only": LOG.replace(".5,Occupied\n2026-01-15 11", ".5,\n2026-01-15 11")
    .replace("700,Occupied", "700")
    .replace("13:00,1200", "13:00,"),
    "newest first": lines(HEADER, *reversed(ROWS)),
    "two files joined": lines(HEADER, *ROWS[3:], "", HEADER, *ROWS[:3]),
    "totals": LOG + "\nAverage,1000.2,\n,5001,\nEnd of report",
    "American": LOG.replace("2026-01-15", "1/15/2026").replace("13:00", "1:00 PM"),
    "zone in the header": columns(
        lambda n, t, c, m: [
            str(datetime.fromisoformat(t) - timedelta(hours=5)) if n else "GMT-05:00",
            c,
            m,
        ]
    ),
    "seconds since 1970": columns(
        lambda n, t, *rest: [
            f"{datetime.fromisoformat(f'{t}Z').timestamp():.0f}" if n else t,
            *rest,
        ]
    ),
}


@pytest.fixture
def result(replay):  # noqa: F811
    def run(log, *options, configuration=POLICY):
        _, output, errors = replay(
            log, "--format", "json", *options, configuration=configuration
        )
        return output or " ".join(errors.split())

    return run


@pytest.mark.parametrize("name", SAVED)
def test_logs_as_they_are_saved(result, name):
    output = result(SAVED[name])
    assert spans(output) == EXPECTED
    assert json.loads(output)["gaps"] == []


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (LOG + "2026-01-15 14:00,700,5,Empty", "line 7: This row has 4 cells, not 3"),
        (LOG.replace("2026-01-15 09", "2026-01-35 09"), "line 2: '2026-01-35 09:00'"),
        (LOG.replace("2026-01-15 09:00", "soon"), "line 2: This row has readings, but"),
        (LOG.replace("2026-01-15 10:00", ""), "line 3: This row has readings, but no"),
        (LOG.replace("2026-01-15", "01/02/2026"), "--dates dmy"),
        (LOG.replace(",Empty", ',"Empty'), "A quote that is not closed"),
        (lines(*ROWS), "line 1: There is no header"),
        ("time,entity_id,state\n2026-01-15,a.b,on", "no header with entity_id, state"),
    ],
    ids=range(8),
)
def test_bad_input_names_the_line_and_cause(result, log, message):
    assert message in result(log)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ("Zone Temp (°F),Fan %", {"zone_temp": "°F", "fan": "%"}),
        ("SAT [deg C],Flow (CFM)", {"sat": "°C", "flow": "ft³/min"}),
        ("Temp (north),Phase A", {"temp_north": None, "phase_a": None}),
        ("Pump (A),Pump (C)", {"pump_a": None, "pump_c": None}),
        ("Load (kW),Load (%)", {"load_kw": "kW", "load": "%"}),
        ("Flow,flow,Flow 2", {"flow": None, "flow_3": None, "flow_2": None}),
    ],
)
def test_the_entities_that_headers_become(tmp_path, headers, expected):
    (path := tmp_path / "log.csv").write_text(f"Time,{headers}\n2026-01-15,1,2")
    with open_history(path, TimeParser(UTC), lambda _: None) as history:
        attributes = history.latest_attributes(history.entities)
    units = {e: each.get("unit_of_measurement") for e, each in attributes.items()}
    assert units == {f"sensor.{slug}": unit for slug, unit in expected.items()}


def test_a_repeated_name_is_pointed_out(result):
    log = columns(lambda _, t, c, m: [t, c, m, c])
    assert "check which of them became sensor.office_co2" in result(log)


def test_a_temperature_is_converted_to_the_unit_of_the_home(result):
    policy = (
        "house_rules: {policies: {id: a, forall: {x: sensor.t}, always: x.value < 25}}"
    )
    log = "Time,T (°F)\n2026-01-15 09:00,70\n2026-01-15 10:00,80"
    assert spans(result(log, configuration=policy)) == [(EXPECTED[0][0], None)]


def test_a_missing_reading_is_not_taken_for_a_text(result):
    policy = "house_rules: {policies: {id: a, always: \"is_state('sensor.t', 'ok')\"}}"
    log = "Time,T\n2026-01-15 09:00,ok\n2026-01-15 10:00,#N/A\n2026-01-15 11:00,ok"
    output = result(log, configuration=policy)
    assert spans(output) == []
    assert json.loads(output)["gaps"]


def test_a_pause_in_a_regular_log_is_an_outage(result):
    rows = [f"2026-01-{d} 09:0{m},1200,Occupied" for d in (15, 20) for m in range(6)]
    found = json.loads(result(lines(HEADER, *rows)))
    assert found["outages"] == [
        {"start": "2026-01-15T09:05:00+00:00", "end": "2026-01-20T09:00:00+00:00"}
    ]


def test_an_episode_that_spans_an_outage_says_how_much_was_not_seen(replay):  # noqa: F811
    rows = [f"2026-01-{d} 09:0{m},1200,Occupied" for d in (15, 20) for m in range(6)]
    text = replay(lines(HEADER, *rows), configuration=POLICY)[1]
    assert "5 d in violation, of which 4 d 23 h not watched" in text


@pytest.mark.parametrize("order", [1, -1])
def test_the_hour_that_repeats_is_read_in_order(result, order):
    hours = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    readings = [700, 700, 700, 1200, 700, 700]
    rows = [
        f"2026-10-25 {h},{r},Occupied" for h, r in zip(hours, readings, strict=True)
    ]
    paris = POLICY + "homeassistant: {time_zone: Europe/Paris}"
    ((start, end),) = spans(result(lines(HEADER, *rows[::order]), configuration=paris))
    assert datetime.fromisoformat(start) == datetime(2026, 10, 25, 1, tzinfo=UTC)
    assert datetime.fromisoformat(end) == datetime(2026, 10, 25, 1, 30, tzinfo=UTC)


@pytest.mark.parametrize("zone", ["", "+02:00"])
def test_a_log_of_changes_is_not_moved_into_the_second_hour(result, zone):
    readings = {"01:00": 700, "02:10": 700, "02:20": 1200, "02:50": 700}
    rows = [f"2026-10-25 {h}:00{zone},{r},Occupied" for h, r in readings.items()]
    paris = POLICY + "homeassistant: {time_zone: Europe/Paris}"
    ((start, _),) = spans(result(lines(HEADER, *rows), configuration=paris))
    assert datetime.fromisoformat(start) == datetime(2026, 10, 25, 0, 20, tzinfo=UTC)


def test_a_time_with_a_zone_is_never_moved(result):
    readings = {"00:00": 700, "00:50": 700, "00:10": 1200}
    rows = [f"2026-10-25T{h}:00Z,{r},Occupied" for h, r in readings.items()]
    paris = POLICY + "homeassistant: {time_zone: Europe/Paris}"
    ((start, _),) = spans(result(lines(HEADER, *rows), configuration=paris))
    assert datetime.fromisoformat(start) == datetime(2026, 10, 25, 0, 10, tzinfo=UTC)
