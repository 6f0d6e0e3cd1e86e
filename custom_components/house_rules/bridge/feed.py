"""Feeds a home's states and registry entries to the monitor, as records and sets."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import tzinfo
from itertools import batched
from math import inf

from ..compiler.policies.policy_config import MonitorSettings
from ..logic.fields import NO_VALUE
from ..logic.policy import Policy
from ..model.configuration import Site
from ..model.entity_record import EntityRecord, Reading, Timestamps
from ..model.inventory import Area, Element, ElementSet, Entity
from ..model.site_calendar import calendar_at
from ..monitor.backends import BACKENDS
from ..monitor.engine import Monitor
from ..monitor.episode_tracker import LONGEST_ABSENCE
from ..monitor.episodes import Episode
from ..monitor.lookups import OpaqueSource
from ..monitor.reconfiguration import Steps, reconfigure
from ..monitor.store import Membership, Record
from ..monitor.timer_queue import TimerQueue
from ..monitor.watch_settings import WatchSettings
from ..monitor.watch_state import WatchState

_ELEMENTS_PER_STEP = 100


class Feed:
    """The input side of a monitor, which turns states and registry edits into changes.

    It owns the monitor and gives dropouts their grace period. Call it in time order.
    """

    def __init__(
        self,
        now: float,
        site: Site,
        zone: tzinfo,
        tuning: MonitorSettings,
        elements: Iterable[Element] = (),
        *,
        current: Callable[[str], Reading | None],
        outside: OpaqueSource | None = None,
    ) -> None:
        """`current` gives the state of an entity that a policy begins to read."""
        self.monitor = Monitor(
            now,
            calendar=calendar_at(site, zone),
            outside=outside,
            backend=BACKENDS[tuning.backend],
            max_delay=tuning.max_delay,
        )
        self.elements = {element.id: element for element in elements}
        #: The entities that some policy reads. No other state needs to be reported.
        self.records: dict[str, EntityRecord] = {}
        self._current = current
        self._degrees = site.temperature_unit
        self._grace = tuning.grace
        self._graces = TimerQueue[str]()
        self._grace_ends: dict[str, float] = {}
        self._sets: dict[ElementSet, Mapping[str, None]] = {}
        self._named: set[str] = set()
        #: Timestamps from before this feed, of entities that no policy has read yet.
        self._remembered: dict[str, Timestamps] = {}
        self._remembered_at = self._patient_until = -inf

    @property
    def deadline(self) -> float:
        """When `advance` must be called, unless something changes first."""
        return min(self.monitor.deadline, self._graces.next)

    def follow(
        self,
        now: float,
        policies: Collection[Policy],
        stored_state: Callable[[str], WatchState] = lambda _policy_id: WatchState(),
    ) -> None:
        """Watch exactly these policies, by running `reconfigure` to its end."""
        self.advance(now)
        for _ in self.reconfigure(policies, self.monitor.settings, stored_state):
            pass

    def resume(
        self, stamps: Mapping[str, Timestamps], taken_at: float, patient_until: float
    ) -> None:
        """Restore an earlier feed's `stamps`. Call this before any policy is watched.

        `patient_until` is finite if Home Assistant has restarted since.
        """
        self._remembered_at, self._patient_until = taken_at, patient_until
        away = self.monitor.now - taken_at
        # The time that Home Assistant was down does not count as an entity's silence.
        downtime = max(away, 0) if patient_until > -inf else 0
        self._remembered = {
            entity_id: each._replace(reported=each.reported + downtime)
            .shifted(min(away, 0))  # A clock that is behind has yet to be set.
            ._replace(starting_until=max(patient_until, taken_at + min(away, 0)))
            for entity_id, each in stamps.items()
        }

    def stamps(self) -> dict[str, Timestamps]:
        """Return the true timestamps of the entities whose times a policy may read."""
        watches = self.monitor.watches.values()
        read = (e for w in watches if w.policy.reads_stamps for e in w.elements())
        records = ((e, self.records[e]) for e in read if e in self.records)
        return {
            entity_id: stamps
            for entity_id, record in records
            if (stamps := record.stamps) and stamps.changed < inf
        }

    def backdate(self, recorded: Mapping[str, Timestamps], until: float) -> None:
        """Correct when values last changed, from a history that ends at `until`."""
        dated: dict[str, EntityRecord] = {}
        for entity_id, known in recorded.items():
            record = self.records.get(entity_id)
            if (
                record
                and (own := record.stamps)
                and own.state == known.state
                and known.changed < own.changed <= until
            ):
                updated = known.updated if own.updated <= until else own.updated
                own = own._replace(
                    changed=known.changed, updated=updated, undated=known.undated
                )
                dated[entity_id] = record.dated(own)
        self.records |= dated
        self.monitor.change(self.monitor.now, dated)

    def reconfigure(
        self,
        policies: Collection[Policy],
        settings: WatchSettings,
        stored_state: Callable[[str], WatchState],
    ) -> Steps:
        """Fill the policies' sets, and have the monitor watch just these policies."""
        try:
            yield from self._read_for(policies)
            yield from reconfigure(self.monitor, policies, settings, stored_state)
        finally:
            self._drop_unread()

    def retune(self, *, temperature_unit: str, grace: float) -> None:
        """Set the temperature unit, and the grace period for later dropouts."""
        self._grace = grace
        if temperature_unit != self._degrees:
            self._degrees = temperature_unit
            for key, record in self.records.items():
                self.records[key] = replace(record, degrees=temperature_unit)
            self.monitor.change(self.monitor.now, self.records)

    def suppose(
        self, meanwhile: Mapping[str, Reading], readings: Mapping[str, Reading]
    ) -> list[Episode]:
        """Return the violations that `readings` would begin, once `meanwhile` applied.

        Current states that have not been reported yet are applied before both.
        """
        now, records, current = self.monitor.now, self.records, self._current
        unreported = {
            entity_id: reading
            for entity_id, record in records.items()
            if (reading := current(entity_id)) is not record.raw and reading
        }
        before = {
            e: records[e].after(reading, now)
            for e, reading in {**unreported, **meanwhile}.items()
            if e in records
        }
        after = {
            e: before.get(e, records[e]).after(reading, now)
            for e, reading in readings.items()
            if e in records
        }
        return self.monitor.suppose(before, after)

    def jump(self, seconds: float) -> None:
        """Follow a jump of the system clock, in which no real time has passed."""
        self._graces = TimerQueue[str]()
        self._patient_until += seconds
        for entity_id in self._grace_ends:
            self._grace_ends[entity_id] += seconds
            self._graces.wake(entity_id, self._grace_ends[entity_id])
        for entity_id, record in self.records.items():
            self.records[entity_id] = record.shifted(seconds)
        self.monitor.jump(seconds, self.records)

    def _read_for(self, policies: Collection[Policy]) -> Steps:
        """Add the sets and records that these policies read."""
        named = {name for p in policies for name in p.named_elements} - self._named
        self._named |= named
        unread = {i: self.elements[i] for i in named if i in self.elements}
        self.describe(self.monitor.now, unread)
        for over in {over for p in policies for over in p.sets} - self._sets.keys():
            assert isinstance(over, ElementSet)
            self._sets[over] = self.monitor.store.sets[over]
            for some in batched(list(self.elements), _ELEMENTS_PER_STEP, strict=False):
                yield
                present = filter(None, map(self.elements.get, some))
                members = {each.id: each for each in present if over.contains(each)}
                self.describe(self.monitor.now, members)

    def _drop_unread(self) -> None:
        """Keep only the sets and records of the policies that are being watched."""
        store, watches = self.monitor.store, self.monitor.watches.values()
        self._named = {name for watch in watches for name in watch.named}
        for unused in self._sets.keys() - {over for w in watches for over in w.sets}:
            del store.sets[unused], self._sets[unused]
        unread = store.records.keys() - self._named.union(*self._sets.values())
        for element_id in unread:
            self.records.pop(element_id, None)
        self.monitor.change(self.monitor.now, dict.fromkeys(unread))

    def report(self, now: float, readings: Mapping[str, Reading | None]) -> None:
        """Apply simultaneous new states of entities that are in `records`."""
        if self._graces.next <= now:
            self.advance(now)
        self.monitor.change(
            now,
            {
                entity_id: self._store_record(
                    self.records[entity_id].after(reading, now), now
                )
                for entity_id, reading in readings.items()
            },
        )

    def report_one(self, now: float, entity_id: str, reading: Reading | None) -> bool:
        """Apply one new state. This is a faster `report` for the commonest case.

        Return False if the monitor certainly has no news and no new deadline.
        """
        if busy := self._graces.next <= now:
            self.advance(now)
        record = self.records[entity_id] = self.records[entity_id].after(reading, now)
        if record.kept is not reading or entity_id in self._grace_ends:
            record, busy = self._store_record(record, now), True
        return self.monitor.update(now, entity_id, record) or busy

    def describe(
        self,
        now: float,
        elements: Mapping[str, Element | None],
        readings: Mapping[str, Reading | None] | None = None,
        new_ids: Mapping[str, str] | None = None,
    ) -> None:
        """Apply simultaneous additions, edits and removals of entities and areas.

        `readings` are their states, where these have changed too. `new_ids` gives the
        new id of each entity that was renamed rather than removed.
        """
        self.advance(now)
        for old, new in (new_ids or {}).items():
            if old in self.records:
                self.records[new] = self.records[old]
            if old in self._grace_ends:
                self._grace_ends[new] = self._grace_ends.pop(old)
        joins: list[Membership] = []
        leaves: list[Membership] = []
        records: dict[str, Record | None] = {}
        for element_id, element in elements.items():
            is_read = element_id in self._named
            for over, members in self._sets.items():
                belongs = element is not None and over.contains(element)
                is_read |= belongs
                if belongs != (element_id in members):
                    (joins if belongs else leaves).append((over, element_id))
            if element is None:
                self.elements.pop(element_id, None)
            else:
                self.elements[element_id] = element
            if element is not None and is_read:
                records[element_id] = self._record(element, readings)
                continue
            self.records.pop(element_id, None)
            if element_id in self.monitor.store.records:
                records[element_id] = None
        self.monitor.change(now, records, joins, leaves, new_ids)

    def advance(self, now: float) -> None:
        """Advance to a time, and end the grace periods that run out by then."""
        while (time := self._graces.next) <= now:
            expired: dict[str, Record] = {}
            for entity_id in self._graces.pop_due(time):
                if (end := self._grace_ends.get(entity_id, inf)) > time:
                    self._graces.wake(entity_id, end)
                    continue
                del self._grace_ends[entity_id]
                if record := self.records.get(entity_id):
                    expired[entity_id] = self._store_record(
                        record.without_grace(), time
                    )
            self.monitor.change(time, expired)
        self.monitor.advance(now)

    def _record(
        self, element: Element, readings: Mapping[str, Reading | None] | None = None
    ) -> Record:
        if isinstance(element, Area):
            return element.fields
        now, old = self.monitor.now, self.records.get(element.id)
        record = replace(old, entity=element) if old else self._first_record(element)
        if readings and element.id in readings:
            record = record.after(readings[element.id], now)
        elif old is None and (reading := self._current(element.id)):
            record = record.after(reading, now)
        return self._store_record(record, now)

    def _first_record(self, entity: Entity) -> EntityRecord:
        """Return a record with no reading, but with any timestamps from `resume`."""
        earlier = self._remembered.pop(entity.id, None)
        reading = self._current(entity.id)
        changed = reading.last_changed_timestamp if reading else self.monitor.now
        # Home Assistant's own timestamp is right for a change made after its start-up.
        settled = max(self._remembered_at, self._patient_until + LONGEST_ABSENCE)
        if reading and reading.state not in NO_VALUE and changed > settled:
            earlier = None
        elif earlier is None and changed <= self._patient_until:
            earlier = Timestamps.unseen(self._patient_until)
        return EntityRecord(entity, self._degrees, earlier=earlier)

    def _store_record(self, record: EntityRecord, now: float) -> EntityRecord:
        """Store a record, and start or cancel its grace period."""
        entity_id = record.entity.id
        if record.is_in_grace and not self._grace:
            record = record.without_grace()
        if record.is_in_grace:
            end = self._grace_ends.setdefault(entity_id, now + self._grace)
            self._graces.wake(entity_id, end)
        else:
            self._grace_ends.pop(entity_id, None)
        self.records[entity_id] = record
        return record
