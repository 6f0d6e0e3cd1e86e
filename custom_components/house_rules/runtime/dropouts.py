"""Makes an untranslated formula treat dropouts as a translated one does.

Home Assistant gives such a formula's value and the entities that it has read, but not
which of them decide it. So a dropout counts as the cause of a new value if nothing
else has changed meanwhile.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from homeassistant.core import HomeAssistant, State

from ..logic.fields import NO_VALUE
from ..logic.formula import Value

_TESTS_FOR_DROPOUTS = re.compile(r"has_value|unavailable|unknown")
#: Seconds by which a value can lag behind its cause, if it ranges over some domains or
#: over all states. These are Home Assistant's rate limits, with a little to spare.
_LAG, _LAG_OF_ALL = 1.5, 61.0
_NOT_YET = object()


class Read(NamedTuple):
    """What a formula has read."""

    entities: Collection[str]
    #: The domains that it has run through, or None for all of them.
    domains: Collection[str] | None = ()
    #: Those of `entities` that it reads as variables, and whose grace has run out.
    lost: Collection[str] = ()
    #: When the change was made that led to this reading, if that was not just now.
    prompted: float = inf


@dataclass(slots=True)
class Dropouts:
    """Since when each entity that a formula has missed has had no value."""

    hass: HomeAssistant
    grace: float = 0.0
    #: Until this time, a formula that has read an entity with no value is unknown.
    patient_until: float = -inf
    #: Home Assistant's own `last_changed` says the same, but not after a restart.
    since: dict[str, float] = field(default_factory=dict)
    #: The entities that had no value at the last stop and hid nothing, if known.
    silent_at_stop: Collection[str] | None = None

    def among(self, entity_ids: Iterable[str], now: float) -> dict[str, float]:
        """Return those of some entities that have no value, with their times."""
        found = {}
        for entity_id in entity_ids:
            state = self.hass.states.get(entity_id)
            if state is None or state.state in NO_VALUE:
                time = state.last_changed_timestamp if state else now
                found[entity_id] = self.since.setdefault(entity_id, time)
            else:
                self.since.pop(entity_id, None)
        return found

    def in_domains(self, read: Read) -> list[State]:
        """Return the states that a formula has run through."""
        if read.domains is None:
            return self.hass.states.async_all()
        return self.hass.states.async_all(read.domains) if read.domains else []


class DropoutFilter:
    """The value of one formula for one choice of elements.

    A value that a dropout has caused is not believed: the one before it stands for the
    grace, and then it is unknown. A formula that looks for dropouts is always believed.
    """

    def __init__(self, dropouts: Dropouts, source: str) -> None:
        #: The entities whose absence may hide something, and when each dropped out.
        self.missing: dict[str, float] = {}
        #: The entities whose dropout or return calls for another look, and when else.
        self.relevant: Collection[str] = ()
        self.due = inf
        self._dropouts = dropouts
        self._is_believed = bool(_TESTS_FOR_DROPOUTS.search(source))
        self._latest: object = _NOT_YET
        self._latest_at = -inf
        self._believed: Value = None
        self._lost: Collection[str] = ()
        #: The entities that dropped out as the value changed, and those that caused it.
        self._suspects: set[str] = set()
        self._causes: set[str] = set()

    def take(self, value: Value, read: Read, now: float) -> Value:
        """Return what to make of the value that Home Assistant gives now."""
        dropouts = self._dropouts
        if value != self._latest:
            self._take_change(value, read, now)
        self._lost = read.lost
        is_early = now < dropouts.patient_until
        if is_early and dropouts.silent_at_stop is not None:
            ranged = (state.entity_id for state in dropouts.in_domains(read))
            self._suspects.update(e for e in ranged if e not in dropouts.silent_at_stop)
        self.relevant = {*read.entities, *self._suspects}
        silent = dropouts.among(self.relevant, now)
        self._suspects &= silent.keys()
        self._causes &= silent.keys()
        if not self._causes:
            self._believed = value

        ends = {e: time + dropouts.grace for e, time in silent.items()}
        doubted = silent if is_early else self._suspects - self._causes
        self.missing = {
            e: t for e, t in silent.items() if ends[e] <= now or e in doubted
        }
        self.due = min((end for end in ends.values() if end > now), default=inf)
        if is_early and silent:
            self.due = min(self.due, dropouts.patient_until)
            return None
        return None if self._causes & self.missing.keys() else self._believed

    def _take_change(self, value: Value, read: Read, now: float) -> None:
        """Note which dropouts came with a new value, and whether they caused it."""
        dropouts, is_first = self._dropouts, self._latest is _NOT_YET
        lag = _LAG_OF_ALL if read.domains is None else _LAG
        after = max(self._latest_at, min(now, read.prompted) - lag)
        self._latest, self._latest_at = value, now
        if is_first:
            return
        named = filter(None, map(dropouts.hass.states.get, read.entities))
        recent = [
            state
            for state in (*named, *dropouts.in_domains(read))
            if state.last_updated_timestamp >= after
        ]
        dropped = {state.entity_id for state in recent if state.state in NO_VALUE}
        dropped |= {*read.lost}.difference(self._lost)
        has_another_cause = any(
            state.state not in NO_VALUE
            and state.last_updated_timestamp > after
            and state.entity_id not in self._suspects
            for state in recent
        )
        self._suspects |= dropped
        if has_another_cause or self._is_believed:
            self._causes.clear()
        else:
            self._causes |= dropped
