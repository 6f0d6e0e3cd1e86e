"""The elements and the sets, now and as they were a moment ago."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from operator import itemgetter
from typing import Protocol, cast

from ..logic.fields import RAW_STATE
from ..logic.formula import Value


class Record(Protocol):
    """An element's fields. It never changes; a dictionary will do."""

    def get(self, field: str, /) -> Value:
        """Return a field's value, or None if it is unknown."""


type Membership = tuple[Hashable, str]
"""A set and one of its elements."""

NO_RECORD: Record = dict[str, Value]({RAW_STATE: "unknown"})


class Store:
    """The elements' records and the sets' members, with recent versions on request.

    A batch is checked after its changes have happened, yet each episode must be dated
    and explained by the version that caused it.
    """

    def __init__(self) -> None:
        self.version = 0
        self.records: dict[str, Record] = {}
        self.sets: defaultdict[Hashable, dict[str, None]] = defaultdict(dict)
        #: Whether earlier versions are being kept.
        self.keeps_past = False
        #: By element, its earlier records, each with the version that replaced it.
        self.replaced: defaultdict[str, list[tuple[int, Record]]] = defaultdict(list)
        self._moves: dict[Hashable, list[tuple[int, str, bool]]] = defaultdict(list)
        #: During `buffering`, the elements that have changed, in order.
        self.buffer: dict[str, None] | None = None

    @contextmanager
    def buffering(self) -> Iterator[Collection[str]]:
        """Collect the elements that change during the block."""
        assert self.buffer is None, "One reconfiguration at a time"
        self.buffer = {}
        try:
            yield self.buffer
        finally:
            self.buffer = None

    def put(self, element: str, record: Record | None) -> Record:
        """Make the next version, with another record or none. Return the old one."""
        old = self.records.get(element, NO_RECORD)
        self.version += 1
        if self.buffer is not None:
            self.buffer[element] = None
        if self.keeps_past:
            self.replaced[element].append((self.version, old))
        if record is None:
            self.records.pop(element, None)
        else:
            self.records[element] = record
        return old

    def put_all(self, records: Mapping[str, Record | None]) -> None:
        """Call `put` for each of some elements."""
        if self.keeps_past or self.buffer is not None or not all(records.values()):
            for element, record in records.items():
                self.put(element, record)
        else:
            self.version += len(records)
            self.records.update(cast("Mapping[str, Record]", records))

    def move(self, over: Hashable, element: str, joins: bool) -> None:
        """Make the next version, in which an element has joined or left a set."""
        self.version += 1
        if self.buffer is not None:
            self.buffer[element] = None
        if self.keeps_past:
            self._moves[over].append((self.version, element, joins))
        if joins:
            self.sets[over][element] = None
        else:
            del self.sets[over][element]

    def forget_past(self) -> None:
        """Drop every version but the present one, and keep no more."""
        self.keeps_past = False
        self.replaced.clear()
        self._moves.clear()

    def record_at(self, version: int, element: str) -> Record:
        """Return an element's record in some version."""
        if replaced := self.replaced.get(element):
            index = bisect_right(replaced, version, key=itemgetter(0))
            if index < len(replaced):
                return replaced[index][1]
        return self.records.get(element, NO_RECORD)

    def members_at(self, version: int, over: Hashable) -> Collection[str]:
        """Return a set's members in some version."""
        moves = self._moves.get(over)
        if not moves or moves[-1][0] <= version:
            return self.sets[over]
        members = dict(self.sets[over])
        for moved, element, joined in reversed(moves):
            if moved <= version:
                break
            if joined:
                del members[element]
            else:
                members[element] = None
        return members
