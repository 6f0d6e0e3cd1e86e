"""Runs one response: waits for its turn, runs its steps, and retries failures."""

import asyncio
import logging
from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from homeassistant.core import Context, HomeAssistant, callback

from ...analysis.priorities import Priorities
from ...bridge.attribution.actors import Actor
from ...bridge.attribution.blame import Blame
from ...bridge.attribution.observer import Observer
from ...bridge.guard import Guard
from ...bridge.predicted_writes import async_targets, has_known_effect, is_understood
from ...bridge.token_bucket import TokenBucket
from ...monitor.episodes import Episode
from ..maintenance.schedule import MaintenanceSchedule
from . import retries
from .calls import UNKNOWN, Call, is_away
from .maintenance_hold import MaintenanceHold
from .manual_override import overruled
from .plans import ResponsePlan
from .reporter import Reason, ResponseReporter
from .response import MissedCall, Response
from .response_store import ResponseStore
from .resumable import ResumableScript, ScriptHooks
from .retries import MissedCalls, async_wait_for
from .start_queue import StartQueue
from .undoing import Unresolved, async_set, undoing

_LOGGER = logging.getLogger(__name__)

#: Seconds for which a newer response waits for this one to wait or loop, and for an
#: action that this one has in progress.
PATIENCE, LONGEST_ACTION = 10.0, 120.0
_RESOLVED = "resolve"


@dataclass(frozen=True, kw_only=True, slots=True)
class ResponseServices:
    """The objects that every response execution uses."""

    hass: HomeAssistant
    observer: Observer
    guard: Guard
    start_queue: StartQueue
    reporter: ResponseReporter
    store: ResponseStore
    variables: Callable[[Episode], Mapping[str, Any]]
    priorities: Callable[[], Priorities]
    maintenance: MaintenanceSchedule


