"""Gives the monitor a home: entities as records, and who is in which set."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from math import inf

from ..logic.policy import Policy
from ..monitor.agenda import Agenda
from ..monitor.engine import Monitor
from ..monitor.store import Membership, Record
from .inventory import Area, ElementSet, Entity
from .records import EntityRecord, Reading

type Element = Entity | Area


class Feed:
    """Takes states and registry edits, live or from a history, in order of time."""

    def __init__(
        self,
        monitor: Monitor,
        elements: Iterable[Element],
        *,
        current: Callable[[str], Reading | None],
        temperature_unit: str,
        grace: float,
    ) -> None:
        """`current` gives the state of an entity that a policy begins to read."""
        self.monitor = monitor
        self.elements = {element.id: element for element in elements}
        #: The entities that some policy reads. No other state needs to be reported.
        self.records: dict[str, EntityRecord] = {}
        self._current = current
        self._degrees = temperature_unit
        self._grace = grace
        self._graces = Agenda[str]()
        self._grace_ends: dict[str, float] = {}
        self._sets: dict[ElementSet, Mapping[str, None]] = {}
        self._named: set[str] = set()

    @property
    def deadline(self) -> float:
        """When `advance` must be called, unless something changes first."""
        return min(self.monitor.deadline, self._graces.next)

    def follow(
        self, now: float, policies: Iterable[Policy], patient_until: float = -inf
    ) -> None:
        """Watch just these policies. One that means the same as before carries on."""
        self.advance(now)
        monitor, wanted = self.monitor, {policy.id: policy for policy in policies}
        for policy_id, watch in list(monitor.watches.items()):
            if wanted.get(policy_id) == watch.ledger.policy:
                watch.ledger.policy = wanted[policy_id]
            else:
                monitor.unwatch(policy_id)
        self.read_for(wanted.values())
        for policy in wanted.values():
            if policy.id not in monitor.watches:
                monitor.watch(policy, patient_until)

    def read_for(self, policies: Collection[Policy]) -> None:
        """Keep the sets and records of these policies, which include all watched."""
        self._named = {name for policy in policies for name in policy.named_elements}
        self._use_sets({over for policy in policies for over in policy.sets})

    def _use_sets(self, sets: set[Hashable]) -> None:
        store = self.monitor.store
        for unused in self._sets.keys() - sets:
            del store.sets[unused]
        joins: list[Membership] = []
        for over in sets - self._sets.keys():
            assert isinstance(over, ElementSet)
            joins += [(over, e.id) for e in self.elements.values() if over.contains(e)]
        self._sets = {s: store.sets[s] for s in sets if isinstance(s, ElementSet)}
        read = self._named.union(*self._sets.values(), (e for _, e in joins))
        records: dict[str, Record | None] = dict.fromkeys(store.records.keys() - read)
        for element_id in records:
            self.records.pop(element_id, None)
        for element_id in (read & self.elements.keys()) - store.records.keys():
            records[element_id] = self._record(self.elements[element_id])
        self.monitor.change(self.monitor.now, records, joins)

    def report(self, now: float, readings: Mapping[str, Reading | None]) -> None:
        """Take new states, all at once, of entities that are in `records`."""
        if self._graces.next <= now:
            self.advance(now)
        self.monitor.change(
            now,
            {
                entity_id: self._keep(self.records[entity_id].after(reading, now), now)
                for entity_id, reading in readings.items()
            },
        )

    def report_one(self, now: float, entity_id: str, reading: Reading | None) -> bool:
        """Take one new state: the commonest `report`, by a shorter way.

        Return False if there is certainly no news, and no new deadline.
        """
        if busy := self._graces.next <= now:
            self.advance(now)
        record = self.records[entity_id] = self.records[entity_id].after(reading, now)
        if record.kept is not reading or entity_id in self._grace_ends:
            record, busy = self._keep(record, now), True
        return self.monitor.update(now, entity_id, record) or busy

    def describe(
        self,
        now: float,
        elements: Mapping[str, Element | None],
        readings: Mapping[str, Reading | None] | None = None,
    ) -> None:
        """Take entities and areas that are new, edited or gone, all at once.

        `readings` are their states, where these have changed too.
        """
        self.advance(now)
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
            elif element_id in self.monitor.store.records:
                records[element_id] = None
                self.records.pop(element_id, None)
        self.monitor.change(now, records, joins, leaves)

    def advance(self, now: float) -> None:
        """Let time pass."""
        while (time := self._graces.next) <= now:
            expired: dict[str, Record] = {}
            for entity_id in self._graces.pop_due(time):
                if (end := self._grace_ends.get(entity_id, inf)) > time:
                    self._graces.wake(entity_id, end)
                    continue
                del self._grace_ends[entity_id]
                if record := self.records.get(entity_id):
                    expired[entity_id] = self._keep(record.without_grace(), time)
            self.monitor.change(time, expired)
        self.monitor.advance(now)

    def _record(
        self, element: Element, readings: Mapping[str, Reading | None] | None = None
    ) -> Record:
        if isinstance(element, Area):
            return element.fields
        now, old = self.monitor.now, self.records.get(element.id)
        record = replace(old or EntityRecord(element, self._degrees), entity=element)
        if readings and element.id in readings:
            record = record.after(readings[element.id], now)
        elif old is None and (reading := self._current(element.id)):
            record = record.after(reading, now)
        return self._keep(record, now)

    def _keep(self, record: EntityRecord, now: float) -> EntityRecord:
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
