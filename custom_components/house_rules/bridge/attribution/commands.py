"""Tracks what each action call asks of each entity, and whether the device obeys."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from homeassistant.const import EVENT_CALL_SERVICE
from homeassistant.core import (
    CALLBACK_TYPE,
    Event,
    EventOrigin,
    EventStateChangedData,
    HomeAssistant,
    State,
    callback,
)

from ...loaders.live import internals
from ...logic import fields
from ...logic.formula import Value
from ...logic.functions import number
from ..predicted_writes import (
    PredictedWrite,
    async_targets,
    async_writes,
    has_known_effect,
    is_same,
    value_in,
)
from ..timers import Timer
from .actors import Actor, Actors

#: Seconds for which a device that has yet to report is expected to obey.
TRUSTED = 30.0
#: How many entities' calls are interpreted in one iteration of the event loop.
READ_AT_ONCE = 50
#: These domains only record values, so automations do not fight over them.
_UNTRACKED = {
    *("automation", "button", "counter", "date", "datetime", "input_button"),
    *("input_datetime", "input_text", "text", "time", "timer", "update"),
}
#: With one of these in its data, a call may take its time, or end where it began.
_VAGUE = {"brightness_step", "brightness_step_pct", "flash", "transition"}
_POSITION = f"{fields.ATTRIBUTE}current_position"
_STUCK = ("jammed", "locking", "unlocking")


class _ServiceCall(NamedTuple):
    """One call of an action, with its context and who made it."""

    action: str
    data: Mapping[str, Any]
    context: str
    time: float
    actor: Actor | None = None


@dataclass(eq=False, kw_only=True, slots=True)
class EntityCommand:
    """One value that an action call asks of one entity, and whether it was reached."""

    setting: PredictedWrite
    action: str
    context: str
    time: float
    actor: Actor | None
    before: State
    #: The value that there was, or that an earlier command was about to bring.
    replaced: Value
    is_vague: bool
    #: Whether its automation has also commanded the entity that triggered it.
    answers_source: bool
    #: The previous command, if this one undoes it.
    undone: EntityCommand | None = None
    #: The state in which the device reported the value, or was on its way to it.
    reached: State | None = None


@dataclass(slots=True)
class _Track:
    """One entity's commands, by the field that they set."""

    unread: list[_ServiceCall] = field(default_factory=list)
    latest: dict[str, EntityCommand] = field(default_factory=dict)
    pending: dict[str, EntityCommand] = field(default_factory=dict)
    #: Those that the device was seen to obey.
    setters: dict[str, EntityCommand] = field(default_factory=dict)
    #: The context of the latest command to any field.
    context: str = ""


