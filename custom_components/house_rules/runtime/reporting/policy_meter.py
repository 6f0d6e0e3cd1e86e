"""Measures one policy in a running home."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import batched
from math import inf

from ...model.inventory import Element
from ...monitor.backends import Ids
from ...monitor.lookups import HOME
from ...monitor.timer_queue import TimerQueue
from ...monitor.watch import Watch
from ...report.doubts import Doubts
from ...report.readings import Readings
from ...report.standings import Standings
from ...report.tally import Tally
from ...report.terms import Terms
from ...report.totals import DailyTotals, place_of
from ..violations.open_violations import Violation

_ELEMENTS_PER_STEP = 50
#: An episode's first reading counts for at least this many seconds.
_INSTANT = 0.001


class PolicyMeter:
    """The meter of one watch. A state change only marks its entity for `look`."""

    def __init__(
        self,
        watch: Watch,
        element: Callable[[str], Element | None],
        totals: DailyTotals,
        start: float,
        wake: Callable[[], None],
    ) -> None:
        """`wake` is called when there is something new to look at."""
        self.watch, self.policy, self._wake = watch, watch.policy, wake
        terms = Terms.of(policy := watch.policy)
        self._standings, self._doubts = Standings(watch, terms), Doubts(watch, terms)
        self._readings = Readings(watch, terms, element) if terms.limits else None
        place = partial(place_of, policy, element=element)
        self._tally = Tally(policy.id, terms, place, totals, start)
        self._open: dict[Violation, Ids] = {}
        #: How many open episodes have each element. `HOME` stands for no variables.
        self._bound = Counter[str]()
        #: The elements that have changed, and when the first did.
        self._changed, self._changed_at = {*watch.elements()}, start
        self._elements = {*self._changed}
        #: Whether entities may have come, gone or moved since the last look.
        self._is_described = False
        #: The time of the changes that `look` is in the middle of.
        self._looking_at = inf
        watch.observer, watch.is_observed = self.notice, True

    @property
    def deadline(self) -> float:
        """When `look` must be called, unless something changes first."""
        return min(queue.next for queue in self._queues)

    @property
    def _queues(self) -> list[TimerQueue[str]]:
        parts = self._standings, self._doubts, self._readings
        return [part.expiries for part in parts if part is not None]

    def notice(self, elements: Collection[str], now: float) -> None:
        """Mark some elements as changed, if their states can matter."""
        if not self._standings.is_static or self._doubts or self._are_read(elements):
            self._mark(elements, now)

    def _are_read(self, elements: Collection[str]) -> bool:
        """Return whether an open episode's reading can depend on some elements."""
        if not (self._open and self._readings):
            return False
        if not self._readings.is_local(elements):
            return True
        return any(self._bound[element] for element in (HOME, *elements))

    def _observe(self) -> None:
        """Have the watch tell of every change only while one can matter."""
        self.watch.is_observed = not self._standings.is_static or bool(
            self._doubts or (self._open and self._readings)
        )

    def described(self, now: float) -> None:
        """Note that entities or areas have come, gone or moved."""
        self._is_described = True
        self._mark((HOME,), now)

    def _mark(self, elements: Collection[str], now: float) -> None:
        if not self._changed:
            self._changed_at = now
            self._wake()
        self._changed.update(elements)

    def look(self, present: Callable[[], float]) -> Iterator[None]:
        """Look at what has changed or is due, in short steps."""
        now = present()
        since = min(self._changed_at if self._changed else inf, self.deadline)
        if since > now:
            return
        due = (element for queue in self._queues for element in queue.pop_due(now))
        changed, self._changed = self._changed.union(due), set()
        is_described, self._is_described = self._is_described, False
        if is_described:
            before, self._elements = self._elements, {*self.watch.elements()}
            changed |= before | self._elements
        self._looking_at = since
        for elements in batched(changed, _ELEMENTS_PER_STEP, strict=False):
            self._look_at(elements, since, present())
            for standing in self._standings.among(elements) if is_described else ():
                self._tally.change(since, standing)
            yield
        self._looking_at = inf

    def _look_at(self, elements: Collection[str], since: float, now: float) -> None:
        tally = self._tally
        for standing in self._standings.update(elements, now):
            tally.change(since, standing)
        for doubt in self._doubts.update(elements, now) if self._doubts else ():
            tally.change(since, doubt)
        if self._readings and self._open:
            for ids, reading in self._readings.update(elements, now):
                if episode := self.watch.tracker.open.get(ids):
                    tally.read(max(since, episode.start + _INSTANT), ids, reading)
        self._observe()

    def record(self, violation: Violation, now: float) -> None:
        """Note that an episode has started, been carried over or ended."""
        episode, tally = violation.episode, self._tally
        ids = None if episode.end is not None else (*episode.binding.values(),)
        if (before := self._open.pop(violation, None)) not in (None, ids):
            tally.close(episode.end or now, before)
        if before is not None:
            self._bound.subtract(before or (HOME,))
        if ids is None or len(ids) != len(self.policy.variables):
            return
        self._open[violation] = ids
        self._bound.update(ids or (HOME,))
        self._observe()
        if before != ids:
            since = episode.start if before is None else now
            tally.open(since, ids, violation.trace)
            self.review([violation], since)
            if self._readings and (reading := self._readings.read(ids, now)):
                tally.read(since, ids, reading)
                self.notice((HOME,), now)

    def review(self, violations: Iterable[Violation], now: float) -> None:
        """Note which of some open episodes are snoozed."""
        for violation in violations:
            if (ids := self._open.get(violation)) is not None:
                is_snoozed = violation.snoozed_until is not None
                self._tally.snooze(now, ids, is_snoozed=is_snoozed)

    def set_blind(self, now: float, *, is_blind: bool) -> None:
        """Note whether a mistake may keep the policy from being broken."""
        if is_blind != self._tally.is_blind:
            self.settle(now)
            self._tally.is_blind = is_blind

    def finish(self, end: float) -> None:
        """Stop measuring."""
        self.settle(end)
        self.watch.observer, self._open = None, {}
        self._tally.finish()

    def settle(self, now: float) -> None:
        """Add to the totals up to now, or up to the first change not looked at."""
        unseen = self._changed_at if self._changed else inf
        self._tally.settle(min(now, unseen, self._looking_at, self.deadline))
