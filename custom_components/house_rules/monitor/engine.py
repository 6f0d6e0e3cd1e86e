"""The monitor: changes and the passing of time go in, and episodes come out."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Mapping
from math import inf

from ..logic.policy import Policy
from .backends import BACKENDS, Backend
from .calendar import Calendar
from .episodes import Episode, Reason
from .lookups import HOME, OpaqueSource
from .recorded_past import with_history
from .scheduler import KeyedGeas, SchedulerFactory
from .store import Membership, Record, Store
from .timer_queue import TimerQueue
from .watch import Watch
from .watch_settings import WatchSettings
from .watch_state import WatchState

MAX_DELAY = 0.1


def _reraise(_policy: Policy, error: Exception) -> None:
    raise error


class Monitor:
    """A checker of policies against a stream of changes, which reports episodes.

    They are the episodes that checking from scratch after every change would find, late
    by at most `max_delay` if `advance` is called at each `deadline`. They collect in
    `reports` for the caller to take, so acting on one cannot re-enter the monitor.
    """

    def __init__(
        self,
        now: float,
        *,
        calendar: Calendar | None = None,
        outside: OpaqueSource | None = None,
        backend: Backend = BACKENDS["auto"],
        scheduler: SchedulerFactory = KeyedGeas,
        max_delay: float = MAX_DELAY,
        most_violations: float = inf,
    ) -> None:
        self.now = now
        self.deadline = inf
        self.store = Store()
        self.watches: dict[str, Watch] = {}
        self.reports = deque[Episode]()
        #: The ids of policies whose `unreadable` may differ. The caller clears it.
        self.readability_changed: set[str] = set()
        #: Called when a policy raises an error. Unless this raises too, the policy is
        #: dropped and the others go on.
        self.on_failure: Callable[[Policy, Exception], None] = _reraise
        #: By policy id, the only elements that can break it, if the caller knows them
        #: from before it is watched. Others' records may fall behind. An element that
        #: is added or dropped must be in the next change, or be given to `recheck`.
        self.involved: dict[str, set[str]] = {}
        self.settings = WatchSettings(
            store=self.store,
            calendar=calendar or Calendar(),
            outside=outside or OpaqueSource(),
            backend=backend,
            scheduler=scheduler,
            max_delay=max_delay,
            most_violations=most_violations,
            involved=self.involved,
            reports=self.reports,
            readability_changed=self.readability_changed,
        )
        self._timer_queue = TimerQueue[Watch]()
        self._waiting: dict[Watch, None] = {}
        self._flush_at = inf
        self._readers: dict[str, list[Watch]] = {}
        self._readers_of_set: dict[Hashable, list[Watch]] = {}

    def swap(self, watches: dict[str, Watch], reason: Reason = "removed") -> None:
        """Replace the watches. The episodes of a policy that is left out end."""
        for policy_id, watch in self.watches.items():
            if policy_id not in watches:
                still_open = watch.tracker.open.values()
                self.reports += (
                    episode.ended(self.now, reason) for episode in still_open
                )
        self.watches = watches
        self._waiting = {w: None for w in self._waiting if w in watches.values()}
        self._timer_queue = TimerQueue[Watch]()
        self._readers, self._readers_of_set = {}, {}
        for watch in watches.values():
            self._timer_queue.wake(watch, watch.deadline)
            for over in watch.sets:
                self._readers_of_set.setdefault(over, []).append(watch)
        self.deadline = min(self._flush_at, self._timer_queue.next)

    def drop(self, policy_id: str, reason: Reason = "unknown") -> None:
        """Stop watching a policy, and end its episodes."""
        others = {i: watch for i, watch in self.watches.items() if i != policy_id}
        self.swap(others, reason)

    def change(
        self,
        now: float,
        records: Mapping[str, Record | None],
        joins: Collection[Membership] = (),
        leaves: Collection[Membership] = (),
        new_ids: Mapping[str, str] | None = None,
    ) -> None:
        """Replace or drop records and change sets' members, as one atomic change.

        A dropped element that has an id in `new_ids` was renamed, and keeps its past.
        """
        self.advance(now)
        states: dict[Watch, WatchState] = {}
        if new_ids:
            self.flush()
            readers = {watch for old in new_ids for watch in self._readers_of(old)}
            states = {w: w.watch_state(self.now).renamed(new_ids) for w in readers}
        self.store.put_all(records)
        for moves, joined in ((joins, True), (leaves, False)):
            for over, element in moves:
                self.store.move(over, element, joined)
        changed = defaultdict[Watch, dict[str, None]](dict)
        with_removal: set[Watch] = set()
        for over, element in (*joins, *leaves):
            self._readers.pop(element, None)
            for watch in self._readers_of_set.get(over, ()):
                changed[watch][element] = None
        for over, _ in leaves:
            with_removal.update(self._readers_of_set.get(over, ()))
        readers_of = self._readers.get
        for element, record in records.items():
            for watch in readers_of(element) or self._readers_of(element):
                changed[watch][element] = None
                if record is None:
                    with_removal.add(watch)
            if record is None:
                del self._readers[element]
        for watch, elements in changed.items():
            if watch in states:
                self._restore(watch, states[watch], elements)
            else:
                self._notify(watch, elements, watch in with_removal)

    def update(self, now: float, element: str, record: Record) -> bool:
        """Replace one record. This is a faster form of the commonest `change`.

        Return False if there is certainly nothing to report, and no new deadline.
        """
        if busy := now >= self.deadline:
            self.advance(now)
        elif now > self.now:
            self.now = now
        before = self.store.put(element, record)
        for watch in self._readers.get(element) or self._readers_of(element):
            try:
                if watch.notice((element,), self.now, False, before):
                    self._schedule(watch)
                    busy = True
            except Exception as error:  # noqa: BLE001
                self._fail(watch, error)
                busy = True
        return busy or bool(self.readability_changed)

    def reconsider(self, now: float, owners: Collection[str]) -> None:
        """Note that opaque formulas may have new values for some elements."""
        self.advance(now)
        if self.store.buffer is not None:
            self.store.buffer |= dict.fromkeys(owners)
        for watch in self.watches.values():
            if watch.is_opaque:
                self._notify(watch, owners, removal=False)

    def recheck(self, policy_id: str, elements: Collection[str]) -> None:
        """Look again at elements that have joined a policy's `involved`, or left it."""
        if watch := self.watches.get(policy_id):
            self._notify(watch, elements, removal=False)

    def reschedule(self) -> None:
        """Follow any deadlines that evaluations outside the monitor have set."""
        for watch in self.watches.values():
            self._schedule(watch)

    def suppose(
        self, before: Mapping[str, Record], after: Mapping[str, Record]
    ) -> list[Episode]:
        """Return the violations that a hypothetical change would start or worsen."""
        self.flush()
        readers = {w: None for element in after for w in self._readers_of(element)}
        return [e for watch in readers for e in watch.suppose(before, after, self.now)]

    def jump(self, seconds: float, records: Mapping[str, Record]) -> None:
        """Set the clock forward or back. No time passes, so no duration changes.

        `records` replace those whose timestamps follow the old clock.
        """
        self.flush()
        watches = self.watches.values()
        states = {w: w.watch_state(self.now).shifted(seconds) for w in watches}
        self.now += seconds
        for element, record in (self.store.records | dict(records)).items():
            self.store.put(element, record)
        if self.store.buffer is not None:
            self.store.buffer[HOME] = None
        for watch, state in states.items():
            self._restore(watch, state, watch.elements())

    def watch_states(self, *, traces: bool = True) -> dict[str, WatchState]:
        """Return each policy's state, by its id. The `traces` are most of it."""
        self.flush()
        return {
            key: watch.watch_state(self.now, traces=traces)
            for key, watch in self.watches.items()
        }

    def recall(self, policy_id: str, recorded: WatchState) -> None:
        """Give a policy the timers and windows that a replay of history found."""
        self.flush()
        if watch := self.watches.get(policy_id):
            state = with_history(watch.watch_state(self.now), recorded)
            self._restore(watch, state, ())

    def advance(self, now: float) -> None:
        """Let time pass. It never runs backwards."""
        while self.deadline <= now:
            self.now = max(self.now, self.deadline)
            if self._flush_at <= self.now:
                self.flush()
            for watch in self._timer_queue.pop_due(self.now):
                self._run(watch, watch.tick, self.now)
            self.deadline = min(self._flush_at, self._timer_queue.next)
        self.now = max(self.now, now)

    def flush(self) -> None:
        """Check every batch now."""
        waiting, self._waiting, self._flush_at = self._waiting, {}, inf
        for watch in waiting:
            self._run(watch, watch.flush)
        self.store.forget_past()
        self.deadline = self._timer_queue.next

    def _notify(self, watch: Watch, elements: Collection[str], removal: bool) -> None:
        try:
            if watch.notice(elements, self.now, removal):
                self._schedule(watch)
        except Exception as error:  # noqa: BLE001
            self._fail(watch, error)

    def _restore(
        self, watch: Watch, state: WatchState, changed: Collection[str]
    ) -> None:
        self._run(watch, watch.take_over, state, changed, self.now, edited=True)

    def _run[**P](
        self, watch: Watch, work: Callable[P, None], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        try:
            work(*args, **kwargs)
            self._schedule(watch)
        except Exception as error:  # noqa: BLE001
            self._fail(watch, error)

    def _fail(self, watch: Watch, error: Exception) -> None:
        self.on_failure(watch.policy, error)
        self.drop(watch.policy.id)

    def _schedule(self, watch: Watch) -> None:
        if watch.is_waiting and watch not in self._waiting:
            self._waiting[watch] = None
            self.store.keeps_past = True
            self._flush_at = min(self._flush_at, self.now + watch.max_wait)
        self._timer_queue.wake(watch, watch.deadline)
        self.deadline = min(self._flush_at, self._timer_queue.next)

    def _readers_of(self, element: str) -> list[Watch]:
        if (readers := self._readers.get(element)) is None:
            sets = self.store.sets
            readers = self._readers[element] = [
                watch
                for watch in self.watches.values()
                if element in watch.named or any(element in sets[s] for s in watch.sets)
            ]
        return readers
