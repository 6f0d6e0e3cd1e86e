"""Plays a witness on a stage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from homeassistant.util import dt as dt_util

from ...analysis.home_protocol import SUN
from ...analysis.report.findings import Event, Finding
from ...analysis.rules import CLOCK, is_entity
from ...analysis.symbolic.events import is_timed
from ...logic.policy import Policy
from ...model.configuration import Configuration
from ..options import Limits, Pace
from ..policy_monitor import SandboxMonitor
from ..simulated_home import WEEK, SimulatedHome
from ..timeline import Timeline
from . import outside_events
from .clock_solver import ClockSolver
from .initial_states import opening, staged

#: The seconds by which the stage opens before a time, and a time trigger may be late.
_EARLY, _LATE = 0.25, 1
#: The seconds by which `sun.sun` may be out, since it goes by the sun's elevation.
_TWILIGHT = 600
#: The seconds after which a wait of unknown length is given up.
_LONGEST_WAIT = 86400
#: And those after which devices that are still being commanded are not waited for.
_LONGEST_COMMANDS = 20
#: For some kinds, the seconds of quiet after which the home has said its last word.
_AFTERMATH = {"loop": 6 * 3600, "unguarded": 3600}
_LIMITS = Limits(moments=5000, seconds=1e9)


@dataclass(frozen=True, slots=True)
class ReplayAttempt:
    """One replay."""

    pace: Pace
    timeline: Timeline


class WitnessReplay:
    """A finding's witness, ready to be played any number of times."""

    def __init__(
        self, home: Configuration, finding: Finding, policies: Sequence[Policy]
    ) -> None:
        self._finding, self._policies = finding, policies
        self._events = [e for e in finding.witness.events if e.type != "run"]
        first = self._events[0]
        zone = dt_util.get_time_zone(home.site.time_zone) or dt_util.UTC
        self.clock_solver = ClockSolver(home.site, zone, first.clock)
        self._opening = self._due(first, None) - timedelta(seconds=_lead(first))

    async def take(
        self,
        home: Configuration,
        pace: Pace,
        order: Sequence[str] = (),
        age: float = WEEK,
    ) -> ReplayAttempt:
        """Play it in a home that has at least its automations."""
        home = replace(home, site=self.clock_solver.site)
        witness = self._finding.witness
        start = opening(witness, home.inventory.entities)
        for event in self._events:
            start |= self._appointment(event)
        async with SimulatedHome(
            home,
            start=start,
            at=self._opening,
            pace=pace,
            order=order,
            limits=_LIMITS,
            age=age,
        ) as simulation:
            for action, response in witness.answers.items():
                simulation.answer(action, outside_events.nested(response))
            if self._policies:
                await SandboxMonitor.watch(simulation, self._policies)
            await self._play(simulation)
            return ReplayAttempt(pace, simulation.timeline)

    async def _play(self, simulation: SimulatedHome) -> None:
        last_time = self._events[0].clock.get("time")
        for event in self._events:
            if event.type == "wait":
                if not event.is_delay and "time" in event.clock:
                    await self._wait_until(simulation, event, 0)
                await _sit_out(simulation, event)
                continue
            timed, time = (
                is_timed(event.source or ""),
                event.clock.get("time", last_time),
            )
            if event is not self._events[0] and (timed or time != last_time):
                await self._wait_until(simulation, event, _lead(event))
            last_time = time
            if timed:
                await self._let_it_strike(simulation, event)
            await _bring_about(simulation, event)
            await simulation.wait(event.seconds or 0)
            await _let_devices_report(simulation)
        await simulation.wait(
            max((policy.delay for policy in self._policies), default=0)
        )
        quiet = _AFTERMATH.get(self._finding.kind, 1)
        loops = self._finding.kind == "loop"
        await simulation.settle(within=60 * 86400 if loops else quiet, quiet=quiet)

    async def _let_it_strike(self, simulation: SimulatedHome, event: Event) -> None:
        """Wait for a trigger by the clock, which may be later than a witness says."""
        moments, cast = simulation.timeline.moments, self._finding.automations
        before, sun = len(moments), simulation.get(SUN)["state"]
        await simulation.wait(_EARLY + _LATE)
        if event.source == SUN and not event.states:
            await _until(
                simulation, lambda: simulation.get(SUN)["state"] != sun, 2 * _TWILIGHT
            )
        elif event.source == CLOCK:  # A witness's time need not fit a time pattern.
            await _until(
                simulation,
                lambda: any(
                    m.kind == "run" and m.subject in cast for m in moments[before:]
                ),
                3600,
            )

    async def _wait_until(
        self, simulation: SimulatedHome, event: Event, lead: float
    ) -> None:
        now = dt_util.now()
        due = self._due(event, now).timestamp() - lead
        await simulation.wait(max(due - now.timestamp(), 0))

    def _due(self, event: Event, not_before: datetime | None) -> datetime:
        """Return when an event is complete. The sun keeps its own times."""
        readings, source = dict(event.clock), event.source or ""
        if not_before and source.startswith("at:") and "time" not in readings:
            return self._opening + timedelta(seconds=_lead(self._events[0]) + 3)
        day = not_before.date() if not_before else self.clock_solver.day
        name, offset = _shifted(source) if source.startswith("sun:") else ("", 0)
        if source == SUN and not event.states:
            now: Any = readings.get("time", 0)
            rise: Any = readings.get("sunrise", 0)
            fall: Any = readings.get("sunset", 86400)
            name = "sunrise" if rise <= now < fall else "sunset"
            offset = (event.seconds or 0) - _TWILIGHT
        if name and (seconds := self.clock_solver.sun(name, day)) is not None:
            readings["time"] = seconds + offset
        return self.clock_solver.moment(readings, not_before)

    def _appointment(self, event: Event) -> dict[str, dict[str, Any]]:
        """Return the state of an entity that a time trigger takes its time from."""
        if not (event.source or "").startswith("at:"):
            return {}
        entity_id, offset = _shifted(event.source or "")
        first = event is self._events[0]
        at = self._due(event, None if first else self._opening + timedelta(seconds=2))
        at -= timedelta(seconds=offset)
        if entity_id.startswith("sensor."):
            return {entity_id: {"state": at.isoformat(), "device_class": "timestamp"}}
        return {entity_id: {"state": at.strftime("%Y-%m-%d %H:%M:%S")}}


