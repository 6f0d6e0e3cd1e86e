"""Runs a home on a fresh core with virtual devices. Only a sandbox job can use it."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import compress
from typing import Any, Self

from homeassistant.const import (
    EVENT_HOMEASSISTANT_STARTED,
    EVENT_HOMEASSISTANT_STOP,
    STATE_UNAVAILABLE,
    STATE_UNKNOWN,
)
from homeassistant.core import Context, ServiceCall, State, callback
from homeassistant.helpers.state import async_reproduce_state
from homeassistant.util import dt as dt_util

from ..model.configuration import Configuration
from .core_builder import CoreBuilder
from .helper_configs import HELPERS
from .integration_imitations import IMITATIONS
from .missing_entities import with_missing_entities
from .mqtt_broker import match_message
from .options import INSTANT, NOON, Limits, Pace, States
from .shutdown import LastStates, shut_down, states_of
from .stand_ins import Match, StandIns
from .timeline import SandboxGap
from .timeline_recorder import TimelineRecorder, fields_of
from .virtual_clock import VirtualLoop
from .virtual_device import DeviceLink
from .zone_positions import TRACKED, ZoneLayout, with_position

WEEK = 7 * 86400
#: The domains whose entities are set by Home Assistant's own actions.
_SET_BY_ACTION = frozenset({*HELPERS, "automation"}) - {"input_button"}
#: These entities are set only once the clock is right and the automations exist.
_SET_LAST = ("timer.", "automation.")
_NO_STATES = (None, STATE_UNAVAILABLE, STATE_UNKNOWN)
REJECTED = SandboxGap("rejected")

type Answer = Mapping[str, Any] | Callable[[ServiceCall], Mapping[str, Any]]
"""An action's response, or a function that makes one for each call."""


