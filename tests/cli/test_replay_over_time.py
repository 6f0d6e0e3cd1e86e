"""Replay finds the episodes of formulas over time, as a scan of each second does."""

import csv
import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from .test_replay import replay, spans  # noqa: F401

OFFICE = Path(os.environ.get("HOUSE_RULES_DATA", "../shared"), "office")
CO2, WARMTH = "states('sensor.office_co2')", "states('sensor.office_temperature')"
OCCUPIED = "is_state('binary_sensor.office_occupied', 'on')"
HOUR, DAY = 3600, 86_400


def policy(**keys):
    return json.dumps({"house_rules": {"policies": [{"id": "p"} | keys]}})


class Week:
    """The office's readings at each second. An unknown statistic is NaN."""

    def __init__(self):
        rows = list(csv.reader((OFFICE / "readings.csv").read_text().splitlines()))[1:]
        times = [
            int(datetime.fromisoformat(row[1]).replace(tzinfo=UTC).timestamp())
            for row in rows
        ]
        self.times = np.arange(times[0], times[-1] + 1)
        latest = np.searchsorted(times, self.times, side="right") - 1
        self.warmth, self.co2, self.occupied = (
            np.array([float(row[n]) for row in rows])[latest] for n in (2, 5, 7)
        )
        self.arrivals = np.diff(self.occupied, prepend=self.occupied[0]) > 0
        self.history = subprocess.check_output([sys.executable, OFFICE / "history"])

    def ago(self, values, seconds, before=np.nan):
        return np.concatenate([np.full(seconds, before), values[:-seconds]])

    def at_midnight(self, values, before=np.nan):
        index = self.times // DAY * DAY - self.times[0]
        return np.where(index >= 0, values[np.maximum(index, 0)], before)

    def mean(self, values, seconds):
        area = np.cumsum(values, dtype=np.longdouble) - values
        return (area - self.ago(area, seconds)) / seconds

    def highest(self, values, seconds):
        padded = np.concatenate([np.full(seconds, -np.inf), values])
        return sliding_window_view(padded, seconds + 1).max(axis=1)

    def time_in(self):
        return np.cumsum(self.occupied) - self.occupied

    def unaired(self):
        seconds = np.arange(len(self.times))
        arrived, aired = (
            np.maximum.accumulate(np.where(test, seconds, -1))
            for test in (self.arrivals, self.co2 < 600)
        )
        return arrived > aired


week = cache(Week)
FORMS = {
    "mean": (
        {"mean": CO2, "within": "15 min", "at_most": 1000},
        lambda w: w.mean(w.co2, 900) > 1000,
    ),
    "mean of a day": (
        {"mean": CO2, "within": "24h", "at_most": 600},
        lambda w: w.mean(w.co2, DAY) > 600,
    ),
    "max": (
        {"max": CO2, "within": "10 min", "at_most": 1000},
        lambda w: w.highest(w.co2, 600) > 1000,
    ),
    "min": (
        {"min": WARMTH, "within": "10 min", "at_least": 20},
        lambda w: w.highest(-w.warmth, 600) > -20,
    ),
    "change": (
        {"change": WARMTH, "within": "30 min", "at_most": 0.5},
        lambda w: w.warmth - w.ago(w.warmth, 1800) > 0.500001,
    ),
    "change today": (
        {"change": WARMTH, "within": "today", "at_most": 1},
        lambda w: w.warmth - w.at_midnight(w.warmth) > 1.000001,
    ),
    "total_time": (
        {"total_time": OCCUPIED, "within": "4h", "at_most": "3h"},
        lambda w: w.time_in() - w.ago(w.time_in(), 4 * HOUR, 0) > 3 * HOUR,
    ),
    "total_time today": (
        {"total_time": OCCUPIED, "within": "today", "at_most": "6h"},
        lambda w: w.time_in() - w.at_midnight(w.time_in(), 0) > 6 * HOUR,
    ),
    "starts": (
        {"starts": OCCUPIED, "within": "1h", "at_most": 1},
        lambda w: (n := np.cumsum(w.arrivals)) - w.ago(n, HOUR, 0) > 1,
    ),
    "after": (
        {"not": {"after": OCCUPIED, "until": f"{CO2} < 600"}},
        Week.unaired,
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_real_week_matches_a_scan_of_each_second(replay, form):  # noqa: F811
    if not OFFICE.is_dir():
        pytest.skip("HOUSE_RULES_DATA has no office readings")
    formula, scan = FORMS[form]
    flips = np.diff(scan(week()), prepend=False).nonzero()[0]
    _, output, _ = replay(
        week().history, "--format", "json", configuration=policy(always=formula)
    )
    found = [
        datetime.fromisoformat(time).timestamp()
        for span in spans(output)
        for time in span
        if time
    ]
    assert len(flips) > 2
    assert found == pytest.approx([*week().times[flips]], abs=1, rel=0)


HISTORY = """\
entity_id,state,last_changed
sensor.office_co2,1100,2026-01-05T08:00:00Z
sensor.office_co2,1900,2026-01-05T09:00:00Z
sensor.office_co2,1100,2026-01-05T09:30:00Z
sensor.office_co2,1200,2026-01-05T12:00:00Z
"""


def test_no_row_is_dropped_and_the_window_is_full_at_the_start(replay):  # noqa: F811
    mean = {"mean": CO2, "within": "1h", "at_most": 1300}
    configuration = policy(always=mean, when=f"{CO2} > 1000")
    options = "--format", "json", "--start", "2026-01-05 09:10"
    ((start, end),) = spans(replay(HISTORY, *options, configuration=configuration)[1])
    assert (start[11:19], end[11:19]) == ("09:15:00", "10:15:00")
