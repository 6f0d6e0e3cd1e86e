"""Stretches of the day, and the times at which the clock alone changes a test."""

from dataclasses import dataclass

from ...logic.build import all_of, any_of, apply, compare, definitely, negate
from ...logic.formula import TRUE, Clock, Compare, Const, Field, Formula, contains, walk
from ..home_protocol import HomeFacts
from ..rules import Wait
from .state import DAY, TIME, State, either

HOUR = 3600
WEEKDAY = Clock("weekday")


@dataclass(frozen=True, slots=True)
class Stretch:
    """The hours from one time of day to the next time that the clock shows another."""

    start: Formula
    end: Formula
    #: How long it is, or the longest that it can be if that is not fixed.
    seconds: float

    @classmethod
    def of(cls, start: Formula, seconds: float) -> Stretch:
        """Return the stretch of some length."""
        return cls(start, _shifted(start, seconds), seconds)

    @classmethod
    def between(cls, start: Formula, end: Formula, longest: float) -> Stretch:
        """Return the stretch between two times that are at most so far apart."""
        match apply("%", apply("-", end, start), Const(DAY)):
            case Const(int(seconds) | float(seconds)):
                return cls(start, end, seconds)
        return cls(start, end, longest)

    def extended(self, seconds: float) -> Stretch:
        """Return this with a later end."""
        return Stretch(self.start, _shifted(self.end, seconds), self.seconds + seconds)

    @property
    def is_fixed(self) -> bool:
        """Whether it starts at a known time, and takes any."""
        return isinstance(self.start, Const) and self.seconds > 0

    @property
    def passes_midnight(self) -> Formula:
        """Whether it ends on the next day."""
        return definitely(compare("<", self.end, self.start))

    def includes(self, time: Formula) -> Formula:
        """Return whether the clock passes a time of day, after the start."""
        if self.seconds >= DAY:
            return TRUE
        sides = [
            definitely(negate(compare("<=", time, self.start))),
            definitely(compare("<=", time, self.end)),
        ]
        return either(self.passes_midnight, any_of(sides), all_of(sides))

    def at_end(self, state: State) -> State:
        """Return a state with the clock moved to the end."""
        if self.end is self.start:
            return state.set({TIME: self.end})
        today = state.read(WEEKDAY)
        tomorrow = apply("%", apply("+", today, Const(1)), Const(7))
        weekday = either(self.passes_midnight, tomorrow, today)
        return state.set({TIME: self.end, WEEKDAY: weekday})


def is_fixed_delay(wait: Wait) -> bool:
    """Return whether it is known how long a wait takes."""
    return wait.is_delay and wait.seconds is not None


def roughly_later(state: State, seconds: float, when: Formula = TRUE) -> State:
    """Return the state some time later. A time of day that is not fixed stays as it is.

    That spares the solver the moments just before every limit, which are rare anyway.
    """
    time, later = state.read(TIME), state.later(seconds, when)
    return later if isinstance(time, Const) else later.set({TIME: time})


def likely_sun(home: HomeFacts) -> Formula:
    """Return whether the sun rises and sets at times that are likely for a home."""
    return all_of(
        compare(relation, event, Const(limit))
        for event in (Clock("sunrise"), Clock("sunset"))
        if (likely := home.domain(event).likely)
        for relation, limit in zip((">=", "<="), likely, strict=True)
    )


def turning_points(test: Formula) -> list[Formula]:
    """Return the times of day just after which a test may have another outcome."""
    points: list[Formula] = []
    for node in walk(test):
        if node is WEEKDAY:
            points.append(Const(0))
        elif isinstance(node, Compare):
            points += _limits(node.left, node.right) + _limits(node.right, node.left)
    return [_shifted(point, 1) for point in dict.fromkeys(points)]


def _limits(clock: Formula, limit: Formula) -> list[Formula]:
    if clock is TIME:
        return [] if contains(Field, limit) or TIME in walk(limit) else [limit]
    if clock is apply("//", TIME, Const(HOUR)) and isinstance(limit, Const):
        hours = limit.value if isinstance(limit.value, tuple) else (limit.value,)
        whole = (hour for hour in hours if isinstance(hour, int))
        return [Const((hour + n) * HOUR) for hour in whole for n in (0, 1)]
    return []


def _shifted(time: Formula, seconds: float) -> Formula:
    if not seconds:
        return time
    return apply("%", apply("+", time, Const(seconds)), Const(DAY))
