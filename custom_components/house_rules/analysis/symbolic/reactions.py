"""Runs the other automations that react to a run, and may undo what it did."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import islice

from ...logic.build import all_of, any_of, compare, definitely, implies, negate
from ...logic.formula import FALSE, Const, Field, Formula
from ..rules import TIMER_LENGTH, Rule, Wait, element_of, payload, reading
from .context import AnalysisContext, distances
from .events import TriggeringEvent, due, period
from .grounding import Instance
from .hours import WEEKDAY, Stretch, is_fixed_delay, roughly_later
from .runs import EntryPath, EnvironmentModel, SymbolicRun
from .state import TIME, State, same
from .suspects import helpful_paths

#: How many automations may pass a change on before one of them puts it right.
LONGEST_CHAIN = 3
TIMER_FINISHED = "event:timer.finished"


class Reactions:
    """The runs that react to a run within some seconds, and the state they leave.

    Only rules that can help the policy are run. Those that its own violation
    triggers count only if `seconds` is infinite, since they cannot prevent it. Those
    with a time trigger run if it is due in `stretch`, and that is fixed.
    """

    def __init__(  # noqa: PLR0913 - half of them are keywords
        self,
        analysis: AnalysisContext,
        run: SymbolicRun,
        instance: Instance,
        seconds: float,
        *,
        environment: EnvironmentModel,
        stretch: Stretch,
        hopeful: bool = False,
        only: EntryPath | None = None,
    ) -> None:
        """With `hopeful`, every wait of unknown length is over in time.

        With `only`, just that path is run, and those that lead to it.
        """
        self._route = with_short_waits if hopeful else lambda path: path
        self._analysis, self._seconds = analysis, seconds
        self._environment = environment
        writers = [only] if only else analysis.once(helpful_paths, instance)
        near = distances(writers, analysis.leaders.__getitem__, LONGEST_CHAIN - 1)
        self._waiting = {
            path: distance
            for path, distance in near.items()
            if path.start is not run.path.start
            and (seconds == math.inf or path.trigger.breach_of != instance.policy.id)
        }
        whole = SymbolicRun(
            self._route(run.path),
            run.cause,
            run.first,
            environment=environment,
            patience=seconds,
        )
        self.state = whole.state
        self.runs = [whole]
        sources = {*analysis.sources(run.path.start)}
        for path in [*self._waiting]:
            if not sources.isdisjoint(analysis.sources(path.start)):
                ahead = (path.trigger.hold or 0) - (run.path.trigger.hold or 0)
                self._react(path, run.cause, max(ahead, 0))
        self._follow_from(0)
        first_timed = len(self.runs)
        for path in [*self._waiting]:
            if (gap := period(path.trigger)) < math.inf:
                tick = TriggeringEvent(self.state, self.state)
                self._react(path.on_any_event(), tick, gap)
            elif stretch.is_fixed and (at := due(path.trigger)):
                self._react_at(path, self.state.value(at), stretch)
        self._follow_from(first_timed)
        #: Whether every wait in these runs does end.
        self.completes = all_of(each.completes for each in self.runs)

    def wrote(self, field: Field) -> Formula:
        """Return whether one of the runs is the last to set a field."""
        return any_of(run.wrote(field, self.state) for run in self.runs)

    def throughout(self, test: Callable[[State], Formula]) -> Formula:
        """Return whether a test is true whenever one of the runs waits or has ended."""
        pauses = (
            implies(effect.guard, test(effect.before))
            for run in self.runs
            for effect in run.latest
            if isinstance(effect.step, Wait)
        )
        return all_of([*pauses, *(test(run.state) for run in self.runs)])

    def _react_at(self, path: EntryPath, time: Formula, stretch: Stretch) -> None:
        """Run a rule if the clock passes its time."""
        if (passes := stretch.includes(time)) is not FALSE:
            clock = {leaf: self.state.read(leaf) for leaf in (TIME, WEEKDAY)}
            until = Stretch.between(stretch.start, time, 0)
            then = until.at_end(self.state)
            cause = TriggeringEvent(then, then, passes)
            self._react(path, cause, until.seconds, then)
            self.state = self.state.set(clock)

    def _follow_from(self, first: int) -> None:
        for run in islice(self.runs, first, None):  # It grows as reactions are added.
            self._follow(run)

    def _follow(self, run: SymbolicRun) -> None:
        analysis = self._analysis
        for path in [*self._waiting]:
            sources = analysis.sources(path.start)
            cause = run.causes(path.start, sources, run.effects)
            if self._react(path, cause, path.trigger.hold):
                continue
            for timer, seconds, finish in self._timers(run):
                if timer in sources or TIMER_FINISHED in sources:
                    self._react(path, finish, seconds)

    def _timers(self, run: SymbolicRun) -> Iterator[tuple[str, float, TriggeringEvent]]:
        """Yield the timers that a run may start, with their lengths and their ends."""
        for field in self._analysis.writes.get(run.path.start, ()):
            timer = element_of(field)
            if timer.startswith("timer.") and field is reading(timer):
                running = same(self.state.read(field), Const("active"))
                named = payload(TIMER_FINISHED, "entity_id")
                over = self.state.set({field: Const("idle"), named: Const(timer)})
                length = run.state.read(reading(timer, TIMER_LENGTH))
                seconds = length.value if isinstance(length, Const) else None
                happens = all_of([run.wrote(field), running])
                finish = TriggeringEvent(self.state, over, happens)
                yield timer, seconds if isinstance(seconds, int | float) else 0, finish

    def _react(
        self,
        path: EntryPath,
        cause: TriggeringEvent,
        after: float | None,
        state: State | None = None,
    ) -> bool:
        """Run a rule if a cause fires it in time. Return whether it may."""
        left = self._seconds - (after or 0)
        if left < 0 or cause.fires(path.trigger) is FALSE:
            return False
        state = state or roughly_later(self.state, after or 0)
        run = SymbolicRun(
            self._route(path),
            cause,
            state,
            environment=self._environment,
            patience=left,
            optional=True,
        )
        self._waiting.pop(path, None)
        self.runs.append(run)
        self.state = run.state.set({TIME: self.state.read(TIME)})
        return True


def with_short_waits(path: EntryPath) -> EntryPath:
    """Return a path that gets through every wait of unknown length."""
    steps = enumerate(path.start.steps, 1)
    waits = [n for n, s in steps if isinstance(s, Wait) and not is_fixed_delay(s)]
    return replace(path, through=max([path.through, *waits]))


def after_other_rules(
    analysis: AnalysisContext,
    path: EntryPath,
    cause: TriggeringEvent,
    fields: Collection[Field],
    excluded: Collection[Rule],
) -> State:
    """Return the state after an event and the other rules that it must start.

    A time trigger that has passed since the last event counts too. Only rules that set
    one of `fields` are run, and not the `excluded` ones, which the caller runs itself.
    """
    sources, hold = {*analysis.sources(path.start)}, path.trigger.hold or 0
    time_passes = cause.after.read(TIME) is not cause.before.read(TIME)
    state = cause.after
    for other in analysis.writing(fields):
        trigger = other.trigger
        if other.start is path.start or (trigger.hold or 0) > hold:
            continue
        if time_passes and (at := due(trigger)):
            then = {TIME: cause.before.value(at), WEEKDAY: cause.before.read(WEEKDAY)}
            passed = TriggeringEvent(state, state, _passed(cause, then[TIME]))
            run = SymbolicRun(
                other.on_any_event(), passed, state.set(then), optional=True
            )
            state = run.state.set({leaf: cause.after.read(leaf) for leaf in then})
        elif other.rule not in excluded and sources.intersection(
            analysis.sources(other.start)
        ):
            state = SymbolicRun(other, cause, state, optional=True).state
    return state


def _passed(cause: TriggeringEvent, time: Formula) -> Formula:
    """Return whether the clock passes a time of day on its way to an event."""
    start, end = cause.before.read(TIME), cause.after.read(TIME)
    after_start = negate(compare("<=", time, start))
    before_end = negate(compare("<=", end, time))
    same_day = same(cause.before.read(WEEKDAY), cause.after.read(WEEKDAY))
    forward = negate(compare("<", end, start))
    between = any_of([negate(same_day), all_of([after_start, before_end])])
    over_midnight = all_of([negate(forward), any_of([after_start, before_end])])
    return definitely(any_of([all_of([forward, between]), over_midnight]))
