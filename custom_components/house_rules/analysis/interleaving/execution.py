"""What follows one event, in the order in which Home Assistant does it.

Devices report at once. A change of state reaches its listeners there and then, in the
middle of the run that made it, unless another is being passed on: then it queues. All
else waits for some turns of the event loop, whose numbers were read from Home
Assistant's source and are checked by `tests/sandbox/differential`.
"""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, cmp_to_key, partial
from itertools import count

from ...logic.build import compare, definitely
from ...logic.formula import Const, Field, Formula
from ..rules import (
    SCENES,
    Command,
    Rule,
    Signal,
    Step,
    TimeMark,
    Wait,
    is_entity,
    reading,
)
from ..symbolic.events import TriggeringEvent
from ..symbolic.runs import EntryPath
from ..symbolic.state import NOW, TIME
from .choices import Choices
from .participants import Participants
from .stepped_run import LastWrite, PendingEvent, SteppedRun, by_entity

#: By mode, with Home Assistant's default `max`.
_MOST_AT_ONCE = {"single": 1, "queued": 10, "parallel": 10}
#: After these, timestamps stand still: comparing them for each lap is too much work.
_RUNS_WITH_DATES = 5

type Pause = tuple[float, int]
"""Some seconds, and then some turns of the event loop."""
type Instant = tuple[float, int, int]
"""The seconds, which of the timers that end then it follows, and the turns since."""

_NEXT_TURN, _STOPPING, _FOR_EVER = (0, 1), (0, 7), (math.inf, 0)
_BEFORE_SCENE, _AFTER_SCENE = (0, 2), (0, 5)
#: The turns that it takes, once a run has paused inside it.
_LEAVING_A_BLOCK = 3
_ON = Const("on")


@dataclass(frozen=True, slots=True)
class Effort:
    """How far an event is followed."""

    #: The steps that are played, on all paths together.
    steps: int
    #: The runs after which a home is taken never to settle.
    runs: int
    #: The seconds from which a delay or a `for` is taken never to end.
    patience: float = math.inf


@dataclass(slots=True, eq=False)
class _Task:
    rule: Rule
    steps: Iterator[Pause] = field(init=False)
    is_stopped: bool = False


