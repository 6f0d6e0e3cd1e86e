"""Plays scenarios in the sandbox, and extracts the runs from the timeline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, cast

from custom_components.house_rules.model.configuration import Configuration
from custom_components.house_rules.sandbox.simulated_home import SimulatedHome
from custom_components.house_rules.sandbox.timeline import Timeline
from custom_components.house_rules.sandbox.virtual_clock import VirtualLoop

from .mutations import DEVICES
from .scenarios import MONDAY, Field, Scenario

#: The state that each action leaves.
RESULTS = {
    "turn_on": "on",
    "turn_off": "off",
    "lock": "locked",
    "unlock": "unlocked",
    "open_cover": "open",
    "close_cover": "closed",
}
#: The actions whose data says which state they leave.
CHOICES = ("select_option", "set_hvac_mode")
ROUTINES = ("automation", "script", "scene")


@dataclass(slots=True, eq=False)
class Run:
    """One run of an automation in the sandbox, with its cause and its writes."""

    automation: str
    #: The timeline index of its cause, and the run that caused it, if a run did.
    cause: int | None
    parent: Run | None
    started: float
    #: What triggered it, in Home Assistant's words: "state of light.hall".
    source: str
    #: The last state that it gave each entity before any time passed.
    writes: dict[str, str] = field(default_factory=dict)


def new_simulation(home: Configuration) -> SimulatedHome:
    """Return a simulation whose sun stays as each scenario sets it."""
    return SimulatedHome(home, start={"sun.sun": "above_horizon"}, at=MONDAY)


async def play(
    simulation: SimulatedHome, scenario: Scenario, keys: Sequence[str]
) -> list[Run]:
    """Return what some automations do in a scenario, and switch them off again.

    One simulation plays many scenarios, since opening one for each is too slow.
    """
    loop = cast("VirtualLoop", simulation.hass.loop)
    # Long enough ago for any `for` in a condition.
    loop.set_clock((scenario.moment - timedelta(days=2)).timestamp())
    groups = simulation.home.groups
    for where in sorted(scenario.start, key=lambda f: f[0] not in groups):
        await _set(simulation, where, scenario.start[where])
    await simulation.wait(0.01)
    loop.set_clock(scenario.moment.timestamp())
    for key in keys:
        await simulation.call("automation.turn_on", {"entity_id": f"automation.{key}"})
        await simulation.wait(0.01)

    first = len(simulation.timeline.entries)
    if scenario.change:
        await _set(simulation, *scenario.change)
    if scenario.event:
        simulation.fire(*scenario.event)
    await simulation.wait(scenario.wait)
    runs = _runs(simulation.timeline, first)
    await _stop_everything(simulation)
    for run in runs:
        run.writes = {e: state for e, state in run.writes.items() if e not in groups}
    return runs


def _runs(timeline: Timeline, first: int) -> list[Run]:
    runs: dict[int | None, Run] = {}
    #: For each run, whether its latest action asks for a certain state.
    sets_state: dict[Run, bool] = {}
    for index, entry in enumerate(timeline.entries[first:], first):
        run = runs.get(entry.cause)
        domain, _, name = entry.subject.partition(".")
        if entry.kind == "run":
            source = entry.data["trigger"] or ""
            runs[index] = Run(entry.subject, entry.cause, run, entry.seconds, source)
        elif not run or entry.seconds != run.started or domain in ROUTINES:
            continue
        elif entry.kind == "action":
            sets_state[run] = name in CHOICES or (domain in DEVICES and name in RESULTS)
        elif entry.kind == "state" and sets_state.get(run):
            run.writes[entry.subject] = entry.data["state"]
    return [*runs.values()]


async def _set(simulation: SimulatedHome, where: Field, value: Any) -> None:
    entity_id, attribute = where
    if entity_id.partition(".")[0] not in ROUTINES:
        await simulation.set(entity_id, {attribute: value} if attribute else str(value))


async def _stop_everything(simulation: SimulatedHome) -> None:
    # Stopping one run can let another, which was queued or waiting for it, start.
    for _ in range(100):
        routines = simulation.hass.states.async_all(("automation", "script"))
        busy = [s for s in routines if s.state == "on" or s.attributes.get("current")]
        if not busy or simulation.timeline.halted:
            return
        for state in busy:
            await simulation.call(
                f"{state.domain}.turn_off", {"entity_id": state.entity_id}
            )
        await simulation.wait(0.01)
    raise RuntimeError(f"These will not stop: {busy}")
