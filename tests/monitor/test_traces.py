"""One binding's trace: its calendar, its memory and its precision."""

from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

import pytest

from custom_components.house_rules.monitor.calendar import Calendar
from custom_components.house_rules.monitor.traces import timeline
from custom_components.house_rules.monitor.traces.statistics import TRACES
from custom_components.house_rules.monitor.traces.trace import Extent

from .window_oracle import bounds, within

HOUR, DAY = 3600, 86_400
ZONE = ZoneInfo("Europe/Berlin")
#: A few days before the clocks go back, and a month ends.
START = datetime(2026, 10, 20, 7, tzinfo=ZONE).timestamp()


def new(statistic, span, now=START, saved=None):
    return TRACES[statistic](Extent(span, Calendar(ZONE)), now, saved)


def random_log(random, statistic, count, pauses, gaps=1):
    is_test, now, log = TRACES[statistic].is_test, START, []
    for _ in range(count):
        values = [0.0, 1.0] * 6 if is_test else [*map(float, range(-3, 9))]
        log.append((now, random.choice(values + [None] * gaps)))
        now += random.choice(pauses)
    return log


@pytest.mark.parametrize("span", [3.0 * HOUR, "today", "this_week", "this_month"])
@pytest.mark.parametrize("statistic", TRACES)
def test_an_answer_is_right_until_it_expires(statistic, span):
    random = Random(f"{statistic} {span}")
    pauses = [30, 600, HOUR, 2 * HOUR] if span == 3 * HOUR else [60, 2 * HOUR, DAY]
    log = random_log(random, statistic, 60, pauses)
    limit = {"total_time": 1.9 * HOUR, "starts": 1}.get(statistic, 2.5)
    side, trace = random.choice(["at_most", "at_least"]), new(statistic, span)
    for n, (changed, value) in enumerate(log[:-1], 1):
        trace.record(now := changed, value)
        while now < log[n][0]:
            answer, until = trace.answer(now, side, limit)
            until = min(until, log[n][0])
            for time in (now, (now + until - 0.002) / 2, until - 0.002):
                low, high = bounds(statistic, span, log[:n], max(now, time), ZONE)
                assert answer == within(low, high, side, limit)
            now = until


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", "2026-03-29", 23),
        ("Europe/Berlin", "2026-10-25", 25),
        ("America/Santiago", "2026-09-06", 23),  # It has no midnight.
        ("America/Havana", "2026-11-01", 25),  # It has two.
    ],
)
def test_a_day_is_as_long_as_the_clocks_make_it(zone, day, hours):
    noon = datetime.fromisoformat(f"{day} 12:00").replace(tzinfo=ZoneInfo(zone))
    start, end = Calendar(noon.tzinfo).period("today", noon.timestamp())
    assert end - start == hours * HOUR


@pytest.mark.parametrize("statistic", TRACES)
def test_a_busy_sensor_takes_bounded_memory_and_little_precision(statistic):
    span, random = 12_000.0, Random(statistic)
    log = random_log(random, statistic, 20_000, [1], gaps=0)
    if statistic in ("min", "max", "change"):
        log = [(time, (time - START) * (-1) ** (statistic == "max")) for time, _ in log]
    elif statistic == "starts":
        log = [(time, time % 2) for time, _ in log]
    trace = new(statistic, span)
    for now, value in log:
        trace.record(now, value)
    assert len(trace.saved(now).readings.values) <= timeline.MOST_PIECES
    exact, _ = bounds(statistic, span, log, now)
    error = 11 / 1000 if statistic == "mean" else span / 1000
    assert trace.estimate(now).seen == pytest.approx(float(exact), abs=error)


def test_a_wild_reading_leaves_no_mark_once_it_has_left():
    trace = new("mean", 100.0)
    trace.record(START, 1e18)
    for second in range(1, 103):
        trace.record(START + second, 20.0 + second % 2)
    assert trace.estimate(START + 102).seen == pytest.approx(20.5)


def test_a_first_reading_counts_however_brief():
    trace = new("max", 100.0)
    for value in (30.0, 20.0):
        trace.record(START, value)
    assert trace.answer(START + 1, "at_most", 25)[0] is False


def test_a_steady_mean_far_from_its_limit_needs_no_timer():
    trace = new("mean", 100.0)
    for second in range(300):
        trace.record(START + second, 20.0 + second % 3)
    assert trace.answer(START + 300, "at_most", 25) == (True, float("inf"))


@pytest.mark.parametrize("statistic", TRACES)
def test_a_recorded_past_joins_up_with_what_was_watched(statistic):
    for seed in range(10):
        log = random_log(Random(seed), statistic, 40, [10, 60], gaps=0)
        now, span = log[-1][0] + 5, 1000.0
        recorded, live = new(statistic, span), new(statistic, span, log[30][0])
        for trace, part in ((recorded, log[:34]), (live, log[30:])):
            for entry in part:
                trace.record(*entry)
        earlier = new(statistic, span, now, recorded.saved(log[33][0] + 1))
        joined = new(statistic, span, now, earlier.followed_by(live.saved(now), now))
        joined.record(now, log[-1][1])
        exact = [*map(float, bounds(statistic, span, log, now))]
        assert joined.estimate(now)[1:] == pytest.approx(exact), f"seed {seed}"
