"""Each statistic of a trace: its value, and the time at which it crosses a level."""

from math import inf, nextafter

from ...logic.formula import Statistic
from .timeline import Events, Peaks
from .trace import ANY_READING, Estimate, Range, Trace


class _Integral(Trace):
    """A trace whose statistic follows from an area, and so moves between changes."""

    def _crossing(
        self,
        now: float,
        excess: float,
        inflow: float,
        outflow: tuple[float, float],
        outflows: tuple[float, float],
    ) -> float:
        """Return a time before which an area does not pass a level.

        The area is `excess` above the level. It gains `inflow` each second and loses
        what slides out: the `outflow` until its time, and later any within `outflows`.
        Far from the level, that range lets many pieces leave without a timer for each.
        """
        if not self._extent.slides:
            outflow, outflows = (0.0, inf), (0.0, 0.0)
        towards = -1 if excess > 0 else 1
        fastest = towards * (inflow - outflows[excess > 0])
        if fastest <= 0:
            return inf
        speed = towards * (inflow - outflow[0])
        exact = now + abs(excess) / speed if speed > 0 else inf
        return max(min(exact, outflow[1]), now + abs(excess) / fastest)


class Mean(_Integral):
    """The mean of the readings, weighted by time. Missing time has no weight."""

    def _estimate(self, now: float) -> Estimate:
        seen = now - self._began - self._missing
        mean = self._area(now) / seen if seen > 1e-6 else self._value
        if mean is None or not self._is_full(now):
            return Estimate(mean)
        return Estimate(mean, mean, mean)

    def _steady_until(self, now: float, level: float) -> float:
        if (value := self._value) is None or not self._is_full(now):
            return self._fills(now)
        lowest = min(self._readings.lowest, value) - level
        highest = max(self._readings.highest, value) - level
        if lowest > 0 or highest < 0:
            return inf
        excess = self._area(now) - level * (now - self._began - self._missing)
        oldest, gap, until = self._oldest()
        outflows = lowest, highest
        outflow = oldest - level * (1 - gap), until
        return self._crossing(now, excess, value - level, outflow, outflows)

    def _calm_range(self, level: float) -> Range:
        assert self._value is not None
        if self._first > self._began:
            return ANY_READING
        if max(self._readings.highest, self._value) < level:
            return -inf, level
        if min(self._readings.lowest, self._value) > level:
            return level, inf
        return super()._calm_range(level)


class TotalTime(_Integral):
    """How long a test was true. It may also have been for all of the missing time."""

    is_test = True

    def _estimate(self, now: float) -> Estimate:
        seconds = self._area(now)
        return Estimate(seconds, seconds, seconds + self._missing)

    def _steady_until(self, now: float, level: float) -> float:
        excess, value = self._area(now) - level, self._value
        oldest, gap, until = self._oldest()
        return min(
            self._crossing(now, excess, value == 1, (oldest, until), (0, 1)),
            self._crossing(
                now, excess + self._missing, value != 0, (oldest + gap, until), (0, 1)
            ),
        )


class Change(Trace):
    """The present reading, less that at the window's beginning."""

    def _estimate(self, now: float) -> Estimate:
        del now
        if self._value is None or (self._gaps and self._gaps.oldest()[1]):
            return Estimate(None)
        change = self._value - self._readings.oldest()[1] if self._readings else 0.0
        if self._first > self._began:
            return Estimate(change)
        return Estimate(change, change, change)

    def _steady_until(self, now: float, level: float) -> float:
        del now
        if (value := self._value) is None:
            return inf
        if self._first > self._began:
            return self._extent.leaves(self._first)
        lowest = min(self._readings.lowest, value)
        highest = max(self._readings.highest, value)
        if self._missing or lowest <= value - level <= highest:
            return self._oldest()[2]
        return inf

    def _calm_range(self, level: float) -> Range:
        return ANY_READING if self._first > self._began else super()._calm_range(level)


class Max(Trace):
    """The highest reading. A higher one may have been missed."""

    timeline = Peaks

    def _add(self, end: float, value: float | None) -> None:
        self._readings.extend(end, -inf if value is None else value)

    def _peak(self) -> float:
        earlier = self._readings.oldest()[1] if self._readings else -inf
        return earlier if self._value is None else max(earlier, self._value)

    def _estimate(self, now: float) -> Estimate:
        if (peak := self._peak()) == -inf:
            return Estimate(None)
        return Estimate(peak, peak, peak if self._is_full(now) else inf)

    def _steady_until(self, now: float, level: float) -> float:
        end, peak = self._readings.oldest() if self._readings else (inf, -inf)
        return min(self._fills(now), self._extent.leaves(end) if peak >= level else inf)

    def _calm_range(self, level: float) -> Range:
        level *= self.sign
        return (-inf, level) if self._peak() < level else super()._calm_range(level)


class Min(Max):
    """The lowest reading, which is kept as the highest of their negatives."""

    sign = -1

    def _estimate(self, now: float) -> Estimate:
        seen, low, high = super()._estimate(now)
        return Estimate(None if seen is None else -seen, -high, -low)

    def _steady_until(self, now: float, level: float) -> float:
        return super()._steady_until(now, -level)


class Starts(Trace):
    """How often a test became true. A start within a gap dates from its beginning."""

    is_test = True
    timeline = Events
    _readings: Events

    def _notice(self, now: float, value: float | None) -> None:
        if value and self._last == 0:
            self._readings.extend(self._since if self._value is None else now, 1)

    def _add(self, end: float, value: float | None) -> None:
        pass

    def _forget(self, time: float) -> None:
        # A start at midnight belongs to the new day.
        self._readings.forget(time if self._extent.slides else nextafter(time, -inf))

    def _estimate(self, now: float) -> Estimate:
        count = self._readings.count
        return Estimate(count, count, count if self._is_full(now) else inf)

    def _steady_until(self, now: float, level: float) -> float:
        may_fall = self._readings and self._readings.count >= level
        falls = self._extent.leaves(self._readings.oldest()[0]) if may_fall else inf
        return min(self._fills(now), falls)


TRACES: dict[Statistic, type[Trace]] = {
    "mean": Mean,
    "min": Min,
    "max": Max,
    "change": Change,
    "total_time": TotalTime,
    "starts": Starts,
}