class Execution:
    """Plays an outside event to its end, along one path."""

    def __init__(
        self,
        participants: Participants,
        cue: PendingEvent,
        effort: Effort,
        choices: Choices,
    ) -> None:
        self.choices = choices
        #: The runs, in the order in which they start.
        self.parts: list[SteppedRun] = []
        #: The automations that were triggered in vain, since they were still running.
        self.dropped: set[Rule] = set()
        #: How many have been looked at, as a measure of work.
        self.steps = 0
        self._participants, self._effort = participants, effort
        self._said: list[tuple[Field, Formula]] = []
        self._state = self._first = cue.cause.after
        self._now: Instant = 0, 0, 0
        self._timer_queue: list[tuple[Instant, int, Callable[[], None]]] = []
        self._counter = count()
        self._queue: deque[PendingEvent] = deque()
        self._tasks: list[_Task] = []
        #: The triggers whose `for` is running out.
        self._holding: dict[EntryPath, PendingEvent] = {}
        self._announce(cue)
        while self._timer_queue and (
            self.settles or self._timer_queue[0][0][0] == self._now[0]
        ):
            when, _, work = heapq.heappop(self._timer_queue)
            self._advance(when)
            work()

    @property
    def settles(self) -> bool:
        """Whether the automations have come to rest, or may yet."""
        return len(self.parts) < self._effort.runs

    @cached_property
    def counts(self) -> bool:
        """Whether the last runs still set new values, and so may come to a limit."""
        half = len(self._said) // 2
        return not {*self._said[half:]} <= {*self._said[:half]}

    def _after(self, pause: Pause, work: Callable[[], None]) -> None:
        (time, timer, turn), (seconds, turns) = self._now, pause
        number = next(self._counter)
        when = (
            (time + seconds, number, turns) if seconds else (time, timer, turn + turns)
        )
        if seconds < self._effort.patience:
            heapq.heappush(self._timer_queue, (when, number, work))

    def _advance(self, when: Instant) -> None:
        if seconds := when[0] - self._now[0]:
            # By whole minutes, or each lap of a loop could be the one to end a window.
            clocks = {TIME: self._first.later(when[0] // 60 * 60).read(TIME)}
            if len(self.parts) > _RUNS_WITH_DATES:
                clocks[NOW] = self._state.read(NOW)
            self._state = self._state.later(seconds).set(clocks)
        self._now = when

    def _holds(self, rule: Rule, test: Formula) -> bool:
        return self.choices.holds(test, prefer=rule in self._participants.leads)

    def _announce(self, cue: PendingEvent) -> None:
        self._queue.append(cue)
        if len(self._queue) == 1:
            while self._queue:
                self._pass_on(self._queue[0])
                self._queue.popleft()

    def _pass_on(self, cue: PendingEvent) -> None:
        listeners = self._participants.listeners
        ways = {way: None for s in cue.sources for way in listeners.get(s, ())}
        for way in filter(self._holding.__contains__, ways):
            since = TriggeringEvent(self._holding[way].cause.before, cue.cause.after)
            if not self._holds(way.rule, since.fires(way.start.trigger)):
                del self._holding[way]
        fired = [
            way
            for way in ways
            if self._holds(way.rule, cue.cause.fires(way.start.trigger))
            and self._is_attached(way.rule)
        ]
        for way in sorted(fired, key=cmp_to_key(self._compare)):
            if hold := way.start.trigger.hold:
                self._holding[way] = cue
                self._after((hold, 0), partial(self._run_out, way, cue))
            elif any(map(is_entity, cue.sources)):
                self._trigger(way, cue)
            else:
                self._after(_NEXT_TURN, partial(self._trigger, way, cue))

    def _is_attached(self, rule: Rule) -> bool:
        return rule not in self._participants.switched or self._holds(
            rule,
            definitely(compare("==", self._state.read(reading(rule.entity_id)), _ON)),
        )

    def _compare(self, one: EntryPath, other: EntryPath) -> int:
        """Put two listeners in the order in which they were attached."""
        if one.rule is other.rule:
            starts = one.rule.starts
            return starts.index(one.start) - starts.index(other.start)
        keys = one.rule.key, other.rule.key
        alphabetical = self.choices.toss(frozenset(keys))
        return -1 if alphabetical == (keys[0] < keys[1]) else 1

    def _run_out(self, way: EntryPath, cue: PendingEvent) -> None:
        if self._holding.get(way) is cue:
            del self._holding[way]
            self._trigger(way, cue)

    def _trigger(self, way: EntryPath, cue: PendingEvent) -> None:
        rule = way.rule
        condition = cue.admits(way.start, self._state)
        if not self.settles or not self._holds(rule, condition):
            return
        running = self._running(rule)
        if len(running) >= _MOST_AT_ONCE.get(rule.mode, math.inf):
            self.dropped.add(rule)
            return
        task = _Task(rule)
        task.steps = self._perform(task, way, cue, self._now[0])
        self._tasks.append(task)
        if running and rule.mode == "restart":
            self._stop(running)
            self._after(_STOPPING, partial(self._resume, task))
        elif not running or rule.mode != "queued":
            self._resume(task)

    def _running(self, rule: Rule) -> list[_Task]:
        return [task for task in self._tasks if task.rule is rule]

    def _stop(self, tasks: Sequence[_Task]) -> None:
        for task in tasks:
            task.is_stopped = True
            self._after((0, 2), partial(self._end, task))

    def _resume(self, task: _Task) -> None:
        if not task.is_stopped and (pause := next(task.steps, None)):
            self._after(pause, partial(self._resume, task))
        else:
            self._end(task)

    def _end(self, task: _Task) -> None:
        if task in self._tasks:
            self._tasks.remove(task)
            if task.rule.mode == "queued" and (waiting := self._running(task.rule)):
                self._after(_NEXT_TURN, partial(self._resume, waiting[0]))

    def _perform(
        self, task: _Task, way: EntryPath, cue: PendingEvent, time: float
    ) -> Iterator[Pause]:
        self.parts.append(part := SteppedRun(way, cue, self._state, time))
        self._state = part.state
        paused_at = 1
        for index, step in self._participants.lines[way.start]:
            self.steps += 1
            if step.depth < paused_at:
                yield 0, _LEAVING_A_BLOCK * (paused_at - step.depth)
                paused_at = step.depth
            if task.is_stopped:
                return
            for pause in self._step(part, index, step):
                paused_at = step.depth
                yield pause

    def _step(self, part: SteppedRun, index: int, step: Step) -> Iterator[Pause]:
        if isinstance(step, TimeMark):
            part.take(index, step, self._state)
        elif not self._holds(part.rule, part.value(step.guard)):
            return
        elif isinstance(step, Command):
            yield from self._command(part, index, step)
        elif isinstance(step, Wait):
            yield from self._wait(part, step)
        elif isinstance(step, Signal):
            sent = TriggeringEvent(self._state, part.take(index, step, self._state))
            self._announce(PendingEvent(sent, (step.source,), part, index))

    def _wait(self, part: SteppedRun, wait: Wait) -> Iterator[Pause]:
        if wait.is_delay and wait.seconds is not None:
            yield wait.seconds, 2
        elif wait.test is None or not self._holds(
            part.rule, part.evaluate(wait.test, self._state)
        ):
            yield _FOR_EVER  # It takes another outside event.

    def _command(
        self, part: SteppedRun, index: int, command: Command
    ) -> Iterator[Pause]:
        if is_scene := command.action in SCENES:
            yield _BEFORE_SCENE
        if not command.writes:
            self._state = part.take(index, command, self._state)
        for entity, piece in by_entity(command).items():
            before = self._state
            self._write(part, index, piece)
            self._announce(
                PendingEvent(
                    TriggeringEvent(before, self._state), (entity,), part, index
                )
            )
        if halted := [t for t in self._tasks if t.rule.entity_id in command.halts]:
            self._stop(halted)
            yield _STOPPING
        for way in [w for w in self._holding if w.rule.entity_id in command.halts]:
            del self._holding[way]
        if is_scene:
            yield _AFTER_SCENE

    def _write(self, part: SteppedRun, index: int, command: Command) -> None:
        """Carry out a command, with the values that it has on this path."""
        before = self._state
        after = part.take(index, command, before)
        values = {
            write.target: self.choices.settled(after.read(write.target))
            for write in command.writes
            if self._holds(part.rule, definitely(part.evaluate(write.when, before)))
        }
        self._state = part.state = after.set(values)
        if self.settles:
            self._said += ((f, v) for f, v in values.items() if isinstance(v, Const))
        words = part.words.setdefault(self._now[0], {})
        words |= {
            f: LastWrite(value, next(self._counter)) for f, value in values.items()
        }
