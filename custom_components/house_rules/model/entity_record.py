"""Turns an entity's successive states into the fields that formulas read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum
from math import inf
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
from ..monitor.episode_tracker import LONGEST_ABSENCE
from .inventory import Entity


class Reading(Protocol):
    """An entity's state object: Home Assistant's `State`, or a row of a history."""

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
        """When the entity last reported, even if nothing changed."""


class _ChangeTime(NamedTuple):
    """The time at which a state began, in place of the reading that began it."""

    last_changed_timestamp: float


class Timestamps(NamedTuple):
    """An entity's last value and timestamps, which outlast a dropout or restart."""

    #: None if it has never been seen with a value.
    state: str | None
    changed: float
    updated: float
    reported: float
    #: When it dropped out, unless it has a value.
    silent_since: float | None = None
    #: See `fields.UNDATED`.
    undated: float | None = None
    #: Until this time, its writes are part of Home Assistant's start, not real reports.
    starting_until: float = -inf

    @classmethod
    def unseen(cls, starting_until: float) -> Timestamps:
        """Return the stamps of an entity with no known past, at start-up."""
        return cls(None, inf, inf, inf, starting_until=starting_until)

    def shifted(self, seconds: float) -> Timestamps:
        """Return these stamps with every time moved later by `seconds`."""
        later: list[Any] = [time and time + seconds for time in self[1:]]
        return Timestamps(self.state, *later)


@dataclass(slots=True)
class EntityRecord:
    """One entity's state, last value and timestamps at one moment, read as fields.

    A field is worked out only if it is read. A record is never changed, but freezing
    it would slow every state change down.
    """

    entity: Entity
    #: Home Assistant's unit of temperature.
    degrees: str
    #: The latest reading, even if it is `unavailable` or `unknown`.
    raw: Reading | None = None
    #: The latest reading with a value, unless the entity's grace has run out since.
    kept: Reading | None = None
    #: The reading with which the kept state began.
    since: Reading | _ChangeTime | None = None
    reported: float | None = None
    #: The true timestamps, while those of `raw` date from a dropout or a restart.
    earlier: Timestamps | None = None
    undated: float | None = None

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

    @property
    def stamps(self) -> Timestamps | None:
        """The last value and the true timestamps, if it has ever had a state."""
        if self.earlier or self.raw is None:
            return self.earlier
        changed = (self.since or self.raw).last_changed_timestamp
        return Timestamps(
            self.kept.state if self.kept else None,
            changed,
            self.raw.last_updated_timestamp,
            self.reported or changed,
            undated=self.undated,
        )

    def after(self, reading: Reading | None, now: float) -> EntityRecord:
        """Return the record that follows this one, given a new reading."""
        if reading is None or reading.state in fields.NO_VALUE:
            return self._dropped_out(reading, now)
        if self.earlier:
            return self._resumed(reading, self.earlier)
        kept = self.kept
        # The states nearly always differ, which saves the call.
        same = kept and kept.state == reading.state and _is_unchanged(kept, reading)
        return EntityRecord(
            self.entity,
            self.degrees,
            reading,
            reading,
            self.since if same else reading,
            # A live state's `last_reported` moves on, so the record keeps a copy.
            reading.last_reported_timestamp,
            None,
            self.undated if same else None,
        )

    def _dropped_out(self, reading: Reading | None, now: float) -> EntityRecord:
        """Return the record after a dropout, which is neither a change nor a report."""
        time = now if reading is None else reading.last_changed_timestamp
        stamps = self.stamps or Timestamps(None, time, time, time)
        if stamps.changed == inf:
            stamps = stamps._replace(
                changed=time, updated=time, reported=time, undated=time
            )
        earlier = stamps._replace(silent_since=stamps.silent_since or time)
        return replace(self, raw=reading, earlier=earlier)

    def _resumed(self, reading: Reading, earlier: Timestamps) -> EntityRecord:
        """Return the record once a value is back. The same value keeps its times."""
        reported = reading.last_reported_timestamp
        fresh = EntityRecord(
            self.entity, self.degrees, reading, reading, reading, reported
        )
        was_back = self.kept is not None and self.kept is self.raw
        if earlier.state is None:
            # Some entities are `unknown` until something really happens to them.
            is_change = (
                self.raw is not None
                and self.raw.state == STATE_UNKNOWN
                and reading.last_changed_timestamp > earlier.starting_until
            )
            return fresh if is_change else replace(fresh, undated=reported)
        if earlier.state != reading.state or (
            self.kept and was_back and not _is_unchanged(self.kept, reading)
        ):
            return fresh
        since = self.since or _ChangeTime(earlier.changed)
        fresh = replace(fresh, since=since, undated=earlier.undated)
        starting_until = earlier.starting_until + (0 if was_back else LONGEST_ABSENCE)
        if reported <= starting_until or self.is_in_grace:
            reported = earlier.reported
        elif self.raw and was_back and not _is_same_update(self.raw, reading):
            return fresh
        earlier = earlier._replace(reported=reported, silent_since=None)
        return replace(fresh, reported=reported, earlier=earlier)

    def without_grace(self) -> Self:
        """Return this record once the last value no longer counts."""
        return replace(self, kept=None, since=None)

    def dated(self, stamps: Timestamps) -> Self:
        """Return this record with other timestamps for the same value."""
        since = self.since and _ChangeTime(stamps.changed)
        return replace(self, since=since, earlier=stamps, undated=stamps.undated)

    def shifted(self, seconds: float) -> Self:
        """Return this record with its ages kept after the clock jumps by `seconds`."""
        stamps = self.stamps
        return self.dated(stamps.shifted(seconds)) if stamps else self


