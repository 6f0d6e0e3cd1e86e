"""The base of virtual devices: Home Assistant's entity classes with no hardware.

Home Assistant's real actions validate the data, find the targets and call them. They
do not use the analyser's table of effects, so that each is a check on the other.
"""

import asyncio
from collections.abc import Callable, Container, Mapping
from typing import Any, ClassVar, override

from homeassistant.const import STATE_UNAVAILABLE
from homeassistant.core import Context, HomeAssistant, State
from homeassistant.helpers.entity import Entity

from .options import Pace

#: Each kind of device, by its domain.
KINDS: dict[str, type[Device]] = {}


class DeviceLink:
    """The link that takes commands to virtual devices and reports their new states."""

    def __init__(self, hass: HomeAssistant, pace: Pace) -> None:
        self._hass, self._pace = hass, pace
        #: The number of commands whose outcome has not been reported yet.
        self.pending = 0

    async def command(
        self, entity_id: str, fields: Mapping[str, Any], context: Context | None
    ) -> None:
        """Change a device's `state` or attributes, after the delays of the `Pace`."""

        def finish() -> None:
            self.pending -= 1
            self.report(entity_id, fields, context)

        self.pending += 1
        if delay := self._pace.takes + self._pace.lag:
            # The change happens even if the run that sent it is cancelled.
            self._hass.loop.call_later(delay, finish)
        else:
            finish()
        if self._pace.takes:
            await asyncio.sleep(self._pace.takes)

    def report(
        self, entity_id: str, fields: Mapping[str, Any], context: Context | None = None
    ) -> None:
        """Change an entity's `state` or attributes now, and keep the rest."""
        old = self._hass.states.get(entity_id)
        new = {**(old.attributes if old else {}), **fields}
        state = new.pop("state", old.state if old else "unknown")
        self._hass.states.async_set(entity_id, state, new, context=context)


class Device(Entity):
    """A virtual device. Its state lives in `hass.states`, so a job can set it."""

    #: Its `state` and attributes until something sets them.
    defaults: ClassVar[Mapping[str, Any]] = {"state": "off"}
    _attr_should_poll = False

    def __init_subclass__(cls, domain: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if domain:
            KINDS[domain] = cls

    def __init__(self, hass: HomeAssistant, entity_id: str, link: DeviceLink) -> None:
        self.hass, self.entity_id, self._link = hass, entity_id, link

    @property
    def now(self) -> State:
        """What it last reported."""
        state = self.hass.states.get(self.entity_id)
        assert state
        return state

    @property
    @override
    def available(self) -> bool:
        return self.now.state != STATE_UNAVAILABLE

    async def change(self, **fields: Any) -> None:
        """Carry out a command that changes `state` or attributes."""
        await self._link.command(self.entity_id, fields, self._context)


class AnyOption(list[str]):
    """A list of options that accepts every option, for a device that lists none."""

    @override
    def __contains__(self, _option: object) -> bool:
        return True

    def __bool__(self) -> bool:
        return True


def attribute(name: str, default: Any = None) -> Any:
    """Return a property that reads one of a device's attributes."""

    def read(device: Device) -> Any:
        value = device.now.attributes.get(name)
        return default if value is None else value

    return property(read)


def options(name: str) -> Any:
    """Return a property that lists what a device can be set to."""
    return attribute(name, AnyOption())


def state(read: Callable[[str], Any] = str) -> Any:
    """Return a property that reads a device's state."""
    return property(lambda device: read(device.now.state))


def state_is(wanted: str) -> Any:
    """Return a property that tests a device's state."""
    return state(wanted.__eq__)


def becomes(new_state: str | None = None, **attributes: Any) -> Any:
    """Return a command handler that sets a fixed state, whatever its arguments."""
    fields = {"state": new_state, **attributes} if new_state else attributes

    async def command(device: Device, *_: Any, **__: Any) -> None:
        await device.change(**fields)

    return command


def becomes_from(old_states: Container[str], new_state: str) -> Any:
    """Return a command handler that sets a fixed state, but only from some others."""

    async def command(device: Device, *_: Any, **__: Any) -> None:
        old = device.now.state
        await device.change(state=new_state if old in old_states else old)

    return command


def sets(name: str) -> Any:
    """Return a command handler that stores its argument in `state` or an attribute."""

    async def command(device: Device, *args: Any, **kwargs: Any) -> None:
        await device.change(**{name: next(iter((*args, *kwargs.values())))})

    return command


async def _nothing(*_: Any, **__: Any) -> None:
    """Ignore a command."""


does_nothing: Any = _nothing
