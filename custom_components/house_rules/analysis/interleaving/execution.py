"""Executes what follows one event, in the order in which Home Assistant does it.

Devices report at once. A state change reaches its listeners immediately, in the middle
of the run that made it, unless another is being dispatched: then it queues. Everything
else waits for some turns of the event loop, whose numbers were read from Home
Assistant's source and are checked by `tests/sandbox/differential`.
"""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cmp_to_key, partial
from itertools import count

from ...logic.build import compare, definitely
from ...logic.formula import Const, Formula
from .. import rules
from ..symbolic.events import TriggeringEvent
from ..symbolic.runs import EntryPath
from ..symbolic.state import NOW, TIME
from .choices import Choices
from .participants import Participants
from .stepped_run import LastWrite, PendingEvent, SteppedRun, by_entity

#: After this many runs, the automations are assumed never to settle.
MOST_RUNS = 60
#: After this many runs, timestamps stand still: comparing them each lap is too slow.
_RUNS_WITH_DATES = 5

type Pause = tuple[float, int]
"""Some seconds, and then some turns of the event loop."""
type Instant = tuple[float, int, int]
"""The seconds, which timer due then it follows, and the turns since."""

_NEXT_TURN, _STOPPING, _FOR_EVER = (0, 1), (0, 7), (math.inf, 0)
_BEFORE_SCENE, _AFTER_SCENE = (0, 2), (0, 5)
#: The turns that it takes to leave a block, once a run has paused inside it.
_LEAVING_A_BLOCK = 3
_ON = Const("on")


@dataclass(slots=True, eq=False)
class _Task:
    """A run in progress or queued, as Home Assistant's event loop schedules it."""

    rule: rules.Rule
    steps: Iterator[Pause] = field(init=False)
    is_stopped: bool = False


