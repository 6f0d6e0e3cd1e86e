"""Monitors policies in a simulation, as the integration does in a running home."""

import asyncio
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any, Self

from homeassistant.const import EVENT_HOMEASSISTANT_STOP, EVENT_STATE_CHANGED
from homeassistant.core import Context, Event, HomeAssistant, State, callback
from homeassistant.helpers.start import async_at_started
from homeassistant.util import dt as dt_util

from ..bridge.attribution.observer import Observer
from ..bridge.bound_variables import variables_of
from ..bridge.dropout_filter import StoredDropouts
from ..bridge.feed import Feed
from ..bridge.guard import Guard
from ..bridge.opaque_evaluator import OpaqueEvaluator
from ..compiler.automation_syntax import POLICY_BROKEN, POLICY_RESTORED
from ..compiler.policies.live_thresholds import Thresholds
from ..compiler.policies.policy_config import MonitorSettings
from ..compiler.policies.policy_names import id_of
from ..compiler.response_automations import RESPONSE
from ..const import STARTUP_PATIENCE
from ..logic.policy import Policy
from ..model.configuration import Yaml
from ..model.entity_record import Timestamps
from ..model.yaml_values import as_list, lift_options
from ..monitor.episodes import Episode
from ..monitor.store import Record
from ..monitor.watch_state import WatchState
from .own_conditions import POLICY_ANSWERS, PolicyAnswers, asks_about_policies
from .simulated_home import SimulatedHome
from .timeline import Kind


@dataclass(frozen=True, slots=True)
class _Stored:
    """What the integration stores when Home Assistant stops."""

    time: float
    watch_states: Mapping[str, WatchState]
    stamps: Mapping[str, Timestamps]
    silent: StoredDropouts


