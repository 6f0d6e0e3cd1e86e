"""An entity's states as the fields that formulas read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum
from typing import Any, NamedTuple, Protocol, Self, cast

from homeassistant.const import (
    ATTR_UNIT_OF_MEASUREMENT,
    STATE_UNKNOWN,
    UnitOfTemperature,
)
from homeassistant.util.unit_conversion import TemperatureConverter

from ..logic import fields
from ..logic.formula import Value
from ..logic.functions import number
from .inventory import Entity


class Reading(Protocol):
    """A state, live or from a history."""

    @property
    def state(self) -> str:
        """The state itself."""

    @property
    def attributes(self) -> Mapping[str, Any]:
        """Its attributes."""

    @property
    def last_changed_timestamp(self) -> float:
        """When the state last changed."""

    @property
    def last_updated_timestamp(self) -> float:
        """When the state or an attribute last changed."""

    @property
    def last_reported_timestamp(self) -> float:
        """When the entity last spoke, even to say the same again."""


class _Beginning(NamedTuple):
    last_changed_timestamp: float


@dataclass(slots=True)
class EntityRecord:
    """One entity at one moment. A field is worked out only if it is read.

    It is never changed. Freezing it would slow every state change down.
    """

    entity: Entity
    #: Home Assistant's unit of temperature.
    degrees: str
    raw: Reading | None = None
    #: The latest reading with a value, unless the entity's grace has run out since.
    kept: Reading | None = None
    #: The reading with which the kept state began.
    since: Reading | _Beginning | None = None
    reported: float | None = None

    def get(self, field: str, /) -> Value:
        """Return a field's value, or None if it is unknown."""
        if field == fields.STATE:
            return self.kept.state if self.kept else None
        if field == fields.AREA:
            return self.entity.area
        if read := _READERS.get(field):
            return read(self)
        if field.startswith(fields.ATTRIBUTE):
            return as_value(self.attributes.get(field.removeprefix(fields.ATTRIBUTE)))
        return self.entity.fields.get(field)

    @property
    def attributes(self) -> Mapping[str, Any]:
        """The attributes. An entity in an unknown state still has real ones."""
        if self.kept:
            return self.kept.attributes
        known = self.raw and self.raw.state == STATE_UNKNOWN
        return self.raw.attributes if self.raw and known else {}

    @property
    def is_in_grace(self) -> bool:
        """Whether the entity has dropped out, and its last value still counts."""
        return self.kept is not None and self.kept is not self.raw

    def after(self, reading: Reading | None, now: float) -> EntityRecord:
        """Return the record that follows this one."""
        kept, since = self.kept, self.since
        # A live state's `last_reported` moves on, so the record keeps a copy.
        reported = now if reading is None else reading.last_reported_timestamp
        if reading is not None and reading.state not in fields.NO_VALUE:
            goes_on = (
                kept is not None
                and kept.state == reading.state
                and (
                    kept is not self.raw
                    # A later state has the time of the change rounded to microseconds.
                    or abs(kept.last_changed_timestamp - reading.last_changed_timestamp)
                    < 1e-6
                )
            )
            kept, since = reading, since if goes_on else reading
        return EntityRecord(self.entity, self.degrees, reading, kept, since, reported)

    def without_grace(self) -> Self:
        """Return this record once the last value no longer counts."""
        return replace(self, kept=None, since=None)

    def shifted(self, seconds: float) -> Self:
        """Return this record as old as it is, once the clock has been put forward."""
        since = self.since and _Beginning(self.since.last_changed_timestamp + seconds)
        reported = self.reported and self.reported + seconds
        return replace(self, since=since, reported=reported)


def _own_unit(record: EntityRecord) -> str | None:
    return record.attributes.get(ATTR_UNIT_OF_MEASUREMENT) or record.entity.unit


def _unit(record: EntityRecord) -> str | None:
    unit, device_class = _own_unit(record), record.entity.device_class
    # Kelvin also measures colours, and a difference of temperatures has no offset.
    is_temperature = (
        device_class == "temperature"
        if unit == UnitOfTemperature.KELVIN
        else unit in _DEGREES and device_class != "temperature_delta"
    )
    return record.degrees if is_temperature else unit


def _value(record: EntityRecord) -> float | None:
    if record.kept is None or (value := number(record.kept.state)) is None:
        return None
    own = _own_unit(record)
    if own in _TEMPERATURES and (unit := _unit(record)) != own:
        # Unrounded, 68 °F could fall just short of 20 °C.
        return round(TemperatureConverter.convert(value, own, unit), 9)
    return value


def _last_changed(record: EntityRecord) -> float | None:
    reading = record.since or record.raw
    return reading.last_changed_timestamp if reading else None


_DEGREES = (UnitOfTemperature.CELSIUS, UnitOfTemperature.FAHRENHEIT)
_TEMPERATURES = (*_DEGREES, UnitOfTemperature.KELVIN)
_READERS: dict[str, Callable[[EntityRecord], Value]] = {
    fields.RAW_STATE: lambda r: r.raw.state if r.raw else STATE_UNKNOWN,
    fields.VALUE: _value,
    fields.UNIT: _unit,
    fields.LAST_CHANGED: _last_changed,
    fields.RAW_LAST_CHANGED: lambda r: r.raw.last_changed_timestamp if r.raw else None,
    fields.LAST_UPDATED: lambda r: r.raw.last_updated_timestamp if r.raw else None,
    fields.LAST_REPORTED: lambda r: r.reported,
}


class _FrozenDict(dict[Any, Value]):
    """A mapping that can stand in a row or an index."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def as_value(value: Any) -> Value:
    """Return an attribute as a value that cannot change and can be hashed."""
    match value:
        case Enum():
            return as_value(value.value)
        case None | str() | int():
            return value
        case float():
            return number(value)
        case datetime():
            return value.timestamp()
        case Mapping():
            items = {key: as_value(item) for key, item in value.items()}
            return cast("Value", _FrozenDict(items))
        case list() | tuple() | set() | frozenset():
            return tuple(map(as_value, value))
    return str(value)