class Execution:
    """One interleaved execution of all the runs that follow an outside event."""

    def __init__(
        self,
        participants: Participants,
        event: PendingEvent,
        choices: Choices,
    ) -> None:
        self.choices = choices
        #: The runs, in the order in which they start.
        self.runs: list[SteppedRun] = []
        #: The automations whose triggers were dropped, since they were still running.
        self.dropped: set[rules.Rule] = set()
        #: How many steps have been looked at, as a measure of work.
        self.steps = 0
        self._participants = participants
        self._state = self._first = event.cause.after
        self._now: Instant = 0, 0, 0
        self._timer_queue: list[tuple[Instant, int, Callable[[], None]]] = []
        self._counter = count()
        self._queue: deque[PendingEvent] = deque()
        self._tasks: list[_Task] = []
        #: The triggers whose `for` is running out.
        self._holding: dict[EntryPath, PendingEvent] = {}
        self._fire(event)
        while self._timer_queue and (
            self.settles or self._timer_queue[0][0][0] == self._now[0]
        ):
            when, _, work = heapq.heappop(self._timer_queue)
            self._advance(when)
            work()

    @property
    def settles(self) -> bool:
        """Whether the automations have come to rest, or may yet."""
        return len(self.runs) < MOST_RUNS

    def _after(self, pause: Pause, work: Callable[[], None]) -> None:
        (time, timer, turn), (seconds, turns) = self._now, pause
        number = next(self._counter)
        when = (
            (time + seconds, number, turns) if seconds else (time, timer, turn + turns)
        )
        if seconds < math.inf:
            heapq.heappush(self._timer_queue, (when, number, work))

    def _advance(self, when: Instant) -> None:
        if seconds := when[0] - self._now[0]:
            # By whole minutes, or each lap of a loop could be the one to end a window.
            clocks = {TIME: self._first.later(when[0] // 60 * 60).read(TIME)}
            if len(self.runs) > _RUNS_WITH_DATES:
                clocks[NOW] = self._state.read(NOW)
            self._state = self._state.later(seconds).set(clocks)
        self._now = when

    def _holds(self, rule: rules.Rule, test: Formula) -> bool:
        return self.choices.holds(test, prefer=rule in self._participants.preferred)

    def _fire(self, event: PendingEvent) -> None:
        self._queue.append(event)
        if len(self._queue) == 1:
            while self._queue:
                self._dispatch(self._queue[0])
                self._queue.popleft()

    def _dispatch(self, event: PendingEvent) -> None:
        listeners = self._participants.listeners
        paths = {path: None for s in event.sources for path in listeners.get(s, ())}
        for path in filter(self._holding.__contains__, paths):
            since = TriggeringEvent(self._holding[path].cause.before, event.cause.after)
            if not self._holds(path.rule, since.fires(path.trigger)):
                del self._holding[path]
        fired = [
            path
            for path in paths
            if self._holds(path.rule, event.cause.fires(path.trigger))
            and self._is_attached(path.rule)
        ]
        for path in sorted(fired, key=cmp_to_key(self._compare)):
            if hold := path.trigger.hold:
                self._holding[path] = event
                self._after((hold, 0), partial(self._finish_hold, path, event))
            elif any(map(rules.is_entity, event.sources)):
                self._trigger(path, event)
            else:
                self._after(_NEXT_TURN, partial(self._trigger, path, event))

    def _is_attached(self, rule: rules.Rule) -> bool:
        return rule not in self._participants.switched or self._holds(
            rule,
            definitely(
                compare("==", self._state.read(rules.reading(rule.entity_id)), _ON)
            ),
        )

    def _compare(self, one: EntryPath, other: EntryPath) -> int:
        """Put two listeners in the order in which they were attached."""
        if one.rule is other.rule:
            starts = one.rule.starts
            return starts.index(one.start) - starts.index(other.start)
        keys = one.rule.key, other.rule.key
        alphabetical = self.choices.decide(frozenset(keys))
        return -1 if alphabetical == (keys[0] < keys[1]) else 1

    def _finish_hold(self, path: EntryPath, event: PendingEvent) -> None:
        if self._holding.get(path) is event:
            del self._holding[path]
            self._trigger(path, event)

    def _trigger(self, path: EntryPath, event: PendingEvent) -> None:
        rule = path.rule
        condition = event.admits(path.start, self._state)
        if not self.settles or not self._holds(rule, condition):
            return
        running = self._running(rule)
        most = {"single": 1, "restart": math.inf}.get(rule.mode, rule.most_runs)
        if len(running) >= most:
            self.dropped.add(rule)
            return
        task = _Task(rule)
        task.steps = self._perform(task, path, event, self._now[0])
        self._tasks.append(task)
        if running and rule.mode == "restart":
            self._stop(running)
            self._after(_STOPPING, partial(self._resume, task))
        elif not running or rule.mode != "queued":
            self._resume(task)

    def _running(self, rule: rules.Rule) -> list[_Task]:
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
        self, task: _Task, path: EntryPath, event: PendingEvent, time: float
    ) -> Iterator[Pause]:
        self.runs.append(run := SteppedRun(path, event, self._state, time))
        self._state = run.state
        paused_at = 1
        for index, step in self._participants.steps[path.start]:
            self.steps += 1
            if step.depth < paused_at:
                yield 0, _LEAVING_A_BLOCK * (paused_at - step.depth)
                paused_at = step.depth
            if task.is_stopped:
                return
            for pause in self._step(run, index, step):
                paused_at = step.depth
                yield pause

    def _step(self, run: SteppedRun, index: int, step: rules.Step) -> Iterator[Pause]:
        if isinstance(step, rules.TimeMark):
            run.execute(index, step, self._state)
        elif not self._holds(run.rule, run.value(step.guard)):
            return
        elif isinstance(step, rules.Command):
            yield from self._command(run, index, step)
        elif isinstance(step, rules.Wait):
            yield from self._wait(run, step)
        elif isinstance(step, rules.Signal):
            sent = TriggeringEvent(self._state, run.execute(index, step, self._state))
            self._fire(PendingEvent(sent, (step.source,), run, index))

    def _wait(self, run: SteppedRun, wait: rules.Wait) -> Iterator[Pause]:
        if wait.is_delay and wait.seconds is not None:
            yield wait.seconds, 2
        elif wait.test is None or not self._holds(
            run.rule, run.evaluate(wait.test, self._state)
        ):
            yield _FOR_EVER  # It takes another outside event.

    def _command(
        self, run: SteppedRun, index: int, command: rules.Command
    ) -> Iterator[Pause]:
        if is_scene := command.action in rules.SCENES:
            yield _BEFORE_SCENE
        if not command.writes:
            self._state = run.execute(index, command, self._state)
        for entity, piece in by_entity(command).items():
            before = self._state
            self._write(run, index, piece)
            self._fire(
                PendingEvent(
                    TriggeringEvent(before, self._state), (entity,), run, index
                )
            )
        if halted := [t for t in self._tasks if t.rule.entity_id in command.halts]:
            self._stop(halted)
            yield _STOPPING
        for path in [w for w in self._holding if w.rule.entity_id in command.halts]:
            del self._holding[path]
        if is_scene:
            yield _AFTER_SCENE

    def _write(self, run: SteppedRun, index: int, command: rules.Command) -> None:
        """Carry out a command, with the values that it has in this execution."""
        before = self._state
        after = run.execute(index, command, before)
        values = {
            write.target: self.choices.settled(after.read(write.target))
            for write in command.writes
            if self._holds(run.rule, definitely(run.evaluate(write.when, before)))
        }
        self._state = run.state = after.set(values)
        last_writes = run.last_writes.setdefault(self._now[0], {})
        last_writes |= {
            f: LastWrite(value, next(self._counter)) for f, value in values.items()
        }