class ResponseExecution:
    """The run of one response, with its retries.

    Once a newer response has overtaken it, it calls only the devices that it has
    already commanded. So the `siren.turn_off` after a long `delay` still comes.
    """

    def __init__(
        self,
        shared: ResponseServices,
        plan: ResponsePlan,
        response: Response,
        actor: Actor,
        blames: Sequence[Blame] = (),
    ) -> None:
        self.plan, self.response = plan, response
        self.context = Context(parent_id=actor.cause or None)
        self.hold = MaintenanceHold(
            shared.maintenance, response, lambda: self.plan.policy, self.async_tell
        )
        self._shared, self._hass = shared, shared.hass
        self._actor = actor
        self._blames = blames if plan.resolves(response.key) else ()
        self._missed = MissedCalls(self._hass, response, asyncio.Event())
        self._running: asyncio.Task[None] | None = None
        self._catching_up: asyncio.Task[None] | None = None
        self._script: ResumableScript | None = None
        self._told: set[str] = set()
        #: Ends the pause before a retry.
        self._retry_now = asyncio.Event()
        #: Is set when a newer response may start.
        self._out_of_the_way = asyncio.Event()
        #: Whether it is behind older responses of its binding, or their rate limit.
        self._is_held = False
        self._is_overtaken = False
        self._outdated_at = self._make_way_at = inf

    @property
    def is_idle(self) -> bool:
        """Whether there is nothing that it is doing or waiting to do."""
        return all(t is None or t.done() for t in (self._running, self._catching_up))

    @callback
    def async_start(
        self, older: Sequence[ResponseExecution], bucket: TokenBucket
    ) -> None:
        """Start a new response, after the older ones of its binding."""
        now = self._hass.loop.time()
        older = [each for each in older if not each.is_idle]
        self._is_held = bool(older) or now < bucket.next
        if not self._is_held:
            bucket.spend(now)
        self._running = self._task(self._async_begin(older, bucket))

    @callback
    def async_resume(self, delay: float) -> None:
        """Resume a stored response after `delay`, unless it is outdated by then."""
        if self.response.is_outdated:
            self._is_overtaken, self._outdated_at = True, self._hass.loop.time()
        if not self.response.is_finished:
            self._running = self._task(self._async_run(delay))
        if self.response.missed:
            self._catching_up = self._task(self._async_catch_up(delay))

    @callback
    def async_follow(self, plan: ResponsePlan) -> None:
        """Switch to an edited plan. If its steps differ, retry a failure at once."""
        if plan.policy.responses != self.plan.policy.responses:
            self._retry_now.set()
        self.plan = plan

    @callback
    def async_outdate(self) -> None:
        """Note a newer start or end. What is running goes on, but is not retried."""
        response = self.response
        if response.is_outdated:
            return
        response.is_outdated, self._outdated_at = True, self._hass.loop.time()
        if response.missed:
            self._async_tell_outdated()
        response.missed = []
        self._missed.changed.set()
        self._retry_now.set()
        self.hold.async_review()
        if self._is_held:
            self._async_tell_outdated()
            self.async_abandon()

    @callback
    def async_abandon(self) -> None:
        """Stop, and mark the response as finished so that it is never resumed."""
        self._async_finish()
        self.async_stop()

    @callback
    def async_stop(self) -> None:
        """Stop, leaving the response to be resumed after a restart."""
        for task in (self._running, self._catching_up):
            if task:
                task.cancel()
        self._running = self._catching_up = None
        self._out_of_the_way.set()

    @callback
    def async_called(self, call: Call) -> list[str]:
        """Note a call made in its context, and return the entities that it commands."""
        response, entities = self.response, call.entities(self._hass)
        self._missed.supersede(call)
        away = [each for each in entities if is_away(self._hass, each)]
        if away:
            self._async_missed(call, away)
        commanded = entities if has_known_effect(call.action) else []
        response.commanded.update(commanded)
        return commanded

    @callback
    def async_release(self, entity_ids: Collection[str]) -> None:
        """Leave some entities to a newer response."""
        self.response.commanded.difference_update(entity_ids)
        if self._is_overtaken and not self.is_idle:
            self._async_overtaken()

    @callback
    def async_tell(
        self, reason: Reason, message: str, entity_ids: Collection[str] = ()
    ) -> None:
        """Report why the response was skipped or delayed, once for each message."""
        if message not in self._told:
            self._told.add(message)
            self._shared.reporter.async_fire(
                self.plan.policy, self.response, reason, message, entity_ids
            )

    async def async_make_way(self, patience: float) -> None:
        """Wait until a newer response can start."""
        now = self._hass.loop.time
        self._make_way_at = min(self._make_way_at, self._outdated_at + patience)
        if self._running and not self._running.done():
            await async_wait_for(self._out_of_the_way, self._make_way_at - now())
            self._make_way_at = -inf
        if self._running and not self._out_of_the_way.is_set():
            if self._script and self._script.is_waiting:
                self._async_overtaken()
            left = self._outdated_at + LONGEST_ACTION - now()
            if not await async_wait_for(self._out_of_the_way, left):
                self._async_tell_outdated()
                self.async_abandon()
        if self._catching_up and not self._catching_up.done():
            left = self._outdated_at + LONGEST_ACTION - now()
            await asyncio.wait([self._catching_up], timeout=max(left, 0))

    def _task(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        return self._hass.async_create_background_task(
            work, "house_rules response", eager_start=False
        )

    async def _async_begin(
        self, older: Sequence[ResponseExecution], bucket: TokenBucket
    ) -> None:
        if self._is_held:
            now, key = self._hass.loop.time, self.response.key
            is_urgent = self.plan.is_critical and key == "on_violation"
            for each in older:
                await each.async_make_way(0 if is_urgent else PATIENCE)
            if (wait := bucket.next - now()) > 0:
                message = f"will run {key} in a moment: it has run too often"
                self.async_tell("rate", message)
                await asyncio.sleep(wait)
            bucket.spend(now())
            self._is_held = False
        await self._async_run(None)

    async def _async_run(self, pause: float | None) -> None:
        """Make attempts until one succeeds. An outdated response is not retried."""
        pauses = retries.pauses(self.plan.policy.severity)
        while True:
            if pause is not None and not self.response.is_outdated:
                self._retry_now.clear()
                await async_wait_for(self._retry_now, pause)
            if await self.hold.async_wait():
                pause = pause or 0
            async with self._shared.start_queue.async_turn(self.plan.policy.severity):
                is_late = self._hass.loop.time() > self._outdated_at + PATIENCE
                if self.response.is_outdated and (pause is not None or is_late):
                    self._async_tell_outdated()
                    self._is_overtaken = True
                    if not self.response.commanded:
                        break
                if await self._async_attempt() or self._is_overtaken:
                    break
            pause = next(pauses)
        if not self._hass.is_stopping:  # Home Assistant ends scripts without an error.
            self._async_finish()

    async def _async_attempt(self) -> bool:
        self._shared.observer.actors.async_note(self.context, self._actor)
        outcomes = [
            await self._async_try(self._async_resolve()),
            await self._async_try(self._async_run_steps()),
        ]
        if all(outcomes) and not (self.response.missed or self._is_overtaken):
            self._shared.reporter.async_succeeded(self.response)
        return all(outcomes)

    async def _async_try(
        self, work: Coroutine[Any, Any, object], *, is_optional: bool = False
    ) -> bool:
        try:
            await work
        except Exception as error:  # another integration's code can raise anything
            _LOGGER.debug("%s failed", self._actor.key, exc_info=True)
            self._async_failed(str(error) or type(error).__name__, is_optional)
            return False
        return True

    async def _async_resolve(self) -> None:
        shared, response = self._shared, self.response
        is_done = _RESOLVED in response.progress or self._is_overtaken
        if is_done or not self.plan.resolves(response.key):
            return
        commands = shared.observer.commands
        since = inf if self.plan.is_critical else response.start
        try:
            undo = response.undo = response.undo or undoing(
                self._hass, self._blames, commands, shared.priorities(), since
            )
        except Unresolved as why:
            self.async_tell("unresolved", f"undid nothing: {why}")
        else:
            last = commands.latest(undo.entity, undo.field)
            if last and last.actor and last.actor.person and last.time >= since:
                self._async_tell_spared([undo.entity])
            elif shared.guard.async_would_begin([undo]):
                self.async_tell("unresolved", "undid nothing: it would break a policy")
            else:
                setting = async_set(self._hass, undo, self.context)
                await self._hass.async_create_task(setting, "house_rules resolve")
        response.progress[_RESOLVED] = 1

    async def _async_run_steps(self) -> None:
        response = self.response
        if not (steps := self.plan.steps.get(response.key)):
            return
        hooks = ScriptHooks(
            allow=self._allowed,
            tolerated=self._async_tolerated,
            waiting=self._async_waiting,
            looping=self._async_looping,
            progressed=self._async_changed,
        )
        episode = Episode(self.plan.policy, response.binding, response.start)
        variables = self._shared.variables(episode)
        self._script = ResumableScript(self._hass, response, hooks, variables)
        try:
            await self._script.async_run(steps, self._actor.key, self.context)
        finally:
            self._script = None

    async def _async_catch_up(self, delay: float) -> None:
        """Make the missed calls, also while the steps are still running."""
        reporter, response = self._shared.reporter, self.response

        def complain(absent: Collection[str]) -> None:
            if self.plan.is_critical:
                error = f"{reporter.names(absent)} cannot be reached."
                reporter.async_failed(self.plan.policy, response, error)

        if delay:
            await self._missed.async_pause(delay)
        pauses = retries.pauses(self.plan.policy.severity)
        while await self._missed.async_wait_until_ready(complain):
            await self.hold.async_wait()
            async with self._shared.start_queue.async_turn(self.plan.policy.severity):
                outcomes = [await self._async_repeat(m) for m in self._missed.ready]
            if not all(outcomes):
                await self._missed.async_pause(next(pauses))
        if response.is_finished and not response.is_outdated:
            reporter.async_succeeded(response)

    async def _async_repeat(self, missed: MissedCall) -> bool:
        if missed not in self.response.missed:
            return True
        self._shared.observer.actors.async_note(self.context, self._actor)
        if call := self._allowed(missed.call):
            domain, _, name = call.action.partition(".")
            calling = self._hass.services.async_call(
                domain, name, dict(call.data), blocking=True, context=self.context
            )
            if not await self._async_try(calling, is_optional=not missed.entity):
                return False
        if not (call and missed.entity and is_away(self._hass, missed.entity)):
            self._missed.remove(missed)
        self._async_changed()
        return True

    def _allowed(self, call: Call) -> Call | None:
        """Return a call without the targets to leave alone, or None if none is left."""
        hass, response, policy = self._hass, self.response, self.plan.policy
        targets = async_targets(hass, *call) if is_understood(call.action) else []
        barred = []
        if self._is_overtaken:
            barred = [each for each in targets if each not in response.commanded]
            if barred or not targets:
                self._async_tell_outdated()
            if not targets:
                return None
        commands = self._shared.observer.commands
        if spared := overruled(hass, commands, policy, response, call):
            self._async_tell_spared(spared)
            barred += spared
        if not barred:
            return call
        rest = [each for each in targets if each not in barred]
        return call.only(rest) if rest else None

    @callback
    def _async_missed(self, call: Call, away: Sequence[str]) -> None:
        names = self._shared.reporter.names(away)
        if self.response.is_outdated:
            self.async_tell("outdated", f"could not reach {names}", away)
            return
        for entity_id in away:
            self._missed.add(call, entity_id)
        self.async_tell(
            "unavailable", f"cannot reach {names}, and will try again", away
        )
        self._async_catch_up_soon(0)

    @callback
    def _async_tolerated(self, call: Call, error: str) -> None:
        self._async_failed(error, is_optional=True)
        if call is not UNKNOWN and not self.response.is_outdated:
            self._missed.add(call)
            self._async_catch_up_soon(retries.FIRST_PAUSE)

    @callback
    def _async_catch_up_soon(self, delay: float) -> None:
        self._async_changed()
        if self._catching_up is None or self._catching_up.done():
            self._catching_up = self._task(self._async_catch_up(delay))

    @callback
    def _async_waiting(self) -> None:
        if self._hass.loop.time() >= self._make_way_at or self._is_overtaken:
            self._async_overtaken()

    @callback
    def _async_looping(self, has_waited: bool) -> None:
        self._async_waiting()
        # With its steps skipped, a loop that does not wait would spin.
        if self._is_overtaken and not has_waited:
            self.async_release([*self.response.commanded])

    @callback
    def _async_overtaken(self) -> None:
        self._is_overtaken = True
        self._out_of_the_way.set()
        if not self.response.commanded:
            self._async_tell_outdated()
            self.async_abandon()

    @callback
    def _async_finish(self) -> None:
        response = self.response
        response.is_finished, self._is_held = True, False
        response.progress, response.variables = {}, {}
        self._out_of_the_way.set()
        self._async_changed()

    @callback
    def _async_changed(self) -> None:
        self._shared.store.async_changed(critical=self.plan.is_critical)

    @callback
    def _async_failed(self, error: str, is_optional: bool) -> None:
        """Tell of a failure. That of a step with `continue_on_error` is optional."""
        if self.plan.is_critical or not is_optional:
            self._shared.reporter.async_failed(self.plan.policy, self.response, error)
        if not self.response.is_outdated:
            message = f"failed in {self.response.key}, and will try again"
            self.async_tell("error", message)

    @callback
    def _async_tell_outdated(self) -> None:
        message = f"left {self.response.key} unfinished: there is newer news"
        self.async_tell("outdated", message)

    @callback
    def _async_tell_spared(self, entity_ids: Collection[str]) -> None:
        names = self._shared.reporter.names(entity_ids)
        self.async_tell("person", f"left {names} as a person had set", entity_ids)
