"""Decides whether a situation's conditions have stayed apart for a reason.

Suppose that the trigger and the conditions had nothing to do with each other. Then each
time that one of them came, the others would have been true as often as they are at any
time. If they never were, and chance would rarely bring that about, they are related.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf, prod

from ...analysis.iteration import group_by
from ...analysis.report.situation import Situation
from ...analysis.rules import Pinned
from ...logic.build import all_of
from ...logic.formula import Clock, Formula, contains
from ...logic.polarity import conjuncts
from .recorded_values import Evaluation, Snapshot, entities_read, readings

#: The probability of never meeting by chance, above which nothing is concluded.
SIGNIFICANCE = 0.05
#: On how many days the trigger, and each condition, must have come.
FEWEST_DAYS = 5
#: On how many days the home must have been observed, to include a weekend.
FEWEST_DAYS_OBSERVED = 7
#: The seconds between two looks at the conditions.
SAMPLING = 300
_HOUR, _DAY = 3600, 86400
#: What a few days say nothing about.
_SEASONAL = {Clock("day"), Clock("month"), Clock("sunrise"), Clock("sunset")}


@dataclass(slots=True)
class _Frequency:
    """The hours and days in which something began. A burst counts only once."""

    hours: int = 0
    days: int = 0
    last: float = -inf

    def add(self, time: float) -> None:
        self.hours += time // _HOUR != self.last // _HOUR
        self.days += time // _DAY != self.last // _DAY
        self.last = time


@dataclass(slots=True)
class _Condition:
    """A test of the home's state, and how it has come out in the samples."""

    test: Formula
    samples: int = 0
    was_true: bool = True
    onsets: _Frequency = field(default_factory=_Frequency)
    presence: _Frequency = field(default_factory=_Frequency)


class Coincidence:
    """The statistics of how often a situation's event and its conditions each came."""

    def __init__(self, situation: Situation) -> None:
        tests, sources = conjuncts(situation.claim), {*situation.event.sources}
        self._of_event = [
            t for t in tests if contains(Pinned, t) or sources & entities_read(t)
        ]
        others = (test for test in tests if test not in self._of_event)
        # Tests of the same readings are related anyway, so they are one condition.
        alike = group_by(others, lambda test: frozenset(readings(test)))
        self._conditions = [_Condition(all_of(some)) for some in alike.values()]
        #: How many events could have set it off, and the time of the last.
        self.events, self.last_event = 0, -inf
        self._firing, self._observed = _Frequency(), _Frequency()
        self._samples = self._samples_together = 0
        self._next_sample = -inf
        #: Whether the conditions may have met, or nothing is to be concluded anyway.
        self._is_open = not (
            self._conditions
            and situation.is_only_way
            and situation.is_immediate
            and not (situation.unusual or situation.is_harmless)
            and _SEASONAL.isdisjoint(readings(situation.claim))
        )

    def skip_to(self, time: float) -> None:
        """Take no samples before a time, as Home Assistant was not running."""
        self._next_sample = time + SAMPLING / 2

    def sample_until(self, time: float, home: Callable[[float], Snapshot]) -> None:
        """Take the samples that are due before a time."""
        while not self._is_open and (now := self._next_sample) < time:
            self._next_sample += SAMPLING
            if (outcomes := self._outcomes(Evaluation(home(now).read))) is None:
                continue
            self._samples += 1
            self._samples_together += all(outcomes)
            self._observed.add(now)
            for condition, is_true in zip(self._conditions, outcomes, strict=True):
                if is_true:
                    condition.samples += 1
                    condition.presence.add(now)
                if is_true and not condition.was_true:
                    condition.onsets.add(now)
                condition.was_true = is_true

    def note_event(self, time: float, event: Evaluation) -> None:
        """Take in an event that has fired the trigger."""
        if self._is_open or (outcomes := self._outcomes(event)) is None:
            return
        own = [*map(event.holds, self._of_event)]
        if all(outcomes) and False not in own:
            self._is_open = True
        elif all(own):
            self.events, self.last_event = self.events + 1, time
            self._firing.add(time)

    @property
    def stays_apart(self) -> bool:
        """Whether all the parts came often, and never together."""
        parts = [self._firing, *(each.presence for each in self._conditions)]
        return (
            not self._is_open
            and self._observed.days >= FEWEST_DAYS_OBSERVED
            and all(part.days >= FEWEST_DAYS for part in parts)
            and self._chance_of_never_meeting() < SIGNIFICANCE
        )

    def _outcomes(self, moment: Evaluation) -> list[bool] | None:
        outcomes = [moment.holds(each.test) for each in self._conditions]
        return None if None in outcomes else [*map(bool, outcomes)]

    def _chance_of_never_meeting(self) -> float:
        if self._samples_together:  # So it is the event that has kept away.
            return (1 - self._samples_together / self._samples) ** self._firing.hours
        # Each time that one condition began, the others might all have been true.
        shares = [each.samples / self._samples for each in self._conditions]
        return prod(
            (1 - prod(shares) / share) ** each.onsets.hours
            for each, share in zip(self._conditions, shares, strict=True)
        )
