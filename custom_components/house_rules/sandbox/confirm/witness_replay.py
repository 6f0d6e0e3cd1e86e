"""Plays a witness's events in a simulation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from homeassistant.util import dt as dt_util

from ...analysis.home_protocol import SUN
from ...analysis.report.findings import Finding, WitnessEvent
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
from .initial_states import start_states, to_states

#: In seconds: how early to be for a time trigger, and how late it may fire.
_EARLY, _LATE = 0.25, 1
#: The seconds by which `sun.sun` may be out, since it goes by the sun's elevation.
_TWILIGHT = 600
#: The seconds after which a wait of unknown length is given up.
_LONGEST_WAIT = 86400
#: The most seconds to wait for devices that keep receiving commands.
_LONGEST_COMMANDS = 20
#: By kind of finding, the seconds of quiet after which nothing more is expected.
_QUIET = {"loop": 6 * 3600, "unguarded": 3600}
_LIMITS = Limits(entries=5000, seconds=1e9)


@dataclass(frozen=True, slots=True)
class ReplayAttempt:
    """The result of playing a witness once: the devices' pace and the timeline."""

    pace: Pace
    timeline: Timeline


class WitnessReplay:
    """A player of one finding's witness, which can play it any number of times."""

    def __init__(
        self, home: Configuration, finding: Finding, policies: Sequence[Policy]
    ) -> None:
        self._finding, self._policies = finding, policies
        self._events = [e for e in finding.witness.events if e.type != "run"]
        first = self._events[0]
        zone = dt_util.get_time_zone(home.site.time_zone) or dt_util.UTC
        self.clock_solver = ClockSolver(home.site, zone, first.clock)
        self._start = self._due(first, None) - timedelta(seconds=_lead_time(first))

    async def play(
        self,
        home: Configuration,
        pace: Pace,
        order: Sequence[str] = (),
        age: float = WEEK,
    ) -> ReplayAttempt:
        """Play the witness in a home that has at least the witness's automations."""
        home = replace(home, site=self.clock_solver.site)
        witness = self._finding.witness
        start = start_states(witness, home.inventory.entities)
        for event in self._events:
            start |= self._time_entity_state(event)
        async with SimulatedHome(
            home,
            start=start,
            at=self._start,
            pace=pace,
            order=order,
            limits=_LIMITS,
            age=age,
        ) as simulation:
            for action, response in witness.answers.items():
                simulation.answer(action, outside_events.nested(response))
            if self._policies:
                await SandboxMonitor.watch(simulation, self._policies)
            await self._play_events(simulation)
            return ReplayAttempt(pace, simulation.timeline)

    async def _play_events(self, simulation: SimulatedHome) -> None:
        last_time = self._events[0].clock.get("time")
        for event in self._events:
            if event.type == "wait":
                if not event.is_delay and "time" in event.clock:
                    await self._wait_until(simulation, event, 0)
                if event.automation:
                    await _finish_wait(simulation, event)
                continue
            timed = is_timed(event.source or "")
            time = event.clock.get("time", last_time)
            if event is not self._events[0] and (timed or time != last_time):
                await self._wait_until(simulation, event, _lead_time(event))
            last_time = time
            if timed:
                await self._wait_for_clock(simulation, event)
            await _apply(simulation, event)
            await simulation.wait(event.seconds or 0)
            await _let_devices_report(simulation)
        delays = (policy.memory for policy in self._policies)
        await simulation.wait(max(delays, default=0))
        quiet = _QUIET.get(self._finding.kind, 1)
        loops = self._finding.kind == "loop"
        await simulation.settle(within=60 * 86400 if loops else quiet, quiet=quiet)

    async def _wait_for_clock(
        self, simulation: SimulatedHome, event: WitnessEvent
    ) -> None:
        """Wait for a time or sun trigger, which may be later than the witness says."""
        entries, keys = simulation.timeline.entries, self._finding.automations
        before, sun = len(entries), simulation.get(SUN)["state"]

        def sun_changed() -> bool:
            return bool(simulation.get(SUN)["state"] != sun)

        def has_run() -> bool:
            return any(e.kind == "run" and e.subject in keys for e in entries[before:])

        await simulation.wait(_EARLY + _LATE)
        if event.source == SUN and not event.states:
            await _until(simulation, sun_changed, 2 * _TWILIGHT)
        elif event.source == CLOCK:  # A witness's time need not fit a time pattern.
            await _until(simulation, has_run, 3600)

    async def _wait_until(
        self, simulation: SimulatedHome, event: WitnessEvent, lead: float
    ) -> None:
        now = dt_util.now()
        due = self._due(event, now).timestamp() - lead
        await simulation.wait(max(due - now.timestamp(), 0))

    def _due(self, event: WitnessEvent, not_before: datetime | None) -> datetime:
        """Return when an event is complete, using the real times of the sun."""
        readings, source = dict(event.clock), event.source or ""
        if not_before and source.startswith("at:") and "time" not in readings:
            return self._start + timedelta(seconds=_lead_time(self._events[0]) + 3)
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

    def _time_entity_state(self, event: WitnessEvent) -> dict[str, dict[str, Any]]:
        """Return the state of an entity that a time trigger takes its time from."""
        if not (event.source or "").startswith("at:"):
            return {}
        entity_id, offset = _shifted(event.source or "")
        first = event is self._events[0]
        at = self._due(event, None if first else self._start + timedelta(seconds=2))
        at -= timedelta(seconds=offset)
        if entity_id.startswith("sensor."):
            return {entity_id: {"state": at.isoformat(), "device_class": "timestamp"}}
        return {entity_id: {"state": at.strftime("%Y-%m-%d %H:%M:%S")}}


