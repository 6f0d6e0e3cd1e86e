"""Tells a log of samples, taken at a steady interval, from a log of changes."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

#: A log is of samples if at least this share of its rows are the same time apart.
_REGULAR = 0.8
#: With fewer rows than this, that may be chance.
_FEWEST_SAMPLES = 20


def sampling_interval(times: Sequence[float]) -> float | None:
    """Return the seconds between some sorted, distinct times, if that is steady."""
    steps = Counter(round(later - time) for time, later in pairwise(times))
    step = max(steps, key=steps.__getitem__, default=0)
    usual = sum(n for each, n in steps.items() if abs(each - step) <= step / 10)
    return step if usual >= _REGULAR * steps.total() else None


def last_sample_lasts(times: Sequence[float]) -> float:
    """Return for how long the last row stands: in a log of samples, as long as any."""
    return (len(times) >= _FEWEST_SAMPLES and sampling_interval(times)) or 0.0
