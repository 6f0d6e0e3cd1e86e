"""Works out when a test is true each day, if only fixed schedules have a say in it."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, pairwise, product
from typing import NamedTuple

from ...logic.formula import TRUE, Clock, Const, Field, Formula, Value
from ..rules import CLOCK, Command, Rule, Trigger, TriggerPath, Wait, reading
from ..solver import Model
from .context import AnalysisContext
from .events import due
from .hours import HOUR, is_fixed_delay
from .state import DAY, TIME

#: The most runs in a day that are followed, of one automation.
MOST_RUNS = 1440


class NotScheduled(Exception):
    """The error raised when more than the time of day decides a test."""


class Setting(NamedTuple):
    """A value that an automation gives to a field at a time of day."""

    time: float
    field: Field
    value: Value
    rule: Rule


class Span(NamedTuple):
    """A stretch of the day in which a test is true, and who begins and ends it."""

    start: float
    end: float
    rules: tuple[Rule, ...]


class Timetable:
    """The stretches of each day in which a test is true. The last may pass midnight."""

    def __init__(self, analysis: AnalysisContext, test: Formula) -> None:
        """Follow the automations that set its fields, or raise `NotScheduled`."""
        fields = analysis.fields(test)
        rules = dict.fromkeys(path.rule for path in analysis.writing(fields))
        if analysis.writing(reading(rule.entity_id) for rule in rules):
            raise NotScheduled  # One of them may be switched off.
        settings = [each for rule in rules for each in _settings(rule, fields)]
        settings.sort(key=lambda setting: setting.time)
        if any(
            a.time == b.time and a.rule is not b.rule for a, b in pairwise(settings)
        ):
            raise NotScheduled  # That is a race.
        self.spans = [*_spans(analysis.root.value(test), settings)]
        self._starts = [span.start for span in self.spans]
        self._seconds = [0, *accumulate(span.end - span.start for span in self.spans)]

    def starts(self, time: float) -> float:
        """Return a running count of the stretches that have begun by a time."""
        days, rest = divmod(time, DAY)
        return days * len(self.spans) + bisect_right(self._starts, rest)

    def total_time(self, time: float) -> float:
        """Return a running count of the seconds for which the test has been true."""
        days, rest = divmod(time, DAY)
        begun = bisect_right(self._starts, rest)
        last_end = self.spans[begun - 1].end - (0 if begun else DAY)
        return days * self._seconds[-1] + self._seconds[begun] - max(last_end - rest, 0)


def _spans(test: Formula, settings: Sequence[Setting]) -> Iterator[Span]:
    """Yield the stretches that begin in a day, which starts as the last one ended."""
    values: dict[Formula, Value] = {each.field: each.value for each in settings}

    def is_true() -> bool:
        if (outcome := Model(values, certain=True).value(test)) is None:
            raise NotScheduled
        return bool(outcome)

    was_true, begun = is_true(), None
    for day, setting in product((0, DAY), settings):
        values[setting.field] = setting.value
        if was_true == (was_true := is_true()):
            continue
        if was_true and not day:
            begun = setting
        elif begun and not was_true:
            yield Span(begun.time, day + setting.time, (begun.rule, setting.rule))
            begun = None


def _settings(rule: Rule, fields: Collection[Field]) -> Iterator[Setting]:
    if rule.gaps:
        raise NotScheduled
    runs = [(time, start) for start in rule.starts for time in _times(start.trigger)]
    runs.sort(key=lambda run: run[0])
    if not 0 < len(runs) <= MOST_RUNS:
        raise NotScheduled
    following = [*(time for time, _ in runs[1:]), runs[0][0] + DAY]
    for (time, start), next_time in zip(runs, following, strict=True):
        yield from _run(rule, start, fields, time, next_time)


def _run(
    rule: Rule, start: TriggerPath, fields: Collection[Field], time: float, end: float
) -> Iterator[Setting]:
    """Yield what one run sets. It must check nothing, and be over before `end`."""
    if start.condition is not TRUE:
        raise NotScheduled
    for step in start.steps:
        if isinstance(step, Wait):
            time += step.seconds or 0
            if step.guard is not TRUE or not is_fixed_delay(step) or time >= end:
                raise NotScheduled
        for write in step.writes if isinstance(step, Command) else ():
            if write.target in fields:
                is_sure = step.guard is TRUE and write.when is TRUE
                if not (is_sure and isinstance(write.value, Const)):
                    raise NotScheduled
                yield Setting(time % DAY, write.target, write.value.value, rule)


def _times(trigger: Trigger) -> list[float]:
    """Return the times at which a trigger fires on every day."""

    def fires(clock: dict[Formula, Value]) -> Value:
        return Model(clock, certain=True).value(trigger.fires)

    if trigger.sources != (CLOCK,):
        raise NotScheduled
    match due(trigger):
        case Const(int(time) | float(time)) if fires({TIME: time}):
            return [time]
    units = Clock("hour"), Clock("minute"), TIME
    allowed = [
        [value for value in range(count) if fires({unit: value}) is not False]
        for unit, count in zip(units, (24, 60, 60), strict=True)
    ]
    if not all(allowed) or not fires(
        {u: a[0] for u, a in zip(units, allowed, strict=True)}
    ):
        raise NotScheduled
    return [hour * HOUR + minute * 60 + s for hour, minute, s in product(*allowed)]