class SimulatedHome:
    """A home running on a fresh Home Assistant core, with virtual devices and time.

    Open one at a time, with `async with`. Leaving cancels everything started in it.
    Time passes only in `wait` and `settle`, so that is when effects follow.
    """

    def __init__(
        self,
        home: Configuration,
        *,
        start: States | None = None,
        at: datetime = NOON,
        pace: Pace = INSTANT,
        order: Sequence[str] = (),
        limits: Limits | None = None,
        age: float = WEEK,
    ) -> None:
        """`start` has the initial states, which are `age` seconds old and fire nothing.

        `at` is the start time, in the home's time zone if it has none of its own.
        The automations whose keys are in `order` are attached first, in that order.
        The sun follows the clock, unless `start` gives it a state.
        """
        zone = dt_util.get_time_zone(home.site.time_zone) or dt_util.UTC
        dt_util.set_default_time_zone(zone)
        self._at = at.replace(tzinfo=at.tzinfo or zone)
        self._start = {key: _fields(value) for key, value in (start or {}).items()}
        rank = {key: position for position, key in enumerate(order)}
        attached = sorted(home.automations, key=lambda a: rank.get(a.key, len(rank)))
        site = with_position(home.site, self._at.astimezone(zone))
        home = replace(home, automations=tuple(attached), site=site)
        #: The home as simulated: with a position, and every entity that it names.
        self.home = with_missing_entities(home, self._start)
        self._pace, self._limits, self._age = pace, limits or Limits(), age
        self._zones = ZoneLayout(site, self.home.inventory.entities.values())
        self._answers: dict[str, Answer] = {}
        #: The actions that were asked for a response, and had only an empty one.
        self.unanswered: set[str] = set()

    async def __aenter__(self) -> Self:
        loop = asyncio.get_running_loop()
        assert isinstance(loop, VirtualLoop), "A simulation belongs in a sandbox's job"
        self._loop, self._outer_tasks = loop, asyncio.all_tasks()
        random.seed(0)  # It decides which of two time triggers fires first.
        try:
            await self._open()
        except BaseException:
            await loop.cancel_all(self._outer_tasks)
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.recorder.stop()
        await self._loop.cancel_all(self._outer_tasks)

    async def _open(self) -> None:
        gaps: dict[str, list[SandboxGap]] = {}

        def on_gap(key: str, gap: SandboxGap) -> None:
            gaps.setdefault(key, []).append(gap)

        self._loop.set_clock(self._at.timestamp() - self._age)
        builder = await self._new_core()
        hass = self.hass
        await builder.add_devices(self._link, on_gap)
        # Groups go first, so that a member's own state overrides its group's.
        start = sorted(self._start.items(), key=lambda s: s[0] not in self.home.groups)
        for entity_id, fields in (*self._zones.zones().items(), *start):
            if not entity_id.startswith(_SET_LAST):
                await self._set(entity_id, fields, Context())
        await builder.add_groups()
        await asyncio.sleep(0.01)

        self._loop.set_clock(self._at.timestamp())
        for entity_id, fields in start:
            if entity_id.startswith("timer."):
                await self._set(entity_id, fields, Context())
        await builder.add_routines(on_gap)
        for entity_id, fields in start:
            if entity_id.startswith("automation."):
                await self._set(entity_id, fields, Context())

        keys = {each.entity_id: each.key for each in self.home.automations}
        for entity_id, key in (keys | {s: s for s in self.home.scripts}).items():
            if hass.states.is_state(entity_id, STATE_UNAVAILABLE):
                on_gap(key, REJECTED)
        self.recorder = TimelineRecorder(hass, keys, self._limits)
        #: What has happened so far.
        self.timeline = self.recorder.timeline
        self.timeline.gaps = gaps
        self._connect()

    async def _new_core(self, last: LastStates | None = None) -> CoreBuilder:
        builder = CoreBuilder(self.home, last)
        #: The real core, for anything that this class has no method for.
        #: A restart replaces it.
        self.hass, self._services = builder.hass, builder.services
        self._link = DeviceLink(self.hass, self._pace)
        await builder.start()
        self.stand_ins = StandIns(self.hass)
        return builder

    def _connect(self) -> None:
        """Give a new core its imitated actions, and record it."""
        self._services.is_halted = self.recorder.halted.done
        self._services.unanswered = self.unanswered
        self._services.imitate("mqtt.publish", self._on_publish)
        for action, imitation in IMITATIONS.items():
            self._services.imitate(action, imitation)
        for action, response in self._answers.items():
            self.answer(action, response)
        self.recorder.start(self.hass)

    async def stop(self) -> None:
        """Stop Home Assistant, and cancel every task and timer in the simulation.

        Until `start`, `hass` has only states. Devices can be set, and nothing reacts.
        """
        with self.recorder.causing(str(EVENT_HOMEASSISTANT_STOP)):
            self._last = await shut_down(self.hass, self._link)
        await self._loop.cancel_all(self._outer_tasks)
        if not self.timeline.halted:
            await self._new_core(self._last)
            for entity_id, state in self._last.reported.items():
                self.hass.states.async_set(entity_id, state.state, state.attributes)
            self._connect()

    async def start(self, prepare: Callable[[], Awaitable[None]]) -> None:
        """Start Home Assistant again after `stop`, on a new core.

        `prepare` is awaited once that has its entities, before any trigger is attached.
        """
        before = states_of(self.hass)
        await self._loop.cancel_all(self._outer_tasks)
        builder = await self._new_core(replace(self._last, reported=before))
        if "sun.sun" in self._start:
            self._link.report("sun.sun", fields_of(before["sun.sun"]))
        await builder.add_devices(self._link, _ignore_gap)
        await builder.add_groups()
        await builder.add_routines(_ignore_gap)
        self._connect()
        with self.recorder.causing(str(EVENT_HOMEASSISTANT_STARTED)):
            for new in self.hass.states.async_all(_SET_BY_ACTION):
                if (old := before.get(new.entity_id)) and old.state != new.state:
                    fields = fields_of(new)
                    self.recorder.add("state", new.entity_id, fields, None, ("state",))
            await prepare()
            await self.hass.async_start()
            await asyncio.sleep(0.001)  # The start triggers' runs begin.

    @property
    def seconds(self) -> float:
        """The virtual time since the simulation started."""
        return self.recorder.seconds

    def get(self, entity_id: str) -> dict[str, Any]:
        """Return an entity's `state` and attributes, as plain data."""
        state = self.hass.states.get(entity_id)
        return fields_of(state) if state else {"state": STATE_UNKNOWN}

    async def set(
        self, entity_id: str, value: str | Mapping[str, Any], user: str | None = None
    ) -> None:
        """Have an entity report a state, or some of `state` and its attributes."""
        fields = _fields(value)
        context = self.recorder.outside(entity_id, fields, user)
        await self._set(entity_id, fields, context)

    async def call(
        self, action: str, data: Mapping[str, Any], user: str | None = None
    ) -> None:
        """Start an action, as someone at a dashboard would."""
        domain, _, service = action.partition(".")
        context = self.recorder.outside(action, data, user)
        if not self.timeline.halted:
            await self._services.async_call(domain, service, {**data}, False, context)

    def fire(
        self,
        event_type: str,
        data: Mapping[str, Any] | None = None,
        user: str | None = None,
    ) -> None:
        """Fire an event."""
        context = self.recorder.outside(event_type, data or {}, user)
        self.hass.bus.async_fire(event_type, data, context=context)

    def fire_started(self) -> None:
        """Fire the triggers for Home Assistant's start, once, without a restart."""
        self.fire(str(EVENT_HOMEASSISTANT_STARTED))

    def publish(self, topic: str, payload: Any) -> None:
        """Send a message to the automations' `mqtt` triggers."""
        match = partial(match_message, self.hass, topic, payload)
        self.trigger(topic, match, {"payload": payload})

    def trigger(
        self, name: str, match: Match, data: Mapping[str, Any] | None = None
    ) -> int:
        """Fire the stand-in triggers that match, and return how many did."""
        return self.stand_ins.fire(match, self.recorder.outside(name, data or {}))

    def answer(self, action: str, response: Answer) -> None:
        """Have an action do nothing from now on but give a response."""

        @callback
        def respond(call: ServiceCall) -> dict[str, Any]:
            return {**(response(call) if callable(response) else response)}

        self._answers[action] = response
        self._services.imitate(action, respond)

    async def wait(self, seconds: float) -> None:
        """Let virtual time pass, unless the simulation has been halted."""
        if self.seconds + seconds > self._limits.seconds:
            raise ValueError(
                f"A simulation lasts {self._limits.seconds:g} seconds at most"
            )
        await asyncio.wait([self.recorder.halted], timeout=seconds)
        if self.timeline.halted:
            await self._loop.cancel_all(self._outer_tasks)

    async def settle(self, within: float = 3600, quiet: float = 1) -> bool:
        """Wait until nothing is running and nothing has happened for `quiet` seconds.

        If that takes over `within` seconds, set `timeline.cycle` and return False.
        A trigger's pending `for` does not count as running, so make `quiet` longer.
        """
        end, step = self.seconds + within, quiet
        while not self.timeline.halted:
            before = len(self.timeline.entries)
            await self.wait(step)
            active = any(e.subject != "sun.sun" for e in self.timeline.entries[before:])
            if not (active or self.timeline.halted or self.is_busy):
                return True
            if (left := end - self.seconds) <= 0:
                self.timeline.cycle = self.timeline.find_cycle()
                break
            step = max(quiet, min(step * 1.2, left))
        return False

    @property
    def is_busy(self) -> bool:
        """Whether an automation, a script, a timer or a command is under way."""
        states = self.hass.states.async_all(("automation", "script", "timer"))
        running = (s.attributes.get("current") or s.state == "active" for s in states)
        return self.devices_are_busy or any(running)

    @property
    def devices_are_busy(self) -> bool:
        """Whether a device has yet to report on a command."""
        return bool(self._link.pending)

    async def _set(
        self, entity_id: str, fields: Mapping[str, Any], context: Context
    ) -> None:
        for member in self._members(entity_id):
            domain, state = member.partition(".")[0], fields.get("state")
            attributes = {k: v for k, v in fields.items() if k != "state"}
            if domain in _SET_BY_ACTION and state not in _NO_STATES:
                await self._set_helper(State(member, str(state), attributes), context)
            elif domain in TRACKED and state:
                position = self._zones.tracker_attributes(state)
                self._link.report(member, {**position, **fields}, context)
            else:
                self._link.report(member, fields, context)

    async def _set_helper(self, wanted: State, context: Context) -> None:
        """Set a helper through its own actions, so that its internal state agrees."""
        if wanted.domain == "input_datetime" and " " in wanted.state:
            has, parts = self.get(wanted.entity_id), wanted.state.split()
            kept = compress(parts, (has["has_date"], has["has_time"]))
            wanted = State(wanted.entity_id, " ".join(kept))
        elif wanted.domain == "input_select":
            options = self.get(wanted.entity_id).get("options", [])
            if wanted.state not in options:
                wider = {"options": [*options, wanted.state]}
                wanted = State(wanted.entity_id, wanted.state, wider)
        await async_reproduce_state(self.hass, wanted, context=context)

    def _members(self, entity_id: str, *outer: str) -> Iterator[str]:
        """Yield a group's members, recursively, or else the entity itself."""
        members = self.home.groups.get(entity_id)
        if not members or entity_id.startswith("sensor."):
            yield entity_id
        elif entity_id not in outer:
            for member in members:
                yield from self._members(member, entity_id, *outer)

    @callback
    def _on_publish(self, call: ServiceCall) -> None:
        topic, payload = str(call.data.get("topic")), call.data.get("payload", "")
        match = partial(match_message, self.hass, topic, payload)
        self.stand_ins.fire(match, call.context)


def _ignore_gap(_key: str, _gap: SandboxGap) -> None:
    """Ignore a gap, which the first core has reported."""


def _fields(value: str | Mapping[str, Any]) -> dict[str, Any]:
    return {"state": value} if isinstance(value, str) else {**value}
