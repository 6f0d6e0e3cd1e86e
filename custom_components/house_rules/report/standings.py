"""Follows, beside a watch, where its policy applies."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..logic.build import all_of, compare, exists
from ..logic.formula import Var
from ..logic.polarity import certainly
from ..monitor.backends.incremental import IncrementalChecker
from ..monitor.lookups import HOME
from ..monitor.query import Query
from ..monitor.timer_queue import TimerQueue
from ..monitor.views import PresentView
from ..monitor.watch import Watch
from .terms import Terms, is_static


class Standing(NamedTuple):
    """Whether a policy applies to an anchor. None if that is not in its set."""

    anchor: str
    applies: bool | None


class Standings:
    """The anchors to which a policy applies now, kept up to date.

    An *anchor* is the element that says where a binding is: see `Terms.anchor`. The
    policy applies to it while its conditions hold for any binding that has it.
    """

    def __init__(self, watch: Watch, terms: Terms) -> None:
        policy, store = watch.policy, watch.past(0).store
        #: Whether a change of state leaves every standing as it is.
        self.is_static = all(map(is_static, terms.conditions))
        #: When each element must be looked at again, because of the time.
        self.expiries = TimerQueue[str]()
        names = [Var(name) for name, _ in policy.variables]
        distinct = (compare("<", names[i], names[j]) for i, j in policy.ordered_pairs)
        test = all_of([*terms.conditions, *distinct])
        own = policy.variables[terms.position : terms.position + 1]
        for name, over in reversed(policy.variables):
            if (name, over) not in own:
                test = exists(name, over, test)
        questions = watch.sources.lookups.questions
        self._view = PresentView(store, questions, self.expiries)
        test = certainly(watch.abstract(test))
        self._query = Query(own, test, store, self._view, IncrementalChecker)
        self._members: Collection[str] = store.sets[own[0][1]] if own else (HOME,)
        self._has_variables = bool(own)
        self._present: set[str] = set()

    def update(self, elements: Collection[str], now: float) -> Iterator[Standing]:
        """Look at some elements again, and yield the standings that have changed."""
        self._view.time = now
        changed = {ids[0] if ids else HOME: None for ids in self._query.check(elements)}
        for element in elements:
            if (element in self._members) != (element in self._present):
                changed[element] = None
        for anchor in changed:
            yield self._of(anchor)

    def among(self, elements: Collection[str]) -> Iterator[Standing]:
        """Yield the standings of those elements that are anchors."""
        return (self._of(element) for element in elements if element in self._present)

    def _of(self, anchor: str) -> Standing:
        if anchor not in self._members:
            self._present.discard(anchor)
            return Standing(anchor, None)
        self._present.add(anchor)
        ids = (anchor,) if self._has_variables else ()
        return Standing(anchor, ids in self._query.matches)
