"""Makes an untranslated formula treat dropouts as a translated one does.

A dropout is a time in which an entity is unavailable, unknown or missing. Home
Assistant gives a formula's value and the entities that it read, but not which of them
decide it. So a dropout counts as the cause of a new value if nothing else has changed.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from homeassistant.const import ATTR_DEVICE_CLASS
from homeassistant.core import HomeAssistant, State

from ..logic.fields import NO_VALUE
from ..logic.formula import Value
from ..monitor.episode_tracker import LONGEST_ABSENCE

_HANDLES_DROPOUTS = re.compile(r"has_value|unavailable|unknown")
_READS_ATTRIBUTES = re.compile(r"state_attr|attributes(?!\.device_class)|last_updated")
_READS_STAMPS = re.compile(r"last_(changed|updated|reported)")
#: A template that iterates over one of these is about only some of its entities.
_MIXED_DOMAINS = ("binary_sensor", "sensor", "switch")
#: Seconds by which a value can lag behind its cause, if it ranges over some domains or
#: over all states. These are Home Assistant's rate limits, with a little to spare.
_LAG, _LAG_OF_ALL = 1.5, 61.0
_NOT_YET = object()


class FormulaReads(NamedTuple):
    """The entities and domains that a formula read when it was last evaluated."""

    entities: Collection[str]
    #: The domains that it iterated over, or None for all of them.
    domains: Collection[str] | None = ()
    #: Those of `entities` that it reads as variables, and whose grace has run out.
    lost: Collection[str] = ()
    #: When the change was made that led to this reading, if that was not just now.
    changed_at: float = inf


class StoredDropouts(NamedTuple):
    """The entities that untranslated formulas read and that have no value, to store."""

    #: Those that may hide a violation, and when each dropped out.
    since: Mapping[str, float]
    #: Those of them whose dropout has changed a formula's value.
    causes: Collection[str]
    #: Those that a template only iterates over.
    others: Collection[str]


@dataclass(slots=True)
class DropoutState:
    """The dropout start times and settings that all `DropoutFilter`s share."""

    hass: HomeAssistant
    grace: float = 0.0
    #: Until this time, a formula that has read an entity with no value is unknown.
    patient_until: float = -inf
    #: When each entity dropped out. Unlike `last_changed`, this survives a restart.
    since: dict[str, float] = field(default_factory=dict)
    #: The dropouts when House Rules last stopped, if they are known.
    at_stop: StoredDropouts | None = None

    def among(self, entity_ids: Iterable[str], now: float) -> dict[str, float]:
        """Return which of these entities have no value, and when each dropped out."""
        found = {}
        for entity_id in entity_ids:
            state = self.hass.states.get(entity_id)
            if state is None or state.state in NO_VALUE:
                time = state.last_changed_timestamp if state else now
                found[entity_id] = self.since.setdefault(entity_id, time)
            else:
                self.since.pop(entity_id, None)
        return found

    def in_domains(self, domains: Collection[str] | None) -> list[State]:
        """Return the states in these domains, or all states if `domains` is None."""
        return self.hass.states.async_all(domains) if domains or domains is None else []

    def rename(self, new_ids: Mapping[str, str]) -> None:
        """Follow entities to their new ids."""
        self.since = {new_ids.get(e, e): time for e, time in self.since.items()}

    def shift(self, seconds: float) -> None:
        """Move the stored times forward, after the system clock has jumped."""
        self.patient_until += seconds
        self.since = {entity: time + seconds for entity, time in self.since.items()}


class DropoutFilter:
    """A filter on one bound formula's value, which hides changes caused by dropouts.

    The value from before the dropout stands for the grace period. After that the value
    is unknown, unless the formula itself tests for dropouts.
    """

    def __init__(self, dropouts: DropoutState, source: str) -> None:
        #: The entities that the formula is about, and those of them with no value.
        self.relevant: set[str] = set()
        self.silent: dict[str, float] = {}
        #: Those whose dropout counts by now, and those that changed the value.
        self.missing: dict[str, float] = {}
        self.causes: set[str] = set()
        #: When the filtered value may next change with no change of state.
        self.due = inf
        self._dropouts, self._source = dropouts, source
        self._handles_dropouts = bool(_HANDLES_DROPOUTS.search(source))
        self._latest: object = _NOT_YET
        self._latest_at = -inf
        self._believed: Value = None
        self._lost: Collection[str] = ()
        #: The entities that dropped out as the value changed.
        self._suspects: set[str] = set()
        #: Those that had a value at the last stop, and have yet to come back.
        self._late: set[str] = set()
        #: Whether its value may rest on timestamps that a restart has reset.
        self._is_undated = False

    def filtered(self, value: Value, read: FormulaReads, now: float) -> Value:
        """Return the value to use, given the one that Home Assistant computed now."""
        dropouts = self._dropouts
        iterated = dropouts.in_domains(read.domains)
        self.relevant = {*read.entities, *self._relevant_among(iterated, read)}
        if self._latest is _NOT_YET:
            self._restore(iterated, now)
        elif value != self._latest:
            self._note_change(read, iterated, now)
        if value != self._latest:
            self._latest, self._latest_at = value, now
        self._lost = read.lost
        if now >= (settled := dropouts.patient_until + LONGEST_ABSENCE):
            self._is_undated = False
            self.causes -= self._late
        self._suspects = {e for e in self._suspects if dropouts.hass.states.get(e)}
        self.relevant |= self._suspects | self._late
        self.silent = silent = dropouts.among(self.relevant, now)
        for entity_ids in (self._suspects, self.causes, self._late):
            entity_ids.intersection_update(silent)

        ends = {e: time + dropouts.grace for e, time in silent.items()}
        is_early = now < dropouts.patient_until and bool(silent)
        at_once = silent if is_early else {*read.lost, *self._suspects - self.causes}
        self.missing = {
            e: t for e, t in silent.items() if ends[e] <= now or e in at_once
        }
        times = [*ends.values(), dropouts.patient_until, settled]
        self.due = min((time for time in times if time > now), default=inf)
        if self._is_undated:
            self.missing = dict.fromkeys(self.relevant, now) | self.missing
        is_overdue = not self.causes.isdisjoint(self.missing)
        if not self.causes or (is_overdue and self._handles_dropouts and not is_early):
            self._believed = value
        if is_early or self._is_undated or (is_overdue and not self._handles_dropouts):
            return None
        return self._believed

    def _relevant_among(
        self, iterated: list[State], read: FormulaReads
    ) -> Iterable[str]:
        """Yield the entities that the template iterates over and seems to be about."""
        for state in iterated:
            device_class = state.attributes.get(ATTR_DEVICE_CLASS)
            quoted = device_class and rf"['\"]{re.escape(str(device_class))}['\"]"
            is_named = quoted and re.search(quoted, self._source)
            if is_named or (read.domains and state.domain not in _MIXED_DOMAINS):
                yield state.entity_id

    def _restore(self, iterated: list[State], now: float) -> None:
        """Restore the dropouts that were known when House Rules last stopped."""
        dropouts = self._dropouts
        is_starting = now < dropouts.patient_until
        self._is_undated = is_starting and bool(_READS_STAMPS.search(self._source))
        if (before := dropouts.at_stop) is None:
            return
        everything = self.relevant | {state.entity_id for state in iterated}
        self._suspects = everything & before.since.keys()
        self.causes = everything.intersection(before.causes)
        if is_starting:
            # Where nothing tells which entities it is about, it may be any of them.
            candidates = self.relevant or everything
            self._late = candidates.difference(before.since, before.others)
            self.causes |= self._late

    def _note_change(
        self, read: FormulaReads, iterated: list[State], now: float
    ) -> None:
        """Note which dropouts came with a new value, and whether they caused it."""
        lag = _LAG_OF_ALL if read.domains is None else _LAG
        after = max(self._latest_at, min(now, read.changed_at) - lag)
        get = self._dropouts.hass.states.get
        states = [*filter(None, map(get, self.relevant))]
        if not self.relevant > {*read.entities}:
            states += iterated
        dropped = {
            state.entity_id
            for state in states
            if state.state in NO_VALUE and state.last_changed_timestamp >= after
        }
        dropped |= {*read.lost}.difference(self._lost)
        self._suspects |= dropped - self._late
        stamp = "updated" if _READS_ATTRIBUTES.search(self._source) else "changed"
        if any(
            state.state not in NO_VALUE
            and getattr(state, f"last_{stamp}_timestamp") > after
            and state.entity_id not in self.silent
            for state in states
        ):
            self.causes, self._late, self._is_undated = set(), set(), False
        else:
            self.causes |= dropped
