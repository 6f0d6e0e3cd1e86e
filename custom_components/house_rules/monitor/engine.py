"""The monitor: changes and the passing of time go in, and episodes come out."""

from collections import deque
from collections.abc import Collection, Hashable, Mapping
from math import inf

from ..logic.policy import Policy
from .agenda import Agenda
from .calendar import Calendar
from .checkers import BACKENDS, Backend
from .episodes import Episode
from .lookups import Outside
from .schedulers import KeyedGeas, Schedule
from .store import Membership, Record, Store
from .watch import Settings, Watch

MAX_DELAY = 0.1


class Monitor:
    """Reports the episodes that checking from scratch after every change would.

    They are late by at most `max_delay`, provided that `advance` is called at each
    `deadline`. The monitor never calls out with them, so whoever acts on one cannot
    re-enter it: they collect in `news`, for the caller to take.
    """

    def __init__(
        self,
        now: float,
        *,
        calendar: Calendar | None = None,
        outside: Outside = lambda _node, _elements, _inputs: None,
        backend: Backend = BACKENDS["auto"],
        scheduler: Schedule = KeyedGeas,
        max_delay: float = MAX_DELAY,
        tracks_blindness: bool = False,
    ) -> None:
        self.now = now
        self.deadline = inf
        self.store = Store()
        self.watches: dict[str, Watch] = {}
        self.news = deque[Episode]()
        #: The ids of the policies whose blindness has changed, for the caller to take.
        self.blinked: set[str] = set()
        self._settings = Settings(
            store=self.store,
            calendar=calendar or Calendar(),
            outside=outside,
            backend=backend,
            scheduler=scheduler,
            max_delay=max_delay,
            news=self.news,
            tracks_blindness=tracks_blindness,
            blinked=self.blinked,
        )
        self._agenda = Agenda[Watch]()
        self._waiting: dict[Watch, None] = {}
        self._flush_at = inf
        self._readers: dict[str, list[Watch]] = {}
        self._readers_of_set: dict[Hashable, list[Watch]] = {}

    def watch(self, policy: Policy, patient_until: float = -inf) -> None:
        """Start to watch a policy, whose sets are filled already.

        Until `patient_until`, a violation that rests on a missing value waits for it.
        """
        watch = self.watches[policy.id] = Watch(policy, self._settings)
        watch.ledger.patient_until = patient_until
        self._reroute()
        self._tell(watch, watch.elements(), removal=False)
        self.flush()

    def unwatch(self, policy_id: str) -> None:
        """Stop watching a policy, and end its episodes as removed."""
        self.flush()
        watch = self.watches.pop(policy_id)
        for ids in list(watch.ledger.open):
            watch.ledger.end(ids, watch.past(self.now), removal=True)
        self._agenda = Agenda[Watch]()
        for other in self.watches.values():
            self._schedule(other)
        self._reroute()

    def change(
        self,
        now: float,
        records: Mapping[str, Record | None],
        joins: Collection[Membership] = (),
        leaves: Collection[Membership] = (),
    ) -> None:
        """Make one change, all at once: replace or drop records, and fill sets."""
        self.advance(now)
        for element, record in records.items():
            self.store.put(element, record)
        for moves, joined in ((joins, True), (leaves, False)):
            for over, element in moves:
                self.store.move(over, element, joined)
        told: dict[Watch, dict[str, None]] = {}
        bereft: set[Watch] = set()
        for over, element in (*joins, *leaves):
            self._readers.pop(element, None)
            for watch in self._readers_of_set.get(over, ()):
                told.setdefault(watch, {})[element] = None
        for over, _ in leaves:
            bereft.update(self._readers_of_set.get(over, ()))
        for element, record in records.items():
            for watch in self._readers_of(element):
                told.setdefault(watch, {})[element] = None
                if record is None:
                    bereft.add(watch)
            if record is None:
                del self._readers[element]
        for watch, elements in told.items():
            self._tell(watch, elements, watch in bereft)

    def update(self, now: float, element: str, record: Record) -> bool:
        """Replace one record: the commonest `change`, by a shorter way.

        Return False if there is certainly no news, and no new deadline.
        """
        if busy := now >= self.deadline:
            self.advance(now)
        elif now > self.now:
            self.now = now
        self.store.put(element, record)
        for watch in self._readers.get(element) or self._readers_of(element):
            if watch.notice((element,), self.now, False):
                self._schedule(watch)
                busy = True
        return busy or bool(self.blinked)

    def move(self, now: float, over: Hashable, element: str, joins: bool) -> None:
        """Have one element join or leave one set: a `change`, by a shorter way."""
        if now >= self.deadline:
            self.advance(now)
        elif now > self.now:
            self.now = now
        self.store.move(over, element, joins)
        self._readers.pop(element, None)
        for watch in self._readers_of_set.get(over, ()):
            if watch.notice((element,), self.now, not joins):
                self._schedule(watch)

    def reconsider(self, now: float, owners: Collection[str]) -> None:
        """Note that opaque formulas may have new values for some elements."""
        self.advance(now)
        for watch in self.watches.values():
            if watch.is_opaque:
                self._tell(watch, owners, removal=False)

    def advance(self, now: float) -> None:
        """Let time pass. It never runs backwards."""
        while self.deadline <= now:
            self.now = max(self.now, self.deadline)
            if self._flush_at <= self.now:
                self.flush()
            for watch in self._agenda.pop_due(self.now):
                watch.tick(self.now)
                self._schedule(watch)
            self.deadline = min(self._flush_at, self._agenda.next)
        self.now = max(self.now, now)

    def flush(self) -> None:
        """Check every batch now."""
        waiting, self._waiting, self._flush_at = self._waiting, {}, inf
        for watch in waiting:
            watch.flush()
            self._schedule(watch)
        self.store.forget_past()
        self.deadline = self._agenda.next

    def _tell(self, watch: Watch, elements: Collection[str], removal: bool) -> None:
        if watch.notice(elements, self.now, removal):
            self._schedule(watch)

    def _schedule(self, watch: Watch) -> None:
        if watch.is_waiting and watch not in self._waiting:
            self._waiting[watch] = None
            self.store.keeps_past = True
            self._flush_at = min(self._flush_at, self.now + watch.patience)
        self._agenda.wake(watch, watch.deadline)
        self.deadline = min(self._flush_at, self._agenda.next)

    def _readers_of(self, element: str) -> list[Watch]:
        if (readers := self._readers.get(element)) is None:
            sets = self.store.sets
            readers = self._readers[element] = [
                watch
                for watch in self.watches.values()
                if element in watch.named or any(element in sets[s] for s in watch.sets)
            ]
        return readers

    def _reroute(self) -> None:
        self._readers.clear()
        self._readers_of_set.clear()
        for watch in self.watches.values():
            for over in watch.sets:
                self._readers_of_set.setdefault(over, []).append(watch)
