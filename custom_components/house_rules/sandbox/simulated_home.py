"""A home at work on a fresh core. It opens only in a job, inside the sandbox."""

import asyncio
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import compress
from typing import Any, Self

from homeassistant.const import (
    EVENT_HOMEASSISTANT_STARTED,
    STATE_UNAVAILABLE,
    STATE_UNKNOWN,
)
from homeassistant.core import Context, ServiceCall, State, callback
from homeassistant.helpers.state import async_reproduce_state
from homeassistant.util import dt as dt_util

from ..model.configuration import Configuration
from .core_builder import Core
from .helper_configs import HELPERS
from .integration_imitations import IMITATIONS
from .missing_entities import furnished
from .mqtt_broker import delivery
from .options import INSTANT, NOON, Limits, Pace, States
from .stand_ins import Match, StandIns
from .timeline import SandboxGap
from .timeline_recorder import TimelineRecorder, fields_of
from .virtual_clock import VirtualLoop
from .virtual_device import Wiring
from .zone_positions import TRACKED, Places, placed

WEEK = 7 * 86400
#: The domains whose entities are set by Home Assistant's own actions.
_KEPT_BY_CORE = frozenset({*HELPERS, "automation"}) - {"input_button"}
#: These have to wait until the clock is right and the automations are there.
_SET_LAST = ("timer.", "automation.")
_NO_STATES = (None, STATE_UNAVAILABLE, STATE_UNKNOWN)
REJECTED = SandboxGap("rejected")


