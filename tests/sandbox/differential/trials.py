"""Runs a home from every starting state, with every outside event, in one simulation.

A trial also stands for each starting state that differs only in what it never touched.
"""

import asyncio
from collections.abc import (
    AsyncIterator,
    Callable,
    Collection,
    Iterator,
    Mapping,
    Sequence,
)
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from functools import partial
from itertools import combinations, permutations, product
from random import Random
from typing import Any

from homeassistant.core import Event, callback

from custom_components.house_rules.model.configuration import Configuration
from custom_components.house_rules.sandbox.options import Limits
from custom_components.house_rules.sandbox.simulated_home import SimulatedHome
from custom_components.house_rules.sandbox.timeline import TimelineEntry
from custom_components.house_rules.sandbox.virtual_clock import VirtualLoop

from .homes import EVENING, HOLD, LEVEL, LOCK, LUX, MORNING, MOTION, STATES
from .outline import CLOCK, MARK, ORDER, Outline
from .verdicts import Look

type States = dict[str, str]
type Stimulus = tuple[str, str | None]
"""An entity and its new state, or an event or a time of day and None."""

#: One time in each stretch that conditions can tell apart.
_TIMES = ("03:00:00", "12:00:00", "23:00:00")
STRETCH_FROM = {MORNING: _TIMES[1], EVENING: _TIMES[2]}
_LOST, _UNSET = "unavailable", "unknown"
_USUAL = STATES | {e: (*STATES[e], _LOST) for e in (LUX, MOTION)} | {CLOCK: _TIMES}
#: Every other kind of value. A device is never unavailable, since it has to obey.
_UNUSUAL = {
    LUX: ("10", "20", "6", "16", "26"),
    LEVEL: ("1.5", "2.5"),
    LOCK: ("unknown", "jammed"),
    "light.lamp": ("unknown",),
    "switch.fan": ("unknown",),
}
_ODD = {LEVEL: _UNSET, LUX: "fault"}
#: How many of its values an entity may take during a delay, the usual ones first.
_MOST_LATER = 5
#: Before an entity's id, the name of the state that it takes during a delay.
LATER = "later "


@dataclass(frozen=True, slots=True)
class Write:
    """A state that a run set, whether or not that changed anything."""

    #: Its place among all that happened.
    index: int
    second: int
    #: That of the step.
    line: int
    entity: str
    state: str


@dataclass(slots=True, eq=False)
class Run:
    """One run of an automation, with its scripts."""

    key: str
    second: int
    parent: Run | None
    #: As Home Assistant describes it, and its position if there are several.
    source: str
    trigger: int = 0
    #: The state that triggered it, if the home has scenes.
    saw: str | None = None
    lines: list[int] = field(default_factory=list)
    #: The seconds in which it took steps.
    seconds: dict[int, None] = field(default_factory=dict)
    writes: list[Write] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Trial:
    """What came of one outside event."""

    stimulus: Stimulus
    #: The part of the starting state that it could depend on.
    given: States
    runs: list[Run]
    settled: bool
    #: The automations that were triggered, whether or not their conditions passed.
    woken: frozenset[str]
    #: The positions of the triggers that the outside event itself fired.
    fired: frozenset[int]


def lasting_simulation(home: Configuration) -> SimulatedHome:
    """Return a simulation that never halts by itself, and whose sun does not move."""
    limits = Limits(chain=10**9, entries=10**9)
    return SimulatedHome(home, start={"sun.sun": "above_horizon"}, limits=limits)


