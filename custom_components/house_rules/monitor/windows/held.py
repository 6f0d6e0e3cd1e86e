"""Remembers enough of the past to answer `held` and `was`.

A test that is true on both sides of a dropout or a restart counts as true throughout,
provided that the time in between is at most `LONGEST_GAP` of the window.
"""

from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Mapping
from math import inf
from operator import itemgetter
from typing import cast

from ...logic.formula import Formula, Held, Value
from ...logic.polarity import certainly, possibly
from ..backends import Ids
from ..lookups import HOME, Answer, Variables
from ..query import Query
from ..suspended import Suspended
from ..unknowns import Evaluation, EvaluationSources, awaits_a_reading
from ..views import PastView
from ..watch_state import Interruption, WatchState, WindowState, fingerprint

#: The longest gap in the readings that is bridged, as a share of the window.
LONGEST_GAP = 0.5


class _MatchHistory:
    """The bindings that a query matches now, or did within the window."""

    def __init__(self, query: Query, seconds: float) -> None:
        self.query = query
        #: When each binding last stopped matching.
        self.last: OrderedDict[Ids, float] = OrderedDict()
        #: The latest such time that is no longer remembered.
        self.forgotten = -inf
        self._seconds = seconds

    def forget(self, now: float) -> None:
        """Drop what is too old to matter."""
        while self.last and next(iter(self.last.values())) + self._seconds <= now:
            self.forgotten = max(self.forgotten, self.last.popitem(last=False)[1])

    def note(self, ids: Ids, now: float) -> None:
        """Note that a binding has matched until now."""
        self.last[ids] = now
        self.last.move_to_end(ids)

    def expiry(self, ids: Ids) -> float:
        """Return when a binding will not have matched within the window."""
        if ids in self.query.matches:
            return inf
        return self.last.get(ids, -inf) + self._seconds

    def recall(self, last: Mapping[Ids, float]) -> None:
        """Replace the history with these times at which bindings last matched."""
        self.last = OrderedDict(sorted(last.items(), key=itemgetter(1)))
        self.forgotten = -inf


