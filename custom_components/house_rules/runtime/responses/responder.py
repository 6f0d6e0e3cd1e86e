"""Starts the response to each start and end of an episode, in order for a binding."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from homeassistant.const import EVENT_CALL_SERVICE
from homeassistant.core import CALLBACK_TYPE, Event, HomeAssistant, callback

from ...analysis.report.findings import Finding
from ...analysis.report.wording import listed
from ...bridge.attribution.actors import Actor
from ...bridge.attribution.causes import causes, onset, restorers
from ...bridge.attribution.observer import Observer
from ...bridge.guard import Guard
from ...bridge.timers import MonotonicTimer
from ...bridge.token_bucket import TokenBucket
from ...compiler.policies.policy_config import PolicyConfig
from ...const import STARTUP_PATIENCE
from ...logic.policy import Policy, Responses
from ...model.formatting import quoted
from ...monitor.episodes import Episode
from ..maintenance.schedule import MaintenanceSchedule
from ..monitoring.watcher import Watcher
from ..repairs.issue_manager import IssueManager
from ..storage.throttled_store import Stores
from ..violations.open_violations import Violation
from . import fights
from .calls import Call
from .manual_override import set_by_people
from .plans import ResponsePlan, async_plan
from .reporter import ResponseReporter
from .response import Key, Response, Subject
from .response_execution import ResponseExecution, ResponseServices
from .response_store import ResponseStore
from .start_queue import StartQueue
from .variables import variables_from

#: The responses for one binding: so many at once, and then one every so many seconds.
BURST, SECONDS_BETWEEN = 10, 60.0
#: Seconds for which a finished response is remembered. After a crash, the stored
#: episodes can be some minutes old, and report the same start or end again.
REMEMBERED = 900.0
#: Seconds for which a stored response waits for a newer start or end before it goes on.
RESUME_DELAY = 1.0


@dataclass(slots=True)
class _ResponseQueue:
    """The responses of one binding, oldest first, and their rate limit."""

    executions: list[ResponseExecution] = field(default_factory=list)
    bucket: TokenBucket = field(
        default_factory=lambda: TokenBucket(BURST, SECONDS_BETWEEN)
    )
    #: The entities that its responses have commanded.
    entities: set[str] = field(default_factory=set)
    #: The event loop's time of its latest start or end.
    updated: float = 0.0
    #: Whether its last `on_violation` is from the store, and no episode has claimed it.
    is_unclaimed: bool = False


class Responder:
    """The scheduler of all responses. Give it every episode, carried ones too."""

    def __init__(
        self,
        hass: HomeAssistant,
        stores: Stores,
        issues: IssueManager,
        observer: Observer,
        guard: Guard,
        watcher: Watcher,
        maintenance: MaintenanceSchedule,
    ) -> None:
        self._hass, self._commands = hass, observer.commands
        self._policy_config = PolicyConfig()
        #: Each policy's plan, by the identity of its `responses`, and by its id.
        self._prepared: dict[int, ResponsePlan] = {}
        self._plans: dict[str, ResponsePlan] = {}
        self._queues: dict[Subject, _ResponseQueue] = {}
        #: The subject of each open episode by its serial, since a binding can change.
        self._subjects: dict[int, Subject] = {}
        self._by_context: dict[str, ResponseExecution] = {}
        #: The responses that are off, since they have fought.
        self._fighters: set[tuple[Subject, str]] = set()
        #: By serial, the carried episodes that had been seen to end before a crash.
        self._doubtful: dict[int, Violation] = {}
        self._doubt_timer = MonotonicTimer(hass, self._async_answer_doubtful)
        self._stop_listening: CALLBACK_TYPE | None = None
        self._timer = MonotonicTimer(hass, self._async_forget_old)
        self._reporter = ResponseReporter(hass, issues, watcher.element)
        self._store = ResponseStore(stores, self._responses)
        self._shared = ResponseServices(
            hass=hass,
            observer=observer,
            guard=guard,
            start_queue=StartQueue(hass),
            reporter=self._reporter,
            store=self._store,
            variables=variables_from(hass, watcher),
            maintenance=maintenance,
            priorities=lambda: self._policy_config.priorities,
        )

    async def async_prepare(self, policy: Policy) -> None:
        """Have Home Assistant check a policy's actions, or raise a `ConfigError`."""
        self._prepared[id(policy.responses)] = await async_plan(self._hass, policy)

    @callback
    def async_follow(self, policy_config: PolicyConfig, *, afresh: bool) -> None:
        """Respond for these prepared policies. `afresh` forgives earlier fights."""
        self._policy_config = policy_config
        self._prepared = {
            (k := id(p.responses)): self._prepared[k] for p in policy_config.policies
        }
        self._plans = {
            p.id: ResponsePlan(p, self._prepared[id(p.responses)].steps)
            for p in policy_config.policies
            if p.responses != Responses()
        }
        carried = set() if afresh else set(self._plans)
        self._fighters = {each for each in self._fighters if each[0][0] in carried}
        self._reporter.async_keep(carried)
        for queue in self._queues.values():
            for execution in queue.executions:
                if plan := self._plans.get(execution.response.policy):
                    execution.async_follow(plan)
                else:
                    execution.async_outdate()
        self._async_wake_dormant()
        if self._plans:
            self._stop_listening = self._stop_listening or self._hass.bus.async_listen(
                EVENT_CALL_SERVICE, self._async_called
            )
        self._store.heard_until = time.time() if self._plans else None
        self._store.async_changed()

    @callback
    def async_respond(self, violation: Violation) -> None:
        """Handle an episode that has started, been carried over or ended."""
        episode = violation.episode
        subject = (episode.policy.id, *violation.elements)
        plan = self._plans.get(episode.policy.id)
        is_known = episode.serial in self._subjects
        self._async_rebind(self._subjects.pop(episode.serial, subject), episode)
        if episode.end is not None:
            self._doubtful.pop(episode.serial, None)
        if plan is None:
            return
        queue = self._queue(subject)
        if episode.end is None:
            self._subjects[episode.serial] = subject
            if is_known or self._async_claim(queue, episode):
                return
            self._store.heard_until = max(self._store.heard_until or 0, episode.start)
        if self._async_is_news(queue, violation):
            self._async_answer(queue, plan, violation)

    @callback
    def async_review_holds(self) -> None:
        """Let the responses go on that no maintenance window holds any longer."""
        for execution in self._by_context.values():
            execution.hold.async_review()

    @callback
    def async_sighted(self, finding: Finding) -> None:
        """Stop a response that fights an automation, unless its policy is critical."""
        if finding.kind == "fight" and (
            turn := fights.provoker(finding, self._commands)
        ):
            plan = self._plans.get(turn.subject[0])
            if plan and not plan.is_critical:
                self._fighters.add((turn.subject, turn.key))
                self._reporter.async_stopped(plan.policy, finding.summary)

    @callback
    def async_stop(self) -> None:
        """Respond no more. What is running stops, to go on after the next start."""
        if self._plans:
            self._store.heard_until = time.time()
        self._plans = {}
        self._timer.async_cancel()
        self._doubt_timer.async_cancel()
        self._shared.start_queue.async_stop()
        if self._stop_listening:
            self._stop_listening()
        for execution in self._by_context.values():
            execution.async_stop()

    def _responses(self) -> Iterator[Response]:
        for queue in self._queues.values():
            for execution in queue.executions:
                response = execution.response
                if not (response.is_finished and response.is_outdated):
                    yield response

    def _queue(self, subject: Subject) -> _ResponseQueue:
        if (queue := self._queues.get(subject)) is None:
            queue = self._queues[subject] = _ResponseQueue()
        queue.updated = now = self._hass.loop.time()
        self._timer.async_set(now + REMEMBERED, now)
        return queue

    @callback
    def _async_is_news(self, queue: _ResponseQueue, violation: Violation) -> bool:
        """Return whether a start or an end has yet to be answered, crash or not."""
        episode = violation.episode
        last = queue.executions[-1].response if queue.executions else None
        if last and last.key == "on_restore" and not last.is_outdated:
            if last.start < episode.start and episode.carried:
                self._async_outdate(queue)
            elif episode.carried:
                if episode.end is None:
                    self._doubtful[episode.serial] = violation
                    now = queue.updated
                    self._doubt_timer.async_set(now + STARTUP_PATIENCE, now)
                return False
        since, until = self._store.unheard
        return episode.is_start_or_end or since < episode.start < until

    @callback
    def _async_answer_doubtful(self, _now: float) -> None:
        """Treat each doubtful episode that is still open as if it had started anew."""
        while self._doubtful:
            _, violation = self._doubtful.popitem()
            if plan := self._plans.get(violation.episode.policy.id):
                queue = self._queue((plan.policy.id, *violation.elements))
                self._async_answer(queue, plan, violation)

    @callback
    def _async_answer(
        self, queue: _ResponseQueue, plan: ResponsePlan, violation: Violation
    ) -> None:
        episode = violation.episode
        key: Key = "on_violation" if episode.end is None else "on_restore"
        last = queue.executions[-1].response if queue.executions else None
        held = last if last and last.is_on_hold and not last.is_outdated else None
        owes_restore = bool(held and (held.key == "on_restore" or held.owes_restore))
        # There is nothing to put back after an `on_violation` that never ran.
        is_needless = key == "on_restore" and held is not None and not owes_restore
        self._async_outdate(queue)
        self._reporter.async_outdated((plan.policy.id, *violation.elements))
        if (
            plan.answers(key)
            and episode.reason in (None, "restored")
            and not is_needless
        ):
            self._async_begin(queue, plan, violation, key)
            queue.executions[-1].response.owes_restore = owes_restore
        self._store.async_changed(critical=plan.is_critical)

    @callback
    def _async_begin(
        self, queue: _ResponseQueue, plan: ResponsePlan, violation: Violation, key: Key
    ) -> None:
        episode, blames, policy = violation.episode, violation.blames, plan.policy
        response = Response(
            policy=policy.id,
            binding=dict(episode.binding),
            start=episode.start,
            key=key,
            is_on_hold=self._shared.maintenance.holds_responses(
                policy, episode.binding
            ),
        )
        if episode.end is None:
            response.set_by_people = [*set_by_people(episode, blames, self._commands)]
            actors = [blame.actor for blame in causes(episode, blames) if blame.actor]
            if not (actors or plan.is_critical):
                unread = queue.entities - {blame.entity for blame in blames}
                actors = fights.suspects(policy, onset(episode), unread, self._commands)
            cause = blames[-1].context if blames else None
        else:
            actors, cause = restorers(episode.end, blames, self._commands), None
        actor = _actor(policy, response, actors, cause)
        older = [*queue.executions]
        execution = self._add(
            queue, ResponseExecution(self._shared, plan, response, actor, blames)
        )
        if winners := fights.winners(actor.turns):
            names = listed(dict.fromkeys(quoted(turn.name) for turn in winners))
            fight = f"The response of {names} keeps undoing it."
            self._reporter.async_gave_way(policy, response, fight)
        if winners or (response.subject, key) in self._fighters:
            execution.async_tell("fight", f"skipped {key}: it keeps being undone")
            execution.async_abandon()
        else:
            execution.async_start(older, queue.bucket)

    def _add(
        self, queue: _ResponseQueue, execution: ResponseExecution
    ) -> ResponseExecution:
        queue.executions.append(execution)
        self._by_context[execution.context.id] = execution
        return execution

    @callback
    def _async_outdate(self, queue: _ResponseQueue) -> None:
        """Mark a binding's responses as outdated, and forget those that are over."""
        for execution in queue.executions:
            execution.async_outdate()
        if queue.is_unclaimed:
            queue.executions[-1].async_resume(0)
        queue.is_unclaimed = False
        for execution in [each for each in queue.executions if each.is_idle]:
            queue.executions.remove(execution)
            del self._by_context[execution.context.id]

    @callback
    def _async_wake_dormant(self) -> None:
        """Go on with stored responses. An `on_violation` waits for its episode."""
        dormant, self._store.dormant = self._store.dormant, []
        for response in dormant:
            if (plan := self._plans.get(response.policy)) is None:
                if self._policy_config.mistakes:  # Its policy may have a typo.
                    self._store.dormant.append(response)
                continue
            queue, actor = self._queue(response.subject), _actor(plan.policy, response)
            execution = self._add(
                queue, ResponseExecution(self._shared, plan, response, actor)
            )
            if response.key == "on_violation" and not response.is_outdated:
                queue.is_unclaimed = True
            else:
                execution.async_resume(RESUME_DELAY)

    @callback
    def _async_claim(self, queue: _ResponseQueue, episode: Episode) -> bool:
        """Go on with a stored `on_violation`, and return True, if it is this episode's.

        A crash can lose the episode, which then starts anew as devices connect.
        """
        if not queue.is_unclaimed:
            return False
        response = queue.executions[-1].response
        if episode.carried:
            is_same = episode.start <= response.start
        else:
            is_same = onset(episode) <= self._store.unheard[1] + STARTUP_PATIENCE
        if is_same:
            queue.is_unclaimed, response.start = False, episode.start
            queue.executions[-1].async_resume(RESUME_DELAY)
            self._store.async_changed()
        return is_same

    @callback
    def _async_rebind(self, old: Subject, episode: Episode) -> None:
        """Follow an episode whose entities or variables have been renamed."""
        if episode.carried and (queue := self._queues.pop(old, None)):
            for execution in queue.executions:
                execution.response.binding = dict(episode.binding)
            self._queues[episode.policy.id, *episode.binding.values()] = queue

    @callback
    def _async_called(self, event: Event[Any]) -> None:
        if execution := self._by_context.get(event.context.id):
            action = f"{event.data['domain']}.{event.data['service']}"
            commanded = execution.async_called(Call(action, event.data["service_data"]))
            queue = self._queues.get(execution.response.subject, _ResponseQueue())
            queue.entities.update(commanded)
            for older in queue.executions:
                if older is execution:
                    break
                older.async_release(commanded)

    @callback
    def _async_forget_old(self, now: float) -> None:
        for subject, queue in list(self._queues.items()):
            if now < queue.updated + REMEMBERED:
                continue
            if queue.is_unclaimed:
                self._async_outdate(queue)
            if all(execution.is_idle for execution in queue.executions):
                for execution in self._queues.pop(subject).executions:
                    del self._by_context[execution.context.id]
        if self._queues:
            self._timer.async_set(now + REMEMBERED, now)


def _actor(
    policy: Policy,
    response: Response,
    causes: Sequence[Actor] = (),
    context: str | None = None,
) -> Actor:
    return Actor(
        kind="policy",
        id=policy.id,
        name=policy.name,
        key=f"{policy.id}.{response.key}",
        cause=context or "",
        turns=fights.turns(policy, response, causes),
    )
