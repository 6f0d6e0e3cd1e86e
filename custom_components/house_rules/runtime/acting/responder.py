"""Runs a policy's `on_violation`, `on_restore` and `resolve`, within limits."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import probatio as vol
from homeassistant.core import Context, HomeAssistant, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.script import Script, async_validate_actions_config

from ...analysis.findings import Finding
from ...const import DOMAIN
from ...home.mistakes import Mistake, locate
from ...home.policies import Rulebook
from ...logic.policy import Policy, Responses
from ...monitor.episodes import Episode
from .. import markdown
from ..alarm import SteadyAlarm
from ..allowance import Allowance
from ..conduct.actors import Actor
from ..conduct.observer import Observer
from ..issues import Issue, Issues
from ..violations import Violation
from .deference import Deference
from .guard import Guard
from .undoing import async_set, undoing

_LOGGER = logging.getLogger(__name__)

#: The responses for one binding: so many at once, and then one every so many seconds.
BURST, SECONDS_BETWEEN = 10, 60.0
MOST_AT_ONCE = 50
_KEYS = ("on_violation", "on_restore")

type _Binding = tuple[str, ...]
"""A policy's id, and its bound elements."""


class Responder:
    """A response that must wait is made later, unless newer news takes its place."""

    def __init__(
        self,
        hass: HomeAssistant,
        issues: Issues,
        observer: Observer,
        guard: Guard,
        variables: Callable[[Episode], Mapping[str, Any]],
    ) -> None:
        self._hass, self._issues = hass, issues
        self._actors, self._commands = observer.actors, observer.commands
        self._guard, self._variables = guard, variables
        self._rulebook = Rulebook()
        self._policies: dict[str, Policy] = {}
        #: The ids of the policies whose responses were stopped for fighting.
        self._fighters: set[str] = set()
        #: Each policy's validated steps, by the identity of its `responses`.
        self._steps: dict[int, tuple[Responses, dict[str, Any]]] = {}
        self._waiting: dict[_Binding, Violation] = {}
        self._allowances: dict[_Binding, Allowance] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._alarm = SteadyAlarm(hass, self._async_start_due)

    async def async_prepare(self, policy: Policy) -> None:
        """Have Home Assistant check a policy's actions, or raise a `Mistake`."""
        steps = {}
        for key in _KEYS:
            if written := getattr(policy.responses, key):
                try:
                    checked = cv.SCRIPT_SCHEMA(deepcopy(list(written)))
                    steps[key] = await async_validate_actions_config(
                        self._hass, checked
                    )
                except (vol.Invalid, HomeAssistantError) as error:
                    cause = f"Home Assistant rejects '{key}': {error}"
                    raise Mistake(
                        cause, at=locate(*written, policy.location)
                    ) from error
        self._steps[id(policy.responses)] = policy.responses, steps

    @callback
    def async_follow(self, rulebook: Rulebook, *, afresh: bool) -> None:
        """Respond for these prepared policies: `afresh`, also for any that fought."""
        self._rulebook = rulebook
        self._steps = {
            (k := id(p.responses)): self._steps[k] for p in rulebook.policies
        }
        responding = {p.id: p for p in rulebook.policies if p.responses != Responses()}
        carried = set() if afresh else set(responding)
        self._fighters &= carried
        self._policies = {
            i: p for i, p in responding.items() if i not in self._fighters
        }
        repairs = {f"response_stopped_{i}" for i in carried}
        repairs |= {f"response_failed_{i}.{key}" for i in carried for key in _KEYS}
        self._issues.async_prune("response_", repairs)

    @callback
    def async_respond(self, violation: Violation) -> None:
        """Take an episode's start or end."""
        episode = violation.episode
        if episode.policy.id in self._policies:
            binding = (episode.policy.id, *violation.elements)
            self._waiting.pop(binding, None)
            if _is_due_a_response(
                violation, self._policies[episode.policy.id].responses
            ):
                self._waiting[binding] = violation
                self._async_start_due(self._hass.loop.time())

    @callback
    def async_sighted(self, finding: Finding) -> None:
        """Stop the responses of each policy that has got into a fight."""
        if finding.kind != "fight":
            return
        for key in finding.automations:
            policy_id, _, part = key.partition(".")
            if part in _KEYS and (policy := self._policies.pop(policy_id, None)):
                self._fighters.add(policy_id)
                said = {"name": policy.name, "fight": markdown.text(finding.summary)}
                issue = Issue("response_stopped", said)
                self._issues.async_set(f"response_stopped_{policy_id}", issue)

    @callback
    def async_stop(self) -> None:
        """Respond no more, and cut short what is running."""
        self._policies = {}
        self._alarm.async_cancel()
        for task in self._running:
            task.cancel()

    @callback
    def _async_start_due(self, now: float) -> None:
        started = []
        for binding, violation in self._waiting.items():
            if len(self._running) >= MOST_AT_ONCE:
                break
            allowance = self._allowance(binding, now)
            if (policy := self._policies.get(binding[0])) and now < allowance.next:
                self._alarm.async_set(allowance.next, now)
                continue
            started.append(binding)
            if policy:
                allowance.spend(now)
                has_ended = violation.episode.end is not None
                work = self._async_respond(policy, violation, _KEYS[has_ended])
                task = self._hass.async_create_task(work, "response", eager_start=False)
                self._running.add(task)
                task.add_done_callback(self._async_done)
        for binding in started:
            del self._waiting[binding]

    def _allowance(self, binding: _Binding, now: float) -> Allowance:
        if binding not in self._allowances:
            oldest = next(iter(self._allowances), None)
            if oldest and self._allowances[oldest].is_whole(now):
                del self._allowances[oldest]
        allowance = self._allowances.pop(binding, None) or Allowance(
            BURST, SECONDS_BETWEEN
        )
        return self._allowances.setdefault(binding, allowance)

    @callback
    def _async_done(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        self._async_start_due(self._hass.loop.time())

    async def _async_respond(
        self, policy: Policy, violation: Violation, key: str
    ) -> None:
        blames = violation.blames if key == "on_violation" else []
        cause = blames[-1].context if blames else None
        context = Context(parent_id=cause)
        actor = Actor(
            kind="policy",
            id=policy.id,
            name=policy.name,
            key=f"{policy.id}.{key}",
            cause=cause or "",
        )
        self._actors.async_note(context, actor)
        steps = self._steps.get(id(policy.responses), (None, {}))[1].get(key)
        issue = None
        try:
            if policy.responses.by_priority and violation.episode.end is None:
                await self._async_undo(violation, context)
            if steps:
                variables = self._variables(episode := violation.episode)
                if not policy.responses.overrule_people:
                    deference = Deference(
                        self._hass, self._commands, blames, episode.start
                    )
                    steps = deference.applied_to(steps, variables)
                await self._async_run(actor, steps, variables, context)
        except Exception as error:  # another integration's code can raise anything
            _LOGGER.debug("%s failed", actor.key, exc_info=True)
            cause = markdown.text(str(error) or type(error).__name__)
            issue = Issue("response_failed", {"name": policy.name, "error": cause})
        self._issues.async_set(f"response_failed_{actor.key}", issue)

    async def _async_undo(self, violation: Violation, context: Context) -> None:
        hass, priorities = self._hass, self._rulebook.priorities
        back = undoing(hass, violation.blames, self._commands, priorities)
        if back and not self._guard.async_would_begin([back]):
            await async_set(hass, back, context)

    async def _async_run(
        self, actor: Actor, steps: Any, variables: Mapping[str, Any], context: Context
    ) -> None:
        script = Script(self._hass, steps, actor.key, DOMAIN, log_exceptions=False)
        try:
            await script.async_run(dict(variables), context)
        finally:
            await script.async_unload()


def _is_due_a_response(violation: Violation, responses: Responses) -> bool:
    if violation.episode.end is None:
        return bool(responses.on_violation or responses.by_priority)
    return violation.episode.reason == "restored" and bool(responses.on_restore)