class SimulatedHome:
    """Use it as `async with`, one at a time. Leaving cancels what was started in it.

    Whatever a job does to it takes no time. Its effects follow in `wait` or `settle`.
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
        """`start` fires no triggers, and has been so for `age` seconds.

        A time without a zone is in the home's.
        The automations whose keys are in `order` are attached first, in that order.
        The sun follows the clock, unless `start` gives it a state.
        """
        zone = dt_util.get_time_zone(home.site.time_zone) or dt_util.UTC
        dt_util.set_default_time_zone(zone)
        self._at = at.replace(tzinfo=at.tzinfo or zone)
        self._start = {key: _fields(value) for key, value in (start or {}).items()}
        rank = {key: position for position, key in enumerate(order)}
        attached = sorted(home.automations, key=lambda a: rank.get(a.key, len(rank)))
        site = placed(home.site, self._at.astimezone(zone))
        home = replace(home, automations=tuple(attached), site=site)
        #: As it is staged: with a position, and every entity that it names.
        self.home = furnished(home, self._start)
        self._pace, self._limits, self._age = pace, limits or Limits(), age
        self._places = Places(site, self.home.inventory.entities.values())

    async def __aenter__(self) -> Self:
        loop = asyncio.get_running_loop()
        assert isinstance(loop, VirtualLoop), "A stage belongs in a sandbox's job"
        self._loop, self._spared = loop, asyncio.all_tasks()
        random.seed(0)  # It decides which of two time triggers fires first.
        try:
            await self._open()
        except BaseException:
            await loop.sweep(self._spared)
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.recorder.stop()
        await self._loop.sweep(self._spared)

    async def _open(self) -> None:
        gaps: dict[str, list[SandboxGap]] = {}

        def note(key: str, gap: SandboxGap) -> None:
            gaps.setdefault(key, []).append(gap)

        self._loop.set_clock(self._at.timestamp() - self._age)
        core = Core(self.home)
        #: The real thing, for whatever this class has no method for.
        self.hass = hass = core.hass
        self._wiring = Wiring(hass, self._pace)
        await core.start()
        self.stand_ins = StandIns(hass)
        await core.add_devices(self._wiring, note)
        # A group's state goes to its members, which may then have their own.
        start = sorted(self._start.items(), key=lambda s: s[0] not in self.home.groups)
        for entity_id, fields in (*self._places.zones().items(), *start):
            if not entity_id.startswith(_SET_LAST):
                await self._set(entity_id, fields, Context())
        await core.add_groups()
        await asyncio.sleep(0.01)

        self._loop.set_clock(self._at.timestamp())
        for entity_id, fields in start:
            if entity_id.startswith("timer."):
                await self._set(entity_id, fields, Context())
        await core.add_routines(note)
        for entity_id, fields in start:
            if entity_id.startswith("automation."):
                await self._set(entity_id, fields, Context())

        keys = {each.entity_id: each.key for each in self.home.automations}
        for entity_id, key in (keys | {s: s for s in self.home.scripts}).items():
            if hass.states.is_state(entity_id, STATE_UNAVAILABLE):
                note(key, REJECTED)
        self.recorder = TimelineRecorder(hass, keys, self._limits)
        #: What has happened so far.
        self.timeline = self.recorder.timeline
        self.timeline.gaps = gaps
        core.sandbox_services.is_dead = self.recorder.halted.done
        self._sandbox_services = core.sandbox_services
        self._sandbox_services.imitate("mqtt.publish", self._on_publish)
        for action, imitation in IMITATIONS.items():
            self._sandbox_services.imitate(action, imitation)
        self.recorder.start()

    @property
    def seconds(self) -> float:
        """The virtual time since the stage opened."""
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
            await self.hass.services.async_call(
                domain, service, {**data}, False, context
            )

    def fire(
        self,
        event_type: str,
        data: Mapping[str, Any] | None = None,
        user: str | None = None,
    ) -> None:
        """Fire an event."""
        context = self.recorder.outside(event_type, data or {}, user)
        self.hass.bus.async_fire(event_type, data, context=context)

    def restart(self) -> None:
        """Fire the triggers for Home Assistant's start, which works only once."""
        self.fire(str(EVENT_HOMEASSISTANT_STARTED))

    def publish(self, topic: str, payload: Any) -> None:
        """Send a message to the automations' `mqtt` triggers."""
        match = partial(delivery, self.hass, topic, payload)
        self.trigger(topic, match, {"payload": payload})

    def trigger(
        self, name: str, match: Match, data: Mapping[str, Any] | None = None
    ) -> int:
        """Fire the stand-in triggers that match, and return how many did."""
        return self.stand_ins.fire(match, self.recorder.outside(name, data or {}))

    def answer(self, action: str, response: Mapping[str, Any]) -> None:
        """Have an action do nothing from now on but give a response."""
        self._sandbox_services.imitate(action, callback(lambda _call: {**response}))

    async def wait(self, seconds: float) -> None:
        """Let time pass. Once the home has been halted, none does."""
        if self.seconds + seconds > self._limits.seconds:
            raise ValueError(f"A stage lasts {self._limits.seconds:g} seconds at most")
        await asyncio.wait([self.recorder.halted], timeout=seconds)
        if self.timeline.halted:
            await self._loop.sweep(self._spared)

    async def settle(self, within: float = 3600, quiet: float = 1) -> bool:
        """Wait until nothing is under way and nothing has happened for a while.

        Return False, with `timeline.cycle` set, if that does not come `within` time.
        A trigger's `for` is not seen to be under way: make `quiet` longer than that.
        """
        end, step = self.seconds + within, quiet
        while not self.timeline.halted:
            before = len(self.timeline.moments)
            await self.wait(step)
            news = (m for m in self.timeline.moments[before:] if m.subject != "sun.sun")
            if not (any(news) or self.timeline.halted or self.is_busy):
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
        return bool(self._wiring.pending)

    async def _set(
        self, entity_id: str, fields: Mapping[str, Any], context: Context
    ) -> None:
        for member in self._members(entity_id):
            domain, state = member.partition(".")[0], fields.get("state")
            attributes = {k: v for k, v in fields.items() if k != "state"}
            if domain in _KEPT_BY_CORE and state not in _NO_STATES:
                await self._keep(State(member, str(state), attributes), context)
            elif domain in TRACKED and state:
                position = self._places.whereabouts(state)
                self._wiring.report(member, {**position, **fields}, context)
            else:
                self._wiring.report(member, fields, context)

    async def _keep(self, wanted: State, context: Context) -> None:
        """Set a helper by its own actions, so that it knows."""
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
        """Yield what is inside a group, or else the entity itself."""
        members = self.home.groups.get(entity_id)
        if not members or entity_id.startswith("sensor."):
            yield entity_id
        elif entity_id not in outer:
            for member in members:
                yield from self._members(member, entity_id, *outer)

    @callback
    def _on_publish(self, call: ServiceCall) -> None:
        topic, payload = str(call.data.get("topic")), call.data.get("payload", "")
        self.stand_ins.fire(partial(delivery, self.hass, topic, payload), call.context)


def _fields(value: str | Mapping[str, Any]) -> dict[str, Any]:
    return {"state": value} if isinstance(value, str) else {**value}
