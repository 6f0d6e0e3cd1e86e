"""Remembers enough of the past to answer `held` and `was`."""

from collections import OrderedDict
from collections.abc import Callable, Collection
from math import inf

from ..logic.formula import Formula, Value
from ..logic.polarity import certainly, possibly
from .lookups import HOME, Answer, Variables
from .query import Query
from .store import Store


class _Trace:
    """The bindings that a query matches now, or did within the window."""

    def __init__(self, query: Query, seconds: float) -> None:
        self._query = query
        self._seconds = seconds
        self._expiries: OrderedDict[tuple[Value, ...], float] = OrderedDict()

    def update(self, elements: Collection[str], now: float) -> list[str]:
        while self._expiries and next(iter(self._expiries.values())) <= now:
            self._expiries.popitem(last=False)
        flipped = self._query.check(elements)
        for ids in flipped:
            self._expiries[ids] = now + self._seconds
            self._expiries.move_to_end(ids)
        return [ids[0] if ids else HOME for ids in flipped]

    def expiry(self, ids: tuple[Value, ...]) -> float:
        return inf if ids in self._query.matches else self._expiries.get(ids, -inf)


class Window:
    """Whether a test was true throughout the last few seconds, for each binding."""

    def __init__(
        self,
        variables: Variables,
        test: Formula,
        seconds: float,
        store: Store,
        query: Callable[[Variables, Formula], Query],
    ) -> None:
        self._seconds = seconds
        self._false = _Trace(query(variables, certainly(test, False)), seconds)
        self._not_true = _Trace(query(variables, possibly(test, False)), seconds)
        self._sets: list[Collection[str]] = [store.sets[s] for _, s in variables]
        self._sets = self._sets or [(HOME,)]
        #: For each variable, when each element will have been watched long enough.
        self._familiar: list[dict[Value, float]] = [{} for _ in self._sets]

    def update(self, elements: Collection[str], now: float) -> list[str]:
        """Look at elements again, and return the owners of the answers that change."""
        for members, familiar in zip(self._sets, self._familiar, strict=True):
            for element in elements:
                if element in members:
                    familiar.setdefault(element, now + self._seconds)
                else:
                    familiar.pop(element, None)
        return self._false.update(elements, now) + self._not_true.update(elements, now)

    def __call__(self, now: float, ids: tuple[Value, ...]) -> Answer:
        """Answer for one binding."""
        if (until := self._false.expiry(ids)) > now:
            return False, until
        until = max(
            self._not_true.expiry(ids),
            *(
                familiar.get(element, inf)
                for familiar, element in zip(
                    self._familiar, ids or (HOME,), strict=True
                )
            ),
        )
        return (None, until) if until > now else (True, inf)
