"""What each call asks of each entity, and whether the device follows."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from homeassistant.const import EVENT_CALL_SERVICE
from homeassistant.core import (
    CALLBACK_TYPE,
    Event,
    EventStateChangedData,
    HomeAssistant,
    State,
    callback,
)

from ...home import internals
from ...home.settings import (
    Setting,
    async_settings,
    async_targets,
    has_known_effect,
    is_same,
    value_in,
)
from ...logic import fields
from ...logic.formula import Value
from ...logic.functions import number
from ..alarm import Alarm
from .actors import Actor, Actors

#: Seconds for which a device that has yet to report is expected to obey.
TRUSTED = 30.0
#: Their values are records of something, which nobody fights over.
_UNTRACKED = {
    *("automation", "button", "counter", "date", "datetime", "input_button"),
    *("input_datetime", "input_text", "text", "time", "timer", "update"),
}
_STUCK = ("jammed", "locking", "unlocking", *fields.NO_VALUE)


class _Call(NamedTuple):
    action: str
    data: Mapping[str, Any]
    context: str
    time: float
    actor: Actor | None


@dataclass(eq=False, kw_only=True, slots=True)
class Command:
    """One thing that one call asks of one entity."""

    setting: Setting
    action: str
    context: str
    time: float
    actor: Actor | None
    before: State
    #: The value that there was, or that an earlier command was about to bring.
    replaced: Value
    #: Whether it was asked to take its time, or only to flash.
    is_gradual: bool
    #: The command just before this one, if this takes back what that one did.
    undone: Command | None = None
    #: The state in which the device reported the value.
    reached: State | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Hooks:
    """Who hears of commands."""

    #: One that takes back another.
    undoing: Callable[[Command], None]
    #: One that the device has yet to follow, and the same once it is past doubt.
    awaited: Callable[[Command], None]
    answered: Callable[[Command], None]


class Commands:
    """The latest command for each field of each entity, and those that are under way.

    A call made inside an event listener is heard of late, when an instant device has
    obeyed already. So each is read at its entity's next change, whose old state is what
    the call met, or else in the event loop's next turn.
    """

    def __init__(self, hass: HomeAssistant, actors: Actors, hooks: Hooks) -> None:
        #: The entities whose changes `async_changed` must be given.
        self.awaited: set[str] = set()
        #: Seconds after which a command is no longer waited for.
        self.patience = 0.0
        self._hass = hass
        self._actors = actors
        self._hooks = hooks
        self._unread: dict[str, list[_Call]] = {}
        self._pending: dict[str, dict[str, Command]] = {}
        self._latest: dict[tuple[str, str], Command] = {}
        self._setters: dict[tuple[str, str], Command] = {}
        #: By entity, the context of its latest command.
        self._contexts: dict[str, str] = {}
        self._alarm = Alarm(hass, self._async_give_up)

    @callback
    def async_listen(self) -> list[CALLBACK_TYPE]:
        """Start, and return how to stop."""
        stop = self._hass.bus.async_listen(EVENT_CALL_SERVICE, self._async_called)
        return [stop, self._unread.clear, self._alarm.async_cancel]

    def setter(self, entity_id: str, field: str) -> Command | None:
        """Return the last command that a field has been seen to follow."""
        return self._setters.get((entity_id, field))

    def has_commanded(self, context_id: str, entity_id: str) -> bool:
        """Return whether an entity's latest command was given in some context."""
        return self._contexts.get(entity_id) == context_id

    def under_way(self) -> Iterator[Setting]:
        """Yield what has just been asked of devices that have yet to report it."""
        hass, recent = self._hass, time.time() - TRUSTED
        for commands in self._pending.values():
            yield from (
                each.setting for each in commands.values() if each.time > recent
            )
        calls = [(e, call) for e, unread in self._unread.items() for call in unread]
        for data, context in internals.queued_events(hass, EVENT_CALL_SERVICE):
            call = _call(data, context.id if context else "", 0, None)
            calls += ((e, call) for e in async_targets(hass, call.action, call.data))
        for entity_id, call in calls:
            if (
                state := hass.states.get(entity_id)
            ) and state.context.id != call.context:
                yield from async_settings(hass, call.action, call.data, state)

    @callback
    def async_changed(self, event: Event[EventStateChangedData]) -> None:
        """Take a change of an entity that is `awaited`."""
        data = event.data
        entity_id, old, new = data["entity_id"], data["old_state"], data["new_state"]
        self._async_read(entity_id, old)
        for command in list(self._pending.get(entity_id, {}).values()):
            if new is None:
                self._async_drop(command)
            elif command.setting.is_met_by(new):
                command.reached = new
                self._setters[command.setting[:2]] = command
                self._async_drop(command)
            elif new.state != command.before.state and new.state not in _STUCK:
                self._hooks.answered(command)

    @callback
    def _async_called(self, event: Event[Any]) -> None:
        call = _call(event.data, event.context.id, event.time_fired_timestamp, None)
        is_scene = call.action == "scene.turn_on"
        is_tracked = event.data["domain"] not in _UNTRACKED and has_known_effect(
            call.action
        )
        targets = []
        if is_scene or is_tracked:
            targets = async_targets(self._hass, call.action, call.data)
        scene = targets[0] if is_scene and len(targets) == 1 else None
        call = call._replace(actor=self._actors.async_called(event, scene))
        for entity_id in targets if is_tracked else ():
            if entity_id not in self._unread:
                self._hass.loop.call_soon(self._async_read_now, entity_id)
            self._unread.setdefault(entity_id, []).append(call)
            self.awaited.add(entity_id)

    @callback
    def _async_read_now(self, entity_id: str) -> None:
        self._async_read(entity_id, self._hass.states.get(entity_id))

    @callback
    def _async_read(self, entity_id: str, before: State | None) -> None:
        for call in self._unread.pop(entity_id, ()):
            if before is not None:
                settings = async_settings(self._hass, call.action, call.data, before)
                asked = [setting for setting in settings if not setting.incidental]
                commands = [self._async_add(call, each, before) for each in asked]
                # Closing a cover sets its state and its position, but is one act.
                if undoing := next((each for each in commands if each.undone), None):
                    self._hooks.undoing(undoing)
        if entity_id not in self._pending:
            self.awaited.discard(entity_id)

    @callback
    def _async_add(self, call: _Call, setting: Setting, before: State) -> Command:
        entity_id, field, value, _ = setting
        pending = self._pending.get(entity_id, {}).get(field)
        command = Command(
            setting=setting,
            action=call.action,
            context=call.context,
            time=call.time,
            actor=call.actor,
            before=before,
            replaced=pending.setting.value if pending else value_in(before, field),
            is_gradual="transition" in call.data or "flash" in call.data,
        )
        if (last := self._latest.get((entity_id, field))) and _undoes(command, last):
            command.undone = replace(last, undone=None)
        self._latest[entity_id, field] = command
        self._contexts[entity_id] = call.context
        if pending and is_same(value, pending.setting.value):
            return command
        if pending:
            self._async_drop(pending)
        if not setting.is_met_by(before):
            self._pending.setdefault(entity_id, {})[field] = command
            self.awaited.add(entity_id)
            self._alarm.async_set(call.time + self.patience, call.time)
            self._hooks.awaited(command)
        return command

    @callback
    def _async_give_up(self, now: float) -> None:
        for command in [c for each in self._pending.values() for c in each.values()]:
            if (due := command.time + self.patience) <= now:
                self._async_drop(command)
            else:
                self._alarm.async_set(max(due, now + 1), now)

    @callback
    def _async_drop(self, command: Command) -> None:
        entity_id, field, *_ = command.setting
        del self._pending[entity_id][field]
        if not self._pending[entity_id]:
            del self._pending[entity_id]
            if entity_id not in self._unread:
                self.awaited.discard(entity_id)
        self._hooks.answered(command)


def _call(
    data: Mapping[str, Any], context: str, when: float, actor: Actor | None
) -> _Call:
    action = f"{data['domain']}.{data['service']}"
    return _Call(action, data.get("service_data") or {}, context, when, actor)


def _undoes(command: Command, last: Command) -> bool:
    """Return whether a command opposes the last. A number must go right back."""
    value = command.setting.value
    return (
        is_same(command.replaced, last.setting.value)
        and not is_same(value, command.replaced)
        and (number(value) is None or is_same(value, last.replaced))
    )
