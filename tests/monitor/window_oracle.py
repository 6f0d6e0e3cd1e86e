"""The statistics and `after`, worked out each time from a whole log of values."""

from datetime import UTC, datetime, time, timedelta
from fractions import Fraction
from itertools import groupby, pairwise
from math import inf

DAYS = {"today": 1, "this_week": 7, "this_month": 31}


def length_of(span):
    return DAYS[span] * 86_400 + 3600 if span in DAYS else span


def beginning(span, now, zone=UTC):
    if span not in DAYS:
        return now - span
    day = datetime.combine(datetime.fromtimestamp(now, zone).date(), time(), zone)
    back = {"today": 0, "this_week": day.weekday(), "this_month": day.day - 1}[span]
    return (day - timedelta(back)).timestamp()


def runs_of(log, now, span):
    """Return [start, end, value] since the last gap that was as long as the window."""
    starts = [next(group) for _, group in groupby(log, lambda entry: entry[1])]
    ends = [*(start for start, _ in starts[1:]), now]
    runs = []
    for n, ((start, value), end) in enumerate(zip(starts, ends, strict=False)):
        if value is None and end - start >= length_of(span) and n < len(starts) - 1:
            runs = []
        elif runs or value is not None:
            runs.append([start, end, value])
    return runs


def bridged(runs, span, is_test):
    seconds = length_of(span)
    short = max(min(seconds / 10, 900), seconds / 1000)
    result = [*runs]
    for n, (start, end, value) in enumerate(runs[:-1]):
        before, after = runs[n - 1][2], runs[n + 1][2]
        if value is None and end - start <= short and (before == after or not is_test):
            result[n] = [start, end, before]
    return result


def bounds(statistic, span, log, now, zone=UTC):
    """Return the least and the most that a statistic can be."""
    began, seen = beginning(span, now, zone), runs_of(log, now, span)
    runs = bridged(seen, span, statistic in ("total_time", "starts"))
    inside = [run for run in runs if run[1] > began or run is runs[-1]]
    known = [
        (Fraction(end - max(start, began)), Fraction(value))
        for start, end, value in inside
        if value is not None
    ]
    watched = sum(seconds for seconds, _ in known)
    missing = Fraction(now - began) - watched
    area = sum(seconds * value for seconds, value in known)
    present = runs[-1][2] if runs else None
    is_covered = present is not None and runs[0][0] <= began
    is_full = is_covered and missing <= Fraction(now - began) / 10
    match statistic:
        case "total_time":
            return area, area + missing
        case "max":
            peak = max((value for _, value in known), default=-inf)
            return peak, peak if is_full else inf
        case "min":
            trough = min((value for _, value in known), default=inf)
            return trough if is_full else -inf, trough
        case "starts":
            values = [run for run in seen if run[2] is not None]
            pairs = pairwise(values)
            times = [old[1] for old, new in pairs if new[2] and not old[2]]
            count = sum(t > began or (t == began and span in DAYS) for t in times)
            return count, count if is_full else inf
        case "mean" if is_full:
            return (area / watched if watched else present,) * 2
        case "change" if is_covered and inside[0][2] is not None:
            return (Fraction(present) - Fraction(inside[0][2]),) * 2
    return -inf, inf


def within(low, high, side, limit):
    if not isinstance(limit, int | float):
        return None
    if side == "at_least":
        low, high, limit = -high, -low, -limit
    limit += 1e-9 * (1 + abs(limit))
    return True if high <= limit else False if low > limit else None


def latched(log):
    """Return the value of an `after`, from a log of (time, after, until)."""
    _, after, until = log[-1]
    if until:
        return False
    cleared = max((n for n, entry in enumerate(log) if entry[2]), default=0)
    seen = [entry[1] for entry in log[cleared:] if entry[1] is not None]
    if (False, True) in pairwise(seen):
        return None if until is None else True
    is_unexplained = seen[:1] == [True] and not (log[cleared][2] and log[cleared][1])
    return None if is_unexplained or after is None else False
