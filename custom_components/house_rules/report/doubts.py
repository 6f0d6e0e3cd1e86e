"""Follows, beside a watch, the bindings for which its policy cannot be checked."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from ..logic.build import all_of, any_of, negate
from ..logic.formula import TRUE, AtLeast, Formula, Sum, free_variables, walk
from ..logic.meaning import Binding
from ..monitor.backends import Ids
from ..monitor.budget import OutOfSteps
from ..monitor.codegen import compiled
from ..monitor.explain import join_equalities
from ..monitor.lookups import HOME
from ..monitor.timer_queue import TimerQueue
from ..monitor.unknowns import Evaluation, Unknown
from ..monitor.unreadable import MOST_STEPS
from ..monitor.views import PastView
from ..monitor.watch import Watch
from .terms import Terms, is_static

#: A search through more bindings and members than this rests before it is repeated.
_MOST_AT_EVERY_CHANGE = 50
_SECONDS_OF_REST = 300.0
#: Stands for every element among those that a search has read.
_ANY = "*"


class Doubt(NamedTuple):
    """The start (+1) or end (-1) of a reason why a binding cannot be checked."""

    ids: Ids
    #: False if the policy is broken all the same, as with `if_unknown: violate`.
    hides_episode: bool
    step: int


@dataclass(slots=True)
class _Search:
    """What was found for one suspect, or under `HOME` for those that concern all."""

    found: set[tuple[Ids, bool]] = field(default_factory=set)
    rests_until: float = -inf


class Doubts:
    """The bindings that cannot be checked now, by the same test as a policy's sensor.

    Only a *suspect* can cause one: an element that lacks a reading, or that owns a
    window or template with no answer. While there is none, this costs next to nothing.
    """

    def __init__(self, watch: Watch, terms: Terms) -> None:
        #: When each suspect must be looked at again, after a rest.
        self.expiries = TimerQueue[str]()
        self._watch, self._terms, self._policy = watch, terms, watch.policy
        self._blindness, self._lookups = watch.blindness, watch.sources.lookups
        self._broken = watch.abstract(self._policy.broken)
        applies = watch.abstract(
            all_of(c for c in terms.conditions if not is_static(c))
        )
        #: It is unknown also where it is not known whether the policy applies.
        self._test = any_of([self._broken, all_of([applies, negate(applies)])])
        self._static = all_of(filter(is_static, terms.conditions))
        nodes = walk(*self._policy.formulas)
        self._inner = [node for node in nodes if isinstance(node, AtLeast | Sum)]
        self._searches: dict[str, _Search] = {}
        self._shared: set[str] = set()
        self._readers = defaultdict[str, set[str]](set)
        #: What every search depends on: whether all is missing, and the sets' sizes.
        self._shape: list[int] = []

    def __bool__(self) -> bool:
        """Return whether anything is missing, or was until now."""
        return bool(
            self._searches or self._blindness.elements or self._lookups.unanswered
        )

    def update(self, elements: Collection[str], now: float) -> Iterator[Doubt]:
        """Look at some elements again, and yield the doubts that start or end."""
        moment, searches = self._watch.past(now), self._searches
        owners = {ids[0] if ids else HOME for _, ids in self._lookups.unanswered}
        stale = self._readers.pop(_ANY, set())
        sizes = (len(moment.members(over)) for over in self._watch.sets)
        if (shape := [self._blindness.is_total, *sizes]) != self._shape:
            self._shape = shape
            stale.update(searches)
        for element in (HOME, *elements):
            if element in elements:
                stale.update(self._readers.pop(element, ()), {element})
            is_suspect = element in owners or self._is_blind(element, moment)
            if is_suspect and self._starts(element, moment) is None:
                if element not in self._shared:
                    self._shared.add(element)
                    searches.setdefault(HOME, _Search()).rests_until = -inf
                    stale.add(HOME)
                continue
            self._shared.discard(element)
            if is_suspect:
                searches.setdefault(element, _Search())
            elif element != HOME:
                yield from self._forget(element)
        if not self._shared:
            yield from self._forget(HOME)
        for key in sorted(stale & searches.keys()):
            if now < searches[key].rests_until:
                self.expiries.wake(key, searches[key].rests_until)
            else:
                yield from self._search_again(key, moment)

    def _forget(self, key: str) -> Iterator[Doubt]:
        if search := self._searches.pop(key, None):
            yield from (Doubt(*each, -1) for each in search.found)

    def _is_blind(self, element: str, moment: PastView) -> bool:
        return element in self._blindness.elements and not (
            element in moment.store.records
            and self._blindness.is_merely_inactive(element)
        )

    def _starts(
        self, suspect: str, moment: PastView
    ) -> list[tuple[Binding, Formula]] | None:
        """Return partial bindings that cover those a suspect affects, or None for all.

        Each comes with a test, which is false for a binding that it does not affect.
        """
        if suspect == HOME or suspect in self._watch.named:
            return None
        variables = dict(self._policy.variables)
        starts: list[tuple[Binding, Formula]] = [
            ({name: suspect}, self._static)
            for name, over in variables.items()
            if suspect in moment.members(over)
        ]
        for node in self._inner:
            if suspect in moment.members(node.over):
                join = join_equalities(node)
                others = free_variables(join) - {node.variable}
                if join is TRUE or others - variables.keys() or not is_static(join):
                    return None
                starts.append(({node.variable: suspect}, all_of([join, self._static])))
        return starts

    def _search_again(self, key: str, moment: PastView) -> Iterator[Doubt]:
        search = self._searches[key]
        starts = self._starts(key, moment)
        starts = [({}, self._static)] if starts is None else starts
        evaluation = Evaluation(self._watch.sources, moment, None, MOST_STEPS)
        try:
            found = {
                (
                    ids,
                    compiled(self._broken)(moment, self._policy.binding(ids))
                    is not True,
                )
                for start in starts
                for ids in self._unknown(evaluation, moment, *start)
            }
            ranges = evaluation.reads.ranges
            work = len(evaluation.reads.elements)
            work += sum(len(moment.members(node.over)) for node, _ in ranges)
            read = {_ANY} if ranges else evaluation.reads.elements
        except OutOfSteps:
            found, work, read = self._presumed(key, moment), MOST_STEPS, {_ANY}
        for element in read:
            self._readers[element].add(key)
        if work > _MOST_AT_EVERY_CHANGE:
            search.rests_until = moment.time + _SECONDS_OF_REST
        before, search.found = search.found, found
        yield from (Doubt(*each, 1) for each in found - before)
        yield from (Doubt(*each, -1) for each in before - found)

    def _unknown(
        self, evaluation: Evaluation, moment: PastView, binding: Binding, test: Formula
    ) -> Iterator[Ids]:
        """Bind one more variable at a time, but only while the outcome is unknown."""
        policy = self._policy
        unbound = [each for each in policy.variables if each[0] not in binding]
        if not unbound and compiled(test)(moment, binding) is False:
            return
        if not isinstance(outcome := evaluation.value(self._test, binding), Unknown):
            return
        if unbound:
            name, over = unbound[0]
            for element in moment.members(over):
                longer = {**binding, name: element}
                yield from self._unknown(evaluation, moment, longer, test)
            return
        ids = tuple(binding[name] for name, _ in policy.variables)
        if all(ids[i] < ids[j] for i, j in policy.ordered_pairs) and any(
            kind in ("early", "error", "lost") or self._is_blind(element, moment)
            for kind, element in outcome.causes
        ):
            yield ids

    def _presumed(self, key: str, moment: PastView) -> set[tuple[Ids, bool]]:
        """Return a binding for each anchor that a suspect may affect, unsearched."""
        if not (variables := self._policy.variables):
            return {((), False)}
        anchors = moment.members(variables[self._terms.position][1])
        affected = [key] if key in anchors else anchors
        return {((anchor,) * len(variables), False) for anchor in affected}