class Explorer:
    """Resets a simulation by switching its automations off, and on in some order."""

    def __init__(self, simulation: SimulatedHome, outline: Outline, look: Look) -> None:
        self._simulation, self._outline, self._look = simulation, outline, look
        self.values: dict[str, tuple[str, ...]] = {
            name: _USUAL.get(name, ("on", "off"))
            + (_UNUSUAL.get(name, ()) if look.unusual else ())
            for name in sorted(outline.named)
        }
        self.count, self.exhaustive = 0, True
        self._automations: dict[str, Any] = {
            entity.unique_id: entity
            for entity in simulation.hass.data["automation"].entities
        }
        for key, automation in self._automations.items():
            automation.async_trigger = partial(
                self._wake, key, automation.async_trigger
            )
        self._woken: set[str] = set()
        self._fired: set[int] = set()
        self._muted: Collection[str] = ()
        #: The position of the one trigger that counts, if not all do.
        self._only: int | None = None
        self._started: list[str] = []
        self._endless: set[frozenset[str]] = set()
        self._halted, self._order = False, ""
        simulation.hass.bus.async_listen("automation_triggered", self._on_run)

    def together(self, muted: Collection[str] = ()) -> AsyncIterator[Trial]:
        """Yield the trials of the whole home, in each order that can matter."""
        self._muted = muted
        orders = [*map("".join, permutations(self._outline.keys))]
        return self._all(self.values | {ORDER: orders}, self._outline.keys)

    def alone(self, key: str) -> AsyncIterator[Trial]:
        """Yield the trials of one automation. What it looks at again may change."""
        self._muted = ()
        later = {
            LATER + name: ("", *self.values[name][:_MOST_LATER])
            for name in sorted(self._outline.rechecks[key])
            if self._look.unusual
        }
        return self._all(self.values | later | {ORDER: (key,)}, [key])

    async def far_fetched(self, key: str) -> AsyncIterator[Trial]:
        """Yield trials in which a state may be no number, with each trigger alone.

        Otherwise the run that one trigger starts may always keep out another's.
        """
        usual = self.values
        self.values = usual | {n: (*usual[n], _ODD[n]) for n in usual if n in _ODD}
        for position in range(self._outline.triggers[key]):
            self._only = position
            async for trial in self.alone(key):
                yield trial
        self.values, self._only = usual, None

    async def _all(
        self, values: Mapping[str, Sequence[str]], keys: Sequence[str]
    ) -> AsyncIterator[Trial]:
        random, trials, runs = Random(0), self._look.most_trials, self._look.most_runs
        pending = [(stimulus, values) for stimulus in self._stimuli(keys)]
        while pending and (len(keys) == 1 or min(trials, runs) > 0):
            stimulus, choices = pending.pop(random.randrange(len(pending)))
            start = {name: random.choice(options) for name, options in choices.items()}
            yield (trial := await self.trial(start, stimulus))
            trials, runs = trials - 1, runs - len(trial.runs)
            for name, state in trial.given.items():
                alike = [state]
                if name == ORDER:
                    alike = self._orders_like(state, choices[name], trial.woken)
                if others := [each for each in choices[name] if each not in alike]:
                    pending.append((stimulus, {**choices, name: others}))
                choices = {**choices, name: alike}
        self.exhaustive &= not pending

    def _orders_like(
        self, order: str, orders: Sequence[str], woken: frozenset[str]
    ) -> list[str]:
        """Return the orders that agree on each two that one event may have woken."""
        rivals = [
            (a, b)
            for keys in self._outline.listeners.values()
            for a, b in combinations(sorted(woken & {*keys}, key=order.index), 2)
        ]
        return [o for o in orders if all(o.index(a) < o.index(b) for a, b in rivals)]

    def _stimuli(self, keys: Sequence[str]) -> Iterator[Stimulus]:
        """Yield all that is listened to. An equal state changes only an attribute."""
        for source, listeners in self._outline.listeners.items():
            if not {*keys}.isdisjoint(listeners):
                yield from product([source], self.values.get(source, [None]))

    async def trial(self, start: States, stimulus: Stimulus) -> Trial:
        """Return what follows an event, until the home has settled or run away."""
        simulation, (source, state) = self._simulation, stimulus
        self.count += 1
        await self._reset(start, source)
        first = len(simulation.timeline.entries)
        if state is not None:
            await self._report(source, state)
        elif source not in STRETCH_FROM:
            simulation.fire(source)
        touched = {source, ORDER}
        if later := [name for name in start if name.startswith(LATER)]:
            await asyncio.sleep(HOLD + 1.5)
            if simulation.is_busy:
                touched.update(later)
                for name in filter(start.get, later):
                    await self._put(name.removeprefix(LATER), start[name])
        await asyncio.sleep(3000)
        entries = simulation.timeline.entries[first:]
        runs = [*self._runs(entries, first)]
        outline, woken = self._outline, frozenset(self._woken)
        touched.update(*(outline.reads[key] for key in woken))
        touched.update(*(outline.reads[line] for run in runs for line in run.lines))
        written = {write.entity for run in runs for write in run.writes}
        for subject in (source, *written, *(entry.subject for entry in entries)):
            for key in {*outline.listeners.get(subject, ())} & {*start[ORDER]}:
                touched |= {subject, f"automation.{key}"}
        given = {name: start[name] for name in start if name in touched}
        return Trial(
            stimulus, given, runs, not self._halted, woken, frozenset(self._fired)
        )

    async def _reset(self, start: States, source: str) -> None:
        for automation in self._automations.values():
            assert not automation.action_script.runs
            if automation.is_on:
                await automation.async_turn_off()
        for name, state in start.items():
            if name in STATES:
                await self._put(name, state)
        if source in STRETCH_FROM:
            self._set_clock(source, early=1)
        else:
            self._set_clock(start.get(CLOCK, _TIMES[1]))
        await asyncio.sleep(0)
        for key in start[ORDER]:
            if start.get(f"automation.{key}") != "off":
                await self._automations[key].async_turn_on()
        self._woken, self._fired, self._started = set(), set(), []
        self._halted, self._order = False, start[ORDER]

    async def _put(self, name: str, state: str) -> None:
        if name == CLOCK:
            self._set_clock(state)
        elif (name, state) == (LEVEL, _UNSET):
            self._simulation.hass.states.async_set(name, state)
        elif not self._simulation.hass.states.is_state(name, state):
            await self._simulation.set(name, state)

    async def _report(self, entity: str, state: str) -> None:
        simulation = self._simulation
        if not simulation.hass.states.is_state(entity, state):
            await self._put(entity, state)
        elif not entity.startswith("input_"):
            await simulation.set(entity, {"signal": self.count})

    def _set_clock(self, clock: str, early: int = 0) -> None:
        loop, day = asyncio.get_running_loop(), self._simulation.timeline.start
        assert isinstance(loop, VirtualLoop)
        now = datetime.combine(day, time.fromisoformat(clock), day.tzinfo)
        loop.set_clock((now - timedelta(seconds=early)).timestamp())

    async def _wake(self, key: str, trigger: Callable[..., Any], *args: Any) -> None:
        fired = args[0]["trigger"]
        position, cause = int(fired["idx"]), fired.get("to_state")
        is_on = key in self._order and key not in self._muted
        if is_on and not self._halted and self._only in (None, position):
            self._woken.add(key)
            if cause is None or not cause.context.parent_id:
                self._fired.add(position)
            await trigger(*args)

    @callback
    def _on_run(self, event: Event) -> None:
        self._started.append(event.data["entity_id"])
        again, endless = self._look.endless_again, self._look.endless
        count = len(self._started)
        participants = frozenset(self._started[-again // 2 :])
        if count >= endless:
            self._endless.add(participants)
        if len(self._order) == 1:
            self._halted = count > 2  # Only the first run is of interest.
        elif count >= again and participants in self._endless:
            self._halted = True

    def _runs(self, entries: Sequence[TimelineEntry], first: int) -> Iterator[Run]:
        runs: dict[int | None, Run] = {}
        for index, entry in enumerate(entries, first):
            second, run = round(entry.seconds), runs.get(entry.cause)
            if entry.kind == "run":
                runs[index] = Run(entry.subject, second, run, entry.data["trigger"])
                yield runs[index]
            elif run and entry.subject == MARK:
                run.lines.append(entry.data["line"])
                run.seconds[second] = None
                run.trigger = entry.data.get("trigger", run.trigger)
                run.saw = str(entry.data["saw"]) if "saw" in entry.data else run.saw
            elif run:
                run.writes += (
                    Write(index, second, run.lines[-1], entity, state)
                    for entity, state in self._written(entry).items()
                )

    def _written(self, entry: TimelineEntry) -> States:
        """Return what an entry sets. Two actions leave no trace of an equal state."""
        if entry.kind == "state" and entry.subject in STATES:
            return {entry.subject: entry.data["state"]}
        if entry.subject == "scene.turn_on":
            scene = self._simulation.home.scenes[entry.data["entity_id"][0]]
            return {entity: str(wanted["state"]) for entity, wanted in scene.items()}
        if entry.subject.startswith("automation.turn_"):
            return {entry.data["entity_id"][0]: entry.subject.rpartition("_")[2]}
        return {}
