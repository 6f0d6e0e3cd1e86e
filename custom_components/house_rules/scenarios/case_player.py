"""Plays one case in a simulation. This runs in the sandbox's process."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from homeassistant.const import (
    EVENT_CALL_SERVICE,
    EVENT_STATE_CHANGED,
    MATCH_ALL,
    STATE_UNAVAILABLE,
)
from homeassistant.core import Event, callback, valid_entity_id
from homeassistant.exceptions import HomeAssistantError
from probatio import Invalid

from ..compiler.policies.validation import within
from ..loaders.folder.entity_mentions import mentions
from ..logic.functions import parsed
from ..logic.policy import Policy
from ..model.configuration import Configuration, Yaml
from ..model.errors import ConfigError, closest
from ..model.yaml_values import as_list, lift_options
from ..sandbox.device_kinds import KINDS
from ..sandbox.helper_configs import HELPERS
from ..sandbox.missing_entities import with_missing_entities
from ..sandbox.options import Limits
from ..sandbox.simulated_home import REJECTED, SimulatedHome
from .action_responses import ActionResponses
from .assertions import Assertions
from .case_context import CaseContext
from .model_sensor import ModelSensor
from .scenario import Act, Case, CaseResult, Failure, Fields, ScenarioStep
from .settling import halt_failure, settle
from .trigger_dependencies import call_stimuli, minutes
from .values import fields, filled, states

#: The seconds that the home has to react to one step before the next.
STEP_GAP = 0.001
#: The user id in the context of a scenario's actions.
USER = "scenario"
_LIMITS = Limits(entries=200_000)
#: The domains whose actions are all known, so that any other must be a typing error.
_KNOWN = frozenset({*KINDS, *HELPERS, "automation", "scene", "script"})


async def play(
    home: Configuration, case: Case, policies: Sequence[Policy], grace: float
) -> CaseResult:
    """Play a case. An error in how it is written becomes one of its failures."""
    try:
        start = states(filled({**case.start}, case.variables), home.inventory)
    except ConfigError as error:
        return CaseResult(failures=(_config_failure(error, case),))
    if unknown := case.entities - home.inventory.entities.keys() - {"sun.sun"}:
        home = with_missing_entities(home, unknown)
    async with SimulatedHome(
        home, start=start, at=case.time, pace=case.pace, limits=_LIMITS
    ) as simulation:
        return await _CaseRun(CaseContext(simulation, case, policies)).play(grace)


def _config_failure(error: ConfigError, case: Case) -> Failure:
    return Failure("mistake", error.explanation, error.location or case.location)


class _CaseRun:
    """One playing of a case: its steps, its sensor models and its final checks."""

    def __init__(self, context: CaseContext) -> None:
        self._context = context
        self._simulation, self._case = context.simulation, context.case
        self._assertions = Assertions(context)
        self._responses = ActionResponses(context)
        self._sensors = [ModelSensor(context, model) for model in context.case.models]
        self._readings: list[asyncio.Task[None]] = []
        self._stimuli: set[str] = set()
        #: The states to return to, of the entities that have dropped out.
        self._dropped: dict[str, str] = {}

    async def play(self, grace: float) -> CaseResult:
        simulation, assertions = self._simulation, self._assertions
        simulation.hass.bus.async_listen(MATCH_ALL, self._on_event)
        try:
            await self._play_steps(grace)
            values = await self._finish()
        except ConfigError as error:
            assertions.failures[:], values = [_config_failure(error, self._case)], ()
        self._stimuli |= minutes(self._case.time, simulation.seconds)
        return CaseResult(
            failures=tuple(assertions.failures),
            notes=tuple(dict.fromkeys((*assertions.notes, *self._notes()))),
            values=values,
            seconds=simulation.seconds,
            stimuli=frozenset(self._stimuli),
            story=self._context.recent_lines() if self._case.observed else (),
        )

    @callback
    def _on_event(self, event: Event[Any]) -> None:
        self._stimuli.add(str(event.event_type))
        if event.event_type == EVENT_STATE_CHANGED:
            self._stimuli.add(event.data["entity_id"])
        elif event.event_type == EVENT_CALL_SERVICE:
            action = "{domain}.{service}".format_map(event.data)
            self._stimuli |= call_stimuli(action, event.data["service_data"])

    async def _play_steps(self, grace: float) -> None:
        # A policy that is broken from the start may have an action called at once.
        for step in takewhile(_is_first_response, self._case.steps):
            await self._take(step)
        for sensor in self._sensors:
            await sensor.read(0)
        self._keep_reading()
        await self._assertions.watch(grace)
        for step in self._case.steps:
            await self._wait_until(step.at)
            if self._simulation.timeline.halted:
                return
            await self._take(step)
        await self._wait_until(self._case.length)

    async def _take(self, step: ScenarioStep) -> None:
        with within(step.location):
            match step.what:
                case Act(kind="respond") as act:
                    self._responses.give(act, step.location)
                case Act(kind="restart") as act:
                    await self._restart(step.at + act.seconds, act.data["set"])
                case Act() as act:
                    await self._do(act)
                case check:
                    await self._assertions.expect(check)

    async def _restart(self, until: float, changes: Mapping[str, Fields]) -> None:
        """Stop Home Assistant, set some states, and start it again at a time."""
        simulation = self._simulation
        await simulation.stop()
        if simulation.timeline.halted:
            return
        for entity_id, wanted in changes.items():
            await self._do(Act("set", entity_id, wanted))
        self._keep_reading()
        await self._wait_until(until)
        if not simulation.timeline.halted:
            await simulation.start(self._resume)

    async def _resume(self) -> None:
        self._simulation.hass.bus.async_listen(MATCH_ALL, self._on_event)
        self._keep_reading()
        await self._assertions.resume()

    def _keep_reading(self) -> None:
        self._readings = [asyncio.create_task(s.keep_reading()) for s in self._sensors]

    async def _wait_until(self, seconds: float) -> None:
        left = max(seconds - self._simulation.seconds, 0)
        await self._simulation.wait(left + STEP_GAP)

    async def _finish(self) -> tuple[Any, ...]:
        """Let the home settle, make the final checks, and return observed values."""
        context, assertions, case = self._context, self._assertions, self._case
        unsettled = None
        if case.settle_within is not None:
            unsettled = await settle(context, case.settle_within)
        if self._simulation.timeline.halted:
            unsettled = halt_failure(context)
        if self._responses.error:
            raise self._responses.error
        for sensor in self._sensors:
            if sensor.error:
                cause = f"This model never gives a reading: {sensor.error}"
                raise ConfigError(cause, at=sensor.model.location)
        values = () if unsettled else tuple(map(self._observe, case.observed))
        for check in () if unsettled else case.expect:
            await assertions.expect(check)
        assertions.close()
        assertions.failures += filter(None, [unsettled])
        return values

    def _observe(self, what: str) -> Any:
        if valid_entity_id(what):
            return parsed(self._context.get(what)["state"])
        return self._context.render(what)

    async def _do(self, act: Act) -> None:
        simulation, subject = self._simulation, act.subject
        data = self._context.render(act.data)
        match act.kind:
            case "set":
                inventory = simulation.home.inventory
                await simulation.set(subject, fields(subject, data, inventory))
            case "action":
                await self._call(subject, data)
            case "event":
                simulation.fire(subject, data)
            case "trigger" if subject == "mqtt":
                simulation.publish(str(data.get("topic")), data.get("payload", ""))
            case "trigger":
                match = partial(_match, subject, data)
                if not simulation.trigger(subject, match, data):
                    raise ConfigError(
                        f"Nothing waits for this {subject} trigger. A trigger that "
                        "goes by states, events or the clock is fired by those"
                    )
            case "drop":
                self._dropped[subject] = simulation.get(subject)["state"]
                await simulation.set(subject, STATE_UNAVAILABLE)
            case "return" if simulation.get(subject)["state"] == STATE_UNAVAILABLE:
                await simulation.set(subject, self._dropped[subject])

    async def _call(self, action: str, data: Fields) -> None:
        domain, _, service = action.partition(".")
        known = self._simulation.hass.services.async_services_for_domain(domain)
        if domain in _KNOWN and known and service not in known:
            choices = [f"{domain}.{name}" for name in known]
            cause = f"There is no action '{action}'"
            raise ConfigError(cause, suggestion=closest(action, choices))
        try:
            await self._simulation.call(action, data, USER)
        except (Invalid, HomeAssistantError) as error:
            raise ConfigError(f"Home Assistant rejects this action: {error}") from None

    def _notes(self) -> Iterator[str]:
        """Yield a note for each sandbox gap or error that concerns the case."""
        context, timeline = self._context, self._simulation.timeline
        ran = {entry.subject for entry in context.entries if entry.kind == "run"}
        ran |= {e.subject for e in context.entries if e.subject.startswith("script.")}
        ran.add("homeassistant.core")  # It logs the errors of the case's own actions.
        for automation in self._simulation.home.automations:
            is_rejected = REJECTED in timeline.gaps.get(automation.key, ())
            if is_rejected and context.named & {*mentions(automation.config)}:
                yield f"{context.narrator.name(automation.key)}: {REJECTED}."
        helpers = {e for e in context.named if e.partition(".")[0] in HELPERS}
        for key in sorted((ran | helpers) & timeline.gaps.keys()):
            for gap in timeline.gaps[key]:
                if gap.kind != "trigger":
                    yield f"{context.narrator.name(key)}: {gap}."
        yield from self._responses.notes()
        errors = {e.subject: e for e in timeline.of_kind("error") if e.subject in ran}
        for line in context.narrator.lines(timeline, errors.values()):
            yield line.text


def _is_first_response(step: ScenarioStep) -> bool:
    return step.at == 0 and step.what.kind == "respond"


def _match(kind: str, given: Fields, trigger: Yaml) -> Yaml | None:
    """Return the `trigger` variable if a step and a trigger agree in shared keys."""
    written = lift_options(trigger)
    shared = [key for key in given if key in written]
    agrees = all(str(given[k]) in map(str, as_list(written[k])) for k in shared)
    return given if written["trigger"] == kind and agrees else None
