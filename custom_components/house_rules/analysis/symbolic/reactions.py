"""What the other automations do about a run. They may put right what it did."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

from ...logic.build import all_of, any_of, compare, definitely, negate
from ...logic.formula import FALSE, TRUE, Clock, Const, Field, Formula
from ..rules import TIMER_LENGTH, Rule, element_of, payload, reading
from .context import AnalysisContext, distances
from .events import TriggeringEvent, due, period
from .runs import EntryPath, EnvironmentModel, SymbolicRun
from .state import TIME, State, same

#: How many automations may pass a change on before one of them puts it right.
LONGEST_CHAIN = 3
TIMER_FINISHED = "event:timer.finished"


class Aftermath:
    """The state some seconds after a run, as far as some fields of a policy go.

    What the policy's own episode sets off counts only in the end: it prevents nothing.
    """

    def __init__(
        self,
        analysis: AnalysisContext,
        run: SymbolicRun,
        fields: Collection[Field],
        seconds: float,
        *,
        environment: EnvironmentModel,
        policy: str,
    ) -> None:
        self._analysis, self._seconds, self._environment = (
            analysis,
            seconds,
            environment,
        )
        writers = analysis.writing(fields)
        self._waiting = distances(
            writers, analysis.leaders.__getitem__, LONGEST_CHAIN - 1
        )
        self._waiting = {
            way: distance
            for way, distance in self._waiting.items()
            if way.start is not run.way.start
            and (seconds == math.inf or way.start.trigger.breach_of != policy)
        }
        whole = SymbolicRun(
            run.way, run.cause, run.first, environment=environment, patience=seconds
        )
        self.state = whole.state
        self._runs = [whole]
        sources = {*analysis.sources(run.way.start)}
        for way in [*self._waiting]:
            if not sources.isdisjoint(analysis.sources(way.start)):
                self._react(way, run.cause, way.start.trigger.hold)
        for earlier in self._runs:  # It grows as reactions are added.
            self._follow(earlier)
        for way in [*self._waiting]:
            if (gap := period(way.start.trigger)) < math.inf:
                self._react(
                    _on_demand(way), TriggeringEvent(self.state, self.state), gap
                )
        #: That whatever these runs wait for does come about.
        self.completes = all_of(each.completes for each in self._runs)

    def wrote(self, field: Field) -> Formula:
        """Return whether one of the other automations has the last word on a field."""
        return any_of(run.wrote(field, self.state) for run in self._runs[1:])

    def _follow(self, run: SymbolicRun) -> None:
        analysis = self._analysis
        for way in [*self._waiting]:
            sources = analysis.sources(way.start)
            cause = run.causes(way.start, sources, run.effects)
            if self._react(way, cause, way.start.trigger.hold):
                continue
            for timer, seconds, finish in self._timers(run):
                if timer in sources or TIMER_FINISHED in sources:
                    self._react(way, finish, seconds)

    def _timers(self, run: SymbolicRun) -> Iterator[tuple[str, float, TriggeringEvent]]:
        """Yield the timers that a run may start, with their lengths and their ends."""
        for field in self._analysis.writes.get(run.way.start, ()):
            timer = element_of(field)
            if timer.startswith("timer.") and field is reading(timer):
                running = same(self.state.read(field), Const("active"))
                named = payload(TIMER_FINISHED, "entity_id")
                over = self.state.set({field: Const("idle"), named: Const(timer)})
                length = run.state.read(reading(timer, TIMER_LENGTH))
                seconds = length.value if isinstance(length, Const) else None
                yield (
                    timer,
                    seconds if isinstance(seconds, int | float) else 0,
                    TriggeringEvent(
                        self.state, over, all_of([run.wrote(field), running])
                    ),
                )

    def _react(
        self, way: EntryPath, cause: TriggeringEvent, after: float | None
    ) -> bool:
        """Run a rule if a cause fires it in time. Return whether it may."""
        left = self._seconds - (after or 0)
        if left < 0 or cause.fires(way.start.trigger) is FALSE:
            return False
        state = self.state.later(after or 0)
        run = SymbolicRun(
            way,
            cause,
            state,
            environment=self._environment,
            patience=left,
            optional=True,
        )
        self._waiting.pop(way, None)
        self._runs.append(run)
        self.state = run.state.set({TIME: self.state.read(TIME)})
        return True


def bystanders(
    analysis: AnalysisContext,
    way: EntryPath,
    cause: TriggeringEvent,
    fields: Collection[Field],
    cast: Collection[Rule],
) -> State:
    """Return the state after an event, and after the rules that it cannot but start.

    A schedule that has passed since the last event counts too. Only rules that set
    one of some fields matter, and those of the `cast` have their own turn.
    """
    sources, hold = {*analysis.sources(way.start)}, way.start.trigger.hold or 0
    time_passes = cause.after.read(TIME) is not cause.before.read(TIME)
    state = cause.after
    for other in analysis.writing(fields):
        trigger = other.start.trigger
        if other.start is way.start or (trigger.hold or 0) > hold:
            continue
        if time_passes and (at := due(trigger)):
            then = {TIME: cause.before.value(at), _WEEKDAY: cause.before.read(_WEEKDAY)}
            passed = TriggeringEvent(state, state, _passed(cause, then[TIME]))
            run = SymbolicRun(_on_demand(other), passed, state.set(then), optional=True)
            state = run.state.set({leaf: cause.after.read(leaf) for leaf in then})
        elif other.rule not in cast and sources.intersection(
            analysis.sources(other.start)
        ):
            state = SymbolicRun(other, cause, state, optional=True).state
    return state


_WEEKDAY = Clock("weekday")


def _passed(cause: TriggeringEvent, time: Formula) -> Formula:
    """Return whether the clock passes a time of day on its way to an event."""
    start, end = cause.before.read(TIME), cause.after.read(TIME)
    after_start = negate(compare("<=", time, start))
    before_end = negate(compare("<=", end, time))
    same_day = same(cause.before.read(_WEEKDAY), cause.after.read(_WEEKDAY))
    forward = negate(compare("<", end, start))
    return definitely(
        any_of(
            [
                all_of(
                    [
                        forward,
                        any_of([negate(same_day), all_of([after_start, before_end])]),
                    ]
                ),
                all_of([negate(forward), any_of([after_start, before_end])]),
            ]
        )
    )


def _on_demand(way: EntryPath) -> EntryPath:
    """Return a way that any cause starts, for when its time is known to come."""
    trigger = replace(way.start.trigger, fires=TRUE)
    return replace(way, start=replace(way.start, trigger=trigger))