class HeldWindow:
    """The history behind one `Held`: whether each binding's test stayed true."""

    def __init__(
        self,
        node: Held,
        variables: Variables,
        test: Formula,
        sources: EvaluationSources,
        sets: list[Collection[str]],
        query: Callable[[Variables, Formula], Query],
    ) -> None:
        """`test` is the node's body, with lookups. `sets` are its variables' sets."""
        self.seconds, self.test, self.bodies = node.seconds, test, (test,)
        self._names = [name for name, _ in variables]
        self._identity = fingerprint(node.body), fingerprint(variables)
        self._sources = sources
        self._false = _MatchHistory(
            query(variables, certainly(test, False)), self.seconds
        )
        self._not_true = _MatchHistory(
            query(variables, possibly(test, False)), self.seconds
        )
        self._sets = sets or [(HOME,)]
        #: For each variable, since when each element has been watched.
        self._watched: list[dict[str, float]] = [{} for _ in self._sets]
        self._interruptions: dict[Ids, Interruption] = {}
        self._suspended = Suspended()
        #: The restored state, kept during start-up for elements that appear late.
        self._awaited: tuple[WindowState, WatchState] | None = None

    def __call__(self, now: float, values: tuple[Value, ...]) -> Answer:
        """Return the answer for one binding, and when it expires."""
        ids = cast("Ids", values)
        if (until := self._false.expiry(ids)) > now:
            return False, until
        until = max(
            self._not_true.expiry(ids),
            *(
                watched.get(element, inf) + self.seconds
                for watched, element in zip(self._watched, ids or (HOME,), strict=True)
            ),
        )
        return (None, until) if until > now else (True, inf)

    def is_interrupted(self, ids: Ids) -> bool:
        """Return whether a binding's test was true until a reading was lost."""
        return ids in self._interruptions

    def update(
        self, elements: Collection[str], moment: PastView, mark: float, *, removal: bool
    ) -> list[str]:
        """Look at elements again, and return the owners of the answers that may change.

        `mark` is that of the latest loss before this change.
        """
        now, false, not_true = moment.time, self._false, self._not_true
        joined = self._follow_members(elements, now)
        false.forget(now)
        not_true.forget(now)
        flipped = false.query.check(elements), not_true.query.check(elements)
        for trace, bindings in zip((false, not_true), flipped, strict=True):
            for ids in bindings:
                if ids not in trace.query.matches and ids not in self._interruptions:
                    trace.note(ids, now)
        reviewed = set(self._suspended.affected(elements, moment, removal=removal))
        for ids in flipped[1]:
            if ids in self._interruptions:
                reviewed.add(ids)
            elif ids in not_true.query.matches:
                if joined.isdisjoint(ids):
                    self._interrupt(ids, Interruption(now, max(now, mark)), moment)
                elif self._awaited:
                    self._resume([ids], *self._awaited, moment)
        for ids in reviewed:
            self._review(ids, moment)
        changed = (*flipped[0], *flipped[1], *reviewed)
        return [ids[0] if ids else HOME for ids in changed]

    def _follow_members(self, elements: Collection[str], now: float) -> set[str]:
        """Note who has joined or left the sets, and return who has joined."""
        if self._awaited and now >= self._sources.patient_until:
            self._awaited = None
        joined = set()
        for n, members in enumerate(self._sets):
            watched = self._watched[n]
            for element in elements:
                if element not in members:
                    watched.pop(element, None)
                elif element not in watched:
                    joined.add(element)
                    watched[element] = self._watched_since(n, element, now)
        return joined

    def _watched_since(self, variable: int, element: str, now: float) -> float:
        if self._awaited is None:
            return now
        past, state = self._awaited
        if now - state.time > self.seconds * LONGEST_GAP:
            return now
        return past.watched[variable].get(element, now)

    def _interrupt(
        self, ids: Ids, interruption: Interruption, moment: PastView
    ) -> bool:
        """Note an interruption if a missing reading is why a binding is not true."""
        sources, mark = self._sources, interruption.mark
        if sources.is_complete(mark, moment.time) or not self._applies(ids):
            return False
        evaluation = Evaluation(sources, moment, mark)
        outcome = evaluation.value(self.test, dict(zip(self._names, ids, strict=True)))
        if awaits := awaits_a_reading(outcome):
            self._interruptions[ids] = interruption
            self._suspended.add(ids, evaluation.reads)
        return awaits

    def _review(self, ids: Ids, moment: PastView) -> None:
        """Continue an interruption, bridge it, or count it as a time not true."""
        interruption = self._interruptions.pop(ids)
        self._suspended.discard(ids)
        if ids in self._not_true.query.matches:
            self._interrupt(ids, interruption, moment)
        elif (
            moment.time - interruption.since > self.seconds * LONGEST_GAP
            or not self._applies(ids)
        ):
            self._not_true.note(ids, moment.time)

    def _applies(self, ids: Ids) -> bool:
        return all(e in members for e, members in zip(ids, self._sets, strict=False))

    def window_state(self) -> WindowState:
        """Return the history, in a form that a window of any length can use."""
        traces, gaps = (self._false, self._not_true), dict(self._interruptions)
        forgotten = max(trace.forgotten for trace in traces)
        watched = tuple(
            {element: max(time, forgotten) for element, time in since.items()}
            for since in self._watched
        )
        last_failed = tuple(
            trace.last | {ids: inf for ids in trace.query.matches if ids not in gaps}
            for trace in traces
        )
        return WindowState(*self._identity, self.seconds, watched, last_failed, gaps)

    def take_over(self, state: WatchState, moment: PastView) -> None:
        """Replace the history with what a saved state has for the same test."""
        now, past = moment.time, state.window(*self._identity)
        self._interruptions, self._suspended = {}, Suspended()
        self._awaited = (past, state) if past else None
        self._watched = [
            {element: self._watched_since(n, element, now) for element in members}
            for n, members in enumerate(self._sets)
        ]
        # What failed at the save counts as false until then, and as not true until now.
        for n, unseen in enumerate((state.time, now)):
            last_failed = past.last_failed[n].items() if past else ()
            trace = (self._false, self._not_true)[n]
            trace.recall({ids: unseen if t == inf else t for ids, t in last_failed})
        if past:
            interrupted = {*past.interruptions, *self._not_true.query.matches}
            self._resume(interrupted, past, state, moment)

    def _resume(
        self,
        bindings: Iterable[Ids],
        past: WindowState,
        state: WatchState,
        moment: PastView,
    ) -> None:
        """Treat the time since the save as an interruption of what was true then."""
        unseen = Interruption(state.time, max(state.time, state.mark))
        for ids in bindings:
            was_watched = all(
                e in since for e, since in zip(ids, past.watched, strict=False)
            )
            if was_watched and past.last_failed[1].get(ids) != inf:
                self._interruptions[ids] = past.interruptions.get(ids, unseen)
                self._review(ids, moment)