def _is_unchanged(earlier: Reading, later: Reading) -> bool:
    """Return whether two readings have the same state, with no change in between."""
    # A later state has the time of the change rounded to microseconds.
    return (
        earlier.state == later.state
        and abs(earlier.last_changed_timestamp - later.last_changed_timestamp) < 1e-6
    )


def _is_same_update(earlier: Reading, later: Reading) -> bool:
    return earlier.last_updated_timestamp == later.last_updated_timestamp


def _unit(record: EntityRecord) -> Value:
    unit = as_value(record.attributes.get(ATTR_UNIT_OF_MEASUREMENT))
    if (unit := unit or record.entity.unit) not in _TEMPERATURES:
        return unit
    device_class = record.entity.device_class
    # Kelvin also measures colours, and a difference of temperatures has no offset.
    is_temperature = (
        device_class == "temperature"
        if unit == UnitOfTemperature.KELVIN
        else device_class != "temperature_delta"
    )
    return record.degrees if is_temperature else unit


def _value(record: EntityRecord) -> float | None:
    if (kept := record.kept) is None or (value := number(kept.state)) is None:
        return None
    own = kept.attributes.get(ATTR_UNIT_OF_MEASUREMENT) or record.entity.unit
    if own in _TEMPERATURES and (unit := _unit(record)) != own:
        # Unrounded, 68 °F could fall just short of 20 °C.
        return round(TemperatureConverter.convert(value, own, str(unit)), 9)
    return value


def _stamp(name: str) -> Callable[[EntityRecord], float | None]:
    def read(record: EntityRecord) -> float | None:
        time = getattr(record.stamps, name, inf)
        return None if time == inf else time

    return read


_last_changed, _silent_since = _stamp("changed"), _stamp("silent_since")
_TEMPERATURES = tuple(unit.value for unit in UnitOfTemperature)
_READERS: dict[str, Callable[[EntityRecord], Value]] = {
    fields.RAW_STATE: lambda r: r.raw.state if r.raw else STATE_UNKNOWN,
    fields.VALUE: _value,
    fields.UNIT: _unit,
    fields.LAST_CHANGED: _last_changed,
    fields.RAW_LAST_CHANGED: lambda r: _silent_since(r) or _last_changed(r),
    fields.LAST_UPDATED: _stamp("updated"),
    fields.LAST_REPORTED: _stamp("reported"),
    fields.UNDATED: _stamp("undated"),
}


class _FrozenDict(dict[Any, Value]):
    """A hashable dict, for an attribute's value that the monitor stores or indexes."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def as_value(value: Any) -> Value:
    """Return an attribute as a value that cannot change and can be hashed."""
    match value:
        case float():
            return number(value)
        case Enum():
            return as_value(value.value)
        case None | str() | int():
            return value
        case datetime():
            return value.timestamp()
        case Mapping():
            items = {key: as_value(item) for key, item in value.items()}
            return cast("Value", _FrozenDict(items))
        case list() | tuple() | set() | frozenset():
            return tuple(map(as_value, value))
    return str(value)
