"""Gives each batch to the engine that is expected to be fastest."""

import logging
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future
from time import perf_counter, process_time

from ...logic.formula import TRUE
from ..contexts import Change
from ..lookups import HOME, LookupSource
from ..plan import Plan
from .base import Ids, ResumableChecker, Takeover
from .costs import PRICES, CostModel, Load
from .incremental import IncrementalChecker
from .kernel_builder import CheckerSwitch, KernelBuilder

_LOGGER = logging.getLogger(__name__)
#: The engines are compared after this many seconds of checking, and before as many.
REVIEW_SECONDS = 0.005
#: An engine saves nothing unless it is this many times faster, so near ties stay put.
_MARGIN = 1.25
_PYTHON = IncrementalChecker.name


class AdaptiveChecker:
    """A checker that starts in Python, and changes engine when that pays.

    An engine takes over once it would have saved more, on the work so far and the batch
    that is coming, than it costs to start. One that is `insisted` on takes over as soon
    as it has been compiled. One that has failed is not tried again.
    """

    def __init__(
        self,
        plan: Plan,
        lookups: LookupSource,
        kernel_builder: KernelBuilder,
        engines: Sequence[str],
        *,
        insisted: bool,
    ) -> None:
        self._plan, self._lookups, self._builder = plan, lookups, kernel_builder
        self._current: ResumableChecker = IncrementalChecker(plan, lookups)
        self._models = {n: CostModel(plan, PRICES[n]) for n in (_PYTHON, *engines)}
        #: For each engine that may take over, the time that it would have saved.
        self._savings = dict.fromkeys(self._models, 0.0)
        self._builds: dict[str, Future[Takeover | None]] = {_PYTHON: Future()}
        self._builds[_PYTHON].set_result(self._python)
        self._insisted = insisted
        if insisted:
            self._builds |= {n: kernel_builder.start_build(plan, n) for n in engines}
        #: A change that would reach every binding, if there can be one. An engine must
        #: be ready for it beforehand, since Home Assistant builds it in the background.
        home = plan.top[-1]
        is_read = plan.arity and (home.columns or home.guard is not TRUE)
        self._worst: list[Change] = [(home.number, HOME, None, None)] if is_read else []
        #: The changes since the last check.
        self._batch: list[Change] = []
        #: The work since the last review.
        self._changes: list[Change] = []
        self._checks, self._seconds = 0, 0.0
        self._reviewed_at = process_time()

    @property
    def name(self) -> str:
        """The name of the current checker."""
        return self._current.name

    @property
    def matches(self) -> Collection[Ids]:
        """The bindings for which the test was true at the last check."""
        return self._current.matches

    def offer(self, changes: Sequence[Change], /) -> bool:
        """Take some changes. Return False if there is certainly nothing to check."""
        if not self._batch:
            if (
                self._seconds > REVIEW_SECONDS
                or self._insisted
                or self._is_costly(changes)
            ):
                self._review(changes)
            # Unlike Python, a kernel cannot tell that a batch needs no check.
            self._checks += 1
        self._changes += changes
        began = perf_counter()
        if is_due := self._current.offer(changes):
            self._batch += changes
        self._seconds += perf_counter() - began
        return is_due

    def check(self) -> Collection[Ids]:
        """Return the bindings for which the test has flipped since the last check."""
        batch, self._batch, began = self._batch, [], perf_counter()
        try:
            flipped = self._current.check()
        except Exception as error:  # Drivers raise what they like.
            if self.name == _PYTHON:
                raise
            self._fall_back(batch, error)
            return self._current.check()
        self._seconds += perf_counter() - began
        return flipped

    def _is_costly(self, changes: Sequence[Change]) -> bool:
        """Return whether some changes are expected to take long enough for a review."""
        # A change of one element is cheap, unless it is the one that every binding has.
        is_few = len(changes) < len(self._plan.contexts)
        if is_few and changes[0][1] == changes[-1][1] != HOME:
            return False
        load = Load.of(changes, self._current.sizes, 1)
        return self._models[self.name].seconds(load) > REVIEW_SECONDS

    def _review(self, coming: Sequence[Change]) -> None:
        """Between batches, hand over to a better engine if one is ready."""
        for name in self._candidates(coming):
            if name not in self._builds:
                self._builds[name] = self._builder.start_build(self._plan, name)
            if name == self.name or not self._builds[name].done():
                continue
            if takeover := self._builds[name].result():
                switch = CheckerSwitch(self.name, name)
                self._current = takeover(self._current.rows(), self.matches)
                self._savings = dict.fromkeys(self._savings, 0.0)
                self._builder.on_switch(switch)
                break
            self._drop(name)
        self._changes, self._checks, self._seconds = [], 0, 0.0

    def _candidates(self, coming: Sequence[Change]) -> list[str]:
        """Return the engines that should take over if they are ready, in order."""
        if self._insisted:
            return [name for name in self._builds if name != _PYTHON]
        return self._better([*coming, *self._worst])

    def _better(self, coming: Sequence[Change]) -> list[str]:
        """Return the engines that are worth changing to, the best first."""
        sizes, own = self._current.sizes, self._models[self.name]
        past, next_ = (
            Load.of(self._changes, sizes, self._checks),
            Load.of(coming, sizes, 1),
        )
        # On a busy machine, some of the time that passed was spent on other programs.
        before, self._reviewed_at = self._reviewed_at, process_time()
        own.learn(past, min(self._seconds, self._reviewed_at - before))
        gains = {}
        for name in self._savings.keys() - {self.name}:
            model = self._models[name]
            saved = (
                self._savings[name] + own.seconds(past) - _MARGIN * model.seconds(past)
            )
            self._savings[name] = saved = max(saved, 0)
            start = 0 if name in self._builds else model.prices.start
            handover = REVIEW_SECONDS + sum(sizes) * model.prices.change
            to_come = own.seconds(next_) - model.seconds(next_)
            gains[name] = saved + to_come - start - handover
        return sorted((n for n in gains if gains[n] > 0), key=lambda n: -gains[n])

    def _python(
        self, rows: Iterable[Change], matches: Iterable[Ids]
    ) -> ResumableChecker:
        return IncrementalChecker(self._plan, self._lookups).resume(rows, matches)

    def _fall_back(self, batch: list[Change], error: Exception) -> None:
        """Have Python take the batch again, from the rows as they were before it."""
        _LOGGER.warning(
            "Python takes over, because %s failed", self.name, exc_info=error
        )
        switch = CheckerSwitch(self.name, _PYTHON, error)
        rows = {change[:2]: change[3] for change in self._current.rows()}
        rows.update((change[:2], change[2]) for change in reversed(batch))
        earlier = ((*place, None, row) for place, row in rows.items() if row)
        self._drop(self.name)
        self._current = self._python(earlier, self.matches)
        self._current.offer(batch)
        self._builder.on_switch(switch)

    def _drop(self, name: str) -> None:
        del self._savings[name], self._builds[name]