def _lead_time(event: WitnessEvent) -> float:
    """Return how long before an event is complete it has to begin."""
    return (event.seconds or 0) + _EARLY * is_timed(event.source or "")


def _shifted(source: str) -> tuple[str, float]:
    """Return the name and the offset in a source such as `sun:sunset-900`."""
    text = source.partition(":")[2]
    cut = max(text.rfind("+"), text.rfind("-"))
    return text[:cut], float(text[cut:])


async def _apply(simulation: SimulatedHome, event: WitnessEvent) -> None:
    changes, source = to_states(event.states), event.source
    if source and is_entity(source) and source != SUN:
        fields = changes.setdefault(source, {})
        if fields.items() <= simulation.get(source).items():
            # The witness changes nothing, so the trigger must fire on any change.
            changes[source] = {"revision": len(simulation.timeline.entries)}
    user: Any = event.data.get("@user_id")
    for entity_id, fields in changes.items():
        await simulation.set(entity_id, fields, user)
    outside_events.fire_event(simulation, event)


async def _until(
    simulation: SimulatedHome, done: Callable[[], bool], seconds: float
) -> None:
    """Let time pass, in ever longer steps, until `done()` or the time is up."""
    step = 0.1
    while seconds > 0 and not (simulation.timeline.halted or done()):
        await simulation.wait(step := min(step * 1.1, seconds))
        seconds -= step


async def _let_devices_report(simulation: SimulatedHome) -> None:
    await simulation.wait(0.01)
    await _until(simulation, lambda: not simulation.devices_are_busy, _LONGEST_COMMANDS)


async def _finish_wait(simulation: SimulatedHome, event: WitnessEvent) -> None:
    """Let a run's delay or wait finish."""
    timeline, before = simulation.timeline, len(simulation.timeline.entries)
    runner = next(a for a in simulation.home.automations if a.key == event.automation)

    def goes_on() -> bool:
        acts = (e for e in timeline.entries[before:] if e.kind in ("action", "event"))
        acted = any(timeline.author(entry) == runner.key for entry in acts)
        return acted or not simulation.get(runner.entity_id).get("current")

    await _apply(simulation, event)
    await simulation.wait(0.01)
    # Part of the wait may be over already, and another wait may follow it.
    await _until(simulation, goes_on, event.seconds or _LONGEST_WAIT)
    await _let_devices_report(simulation)