class CommandTracker:
    """A tracker of the latest and the pending commands to each field of each entity.

    The event for a call made inside an event listener arrives late, when a fast device
    has already obeyed. So a call is interpreted at its entity's next change, whose old
    state is the one that the call met, or else in the event loop's next iteration.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        actors: Actors,
        on_undoing: Callable[[EntityCommand], None],
        on_awaited: Callable[[EntityCommand], None],
        on_answered: Callable[[EntityCommand], None],
    ) -> None:
        """A command is awaited until it is answered: reacted to, or given up on."""
        self._tracks: dict[str, _Track] = {}
        #: The entities whose changes `async_changed` must be given.
        self.awaited: Collection[str] = self._tracks
        #: Seconds after which a command is no longer waited for.
        self.patience = 0.0
        self._hass = hass
        self._actors = actors
        self._on_undoing = on_undoing
        self._on_awaited, self._on_answered = on_awaited, on_answered
        self._timer = Timer(hass, self._async_give_up)

    @callback
    def async_listen(self) -> list[CALLBACK_TYPE]:
        """Start listening, and return the callbacks that stop it."""
        stop = self._hass.bus.async_listen(EVENT_CALL_SERVICE, self._async_called)
        return [stop, self._tracks.clear, self._timer.async_cancel]

    def setter(self, entity_id: str, field: str) -> EntityCommand | None:
        """Return the last command for a field that the device was seen to obey."""
        return self._tracks.get(entity_id, _Track()).setters.get(field)

    def latest(self, entity_id: str, field: str) -> EntityCommand | None:
        """Return the last command for a field, even if it changed nothing."""
        return self._tracks.get(entity_id, _Track()).latest.get(field)

    def latest_of(self, entity_id: str) -> Collection[EntityCommand]:
        """Return the last command for each field of an entity."""
        return self._tracks.get(entity_id, _Track()).latest.values()

    def has_commanded(self, context_id: str, entity_id: str) -> bool:
        """Return whether an entity's latest command was given in this context."""
        track = self._tracks.get(entity_id, _Track())
        return context_id in (track.context, *(call.context for call in track.unread))

    def under_way(self) -> Iterator[PredictedWrite]:
        """Yield the writes that were just asked for, or that devices have begun."""
        hass, recent = self._hass, time.time() - TRUSTED
        for command in self._pending():
            state = hass.states.get(command.setting.entity)
            if command.time > recent or (state and command.setting.is_begun_by(state)):
                yield command.setting
        calls = [(e, c) for e, track in self._tracks.items() for c in track.unread]
        for data, context in internals.queued_events(hass, EVENT_CALL_SERVICE):
            call = _call(data, context.id if context else "", 0)
            calls += ((e, call) for e in async_targets(hass, call.action, call.data))
        for entity_id, call in calls:
            state = hass.states.get(entity_id)
            if state and state.context.id != call.context:
                yield from async_writes(hass, call.action, call.data, state)

    @callback
    def async_changed(self, event: Event[EventStateChangedData]) -> None:
        """Handle a state change of an entity that is in `awaited`."""
        data = event.data
        entity_id, old, new = data["entity_id"], data["old_state"], data["new_state"]
        track = self._tracks[entity_id]
        if track.unread:
            self._async_read(track, old)
        if new is None:
            self._async_drop(*track.pending.values())
            del self._tracks[entity_id]
            return
        if new.state in fields.NO_VALUE:
            return
        # If an attribute later returns to the value, this command is not the cause.
        for name, setter in list(track.setters.items()):
            if name != fields.RAW_STATE and not setter.setting.is_met_by(new):
                del track.setters[name]
        for name, command in list(track.pending.items()):
            is_met = command.setting.is_met_by(new)
            if is_met or (not command.reached and command.setting.is_begun_by(new)):
                command.reached, track.setters[name] = new, command
            if is_met:
                self._async_drop(command)
            elif _has_moved(command.before, new):
                self._on_answered(command)

    @callback
    def _async_called(self, event: Event[Any]) -> None:
        if event.origin is EventOrigin.remote:  # It is another instance's call.
            return
        hass = self._hass
        call = _call(event.data, event.context.id, event.time_fired_timestamp)
        domain = call.action.partition(".")[0]
        is_scene = call.action == "scene.turn_on"
        is_tracked = domain not in _UNTRACKED and has_known_effect(call.action)
        targets = []
        if is_scene or is_tracked:
            targets = async_targets(hass, call.action, call.data)
        scene = targets[0] if is_scene and len(targets) == 1 else None
        call = call._replace(actor=self._actors.async_called(event, scene))
        if is_tracked and (targets := [*filter(hass.states.get, targets)]):
            for entity_id in targets:
                self._tracks.setdefault(entity_id, _Track()).unread.append(call)
            hass.loop.call_soon(self._async_read_now, targets)

    @callback
    def _async_read_now(self, entity_ids: list[str]) -> None:
        for entity_id in entity_ids[:READ_AT_ONCE]:
            if track := self._tracks.get(entity_id):
                self._async_read(track, self._hass.states.get(entity_id))
        if rest := entity_ids[READ_AT_ONCE:]:
            self._hass.loop.call_soon(self._async_read_now, rest)

    @callback
    def _async_read(self, track: _Track, before: State | None) -> None:
        calls, track.unread = track.unread, []
        if before is None:
            return
        for call in calls:
            if ".stop_" in call.action:
                self._async_drop(*track.pending.values())
            writes = async_writes(self._hass, call.action, call.data, before)
            asked = [write for write in writes if not write.incidental]
            commands = [self._async_add(track, call, each, before) for each in asked]
            # Closing a cover sets its state and its position, but is one act.
            if undoing := next((each for each in commands if each.undone), None):
                self._on_undoing(undoing)

    @callback
    def _async_add(
        self, track: _Track, call: _ServiceCall, setting: PredictedWrite, before: State
    ) -> EntityCommand:
        _, name, value, _ = setting
        pending = track.pending.get(name)
        source = call.actor.source_entity if call.actor else ""
        track.context = call.context
        command = EntityCommand(
            setting=setting,
            action=call.action,
            context=call.context,
            time=call.time,
            actor=call.actor,
            before=before,
            replaced=pending.setting.value if pending else value_in(before, name),
            is_vague=not _VAGUE.isdisjoint(call.data),
            answers_source=self.has_commanded(call.context, source),
        )
        if (last := track.latest.get(name)) and _undoes(command, last):
            command.undone = replace(last, undone=None)
        track.latest[name] = command
        if pending and is_same(value, pending.setting.value):
            return command
        if pending:
            self._async_drop(pending)
        if not setting.is_met_by(before):
            track.pending[name] = command
            self._timer.async_set(call.time + self.patience, call.time)
            self._on_awaited(command)
        return command

    @callback
    def _async_give_up(self, now: float) -> None:
        for command in self._pending():
            if (due := command.time + self.patience) <= now:
                self._async_drop(command)
            else:
                self._timer.async_set(max(due, now + 1), now)

    @callback
    def _async_drop(self, *commands: EntityCommand) -> None:
        for command in commands:
            del self._tracks[command.setting.entity].pending[command.setting.field]
            self._on_answered(command)

    def _pending(self) -> list[EntityCommand]:
        return [c for track in self._tracks.values() for c in track.pending.values()]


def _call(data: Mapping[str, Any], context: str, when: float) -> _ServiceCall:
    action = f"{data.get('domain')}.{data.get('service')}"
    return _ServiceCall(action, data.get("service_data") or {}, context, when)


def _has_moved(before: State, after: State) -> bool:
    """Return whether a device has reacted to a command, and is not stuck."""
    return after.state not in _STUCK and any(
        value_in(before, name) != value_in(after, name)
        for name in (fields.RAW_STATE, _POSITION)
    )


def _undoes(command: EntityCommand, last: EntityCommand) -> bool:
    """Return whether a command undoes the last. A number must go back exactly."""
    value = command.setting.value
    return (
        last.setting.accepts(command.replaced)
        and not command.setting.accepts(command.replaced)
        and (number(value) is None or is_same(value, last.replaced))
    )