def _lead(event: Event) -> float:
    """Return how long before an event is complete it has to begin."""
    return (event.seconds or 0) + _EARLY * is_timed(event.source or "")


def _shifted(source: str) -> tuple[str, float]:
    """Return the name and the offset in a source such as `sun:sunset-900`."""
    text = source.partition(":")[2]
    cut = max(text.rfind("+"), text.rfind("-"))
    return text[:cut], float(text[cut:])


async def _bring_about(simulation: SimulatedHome, event: Event) -> None:
    changes, source = staged(event.states), event.source
    if source and is_entity(source) and source != SUN:
        fields = changes.setdefault(source, {})
        if fields.items() <= simulation.get(source).items():
            # What the trigger is waiting for is any change at all.
            changes[source] = {"revision": len(simulation.timeline.moments)}
    user: Any = event.data.get("@user_id")
    for entity_id, fields in changes.items():
        await simulation.set(entity_id, fields, user)
    outside_events.give(simulation, event)


async def _until(
    simulation: SimulatedHome, done: Callable[[], bool], seconds: float
) -> None:
    """Let time pass, in ever longer steps, until something is so or time is up."""
    step = 0.1
    while seconds > 0 and not (simulation.timeline.halted or done()):
        await simulation.wait(step := min(step * 1.1, seconds))
        seconds -= step


async def _let_devices_report(simulation: SimulatedHome) -> None:
    await simulation.wait(0.01)
    await _until(simulation, lambda: not simulation.devices_are_busy, _LONGEST_COMMANDS)


async def _sit_out(simulation: SimulatedHome, event: Event) -> None:
    """Let a run's wait come to its end."""
    timeline, before = simulation.timeline, len(simulation.timeline.moments)
    runner = next(a for a in simulation.home.automations if a.key == event.automation)

    def goes_on() -> bool:
        acts = (m for m in timeline.moments[before:] if m.kind in ("action", "event"))
        acted = any(timeline.author(moment) == runner.key for moment in acts)
        return acted or not simulation.get(runner.entity_id).get("current")

    await _bring_about(simulation, event)
    await simulation.wait(0.01)
    # Part of it may have passed already, and what follows may be another wait.
    await _until(simulation, goes_on, event.seconds or _LONGEST_WAIT)
    await _let_devices_report(simulation)
