"""Plays one case on a stage."""

import asyncio
from collections.abc import Iterator, Sequence
from functools import partial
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
from ..sandbox.missing_entities import furnished
from ..sandbox.options import Limits
from ..sandbox.simulated_home import REJECTED, SimulatedHome
from .assertions import Assertions
from .case_context import CaseContext
from .model_sensor import Sensor
from .scenario import Act, Case, CaseResult, Failure, Fields
from .settling import ran_away, settle
from .trigger_dependencies import minutes, news_of_call
from .values import fields, filled, states

#: The time that the home has to react to one step before the next.
BREATH = 0.001
#: Who calls a scenario's actions.
USER = "scenario"
_LIMITS = Limits(moments=200_000)
#: The domains whose actions are all known, so that any other is a slip.
_KNOWN = frozenset({*KINDS, *HELPERS, "automation", "scene", "script"})


async def play(
    home: Configuration, case: Case, policies: Sequence[Policy], grace: float
) -> CaseResult:
    """Return what comes of a case. A mistake in it is one of its failures."""
    try:
        start = states(filled({**case.start}, case.variables), home.inventory)
    except ConfigError as mistake:
        return CaseResult(failures=(_mistaken(mistake, case),))
    if unknown := case.entities - home.inventory.entities.keys() - {"sun.sun"}:
        home = furnished(home, unknown)
    simulation = SimulatedHome(
        home, start=start, at=case.time, pace=case.pace, limits=_LIMITS
    )
    async with simulation:
        return await _CaseRun(CaseContext(simulation, case, policies)).play(grace)


def _mistaken(mistake: ConfigError, case: Case) -> Failure:
    return Failure("mistake", mistake.explanation, mistake.location or case.location)


class _CaseRun:
    def __init__(self, case_context: CaseContext) -> None:
        self._case_context, self._simulation, self._case = (
            case_context,
            case_context.simulation,
            case_context.case,
        )
        self._assertions = Assertions(case_context)
        self._sensors = [
            Sensor(case_context, model) for model in case_context.case.models
        ]
        self._readings: list[asyncio.Task[None]] = []
        self._news: set[str] = set()
        #: The states to return to, of the entities that have dropped out.
        self._dropped: dict[str, str] = {}

    async def play(self, grace: float) -> CaseResult:
        simulation, assertions = self._simulation, self._assertions
        simulation.hass.bus.async_listen(MATCH_ALL, self._on_event)
        try:
            await self._play_steps(grace)
            values = await self._finish()
        except ConfigError as mistake:
            assertions.failures[:], values = [_mistaken(mistake, self._case)], ()
        return CaseResult(
            failures=tuple(assertions.failures),
            notes=tuple(dict.fromkeys((*assertions.notes, *self._troubles()))),
            values=values,
            seconds=simulation.seconds,
            news=frozenset(self._news | minutes(self._case.time, simulation.seconds)),
            story=self._case_context.story() if self._case.observed else (),
        )

    @callback
    def _on_event(self, event: Event[Any]) -> None:
        self._news.add(str(event.event_type))
        if event.event_type == EVENT_STATE_CHANGED:
            self._news.add(event.data["entity_id"])
        elif event.event_type == EVENT_CALL_SERVICE:
            action = "{domain}.{service}".format_map(event.data)
            self._news |= news_of_call(action, event.data["service_data"])

    async def _play_steps(self, grace: float) -> None:
        for sensor in self._sensors:
            await sensor.read(0)
            self._readings.append(asyncio.create_task(sensor.keep_reading()))
        await self._assertions.watch(grace)
        for step in self._case.steps:
            await self._wait_until(step.at)
            if self._simulation.timeline.halted:
                return
            with within(step.location):
                if isinstance(step.what, Act):
                    await self._do(step.what)
                else:
                    await self._assertions.expect(step.what)
        await self._wait_until(self._case.length)

    async def _wait_until(self, seconds: float) -> None:
        await self._simulation.wait(max(seconds - self._simulation.seconds, 0) + BREATH)

    async def _finish(self) -> tuple[Any, ...]:
        """Let the home settle, judge it, and return what the case observes."""
        case_context, assertions, case = (
            self._case_context,
            self._assertions,
            self._case,
        )
        unrest = None
        if case.settle_within is not None:
            unrest = await settle(case_context, case.settle_within)
        if self._simulation.timeline.halted:
            unrest = ran_away(case_context)
        for sensor in self._sensors:
            if sensor.trouble:
                cause = f"This model never gives a reading: {sensor.trouble}"
                raise ConfigError(cause, at=sensor.model.location)
        values = () if unrest else tuple(map(self._observe, case.observed))
        for check in () if unrest else case.expect:
            await assertions.expect(check)
        assertions.close()
        assertions.failures += filter(None, [unrest])
        return values

    def _observe(self, what: str) -> Any:
        if valid_entity_id(what):
            return parsed(self._case_context.get(what)["state"])
        return self._case_context.render(what)

    async def _do(self, act: Act) -> None:
        simulation, subject = self._simulation, act.subject
        data = self._case_context.render(act.data)
        match act.kind:
            case "set":
                await simulation.set(
                    subject, fields(subject, data, simulation.home.inventory)
                )
            case "action":
                await self._call(subject, data)
            case "event":
                simulation.fire(subject, data)
            case "trigger" if subject == "mqtt":
                simulation.publish(str(data.get("topic")), data.get("payload", ""))
            case "trigger":
                if not simulation.trigger(
                    subject, partial(_match, subject, data), data
                ):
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

    def _troubles(self) -> Iterator[str]:
        """Yield what kept the automations that the case concerns from their work."""
        case_context, timeline = self._case_context, self._simulation.timeline
        ran = {
            moment.subject for moment in case_context.moments if moment.kind == "run"
        }
        ran |= {
            m.subject for m in case_context.moments if m.subject.startswith("script.")
        }
        ran.add("homeassistant.core")  # It logs the errors of the case's own actions.
        for automation in self._simulation.home.automations:
            is_rejected = REJECTED in timeline.gaps.get(automation.key, ())
            if is_rejected and case_context.named & {*mentions(automation.config)}:
                yield f"{case_context.narrator.name(automation.key)}: {REJECTED}."
        helpers = {e for e in case_context.named if e.partition(".")[0] in HELPERS}
        for key in sorted((ran | helpers) & timeline.gaps.keys()):
            for gap in timeline.gaps[key]:
                if gap.kind != "trigger":
                    yield f"{case_context.narrator.name(key)}: {gap}."
        errors = {m.subject: m for m in timeline.of_kind("error") if m.subject in ran}
        for entry in case_context.narrator.entries(timeline, errors.values()):
            yield entry.text


def _match(kind: str, given: Fields, trigger: Yaml) -> Yaml | None:
    """Fire a trigger that agrees with a step in all the keys that both have."""
    written = lift_options(trigger)
    shared = [key for key in given if key in written]
    agrees = all(str(given[k]) in map(str, as_list(written[k])) for k in shared)
    return given if written["trigger"] == kind and agrees else None