class SandboxMonitor:
    """A policy monitor that adds each episode's start and end to the timeline at once.

    It also answers our own conditions and fires our own triggers.
    """

    def __init__(
        self, simulation: SimulatedHome, policies: Sequence[Policy], grace: float
    ) -> None:
        #: Every start and every end so far, in order.
        self.episodes: list[Episode] = []
        self._simulation, self._policies, self._grace = simulation, policies, grace
        self._timer: asyncio.TimerHandle | None = None
        self._open: set[tuple[str, ...]] = set()
        self._stored: _Stored | None = None

    @classmethod
    async def watch(
        cls,
        simulation: SimulatedHome,
        policies: Sequence[Policy],
        grace: float = MonitorSettings().grace,
    ) -> Self:
        """Monitor some policies from now until Home Assistant stops."""
        self = cls(simulation, policies, grace)
        await self.attach()
        return self

    async def attach(self) -> None:
        """Monitor the simulation's present core, going on from any earlier one."""
        hass, home = self._simulation.hass, self._simulation.home
        self._opaques = OpaqueEvaluator(hass, self._record_of, self._reconsider)
        self._feed: Feed = Feed(
            time.time(),
            home.site,
            dt_util.get_default_time_zone(),
            MonitorSettings(grace=self._grace, max_delay=0),
            [*home.inventory.entities.values(), *home.inventory.areas.values()],
            current=hass.states.get,
            outside=self._opaques,
        )
        self._monitor = self._feed.monitor
        self._observer = Observer(hass, set, lambda _finding: None)
        self._guard = Guard(hass, self._suppose, self._observer.commands)
        for policy in self._policies:
            await self._opaques.async_prepare(policy)
        if asks_about_policies(home):
            self._observer.async_follow(Thresholds())
        async_at_started(hass, self._start)

    @callback
    def _start(self, hass: HomeAssistant) -> None:
        answers: PolicyAnswers = self
        hass.data[POLICY_ANSWERS] = answers
        now, earlier = time.time(), {}
        if stored := self._stored:
            patient_until, silent = now + STARTUP_PATIENCE, self._opaques.silent
            silent.patient_until, silent.at_stop = patient_until, stored.silent
            silent.since = dict(stored.silent.since)
            self._feed.advance(now)
            self._feed.resume(stored.stamps, stored.time, patient_until)
            for policy_id, state in stored.watch_states.items():
                earlier[policy_id] = replace(state, patient_until=patient_until)
        self._feed.follow(now, self._policies, lambda p: earlier.get(p, WatchState()))
        self._publish()
        self._unlisten = hass.bus.async_listen(EVENT_STATE_CHANGED, self._on_state)
        hass.bus.async_listen_once(EVENT_HOMEASSISTANT_STOP, self._stop)

    @callback
    def _stop(self, _event: Event) -> None:
        self._advance()
        self._stored = _Stored(
            time.time(),
            self._monitor.watch_states(),
            self._feed.stamps(),
            self._opaques.silent_entities(),
        )
        del self._simulation.hass.data[POLICY_ANSWERS]
        self._unlisten()
        self._opaques.async_stop()
        if self._timer:
            self._timer.cancel()

    def holds(self, policies: Collection[str]) -> bool:
        """Return whether none of some policies has an open episode."""
        ids = self._ids(policies)
        return not any(not ids or key[0] in ids for key in self._open)

    def allows(
        self, action: str, data: Mapping[str, Any], policies: Collection[str]
    ) -> bool:
        """Return whether an action would begin no violation."""
        return not self._guard.async_objections(action, data, self._ids(policies))

    def _ids(self, written: Collection[str]) -> list[str]:
        watched = [watch.policy for watch in self._monitor.watches.values()]
        entity = self._simulation.home.inventory.entities.get
        return [id_of(each, watched, entity(each)) for each in map(str, written)]

    def _suppose(
        self, meanwhile: Mapping[str, State], states: Mapping[str, State]
    ) -> list[Episode]:
        self._advance()
        return self._feed.suppose(meanwhile, states)

    @callback
    def _on_state(self, event: Event[Any]) -> None:
        commands = self._observer.commands
        if (entity_id := event.data["entity_id"]) in commands.awaited:
            commands.async_changed(event)
        if entity_id in self._feed.records:
            self._feed.report(time.time(), {entity_id: event.data["new_state"]})
            self._publish(event.context)

    def _record_of(self, element: str) -> Record | None:
        return self._monitor.store.records.get(element)

    def _reconsider(self, owners: Collection[str]) -> None:
        self._monitor.reconsider(time.time(), owners)
        self._publish()

    def _advance(self) -> None:
        self._feed.advance(time.time())
        self._publish()

    def _publish(self, context: Context | None = None) -> None:
        self._monitor.flush()
        simulation, news = self._simulation, self._monitor.reports
        cause = simulation.recorder.cause_of(context) if context else None
        while news:
            if not (episode := news.popleft()).is_start_or_end:
                continue
            self.episodes.append(episode)
            data = {"binding": dict(episode.binding), "reason": episode.reason}
            kind: Kind = "broken" if episode.end is None else "mended"
            simulation.recorder.add(kind, episode.policy.id, data, cause)
            self._announce(episode, context or Context())
        if self._timer:
            self._timer.cancel()
        if (deadline := self._feed.deadline) < inf:
            delay = deadline - time.time()
            self._timer = simulation.hass.loop.call_later(delay, self._advance)

    def _announce(self, episode: Episode, context: Context) -> None:
        key = (episode.policy.id, *episode.binding.values())
        (self._open.add if episode.end is None else self._open.discard)(key)
        if episode.end is None or episode.reason == "restored":
            fire, records = self._simulation.stand_ins.fire, self._monitor.store.records
            bound = variables_of(episode.binding, records)
            fire(partial(_match, episode, self._ids, is_response=True), context, bound)
            fire(partial(_match, episode, self._ids, is_response=False), context)


def _match(
    episode: Episode,
    ids: Callable[[list[str]], list[str]],
    written: Yaml,
    *,
    is_response: bool,
) -> Yaml | None:
    """Return the `trigger` variable, if an episode's start or end fires a trigger."""
    kind = POLICY_BROKEN if episode.end is None else POLICY_RESTORED
    about = {"policy": episode.policy.id, "severity": episode.policy.severity}
    options = lift_options(written)
    options["policy"] = ids(as_list(options.get("policy")))
    fires = (
        options["trigger"] == kind
        and (options.get("id") == RESPONSE) == is_response
        and all(v in (as_list(options.get(k)) or [v]) for k, v in about.items())
    )
    return {**about, "binding": {**episode.binding}} if fires else None
