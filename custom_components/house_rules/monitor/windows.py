"""Remembers enough of the past to answer `held` and `was`."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping
from math import inf
from operator import itemgetter
from typing import cast

from ..logic.formula import Formula, Held, Value
from ..logic.polarity import certainly, possibly
from .checkers import Ids
from .estate import Estate, Recollection
from .lookups import HOME, Answer, Variables
from .query import Query
from .store import Store


class _Trace:
    """The bindings that a query matches now, or did within the window."""

    def __init__(self, query: Query, seconds: float) -> None:
        #: The time of the latest flip that is no longer remembered.
        self.forgotten = -inf
        self._query = query
        self._seconds = seconds
        self._flips: OrderedDict[Ids, float] = OrderedDict()

    def update(self, elements: Collection[str], now: float) -> list[str]:
        while self._flips and next(iter(self._flips.values())) + self._seconds <= now:
            _, self.forgotten = self._flips.popitem(last=False)
        flipped = self._query.check(elements)
        for ids in flipped:
            self._flips[ids] = now
            self._flips.move_to_end(ids)
        return [ids[0] if ids else HOME for ids in flipped]

    def expiry(self, ids: Ids) -> float:
        if ids in self._query.matches:
            return inf
        return self._flips.get(ids, -inf) + self._seconds

    def last_matches(self, now: float) -> dict[Ids, float]:
        return {**self._flips, **dict.fromkeys(self._query.matches, now)}

    def recall(self, last_matches: Mapping[Ids, float]) -> None:
        self._flips = OrderedDict(sorted(last_matches.items(), key=itemgetter(1)))
        self.forgotten = -inf


class Window:
    """Whether a test was true throughout the last few seconds, for each binding."""

    def __init__(
        self,
        node: Held,
        variables: Variables,
        test: Formula,
        store: Store,
        query: Callable[[Variables, Formula], Query],
    ) -> None:
        """`test` is the node's body, with lookups."""
        self.seconds = node.seconds
        self._body, self._variables = node.body, variables
        self._false = _Trace(query(variables, certainly(test, False)), self.seconds)
        self._not_true = _Trace(query(variables, possibly(test, False)), self.seconds)
        self._sets: list[Collection[str]] = [store.sets[s] for _, s in variables]
        self._sets = self._sets or [(HOME,)]
        #: For each variable, since when each element has been watched.
        self._watched: list[dict[str, float]] = [{} for _ in self._sets]

    def update(self, elements: Collection[str], now: float) -> list[str]:
        """Look at elements again, and return the owners of the answers that change."""
        for members, watched in zip(self._sets, self._watched, strict=True):
            for element in elements:
                if element in members:
                    watched.setdefault(element, now)
                else:
                    watched.pop(element, None)
        return self._false.update(elements, now) + self._not_true.update(elements, now)

    def __call__(self, now: float, values: tuple[Value, ...]) -> Answer:
        """Answer for one binding."""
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

    def recollection(self, now: float) -> Recollection:
        """Return what is remembered, which a window of any length can use."""
        traces = self._false, self._not_true
        forgotten = max(trace.forgotten for trace in traces)
        watched = tuple(
            {element: max(time, forgotten) for element, time in since.items()}
            for since in self._watched
        )
        spoilt = tuple(trace.last_matches(now) for trace in traces)
        return Recollection(self._body, self._variables, self.seconds, watched, spoilt)

    def take_over(self, estate: Estate, now: float) -> None:
        """Have no past but what an estate remembers of the same test."""
        past = estate.window(self._body, self._variables)
        self._watched = [
            {e: past.watched[n].get(e, now) if past else now for e in members}
            for n, members in enumerate(self._sets)
        ]
        for n, trace in enumerate((self._false, self._not_true)):
            trace.recall(past.spoilt[n] if past else {})
